//! The source is a house: a module imports only from the floors below its own.

mod circles;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

/// From the ground up.
const FLOORS: &[&[&str]] = &[
    &["seam", "opaque"],
    &["gate", "environment"],
    &["policy", "messages", "record", "outbound"],
    &["store", "slack_client", "config", "wire"],
    &["call"],
    &["sender", "lookup"],
    &["service", "client"],
    &["api", "console", "slack_ui"],
    &["worker"],
    &["cli", "mcp", "hook"],
    &["server"],
    &["host", "simulation", "fuzz"],
];

/// These run on other people's machines, so they reach the server only through `client`.
const REMOTE: &[&str] = &["client", "cli", "mcp", "hook"];
const SERVER_SIDE: &[&str] =
    &["store", "slack_client", "call", "sender", "lookup", "service", "api", "console", "slack_ui", "worker"];

/// Besides the use cases: the sender, for its `Permit`, and what is built only for tests.
const MAY_IMPORT_THE_STORE: &[&str] = &["service", "sender", "simulation", "fuzz"];

#[test]
fn imports_only_point_down() {
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut faults = Vec::new();
    for file in rust_files(&src) {
        let path = file.strip_prefix(&src).unwrap();
        if path != Path::new("lib.rs") && path != Path::new("main.rs") {
            faults.extend(faults_in(path, &std::fs::read_to_string(&file).unwrap()));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn an_import_that_points_up_or_sideways_is_caught_however_it_is_spelt() {
    let faults = |path: &str, source: &str| faults_in(Path::new(path), source).len();

    assert_eq!(faults("store.rs", "use crate::gate::Gate; use crate::store::sql; // crate::api"), 0);
    assert_eq!(faults("store/sql.rs", "use super::Store; mod tests { use super::super::Store; }"), 0);
    assert_eq!(faults("store.rs", "use crate::service::Service;"), 1);
    assert_eq!(faults("store/sql.rs", "fn load(config: crate::config::Config) {}"), 1);
    assert_eq!(faults("store.rs", "use crate::{gate::{Gate, api}, wire, worker::Outbox};"), 2);
    assert_eq!(faults("store/sql.rs", "use super::super::api::Problem;"), 1);
    assert_eq!(faults("cli.rs", "use crate::store::Store;"), 1);
    assert_eq!(faults("worker.rs", "use crate::store::Lease;"), 1);
    assert_eq!(faults("policy.rs", "use crate::messages::Card;"), 1);
    assert_eq!(faults("attic.rs", ""), 1);
}

#[test]
fn only_one_file_begins_http_clients_so_that_none_has_its_own_rule_about_proxies() {
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let begins_one =
        Regex::new(r"\bClient::builder\(|\breqwest::(Client::new|get)\(|\bClientBuilder::new\(").unwrap();
    let mut files = rust_files(&src);
    files.retain(|file| begins_one.is_match(&std::fs::read_to_string(file).unwrap()));
    assert_eq!(files, [src.join("outbound.rs")]);
}

#[test]
fn the_core_has_no_word_for_a_message_in_slack() {
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let word =
        Regex::new(r"\w*Card\w*|(?i)\b(\w+_)?(cards?|thread_ts|delivery|posted|unposted)(_\w+)?\b").unwrap();
    let quoted = Regex::new(r#"(?s)"(\\.|[^"\\])*""#).unwrap();
    let mut found = Vec::new();
    for file in ["gate", "policy"].iter().flat_map(|module| rust_files(&src.join(module))) {
        let code = code_of(&std::fs::read_to_string(&file).unwrap());
        let code = quoted.replace_all(&code.replace("'\"'", ""), "").into_owned();
        found.extend(
            word.find_iter(&code)
                .map(|word| (file.strip_prefix(&src).unwrap().to_owned(), word.as_str().to_owned())),
        );
    }
    found.sort();
    // The API has an alert and a type of event for them, which the messages raise and record.
    let alert = ("gate/alert.rs", "UndeliveredCard");
    let in_the_api = [alert, alert, alert, alert, ("gate/event.rs", "Posted")];
    assert_eq!(found, in_the_api.map(|(file, word)| (file.into(), word.to_owned())));
}

fn faults_in(path: &Path, source: &str) -> Vec<String> {
    let module = Path::new(path.iter().next().unwrap()).file_stem().unwrap().to_str().unwrap();
    let floor_of = |name: &str| FLOORS.iter().position(|floor| floor.contains(&name));
    let Some(floor) = floor_of(module) else { return vec![format!("{module} is on no floor")] };

    let forbidden = |import: &String| {
        let not_below = floor_of(import).is_some_and(|other| other >= floor);
        let goes_round = import == "store" && !MAY_IMPORT_THE_STORE.contains(&module);
        import != module
            && (not_below
                || goes_round
                || (REMOTE.contains(&module) && SERVER_SIDE.contains(&import.as_str())))
    };
    let imports = imports(source, path.iter().count()).into_iter().filter(forbidden);
    imports.map(|import| format!("src/{} may not import {import}", path.display())).collect()
}

/// The first name of each path that starts at the crate's root, in a file `depth` modules below it.
fn imports(source: &str, depth: usize) -> Vec<String> {
    let from_the_root = |path: Vec<String>| {
        let ups = path.iter().take_while(|name| *name == "super").count();
        path.get(ups.max(1)).filter(|_| path[0] == "crate" || ups >= depth).cloned()
    };
    paths(&code_of(source))
        .into_iter()
        .filter_map(from_the_root)
        .collect::<BTreeSet<_>>()
        .into_iter()
        .collect()
}

/// Each path that starts with `crate`, `super` or `self`, with its braces multiplied out.
fn paths(code: &str) -> Vec<Vec<String>> {
    static START: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(^|[^:\w])(crate|super|self)::").unwrap());
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\w+|::|\S").unwrap());
    let mut paths = Vec::new();
    for start in START.captures_iter(code).map(|found| found.get(2).unwrap().start()) {
        let (mut path, mut open, mut goes_on) = (Vec::new(), Vec::new(), true);
        for token in TOKEN.find_iter(&code[start..]).map(|token| token.as_str()) {
            match token {
                "::" => {}
                "{" if goes_on => open.push(path.len()),
                "," | "}" if !open.is_empty() => {
                    paths.extend((path.len() > open[open.len() - 1]).then(|| path.clone()));
                    if open.pop_if(|_| token == "}").is_some() && open.is_empty() {
                        break;
                    }
                    path.truncate(open[open.len() - 1]);
                }
                name if goes_on => path.push(name.to_owned()),
                _ if open.is_empty() => {
                    paths.push(path);
                    break;
                }
                _ => {}
            }
            goes_on = matches!(token, "::" | "{" | ",");
        }
    }
    paths
}

fn code_of(source: &str) -> String {
    static COMMENT: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?m)(^|\s)//.*").unwrap());
    COMMENT.replace_all(source, "").into_owned()
}

fn rust_files(directory: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path());
    let files = entries.flat_map(|path| if path.is_dir() { rust_files(&path) } else { vec![path] });
    files.filter(|path| path.extension().is_some_and(|extension| extension == "rs")).collect()
}

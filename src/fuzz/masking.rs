//! The targets for what must not come out again: secrets, credentials in the configuration, and private inputs.

use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use super::server::{self, config};
use crate::call::Revealed;
use crate::config::Config;
use crate::gate::{Ballot, Brief, Change, Input, Json, Shown};
use crate::record::Binding;
use crate::slack_ui;
use crate::wire::{ExportedGate, OpenRequest};

/// Put around a value, so that either end of it can be recognised however the rest is escaped.
const MARK: &str = "zqxjkvw";

fn marked(value: &str) -> Option<String> {
    (!value.to_lowercase().contains(MARK)).then(|| format!("{MARK}{value}{MARK}"))
}

/// The first line is a secret, and the rest an answer in which `@` stands for it. It is scrubbed in each spelling,
/// from text and from JSON, and from the end of an answer that is cut short.
pub fn secret(text: &str) -> Option<()> {
    let (secret, answer) = text.split_once('\n')?;
    // An encoding of a shorter one is left, since it would match ordinary text.
    let secret = Some(secret.trim()).filter(|secret| secret.len() >= 6)?;
    let (revealed, as_json) = (Revealed::only("KEY", secret), json!(secret).to_string());
    let spellings: [String; 4] = [
        secret.to_ascii_uppercase(),
        form_urlencoded::byte_serialize(secret.as_bytes()).collect(),
        as_json[1..as_json.len() - 1].to_owned(),
        BASE64_STANDARD.encode(secret),
    ];
    let assert_gone = |scrubbed: &str| {
        let is_clean = |part: &str| spellings.iter().all(|it| !part.contains(it)) && !part.contains(secret);
        assert!(scrubbed.split("[secret KEY]").all(is_clean), "{scrubbed}");
    };
    for answer in spellings.iter().map(|spelling| answer.replace('@', spelling)) {
        assert_gone(&revealed.scrub(&answer));
        if let Ok(json) = serde_json::from_str::<Json>(&answer) {
            let scrubbed = revealed.scrub_json(&json).expect("it should still be JSON");
            let strings = scrubbed.tokens().filter_map(|token| serde_json::from_str::<String>(token).ok());
            strings.for_each(|string| assert_gone(&string));
        }
    }
    let cut = format!("{answer}{}", String::from_utf8_lossy(&secret.as_bytes()[..secret.len() / 2]));
    assert!(answer.starts_with(revealed.without_cut_secret(&cut)), "{cut}");
    Some(())
}

/// A password that was written into the configuration is not in the text that the record keeps.
pub fn credential(password: &str) -> Option<()> {
    // With a placeholder it is a template, which says what is sent and so is kept.
    let password = toml::Value::from(marked(password).filter(|it| !it.contains("{{"))?);
    let effect =
        format!("type = 'command'\nargv = ['psql', '--password', {password}]\nenv.PGPASSWORD = {password}");
    let text = format!("[kinds.query]\napprovers = ['U0ANA']\n[kinds.query.effect]\n{effect}");
    let masked = Config::parse(&text, Path::new("/")).ok()?.masked_text;
    assert!(!masked.contains(MARK) && masked.contains("approvers = ['U0ANA']"), "{masked}");
    Some(())
}

/// A private input is in the action, and in nothing that a channel, a notifier, an export, the log or a search gets.
pub fn private_value(value: &str) -> Option<()> {
    let input = json!({ "unit": "web", "flags": ["now"], "pin": marked(value)? });
    let (title, context) = (Some("Restart".to_owned()), Some("Stuck".to_owned()));
    let input = serde_json::from_str(&input.to_string()).ok()?;
    let opened = server::open(OpenRequest {
        kind: "restart".to_owned(),
        title,
        context,
        input,
        ..Default::default()
    })?;
    let shown = Shown::Revision(opened.gate.revision.number);
    let approved =
        server::decide(&opened.gate, &Ballot::Approve { shown, comment: None, edits: Input::new() });

    for change in [opened, approved.expect("Ana should be able to approve it")] {
        let Change { gate, events, .. } = &change;
        assert!(gate.revision.action.as_ref().is_some_and(|action| action.contains(MARK)));
        let stored = server::stored(gate);
        let public = [
            slack_ui::fuzz::in_the_channel(&stored, &config()),
            Brief::of(gate, String::new()).summary,
            serde_json::to_string(&ExportedGate::new(&stored, events.clone()))
                .expect("it should be writable"),
            Binding::of_each(&change).iter().filter_map(Binding::text).collect(),
            gate.words(&[]).into_iter().collect(),
        ];
        public.iter().for_each(|text| assert!(!text.contains(MARK), "{text}"));
    }
    Some(())
}

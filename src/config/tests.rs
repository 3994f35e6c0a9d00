//! Files that must load, and what the others are told.

mod digests;
mod facts;
mod refusals;
mod rules;
mod secrets;

use super::*;
use crate::gate::action::{CallTemplate, Effect};
use crate::gate::{Destination, Performer};

/// Each test's own text follows this, so its bare keys belong to `[kinds.deploy]`.
const BASE: &str = r#"
[people]
ana = { slack = "U0ANA", admin = true }
ben = { slack = "U0BEN", aliases = ["github:ben-h", "ben@example.com"], auditor = true }
cleo = {}

[groups]
finance = ["ana", "ben", "S0FINANCE"]
leads = ["U0LEAD1", "U0LEAD2"]

[agents.bot]
kinds = ["refund"]

[kinds.refund]
approvers = ["finance"]

[kinds.refund.inputs]
order = { type = "string" }
amount = { type = "number", trusted = true }
note = { type = "text", optional = true }

[kinds.refund.effect]
type = "http"
url = "https://pay.example.com/orders/{{ input.order }}/refunds"
json = { amount = "{{ input.amount }}", note = "{{ input.note }}" }

[kinds.question]
approvers = ["anyone"]

[kinds.deploy]
performer = "requester"
approvers = ["leads"]
"#;

fn parse(more: &str) -> Result<Config, ConfigError> {
    Config::parse(&format!("{BASE}{more}"), Path::new("/etc/signoff"))
}

#[track_caller]
fn refuses(mistake: &str, expected: &str) {
    let message = parse(mistake).expect_err(mistake).to_string();
    assert!(message.contains(expected), "{mistake}\n  expected {expected}\n  got {message}");
}

fn list(names: &[&str]) -> Vec<String> {
    names.iter().map(|name| (*name).to_owned()).collect()
}

#[test]
fn a_kind_s_own_setting_goes_before_the_default_and_that_before_the_built_in_one() {
    let config = parse("ttl = '90 minutes'\n[defaults]\nttl = '2h'\nchannel = 'DM'").unwrap();
    assert_eq!(config.kinds["deploy"].ttl, Duration::from_mins(90));
    assert_eq!(config.kinds["refund"].ttl, Duration::from_hours(2));
    assert_eq!(config.kinds["refund"].channel, Some(Destination::EachApprover));
    assert_eq!(config.ttl_origin("deploy"), TtlOrigin::Kind);
    assert_eq!(config.ttl_origin("refund"), TtlOrigin::Defaults);
    assert_eq!(parse("").unwrap().ttl_origin("refund"), TtlOrigin::BuiltIn);
}

#[test]
fn a_default_that_does_not_fit_a_kind_passes_it_by() {
    let config = parse("[defaults]\nperformer = 'requester'\nowners = ['bot']").unwrap();
    assert_eq!(config.kinds["refund"].performer, Performer::Server);
    assert!(config.kinds["refund"].owners.is_empty());
}

#[test]
fn a_file_saved_on_windows_means_the_same() {
    let saved = format!("\u{feff}{}", BASE.replace('\n', "\r\n"));
    let config = Config::parse(&saved, Path::new("/etc/signoff")).unwrap();
    assert_eq!(format!("{:?}", config.kinds), format!("{:?}", parse("").unwrap().kinds));
}

#[test]
fn a_person_is_found_by_any_reference_in_any_letter_case() {
    let config = parse("").unwrap();
    for reference in ["ben", "Ben", "U0BEN", "u0ben", "GitHub:Ben-H", "BEN@example.com", " ben "] {
        assert_eq!(config.person(reference), Some(Actor::person("U0BEN", "ben")), "{reference}");
    }
    assert_eq!(config.person("cleo"), Some(Actor::person("cleo", "cleo")));
    assert_eq!(config.person("w0grid"), Some(Actor::person("W0GRID", "W0GRID")));
    for stranger in ["wendy", "user1", "finance", "anyone", "dan@example.com", ""] {
        assert_eq!(config.person(stranger), None, "{stranger}");
    }
}

#[test]
fn only_the_person_has_the_person_s_role() {
    let config = parse("").unwrap();
    let admin = Role { admin: true, auditor: false, max_pending: None };
    assert_eq!(config.role(&Actor::person("U0ANA", "U0ANA")), admin);
    assert_eq!(config.role(&Actor::agent("ana")), Role::default());
    assert_eq!(config.role(&Actor::person("U0OTHER", "ana")), Role::default());
}

#[test]
fn a_list_is_expanded_with_each_person_once() {
    let config = parse("").unwrap();
    let (caller, kind) = (&gate::Caller::new(Actor::agent("bot"), gate::Via::Api), &Kind::named("ask"));
    let (title, context, acts_for) = ("Why?".into(), Some("Because".into()), config.person("cleo"));
    let request =
        gate::Request { title, context, acts_for, ..gate::Request::blank("gate_1".into(), caller, kind) };
    let pinned = gate::draft(request, kind, Timestamp::UNIX_EPOCH).unwrap().gate().clone();
    let members = config.members(&list(&["Finance", "u0ana", "acts_for", "Dan@Example.com"]), Some(&pinned));
    let names: Vec<_> = members.people.iter().map(|person| person.name.as_str()).collect();
    assert_eq!(names, ["ana", "ben", "cleo"]);
    assert_eq!((members.user_groups, members.emails), (list(&["S0FINANCE"]), list(&["dan@example.com"])));
    assert_eq!(config.people_on(&list(&["finance"]), &pinned), None);
    assert_eq!(config.people_on(&list(&["leads", "U0LEAD1"]), &pinned).unwrap().len(), 2);
}

#[test]
fn hours_are_read_as_people_write_them() {
    let hours = |table: &str| {
        let config = parse(&format!("hours = 'office'\n[hours.office]\n{table}")).unwrap();
        let hours = config.kinds["deploy"].hours.clone().unwrap();
        (hours.zone.iana_name().unwrap().to_owned(), hours.days, hours.from, hours.to)
    };
    let days = "days = ['Monday', 'tues', 'wed', 'THU', 'fri']";
    let spelt_out = hours(&format!("zone = 'Europe/London'\n{days}\nfrom = '09:00'\nto = '17:30'"));
    assert_eq!(hours("zone = 'europe/london'\nfrom = '9:00'\nto = 17:30:00"), spelt_out);
}

#[test]
fn relative_paths_start_at_the_file_s_folder() {
    let more = "[kinds.x]\napprovers = ['ana']\neffect = { type = 'command', argv = ['ls'], cwd = 'jobs' }";
    let config = parse(more).unwrap();
    let Some(Effect::Call(CallTemplate::Command(command))) = &config.kinds["x"].effect else {
        panic!("not a command")
    };
    assert_eq!(command.cwd.as_deref(), Some(Path::new("/etc/signoff/jobs")));
}

#[test]
fn a_step_that_never_fires_is_only_a_warning() {
    let warning = "line 33: kinds.deploy.escalate: the step after 1h never fires: the gate expires after 30m";
    assert_eq!(parse("escalate = [{ after = '1h' }]").unwrap().warnings, [warning]);
}

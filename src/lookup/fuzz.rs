//! What the fuzz targets need of this module: its judging of an answer, with no call made.
//!
//! In each input, the first line is an HTTP status and the rest a body.

use reqwest::StatusCode;

use super::{Answered, Trouble, facts, read_back};
use crate::call::{Captured, Response, Revealed};
use crate::config::Config;
use crate::gate::{Fact, Found, Gate, Json, Object, Seen};
use crate::policy::Sought;

/// The secret that each call was made with.
const SECRET: &str = "hunter2";

/// Only a success gives facts, and then it gives them all.
pub fn facts(text: &str, kind: &str, config: &Config) -> Option<Found> {
    let ((answered, status, _), lookup) = (answered(text)?, &config.kinds[kind].lookups[0]);
    let specs = Vec::from_iter(&lookup.facts);
    let facts = unless_trouble(facts::facts_in(&answered, lookup, &specs, &config.formulas[kind]))?;
    assert!(status.is_success() && facts.len() == specs.len(), "{facts:?}");
    facts.iter().for_each(|Fact { value, .. }| assert_fit_to_keep(value));
    Some(Found { facts, errors: Vec::new() })
}

/// The gate's `confirm` reads `status`. It finds only what a success says, and an error is no sign of absence.
pub fn verdict(text: &str, gate: &Gate, config: &Config) -> Option<()> {
    let (answered, status, body) = answered(text)?;
    let sought = Sought { gate, kind: &config.kinds[&gate.kind], results: &Object::new() };
    let conditions = config.formulas[&gate.kind].confirm.as_ref()?;
    let says = |word: &str| {
        let said = serde_json::from_str::<Json>(body).ok().and_then(|json| json.get("status"));
        status.is_success() && said.is_some_and(|said| said.as_str().as_deref() == Some(word))
    };
    let (is_true, results) = match unless_trouble(read_back::judge(&answered, conditions, sought))? {
        Seen::Success { results, .. } => (says("succeeded"), results),
        Seen::Failure { results } => (says("failed"), results),
        Seen::Absence => (status == StatusCode::NOT_FOUND || says("none"), Object::new()),
        _ => (!says("succeeded") && !says("failed"), Object::new()),
    };
    assert!(is_true, "{text}");
    results.fields().for_each(|(_, value)| assert_fit_to_keep(&value));
    Some(())
}

/// The first roster reads `on_call`. It gives at most 100 names, and just those that are there.
pub fn names(text: &str, config: &Config) -> Option<()> {
    let ((answered, status, body), roster) = (answered(text)?, &config.rosters[0]);
    let answer = unless_trouble(answered.successful(roster.success_when.as_ref()))?;
    let names = roster.members.names(&answer).inspect_err(|why| assert_holds_no_secret(why)).ok()?;
    assert!(status.is_success() && names.len() <= 100, "{names:?}");

    let given = serde_json::from_str::<Json>(body).ok().and_then(|json| json.get("on_call"));
    let given = given.and_then(|it| it.read().or_else(|_| it.read().map(|one: String| vec![one])).ok());
    assert_eq!(Some(names), given);
    Some(())
}

fn answered(text: &str) -> Option<(Answered, StatusCode, &str)> {
    let (status, body) = text.split_once('\n')?;
    let status = status.parse().ok()?;
    let response =
        Response::Http { status, headers: Default::default(), body: Captured::from(body.to_owned()) };
    Some((Answered { response, secrets: Revealed::only("KEY", SECRET) }, status, body))
}

fn unless_trouble<T>(judged: Result<T, Trouble>) -> Option<T> {
    judged.inspect_err(|trouble| assert_holds_no_secret(&trouble.problem)).ok()
}

fn assert_fit_to_keep(value: &Json) {
    assert!(value.text().len() <= 1000 && !value.is_null() && !value.is_object(), "{value}");
    assert_holds_no_secret(&value.scalars());
}

fn assert_holds_no_secret(text: &str) {
    assert!(!text.to_ascii_lowercase().contains(SECRET), "{text}");
}

//! Conditions and values on what a call answered: `success_when`, facts, results and a `confirm`'s conditions.

use cel::common::types::CelInt;
use cel::common::value::Val;
use http::HeaderMap;

use super::condition::{Condition, Variables};
use super::facts;
use super::json::{map, text};
use super::lazy::value_of;
use super::reads::Path;
use crate::gate::{Detail, Fact, Gate, Inputs, Json, Kind, Object, Reach, spelling};

const RESPONSE: &str = "response";
/// Each address that `[people]` lacks is a call to Slack, which takes 50 a minute.
const MOST_NAMES: usize = 100;
const PARTS: [&str; 4] = ["status", "headers", "body", "json"];

/// What a call answered. A command's status is its exit status, and its body is its standard output.
pub struct Answer {
    pub status: i32,
    headers: HeaderMap,
    body: String,
    /// Only if the body is JSON.
    json: Option<Json>,
}

impl Answer {
    pub fn new(status: i32, headers: HeaderMap, body: &[u8]) -> Self {
        let body = String::from_utf8_lossy(body).into_owned();
        Self { status, headers, json: serde_json::from_str(&body).ok(), body }
    }

    fn variable(&self) -> (&'static str, Box<dyn Val>) {
        let joined = |name| {
            let values = self.headers.get_all(name).iter();
            values.map(|value| String::from_utf8_lossy(value.as_bytes())).collect::<Vec<_>>().join(", ")
        };
        let headers = map(self.headers.keys().map(|name| (name.as_str(), text(joined(name)))));
        let status: Box<dyn Val> = Box::new(CelInt::from(i64::from(self.status)));
        let parts = [("status", status), ("headers", headers), ("body", text(&self.body))];
        (RESPONSE, map(parts.into_iter().chain(self.json.iter().map(|json| ("json", value_of(json))))))
    }
}

/// What a `confirm` knows of the action that it looks for.
#[derive(Clone, Copy)]
pub struct Sought<'a> {
    pub gate: &'a Gate,
    pub kind: &'a Kind,
    pub results: &'a Object,
}

/// An error in evaluating one says why there is no telling, and quotes no value from the answer.
#[derive(Clone, Debug)]
pub struct Formula(Condition);

impl Formula {
    /// One that reads only `response`.
    pub fn compile(written: &str) -> Result<Self, String> {
        let condition = Condition::compile(written)?;
        condition.reads().iter().try_for_each(check_in_response)?;
        Ok(Self(condition))
    }

    /// One that may also read `input`, `fact`, `requester`, `gate.id`, and these names in `result`.
    pub fn compile_for_confirm(written: &str, kind: &Kind, results: &[&str]) -> Result<Self, String> {
        let condition = Condition::compile(written)?;
        for path in condition.reads() {
            let known: Vec<&str> = match path.root.as_str() {
                "input" if matches!(kind.inputs, Inputs::Any) => continue,
                "input" => kind.inputs.iter().map(|(name, _)| name.as_str()).collect(),
                "fact" => kind.facts().map(|spec| spec.name.as_str()).collect(),
                "result" => results.to_vec(),
                "gate" => vec!["id"],
                "requester" => <Detail as strum::VariantNames>::VARIANTS.to_vec(),
                RESPONSE => {
                    check_in_response(path)?;
                    continue;
                }
                _ => {
                    return Err(format!(
                        "{path} does not exist here; read response, input, fact, requester, result or gate.id"
                    ));
                }
            };
            if let Some(field) = path.fields.first().filter(|field| !known.contains(&field.as_str())) {
                return Err(format!("{} has no {field}; {}", path.root, spelling::hint(field, known)));
            }
        }
        Ok(Self(condition))
    }

    /// Refuses one that reads a private input or an unshared fact, for a value that everyone is shown.
    pub fn check_is_fit_to_share(&self, kind: &Kind) -> Result<(), String> {
        let is_hidden = |path: &&Path| {
            let covers = |name: &String| path.fields.first().is_none_or(|field| field == name);
            match path.root.as_str() {
                "input" => kind.inputs.private().any(covers),
                "fact" => kind.facts().any(|spec| spec.reach != Reach::Shared && covers(&spec.name)),
                _ => false,
            }
        };
        match self.0.reads().iter().find(is_hidden) {
            Some(path) => {
                Err(format!("reads {path}, which is private or not shared, but everyone sees a result"))
            }
            None => Ok(()),
        }
    }

    pub fn reads_status(&self) -> bool {
        self.0
            .reads()
            .iter()
            .any(|path| path.root == RESPONSE && path.fields.first().is_some_and(|part| part == "status"))
    }

    pub fn holds(&self, answer: &Answer, sought: Option<Sought>) -> Result<bool, String> {
        self.0.holds(variables(answer, sought))
    }

    /// The value of a fact or a result. The error completes a sentence that starts with its name.
    pub fn value(&self, answer: &Answer, sought: Option<Sought>) -> Result<Json, String> {
        let value =
            self.0.value(variables(answer, sought)).map_err(|why| format!("cannot be worked out: {why}"))?;
        Fact::check_value(&value).map(|()| value)
    }

    /// The names that a roster gives: one, or a list.
    pub fn names(&self, answer: &Answer) -> Result<Vec<String>, String> {
        let value =
            self.0.value(variables(answer, None)).map_err(|why| format!("cannot be worked out: {why}"))?;
        let items: Vec<_> =
            if value.is_list() { value.items().take(MOST_NAMES + 1).collect() } else { vec![value] };
        if items.len() > MOST_NAMES {
            return Err(format!("gives more than the limit of {MOST_NAMES} names"));
        }
        let names = items.iter().map(|item| item.as_str().map(Into::into)).collect::<Option<_>>();
        names.ok_or_else(|| "is not a string or a list of strings".to_owned())
    }
}

fn variables(answer: &Answer, sought: Option<Sought>) -> Variables {
    let mut variables = vec![answer.variable()];
    if let Some(Sought { gate, kind, results }) = sought {
        variables.extend(facts::inputs_and_facts(gate, kind));
        variables.extend([("result", value_of(results)), ("gate", map([("id", text(gate.id.as_str()))]))]);
    }
    variables
}

fn check_in_response(path: &Path) -> Result<(), String> {
    match path.fields.as_slice() {
        _ if path.root != RESPONSE => {
            Err(format!("{path} does not exist here; read response.status, .headers, .body or .json"))
        }
        [part, ..] if !PARTS.contains(&part.as_str()) => {
            Err(format!("response has no {part}; {}", spelling::hint(part, PARTS)))
        }
        [part, name, ..] if part == "headers" && name.contains(char::is_uppercase) => {
            Err(format!("header names are in lower case here; write {:?}", name.to_lowercase()))
        }
        _ => Ok(()),
    }
}

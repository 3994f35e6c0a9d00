//! The secrets of one attempt: filled into what is sent, and scrubbed from what comes back.

use std::ops::Range;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use indexmap::IndexMap;
use percent_encoding::percent_decode_str;
use secrecy::{ExposeSecret, SecretString};
use tokio::time::{Instant, timeout_at};
use url::{Position, Url};

use super::Failure;
use crate::config::Secrets;
use crate::gate::action::{Escape, Text};
use crate::gate::{Json, Object};
use crate::policy::{Answer, Formula, Sought};

const UNREAD: &str = "Cannot read a secret";

/// A piece or an encoding of a secret that is shorter than this would match ordinary text.
const SHORTEST_TRACE: usize = 6;

#[derive(Default)]
pub struct Revealed(IndexMap<String, SecretString>);

impl Revealed {
    #[cfg(any(test, feature = "fuzzing"))]
    pub fn only(name: &str, value: &str) -> Self {
        Self([(name.to_owned(), value.into())].into())
    }

    /// Reads each secret once, so a short-lived token is the same wherever the action uses it.
    pub async fn read(names: Vec<&str>, secrets: &Secrets, deadline: Instant) -> Result<Self, Failure> {
        let mut values = IndexMap::new();
        for name in names {
            if values.contains_key(name) {
                continue;
            }
            let value = timeout_at(deadline, secrets.read(name))
                .await
                .map_err(|_| Failure::unsent(UNREAD, format!("The secret {name} took too long to read.")))?
                .map_err(|why| Failure::unsent(UNREAD, why.to_string()))?;
            values.insert(name.to_owned(), value);
        }
        Ok(Self(values))
    }

    pub fn fill(&self, text: &Text) -> Result<String, Failure> {
        text.fill(|name| {
            let value = self.0.get(name).map(ExposeSecret::expose_secret);
            value.ok_or_else(|| Failure::unsent(UNREAD, format!("The secret {name} was not read.")))
        })
    }

    /// `text` with each secret's name in place of every trace of it.
    pub fn scrub(&self, text: &str) -> String {
        scrub(text, &self.traces().collect::<Vec<_>>())
    }

    /// The same for every key, string and number.
    pub fn scrub_json(&self, json: &Json) -> serde_json::Result<Json> {
        let traces: Vec<_> = self.traces().collect();
        let token = |token: &str| {
            let text = serde_json::from_str::<String>(token).unwrap_or_else(|_| token.to_owned());
            let is_data = token.starts_with(|c: char| c == '"' || c == '-' || c.is_ascii_digit());
            let scrubbed = is_data.then(|| scrub(&text, &traces)).filter(|scrubbed| *scrubbed != text);
            scrubbed.map_or_else(|| token.to_owned(), |scrubbed| Json::from(scrubbed).to_string())
        };
        match traces.is_empty() {
            true => Ok(json.clone()),
            false => serde_json::from_str(&json.tokens().map(token).collect::<String>()),
        }
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        self.0.values().map(ExposeSecret::expose_secret).eq(other.0.values().map(ExposeSecret::expose_secret))
    }

    /// What a formula makes of an answer, unless that repeats a secret. The error follows the value's name.
    pub fn value(&self, formula: &Formula, answer: &Answer, sought: Option<Sought>) -> Result<Json, String> {
        let value = formula.value(answer, sought)?;
        let folded = value.text().to_ascii_lowercase();
        let is_in_it = |trace: &str| folded.contains(&Escape::Json.apply(trace).to_ascii_lowercase());
        match self.traces().find(|(_, trace)| is_in_it(trace)) {
            Some((name, _)) => Err(format!("would repeat the secret {name}")),
            None => Ok(value),
        }
    }

    /// Those that can be worked out.
    pub fn results(
        &self,
        named: &IndexMap<String, Formula>,
        answer: &Answer,
        sought: Option<Sought>,
    ) -> Object {
        named
            .iter()
            .filter_map(|(name, formula)| Some((name, self.value(formula, answer, sought).ok()?)))
            .collect()
    }

    /// Text that was cut short, less any start of a secret at its end, which `scrub` would not know.
    pub fn without_cut_secret<'a>(&self, text: &'a str) -> &'a str {
        let text = text.trim_end_matches(char::REPLACEMENT_CHARACTER);
        let folded = text.to_ascii_lowercase();
        let begun = |(_, trace): (&str, String)| {
            let is_at_end =
                |&length: &usize| trace.get(..length).is_some_and(|start| folded.ends_with(start));
            (1..=trace.len()).rev().find(is_at_end)
        };
        let longest = self.traces().filter_map(begun).max().unwrap_or(0);
        text.get(..text.len() - longest).unwrap_or_default()
    }

    /// Every form in which a secret may come back, in lower case since encoders differ in that.
    fn traces(&self) -> impl Iterator<Item = (&str, String)> {
        self.0.iter().flat_map(|(name, value)| {
            let value = value.expose_secret().trim();
            let derived =
                url_parts(value).into_iter().chain([value.to_owned()]).flat_map(|part| spellings(&part));
            let traces = derived.filter(|trace| trace.len() >= SHORTEST_TRACE).chain([value.to_owned()]);
            traces.filter(|trace| !trace.is_empty()).map(|trace| (name.as_str(), trace.to_ascii_lowercase()))
        })
    }
}

fn scrub(text: &str, traces: &[(&str, String)]) -> String {
    let folded = text.to_ascii_lowercase();
    let mut found: Vec<(Range<usize>, &str)> = Vec::new();
    for (name, trace) in traces {
        found.extend(folded.match_indices(trace).map(|(at, _)| (at..at + trace.len(), *name)));
    }
    found.sort_by_key(|(range, _)| range.start);

    let (mut scrubbed, mut done) = (String::new(), 0);
    for (range, name) in found {
        // A trace that overlaps the last one has nothing before it, and only lengthens the gap.
        if let Some(before) = text.get(done..range.start) {
            scrubbed.push_str(&format!("{before}[secret {name}]"));
        }
        done = done.max(range.end);
    }
    scrubbed + text.get(done..).unwrap_or_default()
}

/// Of a secret that is a URL, the parts that a target sees on their own.
fn url_parts(secret: &str) -> Vec<String> {
    let Some(url) = Url::parse(secret).ok().filter(Url::has_host) else { return Vec::new() };
    let password = percent_decode_str(url.password().unwrap_or_default()).decode_utf8_lossy().into_owned();
    vec![password, url.path().to_owned(), url[Position::BeforeQuery..].to_owned()]
}

fn spellings(value: &str) -> Vec<String> {
    let escapes = [Escape::None, Escape::Percent, Escape::Json, Escape::Xml];
    let mut all = escapes.map(|escape| escape.apply(value).into_owned()).to_vec();
    all.push(form_urlencoded::byte_serialize(value.as_bytes()).collect());
    all.push(Escape::Json.apply(value).replace('/', "\\/"));
    all.extend((0..3).map(|offset| base64_within(value, offset)));
    all
}

/// The Base64 digits that `value` alone decides when `offset` bytes go before it, as in `user:password`.
fn base64_within(value: &str, offset: usize) -> String {
    let encoded = STANDARD_NO_PAD.encode(" ".repeat(offset) + value);
    let own = (offset * 8).div_ceil(6)..(offset + value.len()) * 8 / 6;
    encoded.get(own).unwrap_or_default().to_owned()
}

#[cfg(test)]
mod tests {
    use base64::engine::general_purpose::STANDARD;

    use super::*;

    const KEY: &str = "sk/live+4 \"2\"&é";

    fn revealed(secrets: &[(&str, &str)]) -> Revealed {
        Revealed(secrets.iter().map(|&(name, value)| (name.to_owned(), value.into())).collect())
    }

    #[test]
    fn a_secret_is_scrubbed_however_it_is_spelt() {
        let spelt = [
            KEY,
            "sk%2Flive%2B4%20%222%22%26%C3%A9",
            "sk%2flive%2b4+%222%22%26%c3%a9",
            r#"sk/live+4 \"2\"&é"#,
            r#"sk\/live+4 \"2\"&é"#,
            "sk/live+4 &quot;2&quot;&amp;é",
        ];
        for spelling in spelt {
            assert_eq!(revealed(&[("KEY", KEY)]).scrub(&format!("<{spelling}>")), "<[secret KEY]>");
        }
    }

    #[test]
    fn a_secret_is_scrubbed_from_base64_wherever_it_starts() {
        for user in ["", "a", "ab", "abc"] {
            let scrubbed = revealed(&[("KEY", KEY)]).scrub(&STANDARD.encode(format!("{user}:{KEY}")));
            let (before, after) = scrubbed.split_once("[secret KEY]").unwrap();
            assert!(before.len() <= 6 && after.trim_end_matches('=').len() <= 1, "{scrubbed}");
        }
    }

    #[test]
    fn overlapping_secrets_leave_nothing_of_either() {
        let secrets = revealed(&[("A", "one-two"), ("B", "two-three"), ("EMPTY", "")]);
        assert_eq!(secrets.scrub("(one-two-three) two-three"), "([secret A]) [secret B]");
    }

    #[test]
    fn the_path_of_a_secret_url_is_secret_too() {
        let secrets = revealed(&[("HOOK", "https://hooks.example.com/T1/b7f3a9")]);
        assert_eq!(secrets.scrub("Cannot POST /T1/b7f3a9"), "Cannot POST [secret HOOK]");
    }

    #[test]
    fn a_secret_cut_at_any_byte_is_dropped() {
        let secrets = revealed(&[("KEY", KEY)]);
        for length in 0..=KEY.len() {
            let cut = format!("key: {}", String::from_utf8_lossy(&KEY.as_bytes()[..length]));
            assert_eq!(secrets.without_cut_secret(&cut), "key: ");
        }
    }
}

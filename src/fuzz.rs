//! The fuzz targets, which `fuzz/run.sh` drives. `cargo test` runs them on their seeds, and on a few changes to each.
//!
//! A target panics if its input shows a fault, and returns `None` if the input was rightly refused.
//! None of them sends anything.

mod gates;
mod masking;
mod server;
#[cfg(test)]
mod tests;
mod typed;

use std::path::Path;

use http::HeaderMap;

use crate::config::Config;
use crate::policy::{Answer, Formula};
use crate::{gate, mcp, record};

pub type Target = fn(&str) -> Option<()>;

/// Each has a folder of the same name in `fuzz/seeds`.
pub const TARGETS: [(&str, Target); 17] = [
    ("placeholders", gate::action::fuzz::placeholders),
    ("slack_payload", gates::slack_payload),
    ("open_request", gates::open_request),
    ("condition", condition),
    ("configuration", configuration),
    ("checkpoint", record::fuzz::checkpoint),
    ("export", record::fuzz::export),
    ("secret", masking::secret),
    ("credential", masking::credential),
    ("private_value", masking::private_value),
    ("facts", gates::facts),
    ("read_back", gates::read_back),
    ("roster", gates::roster),
    ("tool_call", gates::tool_call),
    ("mcp_message", mcp::fuzz::message),
    ("search_words", typed::search_words),
    ("absence", typed::absence),
];

/// The first line is a condition, and the rest a response for it to judge.
fn condition(text: &str) -> Option<()> {
    let (condition, body) = text.split_once('\n')?;
    let (formula, answer) =
        (Formula::compile(condition).ok()?, Answer::new(200, HeaderMap::new(), body.as_bytes()));
    formula.value(&answer, None).ok();
    formula.holds(&answer, None).ok().map(drop)
}

fn configuration(toml: &str) -> Option<()> {
    let config = Config::parse(toml, Path::new("/")).map_err(|error| error.to_string()).ok()?;
    for kind in config.kinds.values() {
        assert!(kind.quorum > 0 && kind.inputs.schema().is_object(), "{kind:?}");
        // Working hours can only put a deadline off.
        let (start, ttl) = (server::NOW, kind.ttl);
        let end = kind.hours.as_ref().and_then(|hours| hours.after(start, ttl));
        assert!(end.is_none_or(|end| end >= gate::duration::after(start, ttl)), "{kind:?}");
    }
    Some(())
}

//! Channels, as a kind, an escalation step or an agent names them.

use super::document::{Fault, Key};
use super::people::slack_id;
use crate::gate::Destination;

/// An id or `#name`, in the letter case that Slack uses.
pub fn channel(written: &str, key: &Key) -> Result<String, Fault> {
    let written = written.trim();
    let is_name = |name: &str| !name.is_empty() && !name.contains(|c: char| c.is_whitespace() || c == '#');
    let by_name = written.strip_prefix('#').is_some_and(is_name).then(|| written.to_lowercase());
    by_name.or_else(|| slack_id(written, &['C', 'G', 'D'])).ok_or_else(|| {
        key.fault(format!("{written:?} is not a channel; write its id (C0123ABCD), or its name with the #"))
    })
}

/// Where a card goes: a channel, or `dm`.
pub fn destination(written: &str, key: &Key) -> Result<Destination, Fault> {
    if written.trim().eq_ignore_ascii_case("dm") {
        return Ok(Destination::EachApprover);
    }
    channel(written, key).map(Destination::Channel)
}

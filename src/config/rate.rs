//! A count in a length of time, as a rule's `limit` and an agent's `rate` are written.

use std::num::NonZeroUsize;

use super::document::{Fault, Key};
use crate::gate::{Rate, duration};

/// Reads `20/1h`, or `20/hour`, under this name in the table at `key`.
pub fn read(written: &str, name: &str, key: &Key) -> Result<Rate, Fault> {
    let fault = || format!("{written:?} is not a {name}; write a count and a duration, such as 20/1h");
    parse(written).ok_or_else(|| key.field(name).fault(fault()))
}

fn parse(written: &str) -> Option<Rate> {
    let (count, per) = written.split_once('/')?;
    let count: NonZeroUsize = count.trim().parse().ok()?;
    let one = if per.trim().starts_with(char::is_alphabetic) { "1" } else { "" };
    let per = duration::parse(&format!("{one}{per}")).ok()?;
    Some(Rate { count: count.get(), per })
}

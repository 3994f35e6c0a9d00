//! The targets for what a person types into a box.

use std::time::Duration;

use jiff::tz::TimeZone;

use super::server::NOW;
use crate::gate::{absence, words};

/// A text is found by any of its parts, in any case. No word is long, or holds what a database's query would read
/// as syntax.
pub fn search_words(text: &str) -> Option<()> {
    let words_of = |text: &str, most| words::of([text.into()], most);
    let all = words_of(text, usize::MAX);
    for word in &all {
        let is_plain = |part: &str| (1..132).contains(&part.len()) && part.chars().all(char::is_alphanumeric);
        assert!(word.splitn(2, ' ').all(is_plain), "{word}");
    }
    for part in text.split_ascii_whitespace() {
        assert!(words_of(&part.to_ascii_uppercase(), usize::MAX).is_subset(&all), "{part}");
    }
    let first = words_of(text, 5);
    assert!(first.is_subset(&all) && first.len() == all.len().min(5), "{first:?}");
    (!all.is_empty()).then_some(())
}

/// An absence ends within the coming year, and at the same moment if that is typed again as it is printed.
pub fn absence(typed: &str) -> Option<()> {
    let now = NOW.to_zoned(TimeZone::get("America/New_York").expect("the zones should be built in"));
    let back_at = absence::ends_at(typed, &now).ok()?;
    assert!(NOW < back_at && back_at <= NOW + Duration::from_hours(366 * 24), "{back_at}");
    assert_eq!(absence::ends_at(&back_at.to_string(), &now), Ok(back_at));
    Some(())
}

//! Durations as people write them: `90s`, `1h 30m`, `1.5 days`.

use std::time::Duration;

use jiff::{SignedDuration, Span, SpanRelativeTo, Timestamp};

const DAY: u64 = 24 * 60 * 60;
const LONGEST: Duration = Duration::from_secs(100 * 366 * DAY);

/// Reads a duration greater than zero. A day is 24 hours.
pub fn parse(text: &str) -> Result<Duration, String> {
    Some(parse_or_zero(text)?)
        .filter(|it| it.as_millis() > 0)
        .ok_or_else(|| format!("{text:?} must be longer than zero"))
}

pub fn parse_or_zero(text: &str) -> Result<Duration, String> {
    let invalid = || format!("{text:?} is not a duration; write it like 90s, 30m, 1h 30m or 2 days");
    let lowered = text.trim().to_lowercase();
    match Duration::try_from(spanned(&lowered).or_else(|| fractional(&lowered)).ok_or_else(invalid)?) {
        Ok(duration) if duration > LONGEST => Err(format!("{text:?} is over 100 years")),
        Ok(duration) => Ok(duration),
        Err(_) => Err(format!("{text:?} must be longer than zero")),
    }
}

fn spanned(text: &str) -> Option<SignedDuration> {
    text.parse::<Span>().ok()?.to_duration(SpanRelativeTo::days_are_24_hours()).ok()
}

/// A span takes no fraction of a day or a week, and none without a digit before its point.
fn fractional(text: &str) -> Option<SignedDuration> {
    let (count, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.')?);
    let unit = spanned(&format!("1{unit}")).filter(|_| unit.trim_start().chars().all(char::is_alphabetic))?;
    let milliseconds = count.parse::<f64>().ok()? * unit.as_secs_f64() * 1000.0;
    Some(SignedDuration::from_millis(milliseconds.round() as i64))
}

/// Writes a duration in a form that [`parse`] reads back.
pub fn format(duration: Duration) -> String {
    let seconds = duration.as_secs();
    let units = [
        (seconds / DAY, "d"),
        (seconds % DAY / 3600, "h"),
        (seconds % 3600 / 60, "m"),
        (seconds % 60, "s"),
        (duration.subsec_millis().into(), "ms"),
    ];
    let parts: Vec<_> = units.iter().filter(|(n, _)| *n > 0).map(|(n, unit)| format!("{n}{unit}")).collect();
    if parts.is_empty() { "0s".to_owned() } else { parts.join(" ") }
}

/// `start + duration`, stopping at the end of time.
pub fn after(start: Timestamp, duration: Duration) -> Timestamp {
    start.checked_add(duration).unwrap_or(Timestamp::MAX)
}

/// `end - duration`, stopping at the start of time.
pub fn before(end: Timestamp, duration: Duration) -> Timestamp {
    end.checked_sub(duration).unwrap_or(Timestamp::MIN)
}

/// For `#[serde(deserialize_with)]` on an optional duration.
pub fn deserialize_optional<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Option<Duration>, D::Error> {
    let text: String = serde::Deserialize::deserialize(from)?;
    parse(&text).map(Some).map_err(serde::de::Error::custom)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_are_read_as_people_write_them() {
        for text in ["90m", "1h 30m", "1h30m", "90 minutes", "1.5h", " 1 Hour, 30 Minutes ", "PT1H30M"] {
            assert_eq!(parse(text), Ok(Duration::from_secs(5400)), "{text}");
        }
        for (text, hours) in
            [("2 days", 48), ("1.5 days", 36), (".5d", 12), ("0.5 Weeks", 84), ("2. hours", 2)]
        {
            assert_eq!(parse(text), Ok(Duration::from_hours(hours)), "{text}");
        }
        assert_eq!(parse("0.1 days").map(format), Ok("2h 24m".to_owned()));
    }

    #[test]
    fn what_is_not_a_length_of_time_is_refused() {
        for text in [
            "",
            "30",
            "0s",
            "-5m",
            "5m ago",
            "1 month",
            "soon",
            "99999 days",
            "1.5 months",
            "1.5d 2h",
            ".d",
            "d",
        ] {
            assert!(parse(text).is_err(), "{text}");
        }
    }

    #[test]
    fn a_formatted_duration_reads_back() {
        let duration = Duration::from_millis(2 * DAY * 1000 + 5_400_250);
        assert_eq!(format(duration), "2d 1h 30m 250ms");
        assert_eq!(parse(&format(duration)), Ok(duration));
    }
}

//! Durations as people write them: `90s`, `1h 30m`, `2 days`.

use std::time::Duration;

use jiff::{Span, SpanRelativeTo, Timestamp};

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
    let span: Span = text.trim().to_lowercase().parse().map_err(|_| invalid())?;
    let signed = span.to_duration(SpanRelativeTo::days_are_24_hours()).map_err(|_| invalid())?;
    match Duration::try_from(signed) {
        Ok(duration) if duration > LONGEST => Err(format!("{text:?} is over 100 years")),
        Ok(duration) => Ok(duration),
        Err(_) => Err(format!("{text:?} must be longer than zero")),
    }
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
        assert_eq!(parse("2 days"), Ok(Duration::from_secs(2 * DAY)));
    }

    #[test]
    fn what_is_not_a_length_of_time_is_refused() {
        for text in ["", "30", "0s", "-5m", "5m ago", "1 month", "soon", "99999 days"] {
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

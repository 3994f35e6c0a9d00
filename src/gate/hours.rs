//! Working hours: a clock that runs only on some days, between two times, in one zone.

use std::time::Duration;

use jiff::Timestamp;
use jiff::civil::{Date, Time, Weekday};
use jiff::tz::TimeZone;

/// Ten years. Bounds the search when a long TTL meets a short working week.
const MOST_DAYS: usize = 3660;

#[derive(Clone, Debug)]
pub struct Hours {
    pub zone: TimeZone,
    /// The days on which a shift starts.
    pub days: Vec<Weekday>,
    pub from: Time,
    /// At or before `from`, the shift ends on the next day.
    pub to: Time,
    /// Dates on which none starts.
    pub closed: Vec<Date>,
}

impl Hours {
    /// The moment at which `length` of working time has passed since `start`, or `None` if that
    /// is more than ten years away.
    pub fn after(&self, start: Timestamp, length: Duration) -> Option<Timestamp> {
        let mut left = jiff::SignedDuration::try_from(length).ok()?;
        // Yesterday's night shift may still be running.
        let first = self.zone.to_datetime(start).date().yesterday().ok()?;
        for day in first.series(jiff::Span::new().days(1)).take(MOST_DAYS) {
            let Some((opens, closes)) = self.shift(day) else { continue };
            let opens = opens.max(start);
            let worked = closes.duration_since(opens);
            if worked >= left {
                return opens.checked_add(left).ok();
            }
            left -= worked.max(jiff::SignedDuration::ZERO);
        }
        None
    }

    fn shift(&self, day: Date) -> Option<(Timestamp, Timestamp)> {
        if !self.days.contains(&day.weekday()) || self.closed.contains(&day) {
            return None;
        }
        let last_day = if self.to > self.from { day } else { day.tomorrow().ok()? };
        let moment = |day: Date, time| self.zone.to_timestamp(day.to_datetime(time)).ok();
        moment(day, self.from).zip(moment(last_day, self.to))
    }
}

#[cfg(test)]
mod tests {
    use jiff::civil::time;

    use super::*;

    fn london(days: &[Weekday], from: Time, to: Time) -> Hours {
        Hours {
            zone: TimeZone::get("Europe/London").unwrap(),
            days: days.to_vec(),
            from,
            to,
            closed: Vec::new(),
        }
    }

    fn after(hours: &Hours, start: &str, length_in_hours: u64) -> String {
        hours.after(start.parse().unwrap(), Duration::from_secs(length_in_hours * 3600)).unwrap().to_string()
    }

    #[test]
    fn a_weekend_and_its_clock_change_do_not_count() {
        let office = london(&[Weekday::Friday, Weekday::Monday], time(9, 0, 0, 0), time(17, 30, 0, 0));
        assert_eq!(after(&office, "2027-01-08T17:00:00Z", 2), "2027-01-11T10:30:00Z");
        assert_eq!(after(&office, "2027-03-26T17:00:00Z", 2), "2027-03-29T09:30:00Z");
    }

    #[test]
    fn a_night_shift_runs_past_midnight() {
        let nights = london(&[Weekday::Friday], time(22, 0, 0, 0), time(6, 0, 0, 0));
        assert_eq!(after(&nights, "2027-01-09T01:00:00Z", 2), "2027-01-09T03:00:00Z");
        assert_eq!(after(&nights, "2027-01-09T05:00:00Z", 2), "2027-01-15T23:00:00Z");
    }
}

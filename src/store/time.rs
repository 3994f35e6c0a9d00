//! The time by which gates are judged. On PostgreSQL it is the database's, so that all nodes agree on what is late.
//!
//! Asking costs a round trip, and a gate needs the time twenty times. So a node counts on from a reading for a moment.
//! That is never ahead of the database, and is behind it by no more than the answer took.

use std::time::{Duration, Instant, SystemTime};

use jiff::Timestamp;
use parking_lot::Mutex;

use super::sql::{Target, sql};
use super::{Result, Store};
use crate::gate::duration;

/// Too short for two clocks to drift.
const READING_LASTS: Duration = Duration::from_millis(100);

/// A slower answer serves only whoever asked.
const SLOWEST_TO_COUNT_ON: Duration = Duration::from_millis(5);

#[derive(Clone, Copy)]
struct Reading {
    time: Timestamp,
    asked: (Instant, SystemTime),
    answered: Instant,
}

impl Reading {
    fn counted_on(self, (instant, wall): (Instant, SystemTime)) -> Option<Timestamp> {
        // An `Instant` stands still while the machine is suspended, and the wall clock does not.
        let age = instant.duration_since(self.asked.0).max(wall.duration_since(self.asked.1).ok()?);
        let whole_milliseconds = instant.duration_since(self.answered).as_millis().try_into().ok()?;
        let was_quick = self.answered.duration_since(self.asked.0) <= SLOWEST_TO_COUNT_ON;
        (was_quick && age < READING_LASTS)
            .then(|| duration::after(self.time, Duration::from_millis(whole_milliseconds)))
    }
}

#[derive(Default)]
pub struct LastReading(Mutex<Option<Reading>>);

impl Store {
    pub async fn now(&self) -> Result<Timestamp> {
        self.now_on(self.into()).await
    }

    pub(super) async fn now_on(&self, target: Target<'_>) -> Result<Timestamp> {
        if self.clock.is_manual() || !self.is_postgres() {
            return Ok(self.clock.now());
        }
        let (last, asked) = (*self.last_reading.0.lock(), (Instant::now(), SystemTime::now()));
        if let Some(time) = last.and_then(|last| last.counted_on(asked)) {
            return Ok(time);
        }
        let select = sql!("SELECT CAST(floor(extract(epoch FROM clock_timestamp()) * 1000) AS BIGINT)");
        let reading = Reading { time: select.one(target).await?.time(0)?, asked, answered: Instant::now() };
        // Of two answers that cross, the later time stays, so that this node's does not step back.
        let mut last = self.last_reading.0.lock();
        let crossed = last.and_then(|last| last.counted_on((reading.answered, SystemTime::now())));
        if crossed.is_none_or(|crossed| crossed < reading.time) {
            *last = Some(reading);
        }
        Ok(reading.time.max(crossed.unwrap_or(Timestamp::MIN)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reading_is_counted_on_only_if_it_came_quickly_and_is_young_by_both_clocks() {
        let (instant, wall, ms) = (Instant::now(), SystemTime::now(), Duration::from_millis);
        let reading =
            Reading { time: Timestamp::UNIX_EPOCH, asked: (instant, wall), answered: instant + ms(3) };
        let after = |by_instant, wall| {
            reading.counted_on((instant + ms(by_instant), wall)).map(Timestamp::as_millisecond)
        };

        assert_eq!(after(99, wall + ms(99)), Some(96));
        assert_eq!(after(100, wall + ms(99)), None);
        assert_eq!(after(40, wall + ms(60_000)), None, "the machine was suspended");
        assert_eq!(after(40, wall - ms(1)), None, "the clock was set back");
        let slow = Reading { answered: instant + ms(6), ..reading };
        assert_eq!(slow.counted_on((instant + ms(7), wall + ms(7))), None);
    }
}

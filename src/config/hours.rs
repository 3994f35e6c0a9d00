//! `[hours]`: named working weeks.

use jiff::civil::{Date, Time, Weekday};
use jiff::tz::{self, TimeZone};

use super::document::{Fault, Key};
use super::file;
use crate::gate::{Hours, spelling};

const DAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

pub fn build(written: &file::Hours, key: &Key) -> Result<Hours, Fault> {
    let days = match &written.days {
        Some(days) if days.is_empty() => return Err(key.field("days").fault("is empty; list a day")),
        Some(days) => key.field("days").each(days, |day, key| weekday(day, key))?,
        None => Weekday::Monday.cycle_forward().take(5).collect(),
    };
    let zone = zone(&written.zone, &key.field("zone"))?;
    let (from, to) = (time(&written.from, &key.field("from"))?, time(&written.to, &key.field("to"))?);
    let closed = key.field("closed").each(&written.closed, |written, key| date(written, key))?;
    Ok(Hours { zone, days, from, to, closed })
}

fn date(written: &str, key: &Key) -> Result<Date, Fault> {
    Date::strptime("%Y-%m-%d", written.trim())
        .map_err(|_| key.fault(format!("{written:?} is not a date; write it like 2027-12-25")))
}

fn zone(written: &str, key: &Key) -> Result<TimeZone, Fault> {
    TimeZone::get(written.trim()).map_err(|_| {
        let zones: Vec<_> = tz::db().available().map(|name| name.to_string()).collect();
        let example = spelling::nearest(written, zones.iter().map(String::as_str)).unwrap_or("Europe/London");
        key.fault(format!("{written:?} is not a time zone; write an IANA name such as {example}"))
    })
}

fn weekday(written: &str, key: &Key) -> Result<Weekday, Fault> {
    let start = written.trim().to_lowercase();
    let mut week = DAYS.iter().zip(Weekday::Monday.cycle_forward());
    let day = week.find(|(name, _)| start.len() >= 3 && name.starts_with(&start));
    day.map(|(_, day)| day).ok_or_else(|| {
        key.fault(format!("{written:?} is not a day; choose from mon, tue, wed, thu, fri, sat, sun"))
    })
}

fn time(written: &str, key: &Key) -> Result<Time, Fault> {
    let padded = format!("{:0>5}", written.trim());
    if padded == "24:00" {
        return Ok(Time::midnight());
    }
    let time = padded.parse().ok().filter(|_| padded.chars().all(|c| c.is_ascii_digit() || c == ':'));
    time.ok_or_else(|| key.fault(format!("{written:?} is not a time of day; write it like 09:00 or 17:30")))
}

//! When someone who is away will be back, as they would type it.

use std::time::Duration;

use jiff::civil::{DateTime, Weekday};
use jiff::{Timestamp, Zoned};

use super::duration;

/// A mistyped year must not leave someone unasked for good.
const LONGEST: Duration = Duration::from_hours(366 * 24);

/// A day stands for its start, in the zone of `now`. The error completes a sentence that starts with the field.
pub fn ends_at(typed: &str, now: &Zoned) -> Result<Timestamp, String> {
    let typed = typed.trim().trim_end_matches('.').to_lowercase();
    let typed =
        ["until ", "till ", "for "].iter().find_map(|word| typed.strip_prefix(word)).unwrap_or(&typed).trim();
    let today = now.date();
    let is_named = |day: &Weekday| typed.len() >= 3 && format!("{day:?}").to_lowercase().starts_with(typed);
    let local = match Weekday::Monday.cycle_forward().take(7).find(is_named) {
        Some(day) => today.nth_weekday(1, day).map(DateTime::from),
        None if typed == "tomorrow" => today.tomorrow().map(DateTime::from),
        None => typed.parse(),
    };
    let back_at = (typed.parse().ok())
        .or_else(|| now.time_zone().to_timestamp(local.ok()?).ok())
        .or_else(|| Some(duration::after(now.timestamp(), duration::parse(typed).ok()?)));
    match back_at {
        None => Err("must be the day that you are back, such as 2027-03-08, monday or tomorrow, or a length such as 3 days".into()),
        Some(at) if at <= now.timestamp() => Err("is not in the future; give the day that you are back".into()),
        Some(at) if at > duration::after(now.timestamp(), LONGEST) => Err("is more than a year away".into()),
        Some(at) => Ok(at),
    }
}

#[test]
fn it_reads_what_people_type() {
    let now: Zoned = "2027-03-01T10:00[America/New_York]".parse().unwrap();
    let read = |typed| ends_at(typed, &now).map(|at| at.to_string());
    for typed in
        ["2027-03-08", "until 2027-03-08", " Until Monday.", "mon", "2027-03-08T05:00Z", "2027-03-08 00:00"]
    {
        assert_eq!(read(typed).as_deref(), Ok("2027-03-08T05:00:00Z"), "{typed}");
    }
    assert_eq!(read("tomorrow").as_deref(), Ok("2027-03-02T05:00:00Z"));
    assert_eq!(read("for 2 days").as_deref(), Ok("2027-03-03T15:00:00Z"));
    for (typed, why) in
        [("", "such as"), ("8/3", "such as"), ("2027-03-01", "future"), ("2072-03-08", "a year")]
    {
        assert!(read(typed).unwrap_err().contains(why), "{typed}");
    }
}

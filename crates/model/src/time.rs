//! Times as people type them, and as reports show them.

use jiff::civil::{DateTime, Time};
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp, Zoned};

use crate::ParseError;

/// A moment in the past: `8h`, `2 days ago`, `yesterday`, `22:00`, or a date with or without a time.
/// Without an offset it is in the zone of `now`.
pub fn parse_past(text: &str, now: &Zoned) -> Result<Timestamp, ParseError> {
    let text = text.trim();
    let local = || -> Result<Zoned, jiff::Error> {
        match text.to_lowercase().as_str() {
            "now" => return Ok(now.clone()),
            "today" => return now.start_of_day(),
            "yesterday" => return now.yesterday()?.start_of_day(),
            _ => {}
        }
        if text.as_bytes().get(2) == Some(&b':') {
            let today = now.with().time(text.parse::<Time>()?).build()?;
            return if today > *now { today.yesterday() } else { Ok(today) };
        }
        match text.parse::<Span>() {
            Ok(span) => now.checked_sub(span.abs()),
            Err(_) => text.parse::<DateTime>()?.to_zoned(now.time_zone().clone()),
        }
    };
    let expected = "a time such as 8h, 2d, yesterday, 22:00 or 2027-01-31T22:00";
    let parsed = text.parse().or_else(|_| local().map(|time| time.timestamp()));
    parsed.map_err(|_| ParseError::new(text, expected))
}

/// `2027-01-31 22:00:05 CET`.
pub fn shown(time: Timestamp, zone: &TimeZone) -> String {
    time.to_zoned(zone.clone()).strftime("%F %T %Z").to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_is_in_the_past_and_in_the_local_zone() {
        let now: Zoned = "2027-02-01T08:00+01:00[+01:00]".parse().unwrap();
        for text in
            ["10h", "10 hours ago", "-600m", "22:00", "2027-01-31 22:00", "2027-01-31T21:00:00Z"]
        {
            assert_eq!(
                parse_past(text, &now).unwrap().to_string(),
                "2027-01-31T21:00:00Z",
                "{text}"
            );
        }
        assert_eq!(parse_past("Yesterday", &now), parse_past("2027-01-31", &now));
        assert!(["", "8", "31/01/2027"].iter().all(|text| parse_past(text, &now).is_err()));
    }
}

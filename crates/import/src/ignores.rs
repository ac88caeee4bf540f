//! A file of findings to ignore: `ID[:NAME]`, then perhaps an end date and a reason, on each line.

use std::sync::LazyLock;

use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;
use jiff::{Timestamp, Zoned};
use model::ParseError;
use model::finding::Ignore;
use regex::Regex;

use crate::fabric::{BadLine, each_line};

/// A name may be quoted, and an adapter's name may follow its host's.
static IGNORE: LazyLock<Regex> = LazyLock::new(|| {
    let name = r#""[^"]*"|'[^']*'|\[[^\]]*\]|[^\s;\#]"#;
    let adapter = r"[ \t]+(?:[a-z]+[0-9]?_[a-z_]*|hca-)[0-9]+(?::[0-9]+)?\b";
    Regex::new(&format!(r"(?i)^(?:[^\s:;,\#]+\s*:\s*(?:{name})*(?:{adapter})?|[^\s;,\#]+)"))
        .unwrap()
});
static DATE: LazyLock<Regex> = LazyLock::new(|| {
    let day = r"[0-9]{4}[-/.][0-9]{1,2}[-/.][0-9]{1,2}|[0-9]{1,2}[-/.][0-9]{1,2}[-/.][0-9]{2,4}";
    let time = r"(?:[T ][0-9]{2}:[0-9]{2}(?::[0-9]{2})?(?:Z|[-+][0-9]{2}:[0-9]{2})?)?";
    Regex::new(&format!(r"(?i)(?:^|[\s,;])(?:until[\s=:]*)?((?:{day}){time})(?:$|[\s,;])")).unwrap()
});

/// `check` names what is wrong with an ignore, such as an id that no rule has.
pub fn read(
    bytes: &[u8],
    zone: &TimeZone,
    check: impl Fn(&Ignore) -> Result<(), String>,
) -> Result<Vec<Ignore>, BadLine> {
    let mut all = Vec::new();
    each_line(bytes, |line| {
        let line =
            line.strip_prefix("--ignore").map_or(line, |it| it.trim_start_matches([' ', '=']));
        let (first, rest) = line.split_at(IGNORE.find(line).map_or(0, |found| found.end()));
        // In a spreadsheet's row, a comma also ends the node set.
        let date_in_set = DATE.find(first).map_or(first.len(), |found| found.start());
        let rest = format!("{}{rest}", &first[date_in_set..]);
        let first = first[..date_in_set].trim_end_matches(',').replace(['"', '\''], "");
        let mut ignore = first.parse::<Ignore>().map_err(|error| error.to_string())?;
        check(&ignore)?;

        let (fields, comment) = rest.split_once('#').unwrap_or((&rest, ""));
        let date = DATE.captures(fields).and_then(|found| found.get(1));
        let until = date.map(|date| end_of(date.as_str(), zone)).transpose();
        ignore.until = until.map_err(|error| error.to_string())?;
        let words = format!("{} {comment}", DATE.replace(fields, " "));
        if ignore.until.is_none() && fields.trim_start().to_lowercase().starts_with("until") {
            return Err(not_a_date(fields.trim()).to_string());
        }
        let reason = words.trim_matches([' ', '\t', ',', ';', '"', '\'']);
        ignore.reason = (!reason.is_empty()).then(|| reason.into());
        all.push(ignore);
        Ok(())
    })?;
    Ok(all)
}

/// A day is included whole.
fn end_of(text: &str, zone: &TimeZone) -> Result<Timestamp, ParseError> {
    let in_zone = || -> Result<Zoned, jiff::Error> {
        match text.contains(':') {
            true => text.parse::<DateTime>()?.to_zoned(zone.clone()),
            false => Date::strptime("%F", text.replace(['/', '.'], "-"))?
                .tomorrow()?
                .to_zoned(zone.clone()),
        }
    };
    let starts_with_year = text.bytes().take(4).all(|byte| byte.is_ascii_digit());
    let end = text.parse().or_else(|_| in_zone().map(|it| it.timestamp()));
    end.ok().filter(|_| starts_with_year).ok_or_else(|| not_a_date(text))
}

fn not_a_date(text: &str) -> ParseError {
    ParseError::new(text, "an end date with the year first, such as 2027-01-31")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parts(line: &str) -> Result<String, BadLine> {
        let [ignore] = &read(line.as_bytes(), &TimeZone::UTC, |_| Ok(()))?[..] else { panic!() };
        let until = ignore.until.map(|it| it.to_string()).unwrap_or_default();
        Ok(format!("{ignore}|{until}|{}", ignore.reason.as_deref().unwrap_or_default()))
    }

    #[test]
    fn a_line_has_an_end_and_a_reason_in_any_order() {
        for line in [
            "port.down:gpu[1,3] mlx5_5 2027-01-31 card on order",
            "\u{feff}# ours\r\n\r\nPort.Down: \"gpu[1,3] mlx5_5\"\tuntil=2027-01-31 # card on order\r\n",
            "port.down:gpu[1,3] mlx5_5;card on order;2027/1/31",
            "--ignore 'port.down:gpu[1,3] mlx5_5' card on order until 2027-02-01T00:00",
        ] {
            let expected = "port.down:gpu[1,3] mlx5_5|2027-02-01T00:00:00Z|card on order";
            assert_eq!(parts(line).unwrap(), expected, "{line}");
        }
        assert_eq!(parts("link.* # since 2026-01-01").unwrap(), "link.*||since 2026-01-01");
        let row = parts("maintenance:a1,b2,2027-01-31,new rack").unwrap();
        assert_eq!(row, "maintenance:a1,b2|2027-02-01T00:00:00Z|new rack");
    }

    #[test]
    fn an_end_that_is_not_understood_is_refused_and_never_taken_for_ever() {
        for end in ["01/02/2027", "until Friday", "2027-02-30"] {
            let error = parts(&format!("\nport.down:gpu1 {end}")).unwrap_err();
            assert!(error.line == 2 && error.problem.contains("year first"), "{error}");
        }
        assert!(parts("maintenance").is_err() && parts("port.down:").is_err());
    }
}

//! Data rates.

use std::fmt;
use std::iter::Sum;
use std::ops::{Add, Div, Mul, Sub};
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::ParseError;

const MEBI: f64 = 1024.0 * 1024.0;

/// A rate in decimal gigabits a second.
#[derive(Debug, Clone, Copy, Default, PartialEq, PartialOrd, Serialize, Deserialize, JsonSchema)]
pub struct Gbps(pub f64);

impl Gbps {
    pub fn from_bytes_per_second(bytes: f64) -> Self {
        Self(bytes * 8.0 / 1e9)
    }

    pub fn from_mib_per_second(mebibytes: f64) -> Self {
        Self::from_bytes_per_second(mebibytes * MEBI)
    }

    pub fn bytes_per_second(self) -> f64 {
        self.0 * 1e9 / 8.0
    }

    pub fn mb_per_second(self) -> f64 {
        self.bytes_per_second() / 1e6
    }

    pub fn mib_per_second(self) -> f64 {
        self.bytes_per_second() / MEBI
    }

    pub fn min(self, other: Self) -> Self {
        Self(self.0.min(other.0))
    }

    pub fn max(self, other: Self) -> Self {
        Self(self.0.max(other.0))
    }
}

/// `13.47 Gb/s`; a precision, as in `{:.0}`, replaces the two decimals.
impl fmt::Display for Gbps {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.*} Gb/s", f.precision().unwrap_or(2), self.0)
    }
}

impl FromStr for Gbps {
    type Err = ParseError;

    /// A number and its unit. `b` is bits and `B` bytes, so the unit's case matters there alone.
    fn from_str(text: &str) -> Result<Self, ParseError> {
        let wrong = || ParseError::new(text, "a rate with its unit, such as 1336MiB/s or 92.5Gb/s");
        let (number, unit) = text.split_at(text.find(char::is_alphabetic).ok_or_else(wrong)?);
        let number = ungrouped(number.trim()).ok_or_else(wrong)?;

        let unit = unit.trim();
        let lower = unit.to_ascii_lowercase();
        let amount = ["/second", "/sec", "/s", "ps"].iter().find_map(|per| lower.strip_suffix(per));
        let (prefix, noun) = amount.unwrap_or(&lower).split_once('b').ok_or_else(wrong)?;
        let scale = match prefix {
            "k" => 1e3,
            "m" => 1e6,
            "g" => 1e9,
            "ki" => 1024.0,
            "mi" => MEBI,
            "gi" => MEBI * 1024.0,
            _ => return Err(wrong()),
        };
        let bits = match noun {
            "it" | "its" => 1.0,
            "yte" | "ytes" => 8.0,
            "" if unit.contains('B') || prefix.ends_with('i') => 8.0,
            "" => 1.0,
            _ => return Err(wrong()),
        };
        let rate = number * scale * bits / 1e9;
        if rate > 0.0 && rate < 1e6 { Ok(Self(rate)) } else { Err(wrong()) }
    }
}

/// A comma counts as grouping only before exactly three digits: `1,5` could be a decimal comma.
fn ungrouped(number: &str) -> Option<f64> {
    let whole = number.split('.').next()?;
    let grouped_well = whole.split(',').skip(1).all(|group| group.len() == 3);
    number.replace(',', "").parse().ok().filter(|_| grouped_well)
}

impl Add for Gbps {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }
}

impl Sub for Gbps {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0 - other.0)
    }
}

impl Mul<f64> for Gbps {
    type Output = Self;

    fn mul(self, factor: f64) -> Self {
        Self(self.0 * factor)
    }
}

impl Div for Gbps {
    type Output = f64;

    fn div(self, other: Self) -> f64 {
        self.0 / other.0
    }
}

impl Sum for Gbps {
    fn sum<I: Iterator<Item = Self>>(rates: I) -> Self {
        rates.fold(Self(0.0), Add::add)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rates_are_read_in_the_units_that_people_type() {
        for (text, gbps) in [
            ("1336MiB/s", 11.2072),
            ("1,336 mib/sec", 11.2072),
            ("674 MB/s", 5.392),
            ("92.5Gb/s", 92.5),
            ("92.5 gbps", 92.5),
            ("12GB/s", 96.0),
            ("100 Gbit/s", 100.0),
            ("940Mbps", 0.94),
        ] {
            assert!((text.parse::<Gbps>().unwrap().0 - gbps).abs() < 1e-3, "{text}");
        }
    }

    #[test]
    fn a_doubtful_rate_is_refused() {
        for text in ["1336", "1,5Gb/s", "-3Gb/s", "0Gb/s", "fast", "infGb/s", "3 GT/s", ""] {
            assert!(text.parse::<Gbps>().is_err(), "{text}");
        }
    }
}

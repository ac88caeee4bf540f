//! One source's counters: their totals and, if they were read twice, their growth.

use itertools::Itertools;
use model::roce::Interface;
use model::roce::counters::{Counts, sum};
use model::text::{duration, grouped};

#[derive(Clone, Copy, Default)]
pub struct Counted<'a> {
    pub totals: Option<&'a Counts>,
    pub rise: Option<&'a Counts>,
    pub seconds: Option<f64>,
}

impl<'a> From<&'a Interface> for Counted<'a> {
    fn from(it: &'a Interface) -> Self {
        Self {
            totals: it.statistics.as_ref(),
            rise: it.statistics_rise.as_ref(),
            seconds: it.statistics_seconds,
        }
    }
}

impl Counted<'_> {
    pub fn risen(&self, names: &[&str]) -> u64 {
        self.rise.and_then(|rise| sum(rise, names)).unwrap_or(0)
    }

    /// `out_of_sequence +51 in 10 s`, if they rose by `least` or more together.
    pub fn rising(&self, names: &[&str], least: u64) -> Option<String> {
        (self.risen(names) >= least).then_some(())?;
        Some(format!("{} {}", listed(self.rise?, names, "+"), self.period()))
    }

    /// As [`Self::rising`], of the totals. Where the growth is known, that alone counts.
    pub fn of_unknown_age(&self, names: &[&str], least: u64) -> Option<String> {
        let totals =
            self.totals.filter(|it| self.rise.is_none() && sum(it, names) >= Some(least))?;
        Some(format!("{} since the driver was loaded", listed(totals, names, "")))
    }

    pub fn period(&self) -> String {
        self.seconds.map_or("between the two readings".into(), |it| format!("in {}", duration(it)))
    }
}

fn listed(counts: &Counts, names: &[&str], sign: &str) -> String {
    let each =
        names.iter().filter_map(|name| Some((name, *counts.get(*name).filter(|n| **n > 0)?)));
    each.map(|(name, count)| format!("{name} {sign}{}", grouped(count))).join(", ")
}

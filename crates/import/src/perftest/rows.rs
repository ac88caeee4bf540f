//! The rows of perftest's tables.

use model::Gbps;
use model::measurement::{Latency, Measurement};

use crate::words::Words;

#[derive(Clone, Copy)]
pub enum Table {
    Bandwidth(Unit),
    /// The least, the most, and the typical.
    Latency,
    /// From a test that runs for a set time.
    AverageLatency,
}

#[derive(Clone, Copy)]
pub enum Unit {
    /// What perftest called MB/sec until 2024.
    Mebibytes,
    Gigabits,
}

impl Unit {
    fn rate(self, figure: f64) -> Gbps {
        match self {
            Self::Mebibytes => Gbps::from_mib_per_second(figure),
            Self::Gigabits => Gbps(figure),
        }
    }

    /// Where no head gives the unit, the millions of messages a second show it.
    pub fn implied(average: f64, message_rate: f64, size: u32) -> Option<Self> {
        let implied = Gbps::from_bytes_per_second(message_rate * 1e6 * f64::from(size));
        let fits = |unit: &Self| (unit.rate(average) / implied - 1.0).abs() < 0.01;
        [Self::Mebibytes, Self::Gigabits].into_iter().find(fits)
    }
}

pub struct Row {
    size: u32,
    peak: Gbps,
    average: Gbps,
}

impl Row {
    pub fn new(size: u32, peak: f64, average: f64, unit: Unit) -> Option<Self> {
        let row = Self { size, peak: unit.rate(peak), average: unit.rate(average) };
        (size > 0 && row.average.0 > 0.0 && row.average.0 < 1e6).then_some(row)
    }

    pub fn with(self, settings: &Measurement) -> Measurement {
        // A run for a set time gives its peak as 0.
        let peak = Some(self.peak).filter(|peak| peak.0 > 0.0 && peak.0 < 1e6);
        Measurement { rate: self.average, peak, message_bytes: Some(self.size), ..settings.clone() }
    }
}

/// The bytes of a row, and the figures after its iterations.
fn figures<'a>(first: &str, mut words: Words<'a>) -> Option<(u32, impl Iterator<Item = f64> + 'a)> {
    let size = first.parse().ok()?;
    words.value::<u64>()?;
    let figure =
        |word: &str| word.parse().ok().filter(|n: &f64| word.contains('.') && n.is_finite());
    Some((size, words.map_while(figure)))
}

/// Bytes, iterations, peak, average and perhaps millions of messages a second.
pub fn bandwidth(first: &str, words: Words, table: Option<Table>) -> Option<Row> {
    let (size, mut figures) = figures(first, words)?;
    let (peak, average) = (figures.next()?, figures.next()?);
    let unit = match table {
        Some(Table::Bandwidth(unit)) => unit,
        _ => Unit::implied(average, figures.next()?, size)?,
    };
    Row::new(size, peak, average, unit)
}

impl Table {
    pub fn latency(self, first: &str, words: Words) -> Option<Latency> {
        let (message_bytes, mut figures) = figures(first, words)?;
        let (worst, typical) = match self {
            Self::Bandwidth(_) => return None,
            Self::Latency => (figures.nth(1), figures.next()?),
            Self::AverageLatency => (None, figures.next()?),
        };
        Some(Latency { message_bytes, typical, worst })
    }
}

//! What every view is made of: rows that can be sorted, filtered and opened.

use std::cmp::Ordering;
use std::collections::VecDeque;

use checks::Severity;
use model::text::{grouped, natural_order, printable};

#[derive(Default)]
pub struct Sheet {
    pub rows: Vec<Row>,
    /// A line under the table: what the rows add up to, or why there are none.
    pub caption: String,
}

pub struct Column {
    pub title: &'static str,
    pub kind: Kind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// Text that may be cut short in a narrow terminal.
    Name,
    Word,
    /// A word that ranks, such as a severity.
    Grade,
    Number,
    /// A share from 0 to 1, as a percentage and a bar.
    Share,
}

impl Kind {
    pub const fn titled(self, title: &'static str) -> Column {
        Column { title, kind: self }
    }
}

#[derive(Default)]
pub struct Row {
    /// Stays the same from one reading to the next.
    pub key: String,
    pub title: String,
    pub cells: Vec<Cell>,
    /// Labelled lines for the opened row. A line with no label continues the one before.
    pub facts: Vec<(&'static str, String)>,
    pub gauges: Vec<Gauge>,
}

/// A value whose course is charted.
pub struct Gauge {
    pub label: String,
    pub value: Option<f64>,
    pub unit: &'static str,
    /// The top of the chart; with none, the highest value seen.
    pub full: Option<f64>,
    /// Its course, if the source has kept one. Otherwise `top` charts what it has seen itself.
    pub past: Option<Course>,
}

/// Past values of one gauge, the newest first.
pub type Course = VecDeque<Option<f64>>;

#[derive(Clone)]
pub struct Cell {
    pub text: String,
    /// What it is sorted by, where that is not the text.
    pub value: Option<f64>,
    pub severity: Option<Severity>,
}

const UNKNOWN: &str = "?";

impl Cell {
    pub fn text(text: impl AsRef<str>) -> Self {
        Self { text: printable(text.as_ref()).into_owned(), value: None, severity: None }
    }

    pub fn known(text: Option<impl ToString>) -> Self {
        Self::text(text.map_or(UNKNOWN.into(), |text| text.to_string()))
    }

    pub fn number(value: Option<f64>) -> Self {
        Self { value, ..Self::known(value.map(figure)) }
    }

    pub fn count(count: Option<u64>) -> Self {
        Self { value: count.map(|count| count as f64), ..Self::known(count.map(grouped)) }
    }

    pub fn share(value: Option<f64>) -> Self {
        Self { value, ..Self::known(value.map(|share| format!("{:.0}%", 100.0 * share))) }
    }

    pub fn severity(severity: Option<Severity>) -> Self {
        let value = Some(severity.map_or(-1.0, |severity| f64::from(severity as u8)));
        Self { text: severity.map_or("ok".into(), |it| it.to_string()), value, severity }
    }

    /// What is unknown comes last in both directions.
    pub fn order(&self, other: &Self, descending: bool) -> Ordering {
        let by_value = self.value.partial_cmp(&other.value).unwrap_or(Ordering::Equal);
        let order = by_value.then_with(|| natural_order(&self.text, &other.text));
        let unknown_last = (self.text == UNKNOWN).cmp(&(other.text == UNKNOWN));
        unknown_last.then(if descending { order.reverse() } else { order })
    }
}

/// A rate in few characters. Only nothing at all reads `0`.
pub fn figure(value: f64) -> String {
    match value {
        0.0 => "0".into(),
        ..0.01 => "<0.01".into(),
        ..10.0 => format!("{value:.2}"),
        ..1000.0 => format!("{value:.1}"),
        _ => grouped(value.round() as u64),
    }
}

impl Row {
    /// Whether it holds every word of the filter, in any letter case.
    pub fn matches(&self, filter: &str) -> bool {
        let words =
            self.cells.iter().filter(|cell| cell.value.is_none() || cell.severity.is_some());
        let texts = words.map(|cell| &cell.text).chain([&self.title]);
        let texts: Vec<_> = texts.map(|text| text.to_lowercase()).collect();
        let filter = filter.to_lowercase();
        filter.split_whitespace().all(|word| texts.iter().any(|text| text.contains(word)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_sort_by_value_and_the_unknown_comes_last() {
        let sorted = |descending| {
            let mut cells = [Some(9.5), None, Some(1200.0), Some(0.001)].map(Cell::number);
            cells.sort_by(|a, b| a.order(b, descending));
            cells.map(|cell| cell.text)
        };
        assert_eq!(sorted(false), ["<0.01", "9.50", "1,200", "?"]);
        assert_eq!(sorted(true), ["1,200", "9.50", "<0.01", "?"]);
    }
}

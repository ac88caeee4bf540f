//! `fabric counters` for a terminal: a line for each port, or one port's every counter.

use itertools::Itertools;
use model::fabric::Names;
use model::text::{bytes, count, grouped};
use model::{Counter, Counters, Gbps, PortCounters};
use render::{Page, Table, style};

use super::{CounterReport, Row};

impl CounterReport<'_> {
    pub fn write(&self, page: &mut Page) {
        verdict(page, self);
        page.simulated(self.simulated);
        match &self.rows[..] {
            [] => {}
            rows if self.only_errors => errors(page, rows, &self.names),
            [row] => one_port(page, row, &self.names),
            rows => traffic(page, rows, &self.names),
        }
        page.not_checked(&self.not_checked);
    }
}

fn verdict(page: &mut Page, report: &CounterReport) {
    let read = count(report.ports_read, "port");
    if report.ports_with_errors == 0 {
        return page.styled(style::GOOD, &format!("No errors counted on {read}."));
    }
    let errors =
        format!("Errors counted on {} of {read}", grouped(report.ports_with_errors as u64));
    let rises = report.rows.iter().filter_map(|row| row.counts.rise.as_ref()).collect_vec();
    let rising = rises.iter().filter(|rise| nonzero_errors(&rise.counts).next().is_some()).count();
    match (rises.len(), rising) {
        (0, _) => page.styled(style::STRONG, &format!("{errors}, since they were last cleared.")),
        (_, 0) => page.styled(style::STRONG, &format!("{errors}; none was seen to rise.")),
        _ => {
            page.styled(style::WARNING, &format!("{errors}; rising on {}.", grouped(rising as u64)))
        }
    }
}

fn traffic(page: &mut Page, rows: &[Row], names: &Names) {
    let has_rates = rows.iter().any(|row| row.counts.rise.is_some());
    let waited = if has_rates { ">Wait/s" } else { ">Wait" };
    let mut table = Table::new(&["Port", ">Sent", ">Received", waited, ">Errors"]);
    for row in rows {
        let value = |counter| match has_rates {
            true => Table::cell(rate(row.counts, counter)),
            false => Table::cell(amount(&row.counts.totals, counter)),
        };
        let errors =
            nonzero_errors(&row.counts.totals).map(|(_, n)| n).fold(0, u64::saturating_add);
        let is_known = !row.counts.totals.known().is_disjoint(Counter::errors());
        let stuck = !row.counts.totals.saturated().is_disjoint(Counter::errors());
        table.row([
            names.port(row.end.id),
            value(Counter::XmitData),
            value(Counter::RcvData),
            value(Counter::XmitWait),
            Table::cell(is_known.then(|| or_more(grouped(errors), stuck))),
        ]);
    }
    page.gap();
    page.table(&table);
    errors(page, rows, names);
}

/// Each port that has errors, with a line for each kind.
fn errors(page: &mut Page, rows: &[Row], names: &Names) {
    for row in rows.iter().filter(|row| nonzero_errors(&row.counts.totals).next().is_some()) {
        page.heading(&title(row, names));
        for (counter, _) in nonzero_errors(&row.counts.totals) {
            let total = Table::cell(amount(&row.counts.totals, counter));
            let lately = row.counts.rise.as_ref().map(|rise| match amount(&rise.counts, counter) {
                Some(risen) => format!("  +{risen} in {} s", round(rise.seconds)),
                None => "  rise unknown".into(),
            });
            page.verbatim(&format!(
                "  {:<30}{total:>16}{}",
                counter.name(),
                lately.unwrap_or_default()
            ));
        }
    }
}

fn one_port(page: &mut Page, row: &Row, names: &Names) {
    let columns = if row.counts.rise.is_some() { 3 } else { 2 };
    let mut table = Table::new(&["Counter", ">Total", ">Per second"][..columns]);
    for counter in row.counts.totals.known() {
        let values = [amount(&row.counts.totals, counter), rate(row.counts, counter)];
        let cells = [counter.name().to_owned()].into_iter().chain(values.map(Table::cell));
        table.row(cells.take(columns));
    }
    page.heading(&title(row, names));
    page.table(&table);
}

fn title(row: &Row, names: &Names) -> String {
    let facing = row.end.port.peer.map(|peer| format!(", facing {}", names.port(peer)));
    names.port(row.end.id) + &facing.unwrap_or_default()
}

fn nonzero_errors(counters: &Counters) -> impl Iterator<Item = (Counter, u64)> {
    let errors = Counter::errors();
    counters.iter().filter(move |(counter, value)| *value > 0 && errors.contains(*counter))
}

pub fn amount(counters: &Counters, counter: Counter) -> Option<String> {
    let value = counters.get(counter)?;
    let text = counter.bytes_per_count().map_or(grouped(value), |n| bytes(value as f64 * n as f64));
    Some(or_more(text, counters.saturated().contains(counter)))
}

fn rate(port: &PortCounters, counter: Counter) -> Option<String> {
    let rise = port.rise.as_ref()?;
    let text = match rise.per_second(counter)? {
        rate if counter.bytes_per_count().is_some() => {
            Gbps::from_bytes_per_second(rate).to_string()
        }
        rate if rate < 100.0 => round(rate).to_string(),
        rate => grouped(rate.round() as u64),
    };
    Some(or_more(text, rise.counts.saturated().contains(counter)))
}

fn round(number: f64) -> f64 {
    (number * 100.0).round() / 100.0
}

fn or_more(text: String, saturated: bool) -> String {
    if saturated { text + " or more" } else { text }
}

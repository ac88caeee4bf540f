//! The results of `ib_write_bw`, `ib_read_bw` and `ib_send_bw`.

use model::Gbps;
use model::host::{Measurement, Operation};

use crate::Paste;
use crate::words::Words;

#[derive(Clone, Copy)]
enum Unit {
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
}

/// Every row of every table, with the settings printed above it.
pub fn read(paste: &Paste) -> Vec<Measurement> {
    if !["average[", "_bw", "bw test"].iter().any(|mark| paste.lower_case().contains(mark)) {
        return Vec::new();
    }
    let mut results = Vec::new();
    let mut run = Measurement::default();
    let mut unit = None;
    let mut words = Words::new(paste);
    loop {
        take_setting(&mut words, &mut run);
        let Some(word) = words.next() else { return results };
        if let Some(operation) = operation(word, words) {
            run = Measurement { operation: Some(operation), ..Measurement::default() };
            unit = None;
        } else if word.starts_with("average[m") {
            unit = Some(Unit::Mebibytes);
        } else if word.starts_with("average[g") {
            unit = Some(Unit::Gigabits);
        } else if word.starts_with("t_min[") {
            unit = None;
        } else if word == "bidirectional" || (word == "-b" && run.operation.is_some()) {
            run.both_ways = true;
        } else if words.opened_line()
            && let Some((size, rate)) = row(word, words, unit)
        {
            results.push(Measurement { rate, message_bytes: Some(size), ..run.clone() });
        }
    }
}

/// The command, or the title `RDMA_Write BW Test`, either of which opens a run.
fn operation(word: &str, after: Words) -> Option<Operation> {
    let in_title = || matches!(after.peek(), Some("bw" | "bidirectional"));
    match word.rsplit('/').next()? {
        "ib_write_bw" => Some(Operation::Write),
        "ib_read_bw" => Some(Operation::Read),
        "ib_send_bw" => Some(Operation::Send),
        "rdma_write" | "rdma_write_imm" if in_title() => Some(Operation::Write),
        "rdma_read" if in_title() => Some(Operation::Read),
        "send" if in_title() => Some(Operation::Send),
        _ => None,
    }
}

fn take_setting(words: &mut Words, run: &mut Measurement) {
    let mut ahead = *words;
    if ahead.take_phrase("device :") || (run.operation.is_some() && ahead.take_phrase("-d")) {
        run.device = ahead.written_value().map(Into::into);
    } else if ahead.take_label("number of qps") {
        run.queue_pairs = ahead.value();
    } else if ahead.take_label("outstand reads") {
        run.outstanding_reads = ahead.value();
    } else if ahead.take_label("link type") {
        run.link_layer = ahead.value();
    } else if ahead.take_label("mtu") {
        run.mtu = ahead.peek().and_then(|word| word.split(['[', 'b']).next()?.parse().ok());
    }
}

/// Bytes, iterations, peak, average and perhaps millions of messages a second.
fn row(first: &str, mut words: Words, unit: Option<Unit>) -> Option<(u32, Gbps)> {
    let size: u32 = first.parse().ok().filter(|size| *size > 0)?;
    words.value::<u64>()?;
    let mut figure = || words.next().filter(|word| word.contains('.'))?.parse::<f64>().ok();
    let (_peak, average) = (figure()?, figure()?);
    // Where grep has cut the table's head, the message rate shows which unit the average is in.
    let unit = unit.or_else(|| {
        let implied = Gbps::from_bytes_per_second(figure()? * 1e6 * f64::from(size));
        [Unit::Mebibytes, Unit::Gigabits]
            .into_iter()
            .find(|unit| (unit.rate(average) / implied - 1.0).abs() < 0.01)
    })?;
    Some((size, unit.rate(average))).filter(|(_, rate)| rate.0 > 0.0 && rate.0 < 1e6)
}

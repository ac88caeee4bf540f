//! Sorts the rows of results into runs, and says what needs no ceiling.

use model::Gbps;
use model::finding::{Device, Part, Subject};
use model::measurement::Measurement;
use model::text::{count, grouped};

use crate::{Case, Severity};

rules! {
    STALLS = "measured.stalls" {
        meaning: "A test's average is less than half of its own peak. The path can carry the peak, so the transfer stops and starts: packets are lost and sent again after a timeout, or something else takes the link or the processor.",
        fix: "Run `ibscope check --interval 10` on both hosts during the test, to see which counters rise. On RoCE, check that flow control is set alike on the hosts and every switch.",
    }
    LOOPBACK = "measured.loopback" {
        meaning: "Both ends of a test were the same port, so the adapter passed the data to itself. The result shows its PCIe path, and says nothing of the link.",
        fix: "Run the client on another host.",
    }
}

/// Below this size, messages a second are the limit, and not bytes.
pub const SMALL_MESSAGE: u32 = 8192;
/// From this size on, a healthy adapter gives its full rate.
pub const FULL_RATE_MESSAGE: u32 = 65_536;
/// Runs of one test within this share of each other are one result.
const ALIKE: f64 = 0.9;

/// A sweep of sizes or one row, with its repeats.
pub struct Run<'a> {
    pub best: &'a Measurement,
    /// Its slowest row with large messages.
    pub worst: Option<&'a Measurement>,
    repeats: usize,
    /// The least of the repeats.
    least: Gbps,
}

impl<'a> Run<'a> {
    /// The best first.
    pub fn all_of(rows: &'a [Measurement]) -> Vec<Self> {
        let by_rate = |a: &&Measurement, b: &&Measurement| a.rate.0.total_cmp(&b.rate.0);
        let sweeps = rows
            .chunk_by(|one, next| one.is_same_test(next) && one.message_bytes < next.message_bytes);
        let mut runs = Vec::from_iter(sweeps.filter_map(|rows| {
            let best = rows.iter().max_by(by_rate)?;
            let large = rows.iter().filter(|row| row.message_bytes >= Some(FULL_RATE_MESSAGE));
            Some(Self { best, worst: large.min_by(by_rate), repeats: 0, least: best.rate })
        }));
        runs.sort_by(|a, b| by_rate(&b.best, &a.best));

        let mut distinct = Vec::<Self>::new();
        for run in runs {
            let near =
                distinct.iter_mut().rev().take_while(|it| run.best.rate >= it.best.rate * ALIKE);
            let is_same =
                |it: &&mut Self| it.best.is_same_test(run.best) && it.stalls() == run.stalls();
            match near.take(64).find(is_same) {
                Some(same) => {
                    (same.repeats, same.least) = (same.repeats + 1, run.best.rate);
                    same.worst = same.worst.into_iter().chain(run.worst).min_by(by_rate);
                }
                None => distinct.push(run),
            }
        }
        distinct
    }

    /// The test, and how often it was run.
    pub fn evidence(&self) -> impl Iterator<Item = String> {
        let repeats = format!("{} gave {} or above", count(self.repeats, "more run"), self.least);
        test_of(self.best).into_iter().chain((self.repeats > 0).then_some(repeats))
    }

    fn subject(&self) -> Subject {
        subject(self.best.device.as_ref())
    }

    fn stalls(&self) -> Option<()> {
        let is_large = self.best.message_bytes >= Some(SMALL_MESSAGE);
        (is_large && self.best.rate < self.best.peak? * 0.5).then_some(())
    }

    pub fn stall(&self) -> Option<Case> {
        let (average, peak) = (self.best.rate, self.stalls().and(self.best.peak)?);
        let summary = format!(
            "The transfer stalls: it averages {}, though it reached {peak}.",
            figures(average)
        );
        Some(
            STALLS
                .case(Severity::Warning, self.subject(), summary)
                .evidence(self.evidence())
                .cost(peak - average),
        )
    }

    pub fn loopback(&self) -> Case {
        let summary = format!(
            "The measured {} is from a loopback: both ends were the same port, so the link was not tested.",
            figures(self.best.rate)
        );
        LOOPBACK.case(Severity::Note, self.subject(), summary).evidence(self.evidence())
    }
}

/// The device that a test names, or else the test itself.
pub fn subject(device: Option<&model::Text>) -> Subject {
    match device {
        Some(name) => Device { names: vec![name.clone()], ..Device::default() }.into(),
        None => Part::Setting("The test").into(),
    }
}

pub fn figures(rate: Gbps) -> String {
    let mebibytes = rate.mib_per_second();
    let shown = if mebibytes < 100.0 {
        format!("{mebibytes:.2}")
    } else {
        grouped(mebibytes.round() as u64)
    };
    format!("{rate} ({shown} MiB/s)")
}

pub fn test_of(result: &Measurement) -> Option<String> {
    let of_perftest = || result.operation.map_or("perftest".into(), |it| format!("ib_{it}_bw"));
    let test = result.program.as_ref().map_or_else(of_perftest, ToString::to_string);
    let memory = if result.gpu_memory == Some(true) { " in GPU memory" } else { "" };
    let directions = if result.both_ways { ", both ways added up" } else { "" };
    let size = grouped(result.message_bytes?.into());
    Some(format!("{test} with messages of {size} bytes{memory}{directions}"))
}

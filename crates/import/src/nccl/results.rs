//! The tables of nccl-tests and rccl-tests.

use std::collections::BTreeMap;

use itertools::Itertools;
use model::nccl::{Collective, CollectiveTest, TestRow};
use model::{Gbps, Snapshot, Text};

use crate::words::Words;
use crate::{Error, Paste};

/// How the names in the column `type` start.
pub const TYPES: [&str; 8] = ["float", "double", "half", "bfloat", "int", "uint", "f8", "fp8"];

/// One run, while it is read.
#[derive(Default)]
struct Run {
    test: CollectiveTest,
    hosts_by_rank: BTreeMap<u32, Text>,
    /// The row whose two rates have the most digits, and so tell the collective best.
    clearest: Option<Row>,
}

#[derive(Clone, Copy)]
struct Row {
    bytes: u64,
    reduces: bool,
    has_root: bool,
    algbw: f64,
    busbw: f64,
    is_wrong: bool,
}

pub fn read(paste: &Paste, found: &mut Snapshot) -> Result<(), Error> {
    let (mut words, mut run) = (Words::new(paste), Run::default());
    let mut end_run = |run: &mut Run| {
        if !run.test.rows.is_empty() {
            found.job.tests.push(std::mem::take(run).finish());
        }
    };
    let (mut blocks, mut has_rows) = (Vec::new(), false);
    while let Some(word) = words.next() {
        let offset = words.offset();
        if word == "rank" {
            if let Some((rank, host)) = rank(words) {
                end_run(&mut run);
                // The run before it listed its ranks, and then failed.
                if rank == 0 {
                    run.hosts_by_rank.clear();
                }
                run.hosts_by_rank.insert(rank, host);
            }
        } else if let Some(program) = word.strip_suffix("_perf").or(word.strip_suffix("_perf_mpi"))
        {
            end_run(&mut run);
            run.test.collective = Some(named(program.rsplit('/').next().unwrap_or(program)));
        } else if word == "concluded:" {
            words.next();
            end_run(&mut run);
            run = Run::default();
        } else if let Some(algorithm) = word.strip_prefix("nccl_algo=") {
            end_run(&mut run);
            run.test.algorithm = Some(algorithm.into());
        } else if word == "bounds" && words.take_label("values") {
            run.test.has_wrong_values |= words.value::<u64>().is_some_and(|wrong| wrong > 0);
        } else if word == "nthread"
            || word == "algbw"
            || (word == "avg" && words.take_phrase("bus"))
        {
            end_run(&mut run);
        } else if let Some(row) = row(word, words) {
            run.add(row);
            has_rows = true;
            blocks.drain(..).chain([offset]).for_each(|offset| paste.took(offset));
            continue;
        }
        // A header is read if rows follow it, and a footer if rows came before.
        if matches!(word, "rank" | "nthread" | "algbw" | "starting:" | "devices") {
            blocks.push(offset);
        } else if matches!(word, "bounds" | "avg" | "concluded:") && has_rows {
            paste.took(offset);
        }
    }
    end_run(&mut run);
    Ok(())
}

fn named(program: &str) -> Collective {
    match program {
        "all_reduce" => Collective::AllReduce,
        "all_gather" => Collective::AllGather,
        "reduce_scatter" => Collective::ReduceScatter,
        "alltoall" => Collective::AllToAll,
        "broadcast" => Collective::Broadcast,
        "reduce" => Collective::Reduce,
        "sendrecv" => Collective::SendReceive,
        _ => Collective::Other,
    }
}

/// `3 Group 0 Pid 4021 on gpu7 device 3`. Old files have no group.
fn rank(mut words: Words) -> Option<(u32, Text)> {
    let rank = words.value()?;
    words.by_ref().take(5).find(|word| *word == "on")?;
    let host = words.written_value()?;
    words.take_phrase("device").then(|| (rank, host.into()))
}

/// `size count type [redop] [root] time algbw busbw #wrong`, and the last four again for in place.
fn row(first: &str, mut words: Words) -> Option<Row> {
    let bytes = first.rsplit(':').next()?.parse().ok()?;
    words.value::<u64>()?;
    words.next().filter(|kind| TYPES.iter().any(|name| kind.starts_with(name)))?;
    let operation = words.peek().filter(|word| word.starts_with(char::is_alphabetic));
    // A launcher labels the second half of a row that a log line has split.
    let cells = words.skip(operation.iter().len()).filter(|word| !word.ends_with(':'));
    let cells = cells.take(9).collect_vec();
    let rate = |place: usize| {
        let cell = cells.get(place).filter(|cell| cell.contains('.') && !cell.contains('e'))?;
        cell.parse().ok().filter(|rate| (0.0..1e6).contains(rate))
    };
    let root = cells.first()?.parse::<i32>().ok().filter(|_| rate(2).and(rate(3)).is_some());
    let time = usize::from(root.is_some());
    let (algbw, busbw) = (rate(time + 1)?, rate(time + 2)?);
    // Old files give the largest rounding error here, as `2e-07`.
    let wrong = |place: usize| cells.get(place)?.parse::<u64>().ok();
    let in_place = rate(time + 5).and(rate(time + 6)).and(wrong(time + 7));
    Some(Row {
        bytes,
        reduces: operation.is_some_and(|name| name != "none"),
        has_root: root.is_some_and(|root| root >= 0),
        algbw,
        busbw,
        is_wrong: wrong(time + 3).max(in_place) > Some(0) && rate(time + 5).is_some(),
    })
}

impl Run {
    fn add(&mut self, row: Row) {
        let busbw = Gbps::from_bytes_per_second(row.busbw * 1e9);
        self.test.rows.push(TestRow { bytes: row.bytes, busbw });
        self.test.has_wrong_values |= row.is_wrong;
        if self.clearest.is_none_or(|clearest| row.algbw > clearest.algbw) {
            self.clearest = Some(row);
        }
    }

    fn finish(self) -> CollectiveTest {
        let Self { mut test, hosts_by_rank, clearest } = self;
        let listed = hosts_by_rank.keys().copied().eq(0..hosts_by_rank.len() as u32);
        let listed = Some(hosts_by_rank.len() as u32).filter(|ranks| listed && *ranks > 0);
        let row = clearest.filter(|row| row.algbw >= 1.0);
        test.collective = test.collective.or_else(|| row?.collective(listed));
        let fits =
            |ranks: &u32| row.zip(test.collective).is_none_or(|(row, it)| row.fits(it, *ranks));
        // A list of ranks that was cut short does not fit the rates.
        if let Some(ranks) = listed.filter(fits) {
            test.ranks = Some(ranks);
            hosts_by_rank.into_values().for_each(|host| *test.hosts.entry(host).or_default() += 1);
        } else if let Some((row, collective)) = row.zip(test.collective) {
            test.ranks = (2..=1024).filter(|ranks| row.fits(collective, *ranks)).exactly_one().ok();
        }
        test
    }
}

impl Row {
    /// Whether busbw is the multiple of algbw that it should be, as far as two decimals tell.
    fn fits(self, collective: Collective, ranks: u32) -> bool {
        let others = f64::from(ranks - 1) / f64::from(ranks);
        let factor = match collective {
            Collective::AllReduce => 2.0 * others,
            Collective::AllGather | Collective::ReduceScatter | Collective::AllToAll => others,
            Collective::Broadcast | Collective::Reduce | Collective::SendReceive => 1.0,
            Collective::Other => return true,
        };
        // Rates of four figures are printed with one decimal.
        let digit = if self.algbw.max(self.busbw) >= 1000.0 { 0.1 } else { 0.01 };
        (self.algbw * factor - self.busbw).abs() <= digit * 1.6
    }

    /// Old files do not name it. All-gather and all-to-all look alike.
    fn collective(self, ranks: Option<u32>) -> Option<Collective> {
        let factor = self.busbw / self.algbw;
        match (self.has_root, self.reduces) {
            _ if factor > 1.1 => Some(Collective::AllReduce),
            (true, true) => Some(Collective::Reduce),
            (true, false) if factor == 1.0 => Some(Collective::Broadcast),
            (false, true) if factor < 1.0 => Some(Collective::ReduceScatter),
            // With two ranks, all-reduce has this factor too.
            (false, true) if ranks > Some(2) => Some(Collective::SendReceive),
            _ => None,
        }
    }
}

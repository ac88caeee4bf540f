//! What perftest's bandwidth and latency tests print, also when they fail.

pub mod json;

mod rows;

use model::measurement::{Address, Measurement, Operation, OtherRun, Outcome};
use model::{Host, Lid, Snapshot};

use crate::words::Words;
use crate::{Error, Paste};
use rows::{Table, Unit};

/// One start of a program, as far as it has been read.
#[derive(Default)]
struct Run {
    settings: Measurement,
    is_latency: bool,
    table: Option<Table>,
    has_title: bool,
    has_result: bool,
    has_failed: bool,
    /// Under `Local results:` and `Remote results:`, which split a sum that is given above them.
    is_one_side: bool,
    /// Whose `GID:` comes next.
    at_remote: bool,
}

/// Every row of every table, with the settings printed above it.
pub fn read(paste: &Paste, found: &mut Snapshot) -> Result<(), Error> {
    let (mut words, mut host, mut run) = (Words::new(paste), Host::default(), Run::default());
    while let Some(word) = words.next() {
        let offset = words.offset();
        // A table that follows prose has none of the last run's settings.
        if run.has_result && paste.opens_block(offset) && !goes_on(word) {
            run = Run::default();
        }
        if let Some(commanded) = Run::commanded(word, &mut words) {
            run = commanded;
        } else if let Some((operation, both_ways, is_latency)) = title(word, words) {
            if run.has_title || run.has_result {
                run = Run::default();
            }
            (run.settings.operation, run.settings.both_ways) = (operation, both_ways);
            (run.has_title, run.is_latency) = (true, is_latency);
        } else if let Some(outcome) = failure(word, words) {
            paste.took(offset);
            // The first message has the cause, and the rest follow from it.
            if !std::mem::replace(&mut run.has_failed, true) {
                host.other_runs.push(run.ended(outcome));
            }
        } else if !run.take_setting(word, words)
            && words.opened_line()
            && run.take_row(word, words, &mut host)
        {
            paste.took(offset);
        }
    }
    crate::add_host(found, host);
    Ok(())
}

fn goes_on(word: &str) -> bool {
    word.starts_with(char::is_numeric)
        || ["local", "remote", "completion", "failed"].contains(&word)
}

/// `RDMA_Read Bidirectional Post List BW Test`: the operation, and whether it is both ways and a latency.
fn title(first: &str, words: Words) -> Option<(Option<Operation>, bool, bool)> {
    let operation = match first.trim_end_matches("_imm") {
        "rdma_write" => Some(Operation::Write),
        "rdma_read" => Some(Operation::Read),
        "send" => Some(Operation::Send),
        "atomic" => None,
        _ => return None,
    };
    let length = words.take(7).position(|word| word == "test")?;
    let has = |wanted| words.take(length).any(|word| word == wanted);
    (has("bw") || has("latency")).then(|| (operation, has("bidirectional"), has("latency")))
}

fn failure(first: &str, mut words: Words) -> Option<Outcome> {
    if first == "failed" && words.peek()?.starts_with("status") {
        // `status 12:`, or `status-transport retry counter exceeded (12):`.
        let status = words.take(8).find_map(|word| word.strip_suffix(':'))?;
        return status.trim_matches(['(', ')']).parse().ok().map(Outcome::CompletionError);
    }
    let is_message = match first {
        "couldn't" | "unable" | "failed" => words.opened_line(),
        "ib" => words.peek() == Some("device") && words.clone().nth(2) == Some("not"),
        _ => false,
    };
    is_message.then_some(())?;
    let mut message = words.as_written().to_owned();
    while words.next().is_some() && !words.opened_line() && message.len() < 120 {
        message = format!("{message} {}", words.as_written());
    }
    Some(Outcome::Failed(message.into()))
}

impl Run {
    /// A command line, of which the program's name has been taken.
    fn commanded(program: &str, words: &mut Words) -> Option<Self> {
        let (operation, kind) = program.rsplit('/').next()?.strip_prefix("ib_")?.split_once('_')?;
        let mut run = Self { is_latency: kind == "lat", ..Self::default() };
        matches!(kind, "bw" | "lat").then_some(())?;
        let settings = &mut run.settings;
        settings.operation = [Operation::Write, Operation::Read, Operation::Send]
            .into_iter()
            .find(|known| known.to_string() == operation);
        let mut takes_value = false;
        // A mailer may have wrapped the line before any option, or before an option's value.
        while let Some(word) =
            words.peek().filter(|word| !["|", "&", ";", ">", "2>&1"].contains(word))
        {
            let mut ahead = *words;
            ahead.next();
            let (written, is_option) = (ahead.as_written(), word.starts_with('-'));
            let is_address = word.parse::<std::net::IpAddr>().is_ok();
            if ahead.opened_line() && !(is_option || takes_value || is_address)
                || word.starts_with("---")
            {
                break;
            }
            *words = ahead;
            match written.split_once('=').map_or(written, |(option, _)| option) {
                "-b" | "--bidirectional" => settings.both_ways = true,
                "-d" | "--ib-dev" => {
                    let value = written.split_once('=').map(|(_, value)| value);
                    settings.device = value.or_else(|| words.written_value()).map(Into::into);
                }
                option if option.starts_with("--use_cuda") || option.starts_with("--use_rocm") => {
                    settings.gpu_memory = Some(true);
                }
                _ if !is_option && !takes_value && word.starts_with(char::is_alphabetic) => {
                    settings.remote.get_or_insert_default().host = Some(written.into());
                }
                _ => {}
            }
            takes_value = matches!(written.as_bytes(), [b'-', letter] if b"cDfgilmnopqQrsStTuxI".contains(letter));
        }
        Some(run)
    }

    /// `first` has been taken, and may open a label.
    fn take_setting(&mut self, first: &str, mut words: Words) -> bool {
        let settings = &mut self.settings;
        let is_label = |words: &mut Words, label: &str| {
            first.strip_suffix(':') == Some(label) || (first == label && words.take_phrase(":"))
        };
        if is_label(&mut words, "device") {
            settings.device = words.written_value().map(Into::into);
        } else if first == "number" && words.take_label("of qps") {
            settings.queue_pairs = words.value();
        } else if first == "outstand" && words.take_label("reads") {
            settings.outstanding_reads = words.value();
        } else if first == "link" && words.take_label("type") {
            settings.link_layer = words.value();
        } else if is_label(&mut words, "mtu") {
            settings.mtu =
                words.peek().and_then(|word| word.split(['[', 'b']).next()?.parse().ok());
        } else if matches!(first, "local" | "remote") && words.take_phrase("address: lid") {
            self.at_remote = first == "remote";
            let lid = words.peek().and_then(|lid| {
                u16::from_str_radix(lid.trim_start_matches("0x").trim_end_matches(','), 16).ok()
            });
            self.end().lid = lid.map(Lid).filter(|lid| lid.is_assigned());
        } else if first == "gid:" {
            // Sixteen bytes, in decimal.
            let bytes = words.peek().unwrap_or_default().split(':').map(|byte| byte.parse().ok());
            let bytes =
                bytes.collect::<Option<Vec<u8>>>().and_then(|it| <[u8; 16]>::try_from(it).ok());
            self.end().gid = bytes.filter(|bytes| *bytes != [0; 16]).map(Into::into);
        } else if matches!(first, "local" | "remote") && words.take_phrase("results:") {
            self.is_one_side = true;
        } else if (first, words.peek()) == ("gpu", Some("buffer"))
            || (first, words.peek()) == ("rocm", Some("device"))
        {
            settings.gpu_memory = Some(true);
        } else if first.starts_with("average[m") {
            self.table = Some(Table::Bandwidth(Unit::Mebibytes));
        } else if first.starts_with("average[g") {
            self.table = Some(Table::Bandwidth(Unit::Gigabits));
        } else if first.starts_with("t_min[") {
            self.table = Some(Table::Latency);
        } else if first.starts_with("t_avg[") && words.peek() == Some("tps") {
            self.table = Some(Table::AverageLatency);
        } else {
            return false;
        }
        true
    }

    fn end(&mut self) -> &mut Address {
        let Measurement { local, remote, .. } = &mut self.settings;
        if self.at_remote { remote } else { local }.get_or_insert_default()
    }

    fn take_row(&mut self, first: &str, words: Words, host: &mut Host) -> bool {
        let table = self.table.or(self.is_latency.then_some(Table::Latency));
        if let Some(latency) = table.and_then(|table| table.latency(first, words)) {
            self.is_latency = true;
            if !self.has_result {
                host.other_runs.push(self.ended(Outcome::Latency(latency)));
            }
        } else if let Some(row) = rows::bandwidth(first, words, table) {
            if !(self.is_one_side && self.has_result && self.settings.both_ways) {
                self.settings.both_ways &= !self.is_one_side;
                host.measurements.push(row.with(&self.settings));
            }
        } else {
            return false;
        }
        // A complaint that a result follows did not end the run.
        if std::mem::take(&mut self.has_failed) {
            let is_complaint = |run: &OtherRun| matches!(run.outcome, Outcome::Failed(_));
            if let Some(place) =
                host.other_runs.iter().rposition(is_complaint).filter(|_| !self.has_result)
            {
                host.other_runs.remove(place);
            }
        }
        self.has_result = true;
        true
    }

    fn ended(&self, outcome: Outcome) -> OtherRun {
        let Measurement { operation, device, local, .. } = self.settings.clone();
        let kind = if self.is_latency { "lat" } else { "bw" };
        let program =
            operation.map_or("perftest".into(), |operation| format!("ib_{operation}_{kind}"));
        OtherRun { program: program.into(), device, local, outcome }
    }
}

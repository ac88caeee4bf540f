//! The kernel's log as `dmesg`, `journalctl` and syslog give it: what the adapters' drivers say.

mod faults;
mod messages;
mod pcie;

use std::collections::BTreeMap;
use std::sync::LazyLock;

use itertools::Itertools;
use model::{Host, Snapshot};
use regex::Regex;

pub use faults::Log;

use crate::{Error, Paste};
use faults::Time;

/// What stands before a message: its level, its time, and in syslog its host.
static STAMP: LazyLock<Regex> = LazyLock::new(|| {
    let level = r"(?:[a-z]+\s*:[a-z]+\s*:\s*|<\d+>)?";
    let time = [
        r"\[\s*(?<seconds>\d+\.\d+)\]",
        r"\[\s*(?<bracketed>[a-z]{3}[^\]]{4,30}|\+[\d.]+)\]",
        r"(?<date>[a-z]{3}\s+\d+\s+[\d:]{8}|\d{4}-\d\d-\d\dt[\d:]{8})\S*",
    ];
    let host = r"(?:\s+(?<host>[\w.-]+)\s+kernel:)?";
    Regex::new(&format!("(?im)^{level}(?:{}){host}", time.join("|"))).expect("it is valid")
});

pub(crate) fn read(paste: &Paste, found: &mut Snapshot) -> Result<(), Error> {
    let mut hosts = BTreeMap::<Option<&str>, (Log, pcie::Devices)>::new();
    let records = || paste.blocks().flat_map(|(_, block)| records(block));
    // Early in a boot, a host does not yet know its name.
    let is_name = |name: &&str| !name.starts_with("localhost");
    let only_name = records().filter_map(|it| it.host.filter(is_name)).all_equal_value().ok();
    for Record { host, time, text } in records() {
        let (log, devices) = hosts.entry(host.filter(is_name).or(only_name)).or_default();
        log.take(text, time);
        devices.take(text);
    }

    let hosts = hosts.into_iter().filter_map(|(name, (log, devices))| {
        let kernel_log = log.has_adapter().then(|| log.into_faults());
        let host = Host { kernel_log, pci: devices.into_adapters(), ..Host::default() };
        (host != Host::default()).then(|| Host { name: name.map(Into::into), ..host })
    });
    let hosts = hosts.collect_vec();
    if !hosts.is_empty() {
        paste.took_all();
        found.add_hosts(hosts);
    }
    Ok(())
}

/// The text from one stamp to the next, so a line that a mailer has wrapped is whole.
struct Record<'a> {
    host: Option<&'a str>,
    time: Time<'a>,
    text: &'a str,
}

fn records(block: &str) -> impl Iterator<Item = Record<'_>> {
    let starts = STAMP.find_iter(block).map(|stamp| stamp.start()).filter(|start| *start > 0);
    let parts = [0].into_iter().chain(starts).chain([block.len()]).tuple_windows();
    // Most of a log is about other things, and taking a stamp apart is slow.
    let parts = parts.map(|(start, end)| &block[start..end]).filter(|it| is_of_interest(it));
    parts.map(|text| {
        let stamp = STAMP.captures(text);
        let part = |name| Some(stamp.as_ref()?.name(name)?.as_str());
        let time = match (part("seconds"), part("date").or(part("bracketed"))) {
            (Some(seconds), _) => seconds.parse().map_or(Time::Unknown, Time::SinceBoot),
            (_, Some(date)) if !date.starts_with('+') => Time::Date(date),
            _ => Time::Unknown,
        };
        Record { host: part("host"), time, text }
    })
}

fn is_of_interest(record: &str) -> bool {
    static WORDS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new("(?i)mlx[45]_core|gb/s").expect("it is valid"));
    WORDS.is_match(record)
}

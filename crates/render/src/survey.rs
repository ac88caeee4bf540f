//! The tables of a run of `measure`, which the terminal and the page show alike.

use std::collections::HashSet;

use itertools::Itertools;
use model::survey::{PortName, Survey, Test, TestedPort};
use model::text::{count, grouped, listed};
use model::{Counter, Gbps, Snapshot, Text, nodeset};
use schema::measure::Rise;

use super::{Sheet, Table};

/// The JSON has the rest.
const MAX_ROWS: usize = 40;

/// Parts of the names that drivers give to counters of errors, loss and congestion.
const TROUBLE: [&str; 14] = [
    "err", "drop", "discard", "retr", "timeout", "seq", "nak", "dup", "cnp", "ecn", "out_of",
    "oos", "pause", "slow",
];

/// What ran, and which hosts it showed to be slow.
pub fn summary(survey: &Survey) -> String {
    let hosts = count(survey.ports.iter().map(|port| &port.name.host).unique().count(), "host");
    let (versions, tests) = (listed(&survey.perftest, 3), count(survey.tests.len(), "test"));
    let mut text = format!("perftest {versions} ran {tests} on {hosts}");
    text +=
        &if survey.fleet { format!(", in {}.", count(survey.rounds, "round")) } else { ".".into() };
    if survey.interrupted {
        text += " It was interrupted before the end.";
    }
    if !survey.slow_ports.is_empty() {
        text += &format!(" Slow: {}.", nodeset::fold(survey.slow_hosts().map(Text::as_str)));
    }
    text
}

/// The results, what was chosen for them, and the counters that rose. None is empty.
pub fn sheets(survey: &Survey, snapshot: &Snapshot) -> Vec<Sheet> {
    let rise =
        |Rise { port, counter, count }| vec![port.to_string(), counter.to_string(), grouped(count)];
    let rose = rises(survey, snapshot).into_iter().map(rise).collect();
    let rose = Sheet::new("Counters that rose during the run", &["Port", "Counter", ">Rise"], rose);
    let all = [if survey.fleet { rails(survey) } else { results(survey) }, settings(survey), rose];
    let mut all = Vec::from_iter(all.into_iter().flatten().map(Sheet::without_unknown));
    for sheet in all.iter_mut().filter(|sheet| sheet.rows.len() > MAX_ROWS) {
        sheet.title += &format!(
            " (the first {MAX_ROWS} of {}; --json has all)",
            grouped(sheet.rows.len() as u64)
        );
        sheet.rows.truncate(MAX_ROWS);
    }
    all
}

/// A software device can carry less than two decimals show.
fn rate(rate: Gbps) -> String {
    if rate.0 < 1.0 { format!("{rate:.4}") } else { rate.to_string() }
}

fn share(test: &Test) -> [String; 2] {
    let share =
        test.gbps.zip(test.ceiling_gbps).map(|(it, most)| format!("{:.0}%", 100.0 * (it / most)));
    if test.gbps.is_some() {
        [Table::cell(test.ceiling_gbps), Table::cell(share)]
    } else {
        Default::default()
    }
}

fn results(survey: &Survey) -> Option<Sheet> {
    let row = |test: &Test| {
        let latency = test.microseconds.map(|it| format!("{it:.2} µs"));
        let result = test.gbps.map(rate).or(latency).unwrap_or("failed".into());
        let (from, to) = (test.from.to_string(), test.to.to_string());
        let cells =
            [test.program.to_string(), from, to, grouped(test.message_bytes.into()), result];
        cells.into_iter().chain(share(test)).collect()
    };
    Sheet::new(
        "Results",
        &["Test", "From", "To", ">Bytes", ">Result", ">Ceiling", ">Share"],
        survey.tests.iter().map(row).collect(),
    )
}

/// One row for the sound ports of each name, and one for each slow port.
fn rails(survey: &Survey) -> Option<Sheet> {
    let slow: HashSet<_> = survey.slow_ports.iter().map(|slow| &slow.port).collect();
    let is_sound = |test: &&Test| !slow.contains(&test.from) && !slow.contains(&test.to);
    let by_rail =
        survey.tests.iter().filter(is_sound).into_group_map_by(|test| any_host(&test.from));
    let row = |hosts: String, port: &PortName, tests: Vec<&Test>| {
        let with_rate = tests.iter().filter_map(|test| Some((test.gbps?, *test)));
        let sorted = with_rate.sorted_by(|a, b| a.0.0.total_cmp(&b.0.0)).collect_vec();
        let median = sorted.get(sorted.len() / 2);
        let figures = [sorted.first(), median, sorted.last()];
        let figures = figures.map(|it| it.map_or("failed".into(), |(gbps, _)| rate(*gbps)));
        let share = median.map(|(_, test)| share(test)).unwrap_or_default();
        let name = PortName { host: hosts.into(), ..port.clone() }.to_string();
        [name].into_iter().chain(figures).chain(share).collect()
    };
    let rails = survey.ports.iter().map(|port| any_host(&port.name)).unique();
    let sound = rails.filter_map(|rail| {
        let tests = by_rail.get(&rail)?;
        Some(row(nodeset::fold(tests.iter().map(|it| it.from.host.as_str())), &rail, tests.clone()))
    });
    let slow = survey.slow_ports.iter().map(|slow| {
        let tests = slow.tests.iter().filter_map(|place| survey.tests.get(*place));
        row(slow.port.host.to_string(), &slow.port, tests.collect())
    });
    Sheet::new(
        "Results of ib_write_bw",
        &["Ports", ">Lowest", ">Median", ">Highest", ">Ceiling", ">Share"],
        sound.chain(slow).collect(),
    )
}

fn any_host(port: &PortName) -> PortName {
    PortName { host: Text::default(), ..port.clone() }
}

/// Hosts that had the same share a row.
fn settings(survey: &Survey) -> Option<Sheet> {
    let mut first_tests = std::collections::HashMap::new();
    for test in survey.tests.iter().rev() {
        first_tests.extend([(&test.from, test), (&test.to, test)]);
    }
    let cells = |port: &TestedPort| {
        let test = first_tests.get(&port.name)?;
        let cells = [
            port.gid_index.map_or("none".into(), |index| index.to_string()),
            test.queue_pairs.to_string(),
            grouped(test.message_bytes.into()),
            port.cpus.as_ref().map_or("any".into(), ToString::to_string),
            port.gpu.map_or("host".into(), |gpu| format!("GPU {gpu}")),
        ];
        Some((any_host(&port.name), cells))
    };
    let each = survey.ports.iter().filter_map(|port| Some((cells(port)?, port.name.host.as_str())));
    let hosts = each.clone().into_group_map();
    let row = |key: (PortName, [String; 5])| {
        let name = PortName { host: nodeset::fold(&hosts[&key]).into(), ..key.0 };
        [name.to_string()].into_iter().chain(key.1).collect()
    };
    Sheet::new(
        "What was chosen",
        &["Ports", ">GID index", ">Queue pairs", ">Bytes", "CPUs", "Memory"],
        each.map(|(key, _)| key).unique().map(row).collect(),
    )
}

/// Of the ports that were tested, the largest first.
pub fn rises(survey: &Survey, snapshot: &Snapshot) -> Vec<Rise> {
    let hosts = snapshot.hosts.iter().into_group_map_by(|host| host.name.as_ref());
    let of_port = |name: &PortName| {
        let host = hosts.get(&Some(&name.host))?[0];
        let port = host.devices.get(&name.device)?.ports.get(&name.port)?;
        let standard = port.counters.iter().flat_map(|it| &it.rise).flat_map(|it| it.counts.iter());
        let standard = standard.filter(|(counter, _)| !Counter::traffic().contains(*counter));
        let of_driver = port.hw_counters_rise.iter().flatten().filter(|(counter, _)| {
            TROUBLE.iter().any(|part| counter.to_ascii_lowercase().contains(part))
        });
        let all = standard
            .map(|(counter, count)| (counter.name().into(), count))
            .chain(of_driver.map(|(counter, count)| (counter.clone(), *count)));
        let rise = |(counter, count)| Rise { port: name.clone(), counter, count };
        Some(all.filter(|(_, count)| *count > 0).map(rise).collect_vec())
    };
    let all = survey.ports.iter().filter_map(|port| of_port(&port.name)).flatten();
    all.sorted_by_key(|rise| std::cmp::Reverse(rise.count)).collect()
}

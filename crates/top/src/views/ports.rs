//! This host's ports: what they carry, against what they can.

use checks::Severity;
use checks::card::{Adapter, Card, Port};
use itertools::Itertools;
use model::bandwidth::{Ceiling, LARGE_MESSAGE};
use model::roce::counters::{Direction, Pauses};
use model::text::{count, grouped};
use model::{Counter, Gbps, Host, Rise};

use crate::sheet::Kind::{Name, Number, Share, Word};
use crate::sheet::{Cell, Column, Gauge, Row, Sheet, figure};
use crate::watch::HostReading;

pub const COLUMNS: &[Column] = &[
    Name.titled("Port"),
    Word.titled("State"),
    Word.titled("Link"),
    Number.titled("Send"),
    Number.titled("Receive"),
    Number.titled("Ceiling"),
    Share.titled("Use"),
    Number.titled("Errors/s"),
];

/// What EFA, bnxt_re and irdma count bytes in, since they have no standard counters.
const DRIVERS_SENT: [&str; 3] = ["tx_bytes", "ip4OutOctets", "ip6OutOctets"];
const DRIVERS_RECEIVED: [&str; 3] = ["rx_bytes", "ip4InOctets", "ip6InOctets"];

pub fn sheet(reading: &HostReading) -> Sheet {
    let mut rows = Vec::new();
    for card in Card::all_of(&reading.host) {
        for adapter in &card.adapters {
            rows.extend(adapter.ports().map(|port| row(reading, &card, adapter, port)));
        }
    }
    let caption = match rows.len() {
        0 => "This machine has no RDMA port.".into(),
        ports => {
            format!("{}. Rates are in Gb/s; use is the busier direction's.", count(ports, "port"))
        }
    };
    Sheet { rows, caption }
}

fn row(reading: &HostReading, card: &Card, adapter: &Adapter, port: Port) -> Row {
    let rise = port.facts.counters.as_ref().and_then(|counters| counters.rise);
    let carried = |standard, of_drivers: [&str; 3]| {
        let by_driver = || {
            let (known, rises) =
                port.facts.hw_counters.as_ref().zip(port.facts.hw_counters_rise.as_ref())?;
            let names = of_drivers.into_iter().filter(|name| known.contains_key(*name));
            let bytes: f64 = names.map(|name| rises.get(name).map_or(0.0, |n| *n as f64)).sum1()?;
            Some(bytes / reading.seconds?)
        };
        let bytes = rise.and_then(|rise| rise.per_second(standard)).or_else(by_driver);
        bytes.map(|bytes| Gbps::from_bytes_per_second(bytes).0)
    };
    let sent = carried(Counter::XmitData, DRIVERS_SENT);
    let received = carried(Counter::RcvData, DRIVERS_RECEIVED);

    let link = port.range(LARGE_MESSAGE, None);
    let ceiling = Ceiling { link, ..card.ceiling_of(adapter) };
    let full = ceiling.gbps().filter(|_| link.is_some()).map(|gbps| gbps.0);
    let busier = sent.into_iter().chain(received).reduce(f64::max);
    let errors = rise.and_then(errors_a_second);

    let name = format!("{}:{}", port.device_name, port.number);
    let gauge =
        |label: &str, value| Gauge { label: label.into(), value, unit: "Gb/s", full, past: None };
    let limit = full.zip(ceiling.limited_by());
    let is_uncounted = reading.seconds.is_some() && busier.is_none() && rise.is_none();
    let facts = [
        ("Adapter", Some(about(adapter, port))),
        ("PCIe", card.tuning().map(|tuning| tuning.narrowest().to_string())),
        ("Ceiling", limit.map(|(gbps, by)| format!("{:.1} each way, set by {by}", Gbps(gbps)))),
        ("Traffic", is_uncounted.then(|| "its driver shows no counter of bytes".into())),
        ("Errors", error_totals(port)),
        ("Rising", rising(port, rise, reading.seconds)),
        ("Paused", paused(&reading.host, port)),
        ("Users", users(&reading.host, port)),
    ];
    Row {
        cells: vec![
            Cell::text(&name),
            Cell::known(port.facts.state),
            Cell::known(port.rate().or(port.is_known_inactive().then(|| "-".into()))),
            Cell::number(sent),
            Cell::number(received),
            Cell::number(full),
            Cell::share(busier.zip(full).map(|(busier, full)| busier / full)),
            Cell {
                severity: (errors > Some(0.0)).then_some(Severity::Warning),
                ..Cell::number(errors)
            },
        ],
        facts: facts.into_iter().filter_map(|(label, fact)| Some((label, fact?))).collect(),
        gauges: vec![gauge("Send", sent), gauge("Receive", received)],
        title: port.name(),
        key: name,
    }
}

fn errors_a_second(rise: Rise) -> Option<f64> {
    Counter::errors().iter().filter_map(|counter| rise.per_second(counter)).sum1()
}

fn about(adapter: &Adapter, port: Port) -> String {
    let parts = [
        adapter.model(),
        adapter.address().map(|address| address.to_string()),
        port.device.firmware.as_ref().map(|version| format!("firmware {version}")),
        port.facts.netdev.as_ref().map(ToString::to_string),
        port.facts.lid.filter(|lid| lid.0 != 0).map(|lid| format!("LID {lid}")),
        port.facts.mtu.map(|mtu| format!("MTU {mtu}")),
    ];
    parts.into_iter().flatten().join(", ")
}

fn error_totals(port: Port) -> Option<String> {
    let totals = port.facts.counters.as_ref()?.totals;
    let errors =
        totals.iter().filter(|(counter, n)| *n > 0 && Counter::errors().contains(*counter));
    let mut each = errors.map(|(counter, total)| {
        let stuck = if totals.saturated().contains(counter) { "at least " } else { "" };
        format!("{} {stuck}{}", counter.name(), grouped(total))
    });
    Some(Some(each.join(", ")).filter(|all| !all.is_empty()).unwrap_or_else(|| "none".into()))
}

/// Errors, waiting and the driver's own counters, each as a rate.
fn rising(port: Port, rise: Option<Rise>, seconds: Option<f64>) -> Option<String> {
    let watched = Counter::errors() | Counter::XmitWait;
    let standard = watched.iter().filter_map(|it| Some((it.name(), rise?.per_second(it)?)));
    let of_driver = port.facts.hw_counters_rise.iter().flatten();
    let of_driver = of_driver.filter_map(|(name, n)| Some((name.as_str(), *n as f64 / seconds?)));
    let rates = standard.chain(of_driver).filter(|(_, rate)| *rate > 0.0);
    Some(rates.map(|(name, rate)| format!("{name} {}/s", figure(rate))).join(", "))
        .filter(|all| !all.is_empty())
}

/// The share of the time for which flow control stops each direction.
fn paused(host: &Host, port: Port) -> Option<String> {
    let each = host.wired_interfaces(port.facts).into_iter().filter_map(|(name, it)| {
        let share =
            |way| Pauses::of(it.statistics_rise.as_ref()?, way).share_of(it.statistics_seconds?);
        let [by, of] = [share(Direction::Received)?, share(Direction::Sent)?].map(|it| it * 100.0);
        Some(format!("{name} by the switch {by:.1}% of the time, and pauses it {of:.1}%"))
    });
    Some(each.collect_vec().join("; ")).filter(|all| !all.is_empty())
}

fn users(host: &Host, port: Port) -> Option<String> {
    let own = host.queue_pairs.iter().flatten();
    super::owners(own.filter(|qp| qp.device == *port.device_name && qp.port == Some(port.number)))
}

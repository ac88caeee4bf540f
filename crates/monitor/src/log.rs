//! What a sweep writes to the log.

use checks::{FabricPort, Severity};
use model::Counter;
use model::text::{count, grouped};
use tracing::{info, warn};

use crate::{Event, EventKind, FabricTotals};

/// A sweep logs this many lines of each kind, and then how many more there were.
const MAX_LINES: usize = 200;

fn limited<T>(mut lines: impl Iterator<Item = T>, write: impl FnMut(T)) {
    lines.by_ref().take(MAX_LINES).for_each(write);
    if let more @ 1.. = lines.count() {
        info!("and {} like these", count(more, "more line"));
    }
}

fn port_name(totals: &FabricTotals, port: FabricPort) -> String {
    let name = totals.node(port.guid).map_or("", |node| node.name.as_str());
    format!("{name}:{} ({})", port.port, port.guid)
}

pub fn events(events: &[Event]) {
    limited(events.iter(), |event| info!("{} {}", event.subject, event.summary));
}

pub fn findings(changes: &[(Severity, Event)]) {
    limited(changes.iter(), |(severity, Event { kind, subject, summary, .. })| match kind {
        EventKind::FindingEnded => info!("finding ended: {subject}: {summary}"),
        _ if *severity == Severity::Note => info!("finding started: {subject}: {summary}"),
        _ => warn!("finding started: {subject}: {summary}"),
    });
}

/// `perfmgr_log_errors`.
pub fn errors(totals: &FabricTotals) {
    limited(totals.errors.iter(), |((port, counter), count)| {
        info!("{}: {} +{}", port_name(totals, *port), counter.name(), grouped(*count));
    });
}

/// `perfmgr_xmit_wait_log`.
pub fn waiting(totals: &FabricTotals, threshold: u32) {
    let waits = totals.present().flat_map(|(guid, node)| {
        node.ports.iter().filter_map(move |port| {
            let ticks = port.rise.as_ref()?.counts.get(Counter::XmitWait)?;
            Some((FabricPort { guid, port: port.port }, ticks))
        })
    });
    limited(waits.filter(|(_, ticks)| *ticks >= threshold.max(1).into()), |(port, ticks)| {
        info!("{}: PortXmitWait +{}", port_name(totals, port), grouped(ticks));
    });
}

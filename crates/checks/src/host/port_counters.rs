//! The counters of the adapters' own ports.

use std::collections::BTreeMap;

use itertools::Itertools;
use model::roce::counters::{exceeds_own_reordering, of_loss};
use model::text::grouped;
use model::{Counter, LinkLayer, Text};

use crate::card::Port;
use crate::{Case, Severity, port_errors};

rules! {
    ERRORS = "port.errors" {
        meaning: "A port's error counters are not zero. Counts that rise are a warning, as are very large counts of damaged packets or of timeouts, and far more link drops than on the other ports; a few of unknown age are a note, since plugging in a cable raises them too.",
        fix: "See whether they still rise with `ibscope check --interval 10`. If so, reseat or replace the cable.",
    }
}

/// RoCE's counters of gaps and timeouts, and those of retransmission in bnxt_re, ionic, iWARP and EFA.
fn signs_of_loss() -> Vec<&'static str> {
    let others = [
        "max_retry_exceeded",
        "tx_rdma_retx_pkts",
        "tcpRetransSegs",
        "ip4RetransSegs",
        "ip6RetransSegs",
        "retrans_pkts",
        "retrans_timeout_events",
    ];
    of_loss().chain(others).collect()
}

/// Each stalls a queue pair for milliseconds or longer. A peer that died explains thousands.
const TIMEOUTS: [&str; 3] =
    ["local_ack_timeout_err", "tx_rdma_ack_timeout", "retrans_timeout_events"];
const TIMEOUTS_FOR_WARNING: u64 = 100_000;

pub fn errors(port: &Port, active: &[Port]) -> Option<Case> {
    let counters = port.facts.counters.as_ref()?;
    let assessment = port_errors::assess(counters);
    if assessment.as_ref().is_none_or(|found| found.severity == Severity::Note)
        && let Some(case) = drops(port, active)
    {
        return Some(case);
    }
    let assessment = assessment?;
    let summary = match (assessment.rising, assessment.severity) {
        (true, _) => "The port is losing or damaging packets now.",
        (false, Severity::Note) => "The port has counted some errors. They may be old.",
        (false, _) => "The port has counted more errors than plugging in a cable explains.",
    };
    let case = ERRORS.case(assessment.severity, port.subject(), summary).evidence([format!(
        "{}: {}",
        port.name(),
        assessment.evidence(counters)
    )]);
    Some(if assessment.rising {
        case.fix("Reseat the cable at both ends, and replace it if they go on.")
    } else {
        case
    })
}

fn drops(port: &Port, active: &[Port]) -> Option<Case> {
    let drops_of = |port: &Port| port.facts.counters.as_ref()?.totals.get(Counter::LinkDowned);
    let others = active.iter().filter(|other| !std::ptr::eq(other.facts, port.facts));
    let (drops, others) =
        (drops_of(port).filter(|_| port.is_active())?, others.filter_map(drops_of));
    let usual = port_errors::median(others.collect())
        .filter(|it| port_errors::drops_stand_out(drops, *it))?;
    let summary = "The port's link has gone down far more often than the host's other links.";
    let evidence =
        format!("{}: LinkDownedCounter {drops}, against {usual} on the others", port.name());
    let fix = "Reseat the cable at both ends, and replace it if the count still rises.";
    Some(ERRORS.case(Severity::Warning, port.subject(), summary).evidence([evidence]).fix(fix))
}

pub fn is_own_reordering(port: &Port) -> bool {
    port.device.software == Some(true)
        && port.facts.hw_counters_rise.as_ref().is_some_and(|rise| !exceeds_own_reordering(rise))
}

pub fn retransmissions(port: &Port) -> Option<Case> {
    let listed = |counts: &BTreeMap<Text, u64>, names: &[&str], least: u64| {
        let counts = names.iter().filter_map(|name| Some((name, *counts.get(*name)?)));
        let mut high = counts.filter(|(_, count)| *count >= least).peekable();
        high.peek()?;
        Some(high.map(|(name, count)| format!("{name} {}", grouped(count))).join(", "))
    };
    let rise = port.facts.hw_counters_rise.as_ref();
    let risen = rise
        .filter(|_| !is_own_reordering(port))
        .and_then(|rise| listed(rise, &signs_of_loss(), 10));
    let (severity, summary, evidence) = if let Some(risen) = &risen {
        let summary = "Packets are being lost in the network and sent again.";
        (Severity::Warning, summary, format!("{risen} during the interval"))
    } else {
        let totals = port.facts.hw_counters.as_ref()?;
        let evidence = listed(totals, &signs_of_loss(), 1000)? + " since the driver was loaded";
        if rise.is_none() && listed(totals, &TIMEOUTS, TIMEOUTS_FOR_WARNING).is_some() {
            let summary = "So many packets got no acknowledgement in time that jobs have stalled.";
            (Severity::Warning, summary, evidence)
        } else {
            let summary =
                "Packets have been lost in the network and sent again. That may be long ago.";
            (Severity::Note, summary, evidence)
        }
    };
    let watch = "See whether they still rise with `ibscope check --interval 10`. ";
    let advice = match port.facts.link_layer {
        Some(LinkLayer::InfiniBand) => {
            "InfiniBand drops packets only on a bad or stalled link, or for a peer that is gone. \
             Look for such a link with `ibscope check --fabric`."
        }
        _ => {
            "On RoCE, loss most often means that flow control (PFC) or ECN is not set alike on the \
             hosts and every switch."
        }
    };
    let fix = format!("{}{advice}", if risen.is_none() { watch } else { "" });
    let evidence = format!("{}: {evidence}", port.name());
    Some(ERRORS.case(severity, port.subject(), summary).evidence([evidence]).fix(fix))
}

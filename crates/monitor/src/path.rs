//! The report on a path between two hosts, with the counters of the last sweep.

use checks::fabric::path::PathReport;
use model::fabric::Traces;
use model::{Fabric, PortCounters};

use crate::View;

pub(crate) fn report(mut fabric: Fabric, trace: &Traces, view: &View) -> PathReport {
    for id in trace.ports() {
        let counters = view.totals_of(fabric.end(id)).map(|port| {
            let rise = if port.has_recent_errors() { port.recent_errors() } else { port.rise };
            Box::new(PortCounters { totals: port.shown, rise })
        });
        fabric.port_mut(id).counters = counters;
    }
    PathReport::of(&fabric, &[], trace)
}

//! How healthy and how busy a link is.

use checks::Severity;
use checks::fabric::share_of_time_waiting;
use model::fabric::{End, Link};
use model::{Counter, Gbps};
use serde::Serialize;

use crate::View;
use crate::totals::link_errors;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Health {
    Ok,
    Note,
    Warning,
    Error,
}

impl From<Option<Severity>> for Health {
    fn from(worst: Option<Severity>) -> Self {
        match worst {
            None => Self::Ok,
            Some(Severity::Note) => Self::Note,
            Some(Severity::Warning) => Self::Warning,
            Some(Severity::Error) => Self::Error,
        }
    }
}

/// What one end does now. Where it is not watched, its peer's counters give its traffic.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct Activity {
    pub transmit_gbps: Option<Gbps>,
    pub receive_gbps: Option<Gbps>,
    pub wait_ticks_per_second: Option<f64>,
    /// Over the last ten minutes.
    pub errors_per_second: Option<f64>,
    pub errors: Option<u64>,
}

impl Activity {
    pub fn of(view: &View, end: End) -> Self {
        let port = view.totals_of(end);
        let peer = || view.totals_of(view.fabric().end(end.port.peer?));
        let own = |counter| port?.rise.as_ref()?.per_second(counter);
        let gbps = |counter, mirror| {
            let bytes = own(counter).or_else(|| peer()?.rise.as_ref()?.per_second(mirror))?;
            Some(Gbps(rounded(Gbps::from_bytes_per_second(bytes).0)))
        };
        let errors_per_second = port.and_then(|port| match port.has_recent_errors() {
            false => port.rise.as_ref().map(|_| 0.0),
            true => port
                .recent_errors()
                .and_then(|rise| Some(rounded(link_errors(&rise.counts)? as f64 / rise.seconds))),
        });
        Self {
            transmit_gbps: gbps(Counter::XmitData, Counter::RcvData),
            receive_gbps: gbps(Counter::RcvData, Counter::XmitData),
            wait_ticks_per_second: own(Counter::XmitWait).map(f64::round),
            errors_per_second,
            errors: port.and_then(|port| link_errors(&port.totals)),
        }
    }
}

fn rounded(value: f64) -> f64 {
    (value * 1e4).round() / 1e4
}

/// A link's two ends taken together.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct Load {
    pub health: Health,
    /// The busier direction's share of the link's rate.
    #[serde(rename = "use")]
    pub used: Option<f64>,
    /// About what share of its time the end that waits more does so.
    pub waiting: Option<f64>,
    pub errors_per_second: Option<f64>,
    pub errors: Option<u64>,
}

impl Load {
    pub fn of(view: &View, link: &Link) -> Self {
        let ends = [Some(link.near), link.far].map(|end| Some(Activity::of(view, end?)));
        let ends = || ends.iter().flatten();
        let busier = ends().flat_map(|end| [end.transmit_gbps, end.receive_gbps]).flatten();
        let used = busier.reduce(Gbps::max).zip(link.rate());
        let ticks = ends().filter_map(|end| end.wait_ticks_per_second).reduce(f64::max);
        Self {
            health: view.worst(link.ends()).into(),
            used: used.map(|(traffic, rate)| rounded((traffic.0 / rate.data().0).min(1.0))),
            waiting: ticks.map(|ticks| rounded(share_of_time_waiting(ticks))),
            errors_per_second: ends().filter_map(|end| end.errors_per_second).reduce(|a, b| a + b),
            errors: ends().filter_map(|end| end.errors).reduce(u64::saturating_add),
        }
    }
}

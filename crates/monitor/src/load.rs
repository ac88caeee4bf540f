//! How healthy and how busy a link is.

use checks::fabric::share_of_time_waiting;
use model::fabric::{End, Link};
use model::{Counter, Gbps};
use schema::api::{Activity, Load};

use crate::View;
use crate::totals::link_errors;

impl View {
    pub fn activity(&self, end: End) -> Activity {
        let port = self.totals_of(end);
        let peer = || self.totals_of(self.fabric().end(end.port.peer?));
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
        Activity {
            transmit_gbps: gbps(Counter::XmitData, Counter::RcvData),
            receive_gbps: gbps(Counter::RcvData, Counter::XmitData),
            wait_ticks_per_second: own(Counter::XmitWait).map(f64::round),
            errors_per_second,
            errors: port.and_then(|port| link_errors(&port.totals)),
        }
    }

    pub fn load(&self, link: &Link) -> Load {
        let ends = [Some(link.near), link.far].map(|end| Some(self.activity(end?)));
        let ends = || ends.iter().flatten();
        let busier = ends().flat_map(|end| [end.transmit_gbps, end.receive_gbps]).flatten();
        let used = busier.reduce(Gbps::max).zip(link.rate());
        let ticks = ends().filter_map(|end| end.wait_ticks_per_second).reduce(f64::max);
        Load {
            health: self.worst(link.ends()).into(),
            used: used.map(|(traffic, rate)| rounded((traffic.0 / rate.data().0).min(1.0))),
            waiting: ticks.map(|ticks| rounded(share_of_time_waiting(ticks))),
            errors_per_second: ends().filter_map(|end| end.errors_per_second).reduce(|a, b| a + b),
            errors: ends().filter_map(|end| end.errors).reduce(u64::saturating_add),
        }
    }
}

fn rounded(value: f64) -> f64 {
    (value * 1e4).round() / 1e4
}

//! The host's rules for `serve --local`, and what they need from earlier sweeps.

use std::collections::{BTreeMap, VecDeque};

use checks::{Case, Judgement};
use jiff::{SignedDuration, Timestamp};
use model::host::HostPort;
use model::{Baseline, Gbps, Host, PortKey, PortState, Text};
use serde::{Deserialize, Serialize};

use crate::totals::RECENT;

#[serde_with::serde_as]
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct HostMemory(#[serde_as(as = "Vec<(_, _)>")] BTreeMap<PortKey, PortMemory>);

#[derive(Default, Serialize, Deserialize)]
struct PortMemory {
    best_rate: Option<Gbps>,
    /// The driver's counters, a minute or more apart, back to the start of the last ten minutes.
    readings: VecDeque<(Timestamp, BTreeMap<Text, u64>)>,
}

impl HostMemory {
    pub fn judge(
        &mut self,
        mut host: Host,
        baseline: &Baseline,
        now: Timestamp,
    ) -> Judgement<Case> {
        for device in host.devices.values_mut() {
            for (&number, port) in &mut device.ports {
                // These are judged from the totals, as a fabric's are.
                port.counters = None;
                if let Some(guid) = device.node_guid {
                    self.0.entry(PortKey { guid, port: number }).or_default().follow(port, now);
                }
            }
        }
        let mut found = checks::host::judge_watched(&host, |port| {
            self.0.get(&PortKey { guid: port.device.node_guid?, port: port.number })?.best_rate
        });
        let named = (host.name.as_ref().map(Text::to_string), &host);
        checks::baseline::judge_hosts([named].into_iter(), &baseline.hosts, &mut found);
        found
    }

    /// Gives whether anything was known of it.
    pub fn forget(&mut self, port: PortKey) -> bool {
        self.0.remove(&port).is_some()
    }
}

impl PortMemory {
    fn follow(&mut self, port: &mut HostPort, now: Timestamp) {
        let rate = port.nominal_rate.filter(|_| port.state == Some(PortState::Active));
        self.best_rate = self.best_rate.into_iter().chain(rate).reduce(Gbps::max);

        let Some(counts) = &port.hw_counters else { return };
        let age = |(at, _): &(Timestamp, _)| now.duration_since(*at).abs();
        while self.readings.get(1).is_some_and(|second| age(second) >= RECENT) {
            self.readings.pop_front();
        }
        if self.readings.back().is_none_or(|last| age(last) >= SignedDuration::from_mins(1)) {
            self.readings.push_back((now, counts.clone()));
        }
        let rises = counts.iter().filter_map(|(name, count)| {
            Some((name.clone(), count.checked_sub(*self.readings.front()?.1.get(name)?)?))
        });
        port.hw_counters_rise = Some(rises.filter(|(_, rise)| *rise > 0).collect());
    }
}

//! The host's rules for `serve --local`, and what they need from earlier sweeps.

use std::collections::{BTreeMap, VecDeque};

use checks::{Case, Judgement};
use jiff::{SignedDuration, Timestamp};
use model::host::HostPort;
use model::roce::counters::{Counts, rise};
use model::{Baseline, Gbps, Host, PortKey, PortState, Text};
use serde::{Deserialize, Serialize};

use crate::totals::RECENT;

#[serde_with::serde_as]
#[derive(Default, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct HostMemory {
    #[serde_as(as = "Vec<(_, _)>")]
    ports: BTreeMap<PortKey, PortMemory>,
    #[serde(skip)]
    interfaces: BTreeMap<Text, Readings>,
}

#[derive(Default, Serialize, Deserialize)]
struct PortMemory {
    best_rate: Option<Gbps>,
    /// The driver's counters, a minute or more apart, back to the start of the last ten minutes.
    readings: Readings,
}

#[derive(Default, Serialize, Deserialize)]
struct Readings(VecDeque<(Timestamp, Counts)>);

impl Readings {
    /// Gives the rise since the oldest reading, and the seconds since then.
    fn follow(&mut self, counts: &Counts, now: Timestamp) -> (Counts, f64) {
        let age = |(at, _): &(Timestamp, _)| now.duration_since(*at).abs();
        while self.0.get(1).is_some_and(|second| age(second) >= RECENT) {
            self.0.pop_front();
        }
        if self.0.back().is_none_or(|last| age(last) >= SignedDuration::from_mins(1)) {
            self.0.push_back((now, counts.clone()));
        }
        (rise(&self.0[0].1, counts), age(&self.0[0]).as_secs_f64())
    }
}

impl HostMemory {
    pub fn judge(
        &mut self,
        mut host: Host,
        baseline: &Baseline,
        now: Timestamp,
    ) -> Judgement<Case> {
        for (name, interface) in &mut host.interfaces {
            let Some(counts) = &interface.statistics else { continue };
            let (rise, seconds) =
                self.interfaces.entry(name.clone()).or_default().follow(counts, now);
            (interface.statistics_rise, interface.statistics_seconds) = (Some(rise), Some(seconds));
        }
        for device in host.devices.values_mut() {
            for (&number, port) in &mut device.ports {
                // These are judged from the totals, as a fabric's are.
                port.counters = None;
                if let Some(guid) = device.node_guid {
                    self.ports.entry(PortKey { guid, port: number }).or_default().follow(port, now);
                }
            }
        }
        let mut found = checks::host::judge_watched(&host, |port| {
            self.ports.get(&PortKey { guid: port.device.node_guid?, port: port.number })?.best_rate
        });
        let named = (host.name.as_ref().map(Text::to_string), &host);
        checks::baseline::judge_hosts([named].into_iter(), &baseline.hosts, &mut found);
        found
    }

    /// Gives whether anything was known of it.
    pub fn forget(&mut self, port: PortKey) -> bool {
        self.ports.remove(&port).is_some()
    }
}

impl PortMemory {
    fn follow(&mut self, port: &mut HostPort, now: Timestamp) {
        let rate = port.nominal_rate.filter(|_| port.state == Some(PortState::Active));
        self.best_rate = self.best_rate.into_iter().chain(rate).reduce(Gbps::max);

        let Some(counts) = &port.hw_counters else { return };
        let (mut rise, seconds) = self.readings.follow(counts, now);
        rise.retain(|_, rise| *rise > 0);
        (port.hw_counters_rise, port.hw_counters_seconds) = (Some(rise), Some(seconds));
    }
}

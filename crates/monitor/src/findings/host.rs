//! The host's rules for `serve --local`, and what they need from earlier sweeps.

use std::collections::{BTreeMap, VecDeque};

use checks::{Case, Judgement};
use jiff::{SignedDuration, Timestamp};
use model::host::HostPort;
use model::roce::counters::{Counts, exceeds_own_reordering, rise};
use model::{Baseline, Gbps, Host, PortKey, PortState, Text};
use serde::{Deserialize, Serialize};

use crate::totals::RECENT;

/// As long as the interval that the manual gives `check`.
const LATEST: SignedDuration = SignedDuration::from_secs(10);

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
    /// The same of a software device, back to the start of the last ten seconds.
    #[serde(skip)]
    latest: Readings,
}

#[derive(Default, Serialize, Deserialize)]
struct Readings(VecDeque<(Timestamp, Counts)>);

impl Readings {
    /// Keeps ten readings of `window`. Gives the rise since the oldest, and the seconds since then.
    fn follow(&mut self, counts: &Counts, window: SignedDuration, now: Timestamp) -> (Counts, f64) {
        let age = |(at, _): &(Timestamp, _)| now.duration_since(*at).abs();
        while self.0.get(1).is_some_and(|second| age(second) >= window) {
            self.0.pop_front();
        }
        if self.0.back().is_none_or(|last| age(last) >= window / 10) {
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
                self.interfaces.entry(name.clone()).or_default().follow(counts, RECENT, now);
            (interface.statistics_rise, interface.statistics_seconds) = (Some(rise), Some(seconds));
        }
        for device in host.devices.values_mut() {
            for (&number, port) in &mut device.ports {
                // These are judged from the totals, as a fabric's are.
                port.counters = None;
                if let Some(guid) = device.node_guid {
                    let memory = self.ports.entry(PortKey { guid, port: number }).or_default();
                    memory.follow(port, device.software == Some(true), now);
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
    fn follow(&mut self, port: &mut HostPort, is_software: bool, now: Timestamp) {
        let rate = port.nominal_rate.filter(|_| port.state == Some(PortState::Active));
        self.best_rate = self.best_rate.into_iter().chain(rate).reduce(Gbps::max);

        let Some(counts) = &port.hw_counters else { return };
        let (mut rise, mut seconds) = self.readings.follow(counts, RECENT, now);
        if is_software {
            // Its loss is judged as a share of the packets, which minutes of clean traffic dilute.
            let latest = self.latest.follow(counts, LATEST, now);
            if exceeds_own_reordering(&latest.0) && !exceeds_own_reordering(&rise) {
                (rise, seconds) = latest;
            }
        }
        rise.retain(|_, rise| *rise > 0);
        (port.hw_counters_rise, port.hw_counters_seconds) = (Some(rise), Some(seconds));
    }
}

#[cfg(test)]
mod tests {
    use model::host::RdmaDevice;
    use model::{Guid, LinkLayer, PortNum};

    use super::*;

    /// The seconds at which Soft-RoCE has `roce.loss`, given the gaps that it counts in each.
    fn seconds_with_loss(gaps_in: impl Fn(i64) -> u64) -> Vec<i64> {
        let (mut memory, mut gaps) = (HostMemory::default(), 0);
        let has_loss = |&second: &i64| {
            gaps += gaps_in(second);
            let counts = [("out_of_seq_request", gaps), ("rcvd_pkts", second as u64 * 10_000)];
            let port = HostPort {
                link_layer: Some(LinkLayer::Ethernet),
                hw_counters: Some(counts.map(|(name, count)| (name.into(), count)).into()),
                ..HostPort::default()
            };
            let device = RdmaDevice {
                software: Some(true),
                node_guid: Some(Guid(1)),
                ports: [(PortNum(1), port)].into(),
                ..RdmaDevice::default()
            };
            let host = Host { devices: [("rxe0".into(), device)].into(), ..Host::default() };
            let now = Timestamp::from_second(second).unwrap();
            let found = memory.judge(host, &Baseline::default(), now).findings;
            found.iter().any(|case| case.rule.id == "roce.loss")
        };
        (0..700).filter(has_loss).collect()
    }

    #[test]
    fn clean_traffic_before_it_does_not_hide_the_loss_of_soft_roce() {
        let seconds = seconds_with_loss(|second| if (600..620).contains(&second) { 80 } else { 1 });
        assert_eq!(seconds, Vec::from_iter(601..628));
    }

    #[test]
    fn its_own_reordering_is_no_loss() {
        assert_eq!(seconds_with_loss(|second| if second % 20 == 19 { 20 } else { 0 }), [0; 0]);
    }
}

//! What the rest of the input says of a job's hosts, and what their adapters can carry.

use std::collections::HashMap;

use itertools::Itertools;
use model::fabric::short_host_name;
use model::{Gbps, Host, Snapshot};

use crate::card::Card;

/// An adapter with less than this share of the fastest one's rate is for management.
const MIN_SHARE: f64 = 0.4;

pub struct Hardware<'a> {
    by_name: HashMap<String, &'a Host>,
    /// The input's only host, if it has no name, is taken to be like each of the job's.
    nameless: Option<&'a Host>,
}

/// What one host's cards carry, the fastest first.
pub struct Capacity(pub Vec<Gbps>);

impl<'a> Hardware<'a> {
    pub fn of(snapshot: &'a Snapshot) -> Self {
        let named =
            snapshot.hosts.iter().flat_map(|host| host.names().map(move |name| (key(name), host)));
        let nameless = snapshot.hosts.iter().exactly_one().ok().filter(|host| host.name.is_none());
        Self { by_name: named.collect(), nameless }
    }

    /// Lines that name no host are of the input's only one.
    pub fn host(&self, name: &str) -> Option<&'a Host> {
        let only = || self.by_name.values().exactly_one().ok().filter(|_| name.is_empty());
        self.by_name.get(&key(name)).or_else(only).copied().or(self.nameless)
    }
}

fn key(name: &str) -> String {
    short_host_name(name).to_lowercase()
}

impl Capacity {
    /// For a job with this many `gpus` on the host, each of which can drive one card.
    pub fn of(host: &Host, gpus: u32) -> Option<Self> {
        let of_cards = Card::all_of(host).into_iter().filter_map(|card| {
            let ports = card.demand()?.ceiling;
            let layer =
                card.ports().find(|port| port.is_active()).and_then(|it| it.facts.link_layer);
            Some((card.tuning().map_or(ports, |pcie| ports.min(pcie.ceiling())), layer))
        });
        let mut cards = of_cards.collect_vec();
        if cards.is_empty() {
            let ports = host.gpus.topology_ports.iter().flatten();
            let by_card = ports.filter_map(|port| Some((port.pci, port.speed?))).into_group_map();
            cards.extend(by_card.into_values().map(|ports| (ports.into_iter().sum(), None)));
        }
        // NCCL keeps to one link layer; the compute fabric is the one that carries most.
        let by_layer = cards.iter().map(|(_, layer)| *layer).dedup().map(|layer| {
            let rates = cards.iter().filter(|(_, own)| *own == layer).map(|(rate, _)| *rate);
            let rates = rates.sorted_by(|a, b| b.0.total_cmp(&a.0)).collect_vec();
            let least = rates[0] * MIN_SHARE;
            Self(rates.into_iter().filter(|rate| *rate >= least).take(gpus as usize).collect())
        });
        by_layer.filter(|it| !it.0.is_empty()).max_by(|a, b| a.total().0.total_cmp(&b.total().0))
    }

    pub fn total(&self) -> Gbps {
        self.0.iter().copied().sum()
    }
}

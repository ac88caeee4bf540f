//! A host reduced to what it is compared by, so that ten thousand fit in memory.

use std::collections::{BTreeMap, HashMap};

use model::fabric::{Names, short_host_name};
use model::host::Operation;
use model::{Fabric, Gbps, Guid, Host};

use super::parameter::{Bearing, LEAF_SWITCH, PARAMETERS, Subject, all};
use super::price::{self, Chain};
use crate::card::Card;
use crate::host::gpu::Gpu;
use crate::{Case, Severity};

/// An operation, and whether it ran both ways: only like tests are compared.
pub(super) type TestKind = (Option<Operation>, bool);

#[derive(Clone)]
pub struct Profile {
    pub name: String,
    /// By the place of each in [`PARAMETERS`].
    values: Vec<Option<String>>,
    chains: Vec<Chain>,
    guids: Vec<Guid>,
    /// Its own warnings and errors, if it may turn out to be slow.
    pub(super) faults: Vec<Case>,
    /// The best result of each kind of test.
    pub(super) results: BTreeMap<TestKind, Gbps>,
}

impl Profile {
    pub fn of(name: String, host: &Host) -> Self {
        let cards = Card::all_of(host);
        let subject = Subject { host, gpus: Gpu::all_of(host, &cards), cards };
        let ports = subject.cards.iter().flat_map(Card::ports).filter(|p| !p.is_known_inactive());
        let mut profile = Self {
            name,
            values: PARAMETERS.iter().map(|parameter| (parameter.read)(&subject)).collect(),
            chains: subject.cards.iter().filter(|card| !card.is_idle()).map(Chain::of).collect(),
            guids: ports.filter_map(|port| port.facts.guid).collect(),
            faults: Vec::new(),
            results: BTreeMap::new(),
        };
        for result in &host.measurements {
            profile.add_result((result.operation, result.both_ways), result.rate);
        }
        profile
    }

    /// Keeps what `check` would warn of.
    pub fn judge(&mut self, host: &Host) {
        self.faults = crate::host::judge(host, &Card::all_of(host)).findings;
        self.faults.retain(|case| case.severity > Severity::Note);
    }

    /// Whether it holds no more than test results.
    pub fn is_bare(&self) -> bool {
        self.values.iter().all(Option::is_none)
    }

    pub fn take_results(&mut self, other: &Self) {
        other.results.iter().for_each(|(kind, rate)| self.add_result(*kind, *rate));
    }

    fn add_result(&mut self, kind: TestKind, rate: Gbps) {
        let best = self.results.entry(kind).or_insert(rate);
        *best = best.max(rate);
    }

    pub(crate) fn value(&self, parameter: usize) -> Option<&str> {
        self.values[parameter].as_deref()
    }

    /// What this host would gain with the other's values; `None` if the arithmetic cannot say.
    pub(crate) fn gain_from(&self, other: &Self, parameters: &[usize]) -> Option<Gbps> {
        let swaps = parameters.iter().filter_map(|place| match PARAMETERS[*place].bearing {
            Bearing::Priced(swap) => Some(swap),
            Bearing::Direct | Bearing::Circumstance => None,
        });
        price::gain(&Vec::from_iter(swaps), &self.chains, &other.chains)
    }
}

/// Finds each host's leaf switches: by its ports' GUIDs, or else by its name.
pub fn place_in<'a>(fabric: &Fabric, profiles: impl Iterator<Item = &'a mut Profile>) {
    let names = Names::of(fabric);
    let (mut by_guid, mut by_name) = (HashMap::new(), HashMap::<_, Vec<_>>::new());
    for (id, port) in fabric.ports().filter(|(id, _)| !fabric[id.node].is_switch()) {
        let Some(leaf) = port.peer.filter(|peer| fabric[peer.node].is_switch()) else { continue };
        let node = &fabric[id.node];
        by_guid.extend(port.guid.or(node.guid).map(|guid| (guid, leaf.node)));
        if let Some(host) = node.host() {
            by_name.entry(host).or_default().push(leaf.node);
        }
    }
    for profile in profiles {
        let leaves = profile.guids.iter().filter_map(|guid| by_guid.get(guid));
        let short_name = short_host_name(&profile.name);
        let named = || all(by_name.get(short_name)?.iter().map(|leaf| names.node(*leaf)));
        profile.values[LEAF_SWITCH] = all(leaves.map(|leaf| names.node(*leaf))).or_else(named);
    }
}

//! Which adapter a result is from, and what that can reach.

use itertools::Itertools;
use model::bandwidth::{Ceiling, LARGE_MESSAGE, Range};
use model::finding::Part;
use model::measurement::{Address, Measurement};
use model::{Fabric, Gbps, Host, Snapshot, Text};

use crate::card::{Adapter, Card};
use crate::{Case, Severity};

/// Runs of one test differ by a few percent, and a read can beat the write ceiling by as much.
pub const TOLERANCE: f64 = 0.04;

/// A host, with all that was found wrong with it.
pub struct Testbed<'a> {
    pub host: &'a Host,
    /// What the report calls it, and the hosts that are alike.
    pub names: Vec<Text>,
    cards: Vec<Card<'a>>,
    cases: Vec<&'a Case>,
    fabric: Option<(&'a Fabric, std::rc::Rc<[&'a Case]>)>,
}

/// Why a result cannot be judged.
#[derive(Clone, Copy)]
pub enum Doubt {
    NoCeiling,
    NoSuchAdapter,
    Software,
    /// The reason why the port's rate cannot be trusted.
    Rate(&'static str),
    AboveCeiling,
    SeveralAdapters,
    SeveralHosts,
}

impl Doubt {
    pub fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::NoCeiling | Self::NoSuchAdapter => (
                "the ceiling of its adapter is unknown",
                "Add the output of `sudo lspci -vv` and `ibstat` from that host.",
            ),
            Self::Software => (
                "a software device has no ceiling",
                "The processor sets its rate, so compare it with `iperf3`.",
            ),
            Self::Rate(why) => (
                why,
                "Its ceiling is unknown. Run `ibscope check` on the host, which reads the interface's speed.",
            ),
            Self::AboveCeiling => (
                "it is above the ceiling",
                "Check its unit, and that it is from this host and counts one port in one direction.",
            ),
            Self::SeveralAdapters => {
                ("it could be from adapters with different ceilings", "Name the adapter with -C.")
            }
            Self::SeveralHosts => (
                "it could be from hosts that give different verdicts",
                "Put `=== NAME ===` above each host's output.",
            ),
        }
    }

    pub fn rules_out_host(self) -> bool {
        matches!(self, Self::NoSuchAdapter | Self::AboveCeiling)
    }
}

/// One end of a test.
#[derive(Clone)]
pub struct Tested<'b, 'a> {
    pub bed: &'b Testbed<'a>,
    pub card: &'b Card<'a>,
    pub adapter: &'b Adapter<'a>,
    pub ceiling: Ceiling,
    pub range: Range,
}

impl<'a> Testbed<'a> {
    /// One for each of the snapshot's hosts, in their order.
    pub fn all_of(snapshot: &'a Snapshot, cases: &'a [Case]) -> Vec<Self> {
        let is_of_fabric =
            |case: &&Case| matches!(case.subject.part, Part::Link { .. } | Part::Port(_));
        let (of_fabric, of_hosts): (Vec<_>, Vec<_>) = cases.iter().partition(is_of_fabric);
        let fabric = snapshot.fabric.as_ref().map(|fabric| (fabric, of_fabric.into()));
        let alarms = of_hosts.into_iter().filter(|case| case.severity > Severity::Note);
        let by_host = alarms.into_group_map_by(|case| &case.subject.host);
        let named = snapshot.named_hosts().collect_vec();
        let each = named.chunk_by(|(_, one), (_, other)| std::ptr::eq(*one, *other)).map(|alike| {
            let names =
                alike.iter().filter_map(|(name, _)| name.as_deref().map(Text::from)).collect_vec();
            let cases = by_host.get(&names.first().cloned()).cloned().unwrap_or_default();
            let host = alike[0].1;
            Self { host, names, cards: Card::all_of(host), cases, fabric: fabric.clone() }
        });
        each.collect()
    }

    pub fn own(&self, mut case: Case) -> Case {
        case.subject.host = self.names.first().cloned();
        case
    }

    fn adapters(&self) -> impl Iterator<Item = (&Card<'a>, &Adapter<'a>)> {
        self.cards.iter().flat_map(|card| card.adapters.iter().map(move |adapter| (card, adapter)))
    }

    /// The far end of a test: the adapter with this address, or the only one.
    pub fn at(&self, address: &Address, result: &Measurement) -> Option<Tested<'_, 'a>> {
        let device = self.host.device_at(address).cloned();
        self.tested(&Measurement { device, local: None, ..result.clone() }).ok()
    }

    /// The adapter that was measured: the one named, or any of several alike that could have done it.
    pub fn tested(&self, result: &Measurement) -> Result<Tested<'_, 'a>, Doubt> {
        let mut candidates = self.adapters().collect_vec();
        let by_address = || self.host.device_at(result.local.as_ref()?);
        if let Some(name) = result.device.as_ref().or_else(by_address) {
            let is_known = candidates.iter().any(|(_, adapter)| adapter.is_called(name));
            candidates.retain(|(_, adapter)| {
                if is_known { adapter.is_called(name) } else { adapter.device.is_none() }
            });
            if candidates.is_empty() && !self.cards.is_empty() {
                return Err(Doubt::NoSuchAdapter);
            }
        }
        candidates.retain(|(_, adapter)| {
            adapter.ports().next().is_none()
                || adapter.ports().any(|port| !port.is_known_inactive())
        });
        let each = candidates.iter().map(|(card, adapter)| self.test_on(card, adapter, result));
        let (able, doubts): (Vec<_>, Vec<_>) = each.partition_result();
        let Some(first) = able.first() else {
            let telling = doubts.iter().find(|doubt| !matches!(doubt, Doubt::NoCeiling));
            return Err(telling.copied().unwrap_or(Doubt::NoCeiling));
        };
        let is_alike = |other: &Tested| (other.most() / first.most() - 1.0).abs() < 0.01;
        if able.iter().all(is_alike) { Ok(first.clone()) } else { Err(Doubt::SeveralAdapters) }
    }

    fn test_on<'b>(
        &'b self,
        card: &'b Card<'a>,
        adapter: &'b Adapter<'a>,
        result: &Measurement,
    ) -> Result<Tested<'b, 'a>, Doubt> {
        if adapter.device.is_some_and(|(_, device)| device.software.is_some()) {
            return Err(Doubt::Software);
        }
        let ceiling = ceiling_for(result, card, adapter);
        // Whatever such a port really carries, it carries this much.
        let doubt = adapter.ports().find_map(|port| port.doubtful_rate());
        let is_at_pcie =
            ceiling.pcie.is_some_and(|pcie| result.rate >= pcie.conservative * (1.0 - TOLERANCE));
        let ceiling = match doubt.filter(|_| !is_at_pcie) {
            Some((least, why)) => {
                let link = least_range(least, result);
                if result.rate >= link.conservative * (1.0 - TOLERANCE) {
                    return Err(Doubt::Rate(why));
                }
                Ceiling { link: Some(link), ..ceiling }
            }
            None => ceiling,
        };
        let range = ceiling.range().ok_or(Doubt::NoCeiling)?;
        if result.rate > range.ceiling * (1.0 + TOLERANCE) {
            return Err(Doubt::AboveCeiling);
        }
        Ok(Tested { bed: self, card, adapter, ceiling, range })
    }
}

fn least_range(rate: Gbps, result: &Measurement) -> Range {
    use model::bandwidth::{Wire, WireSetup};
    let setup =
        WireSetup { wire: Wire::Ethernet(rate), mtu: result.mtu.unwrap_or(1024), extra_headers: 0 };
    let range = setup.budget(result.message_bytes.unwrap_or(LARGE_MESSAGE).max(1)).range;
    if result.both_ways { range + range } else { range }
}

/// The ceiling of one port for this test's messages, counting both directions if the test did.
pub fn ceiling_for(result: &Measurement, card: &Card, adapter: &Adapter) -> Ceiling {
    let size = result.message_bytes.unwrap_or(LARGE_MESSAGE).max(1);
    let pcie = card.tuning().map(|tuning| {
        tuning.range(size, |budget| if result.both_ways { budget.both_ways } else { budget.write })
    });
    let link = adapter.ports().filter_map(|port| port.range(size, result.mtu)).reduce(Range::max);
    let counted = |range: Range| if result.both_ways { range + range } else { range };
    Ceiling { pcie: pcie.map(counted), link: link.map(counted) }
}

impl<'a> Tested<'_, 'a> {
    pub fn most(&self) -> Gbps {
        self.range.ceiling
    }

    pub fn slower(self, peer: Option<Self>) -> Self {
        peer.filter(|peer| peer.most() < self.most() * 0.99).unwrap_or(self)
    }

    /// The warnings about this adapter, its host as a whole, and its links in the fabric.
    pub fn faults(&self) -> Vec<&'a Case> {
        let (card, all) = (self.card, &self.bed.cards);
        // One about a PCI function that has no device may be about a device that has no function.
        let may_be_ours = |other: &Card| card.hops.is_empty() && other.adapters[0].device.is_none();
        let concerns = |case: &&Case| {
            card.holds(&case.subject)
                || all.iter().filter(|other| other.holds(&case.subject)).all(may_be_ours)
        };
        let mut faults = self.bed.cases.iter().copied().filter(concerns).collect_vec();
        if let Some((fabric, cases)) = &self.bed.fabric {
            let is_ours = |id| self.adapter.ports().any(|port| fabric.end(id).is(port.facts));
            let matters =
                |case: &&Case| case.severity > Severity::Note || case.cost > Some(Gbps(0.0));
            let on_link = |case: &&Case| case.subject.ports().any(|port| is_ours(port.id));
            faults.extend(cases.iter().copied().filter(matters).filter(on_link));
        }
        faults
    }
}

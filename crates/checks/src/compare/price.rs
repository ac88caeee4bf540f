//! What a difference costs: the ceiling that a host would gain with the other host's value.

use model::Gbps;
use model::bandwidth::{LARGE_MESSAGE, WireSetup};

use crate::card::{Card, Tuning};

#[derive(Clone, Copy, PartialEq)]
pub enum Swap {
    /// All that are in use, for all of the other's.
    Cards,
    Width,
    Speed,
    Payload,
    Rate,
    Mtu,
}

/// All that sets one card's ceiling.
#[derive(Clone)]
pub(super) struct Chain {
    pcie: Option<Tuning>,
    ports: Vec<WireSetup>,
}

impl Chain {
    pub fn of(card: &Card) -> Self {
        let ports = card.ports().filter_map(|port| port.budgets(LARGE_MESSAGE, None));
        Self { pcie: card.tuning(), ports: ports.map(|[_, best]| best.setup).collect() }
    }

    fn ceiling(&self) -> Option<Gbps> {
        let ports = self.ports.iter().map(|port| port.budget(LARGE_MESSAGE).range.ceiling);
        let pcie = self.pcie.as_ref().map(Tuning::ceiling);
        pcie.into_iter().chain(ports.reduce(|a, b| a + b)).reduce(Gbps::min)
    }

    fn with(mut self, swap: Swap, other: &Self) -> Self {
        if let (Some(ours), Some(theirs)) = (&mut self.pcie, &other.pcie) {
            let mut link = ours.narrowest();
            match swap {
                Swap::Width => link.lanes = theirs.narrowest().lanes,
                Swap::Speed => link.generation = theirs.narrowest().generation,
                Swap::Payload => ours.max_payload = theirs.max_payload,
                _ => {}
            }
            ours.links = vec![link];
        }
        for (ours, theirs) in self.ports.iter_mut().zip(&other.ports) {
            match swap {
                Swap::Rate => ours.wire = theirs.wire,
                Swap::Mtu => ours.mtu = theirs.mtu,
                _ => {}
            }
        }
        self
    }
}

/// Cards are matched in the order of their addresses. Less than 1% of a card counts as nothing.
pub(super) fn gain(swaps: &[Swap], ours: &[Chain], theirs: &[Chain]) -> Option<Gbps> {
    let rise = |now: Gbps, then: Gbps| if then > now * 1.01 { then - now } else { Gbps(0.0) };
    if swaps.contains(&Swap::Cards) {
        let total = |cards: &[Chain]| cards.iter().map(Chain::ceiling).sum::<Option<Gbps>>();
        return Some(rise(total(ours)?, total(theirs)?));
    }
    let gains = ours.iter().zip(theirs).filter_map(|(ours, theirs)| {
        let changed = swaps.iter().fold(ours.clone(), |chain, swap| chain.with(*swap, theirs));
        Some(rise(ours.ceiling()?, changed.ceiling()?))
    });
    gains.reduce(|a, b| a + b).filter(|_| !swaps.is_empty())
}

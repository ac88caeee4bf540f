//! Every combination of active value and masks, against a judge that knows only numbers.

use enumset::{EnumSet, EnumSetType};
use ibscope_checks::fabric::Review;
use itertools::iproduct;
use model::LinkSpeed::{self, *};
use model::LinkWidth::{self, *};
use model::fabric::{LinkPolicy, Masks, Node, Port, PortId};
use model::{Fabric, PortNum};

/// What each carries, written out here so that a wrong order in the model cannot hide.
const LANES: [(LinkWidth, u32); 5] = [(X1, 1), (X4, 4), (X8, 8), (X12, 12), (X2, 2)];
const GBPS: [(LinkSpeed, u32); 9] = [
    (Sdr, 2),
    (Ddr, 4),
    (Qdr, 8),
    (Fdr, 14),
    (Edr, 25),
    (Hdr, 50),
    (Ndr, 100),
    (Xdr, 200),
    (Fdr10, 10),
];

/// A mask as bits of a table above, as the model holds it, and what it carries at best.
struct Table<T: EnumSetType> {
    sets: Vec<EnumSet<T>>,
    best: Vec<u32>,
}

impl<T: EnumSetType> Table<T> {
    fn of(values: &[(T, u32)]) -> Self {
        let members = |mask: usize| (0..).zip(values).filter(move |(bit, _)| mask >> bit & 1 == 1);
        let masks = 0..1 << values.len();
        Self {
            sets: masks.clone().map(|mask| members(mask).map(|(_, (v, _))| *v).collect()).collect(),
            best: masks
                .map(|mask| members(mask).map(|(_, (_, n))| *n).max().unwrap_or(0))
                .collect(),
        }
    }

    /// `supported` is what both ends support.
    fn expected(
        &self,
        active: usize,
        enabled: [usize; 2],
        supported: usize,
    ) -> Option<&'static str> {
        let both = enabled[0] & enabled[1];
        if both & active == 0 {
            Some("unenabled")
        } else if self.best[both] > self.best[active] {
            Some("reduced")
        } else {
            (self.best[supported] > self.best[active]).then_some("held-back")
        }
    }
}

struct Cable(Fabric);

impl Cable {
    fn new() -> Self {
        let mut fabric = Fabric::default();
        let ends = [(); 2].map(|()| PortId { node: fabric.add(Node::default()), port: PortNum(1) });
        fabric.connect(ends[0], ends[1]);
        Self(fabric)
    }

    /// The id of the one rule that the cable breaks.
    fn judged(&mut self, set: impl Fn(usize, &mut Port)) -> Option<&'static str> {
        self.0.nodes.iter_mut().enumerate().for_each(|(end, node)| set(end, &mut node.ports[0]));
        let review = Review::of(&self.0, &LinkPolicy::default());
        let mut problems = review.problems();
        let (_, rule, _) = problems.next()?;
        assert!(problems.next().is_none());
        Some(rule.id)
    }
}

fn short<'a>(id: Option<&'a str>, dimension: &str) -> Option<&'a str> {
    id.map(|id| id.trim_start_matches("link.").trim_start_matches(dimension))
}

#[test]
fn every_combination_of_widths() {
    let (table, mut cable) = (Table::of(&LANES), Cable::new());
    // Each end supports what it has enabled and any more.
    let ends = || iproduct!(1..32, 1..32).filter(|(enabled, supported)| enabled & !supported == 0);
    for (bit, a, b) in iproduct!(0..LANES.len(), ends(), ends()) {
        let found = cable.judged(|end, port| {
            let masks = |mask: usize| Some(Masks { widths: table.sets[mask], speeds: Qdr.into() });
            (port.width, port.speed) = (Some(LANES[bit].0), Some(Qdr));
            (port.enabled, port.supported) = (masks([a, b][end].0), masks([a, b][end].1));
        });
        // Supported alone, 8X and 12X are no reason to expect them.
        let expected = table.expected(1 << bit, [a.0, b.0], a.1 & b.1 & 0b10011);
        assert_eq!(short(found, "width-"), expected, "{} {a:?} {b:?}", LANES[bit].0);
    }
}

#[test]
fn every_combination_of_speeds() {
    let (table, mut cable) = (Table::of(&GBPS), Cable::new());
    for (bit, a) in iproduct!(0..GBPS.len(), 1..512) {
        for b in a..512 {
            // The ends take turns, and support either just what they have enabled, or all.
            let enabled = if (a + b) % 2 == 0 { [a, b] } else { [b, a] };
            let supported = if (a + b) % 3 == 0 { [511; 2] } else { enabled };
            let found = cable.judged(|end, port| {
                let masks =
                    |mask: usize| Some(Masks { widths: X4.into(), speeds: table.sets[mask] });
                (port.width, port.speed) = (Some(X4), Some(GBPS[bit].0));
                (port.enabled, port.supported) = (masks(enabled[end]), masks(supported[end]));
            });
            let expected = table.expected(1 << bit, enabled, supported[0] & supported[1]);
            assert_eq!(short(found, "speed-"), expected, "{} {enabled:?}", GBPS[bit].0);
        }
    }
}

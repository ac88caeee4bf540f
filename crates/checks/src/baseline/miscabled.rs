//! Cables that lead elsewhere than planned, and how to move them.

use itertools::Itertools;
use model::fabric::{Names, PlannedCable, PortId};
use model::text::listed;
use rustc_hash::{FxHashMap, FxHashSet};

use super::matching::{AsPlanned, Matching};
use super::{CABLE_MOVED, CABLES_SWAPPED};
use crate::Case;
use crate::Severity::Warning;

/// A planned cable, with a host's end first.
struct Wrong<'a> {
    cable: &'a PlannedCable,
    names: [String; 2],
    /// At each end, the port and its peer, if some other cable is in it.
    has: [Option<[PortId; 2]>; 2],
}

/// The cases, and the planned cables that are not merely in the wrong port.
pub fn cases<'a>(
    matching: &Matching,
    cables: &[&'a PlannedCable],
    planned: &AsPlanned,
) -> (Vec<Case>, Vec<&'a PlannedCable>) {
    let (fabric, names) = (matching.fabric, Names::of(matching.fabric));
    let is_there =
        |cable: &&PlannedCable| cable.ends.iter().all(|end| !matching.place(end).nodes.is_empty());
    let (there, mut absent): (Vec<_>, Vec<_>) = cables.iter().copied().partition(is_there);
    let wrong = there.into_iter().map(|cable| {
        let mut ends = cable.ends.each_ref();
        ends.sort_by_key(|end| fabric[matching.place(end).nodes[0]].is_switch());
        let has = ends.map(|end| matching.only_cable(matching.place(end)));
        let has = has.map(|found| found.filter(|[id, _]| !planned.contains_key(id)));
        Wrong { cable, names: ends.map(|end| matching.plan.name_of(end).to_string()), has }
    });
    let wrong = wrong.collect_vec();
    let owners = wrong.iter().enumerate().flat_map(|(place, it)| {
        (0..2).filter_map(move |side| Some((it.has[side]?[0], (place, side))))
    });
    let owners: FxHashMap<_, _> = owners.collect();

    let (mut cases, mut done, mut told) =
        (Vec::new(), vec![false; wrong.len()], FxHashSet::default());
    let mut is_visited = vec![false; wrong.len()];
    for start in 0..wrong.len() {
        let Some(ring) = ring(&wrong, &owners, start, &mut is_visited) else { continue };
        let ports = ring.iter().filter_map(|&(place, side)| wrong[place].has[side]).collect_vec();
        let goals = ring.iter().filter_map(|&(place, side)| wrong[place].has[1 - side]);
        let goals = goals.map(|[goal, _]| goal).collect_vec();
        let fix = match ports[..] {
            // Plugs on one host or switch are easier to swap.
            [[a, at_a], [b, at_b]] => {
                let is_one_host =
                    fabric[a.node].host().is_some_and(|it| fabric[b.node].host() == Some(it));
                let pair = if a.node == b.node || is_one_host { [a, b] } else { [at_a, at_b] };
                format!("Swap the plugs in {}.", listed(pair.map(|id| names.port(id)), 2))
            }
            _ => {
                let moves = ports.iter().zip(&goals);
                let moves = moves.map(|([_, at], goal)| {
                    format!("from {} to {}", names.port(*at), names.port(*goal))
                });
                format!("Move the plugs {}.", moves.format(", and "))
            }
        };
        for (([id, peer], goal), (place, _)) in ports.iter().zip(&goals).zip(&ring) {
            let case = CABLES_SWAPPED.link_case(
                Warning,
                fabric.link(*id),
                "is swapped with another cable",
            );
            let evidence = format!("{} should lead to {}", names.port(*id), names.port(*goal));
            cases.push(case.evidence([evidence]).fix(fix.clone()).related([*goal]).always_folded());
            done[*place] = true;
            told.extend([*id, *peer]);
        }
    }
    for side in 0..2 {
        for (it, done) in wrong.iter().zip(&mut done).filter(|(_, done)| !**done) {
            let Some([id, peer]) = it.has[side].filter(|[id, _]| !told.contains(id)) else {
                continue;
            };
            let (goal, at) = (&it.names[1 - side], names.port(peer));
            let case =
                CABLE_MOVED.link_case(Warning, fabric.link(id), "is not where the baseline has it");
            let case = case.evidence([format!("{} should lead to {goal}", names.port(id))]);
            cases.push(
                case.fix(format!("Move the plug from {at} to {goal}, or correct the baseline.")),
            );
            *done = true;
            told.extend([id, peer]);
        }
    }
    absent.extend(wrong.iter().zip(done).filter(|(_, done)| !done).map(|(it, _)| it.cable));
    (cases, absent)
}

/// The planned cables whose plugs are all in each other's ports, each with the end that stays.
fn ring(
    wrong: &[Wrong],
    owners: &FxHashMap<PortId, (usize, usize)>,
    start: usize,
    is_visited: &mut [bool],
) -> Option<Vec<(usize, usize)>> {
    let (mut ring, mut next) = (Vec::new(), (start, 0));
    while !std::mem::replace(&mut is_visited[next.0], true) {
        ring.push(next);
        let (place, side) = *owners.get(&wrong[next.0].has[next.1]?[1])?;
        next = (place, 1 - side);
    }
    (next == (start, 0) && ring.len() > 1).then_some(ring)
}

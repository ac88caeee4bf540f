//! Sorts switches into tiers and pods from the cables alone: names prove nothing.

use std::cmp::Reverse;
use std::collections::{BTreeMap, VecDeque};

use itertools::Itertools;
use model::Fabric;
use model::fabric::NodeId;
use model::text::natural_order;

/// Switches further than this from a host share the top tier.
const HIGHEST: usize = 4;

pub struct Tiers {
    /// From the leaves up; in each, the switches of each pod, by name.
    pub rows: Vec<BTreeMap<Pod, Vec<NodeId>>>,
}

/// Switches that stay connected without the top tier. `None` spans all pods.
pub type Pod = Option<usize>;

impl Tiers {
    pub fn of(fabric: &Fabric) -> Self {
        let switches = fabric.iter().filter(|(_, node)| node.is_switch()).map(|(id, _)| id);
        let by_name =
            |a: &NodeId, b: &NodeId| natural_order(&fabric[*a].name(), &fabric[*b].name());
        let switches = switches.sorted_by(by_name).collect_vec();
        let tiers =
            with_idle_ones_lowered(fabric, distances(fabric, leaves(fabric, &switches), |_| true));
        let tier = |id: NodeId| tiers.get(&id).map_or(0, |tier| HIGHEST.min(*tier));
        let top = switches.iter().map(|id| tier(*id)).max().unwrap_or(0);

        let mut pods = BTreeMap::new();
        let below_top = switches.iter().filter(|id| top >= 2 && tier(**id) < top);
        for (pod, first) in below_top.enumerate() {
            if !pods.contains_key(first) {
                let members = distances(fabric, vec![*first], |id| tier(id) < top);
                pods.extend(members.into_keys().map(|id| (id, pod)));
            }
        }
        let mut rows = vec![BTreeMap::<_, Vec<_>>::new(); top + 1];
        for id in switches {
            rows[tier(id)].entry(pods.get(&id).copied()).or_default().push(id);
        }
        Self { rows }
    }

    pub fn name(&self, tier: usize) -> String {
        match (tier, self.rows.len()) {
            (_, 1) => "Switches".into(),
            (0, _) => "Leaves".into(),
            (1, 2 | 3) => "Spines".into(),
            (2, 3) => "Core".into(),
            _ => format!("Tier {}", tier + 1),
        }
    }
}

fn peers(fabric: &Fabric, id: NodeId) -> impl Iterator<Item = NodeId> {
    fabric[id].ports.iter().filter_map(|port| Some(port.peer?.node))
}

pub fn hosts_of(fabric: &Fabric, switch: NodeId) -> usize {
    peers(fabric, switch).filter(|peer| !fabric[*peer].is_switch()).count()
}

/// Switches with hosts, but for a spine that serves a management node or two.
fn leaves(fabric: &Fabric, switches: &[NodeId]) -> Vec<NodeId> {
    let mut leaves = BTreeMap::new();
    let counted = switches.iter().map(|id| (*id, hosts_of(fabric, *id)));
    for (id, hosts) in counted.filter(|(_, n)| *n > 0).sorted_by_key(|(_, n)| Reverse(*n)) {
        if !peers(fabric, id).any(|peer| leaves.get(&peer).is_some_and(|more| *more > 2 * hosts)) {
            leaves.insert(id, hosts);
        }
    }
    leaves.into_keys().collect()
}

/// A leaf without hosts is far from them, but cabled only to what another leaf is cabled to.
fn with_idle_ones_lowered(
    fabric: &Fabric,
    tiers: BTreeMap<NodeId, usize>,
) -> BTreeMap<NodeId, usize> {
    let lowered = |id: NodeId, tier: usize| {
        let neighbours = peers(fabric, id).sorted().dedup().collect_vec();
        let below = peers(fabric, *neighbours.first()?);
        let mut below = below.filter(|other| tiers.get(other).is_some_and(|low| low + 2 == tier));
        let is_twin = |other| neighbours.iter().all(|n| peers(fabric, other).contains(n));
        below.any(is_twin).then(|| tier - 2)
    };
    tiers.iter().map(|(id, tier)| (*id, lowered(*id, *tier).unwrap_or(*tier))).collect()
}

/// How many cables away each switch is, going only through those that are `allowed`.
fn distances(
    fabric: &Fabric,
    starts: Vec<NodeId>,
    allowed: impl Fn(NodeId) -> bool,
) -> BTreeMap<NodeId, usize> {
    let mut found: BTreeMap<_, _> = starts.iter().map(|id| (*id, 0)).collect();
    let mut queue = VecDeque::from(starts);
    while let Some(id) = queue.pop_front() {
        let further = found[&id] + 1;
        for peer in peers(fabric, id).filter(|peer| fabric[*peer].is_switch() && allowed(*peer)) {
            found.entry(peer).or_insert_with(|| {
                queue.push_back(peer);
                further
            });
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use model::PortNum;
    use model::fabric::{Node, NodeKind, PortId};

    use super::*;

    /// Cables such as `a-b`, between switches; a capital letter is a new host each time.
    fn rows(cables: &str) -> Vec<String> {
        let (mut fabric, mut switches) = (Fabric::default(), BTreeMap::new());
        for (number, cable) in (1..).zip(cables.split(' ')) {
            let ends = cable.split('-').map(|name| {
                let kind = if name == "H" { NodeKind::Ca } else { NodeKind::Switch };
                let node =
                    Node { kind: Some(kind), description: Some(name.into()), ..Node::default() };
                let known = switches.get(name).filter(|_| name != "H").copied();
                let node = known.unwrap_or_else(|| fabric.add(node));
                switches.insert(name, node);
                PortId { node, port: PortNum(number) }
            });
            let [one, other] = ends.collect_array().unwrap();
            fabric.connect(one, other);
        }
        let pod = |ids: &Vec<NodeId>| ids.iter().map(|id| fabric[*id].name()).join("");
        Tiers::of(&fabric).rows.iter().map(|row| row.values().map(pod).join(" ")).collect()
    }

    #[test]
    fn a_spine_with_one_host_stays_a_spine_and_a_leaf_with_one_a_leaf() {
        assert_eq!(rows("H-a H-a H-a H-b H-s a-s b-s"), ["ab", "s"]);
    }

    #[test]
    fn a_leaf_without_hosts_is_no_core() {
        assert_eq!(rows("H-a a-s a-t b-s b-t"), ["ab", "st"]);
    }

    #[test]
    fn pods_are_what_stays_connected_without_the_core() {
        assert_eq!(rows("H-a H-b H-c a-m c-m b-n m-x n-x"), ["ac b", "m n", "x"]);
    }

    #[test]
    fn a_ring_and_a_switch_without_hosts_are_one_tier() {
        assert_eq!(rows("H-a H-b H-c a-b b-c c-a x-y"), ["abcxy"]);
    }
}

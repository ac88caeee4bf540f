//! The switches in the order in which they are drawn.

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;
use model::Fabric;
use model::fabric::{Graph, NodeId, Tiers};
use model::text::natural_order;

/// Higher tiers share this row.
const HIGHEST: usize = 4;

pub struct Rows {
    /// From the leaves up; in each, the switches of each pod, by name.
    pub rows: Vec<BTreeMap<Pod, Vec<NodeId>>>,
}

/// Numbered in the order of their switches' names. `None` spans all pods.
pub type Pod = Option<usize>;

impl Rows {
    pub fn of(fabric: &Fabric, graph: &Graph) -> Self {
        let tiers = Tiers::of(graph);
        let by_name =
            |a: &NodeId, b: &NodeId| natural_order(&fabric[*a].name(), &fabric[*b].name());
        let mut rows = vec![BTreeMap::<_, Vec<_>>::new(); tiers.top().min(HIGHEST) + 1];
        let mut numbers = HashMap::new();
        for id in graph.switches().iter().copied().sorted_by(by_name) {
            let row = tiers.tier(id).unwrap_or(0).min(HIGHEST);
            let next = numbers.len();
            let pod = tiers.pod(id).filter(|_| row < HIGHEST);
            let pod = pod.map(|pod| *numbers.entry(pod).or_insert(next));
            rows[row].entry(pod).or_default().push(id);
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

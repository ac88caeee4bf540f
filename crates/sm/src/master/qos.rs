//! SL-to-VL mapping and VL arbitration, from OpenSM's `qos` keys.

use import::fabric::sm_conf::Qos;
use itertools::Itertools;
use mad::Query;
use mad::wire::{Attribute, PortInfo};
use model::PortState;
use model::fabric::PortId;

use super::Master;
use super::plan::Plan;
use crate::qos_tables::{self, arbitration, lanes};

/// In a modifier: the table is for packets from every port.
const ALL_INPUT_PORTS: u32 = 1 << 17;

/// A switch's port has a table for every other port.
const PORTS_AT_ONCE: usize = 512;

impl Master {
    pub(super) fn qos(&self, id: PortId) -> Option<Qos> {
        qos_tables::of(&self.cx.config.keys, &self.subnet, id)
    }

    pub(super) async fn write_qos(&mut self, plan: &Plan) {
        let is_due = |id: &PortId| {
            let is_done = self.memory.ports.get(&self.key(*id)).is_some_and(|it| it.has_qos);
            self.cx.config.keys.qos && !is_done && self.is_writable(*id)
        };
        for ports in plan.ports().filter(is_due).collect_vec().chunks(PORTS_AT_ONCE) {
            let (mut mappings, mut weights) = (Vec::new(), Vec::new());
            for &id in ports {
                let (Some(qos), Some(info)) = (self.qos(id), self.subnet.port_info(id)) else {
                    continue;
                };
                let Some([_, operational_vls]) = self.link_settings(plan, id) else { continue };
                let info = PortInfo { operational_vls, ..*info };
                let output = if plan.fabric[id.node].is_switch() { id.port.0.into() } else { 0 };
                let blocks = arbitration(&qos, &info);
                weights.extend(blocks.map(|(block, it)| (id, u32::from(block) << 16 | output, it)));
                mappings
                    .extend(self.inputs(id).map(|input| (id, input | output, lanes(&qos, &info))));
            }
            self.write_tables_of_ports("VLArbitrationTable", weights).await;
            self.write_tables_of_ports("SLtoVLMappingTable", mappings).await;
            for id in ports.iter().filter(|id| self.is_writable(**id)).collect_vec() {
                self.memory.ports.entry(self.key(*id)).or_default().has_qos =
                    self.cx.wire.may_write();
            }
        }
    }

    /// The input ports of a port's mappings, as they go into a modifier.
    fn inputs(&self, id: PortId) -> impl Iterator<Item = u32> + use<> {
        let node = self.subnet.attributes(id.node);
        let owner = self.subnet.port_info(self.subnet.owner(id));
        let inputs = match node.switch {
            _ if owner.is_none_or(|it| it.capabilities & PortInfo::HAS_SL_MAPPING == 0) => 0..0,
            Some(it)
                if it.optimized_sl_to_vl & 1 == 1 && self.cx.config.keys.use_optimized_slvl =>
            {
                ALL_INPUT_PORTS..ALL_INPUT_PORTS + 1
            }
            Some(_) => 0..(u32::from(node.node.port_count) + 1) << 8,
            None => 0..1,
        };
        inputs.step_by(1 << 8)
    }

    /// Those of ports in use are read first. The others are not worth it.
    async fn write_tables_of_ports<A: Attribute + PartialEq>(
        &mut self,
        name: &str,
        mut tables: Vec<(PortId, u32, A)>,
    ) {
        let reads = tables.iter().enumerate().filter_map(|(place, (id, modifier, _))| {
            (self.subnet.fabric[*id].state == Some(PortState::Active)).then_some(())?;
            Some((place, Query::<A>::smp(self.subnet.route_to(*id)?, modifier & !ALL_INPUT_PORTS)))
        });
        let mut differs = vec![true; tables.len()];
        for answer in self.cx.wire.ask(reads).await {
            differs[answer.about] = answer.result.ok().as_ref() != Some(&tables[answer.about].2);
        }
        let mut differs = differs.into_iter();
        tables.retain(|_| differs.next() == Some(true));
        self.changes.qos_tables += tables.len();
        let sets = tables.iter().filter_map(|(id, modifier, table)| {
            Some((*id, Query::smp_set(self.subnet.route_to(*id)?, *modifier, table)))
        });
        for answer in self.cx.wire.set(sets).await {
            if let Err(failure) = answer.result {
                self.fail(answer.about, format!("{name}: {failure}."));
            }
        }
    }
}

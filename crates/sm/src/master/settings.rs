//! What a port's PortInfo should hold.

use std::hash::{DefaultHasher, Hasher};

use fabric::change::{best, common, intended, with_masks};
use mad::MKey;
use mad::wire::{Attribute, PortInfo};
use model::fabric::{Force, Masks, NodeKind, PortId};
use model::{LinkSpeed, PhysicalState, PortState};

use super::Master;
use super::plan::Plan;
use crate::view::EndPort;

/// In LinkWidthEnabled, as OpenSM writes it.
const ALL_SUPPORTED_WIDTHS: u8 = 0xff;

impl Master {
    /// The Set that gives a port its settings, and changes no state.
    pub(super) fn settings(&self, plan: &Plan, id: PortId) -> Option<PortInfo> {
        let set = self.apply(plan, id, self.subnet.port_info(id)?.unchanged());
        let Some([had, wanted]) = self.masks(plan, id) else { return Some(set) };
        let mut set = with_masks(set, had, wanted);
        if set.width_enabled != 0 && self.cx.config.links.width == Force::AllSupported {
            set.width_enabled = ALL_SUPPORTED_WIDTHS;
        }
        Some(set)
    }

    /// The same for the same settings, whatever the port holds.
    pub(super) fn hash_of_settings(&self, plan: &Plan, id: PortId) -> u64 {
        let (mut bytes, mut hasher) = ([0; 64], DefaultHasher::new());
        self.apply(plan, id, PortInfo::default()).emit(&mut bytes);
        hasher.write(&bytes);
        hasher.finish()
    }

    fn apply(&self, plan: &Plan, id: PortId, mut set: PortInfo) -> PortInfo {
        let keys = &self.cx.config.keys;
        if let Some(end) = plan.ends.get(&id) {
            set = PortInfo {
                lid: end.lid,
                lmc: end.lmc,
                sm_lid: plan.own_lid,
                sm_service_level: keys.sm_sl,
                gid_prefix: keys.subnet_prefix,
                subnet_timeout: keys.subnet_timeout,
                ..self.with_m_key(set)
            };
        }
        let node = &plan.fabric[id.node];
        let peer = plan.peer(id);
        if peer.is_none() && node.enhanced_port0 != Some(true) {
            return set;
        }
        set.local_physical_errors = keys.local_phy_errors_threshold;
        set.overrun_errors = keys.overrun_errors_threshold;
        if let Some(qos) = self.qos(id) {
            set.vl_high_limit = qos.high_limit;
        }
        let Some(peer) = peer else {
            let capability = self.subnet.port_info(id).map(|info| info.mtu_capability);
            return PortInfo { neighbor_mtu: capability.unwrap_or(set.neighbor_mtu), ..set };
        };
        let faces_host = usize::from(!plan.fabric[peer.node].is_switch());
        if node.is_switch() {
            set.hoq_life = keys.head_of_queue_lifetime[faces_host];
            set.vl_stall_count = keys.vl_stall_count[faces_host];
            if let Some([inbound, outbound]) = self.enforcement(plan, id) {
                set.enforces_partitions_inbound = inbound;
                set.enforces_partitions_outbound = outbound;
            }
        } else if node.kind == Some(NodeKind::Router) {
            set.hoq_life = keys.head_of_queue_lifetime[1];
        }
        set
    }

    pub(super) fn with_m_key(&self, set: PortInfo) -> PortInfo {
        let keys = &self.cx.config.keys;
        PortInfo {
            m_key: self.cx.config.mad.m_key,
            m_key_lease_period: keys.m_key_lease_period,
            m_key_protection: keys.m_key_protection_level,
            ..set
        }
    }

    /// The key of a port that shows one which is not ours.
    pub(super) fn foreign_m_key(&self, end: &EndPort) -> Option<MKey> {
        let key = self.subnet.port_info(end.id)?.m_key;
        (key != MKey::default() && key != self.cx.config.mad.m_key).then_some(key)
    }

    pub(super) fn changes_address(&self, end: &EndPort) -> bool {
        let prefix = self.cx.config.keys.subnet_prefix;
        let differs = |it: &PortInfo| it.lmc != end.lmc || ![0, prefix].contains(&it.gid_prefix);
        self.foreign_m_key(end).is_some() || self.subnet.port_info(end.id).is_some_and(differs)
    }

    /// NeighborMTU and OperationalVLs. A link that is up keeps those that it has.
    pub(super) fn link_settings(&self, plan: &Plan, id: PortId) -> Option<[u8; 2]> {
        let near = self.subnet.port_info(id)?;
        let far = plan.peer(id).and_then(|peer| self.subnet.port_info(peer));
        Some(match far.filter(|far| near.state().max(far.state()) == Some(PortState::Initialize)) {
            None => [near.neighbor_mtu, near.operational_vls],
            Some(far) => {
                let lanes = near.vl_capability.min(far.vl_capability);
                let lanes = lanes.min(self.cx.config.keys.max_op_vls);
                [near.mtu_capability.min(far.mtu_capability), lanes].map(|code| code.max(1))
            }
        })
    }

    /// What is enabled, and what should be. They take effect when the link next trains.
    pub(super) fn masks(&self, plan: &Plan, id: PortId) -> Option<[Masks; 2]> {
        let of = |id: PortId| {
            let (port, peer) = (&self.subnet.fabric[id], &self.subnet.fabric[plan.peer(id)?]);
            let wanted =
                intended(&self.cx.config.links, port.enabled?, port.supported?, peer.supported?);
            Some([port.enabled?, wanted.ok()?])
        };
        let (near, far) = (of(id)?, of(plan.peer(id)?)?);
        best(common(near[1], far[1])).map(|_| near)
    }

    pub(super) fn wants_other_fdr10(&self, plan: &Plan, id: PortId) -> Option<bool> {
        let [had, wanted] = self.masks(plan, id)?.map(|it| it.speeds.contains(LinkSpeed::Fdr10));
        (had != wanted).then_some(wanted)
    }
}

/// As in every Set of OpenSM's: a link that goes down trains again by itself.
pub fn polling_when_down(set: PortInfo) -> PortInfo {
    PortInfo { link_down_default: PhysicalState::Polling as u8, ..set }
}

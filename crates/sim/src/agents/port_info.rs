//! PortInfo and the vendor's addition to it, read and written.

use enumset::EnumSet;
use mad::Mad;
use mad::wire::{LinkBits, PortInfo, Status, VendorPortInfo};
use model::fabric::{Masks, PortId};
use model::{LinkSpeed, PhysicalState, PortState};

use crate::{Port, Subnet};

impl Subnet {
    pub(crate) fn port_info(&self, id: PortId, entry: PortId) -> PortInfo {
        let Port { enabled, supported, rate, .. } = self[id];
        let speed = rate.map_or(LinkSpeed::Sdr, |rate| rate.speed);
        let link = PortInfo {
            local_port: entry.port,
            state: self[id].state as u8,
            physical_state: physical_state(&self[id]) as u8,
            link_down_default: PhysicalState::Polling as u8,
            width_enabled: LinkBits::WIDTH.bits(enabled.widths),
            width_supported: LinkBits::WIDTH.bits(supported.widths),
            // As on real ports, the active fields hold something even with no link.
            width_active: rate.map_or(2, |rate| LinkBits::WIDTH.bits(rate.width)),
            speed_enabled: LinkBits::BASE.bits(enabled.speeds),
            speed_supported: LinkBits::BASE.bits(supported.speeds),
            speed_active: LinkBits::BASE.bits(speed.min(LinkSpeed::Qdr)),
            extended_enabled: match LinkBits::EXTENDED.bits(enabled.speeds) {
                0 => PortInfo::NO_EXTENDED_SPEEDS,
                bits => bits,
            },
            extended_supported: LinkBits::EXTENDED.bits(supported.speeds),
            extended_active: LinkBits::EXTENDED.bits(speed.min(LinkSpeed::Ndr)),
            extended2_enabled: LinkBits::EXTENDED2.bits(enabled.speeds),
            extended2_supported: LinkBits::EXTENDED2.bits(supported.speeds),
            extended2_active: LinkBits::EXTENDED2.bits(speed),
            ..self[id].settings
        };
        if id == self.addressed(id) { self.with_address(id, link) } else { link }
    }

    fn with_address(&self, id: PortId, link: PortInfo) -> PortInfo {
        let (node, port) = (&self[id.node], &self[id]);
        let fastest = node.ports.iter().flat_map(|port| port.supported.speeds).max();
        let only = |has: bool, bit| if has { bit } else { 0 };
        let has_fec = node.ports.iter().any(|port| port.fec.is_some());
        let capabilities2 = [
            (fastest == Some(LinkSpeed::Xdr), PortInfo::HAS_EXTENDED_SPEEDS2),
            (has_fec, PortInfo::HAS_PORT_INFO_EXTENDED),
        ];
        let capabilities2 = capabilities2.iter().filter(|(has, _)| *has).map(|(_, bit)| bit).sum();
        PortInfo {
            m_key: node.m_key.unwrap_or_default(),
            m_key_protection: if node.m_key.is_some() { node.m_key_protection } else { 0 },
            lid: port.lid,
            lmc: port.lmc,
            sm_lid: port.sm_lid,
            capabilities: port.settings.capabilities
                | only(port.manager.is_some() || port.is_sm, PortInfo::IS_SM)
                | only(fastest >= Some(LinkSpeed::Fdr), PortInfo::HAS_EXTENDED_SPEEDS)
                | only(capabilities2 != 0, PortInfo::HAS_CAPABILITIES2),
            capabilities2,
            ..link
        }
    }

    /// New masks do not retrain the link; a change of state does.
    pub(super) fn set_port_info(&mut self, id: PortId, request: &Mad) -> Result<PortId, Status> {
        let mut wanted: PortInfo = request.attribute();
        if request.header().modifier & PortInfo::KNOWS_EXTENDED_SPEEDS == 0 {
            (wanted.extended_enabled, wanted.extended2_enabled) = (0, 0);
        }
        let enabled = enabled_masks(&self[id], &wanted).ok_or(Status::INVALID_VALUE)?;
        self.change_state(id, &wanted)?;
        self[id].reregistrations += u32::from(wanted.client_reregister);
        self[id].enabled = enabled;
        self[id].settings = settings_after(&self[id].settings, &wanted);
        if id == self.addressed(id) {
            (self[id].lid, self[id].lmc, self[id].sm_lid) = (wanted.lid, wanted.lmc, wanted.sm_lid);
            self[id.node].m_key_protection = wanted.m_key_protection;
            self[id.node].m_key = Some(wanted.m_key).filter(|key| *key != Default::default());
        }
        Ok(id)
    }

    fn change_state(&mut self, id: PortId, wanted: &PortInfo) -> Result<(), Status> {
        use {PhysicalState::*, PortState::*};
        match (wanted.physical_state(), wanted.state(), self[id].state) {
            (None, None, _) => {}
            (Some(Disabled), None | Some(Down), _) => {
                self[id].disabled = true;
                self.take_down(id);
            }
            (Some(Polling), None | Some(Down), _) => {
                self[id].disabled = false;
                self.start_training(id);
            }
            (None, Some(Down), _) => self.start_training(id),
            (None, Some(next @ Armed), Initialize) | (None, Some(next @ Active), Armed) => {
                self[id].state = next
            }
            _ => return Err(Status::INVALID_VALUE),
        }
        Ok(())
    }

    pub(super) fn vendor_port_info(&self, id: PortId) -> VendorPortInfo {
        let port = &self[id];
        VendorPortInfo {
            fdr10_supported: port.supported.speeds.contains(LinkSpeed::Fdr10),
            fdr10_enabled: port.enabled.speeds.contains(LinkSpeed::Fdr10),
            fdr10_active: port.rate.is_some_and(|rate| rate.speed == LinkSpeed::Fdr10),
            ..VendorPortInfo::default()
        }
    }

    pub(super) fn set_fdr10(&mut self, id: PortId, request: &Mad) -> Result<PortId, Status> {
        let (wanted, port) = (request.attribute::<VendorPortInfo>(), &mut self[id]);
        match (wanted.change, wanted.fdr10_enabled) {
            (false, _) => {}
            (true, false) => port.enabled.speeds -= LinkSpeed::Fdr10,
            (true, true) if port.supported.speeds.contains(LinkSpeed::Fdr10) => {
                port.enabled.speeds |= LinkSpeed::Fdr10;
            }
            (true, true) => return Err(Status::INVALID_VALUE),
        }
        Ok(id)
    }
}

/// The writable settings come from the Set, and the capabilities stay.
fn settings_after(before: &PortInfo, wanted: &PortInfo) -> PortInfo {
    let unless_zero = |new: u8, old: u8| if new == 0 { old } else { new };
    PortInfo {
        gid_prefix: wanted.gid_prefix,
        m_key_lease_period: wanted.m_key_lease_period,
        neighbor_mtu: unless_zero(wanted.neighbor_mtu, before.neighbor_mtu),
        sm_service_level: wanted.sm_service_level,
        vl_high_limit: wanted.vl_high_limit,
        vl_stall_count: wanted.vl_stall_count,
        hoq_life: wanted.hoq_life,
        operational_vls: unless_zero(wanted.operational_vls, before.operational_vls),
        enforces_partitions_inbound: wanted.enforces_partitions_inbound,
        enforces_partitions_outbound: wanted.enforces_partitions_outbound,
        subnet_timeout: wanted.subnet_timeout,
        local_physical_errors: wanted.local_physical_errors,
        overrun_errors: wanted.overrun_errors,
        ..*before
    }
}

fn physical_state(port: &Port) -> PhysicalState {
    match (port.disabled, port.state) {
        (true, _) => PhysicalState::Disabled,
        (false, PortState::Down) => PhysicalState::Polling,
        (false, _) => PhysicalState::LinkUp,
    }
}

/// `None` if the port does not support what is wanted.
fn enabled_masks(port: &Port, wanted: &PortInfo) -> Option<Masks> {
    let Port { enabled, supported, .. } = port;
    let speeds =
        |mask: LinkBits<_>, bits, all| written(mask, bits, all, enabled.speeds, supported.speeds);
    let extended = match wanted.extended_enabled {
        PortInfo::NO_EXTENDED_SPEEDS => EnumSet::empty(),
        bits => {
            speeds(LinkBits::EXTENDED, bits, 31)?
                | speeds(LinkBits::EXTENDED2, wanted.extended2_enabled, 7)?
        }
    };
    Some(Masks {
        widths: written(
            LinkBits::WIDTH,
            wanted.width_enabled,
            255,
            enabled.widths,
            supported.widths,
        )?,
        speeds: speeds(LinkBits::BASE, wanted.speed_enabled, 15)?
            | extended
            | (enabled.speeds & LinkSpeed::Fdr10),
    })
}

/// One mask after a Set, in which 0 means no change and `all` means all that is supported.
fn written<T: enumset::EnumSetType>(
    mask: LinkBits<T>,
    bits: u8,
    all: u8,
    enabled: EnumSet<T>,
    supported: EnumSet<T>,
) -> Option<EnumSet<T>> {
    match bits {
        0 => Some(mask.set(mask.bits(enabled))),
        _ if bits == all => Some(mask.set(mask.bits(supported))),
        _ => (bits & !mask.bits(supported) == 0).then(|| mask.set(bits)),
    }
}

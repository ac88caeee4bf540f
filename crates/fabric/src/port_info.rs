//! Puts what a port says of itself into the model.

use mad::wire::{PortInfo, VendorPortInfo};
use model::LinkSpeed;
use model::fabric::{Masks, Port};

/// `owner` is port 0 on a switch, and elsewhere the port itself.
pub fn record(port: &mut Port, info: &PortInfo, is_on_switch: bool, owner: Option<&PortInfo>) {
    record_state(port, info);
    if !is_on_switch || port.number.0 == 0 {
        record_address(port, info);
    }
    if port.number.0 != 0 {
        record_link(port, info, owner);
    }
}

fn record_state(port: &mut Port, info: &PortInfo) {
    port.state = info.state();
    port.physical_state = info.physical_state();
    port.max_mtu = info.max_mtu();
}

fn record_address(port: &mut Port, info: &PortInfo) {
    port.lid = Some(info.lid);
    port.lmc = Some(info.lmc);
    port.sm_lid = Some(info.sm_lid);
    port.capability_mask = Some(info.capabilities);
    port.capability_mask2 =
        (info.capabilities & PortInfo::HAS_CAPABILITIES2 != 0).then_some(info.capabilities2);
}

/// Without its owner's capabilities, a port's speeds cannot be read.
fn record_link(port: &mut Port, info: &PortInfo, owner: Option<&PortInfo>) {
    port.enabled = owner.map(|owner| info.enabled(owner));
    port.supported = owner.map(|owner| info.supported(owner));
    if info.has_link() {
        port.width = info.width();
        port.speed = owner.and_then(|owner| info.speed(owner));
        port.mtu = info.mtu();
    } else {
        (port.width, port.speed, port.mtu) = (None, None, None);
    }
}

pub fn add_fdr10(port: &mut Port, info: &VendorPortInfo) {
    if info.fdr10_active && port.speed == Some(LinkSpeed::Qdr) {
        port.speed = Some(LinkSpeed::Fdr10);
    }
    let add = |masks: &mut Option<Masks>, has_fdr10: bool| {
        if let Some(masks) = masks.as_mut().filter(|_| has_fdr10) {
            masks.speeds |= LinkSpeed::Fdr10;
        }
    };
    add(&mut port.enabled, info.fdr10_enabled);
    add(&mut port.supported, info.fdr10_supported);
}

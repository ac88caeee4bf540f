//! Arithmetic on enabled masks.

use enumset::{EnumSet, EnumSetType, enum_set};
use mad::wire::{LinkBits, PortInfo};
use model::LinkRate;
use model::LinkSpeed::{self, *};
use model::fabric::{Force, LinkPolicy, Masks};

use super::Obstacle;

pub const BASE: EnumSet<LinkSpeed> = enum_set!(Sdr | Ddr | Qdr);
pub const EXTENDED: EnumSet<LinkSpeed> = enum_set!(Fdr | Edr | Hdr | Ndr);

pub fn common(one: Masks, other: Masks) -> Masks {
    Masks { widths: one.widths & other.widths, speeds: one.speeds & other.speeds }
}

pub fn union(one: Masks, other: Masks) -> Masks {
    Masks { widths: one.widths | other.widths, speeds: one.speeds | other.speeds }
}

/// What a link trains to with these masks in common. It starts at a base speed, so it needs one.
pub fn best(common: Masks) -> Option<LinkRate> {
    let rate = LinkRate { width: common.widths.iter().max()?, speed: common.speeds.iter().max()? };
    (!common.speeds.is_disjoint(BASE)).then_some(rate)
}

/// What a port should have enabled under a policy. As in OpenSM, the extended mask is left alone unless both ends
/// have one; and so is FDR10.
pub fn intended(
    policy: &LinkPolicy,
    enabled: Masks,
    supported: Masks,
    peer_supports: Masks,
) -> Result<Masks, Obstacle> {
    if enabled.speeds.contains(Xdr) && matches!(policy.speed_ext, Force::Only(_)) {
        return Err(Obstacle::Xdr);
    }
    let mut speeds = enabled.speeds;
    for (force, mask) in
        [(policy.speed, BASE), (policy.speed_ext, EXTENDED), (policy.fdr10, Fdr10.into())]
    {
        let (ours, theirs) = (supported.speeds & mask, peer_supports.speeds & mask);
        if ours.is_empty() || theirs.is_empty() {
            continue;
        }
        // Asking for NDR alone must not drop an HDR link to QDR.
        if matches!(force, Force::Only(only) if !only.is_empty() && only.is_disjoint(ours & theirs))
        {
            return Err(Obstacle::NothingInCommon);
        }
        speeds = (speeds - mask) | forced(force, speeds & mask, ours);
    }
    Ok(Masks {
        widths: forced(policy.width_for(supported), enabled.widths, supported.widths),
        speeds,
    })
}

/// Fills in those masks of a Set that are to change. FDR10 is in another attribute.
pub fn with_masks(mut set: PortInfo, had: Masks, wanted: Masks) -> PortInfo {
    let differ = had.speeds ^ wanted.speeds;
    if had.widths != wanted.widths {
        set.width_enabled = LinkBits::WIDTH.bits(wanted.widths);
    }
    if !differ.is_disjoint(BASE) {
        set.speed_enabled = LinkBits::BASE.bits(wanted.speeds);
    }
    if !differ.is_disjoint(EXTENDED) {
        set.extended_enabled = match LinkBits::EXTENDED.bits(wanted.speeds) {
            0 => PortInfo::NO_EXTENDED_SPEEDS,
            bits => bits,
        };
    }
    set
}

fn forced<T: EnumSetType>(
    force: Force<T>,
    enabled: EnumSet<T>,
    supported: EnumSet<T>,
) -> EnumSet<T> {
    match force {
        Force::LeaveAlone => enabled,
        Force::AllSupported => supported,
        Force::Only(only) => only & supported,
    }
}

//! What `enforce` and `port` will do.

use enumset::{EnumSet, EnumSetType};
use model::fabric::{End, Link, LinkPolicy, Masks, PortId};
use model::{Fabric, LinkRate, PhysicalState, PortState};

use super::masks::{best, common, intended};
use super::{Action, ApplyOptions, EndChange, LinkChange, Need, Obstacle, Plan, batches};

impl Plan {
    /// Gives both ends of each chosen cable the masks of `policy`. The fabric must have been read
    /// with [`crate::Detail::Masks`].
    pub fn enforce(
        fabric: &Fabric,
        policy: &LinkPolicy,
        chosen: impl Fn(&Link) -> bool,
        options: ApplyOptions,
    ) -> Self {
        let cables = fabric.links().filter(|link| link.far.is_some() && chosen(link));
        batches::arrange(fabric, cables.map(|link| (link.near.id, enforced(link, policy))), options)
    }

    /// Retrains, enables or disables the link at one port.
    pub fn for_port(fabric: &Fabric, port: PortId, action: Action, options: ApplyOptions) -> Self {
        batches::arrange(fabric, [(port, switched(fabric, port, action))].into_iter(), options)
    }

    /// Whether a subnet manager that follows `policy` would change a mask that this plan writes.
    pub fn conflicts_with(&self, fabric: &Fabric, policy: &LinkPolicy) -> bool {
        self.changes().flat_map(LinkChange::ends).filter(|end| end.from != end.to).any(|end| {
            let port = &fabric[end.port];
            let supported = port.supported.unwrap_or(end.to);
            let peer = port.peer.and_then(|peer| fabric[peer].supported).unwrap_or(supported);
            intended(policy, end.to, supported, peer) != Ok(end.to)
        })
    }
}

fn enforced(link: Link, policy: &LinkPolicy) -> Need {
    let (near, far) = (link.near, link.far.ok_or(Obstacle::Unread)?);
    let supported = |end: End| end.port.supported.ok_or(Obstacle::Unread);
    let change = |end: End, peer: End| {
        let kept = EndChange::unchanged(end)?;
        Ok(EndChange {
            to: intended(policy, kept.from, supported(end)?, supported(peer)?)?,
            ..kept
        })
    };
    let (near, far) = (change(near, far)?, change(far, near)?);
    let before = usable(link, near.from, far.from);
    let after = usable(link, near.to, far.to);
    best(after).ok_or(Obstacle::NothingInCommon)?;
    let rate = link.rate().ok_or(Obstacle::Unread)?;
    let expected = LinkRate {
        width: expected(rate.width, before.widths, after.widths),
        speed: expected(rate.speed, before.speeds, after.speeds),
    };
    Ok(remask(near, far, rate, expected))
}

/// A link that runs below what it already had enabled is held down by its cable, and retraining
/// would drop it for nothing.
fn expected<T: EnumSetType + Ord>(active: T, before: EnumSet<T>, after: EnumSet<T>) -> T {
    let best = after.iter().max().unwrap_or(active);
    if !after.contains(active) || Some(best) > before.iter().max() { best } else { active }
}

/// New masks for a link that runs at `rate`, and a retrain if it is to run at another.
pub(super) fn remask(
    near: EndChange,
    far: EndChange,
    rate: LinkRate,
    expected: LinkRate,
) -> Option<LinkChange> {
    let action = if expected == rate { Action::WriteMasks } else { Action::Retrain };
    let change =
        LinkChange { near, far: Some(far), action, expected: Some(expected), hazard: None };
    (change.writes_masks() || change.takes_link_down()).then_some(change)
}

pub(super) fn switched(fabric: &Fabric, port: PortId, action: Action) -> Need {
    let (link, end) = (fabric.link(port), fabric.end(port));
    let alone = |end, action| {
        Ok(Some(LinkChange {
            near: EndChange::unchanged(end)?,
            far: None,
            action,
            expected: None,
            hazard: None,
        }))
    };
    let state = end.port.physical_state.ok_or(Obstacle::Unread)?;
    let is_disabled = state == PhysicalState::Disabled;
    let other = link.ends().find(|other| other.id != port);
    match (action, other) {
        (Action::WriteMasks, _) => Ok(None),
        (Action::Enable, _) if is_disabled => alone(end, action),
        (Action::Enable, _) => Ok(None),
        (Action::Disable, _) if is_disabled => Ok(None),
        (Action::Disable, _) if end.node.is_switch() => alone(end, action),
        (Action::Disable, Some(other)) if other.node.is_switch() => alone(other, action),
        (Action::Disable, _) => Err(Obstacle::NoSwitchEnd),
        (Action::Retrain, _) if is_disabled => Err(Obstacle::Disabled),
        (Action::Retrain, None) if link.state() == Some(PortState::Down) => {
            alone(end, Action::Enable)
        }
        (Action::Retrain, None) => alone(end, action),
        (Action::Retrain, Some(other)) => {
            let (near, far) = (EndChange::unchanged(end)?, EndChange::unchanged(other)?);
            let best = best(usable(link, near.to, far.to)).ok_or(Obstacle::NothingInCommon)?;
            Ok(Some(LinkChange {
                near,
                far: Some(far),
                action,
                expected: Some(best),
                hazard: None,
            }))
        }
    }
}

/// What both ends would have enabled, of what they support.
pub(super) fn usable(link: Link, one: Masks, other: Masks) -> Masks {
    link.ends().filter_map(|end| end.port.supported).fold(common(one, other), common)
}

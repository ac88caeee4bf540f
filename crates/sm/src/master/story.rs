//! Why a sweep ran and what it found, in words.

use std::sync::Arc;

use itertools::Itertools;
use model::Lid;
use model::fabric::{Change, Names};
use model::text::listed;

use crate::schedule::{Trigger, Work};
use crate::view::View;

const MAX_NAMED: usize = 3;

/// Completes "swept for …".
pub fn cause(work: &Work, view: Option<&View>) -> String {
    let name = |lid: Lid| match view.and_then(|view| Some((view, view.with_lid(lid)?))) {
        Some((view, end)) => view.subnet.fabric[end.id.node].name().into_owned(),
        None => format!("LID {lid}"),
    };
    let words = |trigger: &Trigger| match *trigger {
        Trigger::Start => "becoming master".into(),
        Trigger::Resweep => "`resweep`".into(),
        Trigger::Reroute => "`reroute`".into(),
        Trigger::Partitions => "new partitions".into(),
        Trigger::Managers => "another manager".into(),
        Trigger::Links(lid) => format!("a link trap from {}", name(lid)),
        Trigger::Port(lid) => format!("a change of {}", name(lid)),
        Trigger::Conflict => "ports that share a LID".into(),
        Trigger::Retry => "another try".into(),
        Trigger::Light => "the periodic check".into(),
        Trigger::Multicast => "multicast joins".into(),
    };
    listed(work.iter().map(words), MAX_NAMED)
}

pub fn between(before: &Arc<View>, after: &Arc<View>) -> Vec<String> {
    if Arc::ptr_eq(before, after) {
        return Vec::new();
    }
    let (old, new) = (&before.subnet.fabric, &after.subnet.fabric);
    let (was, is) = (Names::of(old), Names::of(new));
    let told = new.changes_since(old).into_iter().filter_map(|change| match change {
        Change::NodeWent { old } => Some(("left", was.node(old))),
        Change::NodeCame { new } => Some(("joined", is.node(new))),
        Change::CableWent { old } => Some(("went down", was.link(old))),
        Change::CableCame { new } | Change::CableMoved { new, .. } => {
            Some(("came up", is.link(new)))
        }
        Change::RateChanged { new, .. } => Some(("changed rate", is.link(new))),
        Change::NodeRenamed { .. } => None,
    });
    let groups = told.into_group_map().into_iter().sorted();
    groups.map(|(deed, names)| format!("{} {deed}", listed(names, MAX_NAMED))).collect()
}

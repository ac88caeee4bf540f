//! Restores what the journal holds, from whatever state the subnet is in now.

use mad::Client;
use model::fabric::{End, Link};
use model::{Fabric, LinkRate, PortState};
use rustc_hash::{FxHashMap, FxHashSet};

use super::journal::is_disabled;
use super::masks::{best, union};
use super::plan::{Need, remask, switched, unchanged, usable};
use super::{
    Action, ApplyOptions, ChangeError, EndChange, Journal, LinkChange, Obstacle, Outcome, Plan,
    PortKey, Witness, apply, batches,
};
use crate::Detail;

impl Plan {
    /// The first round of [`undo`]. A link that is down is brought up in it, and restored in the next.
    pub fn undo(fabric: &Fabric, journal: &Journal, care: ApplyOptions) -> Self {
        round(fabric, journal, &FxHashSet::default(), care)
    }
}

/// Gives what is left of the journal: the ports that were not read back as they first were.
pub fn undo(
    client: &mut Client,
    mut fabric: Fabric,
    care: ApplyOptions,
    mut journal: Journal,
    witness: &mut impl Witness,
) -> Result<Journal, ChangeError> {
    let mut tried = FxHashSet::default();
    let mut has_more = true;
    while has_more {
        let plan = round(&fabric, &journal, &tried, care);
        let outcomes = apply::run(client, &fabric, &plan, care, witness)?;
        let tried_before = tried.len();
        let carried_out = outcomes
            .iter()
            .filter(|(_, outcome)| !matches!(outcome, Outcome::NotRetrained | Outcome::Failed(_)));
        tried.extend(carried_out.filter_map(|(change, _)| {
            Some((PortKey::of(&fabric, change.near.port)?, change.action))
        }));
        has_more = tried.len() > tried_before
            && !outcomes.iter().any(|(_, outcome)| matches!(outcome, Outcome::Failed(_)));
        if !outcomes.is_empty() {
            fabric = rediscover(client, &fabric)?;
        }
        forget_restored(&fabric, &mut journal, &tried, care);
        witness.save(&journal).map_err(ChangeError::Journal)?;
        has_more &= round(&fabric, &journal, &tried, care).changes().next().is_some();
    }
    Ok(journal)
}

/// What has been done already, and at which near end.
type Tried = FxHashSet<(PortKey, Action)>;

fn was_tried(fabric: &Fabric, tried: &Tried, change: &LinkChange) -> bool {
    let mut keys = change.ends().filter_map(|end| PortKey::of(fabric, end.port));
    keys.any(|key| tried.contains(&(key, change.action)))
}

fn round(fabric: &Fabric, journal: &Journal, tried: &Tried, care: ApplyOptions) -> Plan {
    let is_new = |change: &LinkChange| !was_tried(fabric, tried, change);
    let needs = journalled(fabric, journal).map(|link| {
        (link.near.id, need(fabric, link, journal, care).map(|change| change.filter(is_new)))
    });
    batches::arrange(fabric, needs, care)
}

fn journalled<'a>(fabric: &'a Fabric, journal: &Journal) -> impl Iterator<Item = Link<'a>> {
    fabric.links().filter(|link| link.ends().any(|end| journal.get(fabric, end.id).is_some()))
}

fn need(fabric: &Fabric, link: Link, journal: &Journal, care: ApplyOptions) -> Need {
    let entry = |end: End| journal.get(fabric, end.id);
    let restored = |end: End| {
        let kept = unchanged(end)?;
        Ok(EndChange {
            to: entry(end).and_then(|entry| entry.enabled).unwrap_or(kept.from),
            ..kept
        })
    };
    let near = restored(link.near)?;
    let was_disabled = |end: End| entry(end).and_then(|entry| entry.disabled);

    let Some(far) = link.far else {
        let peer = entry(link.near).and_then(|entry| entry.enabled.and(entry.peer));
        let is_restored =
            near.from == near.to && peer.is_none_or(|peer| !journal.0.contains_key(&peer));
        // What the other end has enabled is not known, so nothing is taken away here unless forced.
        let near =
            if care.force { near } else { EndChange { to: union(near.from, near.to), ..near } };
        let change =
            |action| Ok(Some(LinkChange { near, far: None, action, expected: None, hazard: None }));
        return match (is_disabled(fabric, near.port), was_disabled(link.near)) {
            (true, Some(false)) => change(Action::Enable),
            (false, Some(true)) => change(Action::Disable),
            _ if is_restored => Ok(None),
            (true, _) if care.force && near.from != near.to => change(Action::WriteMasks),
            (true, _) => Err(Obstacle::Disabled),
            _ if link.state() == Some(PortState::Down) => change(Action::Enable),
            _ => Err(Obstacle::Unread),
        };
    };
    let far = restored(far)?;
    let rate = link.rate().ok_or(Obstacle::Unread)?;
    let before = link.ends().find_map(|end| entry(end)?.rate).unwrap_or(rate);
    let enabled = usable(link, near.to, far.to);
    let expected = match best(enabled) {
        Some(best) => LinkRate {
            width: back_to(rate.width, before.width, best.width),
            speed: back_to(rate.speed, before.speed, best.speed),
        },
        None if care.force || (near.from, far.from) == (near.to, far.to) => rate,
        None => return Err(Obstacle::NothingInCommon),
    };
    match (
        remask(near, far, rate, expected),
        link.ends().find(|end| was_disabled(*end) == Some(true)),
    ) {
        (Some(change), None) => Ok(Some(change)),
        // Its masks first, while both ends can be reached.
        (Some(change), Some(_)) if change.writes_masks() => Ok(Some(change)),
        (_, Some(end)) => switched(fabric, end.id, Action::Disable),
        (None, None) => Ok(None),
    }
}

/// A link is retrained only if it has left its old rate, and the old masks lead elsewhere.
fn back_to<T: Ord + Copy>(now: T, before: T, best: T) -> T {
    if now == before || now == best { now } else { before.min(best) }
}

fn forget_restored(fabric: &Fabric, journal: &mut Journal, tried: &Tried, care: ApplyOptions) {
    let is_restored = |link: &Link| match need(fabric, *link, journal, care) {
        // Its masks are back, and another retrain would not bring its old rate back either.
        Ok(Some(change)) if change.action == Action::Retrain => {
            !change.writes_masks() && was_tried(fabric, tried, &change)
        }
        need => need == Ok(None),
    };
    let ends = journalled(fabric, journal).filter(is_restored).flat_map(|link| link.ends());
    let mut keys = Vec::from_iter(ends.filter_map(|end| PortKey::of(fabric, end.id)));
    // The two ends of a cable that is gone would wait for each other for ever.
    let has_old_masks = |(id, port): (_, &model::fabric::Port)| {
        let entry = journal.get(fabric, id)?;
        let is_back =
            entry.disabled.is_none() && port.peer.is_none() && entry.enabled == port.enabled;
        Some((entry.key, entry.peer.filter(|_| is_back)?))
    };
    let waiting: FxHashMap<_, _> = fabric.ports().filter_map(has_old_masks).collect();
    keys.extend(waiting.iter().filter(|(_, peer)| waiting.contains_key(peer)).map(|(key, _)| key));
    keys.iter().for_each(|key| drop(journal.0.remove(key)));
}

fn rediscover(client: &mut Client, old: &Fabric) -> Result<Fabric, ChangeError> {
    let aliases: FxHashMap<_, _> = old.nodes.iter().map(|node| (node.guid, &node.alias)).collect();
    let mut fabric = crate::discover(client, Detail::Masks)?.fabric;
    for node in &mut fabric.nodes {
        node.alias = aliases.get(&node.guid).and_then(|alias| (*alias).clone());
    }
    Ok(fabric)
}

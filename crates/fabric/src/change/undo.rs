//! Restores what the journal holds, from whatever state the subnet is in now.

use mad::Client;
use model::fabric::{End, Link};
use model::{Fabric, LinkRate, PortKey, PortState};
use rustc_hash::{FxHashMap, FxHashSet};

use super::journal::{is_disabled, key_of};
use super::masks::{best, union};
use super::plan::{remask, switched, usable};
use super::quiet::wait_until_quiet;
use super::run::{Attempt, rediscover, run};
use super::{
    Action, ApplyOptions, ChangeError, EndChange, Ending, Journal, JournalStore, LinkChange, Need,
    Obstacle, Outcome, Plan, Progress, batches,
};

/// Masks are written again if a sweep took them back, but a manager that means to is not fought.
const MAX_MASK_WRITES: usize = 2;

impl Plan {
    /// The first round of [`undo`]. A link that is down is brought up in it, and restored in the next.
    pub fn undo(fabric: &Fabric, journal: &Journal, options: ApplyOptions) -> Self {
        round(fabric, journal, options, |_| true)
    }
}

/// A port leaves the journal only when it reads as it first was, while the subnet is quiet.
pub fn undo(
    client: &mut Client,
    mut fabric: Fabric,
    options: ApplyOptions,
    store: &mut dyn JournalStore,
    progress: &mut dyn Progress,
) -> Result<Ending, ChangeError> {
    let mut journal = store.load().map_err(ChangeError::ReadJournal)?;
    let mut history = History::default();
    let mut plan = history.next_round(&fabric, &journal, options);
    if Plan::undo(&fabric, &journal, options).batches.is_empty() {
        // No round will run, so this is the only report of what is refused.
        progress.starting(&fabric, &plan);
    }
    loop {
        let mut attempts = Vec::new();
        if !plan.batches.is_empty() {
            // With --force, a new peer's masks may be written too.
            plan.changes().for_each(|change| journal.record_masks(&fabric, change, options.date));
            store.save(&journal).map_err(ChangeError::Journal)?;
            attempts = run(client, &fabric, &plan, options, progress, |_| Ok(()))?;
        }
        history.add(&fabric, &attempts);

        let mut is_quiet =
            !journal.holds_masks() || wait_until_quiet(client, &fabric, options.wait, progress)?;
        // A manager that never rests must not keep the journal for ever. If nothing was written,
        // the ports are read twice, the whole wait apart.
        let wrote_masks = attempts.iter().any(|attempt| attempt.change.writes_masks());
        is_quiet |= !wrote_masks && !progress.is_interrupted();
        fabric = rediscover(client, &fabric)?;
        if is_quiet {
            forget_restored(&fabric, &mut journal, &history, options);
        }
        store.save(&journal).map_err(ChangeError::Journal)?;

        let ending = Ending::of(progress, is_quiet);
        plan = history.next_round(&fabric, &journal, options);
        let has_failed = attempts.iter().any(Attempt::has_failed);
        if ending != Ending::Verified || has_failed || plan.batches.is_empty() {
            return Ok(ending);
        }
    }
}

/// The outcomes of the earlier rounds, by near end and action.
#[derive(Default)]
struct History(FxHashMap<(PortKey, Action), Vec<Outcome>>);

impl History {
    fn add(&mut self, fabric: &Fabric, attempts: &[Attempt]) {
        for Attempt { change, outcome, .. } in attempts {
            if let Some(key) = key_of(fabric, change.near.port) {
                self.0.entry((key, change.action)).or_default().push(*outcome);
            }
        }
    }

    fn outcomes(&self, fabric: &Fabric, change: &LinkChange) -> Vec<Outcome> {
        let keys = change.ends().filter_map(|end| key_of(fabric, end.port));
        keys.filter_map(|key| self.0.get(&(key, change.action))).flatten().copied().collect()
    }

    fn next_round(&self, fabric: &Fabric, journal: &Journal, options: ApplyOptions) -> Plan {
        round(fabric, journal, options, |change| {
            let limit = if change.writes_masks() { MAX_MASK_WRITES } else { 1 };
            self.outcomes(fabric, change).len() < limit && !must_wait(fabric, journal, change)
        })
    }
}

/// A port is disabled only after the masks of its link are verified, while both ends can be read.
fn must_wait(fabric: &Fabric, journal: &Journal, change: &LinkChange) -> bool {
    let link = fabric.link(change.near.port);
    let has_masks = |end: End| journal.get(fabric, end.id).is_some_and(|it| it.enabled.is_some());
    change.action == Action::Disable && link.far.is_some() && link.ends().any(has_masks)
}

fn round(
    fabric: &Fabric,
    journal: &Journal,
    options: ApplyOptions,
    is_due: impl Fn(&LinkChange) -> bool,
) -> Plan {
    let needs = journalled(fabric, journal).map(|link| {
        let need = match need(fabric, link, journal, options) {
            Ok(Some(_)) if !options.force && has_new_peer(fabric, link, journal) => {
                Err(Obstacle::PeerChanged)
            }
            need => need.map(|change| change.filter(&is_due)),
        };
        (link.near.id, need)
    });
    batches::arrange(fabric, needs, options)
}

/// A peer that does not answer may be a new one too. A port without a link harms no one.
fn has_new_peer(fabric: &Fabric, link: Link, journal: &Journal) -> bool {
    let has_link = link.far.is_some() || link.state() > Some(PortState::Down);
    let is_new = |end: End| {
        let peer = end.port.peer.and_then(|peer| key_of(fabric, peer));
        journal.get(fabric, end.id).is_some_and(|entry| peer.is_none() || entry.peer != peer)
    };
    has_link && link.ends().any(is_new)
}

fn journalled<'a>(fabric: &'a Fabric, journal: &Journal) -> impl Iterator<Item = Link<'a>> {
    fabric.links().filter(|link| link.ends().any(|end| journal.get(fabric, end.id).is_some()))
}

fn need(fabric: &Fabric, link: Link, journal: &Journal, options: ApplyOptions) -> Need {
    let entry = |end: End| journal.get(fabric, end.id);
    let restored = |end: End| {
        let kept = EndChange::unchanged(end)?;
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
            if options.force { near } else { EndChange { to: union(near.from, near.to), ..near } };
        let change =
            |action| Ok(Some(LinkChange { near, far: None, action, expected: None, hazard: None }));
        return match (is_disabled(fabric, near.port), was_disabled(link.near)) {
            (true, Some(false)) => change(Action::Enable),
            (false, Some(true)) => change(Action::Disable),
            _ if is_restored => Ok(None),
            (true, _) if options.force && near.from != near.to => change(Action::WriteMasks),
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
        None if options.force || (near.from, far.from) == (near.to, far.to) => rate,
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

fn forget_restored(
    fabric: &Fabric,
    journal: &mut Journal,
    history: &History,
    options: ApplyOptions,
) {
    let twins = fabric.walk.iter().flat_map(|walk| &walk.duplicate_guids);
    let twins: FxHashSet<_> = twins.map(|twins| twins.guid).collect();
    let was_retrained =
        |outcome: &Outcome| matches!(outcome, Outcome::Done(_) | Outcome::OtherRate(_));
    let (mut restored, mut masks_restored) = (Vec::new(), Vec::new());
    for link in journalled(fabric, journal) {
        let keys = link.ends().filter_map(End::key);
        match need(fabric, link, journal, options) {
            Ok(None) => restored.extend(keys),
            Ok(Some(change)) if change.writes_masks() || link.far.is_none() => {}
            Ok(Some(change)) if change.action == Action::Disable => masks_restored.extend(keys),
            // Another retrain would not bring its old rate back either.
            Ok(Some(change)) if history.outcomes(fabric, &change).iter().any(was_retrained) => {
                restored.extend(keys);
            }
            _ => {}
        }
    }
    // The two ends of a cable that is gone would wait for each other for ever.
    let has_old_masks = |(id, port): (_, &model::fabric::Port)| {
        let entry = journal.get(fabric, id)?;
        let is_back =
            entry.disabled.is_none() && port.peer.is_none() && entry.enabled == port.enabled;
        Some((entry.key, entry.peer.filter(|_| is_back)?))
    };
    let waiting: FxHashMap<_, _> = fabric.ports().filter_map(has_old_masks).collect();
    let both_back = waiting.iter().filter(|(_, peer)| waiting.contains_key(peer));
    restored.extend(both_back.map(|(key, _)| key));

    // What was read of one twin says nothing of the other.
    let is_unique = |key: &&PortKey| !twins.contains(&key.guid);
    masks_restored.iter().filter(is_unique).for_each(|key| journal.forget_masks(*key));
    restored.iter().filter(is_unique).for_each(|key| drop(journal.0.remove(key)));
}

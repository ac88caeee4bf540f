//! Carries a plan out: the journal, then the changes, then a second reading of every port.

use mad::Client;
use model::Fabric;
use model::fabric::{End, PortId};
use rustc_hash::FxHashMap;

use super::journal::{is_disabled, key_of};
use super::quiet::wait_until_quiet;
use super::run::{Attempt, rediscover, run};
use super::{
    Action, ApplyOptions, ChangeError, Ending, Journal, JournalStore, LinkError, Outcome, Plan,
    Progress,
};

/// Goes as far as the first link that fails. Afterwards the journal holds only what was changed.
pub fn apply(
    client: &mut Client,
    fabric: &Fabric,
    plan: &Plan,
    options: ApplyOptions,
    store: &mut dyn JournalStore,
    progress: &mut dyn Progress,
) -> Result<Ending, ChangeError> {
    let mut journal = store.load().map_err(ChangeError::ReadJournal)?;
    // After a crash, undo would also restore the ports that were saved and never reached. So the
    // journal runs only a little ahead: by an eighth, which keeps the number of saves small.
    let (mut ahead, mut saved_batches) = (journal.clone(), 0);
    let attempts = run(client, fabric, plan, options, progress, |batch| {
        if batch < saved_batches {
            return Ok(());
        }
        saved_batches = plan.batches.len().min(batch + 1 + batch / 8);
        for change in plan.batches[batch..saved_batches].iter().flatten() {
            ahead.record(fabric, change, options.date);
        }
        store.save(&ahead)
    })?;

    let written = Vec::from_iter(attempts.into_iter().filter(|it| it.may_have_written));
    written.iter().for_each(|attempt| journal.record(fabric, &attempt.change, options.date));
    store.save(&journal).map_err(ChangeError::Journal)?;
    if written.is_empty() {
        return Ok(Ending::of(progress, true));
    }

    let wrote_masks = written.iter().any(|attempt| attempt.change.writes_masks());
    let is_quiet = !wrote_masks || wait_until_quiet(client, fabric, options.wait, progress)?;
    let after = rediscover(client, fabric)?;
    let reading = SecondReading::new(fabric, &after);
    for attempt in &written {
        if reading.was_overwritten(attempt) {
            progress.finished(&attempt.change, Outcome::Failed(LinkError::Overwritten));
        }
        if is_quiet {
            reading.forget_masks_if_back(attempt, &mut journal);
        }
        reading.update_state(attempt, &mut journal);
    }
    store.save(&journal).map_err(ChangeError::Journal)?;
    Ok(Ending::of(progress, is_quiet))
}

/// What the ports of a plan are like now.
struct SecondReading<'a> {
    planned: &'a Fabric,
    now: &'a Fabric,
    ports: FxHashMap<model::PortKey, PortId>,
}

impl<'a> SecondReading<'a> {
    fn new(planned: &'a Fabric, now: &'a Fabric) -> Self {
        let ports = now.ports().filter_map(|(id, _)| Some((key_of(now, id)?, id))).collect();
        Self { planned, now, ports }
    }

    fn end(&self, planned: PortId) -> Option<End<'a>> {
        Some(self.now.end(*self.ports.get(&key_of(self.planned, planned)?)?))
    }

    fn was_overwritten(&self, attempt: &Attempt) -> bool {
        let mut ends = attempt.change.ends().filter(|end| end.from != end.to);
        !attempt.has_failed()
            && ends.any(|end| {
                let enabled = self.end(end.port).and_then(|now| now.port.enabled);
                enabled.is_some_and(|enabled| enabled != end.to)
            })
    }

    /// A link that has its first masks and rate again needs no undoing.
    fn forget_masks_if_back(&self, attempt: &Attempt, journal: &mut Journal) {
        let is_back = |port| {
            let (Some(entry), Some(now)) = (journal.get(self.planned, port), self.end(port)) else {
                return false;
            };
            let has_its_rate = matches!(attempt.outcome, Outcome::Done(_))
                || self.now.link(now.id).rate() == entry.rate;
            entry.enabled.is_some() && entry.enabled == now.port.enabled && has_its_rate
        };
        if attempt.change.writes_masks() && attempt.change.ends().all(|end| is_back(end.port)) {
            let keys = attempt.change.ends().filter_map(|end| key_of(self.planned, end.port));
            keys.for_each(|key| journal.forget_masks(key));
        }
    }

    /// Forgets a state that is as it first was, and notes the peer that an enabled port has found.
    fn update_state(&self, attempt: &Attempt, journal: &mut Journal) {
        let change = attempt.change;
        let now = self.end(change.near.port).filter(|now| now.port.physical_state.is_some());
        let Some(now) = now else { return };
        let Some(entry) = journal.get(self.now, now.id) else { return };
        let key = entry.key;
        if !matches!(change.action, Action::Enable | Action::Disable) {
            return;
        }
        if entry.disabled == Some(is_disabled(self.now, now.id)) {
            journal.forget_state(key);
        } else if let Some(peer) = now.port.peer.and_then(|peer| key_of(self.now, peer)) {
            journal.set_peer_if_unknown(key, peer);
        }
    }
}

//! Carries a plan out, batch by batch.

use std::io;
use std::time::Duration;

use mad::Client;
use model::Fabric;

use super::batches::has_manager;
use super::handle::Halt;
use super::link::Work;
use super::{ApplyOptions, ChangeError, Journal, LinkChange, Outcome, Plan, Witness};
use crate::dr_paths::DrPaths;

/// Also the wait before the first look, since a port may still read as up just after the Set.
const BETWEEN_LOOKS: Duration = Duration::from_secs(1);

/// Saves how to undo the plan, and carries it out as far as the first link that fails.
pub fn apply(
    client: &mut Client,
    fabric: &Fabric,
    plan: &Plan,
    care: ApplyOptions,
    mut journal: Journal,
    witness: &mut impl Witness,
) -> Result<(), ChangeError> {
    let mut whole = journal.clone();
    plan.changes().for_each(|change| whole.record(fabric, change));
    witness.save(&whole).map_err(ChangeError::Journal)?;

    // What was never started needs no undoing, and neither does what is now as it first was.
    for (change, outcome) in run(client, fabric, plan, care, witness)? {
        journal.record(fabric, &change);
        if matches!(outcome, Outcome::Done(_) | Outcome::NoLink) {
            journal.settle(fabric, &change);
        }
    }
    witness.save(&journal).map_err(ChangeError::Journal)
}

/// The changes that were started, each with its outcome.
pub(super) fn run(
    client: &mut Client,
    fabric: &Fabric,
    plan: &Plan,
    care: ApplyOptions,
    witness: &mut impl Witness,
) -> io::Result<Vec<(LinkChange, Outcome)>> {
    witness.starting(fabric, plan);
    let ways = DrPaths::new(fabric);
    let mut outcomes = Vec::new();
    for batch in &plan.batches {
        let mut has_failed = false;
        run_batch(client, fabric, &ways, batch, care, |change, outcome| {
            has_failed |= matches!(outcome, Outcome::Failed(_));
            witness.finished(change, outcome);
            outcomes.push((*change, outcome));
        })?;
        if has_failed {
            break;
        }
    }
    Ok(outcomes)
}

fn run_batch(
    client: &mut Client,
    fabric: &Fabric,
    ways: &DrPaths,
    batch: &[LinkChange],
    care: ApplyOptions,
    mut finished: impl FnMut(&LinkChange, Outcome),
) -> io::Result<()> {
    let going_down = batch.iter().filter(|change| change.takes_link_down());
    let going_down = Vec::from_iter(going_down.map(|change| change.near.port));
    let around = (!going_down.is_empty()).then(|| DrPaths::avoiding(fabric, &going_down));
    // Only the far end of a link that was forced has no way round.
    let route = |port| around.as_ref().and_then(|ways| ways.to(port)).or_else(|| ways.to(port));

    let mut training = Vec::new();
    for change in batch {
        let work = Work::new(fabric, change, has_manager(fabric), route).map_err(Halt::from);
        let started = work.and_then(|work| {
            let outcome = work.start(client, care.force)?;
            training.extend(outcome.is_none().then_some(work));
            Ok(outcome)
        });
        let outcome = outcome_of(started)?;
        outcome.inspect(|outcome| finished(change, *outcome));
        if matches!(outcome, Some(Outcome::Failed(_))) {
            break;
        }
    }

    let deadline = client.transport.now() + care.wait;
    while !training.is_empty() {
        client.wait_until(client.transport.now() + BETWEEN_LOOKS)?;
        let too_late = client.transport.now() >= deadline;
        for work in std::mem::take(&mut training) {
            match outcome_of(work.look(client, too_late))? {
                Some(outcome) => finished(work.change, outcome),
                None => training.push(work),
            }
        }
    }
    Ok(())
}

fn outcome_of(step: Result<Option<Outcome>, Halt>) -> io::Result<Option<Outcome>> {
    match step {
        Ok(outcome) => Ok(outcome),
        Err(Halt::Link(trouble)) => Ok(Some(Outcome::Failed(trouble))),
        Err(Halt::Transport(error)) => Err(error),
    }
}

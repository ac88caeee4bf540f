//! Sends a plan's changes, batch by batch.

use std::io;
use std::time::Duration;

use mad::Client;
use model::Fabric;
use rustc_hash::FxHashMap;

use super::batches::has_manager;
use super::handle::StepError;
use super::link::LinkSteps;
use super::{ApplyOptions, ChangeError, LinkChange, Outcome, Plan, Progress};
use crate::Detail;
use crate::dr_paths::DrPaths;

/// Also the wait before the first poll, since a port may still read as up just after the Set.
const BETWEEN_POLLS: Duration = Duration::from_secs(1);

/// A change that was begun.
#[derive(Clone, Copy)]
pub(super) struct Attempt {
    pub change: LinkChange,
    pub outcome: Outcome,
    /// False if it was given up before its first Set.
    pub may_have_written: bool,
}

impl Attempt {
    pub fn has_failed(&self) -> bool {
        matches!(self.outcome, Outcome::Failed(_))
    }
}

/// Runs the batches until a link fails or the user interrupts. `prepare` saves the journal for the
/// batch of that index.
pub(super) fn run(
    client: &mut Client,
    fabric: &Fabric,
    plan: &Plan,
    options: ApplyOptions,
    progress: &mut dyn Progress,
    mut prepare: impl FnMut(usize) -> io::Result<()>,
) -> Result<Vec<Attempt>, ChangeError> {
    progress.starting(fabric, plan);
    let paths = DrPaths::new(fabric);
    let (mut attempts, mut has_failed) = (Vec::new(), false);
    for (index, batch) in plan.batches.iter().enumerate() {
        if has_failed || progress.is_interrupted() {
            break;
        }
        prepare(index).map_err(ChangeError::Journal)?;
        run_batch(client, fabric, &paths, batch, options, |attempt| {
            has_failed |= attempt.has_failed();
            progress.finished(&attempt.change, attempt.outcome);
            attempts.push(attempt);
        })?;
    }
    Ok(attempts)
}

fn run_batch(
    client: &mut Client,
    fabric: &Fabric,
    paths: &DrPaths,
    batch: &[LinkChange],
    options: ApplyOptions,
    mut finished: impl FnMut(Attempt),
) -> io::Result<()> {
    let going_down = batch.iter().filter(|change| change.takes_link_down());
    let going_down = Vec::from_iter(going_down.map(|change| change.near.port));
    let around = (!going_down.is_empty()).then(|| DrPaths::avoiding(fabric, &going_down));
    // Only the far end of a link that was forced has no path around it.
    let path = |port| around.as_ref().and_then(|paths| paths.to(port)).or_else(|| paths.to(port));

    let mut training = Vec::new();
    for change in batch {
        let checked = LinkSteps::checked(client, fabric, change, has_manager(fabric), path);
        let may_have_written = checked.is_ok();
        let started = checked.and_then(|steps| {
            let outcome = steps.start(client, options.force)?;
            if outcome.is_none() {
                training.push(steps);
            }
            Ok(outcome)
        });
        if let Some(outcome) = outcome_of(started)? {
            let attempt = Attempt { change: *change, outcome, may_have_written };
            finished(attempt);
            if attempt.has_failed() {
                break;
            }
        }
    }

    let deadline = client.transport.now() + options.wait;
    while !training.is_empty() {
        client.wait_until(client.transport.now() + BETWEEN_POLLS)?;
        let too_late = client.transport.now() >= deadline;
        for steps in std::mem::take(&mut training) {
            match outcome_of(steps.poll(client, too_late))? {
                Some(outcome) => {
                    finished(Attempt { change: *steps.change, outcome, may_have_written: true });
                }
                None => training.push(steps),
            }
        }
    }
    Ok(())
}

fn outcome_of(step: Result<Option<Outcome>, StepError>) -> io::Result<Option<Outcome>> {
    match step {
        Ok(outcome) => Ok(outcome),
        Err(StepError::Link(error)) => Ok(Some(Outcome::Failed(error))),
        Err(StepError::Transport(error)) => Err(error),
    }
}

/// Reads every port again. The nodes keep the names that a name map gave them.
pub(super) fn rediscover(client: &mut Client, old: &Fabric) -> Result<Fabric, ChangeError> {
    let aliases: FxHashMap<_, _> = old.nodes.iter().map(|node| (node.guid, &node.alias)).collect();
    let mut fabric = crate::discover(client, Detail::Masks)?.fabric;
    for node in &mut fabric.nodes {
        node.alias = aliases.get(&node.guid).and_then(|alias| (*alias).clone());
    }
    Ok(fabric)
}

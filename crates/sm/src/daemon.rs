//! Runs a manager in real time, and lets other threads watch it and give it commands.

use std::collections::VecDeque;
use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use checks::{Expectations, Finding, Wording};
use fabric::Subnet;
use jiff::Timestamp;
use mad::Transport;
use model::Fabric;
use model::fabric::Problem;
use schema::sm::{Status, Sweep};
use tracing::{info, warn};

use crate::context::Event;
use crate::manager::{Command, Manager};
use crate::takeover::{Outcome, Refusal};
use crate::view::View;

/// How often commands are taken, and the status is published.
const TICK: Duration = Duration::from_millis(20);
/// Others wait no longer for it to settle again.
const LONGEST_CHANGE: Duration = Duration::from_secs(10);
const MAX_SWEEPS: usize = 50;
/// For a reader that does not come.
const MAX_EVENTS: usize = 1000;
/// With no arrival for this long, no reply is on its way.
const QUIET: Duration = Duration::from_millis(50);

#[derive(Clone, Default)]
pub struct Handle {
    published: Arc<Mutex<Published>>,
    pub stop: Arc<AtomicBool>,
}

#[derive(Default)]
struct Published {
    status: Status,
    sweeps: VecDeque<Sweep>,
    events: VecDeque<Event>,
    view: Option<Arc<View>>,
    /// It rises whenever the view or the problems change.
    version: u64,
    problems: Arc<[Problem]>,
    /// When it was last settled, or standing by.
    settled_at: Option<Instant>,
    is_settled: bool,
    commands: Vec<Command>,
}

impl Handle {
    fn lock(&self) -> MutexGuard<'_, Published> {
        self.published.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn status(&self) -> Status {
        let published = self.lock();
        Status { sweeps: published.sweeps.iter().cloned().collect(), ..published.status.clone() }
    }

    /// Whether it has yet to bring the subnet up, or is in the midst of following a change.
    pub fn is_busy(&self) -> bool {
        let published = self.lock();
        !published.is_settled && published.settled_at.is_none_or(|at| at.elapsed() < LONGEST_CHANGE)
    }

    pub fn command(&self, command: Command) {
        self.lock().commands.push(command);
    }

    /// Those since the last call, the oldest first.
    pub fn take_events(&self) -> Vec<Event> {
        self.lock().events.drain(..).collect()
    }

    /// Of [`Handle::subnet`] and [`Handle::problems`]. `None` unless it is master.
    pub fn version(&self) -> Option<u64> {
        let published = self.lock();
        published.view.as_ref().map(|_| published.version)
    }

    /// With itself and the other managers, as a walk would have found them.
    pub fn subnet(&self) -> Option<Subnet> {
        let view = self.lock().view.clone()?;
        let status = self.status();
        let mut subnet = view.subnet.clone();
        let others = status.managers.iter().map(|it| (Some(it.guid), it.state));
        let managers = [(status.guid, Some(status.state))].into_iter().chain(others);
        let managers = managers.filter_map(|(guid, state)| {
            let is_master = state.map(|state| state == schema::sm::State::Master);
            Some(model::fabric::SubnetManager { port: view.with_guid(guid?)?.id, is_master })
        });
        subnet.fabric.walk.get_or_insert_default().subnet_managers = managers.collect();
        Some(subnet)
    }

    pub fn problems(&self) -> Arc<[Problem]> {
        self.lock().problems.clone()
    }

    /// What keeps parts of the subnet down. Empty unless it is master.
    pub fn findings(&self) -> Vec<Finding> {
        self.subnet().map(|it| findings(&it.fabric, &self.problems())).unwrap_or_default()
    }

    fn exchange(&self, manager: &mut Manager) {
        let (events, problems, view) = (manager.take_events(), manager.problems(), manager.view());
        let mut published = self.lock();
        let is_new = |problem: &&Problem| !published.problems.contains(problem);
        for Problem { port, evidence, .. } in problems.iter().filter(is_new) {
            warn!("{}:{}: {evidence}", port.guid, port.port);
        }
        for event in events {
            match &event {
                Event::State(_, sentence) => info!("the subnet manager {sentence}"),
                Event::Sweep(sweep) => {
                    info!("{}", sweep.sentence());
                    published.sweeps.push_front(sweep.clone());
                    published.sweeps.truncate(MAX_SWEEPS);
                }
            }
            if published.events.len() < MAX_EVENTS {
                published.events.push_back(event);
            }
        }
        let address = |view: &Option<Arc<View>>| view.as_ref().map(Arc::as_ptr);
        let status = manager.status();
        let has_changed = address(&view) != address(&published.view)
            || problems != published.problems
            || status.managers != published.status.managers;
        published.is_settled = status.is_settled || status.state == schema::sm::State::Standby;
        if published.is_settled {
            published.settled_at = Some(Instant::now());
        }
        published.version += u64::from(has_changed);
        (published.status, published.problems, published.view) = (status, problems, view);
        let commands = std::mem::take(&mut published.commands);
        drop(published);
        manager.set_date(Timestamp::now());
        commands.into_iter().for_each(|command| manager.command(command));
    }
}

impl Outcome {
    pub fn findings(&self) -> Vec<Finding> {
        findings(&self.fabric, &self.problems)
    }
}

/// The manager's own problems, and the nodes that it cannot reach or tell apart.
fn findings(fabric: &Fabric, problems: &[Problem]) -> Vec<Finding> {
    let mut cases = checks::fabric::judge_topology(fabric, fabric, &Expectations::default());
    cases.retain(checks::fabric::keeps_nodes_down);
    cases.extend(checks::fabric::judge_problems(fabric, problems));
    let findings = checks::fold(&cases, &Wording::of(fabric));
    checks::Judgement { findings, not_checked: Vec::new() }.ranked().findings
}

/// Runs until the manager ends by itself, or gives `None` when it is stopped.
pub fn run(
    mut manager: Manager,
    port: &mut dyn Transport,
    handle: &Handle,
) -> io::Result<Option<Result<Outcome, Refusal>>> {
    let mut ending = None;
    manager.set_date(Timestamp::now());
    while ending.is_none() && !handle.stop.load(Ordering::Relaxed) {
        let tick = port.now() + TICK;
        while ending.is_none() && port.now() < tick {
            manager.turn(port, tick)?;
            ending = manager.take_ending();
        }
        handle.exchange(&mut manager);
    }
    // ibsim's library crashes on a reply that comes after its port is closed.
    let end = port.now() + QUIET * 10;
    while port.now() < end && port.receive(port.now() + QUIET)?.is_some() {}
    Ok(ending)
}

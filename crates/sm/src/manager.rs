//! The manager from outside: arrivals and time go in, and MADs come out.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Poll, Waker};
use std::time::Duration;

use import::fabric::partitions_conf::Rule;
use jiff::Timestamp;
use mad::wire::{Attribute, Class, Method, Notice, SmInfo, Status};
use mad::{Arrival, DrPath, Incoming, Transmit, Transport};
use model::Lid;
use model::fabric::Problem;
use schema::sm::State;

use crate::context::{Context, Event, SaveLids, Shared};
use crate::partitions::Partitions;
use crate::sa::Situation;
use crate::schedule::Trigger;
use crate::takeover::{Outcome, Refusal};
use crate::view::View;
use crate::{Config, election, sm_info};

type Task = Pin<Box<dyn Future<Output = Result<Outcome, Refusal>>>>;

#[derive(Debug, Clone)]
pub enum Command {
    /// Walk the whole subnet.
    Resweep,
    LightSweep,
    /// Compute new tables.
    Reroute,
    Priority(u8),
    Partitions(Vec<Rule>),
}

pub struct Manager {
    cx: Context,
    task: Option<Task>,
    ending: Option<Result<Outcome, Refusal>>,
}

impl Manager {
    pub fn new(config: Config, save_lids: SaveLids, now: Duration) -> Self {
        let cx = Context::new(config, save_lids, now);
        let task: Task = Box::pin(election::run(cx.clone()));
        let mut manager = Self { cx, task: Some(task), ending: None };
        manager.handle(None, now);
        manager
    }

    /// Sends all that is due, and takes what arrives by `deadline`.
    pub fn turn(&mut self, port: &mut dyn Transport, deadline: Duration) -> io::Result<()> {
        if std::mem::take(&mut self.cx.shared().wants_claim) {
            port.claim_as_manager()?;
        }
        while let Some(Transmit { to, mad, timeout }) = self.poll_transmit(port.now()) {
            port.send(&to, &mad, timeout)?;
        }
        let arrival = port.receive(self.poll_at().min(deadline))?;
        self.handle(arrival, port.now());
        Ok(())
    }

    pub fn poll_transmit(&mut self, now: Duration) -> Option<Transmit> {
        self.cx.wire.inner().engine.poll_transmit(now)
    }

    /// When [`Manager::handle`] must be called, if nothing arrives before.
    pub fn poll_at(&self) -> Duration {
        let wire = self.cx.wire.inner();
        wire.engine.poll_at().into_iter().chain(wire.wake_at).min().unwrap_or(Duration::MAX)
    }

    /// `None` says that nothing has arrived until now.
    pub fn handle(&mut self, arrival: Option<Arrival>, now: Duration) {
        self.cx.wire.inner().now = now;
        self.cx.wire.inner().engine.handle(arrival, now);
        loop {
            let event = self.cx.wire.inner().engine.poll_event();
            match event {
                Some(mad::Event::Request(request)) => self.answer(request),
                Some(mad::Event::Completed(done)) if self.cx.shared().sa.is_report(done.id) => {}
                Some(mad::Event::Completed(done)) => {
                    self.cx.wire.inner().completions.push_back(done)
                }
                None => break,
            }
        }
        self.advance();
    }

    pub fn command(&mut self, command: Command) {
        let trigger = match command {
            Command::Resweep => Trigger::Resweep,
            Command::LightSweep => Trigger::Light,
            Command::Reroute => Trigger::Reroute,
            Command::Priority(priority) => {
                self.cx.shared().priority = priority;
                Trigger::Managers
            }
            Command::Partitions(rules) => {
                let partitions =
                    Partitions::new(Some(&rules), self.cx.config.keys.allow_both_pkeys);
                self.cx.shared().partitions = Arc::new(partitions);
                Trigger::Partitions
            }
        };
        self.cx.shared().schedule.add(trigger, self.cx.wire.now());
        self.advance();
    }

    /// How a dry run or a single sweep has ended, or why the manager will not run. It is given once.
    pub fn take_ending(&mut self) -> Option<Result<Outcome, Refusal>> {
        self.ending.take()
    }

    pub fn take_events(&mut self) -> Vec<Event> {
        std::mem::take(&mut self.cx.shared().events)
    }

    /// Tells it the date, for its events.
    pub fn set_date(&mut self, date: Timestamp) {
        self.cx.shared().date = (date, self.cx.wire.now());
    }

    /// Without the sweeps, which [`Manager::take_events`] gives.
    pub fn status(&self) -> schema::sm::Status {
        let (stats, shared) = (self.cx.wire.inner().engine.stats(), self.cx.shared());
        let view = shared.view.as_deref();
        schema::sm::Status {
            state: shared.state,
            priority: shared.priority,
            guid: shared.guid,
            lid: view.and_then(View::own).map(|own| own.lid),
            managers: shared.peers.iter().map(|peer| peer.describe(self.cx.sm_key())).collect(),
            ports: view.map_or(0, |view| view.ends.len()),
            multicast_groups: shared.sa.groups.len(),
            is_settled: shared.is_settled,
            totals: schema::sm::Totals { mads: stats.sent, lost_mads: stats.lost, ..shared.totals },
            sweeps: Vec::new(),
        }
    }

    pub fn problems(&self) -> Arc<[Problem]> {
        self.cx.shared().problems.clone()
    }

    pub(crate) fn view(&self) -> Option<Arc<View>> {
        self.cx.shared().view.clone()
    }

    fn advance(&mut self) {
        self.cx.wire.inner().wake_at = None;
        let Some(task) = &mut self.task else { return };
        let mut context = std::task::Context::from_waker(Waker::noop());
        if let Poll::Ready(ending) = task.as_mut().poll(&mut context) {
            (self.task, self.ending) = (None, Some(ending));
        }
        let reports = self.cx.shared().sa.take_reports();
        for (subscriber, report) in reports {
            let id = self.cx.wire.inner().engine.submit(report);
            self.cx.shared().sa.sent_report(id, subscriber);
        }
    }

    fn answer(&mut self, request: Incoming) {
        let header = request.mad.header();
        let reply = match (header.class, header.method, header.attribute) {
            (Class::Administration, ..) => self.answer_sa(&request),
            (Class::LidRouted, Method::Trap, Notice::ID) => {
                self.follow_trap(request.from.lid, request.mad.attribute());
                Some(request.mad.response(Status::OK))
            }
            (class, Method::Get | Method::Set, SmInfo::ID) if class.is_smp() => {
                self.notice_asker(&request);
                sm_info::answer(&self.cx, &request).map(|(reply, restarts)| {
                    if restarts {
                        self.restart();
                    }
                    reply
                })
            }
            (_, Method::Get | Method::Set, _) => Some(request.mad.response(Status::UNSUPPORTED)),
            _ => None,
        };
        if let Some(reply) = reply {
            self.cx.wire.inner().engine.reply(request.from, reply);
        }
    }

    fn restart(&mut self) {
        let wire = &mut *self.cx.wire.inner();
        wire.engine.cancel_all();
        wire.completions.clear();
        self.cx.shared().sa.forget_reports();
        self.task = Some(Box::pin(election::run(self.cx.clone())));
    }

    fn answer_sa(&self, request: &Incoming) -> Option<mad::Mad> {
        let (now, ours) = (self.cx.wire.now(), self.cx.sm_info());
        let Shared { view, sa, peers, totals, schedule, .. } = &mut *self.cx.shared();
        let (view, keys) = (view.as_deref()?, &self.cx.config.keys);
        let reply = sa.answer(&Situation { view, keys, ours, peers, now }, request)?;
        let status = reply.header().status;
        totals.sa_requests += 1;
        totals.sa_refusals += u64::from(![Status::OK, Status::NO_RECORDS].contains(&status));
        if sa.groups.has_changes() {
            schedule.add_multicast(now);
        }
        Some(reply)
    }

    /// A manager that the master does not know of may have no way to send it a trap.
    fn notice_asker(&self, request: &Incoming) {
        let (now, shared) = (self.cx.wire.now(), &mut *self.cx.shared());
        let Some((view, back)) = shared.view.as_ref().zip(sm_info::way_back(&request.mad)) else {
            return;
        };
        let trigger = match view.end_of(&back) {
            Some(Ok(end))
                if back != DrPath::HERE
                    && shared.peers.iter().all(|peer| peer.guid != end.guid) =>
            {
                Trigger::Port(end.lid)
            }
            Some(Err(switch)) => Trigger::Links(switch.lid),
            _ => return,
        };
        shared.schedule.add_trap(trigger, now);
    }

    fn follow_trap(&self, from: Lid, notice: Notice) {
        let (now, shared) = (self.cx.wire.now(), &mut *self.cx.shared());
        shared.totals.traps += 1;
        if shared.state != State::Master {
            return;
        }
        if let Some(view) = &shared.view {
            shared.sa.forward(view, from, notice);
        }
        let Some(lid) = notice.lid() else { return };
        let is_known = shared.view.as_ref().is_none_or(|view| view.with_lid(lid).is_some());
        let trigger = match notice.trap {
            _ if !is_known => Trigger::Light,
            Notice::LINK_STATE_CHANGE => Trigger::Links(lid),
            _ => Trigger::Port(lid),
        };
        shared.schedule.add_trap(trigger, now);
    }
}

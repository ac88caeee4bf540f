//! Sweeps on time, and between sweeps does what other threads ask. Only this thread sends MADs.

use std::io;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use tracing::{info, warn};

use crate::console::{Execute, Socket};
use crate::request::Message;
use crate::store::lock;
use crate::{ConsoleRequest, Handle, Monitor, NotSaved, Source, SweepError};

/// How often a subnet manager is asked for news, and the least time between sweeps for its changes.
const MANAGER_POLL: Duration = Duration::from_millis(250);
const BETWEEN_EARLY_SWEEPS: Duration = Duration::from_secs(5);

#[derive(Debug, thiserror::Error)]
pub enum RunError {
    #[error(transparent)]
    Sweep(#[from] SweepError),
    #[error("{0}. What was counted since the last save is lost, unless the ports still hold it")]
    NotSaved(NotSaved),
}

pub struct Daemon<S> {
    monitor: Monitor<S>,
    handle: Handle,
    messages: Receiver<Message>,
    console: Option<Socket>,
    /// When the last sweep began.
    swept_at: Option<Instant>,
    /// Of the subnet manager's picture, at that time.
    swept_version: Option<u64>,
}

impl<S: Source> Daemon<S> {
    /// `stop` is set by [`Handle::stop`], for the source to see.
    pub fn new(monitor: Monitor<S>, stop: Arc<AtomicBool>) -> Self {
        let (sender, messages) = mpsc::channel();
        let published = Arc::new(Mutex::new((Arc::new(monitor.view()), monitor.status.clone())));
        let (store, traces) = (monitor.store().clone(), Arc::default());
        let manager = monitor.source.manager().cloned();
        let handle = Handle {
            published,
            store,
            messages: sender,
            stop,
            manager,
            traces,
            inspections: Arc::default(),
        };
        Self { monitor, handle, messages, console: None, swept_at: None, swept_version: None }
    }

    pub fn handle(&self) -> Handle {
        self.handle.clone()
    }

    /// Takes console commands in the state folder, for as long as the daemon runs.
    pub fn open_console(&mut self, state: &Path, execute: Execute) -> io::Result<()> {
        self.console = Some(Socket::open(state, execute)?);
        Ok(())
    }

    /// Runs until it is stopped, or until MADs can no longer be sent. It fails if it then cannot save.
    pub fn run(mut self) -> Result<(), RunError> {
        let mut result = Ok(());
        while result.is_ok() && !self.is_stopping() {
            result = self.step();
        }
        let saved = self.monitor.save_before_stopping();
        lock(&self.handle.store).close();
        if !self.is_stopping() {
            result?;
        }
        saved.map_err(RunError::NotSaved)
    }

    fn is_stopping(&self) -> bool {
        self.handle.stop.load(Ordering::Relaxed)
    }

    /// Waits for the next sweep or request. Each has its turn, however many of the other are due.
    fn step(&mut self) -> Result<(), SweepError> {
        let poll = self.handle.manager.as_ref().map(|_| Instant::now() + MANAGER_POLL);
        let message = match self.next_sweep().into_iter().chain(poll).min() {
            Some(due) => self.messages.recv_timeout(due.saturating_duration_since(Instant::now())),
            None => self.messages.recv().map_err(RecvTimeoutError::from),
        };
        for message in Vec::from_iter(message.into_iter().chain(self.messages.try_iter())) {
            match message {
                Message::ConsoleRequest(request, done) => {
                    let result = self.execute(request)?;
                    // Whoever asked need not have waited.
                    let _ = done.send(result);
                }
                Message::Trace(request) => request.answer(&mut self.monitor.source),
                Message::Inspect(inspection) => {
                    let (view, into) = (self.handle.view(), &self.handle.inspections);
                    if let Some(client) = self.monitor.source.client() {
                        inspection.carry_out(client, &view.topology, into)?;
                    }
                }
                Message::Wake => {}
            }
        }
        self.monitor.record_manager_events();
        match self.next_sweep() {
            Some(due) if due <= Instant::now() && !self.is_stopping() => self.sweep(),
            _ => Ok(()),
        }
    }

    fn next_sweep(&self) -> Option<Instant> {
        let mut sweep_time = self.monitor.settings().perfmgr.sweep_time;
        if let Some(manager) = &self.handle.manager {
            // A subnet that is half up would give findings that are none.
            if manager.is_busy() {
                return None;
            } else if manager.version() != self.swept_version {
                sweep_time = sweep_time.min(BETWEEN_EARLY_SWEEPS);
            }
        }
        let due = self.swept_at.map_or_else(Instant::now, |last| last + sweep_time);
        self.monitor.status.enabled.then_some(due)
    }

    /// The outer error ends the daemon, and the inner one is for whoever asked.
    fn execute(&mut self, request: ConsoleRequest) -> Result<Result<(), NotSaved>, SweepError> {
        let (monitor, mut result) = (&mut self.monitor, Ok(()));
        match request {
            ConsoleRequest::Sweep => return self.sweep().map(Ok),
            ConsoleRequest::Enable(enabled) => monitor.status.enabled = enabled,
            ConsoleRequest::Configure(change) => {
                let mut settings = monitor.settings().clone();
                change(&mut settings);
                monitor.configure(settings);
            }
            ConsoleRequest::Accept(names, reply) => {
                let accepted = monitor.accept(&names);
                if accepted.is_ok() {
                    self.sweep()?;
                }
                let _ = reply.send(accepted);
                return Ok(self.monitor.save());
            }
            ConsoleRequest::ZeroTotals => result = monitor.zero_totals(Timestamp::now()),
            ConsoleRequest::ForgetInactive => result = monitor.forget_inactive(),
            ConsoleRequest::ForgetRedirections(only) => {
                if let Some(redirections) = monitor.source.redirections() {
                    redirections
                        .retain(|lid, _| only.as_ref().is_some_and(|only| !only.contains(lid)));
                }
            }
            ConsoleRequest::ListRedirections(list) => {
                let _ = list.send(monitor.source.redirections().cloned().unwrap_or_default());
            }
        }
        self.publish();
        Ok(result)
    }

    fn sweep(&mut self) -> Result<(), SweepError> {
        let started = *self.swept_at.insert(Instant::now());
        self.swept_version = self.handle.manager.as_ref().and_then(sm::Handle::version);
        lock(&self.handle.published).1.sweeping = true;
        let last_error = self.monitor.status.sweep_error.clone();
        match self.monitor.sweep(Timestamp::now()) {
            Err(error @ SweepError::Transport(_)) => return Err(error),
            Err(error) => {
                if last_error != self.monitor.status.sweep_error {
                    warn!("the sweep failed, and will be tried again: {error}");
                }
                // The last good view stays. What this sweep did read is not saved yet.
                if let Some(view) = self.monitor.with_findings(&self.handle.view()) {
                    // The status tells of a failure.
                    let _ = self.monitor.save();
                    lock(&self.handle.published).0 = Arc::new(view);
                }
                lock(&self.handle.published).1 = self.monitor.status.clone();
                return Ok(());
            }
            Ok(()) => {}
        }
        let (took, allowed) = (started.elapsed(), self.monitor.settings().perfmgr.sweep_time);
        let status = &mut self.monitor.status;
        if took > allowed {
            status.overruns += 1;
            warn!("the sweep took {took:.2?} of its {allowed:?}, so the next one starts late");
        }
        if let Some(sweep) =
            status.last_sweep.filter(|_| status.sweeps == 1 || last_error.is_some())
        {
            info!("read {} in {took:.2?}", model::text::count(sweep.ports, "port"));
        }
        self.publish();
        self.monitor.after_sweep();
        Ok(())
    }

    fn publish(&mut self) {
        if self.monitor.status.sweep_error.is_some() {
            // The status tells of a failure.
            let _ = self.monitor.save();
        }
        if let Some(console) = &mut self.console
            && lock(&self.handle.store).holds_folder()
            && let Err(error) = console.reopen_if_removed()
        {
            warn!("cannot open the console's socket again: {error}");
        }
        let new = (Arc::new(self.monitor.view()), self.monitor.status.clone());
        let old = std::mem::replace(&mut *lock(&self.handle.published), new);
        // Outside the lock: it can be a hundred megabytes.
        drop(old);
    }
}

//! How other threads read a running daemon, and give it orders.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Mutex};

use checks::FabricPort;
use mad::Address;
use model::Lid;

use crate::path::{Inquiry, RateLimiter};
use crate::store::lock;
use crate::{About, Burst, Event, Point, Settings, Status, Store, StoreError, View};

pub enum ConsoleRequest {
    /// Sweep now, even while sweeps are disabled.
    Sweep,
    Enable(bool),
    Configure(Box<dyn FnOnce(&mut Settings) + Send>),
    ZeroTotals,
    ForgetInactive,
    /// Those of these LIDs, or all.
    ForgetRedirections(Option<Vec<Lid>>),
    ListRedirections(Sender<BTreeMap<Lid, Address>>),
}

#[derive(Debug, thiserror::Error)]
#[error("the daemon is stopping")]
pub struct Stopped;

pub(crate) enum Message {
    /// The sender is told once the order has been carried out.
    ConsoleRequest(ConsoleRequest, Sender<()>),
    Trace(Inquiry),
    Wake,
}

/// The way to a running daemon, for any thread.
#[derive(Clone)]
pub struct Handle {
    pub(crate) published: Arc<Mutex<(Arc<View>, Status)>>,
    pub(crate) store: Arc<Mutex<Store>>,
    pub(crate) messages: Sender<Message>,
    pub(crate) stop: Arc<AtomicBool>,
    pub(crate) traces: Arc<Mutex<RateLimiter>>,
}

impl Handle {
    pub fn view(&self) -> Arc<View> {
        lock(&self.published).0.clone()
    }

    pub fn status(&self) -> Status {
        lock(&self.published).1.clone()
    }

    /// The oldest first. This and the next two block while a sweep is being saved.
    pub fn history(&self, port: FabricPort) -> Result<Vec<Point>, StoreError> {
        lock(&self.store).history(port)
    }

    /// The newest first.
    pub fn bursts(&self, port: FabricPort) -> Result<Vec<Burst>, StoreError> {
        lock(&self.store).bursts(port)
    }

    /// The newest first.
    pub fn events(&self, about: About, limit: usize) -> Result<Vec<Event>, StoreError> {
        lock(&self.store).events(about, limit)
    }

    /// Returns when it is done and its result is served, which is after any sweep under way.
    pub fn order(&self, order: ConsoleRequest) -> Result<(), Stopped> {
        let (done, wait) = mpsc::channel();
        self.messages.send(Message::ConsoleRequest(order, done)).map_err(|_| Stopped)?;
        wait.recv().map_err(|_| Stopped)
    }

    pub fn stop(&self) {
        self.stop.store(true, Ordering::Relaxed);
        // It may have stopped already.
        let _ = self.messages.send(Message::Wake);
    }
}

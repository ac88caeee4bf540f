//! How other threads read a running daemon, and send it requests.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use checks::FabricPort;
use checks::fabric::path::PathReport;
use model::Fabric;
use tokio::sync::oneshot;

use crate::blocking::in_turn;
use crate::inspection::{Inspected, Inspection, Inspections, Modules, RouteLoads};
use crate::path::report;
use crate::request::{
    ConsoleRequest, Message, PathError, RateLimiter, RequestError, Stopped, TraceRequest,
};
use crate::store::lock;
use crate::{About, Burst, Event, EventFilter, Events, Point, Status, Store, StoreError, View};

/// The way to a running daemon, for any thread.
#[derive(Clone)]
pub struct Handle {
    pub(crate) published: Arc<Mutex<(Arc<View>, Status)>>,
    pub(crate) store: Arc<Mutex<Store>>,
    pub(crate) messages: Sender<Message>,
    pub(crate) stop: Arc<AtomicBool>,
    /// The subnet manager that runs in the same process.
    pub manager: Option<sm::Handle>,
    pub(crate) traces: Arc<Mutex<RateLimiter>>,
    pub(crate) inspections: Arc<Mutex<Inspections>>,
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
        lock(&self.store).read(|store| store.history(port))
    }

    /// The newest first.
    pub fn bursts(&self, port: FabricPort) -> Result<Vec<Burst>, StoreError> {
        lock(&self.store).read(|store| store.bursts(port))
    }

    /// The newest first.
    pub fn events(&self, about: About, limit: usize) -> Result<Vec<Event>, StoreError> {
        lock(&self.store).read(|store| store.events(about, limit))
    }

    pub fn search_events(&self, filter: &EventFilter) -> Result<Events, StoreError> {
        lock(&self.store).read(|store| store.search_events(filter))
    }

    /// Returns when it is done and its result is served, which is after any sweep under way.
    pub fn request(&self, request: ConsoleRequest) -> Result<(), RequestError> {
        let (done, wait) = mpsc::channel();
        self.messages.send(Message::ConsoleRequest(request, done)).map_err(|_| Stopped)?;
        wait.recv().map_err(|_| Stopped)?.map_err(RequestError::NotSaved)
    }

    /// The ends are as `ibscope path` takes them. It waits for any sweep that is under way.
    pub async fn path(&self, from: &str, to: &str) -> Result<PathReport, PathError> {
        lock(&self.traces).admit(Instant::now())?;
        let (fabric, (reply, trace)) = (self.view().topology.live.clone(), oneshot::channel());
        let request =
            TraceRequest { fabric: fabric.clone(), ends: [from.into(), to.into()], reply };
        self.messages.send(Message::Trace(request)).map_err(|_| Stopped)?;
        let trace = trace.await.map_err(|_| Stopped)?.ok_or(PathError::NoSubnet)??;
        let daemon = self.clone();
        Ok(in_turn(move || report(Fabric::clone(&fabric), &trace, &daemon.view())).await)
    }

    /// `None` until the tables have been read, which the first call starts.
    pub fn route_loads(&self) -> Option<Arc<Inspected<RouteLoads>>> {
        let version = self.view().topology.version;
        lock(&self.inspections).routes(version, |it| self.inspect(it))
    }

    /// The same for the modules at both ends of a port's link.
    pub fn modules(&self, port: FabricPort) -> Option<Arc<Inspected<Modules>>> {
        lock(&self.inspections).modules(port, |it| self.inspect(it))
    }

    fn inspect(&self, inspection: Inspection) {
        // It may have stopped.
        let _ = self.messages.send(Message::Inspect(inspection));
    }

    pub fn stop(&self) {
        self.stop.store(true, Ordering::Relaxed);
        // It may have stopped already.
        let _ = self.messages.send(Message::Wake);
    }
}

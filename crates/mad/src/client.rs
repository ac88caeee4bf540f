//! Runs the engine over a transport.

use std::collections::{BTreeMap, VecDeque};
use std::io;
use std::time::Duration;

use model::Lid;

use crate::wire::Attribute;
use crate::{
    Address, Answer, Batch, Completion, Engine, Event, Failure, Query, Settings, Stats, Transport,
};

/// Requests from others that come during a blocking call are dropped past this many.
const MAX_SET_ASIDE: usize = 4096;

/// A `&mut Client<T>` can be passed wherever a `&mut Client` is wanted.
pub struct Client<T: ?Sized = dyn Transport> {
    pub engine: Engine,
    /// Events that came during a blocking call and were not its own.
    set_aside: VecDeque<Event>,
    watcher: Box<dyn FnMut(Stats) + Send>,
    /// The local port, such as `mlx5_0:1`, where it is a real one.
    pub port_name: Option<String>,
    pub transport: T,
}

impl<T: Transport> Client<T> {
    pub fn new(transport: T, settings: Settings) -> Self {
        let (engine, watcher) = (Engine::new(settings), Box::new(|_| {}));
        Self { engine, set_aside: VecDeque::new(), watcher, port_name: None, transport }
    }
}

impl<T: Transport + ?Sized> Client<T> {
    /// Sends and receives until there is an event, or until `deadline` on the transport's clock.
    pub fn poll(&mut self, deadline: Duration) -> io::Result<Option<Event>> {
        match self.set_aside.pop_front() {
            Some(event) => Ok(Some(event)),
            None => self.next_event(deadline),
        }
    }

    /// Sends all that the windows allow, and waits for nothing.
    pub fn flush(&mut self) -> io::Result<()> {
        let now = self.transport.now();
        while let Some(out) = self.engine.poll_transmit(now) {
            self.transport.send(&out.to, &out.mad, out.timeout)?;
        }
        Ok(())
    }

    /// Blocks for the next completion, and gives it to `take`. What `take` hands back, and every
    /// request from another port, is kept for [`Client::poll`]. If the transport fails, all
    /// requests are cancelled.
    pub fn complete_one(
        &mut self,
        take: impl FnOnce(&mut Engine, Completion) -> Option<Completion>,
    ) -> io::Result<()> {
        loop {
            let has_requests = !self.engine.is_idle();
            let event = match self.engine.poll_event() {
                None if has_requests => self.next_event(Duration::MAX),
                None => Err(io::Error::other("no request is waiting for an answer")),
                event => Ok(event),
            };
            match event.inspect_err(|_| self.engine.cancel_all())? {
                Some(Event::Completed(completion)) => {
                    let other = take(&mut self.engine, completion);
                    self.set_aside.extend(other.map(Event::Completed));
                    return Ok(());
                }
                request => self.keep_for_later(request),
            }
        }
    }

    /// Answers every query, in the order given. An error means that the transport itself failed.
    pub fn ask<About, A: Attribute>(
        &mut self,
        queries: impl IntoIterator<Item = (About, Query<A>)>,
    ) -> io::Result<Vec<Answer<About, A>>> {
        let mut batch = Batch::submit(&mut self.engine, queries);
        while !batch.is_done() {
            self.complete_one(|_, completion| batch.take(completion))?;
        }
        Ok(batch.into_answers())
    }

    pub fn ask_one<A: Attribute>(&mut self, query: Query<A>) -> io::Result<Result<A, Failure>> {
        Ok(self.ask([((), query)])?.remove(0).result)
    }

    /// Lets time pass on the transport's clock.
    pub fn wait_until(&mut self, deadline: Duration) -> io::Result<()> {
        while self.transport.now() < deadline {
            let event = self.next_event(deadline)?;
            self.keep_for_later(event);
        }
        Ok(())
    }

    pub fn configure(&mut self, settings: Settings) {
        self.engine.configure(settings);
    }

    pub fn settings(&self) -> Settings {
        self.engine.settings()
    }

    pub fn stats(&self) -> Stats {
        self.engine.stats()
    }

    /// Has `watcher` told of every change in the counts, to show progress.
    pub fn watch(&mut self, watcher: impl FnMut(Stats) + Send + 'static) {
        self.watcher = Box::new(watcher);
    }

    pub fn redirections(&mut self) -> &mut BTreeMap<Lid, Address> {
        &mut self.engine.redirections
    }

    fn keep_for_later(&mut self, event: Option<Event>) {
        let is_full = self.set_aside.len() >= MAX_SET_ASIDE;
        self.set_aside.extend(event.filter(|it| !is_full || matches!(it, Event::Completed(_))));
    }

    fn next_event(&mut self, deadline: Duration) -> io::Result<Option<Event>> {
        loop {
            if let Some(event) = self.engine.poll_event() {
                return Ok(Some(event));
            }
            self.flush()?;
            let wake = self.engine.poll_at().map_or(deadline, |at| at.min(deadline));
            let arrival = self.transport.receive(wake)?;
            let (now, is_quiet) = (self.transport.now(), arrival.is_none());
            self.engine.handle(arrival, now);
            (self.watcher)(self.engine.stats());
            if is_quiet && now >= deadline {
                // A timeout may have made a retry due.
                self.flush()?;
                return Ok(self.engine.poll_event());
            }
        }
    }
}

//! Runs the engine over a transport.

use std::collections::BTreeMap;
use std::io;
use std::time::Duration;

use model::Lid;

use crate::engine::Engine;
use crate::wire::{Attribute, Class};
use crate::{Address, Failure, Query, Settings, Stats, Transport};

/// A switch answers from one small processor, whatever the window.
const SMPS_PER_NODE: usize = 2;
const PERFORMANCE_MADS_PER_NODE: usize = 4;

/// While replies keep coming, a query is given up only this long after its deadline: if this
/// process was held up, the reply is probably among those that wait to be read.
const GRACE: Duration = Duration::from_secs(1);

/// A `&mut Client<T>` can be passed wherever a `&mut Client` is wanted.
pub struct Client<T: ?Sized = dyn Transport> {
    smps: Engine,
    performance: Engine,
    watcher: Box<dyn FnMut(Stats) + Send>,
    pub transport: T,
}

#[derive(Debug)]
pub struct Answer<About, A> {
    /// What the caller gave with the query, to know it by.
    pub about: About,
    pub result: Result<A, Failure>,
    /// When it came, by the transport's clock.
    pub at: Duration,
}

impl<T: Transport> Client<T> {
    pub fn new(transport: T, settings: Settings) -> Self {
        Self {
            smps: Engine::new(settings, settings.smp_window, SMPS_PER_NODE),
            performance: Engine::new(
                settings,
                settings.performance_window,
                PERFORMANCE_MADS_PER_NODE,
            ),
            watcher: Box::new(|_| {}),
            transport,
        }
    }
}

impl<T: Transport + ?Sized> Client<T> {
    /// Answers every query, in the order given. An error means that the transport itself failed.
    pub fn ask<About, A: Attribute>(
        &mut self,
        queries: impl IntoIterator<Item = (About, Query<A>)>,
    ) -> io::Result<Vec<Answer<About, A>>> {
        let unanswered =
            |about| Answer { about, result: Err(Failure::Timeout), at: Duration::ZERO };
        let (mut answers, requests): (Vec<_>, Vec<_>) =
            queries.into_iter().map(|(about, query)| (unanswered(about), query.request)).unzip();
        let (engine, other) = match requests.first().map(|request| request.class) {
            Some(Class::Performance) => (&mut self.performance, self.smps.tally),
            _ => (&mut self.smps, self.performance.tally),
        };
        engine.start(requests);
        let mut now = self.transport.now();
        loop {
            while let Some((ticket, result)) = engine.next_finished() {
                answers[ticket].result = result.map(|mad| mad.attribute());
                answers[ticket].at = now;
            }
            while let Some(out) = engine.next_to_send(now) {
                self.transport.send(&out.to, &out.mad, out.timeout)?;
            }
            let Some(deadline) = engine.deadline() else { return Ok(answers) };
            let arrival = self.transport.receive(deadline)?;
            now = self.transport.now();
            match arrival {
                Some(arrival) => {
                    engine.arrived(arrival, now);
                    engine.expire(now.saturating_sub(GRACE));
                }
                None => engine.expire(now),
            }
            (self.watcher)(sum(engine.tally, other));
        }
    }

    pub fn ask_one<A: Attribute>(&mut self, query: Query<A>) -> io::Result<Result<A, Failure>> {
        Ok(self.ask([((), query)])?.remove(0).result)
    }

    /// Lets time pass on the transport's clock.
    pub fn wait_until(&mut self, deadline: Duration) -> io::Result<()> {
        while self.transport.now() < deadline {
            self.transport.receive(deadline)?;
        }
        Ok(())
    }

    /// Takes new settings between batches.
    pub fn configure(&mut self, settings: Settings) {
        self.smps.configure(settings, settings.smp_window);
        self.performance.configure(settings, settings.performance_window);
    }

    pub fn tally(&self) -> Stats {
        sum(self.smps.tally, self.performance.tally)
    }

    /// Has `watcher` told of every change in the tally, to show progress.
    pub fn watch(&mut self, watcher: impl FnMut(Stats) + Send + 'static) {
        self.watcher = Box::new(watcher);
    }

    /// Where performance agents have asked to be addressed, by their nodes' LIDs.
    pub fn redirections(&mut self) -> &mut BTreeMap<Lid, Address> {
        &mut self.performance.redirections
    }
}

fn sum(a: Stats, b: Stats) -> Stats {
    Stats { sent: a.sent + b.sent, lost: a.lost + b.lost, ignored: a.ignored + b.ignored }
}

//! What the manager's task can wait for: answers, time, and long computations.

use std::cell::{RefCell, RefMut};
use std::collections::VecDeque;
use std::future::poll_fn;
use std::panic::resume_unwind;
use std::rc::Rc;
use std::task::Poll;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use fabric::{Detail, DiscoverError, Discovery, Subnet};
use mad::wire::Attribute;
use mad::{Answer, Batch, Completion, Engine, Failure, Query, RetryPolicy};
use model::fabric::PortId;

/// How often a computation on another thread is looked at.
const JOB_POLL: Duration = Duration::from_millis(1);

#[derive(Clone)]
pub struct Wire(Rc<RefCell<Inner>>);

pub struct Inner {
    pub engine: Engine,
    pub now: Duration,
    pub completions: VecDeque<Completion>,
    /// When the task wants to be polled, whatever arrives.
    pub wake_at: Option<Duration>,
    /// Only a master may change the subnet.
    pub may_write: bool,
}

pub enum Job<T> {
    Done(T),
    Running(JoinHandle<T>),
}

impl<T: Send + 'static> Job<T> {
    pub fn start(on_thread: bool, work: impl FnOnce() -> T + Send + 'static) -> Self {
        if on_thread { Self::Running(thread::spawn(work)) } else { Self::Done(work()) }
    }
}

impl Wire {
    pub fn new(settings: mad::Settings, now: Duration) -> Self {
        let (engine, completions) = (Engine::new(settings), VecDeque::new());
        let inner = Inner { engine, now, completions, wake_at: None, may_write: false };
        Self(Rc::new(RefCell::new(inner)))
    }

    pub fn inner(&self) -> RefMut<'_, Inner> {
        self.0.borrow_mut()
    }

    pub fn now(&self) -> Duration {
        self.0.borrow().now
    }

    pub fn may_write(&self) -> bool {
        self.0.borrow().may_write
    }

    /// Waits until `check` gives a value. Its error is when to call it again at the latest.
    pub async fn until<T>(&self, mut check: impl FnMut(Duration) -> Result<T, Duration>) -> T {
        poll_fn(|_| match check(self.now()) {
            Ok(value) => Poll::Ready(value),
            Err(at) => {
                self.inner().wake_at = Some(at);
                Poll::Pending
            }
        })
        .await
    }

    pub async fn sleep(&self, time: Duration) {
        let end = self.now() + time;
        self.until(|now| if now >= end { Ok(()) } else { Err(end) }).await;
    }

    pub async fn finish<T>(&self, job: Job<T>) -> T {
        match job {
            Job::Done(value) => value,
            Job::Running(thread) => {
                self.until(|now| thread.is_finished().then_some(()).ok_or(now + JOB_POLL)).await;
                thread.join().unwrap_or_else(|panic| resume_unwind(panic))
            }
        }
    }

    /// The answers are in the order of the queries.
    pub async fn ask<About, A: Attribute>(
        &self,
        queries: impl IntoIterator<Item = (About, Query<A>)>,
    ) -> Vec<Answer<About, A>> {
        let mut batch = Batch::submit(&mut self.inner().engine, queries);
        poll_fn(|_| {
            self.inner().completions.drain(..).for_each(|it| drop(batch.take(it)));
            if batch.is_done() { Poll::Ready(()) } else { Poll::Pending }
        })
        .await;
        batch.into_answers()
    }

    pub async fn ask_one<A: Attribute>(&self, query: Query<A>) -> Result<A, Failure> {
        self.ask([((), query)]).await.remove(0).result
    }

    /// Every Set to a node goes through here. It repeats those that get no reply. Unless it may
    /// write, it sends nothing and gives no answers.
    pub async fn set<About, A: Attribute>(
        &self,
        queries: impl IntoIterator<Item = (About, Query<A>)>,
    ) -> Vec<Answer<About, A>> {
        if !self.may_write() {
            return Vec::new();
        }
        self.ask(queries.into_iter().map(|(about, it)| (about, it.with_retry(RetryPolicy::REPEAT))))
            .await
    }

    pub async fn discover(&self) -> Result<Subnet, DiscoverError> {
        let discovery = Discovery::start(&mut self.inner().engine, Detail::Attributes);
        self.walk(discovery).await
    }

    /// As [`Discovery::resume`].
    pub async fn resume(&self, known: Subnet, ports: Vec<PortId>) -> Result<Subnet, DiscoverError> {
        let discovery = Discovery::resume(&mut self.inner().engine, known, ports);
        self.walk(discovery).await
    }

    async fn walk(&self, mut discovery: Discovery) -> Result<Subnet, DiscoverError> {
        poll_fn(|_| {
            let Inner { engine, completions, .. } = &mut *self.inner();
            completions.drain(..).for_each(|it| drop(discovery.take(it)));
            discovery.advance(engine).transpose().map_or(Poll::Pending, Poll::Ready)
        })
        .await
    }
}

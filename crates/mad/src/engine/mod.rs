//! Decides what to send and when. It does no I/O and reads no clock: events go in, actions come out.

mod queues;
mod window;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Duration;

use model::Lid;
use rustc_hash::FxHashMap;

use queues::{Queues, Ticket};
use window::Window;

use crate::query::Request;
use crate::wire::{Class, Header, Method, PERMISSIVE_LID, Status};
use crate::{Address, Arrival, MKey, Mad, Target};

/// How long each attempt at a query waits, in timeouts: quick tries for loss, then patient ones for
/// a slow node.
const ATTEMPTS: [u32; 6] = [1, 1, 1, 1, 2, 4];

/// A node that loses this many in a row is asked nothing more in that batch.
const LOSSES_OF_A_DEAD_NODE: usize = 3 * ATTEMPTS.len();

#[derive(Debug, Clone, Copy)]
pub struct Settings {
    /// SMPs in flight. They have no flow control, and switches drop bursts of them.
    pub smp_window: usize,
    /// Performance MADs in flight.
    pub performance_window: usize,
    /// How long the first attempt at a query waits.
    pub timeout: Duration,
    pub m_key: MKey,
    pub follow_redirections: bool,
}

/// The SMP window and the timeout are those that OpenSM uses on every real fabric.
impl Default for Settings {
    fn default() -> Self {
        Self {
            smp_window: 4,
            performance_window: 64,
            timeout: Duration::from_millis(200),
            m_key: MKey::default(),
            follow_redirections: true,
        }
    }
}

/// Why a query has no answer.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Failure {
    /// No attempt at a Get was answered, or the query was not sent because its node is silent.
    #[error("no answer")]
    Timeout,
    /// A Set was sent once and no reply came. It may have taken effect; read back to know.
    #[error("no reply to a change, which may or may not have been made")]
    Unconfirmed,
    #[error("the node stayed busy")]
    Busy,
    #[error("a redirection that was not followed")]
    Redirected,
    #[error("refused with status {:#06x}", .0.0)]
    Refused(Status),
}

/// Counts of MADs.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Stats {
    pub sent: u64,
    pub lost: u64,
    /// Late, duplicate and malformed replies.
    pub ignored: u64,
}

struct Job {
    request: Request,
    attempts: u8,
    /// When the first attempt that was lost had been sent.
    lost_one_sent_at: Option<Duration>,
}

struct Flight {
    ticket: Ticket,
    sent_at: Duration,
    deadline: Duration,
    /// The node said BUSY. The query keeps its place in the window while it waits.
    resting: bool,
}

pub(crate) struct Outgoing {
    pub to: Address,
    pub mad: Mad,
    pub timeout: Duration,
}

/// Works through one batch at a time, of SMPs or of performance MADs.
pub(crate) struct Engine {
    settings: Settings,
    window: Window,
    most_per_node: usize,
    jobs: Vec<Job>,
    queues: Queues,
    /// By transaction id. Each attempt has its own, so a late reply matches nothing.
    flights: FxHashMap<u32, Flight>,
    deadlines: BTreeSet<(Duration, u32)>,
    last_transaction: u32,
    finished: VecDeque<(Ticket, Result<Mad, Failure>)>,
    pub redirections: BTreeMap<Lid, Address>,
    pub tally: Stats,
}

impl Engine {
    pub fn new(settings: Settings, window: usize, most_per_node: usize) -> Self {
        Self {
            settings,
            window: Window::new(window),
            most_per_node,
            jobs: Vec::new(),
            queues: Queues::default(),
            flights: FxHashMap::default(),
            deadlines: BTreeSet::new(),
            last_transaction: 0,
            finished: VecDeque::new(),
            redirections: BTreeMap::new(),
            tally: Stats::default(),
        }
    }

    pub fn configure(&mut self, settings: Settings, window: usize) {
        (self.settings, self.window) = (settings, Window::new(window));
        self.redirections.retain(|_, _| settings.follow_redirections);
    }

    /// Takes on a batch, and forgets whatever was left of the last.
    pub fn start(&mut self, requests: Vec<Request>) {
        self.queues = Queues::new(requests.iter().map(|r| r.target), self.most_per_node);
        let job = |request| Job { request, attempts: 0, lost_one_sent_at: None };
        self.jobs = requests.into_iter().map(job).collect();
        self.flights.clear();
        self.deadlines.clear();
        self.finished.clear();
    }

    pub fn next_to_send(&mut self, now: Duration) -> Option<Outgoing> {
        if self.flights.len() >= self.window.size() {
            return None;
        }
        let ticket = self.queues.take()?;
        let job = &mut self.jobs[ticket];
        // A Set has one chance, so it gets the longest wait.
        let attempt = match job.request.method {
            Method::Set => ATTEMPTS.len() - 1,
            _ => job.attempts.into(),
        };
        let timeout = self.settings.timeout * ATTEMPTS[attempt];
        job.attempts += 1;
        let request = job.request;

        self.tally.sent += 1;
        self.last_transaction = self.last_transaction.wrapping_add(1);
        let flight = Flight { ticket, sent_at: now, deadline: now + timeout, resting: false };
        self.add_flight(self.last_transaction, flight);
        let mad = request.encode(self.last_transaction, self.settings.m_key);
        Some(Outgoing { to: self.address_of(&request), mad, timeout })
    }

    pub fn next_finished(&mut self) -> Option<(Ticket, Result<Mad, Failure>)> {
        self.finished.pop_front()
    }

    /// When [`Engine::expire`] next has work; `None` with nothing in flight.
    pub fn deadline(&self) -> Option<Duration> {
        self.deadlines.first().map(|(deadline, _)| *deadline)
    }

    pub fn expire(&mut self, now: Duration) {
        while let Some(&(_, transaction)) = self.deadlines.first().filter(|(at, _)| *at <= now) {
            match self.remove_flight(transaction) {
                Flight { ticket, resting: true, .. } => {
                    self.queues.landed(ticket, false);
                    self.retry(ticket, Failure::Busy);
                }
                flight => self.lose(&flight),
            }
        }
    }

    pub fn arrived(&mut self, arrival: Arrival, now: Duration) {
        let (Arrival::Reply(mad) | Arrival::Lost(mad)) = &arrival;
        let header = mad.header();
        let flight = self.flights.get(&header.transaction).filter(|flight| !flight.resting);
        let request = flight.map(|flight| &self.jobs[flight.ticket].request);
        match (request.filter(|request| header.class() == Some(request.class)), arrival) {
            (Some(_), Arrival::Lost(_)) => {
                let flight = self.remove_flight(header.transaction);
                self.lose(&flight);
            }
            (Some(request), Arrival::Reply(mad)) if answers(&header, request) => {
                self.take_reply(&header, mad, now);
            }
            (_, Arrival::Reply(_)) => self.tally.ignored += 1,
            (None, Arrival::Lost(_)) => {}
        }
    }

    fn take_reply(&mut self, header: &Header, mad: Mad, now: Duration) {
        let flight = self.remove_flight(header.transaction);
        let (ticket, job) = (flight.ticket, &self.jobs[flight.ticket]);
        // Only a loss that a later attempt makes good is a sign of overload. A dead node loses all,
        // and must not slow the sweep of the living.
        match job.lost_one_sent_at {
            Some(sent_at) => self.window.dropped(sent_at, now),
            None => self.window.answered(),
        }
        if header.status == Status::BUSY {
            let rest = self.settings.timeout * u32::from(job.attempts) / 4;
            let resting = Flight { deadline: now + rest, resting: true, ..flight };
            return self.add_flight(header.transaction, resting);
        }
        self.queues.landed(ticket, false);
        match header.status {
            Status::OK => self.finished.push_back((ticket, Ok(mad))),
            Status::REDIRECT => self.redirect(ticket, &mad),
            status => self.finished.push_back((ticket, Err(Failure::Refused(status)))),
        }
    }

    fn redirect(&mut self, ticket: Ticket, reply: &Mad) {
        let to = Address::redirected(&reply.attribute());
        match (redirectable(&self.jobs[ticket].request), to) {
            (Some(lid), Some(to)) if self.settings.follow_redirections => {
                self.redirections.insert(lid, to);
                self.retry(ticket, Failure::Redirected);
            }
            _ => self.finished.push_back((ticket, Err(Failure::Redirected))),
        }
    }

    fn lose(&mut self, &Flight { ticket, sent_at, .. }: &Flight) {
        self.tally.lost += 1;
        let losses = self.queues.landed(ticket, true);
        let job = &mut self.jobs[ticket];
        job.lost_one_sent_at.get_or_insert(sent_at);
        // The agent may have moved since it redirected us; its node will say where to.
        if let Some(lid) = redirectable(&job.request).filter(|_| losses >= ATTEMPTS.len() / 2) {
            self.redirections.remove(&lid);
        }
        match job.request.method {
            Method::Set => self.finished.push_back((ticket, Err(Failure::Unconfirmed))),
            _ => self.retry(ticket, Failure::Timeout),
        }
        if losses >= LOSSES_OF_A_DEAD_NODE {
            let abandoned = self.queues.abandon_node(ticket).into_iter();
            self.finished.extend(abandoned.map(|ticket| (ticket, Err(Failure::Timeout))));
        }
    }

    fn retry(&mut self, ticket: Ticket, or_else: Failure) {
        if usize::from(self.jobs[ticket].attempts) < ATTEMPTS.len() {
            self.queues.put_back(ticket);
        } else {
            self.finished.push_back((ticket, Err(or_else)));
        }
    }

    fn address_of(&self, request: &Request) -> Address {
        match (request.target, request.class) {
            (Target::DrPath(_), _) => Address::subnet_agent(PERMISSIVE_LID),
            (Target::Lid(lid), Class::Performance) => {
                self.redirections.get(&lid).copied().unwrap_or(Address::general_agent(lid))
            }
            (Target::Lid(lid), _) => Address::subnet_agent(lid),
        }
    }

    fn add_flight(&mut self, transaction: u32, flight: Flight) {
        self.deadlines.insert((flight.deadline, transaction));
        self.flights.insert(transaction, flight);
    }

    fn remove_flight(&mut self, transaction: u32) -> Flight {
        let flight = self.flights.remove(&transaction).expect("callers name a flight they found");
        self.deadlines.remove(&(flight.deadline, transaction));
        flight
    }
}

/// Whether a reply is about what was asked. One that gives no value need not say what it is about,
/// and a node may clear the flag in a modifier's top bit.
fn answers(reply: &Header, request: &Request) -> bool {
    let same_subject =
        reply.attribute == request.attribute && reply.modifier << 1 == request.modifier << 1;
    reply.base_version == 1
        && reply.is(Method::Response)
        && (same_subject || reply.status != Status::OK)
}

fn redirectable(request: &Request) -> Option<Lid> {
    match (request.target, request.class) {
        (Target::Lid(lid), Class::Performance) => Some(lid),
        _ => None,
    }
}

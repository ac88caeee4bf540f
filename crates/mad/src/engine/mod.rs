//! Decides what to send and when. It does no I/O and reads no clock: the caller owns the loop.

mod queues;
mod types;
mod window;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Duration;

use model::Lid;
use rustc_hash::FxHashMap;

use queues::{QueueId, Queues};
pub use types::{Completion, Event, Failure, RequestId, Settings, Stats, Transmit};
use window::Window;

use crate::request::Content;
use crate::share::GUEST_BIT;
use crate::wire::{Class, Header, Method, PERMISSIVE_LID, SmpHeader, Status};
use crate::{Address, Arrival, Mad, Request, RetryPolicy, Target};

/// A switch answers from one small processor, whatever the window.
const SMPS_PER_NODE: usize = 2;
const GENERAL_MADS_PER_NODE: usize = 4;

/// How often a request is sent to a node that says BUSY or redirects. Neither reply has an effect,
/// so this holds for a Set too.
const MAX_ATTEMPTS: usize = RetryPolicy::REPEAT.attempts();

/// When a node has lost this many in a row, all that waits for it fails without being sent.
const LOSSES_OF_A_DEAD_NODE: usize = 3 * MAX_ATTEMPTS;

/// While replies keep coming, a request is given up only this long after its deadline: if this
/// process was held up, the reply is probably among those that wait to be read.
const GRACE: Duration = Duration::from_secs(1);

struct Job {
    id: RequestId,
    content: Content,
    attempts: u8,
    /// When the first attempt that was lost had been sent.
    first_loss_sent_at: Option<Duration>,
}

struct Flight {
    job: Job,
    queue: QueueId,
    sent_at: Duration,
    deadline: Duration,
    /// The node said BUSY. The request keeps its place in the window while it waits.
    is_paused: bool,
}

/// SMPs and other MADs each have their own window, so that neither holds the other up.
struct Lane {
    window: Window,
    queues: Queues<Job>,
    in_flight: usize,
}

pub struct Engine {
    settings: Settings,
    /// Indexed by [`lane_of`].
    lanes: [Lane; 2],
    /// By transaction id. Each attempt has its own, so a late reply matches nothing.
    flights: FxHashMap<u32, Flight>,
    deadlines: BTreeSet<(Duration, u32)>,
    last_transaction: u32,
    next_id: RequestId,
    replies: VecDeque<Transmit>,
    events: VecDeque<Event>,
    /// Where performance agents have asked to be addressed, by their nodes' LIDs.
    pub redirections: BTreeMap<Lid, Address>,
    stats: Stats,
}

impl Engine {
    pub fn new(settings: Settings) -> Self {
        let lane = |window, per_node| Lane {
            window: Window::new(window),
            queues: Queues::new(per_node),
            in_flight: 0,
        };
        Self {
            settings,
            lanes: [
                lane(settings.smp_window, SMPS_PER_NODE),
                lane(settings.performance_window, GENERAL_MADS_PER_NODE),
            ],
            flights: FxHashMap::default(),
            deadlines: BTreeSet::new(),
            last_transaction: 0,
            next_id: RequestId(0),
            replies: VecDeque::new(),
            events: VecDeque::new(),
            redirections: BTreeMap::new(),
            stats: Stats::default(),
        }
    }

    pub fn settings(&self) -> Settings {
        self.settings
    }

    pub fn configure(&mut self, settings: Settings) {
        self.settings = settings;
        self.lanes[0].window = Window::new(settings.smp_window);
        self.lanes[1].window = Window::new(settings.performance_window);
        self.redirections.retain(|_, _| settings.follow_redirections);
    }

    pub fn stats(&self) -> Stats {
        self.stats
    }

    /// Queues a request. Those for one node are first sent in the order given.
    pub fn submit(&mut self, request: impl Into<Request>) -> RequestId {
        let (Request { target, content }, id) = (request.into(), self.next_id);
        self.next_id.0 += 1;
        let lane = &mut self.lanes[lane_of(&content.header)];
        lane.queues.push(target, Job { id, content, attempts: 0, first_loss_sent_at: None });
        id
    }

    /// Queues a MAD that expects no answer, such as one made by [`Mad::response`]. It goes before
    /// every request, and takes no place in a window.
    pub fn reply(&mut self, to: Address, mut mad: Mad) {
        let header = mad.header();
        let to = match header.class {
            Class::Directed => Address::subnet_agent(PERMISSIVE_LID),
            _ => to,
        };
        if header.class.is_smp() && (header.is(Method::TrapRepress) || header.is(Method::Trap)) {
            mad.set(&SmpHeader { m_key: self.settings.m_key });
        }
        self.replies.push_back(Transmit { to, mad, timeout: Duration::ZERO });
    }

    /// Forgets every request. None of them is sent again or completed.
    pub fn cancel_all(&mut self) {
        for lane in &mut self.lanes {
            lane.queues.clear();
            lane.in_flight = 0;
        }
        self.flights.clear();
        self.deadlines.clear();
        self.events.retain(|event| matches!(event, Event::Request(_)));
    }

    /// Whether no request waits or is in flight.
    pub fn is_idle(&self) -> bool {
        self.lanes.iter().all(|lane| lane.queues.is_empty())
    }

    pub fn poll_transmit(&mut self, now: Duration) -> Option<Transmit> {
        if let Some(reply) = self.replies.pop_front() {
            return Some(reply);
        }
        let (lane, (queue, mut job)) = self.lanes.iter_mut().find_map(|lane| {
            lane.window.has_room(lane.in_flight).then_some(())?;
            let taken = lane.queues.take()?;
            Some((lane, taken))
        })?;
        let target = lane.queues.target(queue);
        let timeout = self.settings.timeout * job.content.retry.wait(job.attempts.into());
        job.attempts += 1;
        self.stats.sent += 1;
        self.last_transaction = (self.last_transaction + 1) & !GUEST_BIT;

        let mad = job.content.encode(target, self.last_transaction, self.settings.m_key);
        let to = match (*target, job.content.header.class) {
            (Target::DrPath(_), _) => Address::subnet_agent(PERMISSIVE_LID),
            (Target::Agent(address), _) => address,
            (Target::Lid(lid), class) if class.is_smp() => Address::subnet_agent(lid),
            (Target::Lid(lid), class) => {
                let moved = self.redirections.get(&lid).filter(|_| class == Class::Performance);
                moved.copied().unwrap_or(Address::general_agent(lid))
            }
        };
        let flight = Flight { job, queue, sent_at: now, deadline: now + timeout, is_paused: false };
        self.add_flight(self.last_transaction, flight);
        Some(Transmit { to, mad, timeout })
    }

    pub fn poll_event(&mut self) -> Option<Event> {
        self.events.pop_front()
    }

    /// When [`Engine::handle_timeout`] next has work; `None` with nothing in flight.
    pub fn poll_at(&self) -> Option<Duration> {
        self.deadlines.first().map(|(deadline, _)| *deadline)
    }

    /// Takes what a wait on the transport gave.
    pub fn handle(&mut self, arrival: Option<Arrival>, now: Duration) {
        let Some(arrival) = arrival else { return self.handle_timeout(now) };
        self.handle_arrival(arrival, now);
        self.handle_timeout(now.saturating_sub(GRACE));
    }

    pub fn handle_timeout(&mut self, now: Duration) {
        while let Some(&(_, transaction)) = self.deadlines.first().filter(|(at, _)| *at <= now) {
            let flight = self.remove_flight(transaction);
            if flight.is_paused {
                self.queues(&flight).landed(flight.queue, false);
                self.retry(flight, MAX_ATTEMPTS, Failure::Busy, now);
            } else {
                self.lose(flight, now);
            }
        }
    }

    pub fn handle_arrival(&mut self, arrival: Arrival, now: Duration) {
        let (mad, is_lost) = match arrival {
            Arrival::Request(incoming) => return self.events.push_back(Event::Request(incoming)),
            Arrival::Reply(mad) => (mad, false),
            Arrival::Lost(mad) => (mad, true),
        };
        let header = mad.header();
        let flight = self.flights.get(&header.transaction).filter(|flight| !flight.is_paused);
        let request = flight.map(|flight| &flight.job.content.header);
        match request.filter(|request| request.class == header.class) {
            Some(_) if is_lost => {
                let flight = self.remove_flight(header.transaction);
                self.lose(flight, now);
            }
            Some(request) if answers(&header, request) => self.take_reply(&header, mad, now),
            _ => self.stats.ignored += u64::from(!is_lost),
        }
    }

    fn take_reply(&mut self, header: &Header, mad: Mad, now: Duration) {
        let flight = self.remove_flight(header.transaction);
        let lane = &mut self.lanes[lane_of(header)];
        // Only a loss that a later attempt makes good is a sign of overload. A dead node loses all,
        // and must not slow the sweep of the living.
        match flight.job.first_loss_sent_at {
            Some(sent_at) => lane.window.dropped(sent_at, now),
            None => lane.window.answered(),
        }
        if header.status == Status::BUSY {
            let deadline = now + self.settings.timeout * u32::from(flight.job.attempts) / 4;
            return self
                .add_flight(header.transaction, Flight { deadline, is_paused: true, ..flight });
        }
        lane.queues.landed(flight.queue, false);
        match header.status {
            Status::OK => self.complete(&flight, Ok(mad), now),
            Status::REDIRECT => self.redirect(flight, &mad, now),
            status => self.complete(&flight, Err(Failure::Refused(status)), now),
        }
    }

    fn redirect(&mut self, flight: Flight, reply: &Mad, now: Duration) {
        match (self.redirectable(&flight), Address::redirected(&reply.attribute())) {
            (Some(lid), Some(to)) if self.settings.follow_redirections => {
                self.redirections.insert(lid, to);
                self.retry(flight, MAX_ATTEMPTS, Failure::Redirected, now);
            }
            _ => self.complete(&flight, Err(Failure::Redirected), now),
        }
    }

    fn lose(&mut self, mut flight: Flight, now: Duration) {
        self.stats.lost += 1;
        let losses = self.queues(&flight).landed(flight.queue, true);
        flight.job.first_loss_sent_at.get_or_insert(flight.sent_at);
        // The agent may have moved since it redirected us; its node will say where to.
        if let Some(lid) = self.redirectable(&flight).filter(|_| losses >= MAX_ATTEMPTS / 2) {
            self.redirections.remove(&lid);
        }
        let mut attempts = flight.job.content.retry.attempts();
        if losses >= LOSSES_OF_A_DEAD_NODE {
            attempts = 0;
            for job in self.queues(&flight).abandon(flight.queue) {
                let result = Err(job.unanswered());
                self.events.push_back(Event::Completed(Completion { id: job.id, result, at: now }));
            }
        }
        let failure = flight.job.unanswered();
        self.retry(flight, attempts, failure, now);
    }

    fn retry(&mut self, flight: Flight, attempts: usize, or_else: Failure, now: Duration) {
        if usize::from(flight.job.attempts) < attempts {
            self.queues(&flight).put_back(flight.queue, flight.job);
        } else if flight.job.first_loss_sent_at.is_some() && flight.job.is_set() {
            self.complete(&flight, Err(Failure::Unconfirmed), now);
        } else {
            self.complete(&flight, Err(or_else), now);
        }
    }

    fn complete(&mut self, flight: &Flight, result: Result<Mad, Failure>, at: Duration) {
        self.queues(flight).release_if_idle(flight.queue);
        self.events.push_back(Event::Completed(Completion { id: flight.job.id, result, at }));
    }

    fn redirectable(&mut self, flight: &Flight) -> Option<Lid> {
        match (self.queues(flight).target(flight.queue), flight.job.content.header.class) {
            (Target::Lid(lid), Class::Performance) => Some(*lid),
            _ => None,
        }
    }

    fn queues(&mut self, flight: &Flight) -> &mut Queues<Job> {
        &mut self.lanes[lane_of(&flight.job.content.header)].queues
    }

    fn add_flight(&mut self, transaction: u32, flight: Flight) {
        self.lanes[lane_of(&flight.job.content.header)].in_flight += 1;
        self.deadlines.insert((flight.deadline, transaction));
        self.flights.insert(transaction, flight);
    }

    fn remove_flight(&mut self, transaction: u32) -> Flight {
        let flight = self.flights.remove(&transaction).expect("callers name a flight they found");
        self.lanes[lane_of(&flight.job.content.header)].in_flight -= 1;
        self.deadlines.remove(&(flight.deadline, transaction));
        flight
    }
}

impl Job {
    fn is_set(&self) -> bool {
        self.content.header.is(Method::Set)
    }

    fn unanswered(&self) -> Failure {
        let may_have_acted = self.is_set() && self.first_loss_sent_at.is_some();
        if may_have_acted { Failure::Unconfirmed } else { Failure::Timeout }
    }
}

fn lane_of(header: &Header) -> usize {
    usize::from(!header.class.is_smp())
}

/// Whether a reply is about what was asked. One that gives no value need not say what it is about,
/// and a node may clear the flag in a modifier's top bit.
fn answers(reply: &Header, request: &Header) -> bool {
    // The SA answers a MultiPathRecord with PathRecords, and need not repeat a modifier.
    let same_subject = request.class == Class::Administration
        || (reply.attribute == request.attribute && reply.modifier << 1 == request.modifier << 1);
    reply.base_version == 1
        && reply.method == request.method.response()
        && (same_subject || reply.status != Status::OK)
}

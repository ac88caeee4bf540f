//! Waiting queries, in one queue for each node. The nodes take turns, and none gets a burst.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use crate::Target;

/// A query's place in its batch.
pub type Ticket = usize;

#[derive(Default)]
struct Queue {
    waiting: VecDeque<Ticket>,
    in_flight: usize,
    losses_in_a_row: usize,
    has_turn: bool,
}

#[derive(Default)]
pub struct Queues {
    queues: Vec<Queue>,
    queue_of: Vec<usize>,
    turns: VecDeque<usize>,
    most_per_node: usize,
}

impl Queues {
    pub fn new(targets: impl Iterator<Item = Target>, most_per_node: usize) -> Self {
        let mut new = Self { most_per_node, ..Self::default() };
        let mut places = FxHashMap::default();
        for (ticket, target) in targets.enumerate() {
            let place = *places.entry(target).or_insert_with(|| {
                new.queues.push(Queue::default());
                new.queues.len() - 1
            });
            new.queue_of.push(place);
            new.queues[place].waiting.push_back(ticket);
            new.offer_turn(place);
        }
        new
    }

    /// The next query to send, which counts as in flight until [`Queues::landed`].
    pub fn take(&mut self) -> Option<Ticket> {
        loop {
            let place = self.turns.pop_front()?;
            self.queues[place].has_turn = false;
            if self.may_send(place) {
                self.queues[place].in_flight += 1;
                let ticket = self.queues[place].waiting.pop_front();
                self.offer_turn(place);
                return ticket;
            }
        }
    }

    /// A query is no longer in flight. Gives how many in a row its node has now lost.
    pub fn landed(&mut self, ticket: Ticket, lost: bool) -> usize {
        let place = self.queue_of[ticket];
        let queue = &mut self.queues[place];
        queue.in_flight -= 1;
        queue.losses_in_a_row = if lost { queue.losses_in_a_row + 1 } else { 0 };
        self.offer_turn(place);
        self.queues[place].losses_in_a_row
    }

    pub fn put_back(&mut self, ticket: Ticket) {
        let place = self.queue_of[ticket];
        self.queues[place].waiting.push_front(ticket);
        self.offer_turn(place);
    }

    /// Takes out all that waits for the same node as `ticket`.
    pub fn abandon_node(&mut self, ticket: Ticket) -> VecDeque<Ticket> {
        std::mem::take(&mut self.queues[self.queue_of[ticket]].waiting)
    }

    /// A node that has just lost a query gets one at a time.
    fn may_send(&self, place: usize) -> bool {
        let queue = &self.queues[place];
        let most = if queue.losses_in_a_row > 0 { 1 } else { self.most_per_node };
        !queue.waiting.is_empty() && queue.in_flight < most
    }

    fn offer_turn(&mut self, place: usize) {
        if !self.queues[place].has_turn && self.may_send(place) {
            self.queues[place].has_turn = true;
            self.turns.push_back(place);
        }
    }
}

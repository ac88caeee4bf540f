//! Waiting requests, in one queue for each node. The nodes take turns, and none gets a burst.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use crate::Target;

/// A node's queue, which lasts while anything for that node waits or is in flight.
#[derive(Debug, Clone, Copy)]
pub struct QueueId(usize);

struct Queue<J> {
    target: Target,
    waiting: VecDeque<J>,
    in_flight: usize,
    losses_in_a_row: usize,
    has_turn: bool,
}

pub struct Queues<J> {
    queues: Vec<Queue<J>>,
    by_target: FxHashMap<Target, usize>,
    unused: Vec<usize>,
    turns: VecDeque<usize>,
    max_per_node: usize,
}

impl<J> Queues<J> {
    pub fn new(max_per_node: usize) -> Self {
        let (queues, by_target, unused, turns) = Default::default();
        Self { queues, by_target, unused, turns, max_per_node }
    }

    pub fn push(&mut self, target: Target, job: J) {
        let place = *self.by_target.entry(target).or_insert_with(|| {
            // Most nodes are asked one thing at a time.
            let waiting = VecDeque::with_capacity(1);
            let queue =
                Queue { target, waiting, in_flight: 0, losses_in_a_row: 0, has_turn: false };
            let Some(place) = self.unused.pop() else {
                self.queues.push(queue);
                return self.queues.len() - 1;
            };
            self.queues[place] = queue;
            place
        });
        self.queues[place].waiting.push_back(job);
        self.offer_turn(place);
    }

    /// The next job to send, which counts as in flight until [`Queues::landed`].
    pub fn take(&mut self) -> Option<(QueueId, J)> {
        loop {
            let place = self.turns.pop_front()?;
            self.queues[place].has_turn = false;
            if self.may_send(place) {
                self.queues[place].in_flight += 1;
                let job = self.queues[place].waiting.pop_front()?;
                self.offer_turn(place);
                return Some((QueueId(place), job));
            }
            self.release_if_idle(QueueId(place));
        }
    }

    pub fn target(&self, QueueId(place): QueueId) -> &Target {
        &self.queues[place].target
    }

    /// A job is no longer in flight. Gives how many in a row its node has now lost.
    pub fn landed(&mut self, QueueId(place): QueueId, lost: bool) -> usize {
        let queue = &mut self.queues[place];
        queue.in_flight -= 1;
        queue.losses_in_a_row = if lost { queue.losses_in_a_row + 1 } else { 0 };
        self.offer_turn(place);
        self.queues[place].losses_in_a_row
    }

    pub fn put_back(&mut self, QueueId(place): QueueId, job: J) {
        self.queues[place].waiting.push_front(job);
        self.offer_turn(place);
    }

    /// Takes out all that waits for this node.
    pub fn abandon(&mut self, QueueId(place): QueueId) -> VecDeque<J> {
        std::mem::take(&mut self.queues[place].waiting)
    }

    /// Forgets a node that has nothing left to be asked, and with it the node's losses.
    pub fn release_if_idle(&mut self, QueueId(place): QueueId) {
        let queue = &mut self.queues[place];
        if queue.waiting.is_empty() && queue.in_flight == 0 && !queue.has_turn {
            queue.waiting = VecDeque::new();
            self.by_target.remove(&queue.target);
            self.unused.push(place);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.by_target.is_empty()
    }

    pub fn clear(&mut self) {
        *self = Self::new(self.max_per_node);
    }

    /// A node that has just lost a request gets one at a time.
    fn may_send(&self, place: usize) -> bool {
        let queue = &self.queues[place];
        let limit = if queue.losses_in_a_row > 0 { 1 } else { self.max_per_node };
        !queue.waiting.is_empty() && queue.in_flight < limit
    }

    fn offer_turn(&mut self, place: usize) {
        if !self.queues[place].has_turn && self.may_send(place) {
            self.queues[place].has_turn = true;
            self.turns.push_back(place);
        }
    }
}

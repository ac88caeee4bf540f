//! Finds the slow ports of one rail in a few rounds. A port is a number here.
//!
//! A test is as slow as the slower of its ends, so one fast result proves both, in that direction.
//! A port without such proof is paired with ports that have it, until it passes or has failed often.

mod evidence;
mod rounds;
mod scatter;
mod verdict;

pub use evidence::Sample;
pub use rounds::SMALL_FLEET;
pub use verdict::{Standing, Verdict};

use evidence::Evidence;

pub const MAX_ROUNDS: usize = 5;

/// Pairs that run at once.
pub type Batch = Vec<[usize; 2]>;

pub struct Search {
    /// Each port's leaf switch, where that is known.
    leaves: Vec<Option<usize>>,
    tolerance: f64,
    samples: Vec<Sample>,
    round: usize,
}

impl Search {
    pub fn new(leaves: Vec<Option<usize>>, tolerance: f64) -> Self {
        Self { leaves, tolerance, samples: Vec::new(), round: 0 }
    }

    /// The round's number and its batches, each of at most `max_pairs`. `None` at the end.
    pub fn next_round(
        &mut self,
        is_lost: impl Fn(usize) -> bool,
        max_pairs: usize,
    ) -> Option<(usize, Vec<Batch>)> {
        (self.round < MAX_ROUNDS).then_some(())?;
        self.round += 1;
        let ports = Vec::from_iter((0..self.leaves.len()).filter(|port| !is_lost(*port)));
        let batches = rounds::plan(&self.evidence(), &ports, self.round, max_pairs);
        (!batches.is_empty()).then_some((self.round, batches))
    }

    pub fn record(&mut self, sample: Sample) {
        self.samples.push(sample);
    }

    pub fn verdict(&self) -> Verdict {
        Verdict::of(&self.evidence())
    }

    fn evidence(&self) -> Evidence<'_> {
        Evidence::of(&self.samples, &self.leaves, self.tolerance)
    }
}

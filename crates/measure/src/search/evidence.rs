//! What the results so far prove of each port.

use std::collections::BTreeMap;

use itertools::Itertools;

/// A port's two directions, as indexes.
pub const SENDING: usize = 0;
pub const RECEIVING: usize = 1;

#[derive(Debug, Clone, Copy)]
pub struct Sample {
    pub round: usize,
    pub from: usize,
    pub to: usize,
    /// 0 if the test failed.
    pub rate: f64,
}

impl Sample {
    /// The sender and the receiver.
    pub fn ends(&self) -> [usize; 2] {
        [self.from, self.to]
    }
}

pub struct Evidence<'a> {
    pub samples: &'a [Sample],
    pub leaves: &'a [Option<usize>],
    /// What a good port reaches; 0 while no test has given a rate.
    pub usual: f64,
    /// The least that counts as fast.
    least: f64,
    /// Places in `samples`, by port and direction.
    of_port: Vec<[Vec<usize>; 2]>,
}

impl<'a> Evidence<'a> {
    pub fn of(samples: &'a [Sample], leaves: &'a [Option<usize>], tolerance: f64) -> Self {
        let mut of_port = vec![<[Vec<usize>; 2]>::default(); leaves.len()];
        for (place, sample) in samples.iter().enumerate() {
            of_port[sample.from][SENDING].push(place);
            of_port[sample.to][RECEIVING].push(place);
        }
        let best =
            |places: &Vec<usize>| places.iter().map(|it| samples[*it].rate).fold(0.0, f64::max);
        // The upper quartile holds while most pairs have a slow end, and ignores a few lucky runs.
        let usual = quantile(of_port.iter().flatten().map(best).filter(|rate| *rate > 0.0), 0.75);
        let usual = usual.unwrap_or(0.0);
        Self { samples, leaves, usual, least: usual * (1.0 - tolerance), of_port }
    }

    pub fn is_fast(&self, sample: usize) -> bool {
        self.samples[sample].rate > 0.0 && self.samples[sample].rate >= self.least
    }

    pub fn samples_of(&self, port: usize, direction: usize) -> &[usize] {
        &self.of_port[port][direction]
    }

    /// The round in which the port was first fast in this direction.
    pub fn proven_in(&self, port: usize, direction: usize) -> Option<usize> {
        let first = self.samples_of(port, direction).iter().find(|it| self.is_fast(**it));
        first.map(|sample| self.samples[*sample].round)
    }

    pub fn unproven(&self, port: usize) -> impl Iterator<Item = usize> {
        [SENDING, RECEIVING].into_iter().filter(move |it| self.proven_in(port, *it).is_none())
    }

    pub fn is_good(&self, port: usize) -> bool {
        self.unproven(port).next().is_none()
    }

    /// Its tests in this direction of which the other end is proven.
    pub fn fair_tries(&self, port: usize, direction: usize) -> Vec<usize> {
        let other = 1 - direction;
        let is_fair = |it: &usize| self.proven_in(self.samples[*it].ends()[other], other).is_some();
        self.samples_of(port, direction).iter().copied().filter(is_fair).collect()
    }

    /// Once for each time that they were paired.
    pub fn partners(&self, port: usize) -> impl Iterator<Item = usize> {
        self.samples_of(port, SENDING).iter().map(|sample| self.samples[*sample].to)
    }

    /// Whether the two are known, or likely, to use uplinks.
    pub fn crosses(&self, [one, other]: [usize; 2]) -> bool {
        self.leaves[one] != self.leaves[other]
    }

    /// The ways across leaves, between good ports, that have never been fast, with their tests.
    pub fn doubtful_paths(&self) -> BTreeMap<[usize; 2], Vec<usize>> {
        let mut paths = BTreeMap::<_, Vec<_>>::new();
        for (place, sample) in self.samples.iter().enumerate() {
            if self.crosses(sample.ends()) && sample.ends().iter().all(|end| self.is_good(*end)) {
                paths.entry(sample.ends()).or_default().push(place);
            }
        }
        paths.retain(|_, samples| !samples.iter().any(|sample| self.is_fast(*sample)));
        paths
    }
}

pub fn quantile(values: impl Iterator<Item = f64>, share: f64) -> Option<f64> {
    let sorted = values.sorted_by(f64::total_cmp).collect_vec();
    let place = share * sorted.len().checked_sub(1)? as f64;
    let [below, above] = [place.floor(), place.ceil()].map(|place| sorted[place as usize]);
    Some(below + (above - below) * place.fract())
}

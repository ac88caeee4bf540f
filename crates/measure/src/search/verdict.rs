//! What the rounds have shown. Nothing is called slow on one result, or within the noise.

use super::evidence::{Evidence, SENDING};
use super::scatter::noise_floor;

const LEAST_TRIES: usize = 2;

pub struct Verdict {
    pub usual: f64,
    pub ports: Vec<Standing>,
    pub slow_paths: Vec<Path>,
}

/// The numbers are places among the samples.
pub enum Standing {
    Good {
        best: usize,
    },
    Slow {
        directions: [bool; 2],
        best: usize,
        samples: Vec<usize>,
        across_leaves: bool,
    },
    /// All its tests failed, and no good partner was there to show whose fault that is.
    Failed {
        sample: usize,
    },
    Unsure,
}

pub struct Path {
    pub from: usize,
    pub to: usize,
    pub best: f64,
    pub samples: Vec<usize>,
}

impl Verdict {
    pub fn of(evidence: &Evidence) -> Self {
        let floor = noise_floor(evidence);
        let rate = |sample: &usize| evidence.samples[*sample].rate;
        let best =
            |samples: &[usize]| samples.iter().copied().max_by(|a, b| rate(a).total_cmp(&rate(b)));
        let is_slow = |samples: &[usize]| {
            samples.len() >= LEAST_TRIES && samples.iter().all(|sample| rate(sample) < floor)
        };

        let standing = |port: usize| {
            let sent = evidence.samples_of(port, SENDING);
            if let Some(best) = best(sent).filter(|_| evidence.is_good(port)) {
                return Standing::Good { best };
            }
            let (mut directions, mut samples) = ([false; 2], Vec::new());
            for direction in evidence.unproven(port) {
                let tries = evidence.fair_tries(port, direction);
                directions[direction] = is_slow(&tries);
                samples.extend(tries.into_iter().filter(|_| directions[direction]));
            }
            samples.sort_unstable();
            let across_leaves =
                samples.iter().all(|it| evidence.crosses(evidence.samples[*it].ends()));
            match (best(&samples), best(sent)) {
                (Some(best), _) => Standing::Slow { directions, best, samples, across_leaves },
                (None, Some(sample)) if rate(&sample) == 0.0 => Standing::Failed { sample },
                _ => Standing::Unsure,
            }
        };
        let paths = evidence.doubtful_paths().into_iter().filter(|(_, samples)| is_slow(samples));
        let path = |([from, to], samples): ([usize; 2], Vec<usize>)| Path {
            from,
            to,
            best: samples.iter().map(rate).fold(0.0, f64::max),
            samples,
        };
        Self {
            usual: evidence.usual,
            ports: (0..evidence.leaves.len()).map(standing).collect(),
            slow_paths: paths.map(path).collect(),
        }
    }
}

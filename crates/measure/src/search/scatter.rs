//! How much the results of good ports scatter.

use itertools::Itertools;

use super::evidence::{Evidence, RECEIVING, SENDING, Sample, quantile};

/// A standard deviation, in median absolute deviations.
const SIGMA: f64 = 1.4826;
/// The quantile that stands for the low results of good ports.
const LOW: f64 = 0.1;
/// Below this share of those, no scatter is an excuse.
const BEYOND_DOUBT: f64 = 0.5;

/// The least that a good pair can be expected to give.
pub fn noise_floor(evidence: &Evidence) -> f64 {
    let doubtful = evidence.doubtful_paths();
    let proven_in = |sample: &Sample| {
        Some(
            evidence
                .proven_in(sample.from, SENDING)?
                .max(evidence.proven_in(sample.to, RECEIVING)?),
        )
    };
    let good = evidence.samples.iter().filter(|sample| {
        sample.rate > 0.0 && proven_in(sample).is_some() && !doubtful.contains_key(&sample.ends())
    });
    let low = quantile(good.clone().map(|sample| sample.rate), LOW);
    let beyond_doubt = low.unwrap_or(0.0) * BEYOND_DOUBT;

    // The tests that proved their ends were chosen for being fast, so only later ones are controls.
    let controls = good.filter(|sample| proven_in(sample) < Some(sample.round));
    let rates = controls.map(|sample| sample.rate).collect_vec();
    let Some(median) = quantile(rates.iter().copied(), 0.5) else { return beyond_doubt };
    let deviation = quantile(rates.iter().map(|rate| (rate - median).abs()), 0.5).unwrap_or(0.0);
    // Three sigmas. A few controls can agree by chance, so they get more, as in Student's t.
    let sigmas = 3.0 + 20.0 / rates.len() as f64;
    (median - sigmas * SIGMA * deviation).max(beyond_doubt)
}

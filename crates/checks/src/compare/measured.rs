//! Splits a fleet into fast and slow by its own test results.

use itertools::Itertools;
use model::Gbps;
use schema::compare::Split;

use super::profile::Profile;

/// The slow must average less than this share of the fast; results scatter by a few per cent.
const SLOW_SHARE: f64 = 0.9;

/// Each host's result in the kind of test that most have run.
pub(super) fn results(hosts: &[Profile]) -> Vec<Option<Gbps>> {
    let kinds = hosts.iter().flat_map(|host| host.results.keys()).counts();
    let usual = kinds.into_iter().max_by_key(|(kind, hosts)| (*hosts, *kind)).map(|(kind, _)| kind);
    hosts.iter().map(|host| host.results.get(usual?).copied()).collect()
}

/// The cut that leaves each side most alike (Otsu's method), if the sides are really apart.
pub(super) fn split(results: impl Iterator<Item = Gbps>) -> Option<Split> {
    let rates = results.map(|rate| rate.0).sorted_by(f64::total_cmp).collect_vec();
    let (total, mut below) = (rates.iter().sum::<f64>(), 0.0);
    let cuts = (1..rates.len()).map(|cut| {
        below += rates[cut - 1];
        let sizes = [cut as f64, (rates.len() - cut) as f64];
        let means = [below / sizes[0], (total - below) / sizes[1]];
        (sizes[0] * sizes[1] * (means[1] - means[0]).powi(2), cut, means)
    });
    let (_, cut, [slow, fast]) = cuts.max_by(|a, b| a.0.total_cmp(&b.0))?;
    (slow < fast * SLOW_SHARE)
        .then(|| Split { slow_up_to_gbps: Gbps(rates[cut - 1]), fast_from_gbps: Gbps(rates[cut]) })
}

//! One way in which hosts differ.

use std::cmp::Reverse;

use itertools::Itertools;
use model::Gbps;
use model::text::listed;
use serde::Serialize;

use super::chance::Share;
use super::parameter::{Bearing, PARAMETERS};
use super::profile::Profile;

#[derive(Debug, Clone, Serialize)]
pub struct Difference {
    /// A parameter's id, or two joined by `+`.
    pub parameter: String,
    pub label: String,
    /// The fast, usual or first host's value; absent where there are only slow hosts.
    pub good: Option<String>,
    pub bad: String,
    /// What one host loses, where the arithmetic knows.
    pub cost_gbps: Option<Gbps>,
    /// True where it is the `good` value that costs it.
    pub good_is_slower: bool,
    pub affects_bandwidth: bool,
    /// The hosts on the `bad` side that have that value.
    pub hosts: Vec<String>,
    #[serde(rename = "bad_share")]
    pub slow: Option<Share>,
    #[serde(rename = "good_share")]
    pub fast: Option<Share>,
    /// How often chance alone would separate the groups as well, by any parameter tried.
    pub p_value: Option<f64>,
    pub cannot_be_told_from: Vec<String>,
}

impl Difference {
    /// Each side is shown by its commonest values, and priced by a host that has the commonest.
    pub(super) fn between(parameters: &[usize], good: &[&Profile], bad: &[&Profile]) -> Self {
        let about = || parameters.iter().map(|place| &PARAMETERS[*place]);
        let [good_values, bad_values] = [good, bad].map(|side| commonest(parameters, side));
        let gains = good_values.first().zip(bad_values.first()).map(|((_, good), (_, bad))| {
            (bad.gain_from(good, parameters), good.gain_from(bad, parameters))
        });
        let (to_bad, to_good) = gains.unwrap_or_default();
        let good_is_slower = to_good > to_bad;
        let shown = |values: &[(String, &Profile)]| {
            let list = listed(values.iter().map(|(value, _)| value), 3);
            if values.len() > 1 { format!("one of {list}") } else { list }
        };
        Self {
            parameter: about().map(|parameter| parameter.id).join("+"),
            label: about().map(|parameter| parameter.label).join(" + "),
            good: (!good.is_empty()).then(|| shown(&good_values)),
            bad: shown(&bad_values),
            cost_gbps: if good_is_slower { to_good } else { to_bad },
            good_is_slower,
            affects_bandwidth: about().any(|p| !matches!(p.bearing, Bearing::Circumstance)),
            hosts: bad.iter().map(|host| host.name.clone()).collect(),
            slow: None,
            fast: None,
            p_value: None,
            cannot_be_told_from: Vec::new(),
        }
    }

    /// The cost, if it is more than nothing.
    pub fn loss(&self) -> Option<Gbps> {
        self.cost_gbps.filter(|cost| cost.0 > 0.0)
    }

    /// `7 of 7 slow, 0 of 93 fast`.
    pub fn evidence(&self) -> Option<String> {
        let shares = [(self.slow, "slow"), (self.fast, "fast")].into_iter();
        let known = shares.filter_map(|(share, group)| {
            share.map(|Share { with, of }| format!("{with} of {of} {group}"))
        });
        known.reduce(|slow, fast| format!("{slow}, {fast}"))
    }

    /// The costliest first, then what bears on bandwidth, then the rest.
    pub(super) fn weight(&self) -> Reverse<(u64, bool)> {
        Reverse((self.loss().map_or(0, |loss| (loss.0 * 1e3) as u64), self.affects_bandwidth))
    }
}

/// The values that these hosts have, commonest first, each with the first host that has it.
fn commonest<'a>(parameters: &[usize], hosts: &[&'a Profile]) -> Vec<(String, &'a Profile)> {
    let value = |host: &Profile| parameters.iter().filter_map(|p| host.value(*p)).join(" + ");
    let groups = hosts.iter().map(|host| (value(host), *host)).into_group_map();
    let sorted = groups.into_iter().sorted_by_key(|(value, of)| (Reverse(of.len()), value.clone()));
    sorted.map(|(value, of)| (value, of[0])).collect()
}

//! One way in which hosts differ.

use std::cmp::Reverse;

use itertools::Itertools;
use model::text::listed;
use schema::compare::Difference;

use super::parameter::{Bearing, PARAMETERS};
use super::profile::Profile;

/// Each side is shown by its commonest values, and priced by a host that has the commonest.
pub(super) fn between(parameters: &[usize], good: &[&Profile], bad: &[&Profile]) -> Difference {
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
    Difference {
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

/// The costliest first, then what bears on bandwidth, then the rest.
pub(super) fn weight(found: &Difference) -> Reverse<(u64, bool)> {
    Reverse((found.loss().map_or(0, |loss| (loss.0 * 1e3) as u64), found.affects_bandwidth))
}

/// The values that these hosts have, commonest first, each with the first host that has it.
fn commonest<'a>(parameters: &[usize], hosts: &[&'a Profile]) -> Vec<(String, &'a Profile)> {
    let value = |host: &Profile| parameters.iter().filter_map(|p| host.value(*p)).join(" + ");
    let groups = hosts.iter().map(|host| (value(host), *host)).into_group_map();
    let sorted = groups.into_iter().sorted_by_key(|(value, of)| (Reverse(of.len()), value.clone()));
    sorted.map(|(value, of)| (value, of[0])).collect()
}

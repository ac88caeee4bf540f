//! Rules about RoCE. A host cannot see its switch, so only counters that rise give a warning.

mod arp;
mod congestion;
mod counts;
mod endpoint;
mod loss;
mod settings;

pub(super) use loss::LOSS;

use model::{Gap, Host};
use schema::roce::RoceInterface;

use crate::card::Card;
use crate::{Case, Judgement, Rule};
use endpoint::Endpoint;

pub fn rules() -> impl Iterator<Item = &'static Rule> {
    [loss::RULES, congestion::RULES, settings::RULES, arp::RULES].into_iter().flatten()
}

pub fn judge(host: &Host, cards: &[Card], found: &mut Judgement<Case>) {
    for endpoint in Endpoint::all_of(host, cards) {
        loss::judge(&endpoint, &mut found.findings);
        found.findings.extend(congestion::cases(&endpoint));
        found.findings.extend(settings::cases(host, &endpoint));
        found.not_checked.extend(gaps(&endpoint));
    }
    found.findings.extend(arp::cases(host));
}

fn gaps(endpoint: &Endpoint) -> impl Iterator<Item = Gap> {
    let is_hardware = endpoint.port.is_none_or(|port| port.device.software.is_none());
    let lacks_pfc = endpoint.interfaces.iter().all(|(_, it)| it.lossless().is_none());
    let gaps = [
        endpoint.of_driver().rise.is_none().then(|| {
            let how = "Run `sudo ibscope check --interval 10` during a job, or give `rdma statistic` and `ethtool -S` from before and after one.";
            Gap::new("Whether RoCE loses packets now", "it takes two readings of the adapter's counters", how)
        }),
        (is_hardware && lacks_pfc).then(|| {
            Gap::new("RoCE's flow control", "the driver or the input does not show it", "Add the output of `mlnx_qos -i INTERFACE` or `dcb pfc show dev INTERFACE`.")
        }),
    ];
    gaps.into_iter().flatten().filter(|_| !endpoint.is_down()).collect::<Vec<_>>().into_iter()
}

/// The interfaces of which a setting that bears on RoCE is known.
pub fn summaries(name: Option<&String>, host: &Host) -> Vec<RoceInterface> {
    let each = host.interfaces.iter().map(|(interface, it)| RoceInterface {
        host: name.cloned(),
        name: interface.clone(),
        mtu: it.mtu,
        pfc_priorities: it.lossless().map(|priorities| priorities.iter().collect()),
        trust: it.trust.map(|trust| trust.to_string()),
        dscp_map: it.dscp_map(),
        global_pause: it.has_global_pause(),
        ecn_priorities: it.ecn.map(|ecn| ecn.reacts.iter().collect()),
    });
    each.filter(|it| {
        it.pfc_priorities.is_some() || it.dscp_map.is_some() || it.global_pause.is_some()
    })
    .collect()
}

//! Does the job use the adapters that it should, and no others?

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use model::text::{count, listed, natural_order, shell_word};
use model::{LinkLayer, PortState, Text};

use super::ranks::Ranks;
use crate::Case;
use crate::host::warning_if;

rules! {
    UNUSED = "nccl.unused-adapters" {
        meaning: "The job has GPUs enough for more of a host's adapters than it uses. It is a warning when half or more, and at least two, carry nothing. One spare adapter is often for storage, so that is a note.",
        fix: "See that NCCL_IB_HCA allows all adapters of the compute fabric, and that NCCL_MAX_NCHANNELS is not set. `ibscope pcie` on the host shows whether the unused ones are far from the GPUs.",
    }
    MISSING = "nccl.missing-adapter" {
        meaning: "NCCL finds fewer adapters on some hosts than on most. It lists only active ports, so one is down or gone. It is a warning when the other hosts use that adapter.",
        fix: "Run `sudo ibscope check` on these hosts, or leave them out of the job.",
    }
    STRAY = "nccl.stray-adapter" {
        meaning: "NCCL takes or leaves an adapter by accident. NCCL_IB_HCA matches prefixes, so mlx5_1 is mlx5_10 too; and InfiniBand beside RoCE suggests a storage or management adapter. It is a note when the adapter carries nothing.",
        fix: "Name the compute fabric's adapters exactly, with = before the list, as in NCCL_IB_HCA='=mlx5_0,mlx5_1'.",
    }
}

/// Adapters with their link layers.
type Adapters<'a> = BTreeMap<&'a Text, Option<LinkLayer>>;

pub fn cases(all: &[Ranks]) -> Vec<Case> {
    let on_rdma = all.iter().filter(|it| !it.log.uses_tcp() && !it.log.adapters.is_empty());
    let on_rdma = on_rdma.filter(|ranks| !ranks.job.is_on_one_host()).collect_vec();
    let mut cases = missing(&on_rdma);
    for ranks in on_rdma {
        let stray = by_prefix(ranks).or_else(|| mixed(ranks));
        let unused = unused(ranks).map(|case| stray.iter().fold(case, Case::caused_by));
        cases.extend(stray.into_iter().chain(unused));
    }
    cases
}

fn names<'a>(adapters: impl IntoIterator<Item = &'a Text>) -> String {
    listed(adapters.into_iter().sorted_by(|a, b| natural_order(a, b)), 16)
}

/// Those that NCCL lists, and those that the host is known to have with an active port.
fn active<'a>(ranks: &Ranks<'a>) -> Adapters<'a> {
    let of_host = ranks.host.iter().flat_map(|host| &host.devices).filter_map(|(name, device)| {
        let port = device.ports.values().find(|port| port.state == Some(PortState::Active))?;
        Some((name, port.link_layer))
    });
    of_host.chain(ranks.log.adapters.iter().map(|(name, layer)| (name, *layer))).collect()
}

fn unused(ranks: &Ranks) -> Option<Case> {
    let used = ranks.log.used_adapters().filter(|_| ranks.shows_all_connections())?;
    let (active, gpus) = (active(ranks), ranks.log.gpu_count());
    let layers = used.iter().filter_map(|name| active.get(name)).collect_vec();
    let spare =
        active.iter().filter(|(name, layer)| !used.contains(*name) && layers.contains(layer));
    let spare = spare.map(|(name, _)| *name).collect_vec();
    let all = used.len() + spare.len();
    let wasted = all.min(gpus).checked_sub(used.len()).filter(|wasted| *wasted > 0)?;
    let summary = format!(
        "The job uses {} of the host's {} for its {}.",
        used.len(),
        count(all, "adapter"),
        count(gpus, "GPU")
    );
    let evidence = format!("In use: {}. Unused: {}", names(used.iter().copied()), names(spare));
    let case = UNUSED.case(warning_if(wasted >= used.len().max(2)), ranks.subject(), summary);
    Some(case.evidence([evidence]).evidence(ranks.settings(&["NCCL_IB_HCA"])))
}

/// Hosts with fewer adapters than most have, though they have as many GPUs in the job.
fn missing(all: &[&Ranks]) -> Vec<Case> {
    let named = all.iter().filter(|ranks| !ranks.name.is_empty());
    let by_gpus = named.into_group_map_by(|ranks| ranks.log.gpu_count()).into_iter();
    let mut cases = Vec::new();
    for (_, alike) in by_gpus.sorted_by_key(|(gpus, _)| *gpus) {
        let counts = alike.iter().counts_by(|ranks| ranks.log.adapters.len()).into_iter();
        let Some((usual, _)) = counts.max_by_key(|(adapters, hosts)| (*hosts, *adapters)) else {
            continue;
        };
        let full = alike.iter().filter(|ranks| ranks.log.adapters.len() == usual);
        let lists = full.clone().counts_by(|ranks| ranks.log.adapters.keys().collect_vec());
        let Some((list, _)) =
            lists.into_iter().min_by_key(|(list, hosts)| (Reverse(*hosts), list.clone()))
        else {
            continue;
        };
        let used: BTreeSet<_> =
            full.filter_map(|ranks| ranks.log.used_adapters()).flatten().collect();
        for ranks in alike.iter().filter(|ranks| ranks.log.adapters.len() < usual) {
            let own = &ranks.log.adapters;
            let lacking =
                list.iter().copied().filter(|name| !own.contains_key(*name)).collect_vec();
            let is_needed = match ranks.log.used_adapters() {
                // Names shift when an adapter is gone, or differ between two makes of host.
                Some(own) if ranks.shows_all_connections() && !used.is_empty() => {
                    own.len() < used.len() && lacking.iter().any(|name| used.contains(name))
                }
                _ => {
                    own.len() < ranks.log.gpu_count() && own.keys().all(|name| list.contains(&name))
                }
            };
            let summary = format!(
                "NCCL finds fewer adapters here than the {usual} of most hosts, and a job runs at the pace of its slowest host."
            );
            let evidence = format!("It finds {}, and not {}", own.len(), names(lacking));
            cases.push(
                MISSING.case(warning_if(is_needed), ranks.subject(), summary).evidence([evidence]),
            );
        }
    }
    cases
}

/// `mlx5_1` in NCCL_IB_HCA is also `mlx5_10`. A bare `mlx5` is meant as a prefix.
fn by_prefix(ranks: &Ranks) -> Option<Case> {
    let active = active(ranks);
    let used = ranks.log.used_adapters();
    ranks.log.setting("NCCL_IB_HCA").find_map(|setting| {
        let (sign, list) = setting.strip_prefix('^').map_or(("", &**setting), |list| ("^", list));
        let named = list.split(',').filter_map(|entry| entry.split(':').next()).collect_vec();
        let is_extended = |name: &str, entry: &str| {
            let rest = name.strip_prefix(entry).unwrap_or_default();
            let is_number = entry.contains('_') && entry.ends_with(|c: char| c.is_ascii_digit());
            is_number && rest.starts_with(|c: char| c.is_ascii_digit())
        };
        let is_accident = |name: &&Text| {
            !named.contains(&name.as_str()) && named.iter().any(|entry| is_extended(name, entry))
        };
        let accidents = active.keys().copied().filter(is_accident).collect_vec();
        if list.starts_with('=') || accidents.is_empty() {
            return None;
        }
        let (verb, it_matters) = match (sign, &used) {
            ("^", _) => ("leaves out", unused(ranks).is_some()),
            (_, Some(used)) if ranks.shows_all_connections() => {
                ("takes", accidents.iter().any(|name| used.contains(name)))
            }
            _ => ("takes", true),
        };
        let summary =
            format!("NCCL_IB_HCA matches prefixes, so it also {verb} {}.", names(accidents));
        let exact = shell_word(&format!("{sign}={list}")).into_owned();
        let case = STRAY.case(warning_if(it_matters), ranks.subject(), summary);
        let case = case.evidence([format!("NCCL_IB_HCA={setting}")]);
        Some(case.fix(format!("Make the names exact with =:\n$ export NCCL_IB_HCA={exact}")))
    })
}

fn mixed(ranks: &Ranks) -> Option<Case> {
    let on = |layer| {
        let adapters = ranks.log.adapters.iter().filter(move |(_, own)| **own == Some(layer));
        Some(adapters.map(|(name, _)| name).collect_vec()).filter(|names| !names.is_empty())
    };
    let both = [on(LinkLayer::InfiniBand)?, on(LinkLayer::Ethernet)?];
    let used = ranks.log.used_adapters().unwrap_or_default();
    let uses_both = both.iter().all(|names| names.iter().any(|name| used.contains(name)));
    let summary = match uses_both {
        true => {
            "The job sends over both InfiniBand and RoCE adapters. One kind is most likely for storage or management."
        }
        false => {
            "NCCL may choose from both InfiniBand and RoCE adapters. The log shows no traffic on both kinds."
        }
    };
    let [infiniband, roce] = both.map(names);
    let case = STRAY.case(warning_if(uses_both), ranks.subject(), summary);
    Some(case.evidence([format!("InfiniBand: {infiniband}. RoCE: {roce}")]))
}

//! Rules about an NCCL or RCCL job: its log, and the results of nccl-tests.
//!
//! Each rule gives a case for each host, worded alike, so that a cause is one finding.

mod adapters;
mod capacity;
mod errors;
mod gpudirect;
mod ranks;
mod results;
mod socket;
mod summary;

use model::{Gap, Snapshot};

use crate::{Case, Judgement, Rule};
use capacity::Hardware;
use ranks::Ranks;

pub use summary::of as summary;

pub fn rules() -> impl Iterator<Item = &'static Rule> {
    [socket::RULES, gpudirect::RULES, adapters::RULES, errors::RULES, results::RULES]
        .into_iter()
        .flatten()
}

/// `others` are the cases of the hosts, which may explain what the job does.
pub fn judge(snapshot: &Snapshot, others: &[Case]) -> Judgement<Case> {
    let (job, mut judgement) = (&snapshot.job, Judgement::default());
    if job.is_empty() {
        return judgement;
    }
    let hardware = Hardware::of(snapshot);
    let all = Ranks::all_of(job, &hardware);
    let cases = &mut judgement.findings;
    cases.extend(errors::cases(job));
    cases.extend(all.iter().filter_map(socket::case));
    cases.extend(gpudirect::cases(&all, others));
    cases.extend(adapters::cases(&all));
    let results = results::judge(job, &hardware, others.iter().chain(&*cases));
    judgement.add(results);

    let is_silent = |ranks: &&Ranks| ranks.log.channels.is_empty() && !ranks.log.uses_tcp();
    if !all.is_empty() && all.iter().all(|ranks| is_silent(&ranks)) {
        let (why, how) = match job.is_on_one_host() {
            true => ("the job stays on one host", "Run it on two or more."),
            false => (
                "the log has no `via NET` line",
                "Give the job's whole output with NCCL_DEBUG=INFO NCCL_DEBUG_SUBSYS=INIT,ENV,NET.",
            ),
        };
        judgement.not_checked.push(Gap::new("The job's connections between hosts", why, how));
    } else if all
        .iter()
        .any(|it| !it.log.uses_tcp() && !is_silent(&it) && !it.shows_all_connections())
    {
        judgement.not_checked.push(Gap::new(
            "Whether the job uses all adapters",
            "the log lacks their names or some of the connections",
            "Give the job's whole output with NCCL_DEBUG=INFO NCCL_DEBUG_SUBSYS=INIT,ENV,NET.",
        ));
    }
    if snapshot.hosts.is_empty() {
        judgement.not_checked.push(Gap::new(
            "The hosts' PCIe paths, ports and settings",
            "a job's output does not show them",
            "Add a `sudo ibscope snapshot` from each host.",
        ));
    }
    judgement
}

//! Every run of a test: as expected, explained by a finding, or not explained.

pub mod survey;

mod adapter;
mod other_runs;
mod runs;
mod verdict;

use itertools::Itertools;
use model::{Gap, HostIndex, Snapshot};

use crate::{Case, Judgement};
use adapter::{Doubt, Testbed, Tested};
use runs::Run;

pub use verdict::{AT_LIMIT, BELOW_EXPECTED};

pub fn rules() -> impl Iterator<Item = &'static crate::Rule> {
    verdict::RULES.iter().chain(runs::RULES).chain(other_runs::RULES).chain(survey::RULES)
}

/// `others` are the cases of all hosts and of the fabric, which may explain a result.
pub fn judge(snapshot: &Snapshot, others: &[Case]) -> Judgement<Case> {
    let mut judgement = Judgement::default();
    if !snapshot.hosts.iter().any(|host| host.has_runs()) {
        return judgement;
    }
    let beds = Testbed::all_of(snapshot, others);
    let index = HostIndex::of(&snapshot.hosts);
    for bed in &beds {
        let mut cases =
            Vec::from_iter(bed.host.other_runs.iter().map(|run| bed.own(other_runs::case(run))));
        let runs = Run::all_of(&bed.host.measurements);
        for run in &runs {
            if run.best.is_loopback() {
                cases.push(bed.own(run.loopback()));
                continue;
            }
            let stall = run.stall().map(|case| bed.own(case));
            let has_failed = other_runs::any_failed(&bed.host.other_runs, run.best);
            match judge_run(run, &runs, bed, &beds, &index) {
                Ok(found) => cases.extend(found.into_iter().map(|case| match &stall {
                    Some(stall) if case.breaks(&BELOW_EXPECTED) => case.caused_by(stall),
                    _ if has_failed && case.breaks(&AT_LIMIT) && case.cause.is_none() => {
                        case.fix(
                            "A test failed all the same. Fix measured.failed, and measure again.",
                        )
                    }
                    _ => case,
                })),
                Err(doubt) => {
                    let (why, how) = doubt.words();
                    let what = format!("The measured {}", runs::figures(run.best.rate));
                    judgement.not_checked.push(Gap::new(what, why, how));
                }
            }
            cases.extend(stall);
        }
        for name in bed.names.iter().skip(1) {
            judgement.findings.extend(cases.iter().map(|case| case.clone().on_host(Some(name))));
        }
        judgement.findings.extend(cases);
    }
    judgement
}

fn judge_run(
    run: &Run,
    all: &[Run],
    bed: &Testbed,
    beds: &[Testbed],
    index: &HostIndex,
) -> Result<Vec<Case>, Doubt> {
    let remote = run.best.remote.as_ref();
    let peer = remote.and_then(|address| beds[index.find(address)?].at(address, run.best));
    // The slower of the two ends sets the result.
    let with_peer = |local| Tested::slower(local, peer.clone());
    let is_loose = !bed.host.has_hardware() && bed.host.name.is_none();
    let candidates = beds.iter().filter(|bed| is_loose && bed.host.has_hardware()).collect_vec();
    if candidates.is_empty() {
        return match (bed.tested(run.best), &peer) {
            (Err(Doubt::NoCeiling), Some(peer)) => Ok(verdict::judge(run, all, peer)),
            (local, _) => Ok(verdict::judge(run, all, &with_peer(local?))),
        };
    }

    // It stands under no host's name, so it is judged if all that could have run it agree.
    let (able, unable): (Vec<_>, Vec<_>) =
        candidates.iter().map(|bed| bed.tested(run.best)).partition_result();
    if let Some(doubt) = unable.iter().find(|doubt| able.is_empty() || !doubt.rules_out_host()) {
        return Err(*doubt);
    }
    let slowest_first =
        able.into_iter().map(with_peer).sorted_by(|a, b| a.most().0.total_cmp(&b.most().0));
    let mut verdicts = slowest_first.map(|tested| verdict::judge(run, all, &tested)).collect_vec();
    let kind =
        |cases: &Vec<Case>| cases.iter().map(|case| (case.rule.id, case.severity)).collect_vec();
    if !verdicts.iter().map(kind).all_equal() {
        return Err(Doubt::SeveralHosts);
    }
    let is_one_host =
        verdicts.iter().filter_map(|cases| Some(&cases.first()?.subject.host)).all_equal();
    let mut cases = verdicts.swap_remove(0);
    for case in cases.iter_mut().filter(|_| !is_one_host) {
        case.subject.host = None;
        case.evidence.push(
            "The input does not say which host ran it. The verdict is the same for each".into(),
        );
    }
    Ok(cases)
}

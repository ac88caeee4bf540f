//! A measured rate against the ceiling.

use itertools::Itertools;
use model::Gbps;
use model::bandwidth::Limit;
use model::measurement::{Measurement, Operation};
use model::text::{count, listed};

use super::adapter::{TOLERANCE, Tested, ceiling_for};
use super::runs::{FULL_RATE_MESSAGE, Run, SMALL_MESSAGE, figures, test_of};
use crate::host::{pcie_link, pcie_settings, ports, warning_if};
use crate::{Case, Severity};

rules! {
    AT_LIMIT = "measured.at-limit" {
        meaning: "The measured rate is what this host's PCIe path and link can give. If another finding lowers that limit, it explains the result.",
        fix: "None is needed. More takes a faster PCIe link or port.",
    }
    BELOW_EXPECTED = "measured.below-expected" {
        meaning: "The measured rate is well below what this host's PCIe path and link can give. The finding names what may explain that, or says that nothing does.",
        fix: "Run `ibscope check` on the other host, since the slower of the two sets the result, and `ibscope path` between them. Then repeat the test on the adapter's NUMA node with large messages and several queue pairs:\n$ numactl --cpunodebind=netdev:IFACE ib_write_bw -s 1048576 -q 4 PEER",
    }
}

/// A result below this share of the best is more than the usual variation.
const SLOW_RUN: f64 = 0.75;

/// The rules whose faults lower the ceiling itself.
const LOWER_THE_CEILING: [&str; 5] = [
    pcie_link::WIDTH_REDUCED.id,
    pcie_link::SPEED_REDUCED.id,
    pcie_settings::PAYLOAD_SMALL.id,
    ports::RATE_REDUCED.id,
    ports::MTU_SMALL.id,
];

const MAX_MTU: u16 = 4096;

/// `all` are the runs of the same host, the best first.
pub fn judge(run: &Run, all: &[Run], tested: &Tested) -> Vec<Case> {
    let mut faults = tested.faults();
    let is_known = faults.iter().any(|case| case.breaks(&ports::MTU_SMALL));
    let small_mtu =
        mtu_small(run.best, tested).filter(|_| !is_known).map(|case| tested.bed.own(case));
    faults.extend(small_mtu.iter().filter(|case| case.severity > Severity::Note));

    let (result, range) = (run.best, tested.range);
    let is_enough = |rate: Gbps| rate >= range.conservative * (1.0 - TOLERANCE);
    let is_like = |other: &Measurement| {
        (&other.device, other.operation, other.both_ways, &other.program)
            == (&result.device, result.operation, result.both_ways, &result.program)
    };
    let mut others = all.iter().map(|run| run.best).take_while(|other| is_enough(other.rate));
    let better = others.find(|other| is_like(other) && !other.is_loopback());

    let mut cases = Vec::new();
    if is_enough(result.rate) {
        cases.push(at_limit(result, tested, &faults));
        let worst = run.worst.filter(|worst| worst.rate < result.rate * SLOW_RUN);
        cases.extend(worst.map(|worst| slow_run(worst, result, tested).evidence(test_of(worst))));
    } else if let Some(better) = better {
        cases.push(beside_a_better_run(result, better, tested));
    } else {
        cases.push(below_expected(result, tested, &faults).cost(range.conservative - result.rate));
    }
    cases[0].evidence.extend(run.evidence());
    cases[0]
        .evidence
        .push(format!("A healthy host measures {:.2} to {}", range.conservative.0, range.ceiling));
    cases.into_iter().map(|case| tested.bed.own(case)).chain(small_mtu.clone()).collect()
}

/// The test's own MTU, which no listing of the port may have shown.
fn mtu_small(result: &Measurement, tested: &Tested) -> Option<Case> {
    let port = tested.adapter.ports().find(|port| !port.is_known_inactive())?;
    let (mtu, max_mtu) = (result.mtu?, port.facts.max_mtu.unwrap_or(MAX_MTU));
    let larger = Measurement { mtu: Some(max_mtu), ..result.clone() };
    let then = ceiling_for(&larger, tested.card, tested.adapter).gbps()?;
    let cost = then - tested.most();
    let is_tests_own = port.facts.mtu > Some(mtu);
    let is_said = port.facts.mtu.is_some() && port.facts.max_mtu.is_some() && !is_tests_own;
    (cost / then > 0.01 && !is_said && port.doubtful_rate().is_none()).then_some(())?;
    let summary =
        format!("The test ran with packets of {mtu} bytes, where RDMA can use {max_mtu}.");
    let case =
        ports::MTU_SMALL.case(warning_if(cost / then > 0.02), port.subject(), summary).cost(cost);
    Some(if is_tests_own {
        case.fix("Leave out -m, and check the other end's MTU: the smaller of the two is used.")
    } else {
        case
    })
}

fn limiting_pcie(tested: &Tested) -> Option<model::pci::PcieLink> {
    let tuning = tested.card.tuning().filter(|_| tested.ceiling.limited_by() != Some(Limit::Link));
    tuning.map(|tuning| tuning.narrowest())
}

fn share(result: &Measurement, tested: &Tested) -> String {
    let limit = limiting_pcie(tested).map_or("the link".to_owned(), |link| format!("PCIe {link}"));
    let (rate, ceiling) = (result.rate, tested.most());
    let is_doubtful = tested.adapter.ports().any(|port| port.doubtful_rate().is_some());
    let least = if is_doubtful { "at least " } else { "" };
    format!(
        "The measured {} is {:.0}% of the ceiling of {least}{ceiling}, which {limit} sets.",
        figures(rate),
        100.0 * (rate / ceiling)
    )
}

fn lowers_ceiling(case: &Case) -> bool {
    LOWER_THE_CEILING.contains(&case.rule.id)
        || (case.rule.family() == "link" && case.cost > Some(Gbps(0.0)))
}

fn is_of_pcie(case: &Case) -> bool {
    case.rule.family() == "pcie"
}

fn ids<'a>(cases: impl Iterator<Item = &'a &'a Case>) -> String {
    listed(cases.map(|case| case.rule.id).unique(), 5)
}

fn at_limit(result: &Measurement, tested: &Tested, faults: &[&Case]) -> Case {
    let (share, pcie) = (share(result, tested), limiting_pcie(tested));
    let case = |why: String| {
        AT_LIMIT.case(Severity::Note, tested.adapter.subject(), format!("{share} {why}"))
    };
    let causes = faults.iter().filter(|it| lowers_ceiling(it) && is_of_pcie(it) == pcie.is_some());
    let of_link = ids(faults
        .iter()
        .filter(|it| ["link", "port"].contains(&it.rule.family()) && !it.breaks(&ports::DOWN)));
    if let Some(cause) = causes.clone().next() {
        let lowered = match pcie {
            Some(link) => format!("{link} link"),
            None if cause.breaks(&ports::MTU_SMALL) => "MTU".into(),
            None => "reduced link".into(),
        };
        let ids = ids(causes);
        case(format!("The {lowered} explains the result: see {ids}."))
            .fix(format!("Fix {ids}, and measure again."))
            .caused_by(cause)
    } else if !of_link.is_empty() {
        case(format!("The link has a fault all the same: see {of_link}."))
    } else {
        let about = if result.rate < tested.range.conservative { "about " } else { "" };
        case(format!("That is {about}as much as healthy hosts reach."))
    }
}

fn slow_run(worst: &Measurement, best: &Measurement, tested: &Tested) -> Case {
    let summary = format!(
        "One result is only {}, though the adapter has reached {}. Look at what differed: the peer, the path, or memory that is not on the adapter's NUMA node.",
        figures(worst.rate),
        best.rate
    );
    BELOW_EXPECTED
        .case(Severity::Warning, tested.adapter.subject(), summary)
        .cost(best.rate - worst.rate)
}

/// `better` shows that the adapter can reach its limit.
fn beside_a_better_run(result: &Measurement, better: &Measurement, tested: &Tested) -> Case {
    let with = if result.gpu_memory == Some(true) && better.gpu_memory != Some(true) {
        let summary = format!(
            "{} The buffer was GPU memory, and with host memory the test reached {}. So the path between the GPU and the adapter is the limit.",
            share(result, tested),
            better.rate
        );
        let case = BELOW_EXPECTED.case(Severity::Warning, tested.adapter.subject(), summary);
        return case
            .cost(better.rate - result.rate)
            .fix("Use a GPU on the adapter's PCIe switch, and turn ACS off between the two.");
    } else if result.message_bytes < Some(FULL_RATE_MESSAGE)
        && result.message_bytes < better.message_bytes
    {
        "with larger messages".into()
    } else if let Some(more) =
        better.queue_pairs.filter(|more| result.queue_pairs.is_some_and(|it| it < *more))
    {
        format!("with {}", count(more as usize, "queue pair"))
    } else if (result.mtu, result.outstanding_reads) != (better.mtu, better.outstanding_reads) {
        "with other settings".into()
    } else if result.rate >= better.rate * SLOW_RUN {
        "another time".to_owned()
    } else {
        return slow_run(result, better, tested);
    };
    let summary = format!(
        "{} The adapter is not the limit: {with} the test reached {}.",
        share(result, tested),
        better.rate
    );
    BELOW_EXPECTED.case(Severity::Note, tested.adapter.subject(), summary).fix("None is needed.")
}

fn below_expected(result: &Measurement, tested: &Tested, faults: &[&Case]) -> Case {
    let (share, ceiling) = (share(result, tested), tested.ceiling);
    let case = |severity, why: &str| {
        BELOW_EXPECTED.case(severity, tested.adapter.subject(), format!("{share} {why}"))
    };
    let suspects = ids(faults.iter().filter(|other| {
        let is_counted = lowers_ceiling(other) && (ceiling.pcie.is_some() || !is_of_pcie(other));
        !is_counted && !other.breaks(&pcie_link::LIMITS_LINK) && !other.breaks(&ports::DOWN)
    }));
    let is_bond =
        tested.adapter.ports().any(|port| port.is_bond() && port.facts.effective_rate.is_some());
    if result.message_bytes.is_some_and(|size| size < SMALL_MESSAGE) {
        case(
            Severity::Note,
            "The test explains it: with messages this small, the limit is messages a second.",
        )
        .fix("Measure again with -s 65536.")
    } else if result.operation == Some(Operation::Read) && result.outstanding_reads == Some(1) {
        case(
            Severity::Note,
            "The test explains it: it waited for each read before it asked for the next.",
        )
        .fix("Measure again with -o 16.")
    } else if is_bond
        && result.queue_pairs == Some(1)
        && result.rate > tested.range.conservative * 0.45
    {
        case(Severity::Note, "The test explains it: one queue pair uses one member of a bond.")
            .fix("Measure again with -q 8.")
    } else if !suspects.is_empty() {
        case(Severity::Warning, &format!("It may be explained by {suspects}."))
            .fix(format!("Fix {suspects}, and measure again."))
    } else if result.gpu_memory == Some(true) {
        case(Severity::Warning, "The buffer was GPU memory, so the path between the GPU and the adapter may be the limit.")
            .fix("Measure again with host memory. If that is fast, use a GPU on the adapter's PCIe switch, and turn ACS off between the two.")
    } else if result.program.is_some() && ceiling.limited_by().is_some() {
        case(Severity::Warning, "It is not explained by anything that was read. MPI may be using TCP.")
            .fix("Run `ib_write_bw` between the same hosts. If that is fast, check which transport MPI chose.")
    } else if ceiling.limited_by().is_none() {
        let (missing, command) = if ceiling.link.is_none() {
            ("the link's rate", "ibstat")
        } else {
            ("the PCIe link", "sudo lspci -vv")
        };
        let why = format!(
            "It is not explained by what was given, but {missing} was not, and may be the limit."
        );
        case(Severity::Warning, &why).fix(format!(
            "Run `sudo ibscope check` on both hosts, or add the output of `{command}`."
        ))
    } else {
        case(Severity::Warning, "It is not explained by anything that was read.")
    }
}

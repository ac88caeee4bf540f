//! A measured rate against the ceiling: as expected, explained by a finding, or not explained.

use itertools::Itertools;
use model::bandwidth::{Ceiling, LARGE_MESSAGE, Limit, Range};
use model::host::{Measurement, Operation};
use model::text::{grouped, listed};
use model::{Gap, Gbps, Host};

use super::{pcie_link, pcie_settings, ports};
use crate::card::{Adapter, Card};
use crate::{Case, Judgement, Severity};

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

/// Runs of one test differ by a few percent, and a read can beat the write ceiling by as much.
const TOLERANCE: f64 = 0.04;
/// Below this size, messages a second are the limit, and not bytes.
const SMALL_MESSAGE: u32 = 8192;

/// From this size on, a healthy adapter gives its full rate.
const FULL_RATE_MESSAGE: u32 = 65_536;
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

/// Judges the best result of each test, and any with large messages that falls far short of it.
/// `others` are the host's other cases.
pub fn judge(host: &Host, cards: &[Card], others: &[Case]) -> Judgement<Case> {
    let mut judgement = Judgement::default();
    let tests =
        host.measurements.iter().into_group_map_by(|m| (&m.device, m.operation, m.both_ways));
    for (_, mut results) in tests.into_iter().sorted_by_key(|(test, _)| *test) {
        results.sort_by(|a, b| b.rate.0.total_cmp(&a.rate.0));
        let result = results[0];
        match measured_adapter(result, cards) {
            Ok((card, adapter, ceiling)) => {
                let others = others
                    .iter()
                    .filter(|case| case.severity > Severity::Note && concerns(case, card, cards));
                let case = against(result, card, adapter, ceiling, &others.collect_vec());
                let is_at_limit = case.as_ref().is_some_and(|case| case.breaks(&AT_LIMIT));
                judgement.findings.extend(case);
                judgement.findings.extend(slow_run(&results, adapter).filter(|_| is_at_limit));
            }
            Err((why, how)) => {
                judgement.not_checked.push(Gap::new(
                    format!("The measured {}", figures(result.rate)),
                    why,
                    how,
                ));
            }
        }
    }
    judgement
}

/// The worst of `best_first`, if neither its messages nor its settings explain it.
fn slow_run(best_first: &[&Measurement], adapter: &Adapter) -> Option<Case> {
    let best = best_first[0];
    let settings =
        |result: &Measurement| (result.mtu, result.queue_pairs, result.outstanding_reads);
    let worst = best_first.iter().rfind(|result| {
        result.message_bytes >= Some(FULL_RATE_MESSAGE) && settings(result) == settings(best)
    });
    let worst = worst.filter(|worst| worst.rate < best.rate * SLOW_RUN)?;
    let summary = format!(
        "One result is only {}, though the adapter has reached {}. Look at what differed: the peer, the path, or memory that is not on the adapter's NUMA node.",
        figures(worst.rate),
        best.rate
    );
    let case = BELOW_EXPECTED.case(Severity::Warning, adapter.subject(), summary);
    Some(case.evidence(test_of(worst)).cost(best.rate - worst.rate))
}

fn figures(rate: Gbps) -> String {
    let mebibytes = rate.mib_per_second();
    let shown = if mebibytes < 100.0 {
        format!("{mebibytes:.2}")
    } else {
        grouped(mebibytes.round() as u64)
    };
    format!("{rate} ({shown} MiB/s)")
}

/// A case about no card is about the whole host, and one about a PCI function that has no device
/// may be about a device that has no function.
fn concerns(case: &Case, card: &Card, all: &[Card]) -> bool {
    let may_be_ours = |other: &Card| card.hops.is_empty() && other.adapters[0].device.is_none();
    card.holds(&case.subject)
        || all.iter().filter(|other| other.holds(&case.subject)).all(may_be_ours)
}

type Measured<'c, 'a> = (&'c Card<'a>, &'c Adapter<'a>, Ceiling);

/// The adapter that was measured: the one named, or any of several alike that could have done it.
fn measured_adapter<'c, 'a>(
    result: &Measurement,
    cards: &'c [Card<'a>],
) -> Result<Measured<'c, 'a>, (&'static str, &'static str)> {
    let all =
        cards.iter().flat_map(|card| card.adapters.iter().map(move |adapter| (card, adapter)));
    let mut candidates = all.collect_vec();
    if let Some(name) = &result.device {
        let is_known = candidates.iter().any(|(_, adapter)| adapter.is_called(name));
        candidates.retain(|(_, adapter)| {
            if is_known { adapter.is_called(name) } else { adapter.device.is_none() }
        });
    }
    let in_use = |adapter: &Adapter| {
        adapter.ports().next().is_none() || adapter.ports().any(|port| !port.is_known_inactive())
    };
    let with_ceilings = candidates.into_iter().filter(|(_, adapter)| in_use(adapter)).filter_map(
        |(card, adapter)| {
            let ceiling = ceiling_for(result, card, adapter);
            Some((ceiling.gbps()?, (card, adapter, ceiling)))
        },
    );
    let (able, too_slow): (Vec<_>, Vec<_>) =
        with_ceilings.partition(|(ceiling, _)| result.rate <= *ceiling * (1.0 + TOLERANCE));
    match able.first() {
        Some((first, measured))
            if able.iter().all(|(ceiling, _)| (*ceiling / *first - 1.0).abs() < 0.01) =>
        {
            Ok(*measured)
        }
        Some(_) => {
            Err(("it could be from adapters with different ceilings", "Name the adapter with -C."))
        }
        None if too_slow.is_empty() => Err((
            "the ceiling of its adapter is unknown",
            "Add the output of `sudo lspci -vv` and `ibstat` from that host.",
        )),
        None => Err((
            "it is above the ceiling",
            "Check its unit, and that it is from this host and counts one port in one direction.",
        )),
    }
}

/// The ceiling of one port for this test's messages, counting both directions if the test did.
fn ceiling_for(result: &Measurement, card: &Card, adapter: &Adapter) -> Ceiling {
    let size = result.message_bytes.unwrap_or(LARGE_MESSAGE).max(1);
    let pcie = card.tuning().map(|tuning| {
        tuning.range(size, |budget| if result.both_ways { budget.both_ways } else { budget.write })
    });
    let link = adapter.ports().filter_map(|port| port.range(size, result.mtu)).reduce(Range::max);
    let counted = |range: Range| if result.both_ways { range + range } else { range };
    Ceiling { pcie: pcie.map(counted), link: link.map(counted) }
}

fn against(
    result: &Measurement,
    card: &Card,
    adapter: &Adapter,
    ceiling: Ceiling,
    others: &[&Case],
) -> Option<Case> {
    let range = ceiling.range()?;
    let limiting_pcie = card.tuning().filter(|_| ceiling.limited_by() != Some(Limit::Link));
    let limiting_pcie = limiting_pcie.map(|tuning| tuning.narrowest());
    let limit = limiting_pcie.map_or("the link".to_owned(), |link| format!("PCIe {link}"));
    let share = format!(
        "The measured {} is {:.0}% of the ceiling of {}, which {limit} sets.",
        figures(result.rate),
        100.0 * (result.rate / range.ceiling),
        range.ceiling
    );
    let evidence = [
        test_of(result),
        Some(format!("A healthy host measures {:.2} to {}", range.conservative.0, range.ceiling)),
    ];

    let case = if result.rate >= range.conservative * (1.0 - TOLERANCE) {
        let lowers_limit = |case: &&&Case| {
            LOWER_THE_CEILING.contains(&case.rule.id) && is_of_pcie(case) == limiting_pcie.is_some()
        };
        let causes = others.iter().filter(lowers_limit).collect_vec();
        let at_limit = |why: String| {
            AT_LIMIT.case(Severity::Note, adapter.subject(), format!("{share} {why}"))
        };
        match causes.first() {
            None => {
                let about = if result.rate < range.conservative { "about " } else { "" };
                at_limit(format!("That is {about}as much as healthy hosts reach."))
            }
            Some(cause) => {
                let ids = listed(causes.iter().map(|case| case.rule.id).unique(), 4);
                let lowered = limiting_pcie.map_or("link".into(), |link| format!("{link} link"));
                at_limit(format!("The {lowered} explains the result: see {ids}."))
                    .fix(format!("Fix {ids}, and measure again."))
                    .caused_by(cause)
            }
        }
    } else {
        below_expected(result, adapter, &share, ceiling, others)
            .cost(range.conservative - result.rate)
    };
    Some(case.evidence(evidence.into_iter().flatten()))
}

fn is_of_pcie(case: &Case) -> bool {
    case.rule.family() == "pcie"
}

fn below_expected(
    result: &Measurement,
    adapter: &Adapter,
    share: &str,
    ceiling: Ceiling,
    others: &[&Case],
) -> Case {
    let case = |severity, why: &str| {
        BELOW_EXPECTED.case(severity, adapter.subject(), format!("{share} {why}"))
    };
    let suspects = others.iter().filter(|other| {
        let is_counted = LOWER_THE_CEILING.contains(&other.rule.id)
            && (ceiling.pcie.is_some() || !is_of_pcie(other));
        !is_counted && !other.breaks(&pcie_link::LIMITS_LINK) && !other.breaks(&ports::DOWN)
    });
    let suspects = listed(suspects.map(|other| other.rule.id).unique(), 5);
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
    } else if !suspects.is_empty() {
        case(Severity::Warning, &format!("It may be explained by {suspects}."))
            .fix(format!("Fix {suspects}, and measure again."))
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

fn test_of(result: &Measurement) -> Option<String> {
    let test = result.operation.map_or("perftest".into(), |operation| format!("ib_{operation}_bw"));
    let directions = if result.both_ways { ", both ways added up" } else { "" };
    Some(format!(
        "{test} with messages of {} bytes{directions}",
        grouped(result.message_bytes?.into())
    ))
}

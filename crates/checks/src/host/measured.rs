//! A measured rate against the ceiling: as expected, explained by a finding, or not explained.

use itertools::Itertools;
use model::bandwidth::{Ceiling, LARGE_MESSAGE, Limit, Range};
use model::host::{Measurement, Operation};
use model::text::{grouped, listed};
use model::{Gap, Gbps, Host};

use super::{pcie_link, pcie_settings, ports};
use crate::card::{Adapter, Card};
use crate::{Finding, Judgement, Severity};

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
/// A result below this share of the best is no scatter.
const RELAPSE: f64 = 0.75;

/// The rules whose faults lower the ceiling itself.
const LOWER_THE_CEILING: [&str; 5] = [
    pcie_link::WIDTH_REDUCED.id,
    pcie_link::SPEED_REDUCED.id,
    pcie_settings::PAYLOAD_SMALL.id,
    ports::RATE_REDUCED.id,
    ports::MTU_SMALL.id,
];

/// Judges the best result of each test, and any with large messages that falls far short of it.
/// `others` are the host's other findings.
pub fn judge(host: &Host, cards: &[Card], others: &[Finding]) -> Judgement {
    let mut judgement = Judgement::default();
    let tests =
        host.measurements.iter().into_group_map_by(|m| (&m.device, m.operation, m.both_ways));
    for (_, mut results) in tests.into_iter().sorted_by_key(|(test, _)| *test) {
        results.sort_by(|a, b| b.rate.0.total_cmp(&a.rate.0));
        let result = results[0];
        match subject_of(result, cards) {
            Ok((card, adapter, ceiling)) => {
                let others = others
                    .iter()
                    .filter(|f| f.severity > Severity::Note && concerns(f, card, cards));
                let finding = against(result, card, adapter, ceiling, &others.collect_vec());
                let is_at_limit = finding.as_ref().is_some_and(|finding| finding.id == AT_LIMIT.id);
                judgement.findings.extend(finding);
                judgement.findings.extend(relapse(&results, adapter).filter(|_| is_at_limit));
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

/// The worst of `best_first`, if neither its messages nor its settings excuse it.
fn relapse(best_first: &[&Measurement], adapter: &Adapter) -> Option<Finding> {
    let best = best_first[0];
    let settings =
        |result: &Measurement| (result.mtu, result.queue_pairs, result.outstanding_reads);
    let worst = best_first.iter().rfind(|result| {
        result.message_bytes >= Some(FULL_RATE_MESSAGE) && settings(result) == settings(best)
    });
    let worst = worst.filter(|worst| worst.rate < best.rate * RELAPSE)?;
    let summary = format!(
        "One result is only {}, though the adapter has reached {}. Look at what differed: the peer, the path, or memory that is not on the adapter's NUMA node.",
        figures(worst.rate),
        best.rate
    );
    let finding = BELOW_EXPECTED.finding(Severity::Warning, adapter.name(), summary);
    Some(finding.evidence(test_of(worst)).cost(best.rate - worst.rate))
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

/// A finding that names no card is about the whole host, and one about a PCI function that has no
/// device may be about a device that has no function.
fn concerns(finding: &Finding, card: &Card, all: &[Card]) -> bool {
    let names = |card: &Card| {
        let words = finding.subject.split([' ', '(', ')', ',']);
        words.into_iter().any(|word| card.adapters.iter().any(|adapter| adapter.is_called(word)))
    };
    let may_be_ours = |other: &Card| card.hops.is_empty() && other.adapters[0].device.is_none();
    names(card) || all.iter().filter(|other| names(other)).all(may_be_ours)
}

type Subject<'c, 'a> = (&'c Card<'a>, &'c Adapter<'a>, Ceiling);

/// The adapter that was measured: the one named, or any of several alike that could have done it.
fn subject_of<'c, 'a>(
    result: &Measurement,
    cards: &'c [Card<'a>],
) -> Result<Subject<'c, 'a>, (&'static str, &'static str)> {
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
        Some((first, subject))
            if able.iter().all(|(ceiling, _)| (*ceiling / *first - 1.0).abs() < 0.01) =>
        {
            Ok(*subject)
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
    others: &[&Finding],
) -> Option<Finding> {
    let range = ceiling.range()?;
    let by_pcie = ceiling.limited_by() != Some(Limit::Link);
    let limit = match card.tuning() {
        Some(tuning) if by_pcie => format!("PCIe {}", tuning.narrowest()),
        _ => "the link".to_owned(),
    };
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

    let finding = if result.rate >= range.conservative * (1.0 - TOLERANCE) {
        let about = if result.rate < range.conservative { "about " } else { "" };
        let on_limiting_side =
            |finding: &&&Finding| finding.id.starts_with("pcie.") == (limit != "the link");
        let causes =
            others.iter().filter(|f| LOWER_THE_CEILING.contains(&f.id)).filter(on_limiting_side);
        match listed(causes.map(|finding| finding.id).unique(), 4) {
            none if none.is_empty() => AT_LIMIT.finding(
                Severity::Note,
                adapter.name(),
                format!("{share} That is {about}as much as healthy hosts reach."),
            ),
            causes => {
                let lowered = card
                    .tuning()
                    .filter(|_| by_pcie)
                    .map_or("link".into(), |t| format!("{} link", t.narrowest()));
                AT_LIMIT
                    .finding(
                        Severity::Note,
                        adapter.name(),
                        format!("{share} The {lowered} explains the result: see {causes}."),
                    )
                    .fix(format!("Mend {causes}, and measure again."))
            }
        }
    } else {
        below_expected(result, adapter, &share, ceiling, others)
            .cost(range.conservative - result.rate)
    };
    Some(finding.evidence(evidence.into_iter().flatten()))
}

fn below_expected(
    result: &Measurement,
    adapter: &Adapter,
    share: &str,
    ceiling: Ceiling,
    others: &[&Finding],
) -> Finding {
    let finding = |severity, why: &str| {
        BELOW_EXPECTED.finding(severity, adapter.name(), format!("{share} {why}"))
    };
    let suspects = others.iter().map(|f| f.id).filter(|id| {
        let is_counted =
            LOWER_THE_CEILING.contains(id) && (ceiling.pcie.is_some() || !id.starts_with("pcie."));
        !is_counted && *id != pcie_link::LIMITS_LINK.id && *id != ports::DOWN.id
    });
    let suspects = listed(suspects.unique(), 5);
    if result.message_bytes.is_some_and(|size| size < SMALL_MESSAGE) {
        finding(
            Severity::Note,
            "The test explains it: with messages this small, the limit is messages a second.",
        )
        .fix("Measure again with -s 65536.")
    } else if result.operation == Some(Operation::Read) && result.outstanding_reads == Some(1) {
        finding(
            Severity::Note,
            "The test explains it: it waited for each read before it asked for the next.",
        )
        .fix("Measure again with -o 16.")
    } else if !suspects.is_empty() {
        finding(Severity::Warning, &format!("It may be explained by {suspects}."))
            .fix(format!("Mend {suspects}, and measure again."))
    } else if ceiling.limited_by().is_none() {
        let (missing, command) = if ceiling.link.is_none() {
            ("the link's rate", "ibstat")
        } else {
            ("the PCIe link", "sudo lspci -vv")
        };
        let why = format!(
            "It is not explained by what was given, but {missing} was not, and may be the limit."
        );
        finding(Severity::Warning, &why).fix(format!(
            "Run `sudo ibscope check` on both hosts, or add the output of `{command}`."
        ))
    } else {
        finding(Severity::Warning, "It is not explained by anything that was read.")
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

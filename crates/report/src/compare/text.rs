//! A comparison as text.

use checks::Severity;
use checks::compare::Comparison;
use itertools::Itertools;
use model::fabric::short_host_name;
use model::text::{count, grouped, listed};
use render::{Page, Table, style};
use schema::compare::{Difference, Verdict};

/// Text shows this many differences and findings; JSON has them all.
const MAX_ROWS: usize = 40;
const MAX_FINDINGS: usize = 5;

pub fn write(page: &mut Page, comparison: &Comparison, simulated: bool) {
    let Comparison { differences, judgement, .. } = comparison;
    let (own, shared) = judgement.findings.split_at(comparison.own_findings);
    if !own.is_empty() {
        let hosts =
            own.iter().flat_map(|finding| finding.hosts()).map(|it| short_host_name(it)).unique();
        let (faulty, slow) = (hosts.count(), comparison.bad_hosts.len());
        page.styled(
            style::WARNING,
            &format!("Faults of their own: {faulty} of {}.", count(slow, "slow host")),
        );
        page.findings(&own[..own.len().min(MAX_ROWS)]);
        if let hidden @ 1.. = own.len().saturating_sub(MAX_ROWS) {
            page.paragraph(&format!("  and {} more, which --json lists", grouped(hidden as u64)));
        }
        page.gap();
    }
    let is_alarm = shared.iter().any(|finding| finding.severity > Severity::Note);
    page.styled(if is_alarm { style::WARNING } else { style::STRONG }, &verdict(comparison));
    page.simulated(simulated);
    if comparison.split.is_some() {
        let slow = listed(&comparison.bad_hosts, 8);
        page.paragraph(&format!("By their test results, the slow are {slow}."));
    }
    if let Some(closest) = &comparison.closest {
        let evidence = closest.evidence().unwrap_or_default();
        page.paragraph(&format!(
            "Closest, but within chance: {} {} ({evidence}).",
            closest.label, closest.bad
        ));
    }
    if !differences.is_empty() {
        page.gap();
        page.table(&table(comparison));
    }
    if let hidden @ 1.. = differences.len().saturating_sub(MAX_ROWS) {
        page.paragraph(&format!("  and {} more, which --json lists", grouped(hidden as u64)));
    }
    page.findings(&shared[..shared.len().min(MAX_FINDINGS)]);
    page.not_checked(&judgement.not_checked);
}

fn verdict(comparison: &Comparison) -> String {
    let Comparison { good_hosts: good, bad_hosts: bad, differences, .. } = comparison;
    let groups =
        format!("{} from {}", count(bad.len(), "slow host"), count(good.len(), "fast host"));
    let sizes = format!("{} slow, {} fast", bad.len(), good.len());
    let all = count(good.len() + bad.len(), "host");
    match (comparison.verdict, differences.first()) {
        (Verdict::Pair, None) => "The two hosts are alike in all that is known of both.".into(),
        (Verdict::Pair, Some(first)) => {
            let ways = format!("The two hosts differ in {}", count(differences.len(), "way"));
            match first.loss() {
                Some(loss) => format!("{ways}; {} costs {loss}.", first.label),
                None => format!("{ways}; none lowers the ceiling."),
            }
        }
        (Verdict::Separated, Some(first)) if first.cannot_be_told_from.is_empty() => {
            format!("{} separates {groups}.", first.label)
        }
        (Verdict::Separated, Some(first)) => {
            let is_alike =
                |other: &&Difference| first.cannot_be_told_from.contains(&other.parameter);
            let alike = [first].into_iter().chain(differences.iter().filter(is_alike));
            let labels = listed(alike.map(|difference| &difference.label), 5);
            format!("{labels} each separate {groups}, and cannot be told apart.")
        }
        (Verdict::TooFew, Some(_)) => {
            format!("The sample is too small to rule out chance, but these separate {groups}.")
        }
        (Verdict::TooFew, None) => {
            format!("Nothing separates them wholly ({sizes}); the sample is too small to say more.")
        }
        (Verdict::NothingSeparates | Verdict::Separated, _) => {
            format!("Nothing separates them ({sizes}) more than chance would.")
        }
        (Verdict::Shared, None) => format!("The {all} share nothing that is known."),
        (Verdict::Shared, Some(_)) => {
            format!("The {all} share these. Add fast hosts with --good to see which matter.")
        }
        (Verdict::Outliers, None) => format!("All {all} are alike in what is known of them."),
        (Verdict::Outliers, Some(_)) => format!("Unlike the rest: {} of {all}.", bad.len()),
    }
}

fn table(comparison: &Comparison) -> Table {
    let is_pair = comparison.verdict == Verdict::Pair;
    let headings = match comparison.verdict {
        Verdict::Pair => {
            vec!["Parameter", &comparison.good_hosts[0], &comparison.bad_hosts[0], ">Cost"]
        }
        Verdict::Shared => vec!["Parameter", "Value", "Evidence"],
        Verdict::Outliers => vec!["Parameter", "Others have", "These have", "Hosts", ">Cost"],
        _ => vec!["Parameter", "Fast", "Slow", "Evidence", ">Cost"],
    };
    let mut table = Table::new(&headings);
    for found in comparison.differences.iter().take(MAX_ROWS) {
        let hosts = (comparison.verdict == Verdict::Outliers).then(|| listed(&found.hosts, 3));
        let cost = match found.cost_gbps {
            _ if found.good_is_slower && !is_pair => "none".into(),
            Some(_) => found.loss().map_or("none".into(), |loss| loss.to_string()),
            None if found.affects_bandwidth => "?".into(),
            None => String::new(),
        };
        let cells = [Some(found.label.clone()), found.good.clone(), Some(found.bad.clone())];
        let cells = cells.into_iter().chain([found.evidence(), hosts, Some(cost)]);
        table.row(cells.flatten().take(headings.len()));
    }
    table
}

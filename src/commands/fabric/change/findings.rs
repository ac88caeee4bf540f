//! What stands in a plan's way, and what went wrong with it.

use std::path::PathBuf;

use checks::Severity::{Error, Warning};
use checks::fabric::writes::*;
use checks::{Finding, Rule, Severity};
use fabric::change::{Entry, Hazard, Obstacle, Outcome, Plan};
use itertools::Itertools;
use model::Fabric;
use model::fabric::{LinkPolicy, Names};
use model::text::{count, listed};

use super::Options;
use super::report::Row;
use render::Table;

const NOT_RETRAINED: &str = "No subnet manager runs to make a link active again. Masks are \
                             written, but nothing is retrained.";

pub fn about_plan(
    fabric: &Fabric,
    plan: &Plan,
    manager: &LinkPolicy,
    options: &Options,
) -> Vec<Finding> {
    let names = Names::of(fabric);
    let obstacles = plan.left_out.iter().map(|(_, obstacle)| *obstacle).unique();
    let mut findings = Vec::from_iter(obstacles.filter_map(|obstacle| {
        let links = plan.left_out.iter().filter(|(_, other)| *other == obstacle);
        let (rule, why, fix) = explain(obstacle);
        let links = links.map(|(port, _)| names.link(*port));
        Some(about_links(rule, Warning, links, &format!("Left as it is: {why}."))?.fix(fix))
    }));
    if !options.apply && !options.force {
        let waiting = plan.changes().filter(|change| change.hazard == Some(Hazard::NoManager));
        let links = waiting.map(|change| names.link(change.near.port));
        findings.extend(not_retrained(links));
    }
    let managers = fabric.walk.iter().flat_map(|walk| &walk.subnet_managers);
    let managers = listed(managers.map(|manager| names.node(manager.port.node)), 3);
    if !managers.is_empty() && plan.is_at_odds_with(fabric, manager) {
        let summary = "A subnet manager runs here. Unless it is set to the same masks, it will \
                       write its own back at a later sweep.";
        findings.push(MANAGER_OVERWRITES.finding(Warning, managers, summary));
    }
    findings
}

fn explain(obstacle: Obstacle) -> (&'static Rule, &'static str, &'static str) {
    match obstacle {
        Obstacle::Hazard(Hazard::OwnWay) => (
            &REFUSED,
            "it is this machine's own way into the fabric",
            "Do it from another host, or add --force.",
        ),
        Obstacle::Hazard(Hazard::Separates) => (
            &REFUSED,
            "nothing else joins its two switches, so all traffic between them would stop",
            "If that can be borne, add --force.",
        ),
        Obstacle::Hazard(Hazard::NoManager) => (
            &REFUSED,
            "no subnet manager runs to make it active again",
            "Start one, or add --force.",
        ),
        Obstacle::NothingInCommon => {
            (&IMPOSSIBLE, "its ends would have no width or no speed in common", IMPOSSIBLE.fix)
        }
        Obstacle::Unread => (&IMPOSSIBLE, "an end could not be read", "Try a longer -t."),
        Obstacle::SharedGuid => (
            &IMPOSSIBLE,
            "another node has the same GUID, so the change could not be undone with certainty",
            "Give each node its own GUID.",
        ),
        Obstacle::Xdr => (
            &IMPOSSIBLE,
            "it has XDR enabled, in a mask that ibscope does not write",
            "Use the switch's own management.",
        ),
        Obstacle::NoSwitchEnd => (
            &IMPOSSIBLE,
            "it has no switch end, and a disabled adapter port cannot be reached to enable it",
            "Pull the cable.",
        ),
        Obstacle::Disabled => {
            (&IMPOSSIBLE, "the port is disabled", "Enable it with `ibscope port NODE:PORT enable`.")
        }
    }
}

pub fn about_outcomes(rows: &[Row]) -> Vec<Finding> {
    let mut findings = Vec::new();
    for row in rows {
        let (rule, severity, summary) = match row.outcome {
            Some(Outcome::Failed(trouble)) => (&FAILED, Error, format!("This link {trouble}.")),
            Some(Outcome::NoLink) => {
                (&NOT_AS_INTENDED, Warning, "This port is enabled, but has no active link.".into())
            }
            Some(Outcome::OtherRate(rate)) => {
                let [rate, meant] = [rate, row.expected_rate].map(Table::cell);
                (&NOT_AS_INTENDED, Warning, format!("This link runs at {rate}, not at {meant}."))
            }
            _ => continue,
        };
        findings.push(rule.finding(severity, &row.link, summary));
    }
    let waiting = rows.iter().filter(|row| row.outcome == Some(Outcome::NotRetrained));
    findings.extend(not_retrained(waiting.map(|row| row.link.clone())));
    findings
}

pub fn not_restored<'a>(
    entries: impl Iterator<Item = &'a Entry>,
    journal: &Option<PathBuf>,
) -> Option<Finding> {
    let ports = Vec::from_iter(entries.map(|entry| format!("{} ({})", entry.name, entry.key.guid)));
    let kept = journal.as_ref().map(|path| format!(" The old values stay in {}.", path.display()));
    let summary = format!("Out of reach, or not yet as before.{}", kept.unwrap_or_default());
    (!ports.is_empty())
        .then(|| NOT_RESTORED.finding(Warning, count(ports.len(), "port"), summary).evidence(ports))
}

fn not_retrained(links: impl Iterator<Item = String>) -> Option<Finding> {
    let finding = about_links(&REFUSED, Warning, links, NOT_RETRAINED)?;
    Some(finding.fix("Start one first, or add --force."))
}

fn about_links(
    rule: &Rule,
    severity: Severity,
    links: impl Iterator<Item = String>,
    summary: &str,
) -> Option<Finding> {
    match &Vec::from_iter(links)[..] {
        [] => None,
        [link] => Some(rule.finding(severity, link, summary)),
        links => Some(rule.finding(severity, count(links.len(), "link"), summary).evidence(links)),
    }
}

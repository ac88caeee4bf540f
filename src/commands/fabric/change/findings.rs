//! What stands in a plan's way, and what went wrong with it.

use std::path::PathBuf;

use checks::Severity::{Error, Warning};
use checks::fabric::writes::*;
use checks::{Case, Finding, Rule, Wording, fold};
use fabric::change::{Entry, Hazard, Obstacle, Outcome, Plan};
use model::Fabric;
use model::fabric::{LinkPolicy, PortId};
use model::finding::{Part, Subject};
use model::text::count;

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
    let left_out = |(port, obstacle): &(PortId, Obstacle)| {
        let (rule, why, fix) = explain(*obstacle);
        let summary = format!("Left as it is: {why}.");
        rule.case(Warning, fabric.link(*port), summary).fix(fix).always_folded()
    };
    let mut cases = Vec::from_iter(plan.left_out.iter().map(left_out));
    if !options.apply && !options.force {
        let waiting = plan.changes().filter(|change| change.hazard == Some(Hazard::NoManager));
        cases.extend(waiting.map(|change| not_retrained(fabric.link(change.near.port).into())));
    }
    if plan.is_at_odds_with(fabric, manager) {
        let summary = "A subnet manager runs here. Unless it is set to the same masks, it will \
                       write its own back at a later sweep.";
        let managers = fabric.walk.iter().flat_map(|walk| &walk.subnet_managers);
        cases.extend(managers.map(|manager| {
            let node = Subject::node(fabric, manager.port.node);
            MANAGER_OVERWRITES.case(Warning, node, summary).always_folded()
        }));
    }
    fold(&cases, &Wording::of(fabric))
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
    let mut cases = Vec::new();
    for row in rows {
        let link = Part::Other(row.link.as_str().into());
        let (rule, severity, summary) = match row.outcome {
            Some(Outcome::Failed(trouble)) => (&FAILED, Error, format!("This link {trouble}.")),
            Some(Outcome::NoLink) => {
                (&NOT_AS_INTENDED, Warning, "This port is enabled, but has no active link.".into())
            }
            Some(Outcome::OtherRate(rate)) => {
                let [rate, meant] = [rate, row.expected_rate].map(Table::cell);
                (&NOT_AS_INTENDED, Warning, format!("This link runs at {rate}, not at {meant}."))
            }
            Some(Outcome::NotRetrained) => {
                cases.push(not_retrained(link.into()).evidence([&row.link]));
                continue;
            }
            _ => continue,
        };
        cases.push(rule.case(severity, link, summary));
    }
    fold(&cases, &Wording::without_fabric())
}

pub fn not_restored<'a>(
    entries: impl Iterator<Item = &'a Entry>,
    journal: &Option<PathBuf>,
) -> Option<Finding> {
    let ports = Vec::from_iter(entries.map(|entry| format!("{} ({})", entry.name, entry.key.guid)));
    let kept = journal.as_ref().map(|path| format!(" The old values stay in {}.", path.display()));
    let summary = format!("Out of reach, or not yet as before.{}", kept.unwrap_or_default());
    let subject = Part::Other(count(ports.len(), "port").into());
    let case =
        (!ports.is_empty()).then(|| NOT_RESTORED.case(Warning, subject, summary).evidence(ports));
    fold(&case, &Wording::without_fabric()).pop()
}

fn not_retrained(link: Subject) -> Case {
    REFUSED
        .case(Warning, link, NOT_RETRAINED)
        .fix("Start one first, or add --force.")
        .always_folded()
}

//! What a run of `measure` has shown: the ports and paths that are slow, and the hosts left out.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;
use model::finding::{Part, Subject};
use model::survey::{PortName, SlowPath, SlowPort, Survey, Test};
use model::text::shell_word;
use model::{Gap, Host, Snapshot, Text};

use super::runs::{figures, test_of};
use super::verdict::{AT_LIMIT, BELOW_EXPECTED};
use crate::host::{port_counters, roce};
use crate::{Case, Judgement, Severity, port_errors};

rules! {
    SLOW_PORT = "measured.slow-port" {
        meaning: "Among many hosts, this port stayed slow with each partner that is known to be good. It is an error if those tests failed, and a note if another model of adapter has reached its own ceiling.",
        fix: "Fix what else is found on this host. If nothing is, look at its cable and its switch's port: `sudo ibscope check --fabric` does that on InfiniBand.",
    }
    SLOW_PATH = "measured.slow-path" {
        meaning: "One direction between two ports is slow. Among many hosts, both ports are fast with others and no other test shared the way, so the fabric is the cause.",
        fix: "Follow the way between them with `sudo ibscope path`. If only two hosts were measured, add a third to tell the sender from the receiver.",
    }
    LEFT_OUT = "measured.left-out" {
        meaning: "A host could not be measured, or not to the end: it cannot be reached, lacks perftest or an active port, has another version of perftest, or stopped answering.",
        fix: "The finding gives the remedy. Then measure that host again, with two or more that are good.",
    }
}

/// A host, and one of its devices.
type Place = (Text, Text);

fn place_of(port: &PortName) -> Place {
    (port.host.clone(), port.device.clone())
}

fn place(case: &Case) -> Option<Place> {
    case.subject.host.clone().zip(case.subject.device())
}

fn subject(PortName { host, device, port }: &PortName) -> Subject {
    let part = Part::DevicePort { device: device.clone(), port: *port };
    Subject { host: Some(host.clone()), part }
}

/// `found` has the cases of all other rules, some of which turn out to be consequences.
pub fn add_to(found: &mut Judgement<Case>, snapshot: &Snapshot) {
    if snapshot.surveys.is_empty() {
        return;
    }
    let hosts: HashMap<_, _> =
        snapshot.hosts.iter().filter_map(|host| Some((host.name.as_ref()?, host))).collect();
    for survey in &snapshot.surveys {
        if survey.fleet {
            add_fleet(found, survey, &hosts);
        }
        let is_shown =
            |path: &&SlowPath| [&path.from, &path.to].iter().any(|it| hosts.contains_key(&it.host));
        found.findings.extend(survey.slow_paths.iter().filter(is_shown).map(|it| path(it, survey)));
        found.findings.extend(survey.left_out.iter().map(|left| {
            LEFT_OUT
                .case(Severity::Warning, Subject::host(left.host.clone()), left.why.to_string())
                .evidence(left.seen.as_deref())
                .fix(left.fix.to_string())
        }));
    }
}

fn add_fleet(found: &mut Judgement<Case>, survey: &Survey, hosts: &HashMap<&Text, &Host>) {
    let at_limit = found.findings.iter().filter(|case| case.breaks(&AT_LIMIT));
    let at_limit: HashMap<_, _> = at_limit.filter_map(|case| Some((place(case)?, case))).collect();
    let model = |port: &PortName| hosts.get(&port.host)?.devices.get(&port.device)?.part_id;
    let (mut cases, mut slow, mut partners) = (Vec::new(), HashMap::new(), HashMap::new());
    for it in survey.slow_ports.iter().filter(|it| hosts.contains_key(&it.port.host)) {
        let others = tests(survey, &it.tests).flat_map(|test| [&test.from, &test.to]);
        let others = others.filter(|port| **port != it.port).collect_vec();
        let is_other_model = model(&it.port).is_some()
            && others.iter().all(|other| model(other).is_some() && model(other) != model(&it.port));
        let limit = at_limit.get(&place_of(&it.port));
        let mut case = port(it, survey);
        case.cause = limit.and_then(|limit| limit.cause.clone());
        if limit.is_some() && case.cause.is_none() && is_other_model {
            let summary = "The port is slower than the others, and as fast as its adapter allows.";
            let note = SLOW_PORT.case(Severity::Note, case.subject, summary);
            case = note.evidence(case.evidence).fix("None is needed.");
        }
        slow.insert(place_of(&it.port), cases.len());
        cases.push(case);
    }
    for test in &survey.tests {
        for (one, other) in [(&test.from, &test.to), (&test.to, &test.from)] {
            partners.extend(slow.get(&place_of(one)).map(|case| (place_of(other), *case)));
        }
    }

    let tested: HashSet<_> = survey.ports.iter().map(|port| place_of(&port.name)).collect();
    found.findings.retain_mut(|case| {
        let Some(at) = place(case).filter(|at| tested.contains(at)) else { return true };
        let is_result = case.breaks(&AT_LIMIT) || case.breaks(&BELOW_EXPECTED);
        let is_loss = case.breaks(&roce::LOSS)
            || (case.breaks(&port_counters::ERRORS) && has_only_retransmitted(hosts, &at));
        match (slow.get(&at), partners.get(&at)) {
            (Some(own), _) if is_result && case.cause.is_none() => {
                *case = case.clone().caused_by(&cases[*own]);
            }
            (None, _) if case.breaks(&AT_LIMIT) => return false,
            (None, _) if is_result => *case = like_the_others(case, hosts),
            // Packets that a slow port loses are counted at its partners too.
            (None, Some(partner)) if is_loss => *case = case.clone().caused_by(&cases[*partner]),
            _ => {}
        }
        true
    });
    found.findings.extend(cases);

    // The same is said of every result that has no ceiling.
    for gap in found.not_checked.iter_mut().filter(|gap| gap.what.starts_with("The measured ")) {
        *gap = Gap { what: "The results against a ceiling".into(), ..gap.clone() };
    }
    found.not_checked = std::mem::take(&mut found.not_checked).into_iter().unique().collect();
}

fn has_only_retransmitted(hosts: &HashMap<&Text, &Host>, (host, device): &Place) -> bool {
    let device = hosts.get(host).and_then(|host| host.devices.get(device));
    let ports = device.into_iter().flat_map(|device| device.ports.values());
    let mut assessed = ports.filter_map(|port| port_errors::assess(port.counters.as_ref()?));
    assessed.all(|errors| errors.severity == Severity::Note)
}

/// One sentence for all, so that a fleet that is slow as a whole gives one finding.
fn like_the_others(case: &Case, hosts: &HashMap<&Text, &Host>) -> Case {
    let host = case.subject.host.as_ref().and_then(|name| hosts.get(name));
    let summary = "The port is as fast as the others, and all are well below their ceiling. Look for what they share.";
    let test = host.and_then(|host| test_of(host.measurements.first()?));
    let said = match &case.summary {
        crate::Summary::Sentence(said) | crate::Summary::OfLink(said) => said.to_string(),
    };
    BELOW_EXPECTED
        .case(case.severity, case.subject.clone(), summary)
        .evidence([said])
        .context(test)
        .cost(case.cost)
        .fix(case.fix.clone())
}

fn tests<'a>(survey: &'a Survey, places: &'a [usize]) -> impl Iterator<Item = &'a Test> {
    places.iter().filter_map(|place| survey.tests.get(*place))
}

fn evidence(survey: &Survey, places: &[usize]) -> Vec<String> {
    let line = |test: &Test| {
        let result = test.gbps.map(figures).or(test.error.as_deref().map(Into::into));
        format!(
            "Round {}, {} to {}: {}",
            test.round,
            test.from,
            test.to,
            result.unwrap_or_default()
        )
    };
    tests(survey, places).map(line).collect()
}

fn port(slow: &SlowPort, survey: &Survey) -> Case {
    let when = match (slow.sending, slow.receiving) {
        (true, true) => "in both directions",
        (true, false) => "when it sends",
        (false, _) => "when it receives",
    };
    let (severity, is) = match slow.gbps {
        Some(_) => (Severity::Warning, "is slow"),
        None => (Severity::Error, "fails the test"),
    };
    let doubt = if slow.across_leaves {
        " They are all on other leaves, so the cause may also be its own leaf or that switch's uplinks."
    } else {
        ""
    };
    let summary = format!("The port {is} {when}, with partners that are known to be good.{doubt}");
    SLOW_PORT
        .case(severity, subject(&slow.port), summary)
        .evidence(evidence(survey, &slow.tests))
        .context([format!("The other ports reach {}", figures(slow.usual_gbps))])
        .cost(slow.usual_gbps - slow.gbps.unwrap_or_default())
}

fn path(slow: &SlowPath, survey: &Survey) -> Case {
    let SlowPath { from, to, usual_gbps, .. } = slow;
    let hosts = [from, to].map(|port| shell_word(&port.host)).join(" ");
    let (summary, usual, fix) = if survey.fleet {
        (
            "The way between these ports is slow. Both are fast with other partners, and no other test ran at the time, so the fabric is the cause.",
            "With other partners",
            format!("Follow the way between them:\n$ sudo ibscope path {hosts}"),
        )
    } else {
        (
            "This direction carries less than half of the other. Two hosts cannot tell the sender from the receiver, or from the way between them.",
            "The other direction",
            format!("Add a third host:\n$ ibscope measure {hosts} HOST --apply"),
        )
    };
    SLOW_PATH
        .case(Severity::Warning, Part::Other(format!("{from} to {to}").into()), summary)
        .evidence(evidence(survey, &slow.tests))
        .context([format!("{usual}: {}", figures(*usual_gbps))])
        .cost(*usual_gbps - slow.gbps.unwrap_or_default())
        .fix(fix)
}

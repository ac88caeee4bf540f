//! The words of a finding, made from the cases that share it.

use std::sync::LazyLock;

use indexmap::IndexMap;
use itertools::Itertools;
use model::fabric::{End, Link, Names};
use model::finding::{Part, PortRef, Subject};
use model::text::{count, listed};
use model::{Fabric, nodeset};

use crate::cable::{cable_in_brief, cable_in_full};
use crate::case::{Action, Case, Seen, Summary};

/// A subject names this many of the parts, or of the whole hosts, that share a finding.
const MAX_PARTS: usize = 4;
const MAX_HOSTS: usize = 20;
/// Hosts are given as a node set, if that takes at most this many characters.
const MAX_NODE_SET: usize = 200;
/// Where each subject has one line, that line lists this much of its evidence.
const MAX_IN_LINE: usize = 5;
/// A command names this many links. For more it is an example, with the first.
const MAX_IN_COMMAND: usize = 8;

/// What the subjects of a report are called.
pub struct Wording<'a> {
    fabric: &'a Fabric,
    names: Names<'a>,
    shows_hosts: bool,
}

impl<'a> Wording<'a> {
    /// For cases that were found in this fabric, and on hosts.
    pub fn of(fabric: &'a Fabric) -> Self {
        Self { fabric, names: Names::of(fabric), shows_hosts: true }
    }

    pub fn without_fabric() -> Self {
        static EMPTY: LazyLock<Fabric> = LazyLock::new(Fabric::default);
        Self::of(&EMPTY)
    }

    /// A report on one host need not put its name before each of its parts.
    pub fn showing_hosts(self, shows_hosts: bool) -> Self {
        Self { shows_hosts, ..self }
    }

    pub fn fabric(&self) -> &'a Fabric {
        self.fabric
    }

    pub fn names(&self) -> &Names<'a> {
        &self.names
    }

    fn name(&self, subject: &Subject) -> String {
        let name = subject.name(&self.names);
        match (&subject.host, &subject.part) {
            (Some(host), Part::Setting(_) | Part::Device(_) | Part::DevicePort { .. })
                if self.shows_hosts =>
            {
                format!("{host} {name}")
            }
            _ => name,
        }
    }

    pub(crate) fn subject(&self, cases: &[&Case]) -> String {
        let first = &cases[0].subject;
        let is_whole_host = matches!(first.part, Part::Host | Part::Ranks);
        let own_names = || cases.iter().map(|case| self.name(&case.subject)).unique();
        if is_whole_host
            && (own_names().count() > MAX_PARTS || first.part == Part::Ranks)
            && let set = nodeset::fold(own_names())
            && set.len() <= MAX_NODE_SET
        {
            return set;
        }
        let Some(noun) = counted_as(cases).filter(|_| cases.len() > 1) else {
            let most = if is_whole_host { MAX_HOSTS } else { MAX_PARTS };
            return listed(own_names(), most);
        };
        let is_on_all = |port: &PortRef| {
            let is_on = |case: &&Case| case.subject.ports().any(|it| it.id.node == port.id.node);
            cases.iter().all(is_on)
        };
        match first.ports().find(is_on_all) {
            Some(port) => {
                format!("{} of {}", count(cases.len(), noun), self.names.node(port.id.node))
            }
            None => count(cases.len(), noun),
        }
    }

    /// The summary of all the cases, and of one of them.
    pub(crate) fn summaries(&self, cases: &[&Case]) -> [String; 2] {
        match &cases[0].summary {
            Summary::Sentence(sentence) => [sentence.to_string(), sentence.to_string()],
            Summary::OfLink(says) => {
                let noun = link_or_port(cases);
                let of_one = format!("This {noun} {says}.");
                match cases {
                    [_] => [of_one.clone(), of_one],
                    _ => [format!("Each of these {noun}s {says}."), of_one],
                }
            }
        }
    }

    pub(crate) fn evidence(&self, cases: &[&Case]) -> Vec<String> {
        if let [case] = cases {
            let line = |(end, seen): (End, _)| format!("{}: {seen}", self.names.port(end.id));
            let written = case.evidence.iter().chain(&case.context).cloned();
            // A consequence stands under its cause, which has named the cable.
            let cable = case
                .link(self.fabric)
                .filter(|_| case.cause.is_none())
                .map(|link| cable_in_full(link, &self.names));
            return self
                .seen(case)
                .map(line)
                .chain(written)
                .chain(cable.into_iter().flatten())
                .collect();
        }
        let mut contexts = cases.iter().map(|case| &case.context);
        let mut lines = contexts.all_equal_value().cloned().unwrap_or_default();
        if counted_as(cases).is_some() {
            for case in cases {
                self.add_named_lines(case, &mut lines);
                if let Some((cable, line)) =
                    case.link(self.fabric).and_then(cable_in_brief).zip(lines.last_mut())
                {
                    *line += &format!(" ({cable})");
                }
            }
            return lines;
        }
        let has_several_hosts = !cases.iter().map(|case| &case.subject.host).all_equal();
        let mut hosts_by_line = IndexMap::<&String, Vec<&str>>::new();
        for case in cases {
            let host = case.subject.host.as_deref().filter(|_| has_several_hosts);
            case.evidence
                .iter()
                .for_each(|line| hosts_by_line.entry(line).or_default().extend(host));
        }
        lines.extend(hosts_by_line.into_iter().map(|(line, hosts)| match hosts.is_empty() {
            true => line.clone(),
            false => format!("{}: {line}", nodeset::fold(hosts)),
        }));
        lines
    }

    /// The subject of the finding only counts such cases, so their evidence must name them.
    fn add_named_lines(&self, case: &Case, lines: &mut Vec<String>) {
        if let Seen::Each(_) = case.seen {
            lines.extend(self.seen(case).map(|(end, seen)| {
                let port = self.names.port(end.id);
                match end.port.peer {
                    Some(peer) => format!("{port} (to {}): {seen}", self.names.port(peer)),
                    None => format!("{port}: {seen}"),
                }
            }));
        } else if case.evidence.is_empty() {
            lines.push(self.name(&case.subject));
        } else {
            let evidence = listed(&case.evidence, MAX_IN_LINE);
            lines.push(format!("{}: {evidence}", self.name(&case.subject)));
        }
    }

    /// Each port of the subject that shows something.
    fn seen(&self, case: &Case) -> impl Iterator<Item = (End<'a>, String)> + use<'a> {
        let (fabric, seen) = (self.fabric, case.seen);
        case.subject.ports().filter_map(move |port| {
            let (Seen::Alike(describe) | Seen::Each(describe)) = seen else { return None };
            let end = fabric.end(port.id);
            Some((end, describe(end)?))
        })
    }

    /// A command in it changes nothing but the cases' own subjects.
    pub(crate) fn fix(&self, cases: &[&Case]) -> String {
        let first = cases[0];
        let argument = |port| self.names.argument(port).unwrap_or("NODE:PORT".into());
        let (command, covered) = match (first.action, first.link(self.fabric)) {
            (Action::None, _) | (_, None) => {
                return cases.iter().flat_map(|case| case.fix.lines()).unique().join("\n");
            }
            (Action::Port(verb), Some(link)) => {
                (format!("port {} {verb}", argument(end_to_act_on(first, link).id)), 1)
            }
            (Action::Watch, Some(link)) => {
                let port = argument(first.culprit.unwrap_or(link.near.id));
                (format!("fabric counters {port} --interval 60"), 1)
            }
            (Action::Enforce(flags), _) => {
                let covered = if cases.len() > MAX_IN_COMMAND { 1 } else { cases.len() };
                let links = cases[..covered].iter().filter_map(|case| case.link(self.fabric));
                let nodes = links.map(|link| argument(link.switch_end().id)).join(" --node ");
                (format!("fabric enforce {flags} --node {nodes}"), covered)
            }
        };
        let which = if covered < cases.len() { " For the first of them:" } else { "" };
        format!("{}{which}\n$ ibscope {command}", first.fix)
    }
}

fn end_to_act_on<'a>(case: &Case, link: Link<'a>) -> End<'a> {
    let is_culprit = |end: &End| Some(end.id) == case.culprit && end.node.is_switch();
    link.ends().find(is_culprit).unwrap_or(link.switch_end())
}

/// The noun for subjects that a folded finding counts. It lists the others.
fn counted_as(cases: &[&Case]) -> Option<&'static str> {
    match &cases[0].subject.part {
        Part::Planned(ends) if ends.len() > 1 => Some("cable"),
        Part::Link { .. } | Part::Port(_) => Some(link_or_port(cases)),
        Part::Guid(_) => Some("GUID"),
        Part::Lid(_) => Some("LID"),
        _ => None,
    }
}

fn link_or_port(cases: &[&Case]) -> &'static str {
    if cases.iter().any(|case| case.subject.ports().count() > 1) { "link" } else { "port" }
}

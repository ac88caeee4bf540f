//! One link that breaks one rule, and how many such links become one finding.

use std::borrow::Cow;
use std::cmp::Reverse;

use itertools::Itertools;
use model::Gbps;
use model::fabric::{End, Link, Names, PortId};
use model::text::count;
use rustc_hash::FxHashMap;

use crate::{FabricPort, Finding, Rule, Severity};

/// Up to this many links may each have a cause of their own. More of a kind share a finding.
pub const FEW: usize = 5;

pub struct Case<'a> {
    pub rule: &'static Rule,
    pub severity: Severity,
    pub link: Link<'a>,
    /// Completes "This link …". Cases of one rule that say the same are of a kind.
    pub says: Cow<'static, str>,
    pub seen: Seen,
    /// How the link compares with others.
    pub context: Option<String>,
    /// The end at fault, where it is not both.
    pub culprit: Option<PortId>,
    pub cost: Option<Gbps>,
    /// In a shared finding the heaviest link comes first.
    pub weight: u64,
    /// Whether even two of a kind are likely to have one cause.
    pub always_shared: bool,
    pub advice: &'static str,
    pub action: Action,
}

/// What an end shows. It is put into words only for the findings that print it.
#[derive(Clone, Copy)]
pub enum Seen {
    /// It is much the same on all links of a kind, so a shared finding only names them.
    Alike(fn(End) -> Option<String>),
    Each(fn(End) -> Option<String>),
}

#[derive(Clone, Copy)]
pub enum Action {
    /// A subcommand of `ibscope port`, for the link's switch end.
    Port(&'static str),
    /// `ibscope fabric counters`, to see whether the counts rise.
    Watch,
    Command(&'static str),
}

impl<'a> Case<'a> {
    pub fn new(
        rule: &'static Rule,
        severity: Severity,
        link: Link<'a>,
        says: impl Into<Cow<'static, str>>,
    ) -> Self {
        Self {
            rule,
            severity,
            link,
            says: says.into(),
            seen: Seen::Alike(|_| None),
            context: None,
            culprit: None,
            cost: None,
            weight: 0,
            always_shared: false,
            advice: rule.fix,
            action: Action::Port("retrain"),
        }
    }

    fn finding(&self, names: &Names) -> Finding {
        let (Seen::Alike(seen) | Seen::Each(seen)) = self.seen;
        let line = |end: End| Some(format!("{}: {}", names.port(end.id), seen(end)?));
        let summary = format!("This {} {}.", noun([self]), self.says);
        (self.rule.finding(self.severity, names.link(self.link.near.id), summary))
            .evidence(self.link.ends().filter_map(line).chain(self.context.clone()))
            .cost(self.cost)
            .fix(self.fix(names, ""))
            .ports(self.link.ends().filter_map(fabric_port))
    }

    fn fix(&self, names: &Names, for_the_first: &str) -> String {
        let port = |id| names.argument(id).unwrap_or("NODE:PORT".into());
        let command = match self.action {
            Action::Command(command) => return format!("{}\n$ {command}", self.advice),
            Action::Port(verb) => {
                let is_culprit = |end: &End| Some(end.id) == self.culprit && end.node.is_switch();
                let end = self.link.ends().find(is_culprit).unwrap_or(self.link.switch_end());
                format!("port {} {verb}", port(end.id))
            }
            Action::Watch => {
                let watched = port(self.culprit.unwrap_or(self.link.near.id));
                format!("fabric counters {watched} --interval 60")
            }
        };
        format!("{}{for_the_first}\n$ ibscope {command}", self.advice)
    }

    /// This link's lines in a finding that it shares.
    fn listed(&self, names: &Names) -> Vec<String> {
        let Seen::Each(seen) = self.seen else { return vec![names.link(self.link.near.id)] };
        let line = |end: End| {
            let (seen, port) = (seen(end)?, names.port(end.id));
            Some(match end.port.peer {
                Some(peer) => format!("{port} (to {}): {seen}", names.port(peer)),
                None => format!("{port}: {seen}"),
            })
        };
        self.link.ends().filter_map(line).collect()
    }
}

pub fn fold<'a>(cases: impl Iterator<Item = &'a Case<'a>>, names: &Names) -> Vec<Finding> {
    let mut kinds: Vec<Vec<&Case>> = Vec::new();
    let mut places = FxHashMap::default();
    for case in cases {
        let kind = (case.rule.id, case.severity, &case.says);
        let place = *places.entry(kind).or_insert(kinds.len());
        kinds.resize_with(kinds.len().max(place + 1), Vec::new);
        kinds[place].push(case);
    }
    let mut findings = Vec::new();
    for mut kind in kinds {
        kind.sort_by_key(|case| Reverse(case.weight));
        if kind.len() > FEW || (kind.len() > 1 && kind[0].always_shared) {
            findings.push(shared(&kind, names));
        } else {
            findings.extend(kind.iter().map(|case| case.finding(names)));
        }
    }
    findings
}

/// Its cost is that of the worst link: a sum over links that no one path crosses would mean nothing.
fn shared(cases: &[&Case], names: &Names) -> Finding {
    let first = cases[0];
    let noun = noun(cases.iter().copied());
    let on_all = |end: &End| {
        cases.iter().all(|case| case.link.ends().any(|other| other.id.node == end.id.node))
    };
    let subject = match first.link.ends().find(on_all) {
        Some(end) => format!("{} of {}", count(cases.len(), noun), names.node(end.id.node)),
        None => count(cases.len(), noun),
    };
    let context = cases.iter().map(|case| &case.context).all_equal_value().ok().cloned().flatten();
    let summary = format!("Each of these {noun}s {}.", first.says);
    (first.rule.finding(first.severity, subject, summary))
        .evidence(context.into_iter().chain(cases.iter().flat_map(|case| case.listed(names))))
        .cost(cases.iter().filter_map(|case| case.cost).reduce(Gbps::max))
        .fix(first.fix(names, " For the first of them:"))
        .ports(cases.iter().flat_map(|case| case.link.ends()).filter_map(fabric_port))
}

fn noun<'a>(cases: impl IntoIterator<Item = &'a Case<'a>>) -> &'static str {
    if cases.into_iter().any(|case| case.link.far.is_some()) { "link" } else { "port" }
}

pub fn fabric_port(end: End) -> Option<FabricPort> {
    Some(FabricPort { guid: end.guid()?, port: end.id.port })
}

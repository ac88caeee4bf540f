//! Rules about a subnet's links and nodes.

pub mod path;
pub mod writes;

mod case;
mod changes;
mod counters;
mod dimension;
mod duplicates;
mod gaps;
mod likeness;
mod manager;
mod odd_one_out;
mod port_status;
mod rates;
mod silence;
mod states;
mod stuck;

use model::Fabric;
use model::fabric::{Link, LinkPolicy, Names};

use crate::{Finding, Judgement, Rule, Severity};
use case::Case;
use likeness::Likeness;

pub use case::fabric_port;
pub use changes::judge_changes;
pub use counters::share_of_time_waiting;
pub use port_status::{Issue, IssuePort, PortStatus, Totals};
pub use stuck::judge_stuck;

pub fn rules() -> impl Iterator<Item = &'static Rule> {
    let about_links = [rates::RULES, odd_one_out::RULES, states::RULES, counters::RULES];
    let about_subnet = [silence::RULES, manager::RULES, duplicates::RULES, changes::RULES];
    about_links
        .into_iter()
        .chain(about_subnet)
        .chain([path::RULES, stuck::RULES, writes::RULES])
        .flatten()
}

/// Whether the finding comes from error counters.
pub fn about_errors(finding: &Finding) -> bool {
    [counters::ERRORS.id, counters::FLAPPING.id].contains(&finding.id)
}

/// Whether the finding comes from counters alone, and so needs no sight of the subnet.
pub fn about_counters(finding: &Finding) -> bool {
    counters::RULES.iter().chain(stuck::RULES).any(|rule| rule.id == finding.id)
}

/// Judges a fabric whose every port is meant to run at the best that it supports.
pub fn judge(fabric: &Fabric) -> Judgement {
    Review::of(fabric, &LinkPolicy::default()).judgement(|_| true)
}

/// What is wrong with each link, before the links with one cause are folded into one finding.
pub struct Review<'a> {
    fabric: &'a Fabric,
    names: Names<'a>,
    cases: Vec<Case<'a>>,
    /// What concerns the whole subnet, whichever links are asked about.
    general: Vec<Finding>,
}

impl<'a> Review<'a> {
    /// `policy` is what the site intends.
    pub fn of(fabric: &'a Fabric, policy: &LinkPolicy) -> Self {
        let names = Names::of(fabric);
        let likeness = Likeness::of(fabric);
        let no_manager = manager::judge(fabric, &names);
        let mut cases = silence::cases(fabric);
        let states = states::Judge::new(no_manager.is_some(), &cases);
        let rates = rates::Judge::new(policy, &likeness);
        for link in fabric.links() {
            cases.extend(states.case(link));
            cases.extend(rates.cases(link));
            cases.extend(odd_one_out::case(fabric, link, policy, &likeness));
            cases.extend(counters::cases(link));
        }
        let general = no_manager.into_iter().chain(duplicates::judge(fabric, &names)).collect();
        Self { fabric, names, cases, general }
    }

    pub fn names(&self) -> &Names<'a> {
        &self.names
    }

    /// Each rule that a link breaks, with how gravely.
    pub fn problems(&self) -> impl Iterator<Item = (Link<'a>, &'static Rule, Severity)> {
        self.cases.iter().map(|case| (case.link, case.rule, case.severity))
    }

    /// The findings about the links that are `wanted`, and about the subnet as a whole.
    pub fn judgement(&self, wanted: impl Fn(&Link) -> bool) -> Judgement {
        let mut findings = self.general.clone();
        findings
            .extend(case::fold(self.cases.iter().filter(|case| wanted(&case.link)), &self.names));
        Judgement { findings, not_checked: gaps::of(self.fabric) }.ranked()
    }
}

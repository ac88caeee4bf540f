//! Rules about a subnet's links and nodes.

pub mod path;
pub mod writes;

mod cables;
mod changes;
mod counters;
mod day;
mod dimension;
mod drops;
mod duplicates;
mod gaps;
mod losses;
mod manager;
pub(crate) mod odd_one_out;
mod port_status;
pub(crate) mod rails;
mod rates;
mod rates_in_use;
mod set_up;
mod states;
mod stuck;
pub(crate) mod uneven;
pub(crate) mod unreachable;

use model::fabric::{End, Link, LinkPolicy, Names};
use model::{Fabric, PortKey};

use crate::{Case, Expectations, Judgement, Rule, Severity, Wording, fold};
use rates_in_use::RatesInUse;

pub use cables::{climbing, is_physical, judge_cables};
pub use changes::judge_changes;
pub use counters::{ERRORS, is_quiet, judge_waiting, share_of_time_waiting};
pub use day::{Day, add_day};
pub use drops::{FLAPPING, judge_errors};
pub use gaps::not_checked;
pub use losses::{add_losses, cut_off, lost_share};
pub use manager::{NO_SUBNET_MANAGER, silent_manager};
pub use port_status::{PortStatus, issue_heading};
pub use set_up::{judge_problems, keeps_nodes_down};
pub use stuck::judge_stuck;
pub use unreachable::timed_out;

pub fn rules() -> impl Iterator<Item = &'static Rule> {
    let about_links = [
        dimension::RULES,
        rates::RULES,
        odd_one_out::RULES,
        states::RULES,
        counters::RULES,
        drops::RULES,
    ];
    let about_subnet = [
        unreachable::RULES,
        manager::RULES,
        duplicates::RULES,
        changes::RULES,
        uneven::RULES,
        rails::RULES,
        losses::RULES,
    ];
    about_links
        .into_iter()
        .chain(about_subnet)
        .chain([path::RULES, stuck::RULES, writes::RULES, set_up::RULES])
        .flatten()
}

pub fn fabric_port(end: End) -> Option<PortKey> {
    end.key()
}

/// All that does not depend on counters. The daemon does this only when the topology changes.
///
/// `known` is the fabric with what it has lost put back, which a link that is lost does not make
/// uneven.
pub fn judge_topology(fabric: &Fabric, known: &Fabric, expected: &Expectations) -> Vec<Case> {
    let names = Names::of(fabric);
    let rates_in_use = RatesInUse::of(fabric);
    let no_manager = manager::judge(fabric, &names);
    let unreachable = unreachable::cases(fabric);
    let states = states::Judge::new(no_manager.is_some(), &unreachable);
    let rates = rates::Judge::new(&expected.links, &rates_in_use);

    let mut cases = Vec::from_iter(no_manager);
    cases.extend(duplicates::cases(fabric, &names));
    cases.extend(unreachable);
    for link in fabric.links() {
        cases.extend(states.case(link));
        rates.add_cases(link, &mut cases);
        cases.extend(odd_one_out::case(fabric, link, &expected.links, &rates_in_use));
    }
    cases.extend(uneven::cases(known));
    cases.extend(rails::cases(fabric, &names));
    cases
}

/// Judges a fabric whose every port is meant to run at the best that it supports.
pub fn judge(fabric: &Fabric) -> Judgement {
    Review::new(fabric, &Expectations::default()).judgement(|_| true)
}

/// What is wrong with each link and with the subnet, before it is folded into findings.
pub struct Review<'a> {
    fabric: &'a Fabric,
    wording: Wording<'a>,
    cases: Vec<Case>,
}

impl<'a> Review<'a> {
    /// With no expectation but a link policy.
    pub fn of(fabric: &'a Fabric, policy: &LinkPolicy) -> Self {
        Self::new(fabric, &Expectations { links: *policy, ..Expectations::default() })
    }

    pub fn new(fabric: &'a Fabric, expected: &Expectations) -> Self {
        let mut cases = judge_topology(fabric, fabric, expected);
        let mut of_errors = judge_errors(fabric);
        drops::add_outliers(fabric, &mut of_errors);
        cases.extend(of_errors);
        cases.extend(judge_waiting(fabric));
        judge_cables(fabric, &mut cases);
        Self { fabric, wording: Wording::of(fabric), cases }
    }

    pub fn names(&self) -> &Names<'a> {
        self.wording.names()
    }

    /// Each rule that a link breaks, with the severity.
    pub fn problems(&self) -> impl Iterator<Item = (Link<'a>, &'static Rule, Severity)> {
        let cases = self.cases.iter();
        cases.filter_map(|case| Some((case.link(self.fabric)?, case.rule, case.severity)))
    }

    /// The findings about the links that are `wanted`, and about the subnet as a whole.
    pub fn judgement(&self, wanted: impl Fn(&Link) -> bool) -> Judgement {
        let cases = self.cases.iter().filter(|case| case.is_among(self.fabric, &wanted));
        let findings = fold(cases, &self.wording);
        Judgement { findings, not_checked: not_checked(self.fabric) }.ranked()
    }

    /// For a caller that folds them together with other cases.
    pub fn into_cases(self) -> Judgement<Case> {
        Judgement { findings: self.cases, not_checked: not_checked(self.fabric) }
    }
}

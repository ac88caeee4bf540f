//! What is wrong with each slow host by itself. One bad rail slows a whole job, so slow hosts need
//! share nothing.

use std::collections::HashSet;

use model::fabric::short_host_name;
use model::{Fabric, Text};

use super::Profile;
use crate::fabric::Review;
use crate::{Case, Expectations, Finding, Judgement, Severity, Wording};

/// The hosts' own warnings, and those about their links.
pub fn own_findings(slow: &[Profile], fabric: Option<&Fabric>) -> Vec<Finding> {
    let on_host = |host: &Profile| {
        let name = Text::from(host.name.as_str());
        Vec::from_iter(host.faults.iter().map(|case| case.clone().on_host(Some(&name))))
    };
    let mut findings = Vec::from_iter(slow.iter().flat_map(on_host));
    if let Some(fabric) = fabric {
        let names: HashSet<_> = slow.iter().map(|it| short_host_name(&it.name)).collect();
        let is_theirs =
            |case: &Case| case.subject.host.as_ref().is_some_and(|it| names.contains(it.as_str()));
        let of_fabric = Review::new(fabric, &Expectations::default()).into_cases().findings;
        findings.extend(
            of_fabric.into_iter().filter(|it| it.severity > Severity::Note && is_theirs(it)),
        );
    }
    let wording = fabric.map_or_else(Wording::without_fabric, Wording::of);
    Judgement { findings, not_checked: Vec::new() }.folded(&wording).findings
}

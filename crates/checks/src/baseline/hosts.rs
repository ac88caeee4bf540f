//! Holds each host to a good one.

use std::collections::HashMap;

use itertools::Itertools;
use model::fabric::short_host_name;
use model::finding::{Part, Subject};
use model::text::{count, listed};
use model::{Gap, Host, PortState, Text};
use rustc_hash::FxHashSet;

use super::{ADAPTER_MISSING, DIFFERS, LINK_SLOWER, PORT_DOWN};
use crate::Severity::{Note, Warning};
use crate::card::{Adapter, Card, Port};
use crate::case::put_under;
use crate::compare::{PARAMETERS, Profile};
use crate::host::ports::{DOWN, NO_SUBNET_MANAGER, RATE_REDUCED};
use crate::{Case, Judgement};

/// These are judged adapter by adapter, or port by port.
const JUDGED_APART: [&str; 3] = ["adapter.count", "port.active", "port.rate"];
/// These describe the machine, or change with who reads it and when.
const ONLY_NOTES: [&str; 11] = [
    "host.memlock",
    "irq.placement",
    "adapter.numa_node",
    "host.chipset",
    "host.chipset_id",
    "host.cpu",
    "host.product",
    "host.board",
    "host.bios",
    "host.kernel",
    "host.virtual",
];
/// A parameter, and the rule that says why it is low and how to fix it.
const EXPLAINED_BY: [(&str, &str); 3] = [
    ("pcie.width", "pcie.width-reduced"),
    ("pcie.speed", "pcie.speed-reduced"),
    ("port.mtu", "port.mtu-small"),
];

/// Adds to what the hosts' other rules have `found`.
pub fn judge<'a>(
    hosts: impl Iterator<Item = (Option<String>, &'a Host)>,
    good: &[Host],
    found: &mut Judgement<Case>,
) {
    if good.is_empty() {
        return;
    }
    let key = |name: &str| short_host_name(name).to_lowercase();
    let by_name = good.iter().flat_map(|host| host.names().map(move |name| (key(name), host)));
    let by_name: HashMap<_, _> = by_name.collect();
    let (mut cases, mut unused, mut unmatched) = (Vec::new(), FxHashSet::default(), Vec::new());
    let mut hosts = hosts.peekable();
    if hosts.peek().is_none() {
        found.not_checked.push(Gap::new(
            "The baseline's hosts",
            "no host was read",
            "Give a host's snapshot.",
        ));
    }
    for (name, host) in hosts {
        let own = name.as_ref().and_then(|name| by_name.get(&key(name)).copied());
        let Some(good) = own.or(good.iter().exactly_one().ok()) else {
            unmatched.push(name.unwrap_or("This host".into()));
            continue;
        };
        let name = name.map(Text::from);
        let mut comparison = Comparison::default();
        comparison.adapters(host, good);
        comparison.parameters(host, good);
        cases.extend(comparison.cases.into_iter().map(|case| case.on_host(name.as_ref())));
        unused.extend(comparison.unused.into_iter().map(|it| Subject { host: name.clone(), ..it }));
        found.not_checked.extend(comparison.gap.filter(|gap| !found.not_checked.contains(gap)));
    }
    if !unmatched.is_empty() {
        let why = "the baseline has several hosts, and none of that name";
        let how = "Give one host's snapshot, which then stands for all.";
        found.not_checked.push(Gap::new(
            format!("{} against the baseline", listed(unmatched, 8)),
            why,
            how,
        ));
    }
    relate(&mut cases, &mut found.findings, &unused);
    found.findings.extend(cases);
}

fn relate(ours: &mut [Case], others: &mut Vec<Case>, unused: &FxHashSet<Subject>) {
    others.retain(|case| !(case.breaks(&DOWN) && unused.contains(&case.subject)));
    let by_subject = |case: &Case| vec![case.subject.clone()];
    let without_manager = others.iter().filter(|case| case.breaks(&NO_SUBNET_MANAGER));
    put_under(without_manager, ours.iter_mut(), by_subject);
    let about_link = others.iter_mut().filter(|it| it.breaks(&DOWN) || it.breaks(&RATE_REDUCED));
    put_under(ours.iter(), about_link, by_subject);
    for (parameter, rule) in EXPLAINED_BY {
        let label =
            PARAMETERS.iter().find(|it| it.id == parameter).map(|it| Part::Setting(it.label));
        let causes = others.iter().filter(|case| case.rule.id == rule);
        let effects = ours.iter_mut().filter(|case| Some(&case.subject.part) == label.as_ref());
        put_under(causes, effects, |case| vec![case.subject.host.clone()]);
    }
}

#[derive(Default)]
struct Comparison {
    cases: Vec<Case>,
    /// The ports that are down on the good host too.
    unused: Vec<Subject>,
    gap: Option<Gap>,
}

impl Comparison {
    fn adapters(&mut self, host: &Host, good: &Host) {
        let [ours, theirs] = [host, good].map(|host| {
            Card::all_of(host).into_iter().flat_map(|card| card.adapters).collect_vec()
        });
        let was_read_whole = host.system.kernel.is_some();
        let all = |has: fn(&Adapter) -> bool| ours.iter().chain(&theirs).all(has);
        let any_device = |adapters: &[Adapter]| adapters.iter().any(|it| it.device.is_some());
        let by_device = any_device(&theirs) && (was_read_whole || any_device(&ours));
        let by_address = all(|it| it.address().is_some()) && (was_read_whole || !ours.is_empty());
        if !by_device && !by_address {
            let why = "the two were not read by the same tools";
            self.gap = Some(Gap::new(
                "Which adapters the baseline has",
                why,
                "Give `ibscope snapshot` of both.",
            ));
            return;
        }
        let is_counted = |it: &&Adapter| {
            let is_virtual = it.function.is_some_and(|function| function.is_virtual_function());
            !is_virtual && (!by_device || it.device.is_some())
        };
        let [mut ours, theirs] =
            [&ours, &theirs].map(|all| all.iter().filter(is_counted).collect_vec());
        let sizes =
            format!("{}, against {} in the baseline", count(ours.len(), "adapter"), theirs.len());
        // When a card leaves the bus, the names of those after it move up.
        let is_same_layout = by_address
            && ours.iter().all(|it| theirs.iter().any(|good| good.address() == it.address()));
        let is_same = |ours: &Adapter, theirs: &Adapter| match is_same_layout {
            true => ours.address() == theirs.address(),
            false => ours.device.zip(theirs.device).is_some_and(|(a, b)| a.0 == b.0),
        };
        let mut rest = Vec::new();
        for good in theirs {
            match ours.iter().position(|adapter| is_same(adapter, good)) {
                Some(place) => self.ports(ours.remove(place), good),
                None => rest.push(good),
            }
        }
        ours.iter().zip(&rest).for_each(|(adapter, good)| self.ports(adapter, good));
        for good in rest.into_iter().skip(ours.len()) {
            let summary = "The baseline has this adapter, and the host does not.";
            let cost = good.link_range(model::bandwidth::LARGE_MESSAGE).map(|range| range.ceiling);
            self.cases.push(
                ADAPTER_MISSING
                    .case(Warning, good.subject(), summary)
                    .evidence([&sizes])
                    .cost(cost),
            );
        }
    }

    fn ports(&mut self, adapter: &Adapter, good: &Adapter) {
        for port in adapter.ports() {
            let Some(good) = good.ports().find(|good| good.number == port.number) else { continue };
            if good.facts.state == Some(PortState::Down) {
                self.unused.push(port.subject());
            }
            self.cases.extend(down(&port, &good).or_else(|| slower(&port, &good)));
        }
    }

    fn parameters(&mut self, host: &Host, good: &Host) {
        let [ours, theirs] = [host, good].map(|host| Profile::of(String::new(), host));
        let is_short = !self.cases.is_empty();
        for (place, parameter) in PARAMETERS.iter().enumerate() {
            let Some((value, good)) = ours.value(place).zip(theirs.value(place)) else { continue };
            // With an adapter gone or idle, its values are gone too.
            let is_among = || value.split(" and ").all(|it| good.split(" and ").contains(&it));
            if value == good || JUDGED_APART.contains(&parameter.id) || (is_short && is_among()) {
                continue;
            }
            let cost = ours.gain_from(&theirs, &[place]);
            let is_better = theirs.gain_from(&ours, &[place]).is_some_and(|gain| gain.0 > 0.0);
            let severity =
                if is_better || ONLY_NOTES.contains(&parameter.id) { Note } else { Warning };
            let summary = format!("It is {value}, and in the baseline {good}.");
            let case = DIFFERS.case(severity, Part::Setting(parameter.label), summary);
            self.cases.push(case.cost(cost.filter(|cost| cost.0 > 0.0)));
        }
    }
}

fn down(port: &Port, good: &Port) -> Option<Case> {
    let state = port.facts.state.filter(|_| good.is_active() && !port.is_active())?;
    let case = PORT_DOWN.case(
        Warning,
        port.subject(),
        "The port is Active in the baseline, and not here.",
    );
    Some(case.evidence([format!("{}: state {state}", port.name())]))
}

fn slower(port: &Port, good: &Port) -> Option<Case> {
    let ([_, best], [least, _]) = port.wires().zip(good.wires())?;
    (best.data() < least.data()).then_some(())?;
    let summary =
        format!("The port runs at {}, and in the baseline at {}.", port.rate()?, good.rate()?);
    let fix = "Reseat the cable at both ends. If the link stays slow, replace the cable.";
    Some(
        LINK_SLOWER
            .case(Warning, port.subject(), summary)
            .cost(least.data() - best.data())
            .fix(fix),
    )
}

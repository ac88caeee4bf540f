//! Planned nodes and cables that are not there.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use model::fabric::{
    End, NodeKind, PlannedCable, PlannedEnd, PlannedName, PlannedPort, PlannedRate, PortId,
    Presence, hiding_switches, split_adapter_name,
};
use model::finding::{Part, Subject};
use model::text::{count, listed};
use model::{PortNum, Text};

use super::matching::{Matching, Place};
use super::{CABLE_MISSING, NODE_MISSING};
use crate::Case;
use crate::Severity::Warning;

/// A plan gives a host no more cables than this.
const MAX_RAILS: usize = 16;

pub fn cases(matching: &Matching, cables: &[&PlannedCable]) -> Vec<Case> {
    if cables.is_empty() {
        return Vec::new();
    }
    let nodes = &matching.plan.nodes;
    if !(0..nodes.len()).any(|node| matching.is_found(node)) {
        let subject =
            Part::Other(format!("all {} of the baseline", count(nodes.len(), "node")).into());
        let summary = "None of them is in this subnet, under that name or GUID.";
        let evidence = format!("It has {}", listed(nodes.iter().map(|node| &node.name), 4));
        return vec![NODE_MISSING.case(Warning, subject, summary).evidence([evidence])];
    }
    let missing = Missing { matching, is_switch: switches(matching) };
    let presence = |end: &PlannedEnd| match missing.is_switch[end.node] {
        _ if !matching.place(end).nodes.is_empty() => Presence::Present,
        true => Presence::MissingSwitch,
        false => Presence::MissingAdapter,
    };
    // Each of a host's cables is hidden on its own.
    let unit = |end: &PlannedEnd, place: usize| {
        (end.node, (!missing.is_switch[end.node]).then_some(place))
    };
    let units = cables
        .iter()
        .enumerate()
        .map(|(place, cable)| cable.ends.each_ref().map(|end| (unit(end, place), presence(end))));
    let units = units.collect_vec();
    let hidden_by = hiding_switches(&units);

    let mut behind = BTreeMap::<usize, Vec<&PlannedCable>>::new();
    let (mut of_hosts, mut alone) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
    for (cable, ends) in cables.iter().zip(&units) {
        let switch = ends
            .iter()
            .filter(|(_, it)| *it != Presence::Present)
            .find_map(|(unit, _)| hidden_by.get(unit));
        let is_off =
            |end: &&PlannedEnd| !matching.is_found(end.node) && !missing.is_host_there(end);
        match (switch, cable.ends.iter().find(is_off)) {
            (Some((switch, _)), _) => behind.entry(*switch).or_default().push(cable),
            (None, Some(end)) => {
                of_hosts.entry(missing.host(end).ok_or(end.node)).or_default().push(*cable)
            }
            (None, None) => alone.push(*cable),
        }
    }
    let mut cases =
        behind.iter().flat_map(|(switch, cables)| missing.switch(*switch, cables)).collect_vec();
    cases.extend(of_hosts.into_iter().map(|(host, cables)| {
        let subject = host.map_or_else(|node| missing.subject(node), Subject::host);
        missing.node(subject, "The host is not in the subnet.", &cables).always_folded()
    }));
    cases.extend(missing.cables(&alone));
    cases
}

/// By planned node. Most plans do not say, and then it is told from the cables.
fn switches(matching: &Matching) -> Vec<bool> {
    let (plan, fabric) = (matching.plan, matching.fabric);
    let seen = |end: &PlannedEnd| {
        let found = matching.place(end).nodes.first().map(|id| fabric[*id].is_switch());
        let planned = plan.nodes[end.node].kind.map(|kind| kind == NodeKind::Switch);
        let has_adapter =
            split_adapter_name(&plan.nodes[end.node].name).is_some_and(|(_, it)| it.is_some());
        found.or(planned).or((matching.is_found(end.node) || has_adapter).then_some(false))
    };
    let (mut known, mut cables) = (vec![None; plan.nodes.len()], vec![0; plan.nodes.len()]);
    for PlannedCable { ends: [a, b], .. } in &plan.cables {
        for (near, far) in [(a, b), (b, a)] {
            let is_high =
                matches!(near.port, PlannedPort::Number(port) if usize::from(port.0) > MAX_RAILS);
            let guess = (is_high || seen(far) == Some(false)).then_some(true);
            known[near.node] = seen(near).or(known[near.node]).or(guess);
            cables[near.node] += 1;
        }
    }
    // What is cabled to a leaf is a host if its name is like those of hosts, and else a spine.
    let pattern = |name: &str| name.to_lowercase().replace(|c: char| c.is_ascii_digit(), "");
    let like =
        plan.nodes.iter().zip(&known).filter_map(|(node, it)| Some((pattern(&node.name), (*it)?)));
    let like: BTreeMap<_, _> = like.collect();
    let guess = |place: usize| like.get(&pattern(&plan.nodes[place].name)).copied();
    (0..known.len())
        .map(|it| known[it].or_else(|| guess(it)).unwrap_or(cables[it] > MAX_RAILS))
        .collect()
}

struct Missing<'a> {
    matching: &'a Matching<'a>,
    is_switch: Vec<bool>,
}

impl<'a> Missing<'a> {
    fn host(&self, end: &PlannedEnd) -> Option<&'a str> {
        let name = &self.matching.plan.nodes[end.node].name;
        Some(split_adapter_name(name).filter(|_| !self.is_switch[end.node])?.0)
    }

    fn is_host_there(&self, end: &PlannedEnd) -> bool {
        self.host(end).is_some_and(|host| self.matching.hosts.get(host).is_some())
    }

    fn subject(&self, node: usize) -> Subject {
        let end = PlannedEnd { node, port: PlannedPort::Unnamed };
        Part::Planned(vec![self.matching.plan.name_of(&end)]).into()
    }

    /// The cables' ends that the fabric has. A topology lists no port that is down, and then the
    /// switch's own port 0 stands for it.
    fn ports(&self, cables: &[&PlannedCable]) -> Vec<PortId> {
        let places =
            cables.iter().flat_map(|cable| &cable.ends).map(|end| self.matching.place(end));
        let places = places.filter(|place| place.nodes.len() == 1);
        let port = |place: Place| {
            let own = Place { port: Some(PortNum(0)), ..place };
            [place, own]
                .into_iter()
                .find_map(|it| it.ports(self.matching.fabric).into_iter().exactly_one().ok())
        };
        places.filter_map(port).collect()
    }

    fn names(&self, cable: &PlannedCable) -> [PlannedName; 2] {
        let mut ends = cable.ends.each_ref();
        ends.sort_by_key(|end| self.is_switch[end.node]);
        ends.map(|end| self.matching.plan.name_of(end))
    }

    fn node(&self, subject: Subject, summary: &'static str, cables: &[&PlannedCable]) -> Case {
        let ends = cables.iter().flat_map(|cable| &cable.ends);
        let there = ends.filter(|end| !self.matching.place(end).nodes.is_empty());
        let there = listed(there.map(|end| self.matching.plan.name_of(end)), 6);
        let evidence = (!there.is_empty()).then(|| format!("should be cabled to {there}"));
        NODE_MISSING.case(Warning, subject, summary).evidence(evidence).related(self.ports(cables))
    }

    /// The switch, and then what is missing only because it is.
    fn switch(&self, switch: usize, cables: &[&PlannedCable]) -> Vec<Case> {
        let case = self.node(self.subject(switch), "The switch is not in the subnet.", cables);
        let ends = cables.iter().flat_map(|cable| &cable.ends).filter(|end| end.node != switch);
        let hidden = ends.filter(|end| self.matching.place(end).nodes.is_empty());
        let hidden: BTreeSet<_> = hidden.map(|end| self.host(end).ok_or(end.node)).collect();
        let effects = hidden.into_iter().map(|host| {
            let (subject, summary) = match host {
                Ok(host) => (Subject::host(host), "The link to that switch is missing with it."),
                Err(node) => (self.subject(node), "It lies behind that switch."),
            };
            NODE_MISSING.case(Warning, subject, summary).always_folded().caused_by(&case)
        });
        [vec![case.clone()], effects.collect()].concat()
    }

    /// Several uplinks of one switch, or several rails of one host, have one cause.
    fn cables(&self, cables: &[&PlannedCable]) -> Vec<Case> {
        let host_of = |cable: &PlannedCable| cable.ends.iter().find_map(|end| self.host(end));
        let owners = |cable: &PlannedCable| {
            let is_uplink = cable.ends.iter().all(|end| self.is_switch[end.node]);
            let name = |end| self.host(end).unwrap_or(&self.matching.plan.nodes[end.node].name);
            cable.ends.each_ref().map(|end| (name(end), is_uplink))
        };
        let lacks = cables.iter().flat_map(|cable| owners(cable)).counts();
        let case = |cable: &&PlannedCable| {
            let owner = owners(cable)
                .into_iter()
                .max_by_key(|owner| lacks[owner])
                .filter(|it| lacks[it] > 1);
            let summary = match owner {
                Some(owner @ (name, is_uplink)) => {
                    let to = if is_uplink { " to other switches" } else { "" };
                    format!(
                        "{name} lacks {}{to} that the baseline has.",
                        count(lacks[&owner], "cable")
                    )
                }
                None => "The baseline has this cable, and it has no link.".into(),
            };
            let part = Part::Planned(self.names(cable).into());
            let cost = cable.rate.map(|rate| match rate {
                PlannedRate::Exact(rate) => rate.data(),
                PlannedRate::Nominal(rate) => rate,
            });
            let subject = Subject { host: host_of(cable).map(Text::from), part };
            let case = CABLE_MISSING.case(Warning, subject, summary).related(self.ports(&[cable]));
            let other_ports = case.related.iter().map(|id| self.matching.fabric.end(*id));
            let other_ports = other_ports.filter(End::is_socket).filter_map(End::key);
            Case {
                always_folded: owner.is_some(),
                other_ports: other_ports.collect(),
                ..case.cost(cost)
            }
        };
        cables.iter().map(case).collect()
    }
}

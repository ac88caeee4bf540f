//! Holds a fabric to a cabling plan.

use model::fabric::{CablingPlan, Link, NodeKind, PlannedCable, PlannedPort, PlannedRate, PortId};
use model::finding::{Part, Subject};
use model::text::count;
use model::{Fabric, Gap};
use rustc_hash::FxHashMap;

use super::matching::{AsPlanned, Matching, is_anonymous};
use super::{CABLE_MOVED, CABLES_SWAPPED};
use super::{DIFFERS, LINK_SLOWER, conflicts, miscabled, missing};
use crate::Severity::{Note, Warning};
use crate::case::{by_port, put_under};
use crate::fabric::odd_one_out::ODD_ONE_OUT;
use crate::fabric::rails::WRONG_RAIL;
use crate::fabric::uneven::UNEVEN;
use crate::fabric::unreachable::UNREACHABLE;
use crate::{Action, Case, Judgement};

/// Adds to what the other rules have `found`, of which the plan explains some and overrules some.
pub fn judge(fabric: &Fabric, plan: &CablingPlan, found: &mut Judgement<Case>) {
    let (mut cables, mut cases) = conflicts::split(plan);
    let matching = Matching::of(fabric, plan, &cables);
    // A cable with no port's number must not take the link of one that has.
    cables.sort_by_key(|cable| {
        cable.ends.iter().filter(|it| it.port == PlannedPort::Unnamed).count()
    });

    let (mut planned, mut wrong) = (AsPlanned::default(), Vec::new());
    let (mut by_position, mut by_node) = (0, 0);
    for cable in cables {
        let link = find(&matching, cable, &planned)
            .or_else(|| find_anonymous(&matching, cable, &planned).inspect(|_| by_position += 1));
        let Some(link) = link else {
            wrong.push(cable);
            continue;
        };
        let is_on_panel =
            |end| matching.place(end).port.is_none() && end.port != PlannedPort::Unnamed;
        let is_of_switch = |end| matching.place(end).nodes.iter().any(|id| fabric[*id].is_switch());
        by_node += usize::from(cable.ends.iter().any(|end| is_on_panel(end) && is_of_switch(end)));
        planned.extend(link.ends().map(|end| (end.id, cable.rate)));
        cases.extend(cable.rate.and_then(|rate| slower(link, rate)));
    }
    let (moved, absent) = miscabled::cases(&matching, &wrong, &planned);
    cases.extend(moved);
    cases.extend(replaced(&matching));

    let mut gap = |cables, what, why, how| {
        let what = format!("{what} {} of the baseline", count(cables, "cable"));
        found.not_checked.extend((cables > 0).then(|| Gap::new(what, why, how)));
    };
    gap(
        by_position,
        "Which host is on",
        "the adapters give no host's name",
        "Run rdma-ndd on the hosts.",
    );
    gap(
        by_node,
        "The switch's port for",
        "the plan gives a label of the front panel",
        "Only the switch was checked.",
    );
    if fabric.is_whole() {
        cases.extend(missing::cases(&matching, &absent));
    } else {
        gap(
            absent.len(),
            "Whether there is a link on",
            "the input lists only a part of the subnet",
            "Give all of ibnetdiscover's output.",
        );
    }
    relate(&mut cases, &mut found.findings, &planned);
    found.findings.extend(cases);
}

fn find<'a>(matching: &Matching<'a>, cable: &PlannedCable, taken: &AsPlanned) -> Option<Link<'a>> {
    let (fabric, mut places) =
        (matching.fabric, cable.ends.each_ref().map(|end| matching.place(end)));
    places.sort_by_key(|place| (place.port.is_none(), place.nodes.len()));
    let leads_there = |id: &PortId| fabric[*id].peer.is_some_and(|peer| places[1].has(peer));
    let mut ports = places[0].ports(fabric).into_iter().filter(leads_there);
    ports.find(|id| !taken.contains_key(id)).map(|id| fabric.link(id))
}

/// An adapter that does not say whose it is may well be the planned one.
fn find_anonymous<'a>(
    matching: &Matching<'a>,
    cable: &PlannedCable,
    taken: &AsPlanned,
) -> Option<Link<'a>> {
    let (fabric, [one, other]) = (matching.fabric, &cable.ends);
    [(one, other), (other, one)].into_iter().find_map(|(near, far)| {
        let [id, peer] = matching.only_cable(matching.place(near))?;
        let may_be_adapter = matching.plan.nodes[far.node].kind != Some(NodeKind::Switch);
        let is_sought = may_be_adapter && matching.place(far).nodes.is_empty();
        let node = &fabric[peer.node];
        let is_free = !node.is_switch() && is_anonymous(node) && !matching.is_claimed(peer.node);
        (is_sought && is_free && !taken.contains_key(&id)).then(|| fabric.link(id))
    })
}

fn slower(link: Link, planned: PlannedRate) -> Option<Case> {
    let rate = link.rate()?;
    let cost = planned.shortfall(rate)?;
    let says = format!("runs at {rate}, and the baseline has {planned}");
    Some(Case { action: Action::RETRAIN, ..LINK_SLOWER.link_case(Warning, link, says).cost(cost) })
}

fn replaced<'a>(matching: &'a Matching) -> impl Iterator<Item = Case> + 'a {
    matching.replaced().map(|(planned, id)| {
        let guids = [planned.guid, matching.fabric[id].any_guid()];
        let [old, new] = guids.map(|guid| guid.map(|it| it.to_string()).unwrap_or_default());
        let summary = "The node has another GUID than in the baseline, so it was replaced.";
        DIFFERS
            .case(Note, Subject::node(matching.fabric, id), summary)
            .evidence([format!("{}: {new}, in place of {old}", planned.name)])
            .fix("Save a new baseline.")
            .always_folded()
    })
}

/// One cause gives one finding, and what the plan intends gives none.
fn relate(ours: &mut [Case], others: &mut Vec<Case>, planned: &AsPlanned) {
    put_under(others.iter().filter(|case| case.breaks(&UNREACHABLE)), ours.iter_mut(), by_port);

    // The rules that know the masks know the better fix.
    let about_rate = others.iter().filter(|case| case.cost.is_some() && !case.breaks(&ODD_ONE_OUT));
    let about_rate = about_rate.filter(|case| !case.breaks(&UNEVEN));
    let about_rate: FxHashMap<_, _> = about_rate.map(|case| (case.ports().min(), case)).collect();
    for case in ours.iter_mut().filter(|case| case.breaks(&LINK_SLOWER)) {
        if let Some(other) = about_rate.get(&case.ports().min()) {
            (case.fix, case.action, case.culprit) =
                (other.fix.clone(), other.action, other.culprit);
        }
    }
    let (slow, lacking): (Vec<_>, Vec<_>) = ours.iter().partition(|case| case.breaks(&LINK_SLOWER));
    let of_rates = others.iter_mut().filter(|case| case.cost.is_some() && !case.breaks(&UNEVEN));
    put_under(slow, of_rates, by_port);
    let lacking = lacking
        .into_iter()
        .filter(|case| matches!(case.subject.part, Part::Planned(_) | Part::Host));
    let of_states = others.iter_mut().filter(|it| !it.breaks(&UNREACHABLE) && !it.breaks(&UNEVEN));
    put_under(lacking.clone(), of_states, by_port);
    let on_node = |case: &Case| match &case.subject.host {
        Some(host) => vec![Ok(host.to_lowercase())],
        None => case.ports().map(|id| Err(id.node)).collect(),
    };
    put_under(lacking, others.iter_mut().filter(|case| case.breaks(&UNEVEN)), on_node);

    let miscabled = ours.iter().filter(|case| [&CABLES_SWAPPED, &CABLE_MOVED].contains(&case.rule));
    put_under(miscabled, others.iter_mut().filter(|case| case.breaks(&WRONG_RAIL)), by_port);

    let has_rate = |id: PortId| planned.get(&id).is_some_and(Option::is_some);
    others.retain(|case| {
        let is_intended = (case.breaks(&UNEVEN)
            && case.ports().all(|id| planned.contains_key(&id)))
            || (case.breaks(&ODD_ONE_OUT) && case.ports().all(has_rate));
        case.cause.is_some() || !is_intended
    });
}

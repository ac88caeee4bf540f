//! `fabric cables`: each cable of a snapshot's fabric and hosts, and what is wrong with it.

use std::cmp::Reverse;
use std::collections::HashMap;

use itertools::Itertools;
use model::fabric::{Link, Selection};
use model::text::natural_order;
use model::{Fabric, Gap, Snapshot, Text};
use schema::cables::{Cable, CableEnd, Report};

use crate::cable::listing;
use crate::card::Card;
use crate::fabric::{Review, is_physical};
use crate::host::cables::{self, HostCable};
use crate::{Case, Expectations, Judgement, Wording};

pub struct Cables {
    pub simulated: bool,
    /// The worst comes first.
    pub all: Vec<Cable>,
    pub judgement: Judgement,
}

impl Cables {
    pub fn of(snapshot: &Snapshot, chosen: &Selection) -> Self {
        let (mut all, mut found) = (Vec::new(), Judgement::default());
        let has_several = snapshot.host_count() > 1;
        for (name, host) in snapshot.named_hosts().filter(|(_, host)| !host.cable_ends.is_empty()) {
            let (cards, mut own) = (Card::all_of(host), Judgement::default());
            cables::judge(host, &cards, &mut own);
            let shown = name.as_deref().filter(|_| has_several);
            all.extend(
                HostCable::all_of(host, &cards).iter().map(|it| it.listed(shown, &own.findings)),
            );
            let name = name.map(Text::from);
            found.findings.extend(own.findings.into_iter().map(|case| case.on_host(name.as_ref())));
            found.not_checked.extend(own.not_checked);
        }
        let wording = snapshot.fabric.as_ref().map_or_else(Wording::without_fabric, Wording::of);
        if let Some(fabric) = &snapshot.fabric {
            let of_links = of_fabric(fabric, chosen, &wording, &mut found);
            found.not_checked.extend(gaps(&of_links));
            all.extend(of_links);
        }
        all.sort_by(|a, b| {
            badness(a).cmp(&badness(b)).then(natural_order(&a.ends[0].name, &b.ends[0].name))
        });
        found.not_checked = found.not_checked.into_iter().unique().collect();
        Self {
            simulated: snapshot.simulated,
            all,
            judgement: found.folded(&wording.showing_hosts(has_several)),
        }
    }

    pub fn json(&self) -> Report {
        Report {
            simulated: self.simulated,
            cables: self.all.clone(),
            judgement: (&self.judgement).into(),
        }
    }
}

fn of_fabric(
    fabric: &Fabric,
    chosen: &Selection,
    wording: &Wording,
    found: &mut Judgement<Case>,
) -> Vec<Cable> {
    let mut cases = Review::new(fabric, &Expectations::default()).into_cases().findings;
    cases.retain(|case| {
        is_physical(case, fabric) && case.is_among(fabric, |it| chosen.has_link(it))
    });
    let by_link = cases.iter().filter_map(|case| Some((case.link(fabric)?.first_end().id, case)));
    let by_link: HashMap<_, _> = by_link.into_group_map();
    let has_cable = |link: &Link| {
        link.far.is_some() || link.near.port.phy.as_ref().is_some_and(|it| it.module.is_some())
    };
    let links = fabric.links().filter(|link| has_cable(link) && chosen.has_link(link));
    let listed = links.map(|link| {
        listing::of_link(
            link,
            wording.names(),
            by_link.get(&link.first_end().id).into_iter().flatten().copied(),
        )
    });
    let listed = listed.collect();
    found.findings.extend(cases);
    listed
}

/// Its worst problem, then the errors after and before FEC, then the weakest light.
fn badness(cable: &Cable) -> impl Ord + use<> {
    let most = |of: fn(&CableEnd) -> Option<f64>| {
        cable.ends.iter().filter_map(of).reduce(f64::max).map(f64::to_bits)
    };
    Reverse((
        cable.problems.iter().map(|it| it.severity).max(),
        most(|end| end.effective_ber),
        most(|end| end.raw_ber),
        most(|end| Some(100.0 - end.rx_dbm.as_ref()?.lowest()?.min(100.0))),
    ))
}

fn gaps(cables: &[Cable]) -> impl Iterator<Item = Gap> + use<> {
    let lacking = |has: fn(&CableEnd) -> bool| {
        let without = cables.iter().filter(|cable| !cable.ends.iter().any(has)).count();
        (without > 0).then(|| format!("unknown for {without} of {} cables", cables.len()))
    };
    let modules = lacking(|end| end.vendor.is_some() || end.serial.is_some()).map(|why| {
        Gap::new(
            "Modules, their heat and their light",
            why,
            "Add --read-modules, or give ibdiagnet's .cables file.",
        )
    });
    let rates = lacking(|end| end.raw_ber.is_some() || end.effective_ber.is_some()).map(|why| {
        Gap::new(
            "Error rates before and after FEC",
            why,
            "Add --interval 60 on a live fabric whose ports count them.",
        )
    });
    modules.into_iter().chain(rates)
}

//! The rules about cables, applied to a host's ports.

use model::bandwidth::Wire;
use model::cable::{CableEnd, FirmwareStatus};
use model::catalogue::Family;
use model::finding::{Device, Subject};
use model::{Gap, Gbps, Host, LinkRate, PortState};
use schema::cables::Cable;

use super::port_counters::ERRORS;
use super::ports::{DOWN, RATE_REDUCED};
use crate::cable::speed::{FIRMWARE_REPORT, SPEED};
use crate::cable::{self, Fault, Side, Strength};
use crate::card::{Card, Port};
use crate::{Case, Judgement, Severity, port_errors};

/// A host's end of a cable, with the RDMA port that it belongs to if that is known.
pub struct HostCable<'a> {
    pub end: &'a CableEnd,
    pub port: Option<Port<'a>>,
    /// Its place among several that have no name, from 1.
    place: Option<usize>,
}

impl<'a> HostCable<'a> {
    pub fn all_of(host: &'a Host, cards: &[Card<'a>]) -> Vec<Self> {
        let port_called = |name: &str| {
            let mut adapters = cards.iter().flat_map(|card| &card.adapters);
            let has_interface = |port: &Port| port.facts.netdev.as_deref() == Some(name);
            let by_interface = cards.iter().flat_map(Card::ports).find(has_interface);
            by_interface
                .or_else(|| adapters.find(|adapter| adapter.is_called(name))?.ports().next())
        };
        let cable = |(end, place): (&'a CableEnd, usize)| Self {
            end,
            port: end.name.as_deref().and_then(port_called),
            place: (host.cable_ends.len() > 1).then_some(place),
        };
        host.cable_ends.iter().zip(1..).map(cable).collect()
    }

    pub fn name(&self) -> String {
        match (&self.port, &self.end.name, self.place) {
            (Some(port), ..) => port.name(),
            (_, Some(name), _) => name.to_string(),
            (.., Some(place)) => format!("unnamed port {place}"),
            _ => "unnamed port".into(),
        }
    }

    pub fn subject(&self) -> Subject {
        let by_name = || match &self.end.name {
            Some(name) => Device { names: vec![name.clone()], ..Device::default() }.into(),
            None => Device { model: Some(self.name().into()), ..Device::default() }.into(),
        };
        self.port.as_ref().map_or_else(by_name, Port::subject)
    }

    pub fn is_up(&self) -> Option<bool> {
        self.end.is_up.or_else(|| Some(self.port?.facts.state? != PortState::Down))
    }

    pub fn wire(&self) -> Option<Wire> {
        self.end.wire.or_else(|| Some(self.port?.wires()?[1]))
    }

    /// `cases` are its host's.
    pub fn listed(&self, host: Option<&str>, cases: &[Case]) -> Cable {
        let name = itertools::join(host.into_iter().chain([&*self.name()]), " ");
        let subject = self.subject();
        Cable {
            ends: vec![schema::cables::CableEnd::new(name, None, &self.end.phy)],
            rate: self.wire().map(|wire| wire.to_string()),
            fec: self.end.phy.fec,
            problems: cable::listing::problems(
                cases.iter().filter(|it| it.subject.part == subject.part),
            ),
        }
    }

    fn case(&self, fault: Fault) -> (Strength, Case) {
        let case =
            fault.rule.case(fault.severity(), self.subject(), format!("The port {}.", fault.says));
        let case = case.evidence([format!("{}: {}", self.name(), fault.seen)]).fix(fault.fix);
        (fault.strength, Case { weight: fault.weight, ..case })
    }
}

/// Adds the cases about cables, and makes them the causes of those in `found` that they explain.
pub fn judge(host: &Host, cards: &[Card], found: &mut Judgement<Case>) {
    let cables = HostCable::all_of(host, cards);
    let has_link = cables.iter().any(|cable| cable.is_up() == Some(true))
        || cards.iter().flat_map(Card::ports).any(|port| port.is_active());
    let mut own = Vec::new();
    for cable in &cables {
        let (end, subject) = (cable.end, cable.subject());
        let is_its = |case: &&mut Case| {
            case.subject == subject && [&DOWN, &ERRORS, &RATE_REDUCED].contains(&case.rule)
        };
        let mut symptoms = Vec::from_iter(found.findings.iter_mut().filter(is_its));
        let identity = end.phy.module.as_ref().and_then(|module| module.identity());
        let identity = identity.map(|identity| format!("{}: {identity}", cable.name()));
        symptoms.iter_mut().for_each(|case| case.evidence.extend(identity.clone()));

        let side = Side {
            phy: &end.phy,
            far: None,
            is_up: cable.is_up(),
            is_disabled: end.is_disabled == Some(true),
            speed: cable.wire().and_then(infiniband).map(|rate| rate.speed),
        };
        let mut cases = Vec::from_iter(cable::faults(side).map(|fault| cable.case(fault)));
        let mut reported = Vec::from_iter(counted(cable).filter(|_| symptoms.is_empty()));
        match too_slow(cable) {
            Some((fault, cost)) => {
                let (strength, case) = cable.case(fault);
                cases.insert(0, (strength, case.cost(cost)));
            }
            None => match firmware_report(end, has_link).map(|fault| cable.case(fault)) {
                Some(case) if cases.iter().all(|(it, _)| *it == Strength::Remark) => {
                    cases.push(case)
                }
                other => reported.extend(other.map(|(_, case)| case)),
            },
        }
        symptoms.extend(&mut reported);
        let cases = cable::settle(cases, symptoms);
        own.extend(cases.into_iter().map(|case| case.evidence(identity.clone())).chain(reported));
        found.not_checked.extend(gaps(cable));
    }
    found.findings.extend(own);
}

fn infiniband(wire: Wire) -> Option<LinkRate> {
    match wire {
        Wire::InfiniBand(rate) => Some(rate),
        Wire::Ethernet(_) => None,
    }
}

fn said(status: &FirmwareStatus) -> String {
    let words = status.recommendation.as_ref().map(|words| format!(", \"{words}\""));
    format!("status opcode {}{}", status.opcode, words.unwrap_or_default())
}

/// The far port is not known, so a cable that is slower than this one may be as fast as that.
fn too_slow(cable: &HostCable) -> Option<(Fault, Option<Gbps>)> {
    let end = cable.end;
    let wire = end.wire.filter(|_| cable.is_up() != Some(false))?;
    let disagree = end.status.as_ref().filter(|status| matches!(status.opcode, 16 | 24..=32));
    let enabled = end.best_enabled.filter(|best| best.data() > wire.data());
    let is_at_rating = end.best_of_cable.is_some_and(|best| best.data() == wire.data());
    let family = end.part_id.and_then(Family::with_id).filter(|_| infiniband(wire).is_some());
    let least = family.and_then(|family| Some((family.name, family.least_top_rate?)));
    let least =
        least.and_then(|(name, rate)| Some((name, rate, LinkRate::with_nominal(rate)?[0].data())));
    let least = least.filter(|(.., data)| *data > wire.data());

    let seen = [
        disagree.map(said),
        end.best_enabled.map(|best| format!("the port enables up to {best}")),
        end.best_of_cable.map(|best| format!("the cable supports up to {best}")),
        least.map(|(name, rate, _)| format!("every {name} can do {rate:.0} or more")),
    ];
    let seen = itertools::join(seen.into_iter().flatten(), "; ");
    let runs = format!("runs at {wire}, which carries {:.0}", wire.data());
    let cost =
        enabled.map(Wire::data).or(least.map(|(.., data)| data)).map(|could| could - wire.data());
    if disagree.is_some() {
        let says = format!("{runs}, because it and its cable agree on nothing faster");
        return Some((SPEED.fault(Strength::Sure, says, seen), cost));
    }
    (is_at_rating && enabled.is_some()).then(|| {
        let says = format!("{runs}: the most that its cable supports");
        let fix = "Nothing, if the far port can do no more. Otherwise use a cable that is rated \
                   for the ports' speed.";
        (Fault { fix, ..SPEED.fault(Strength::sure_if(least.is_some()), says, seen) }, cost)
    })
}

/// The opcodes are those of the register PDDR.
fn firmware_report(end: &CableEnd, host_has_link: bool) -> Option<Fault> {
    const REFUSED: &str = "Use a cable or module that the adapter supports, or newer firmware.";
    let status = end.status.as_ref()?;
    // A port without a cable or a partner is most often a spare.
    let unless_spare = if host_has_link { Strength::Remark } else { Strength::Sure };
    let (strength, says, fix) = match status.opcode {
        0 | 1023 => return None,
        1 => (Strength::Remark, "was switched off by a command", "Enable it, if it is needed."),
        1024 => (unless_spare, "has no cable", "Plug one in, if the port is needed."),
        2..=4 | 57 => (
            unless_spare,
            "finds no partner at the other end",
            "Check that the far port is enabled, and has a speed in common with this one.",
        ),
        5..=15 | 17 | 70 => (Strength::Sure, "has a signal that is too poor", FIRMWARE_REPORT.fix),
        16 | 24..=32 | 1029 => (Strength::Sure, "refuses its cable", REFUSED),
        1030 => (Strength::Sure, "has a module that is too hot", "Check the fans and the airflow."),
        1032 => (Strength::Sure, "has a module that draws too much power", REFUSED),
        _ => {
            let strength = Strength::sure_if(end.is_up != Some(true));
            (strength, "has a problem with its link", FIRMWARE_REPORT.fix)
        }
    };
    let says = format!("{says}, by its firmware's report");
    Some(Fault { fix, ..FIRMWARE_REPORT.fault(strength, says, said(status)) })
}

/// mlxlink's counts of drops and recoveries.
fn counted(cable: &HostCable) -> Option<Case> {
    let counters = cable.end.counters?.into();
    let found = port_errors::assess(&counters)?;
    let summary = match found.severity {
        Severity::Note => "The port has counted some errors. They may be old.",
        _ => "The port has counted more errors than plugging in a cable explains.",
    };
    let seen = format!("{}: {}", cable.name(), found.evidence(&counters));
    Some(ERRORS.case(found.severity, cable.subject(), summary).evidence([seen]))
}

fn gaps(cable: &HostCable) -> impl Iterator<Item = Gap> {
    let end = cable.end;
    let has_no_limits = end.phy.module.as_ref().is_some_and(|module| {
        [&module.celsius, &module.rx_dbm].into_iter().flatten().any(|gauge| gauge.alarm.is_none())
    });
    let mlxlink = "On a Mellanox adapter, give the output of `sudo mlxlink -d DEVICE -m -c`.";
    let gaps = [
        (end.phy.module.is_none() && end.is_up != Some(false))
            .then(|| Gap::new("The cable's module", "the input does not show it", mlxlink)),
        has_no_limits.then(|| {
            let how = "Give the whole output of `sudo ethtool -m INTERFACE`.";
            Gap::new("A module's light and heat", "its own limits for them were not given", how)
        }),
        (end.phy.bit_errors.is_none() && cable.is_up() != Some(false))
            .then(|| Gap::new("Errors before and after FEC", "they were not read", mlxlink)),
    ];
    gaps.into_iter().flatten()
}

//! Are packets being lost, and where?

use itertools::Itertools;
use model::roce::Interface;
use model::roce::counters::*;

use super::counts::Counted;
use super::endpoint::Endpoint;
use crate::host::port_counters::{ERRORS, is_own_reordering};
use crate::{Case, Severity};

rules! {
    LOSS = "roce.loss" {
        meaning: "RoCE packets are being lost or reordered now. Each loss makes a queue pair send again from that point, so a small share costs much of the rate. The finding says where the counters point to.",
        fix: "Look at the discards of the switches between the hosts. Set PFC or ECN alike on the hosts and on every switch, for the priority that RDMA uses.",
    }
    NO_RECEIVE_POSTED = "roce.no-receive" {
        meaning: "Messages arrived before the program had posted a receive for them. That is the program's doing, and no loss in the network.",
        fix: "If it is slow, have the program post more receives, or post them earlier.",
    }
}

/// A peer that starts or ends gives a few.
const ENOUGH: u64 = 10;
const MANY_OF_UNKNOWN_AGE: u64 = 1000;
const BAD_CABLE: &str = "Clean and reseat the cable at both ends, and replace it if the errors go on. `sudo ethtool -m INTERFACE` shows its light.";

/// Adds the endpoint's cases. What `found` has of the same retransmissions goes under them.
pub fn judge(endpoint: &Endpoint, found: &mut Vec<Case>) {
    let subject = endpoint.subject();
    let mut own = Vec::from_iter(damaged(endpoint));
    if let Some(loss) = loss(endpoint) {
        let same = found.iter_mut().filter(|it| it.breaks(&ERRORS) && it.subject == subject);
        same.chain(&mut own).for_each(|it| it.cause = loss.as_cause());
        own.insert(0, loss);
    }
    let unposted =
        endpoint.on_port(|it| it.rising(NO_RECEIVE, ENOUGH).or(it.of_unknown_age(NO_RECEIVE, 100)));
    own.extend(unposted.map(|seen| {
        let summary = "A program has had no receive posted when a message came. That is its own doing, and not the network's.";
        NO_RECEIVE_POSTED.case(Severity::Note, subject, summary).evidence([seen])
    }));
    found.extend(own);
}

fn lossless_discards(interface: &Interface, counted: Counted) -> Option<String> {
    let names =
        interface.lossless()?.iter().map(|it| format!("rx_prio{it}_discards")).collect_vec();
    counted.rising(&names.iter().map(String::as_str).collect_vec(), 1)
}

fn loss(endpoint: &Endpoint) -> Option<Case> {
    let (signs, driver) = (of_loss().collect_vec(), endpoint.of_driver());
    let seen = endpoint.on_port(|it| it.rising(&signs, ENOUGH));
    let seen = seen.filter(|_| !endpoint.port.as_ref().is_some_and(is_own_reordering));
    let on_lossless = endpoint.on_wire(lossless_discards);
    seen.as_ref().or(on_lossless.as_ref())?;
    let packets = driver.risen(PACKETS);
    let share = (packets > 0 && seen.is_some()).then(|| {
        format!(
            "That is {:.2} for each 100 packets",
            driver.risen(&signs) as f64 * 100.0 / packets as f64
        )
    });
    let (place, fix, sign) = place(endpoint, on_lossless);
    let case = LOSS.case(
        Severity::Warning,
        endpoint.subject(),
        format!("Packets are being lost or reordered now. {place}"),
    );
    Some(case.evidence([seen, share, sign].into_iter().flatten()).fix(fix))
}

/// Where the counters point to, the fix for that, and the counter that shows it.
fn place(
    endpoint: &Endpoint,
    on_lossless: Option<String>,
) -> (String, &'static str, Option<String>) {
    let rising = |names: &'static [&str]| endpoint.on_wire(|_, counted| counted.rising(names, 1));
    let at_this_port = [
        (
            rising(CRC_ERRORS),
            "They arrive damaged, so the fault is in this port's cable.",
            BAD_CABLE,
        ),
        (rising(LINK_DROPS), "This port's link keeps going down.", BAD_CABLE),
        (
            on_lossless,
            "This port discards them on a priority with PFC: the switch does not honour its pauses, or its headroom is too small.",
            "Turn PFC on for the same priority on the switch's port. If it is on, give the priority a larger buffer, or set the cable's true length with `mlnx_qos --cable_len`.",
        ),
        (
            rising(OVERSIZE),
            "They are larger than this interface's MTU.",
            "Give every host and switch the same MTU.",
        ),
        (
            rising(DISCARDS),
            "This port's buffer overflows: the host does not take them in as fast as they come.",
            "See what `ibscope pcie` says of the adapter's path. Turn on PFC or ECN, so that senders slow down first.",
        ),
    ];
    if let Some((sign, place, fix)) = at_this_port.into_iter().find(|(sign, ..)| sign.is_some()) {
        return (place.into(), fix, sign);
    }
    let driver = endpoint.of_driver();
    let way = match (
        driver.risen(GAPS_SEEN) > 0,
        driver.risen(GAPS_REPORTED) + driver.risen(TIMEOUTS) > 0,
    ) {
        (true, true) => "in both directions",
        (true, false) => "on the way to this host",
        _ => "on the way from this host",
    };
    let has_errors = |(_, it): &(_, &Interface)| {
        it.statistics_rise.as_ref().is_some_and(|it| sum(it, CRC_ERRORS).is_some())
    };
    let place = match endpoint.interfaces.iter().any(has_errors) {
        true => format!(
            "That is {way}. This port counts no errors or discards, so it is at a switch or at the other end."
        ),
        false => format!(
            "That is {way}. The interface's counters, which could clear this port, are not known."
        ),
    };
    (place, LOSS.fix, endpoint.on_port(|it| it.rising(MARKED, 1)))
}

fn damaged(endpoint: &Endpoint) -> Option<Case> {
    let names = [CRC_ERRORS, SYMBOL_ERRORS].concat();
    // mlx5 gives one count of CRC errors under two names, so they are not added up.
    let enough = |see: &dyn Fn(Counted, &[&str]) -> Option<String>| {
        endpoint
            .on_wire(|_, it| names.iter().find_map(|name| see(it, &[name])).and(see(it, &names)))
    };
    let (summary, seen) = match enough(&|it, names| it.rising(names, ENOUGH)) {
        Some(seen) => ("The port's link is damaging packets now.", seen),
        None => (
            "The port has counted more damaged packets than plugging in a cable explains: its link is bad.",
            enough(&|it, names| it.of_unknown_age(names, MANY_OF_UNKNOWN_AGE))?,
        ),
    };
    Some(
        ERRORS.case(Severity::Warning, endpoint.subject(), summary).evidence([seen]).fix(BAD_CABLE),
    )
}

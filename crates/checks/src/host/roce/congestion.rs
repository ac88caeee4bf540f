//! Pauses, and congestion control that does not act.

use model::Text;
use model::roce::Interface;
use model::roce::counters::{CNPS_IGNORED, Direction, PAUSE_STORMS, PCIE_STALLS, Pauses};
use model::text::grouped;

use super::counts::Counted;
use super::endpoint::Endpoint;
use crate::host::warning_if;
use crate::{Case, Severity};

rules! {
    PAUSED = "roce.paused" {
        meaning: "Flow control stops a port for much of the time, which costs rate while every drop counter stays at zero. From a tenth of the time it is a warning. A total of unknown age is a note.",
        fix: "If the host sends the pauses, look at its PCIe path, its memory and how many send to it at once. If it receives them, look for the congested switch port or the slow host beyond it. ECN slows senders before pauses are needed.",
    }
    CNP_IGNORED = "roce.cnp-ignored" {
        meaning: "Peers ask this port to slow down, and it does not: congestion control is off for that priority.",
        fix: "Turn congestion control on for the priority that RDMA uses. With DOCA or MLNX_OFED that is /sys/class/net/INTERFACE/ecn/roce_rp/enable/PRIORITY.",
    }
}

/// No limit is published. One report lost 22% of its rate this way.
const SHARE_FOR_WARNING: f64 = 0.1;
const SHARE_FOR_NOTE: f64 = 0.01;
const SECONDS_OF_UNKNOWN_AGE: f64 = 60.0;

pub fn cases(endpoint: &Endpoint) -> Vec<Case> {
    let mut cases = Vec::new();
    for (name, interface) in &endpoint.interfaces {
        cases.extend(
            Direction::BOTH.into_iter().filter_map(|way| paused(endpoint, name, interface, way)),
        );
    }
    cases.extend(endpoint.on_port(|it| it.rising(CNPS_IGNORED, 10)).map(|seen| {
        let summary = "Peers ask this port to slow down, and it ignores them.";
        CNP_IGNORED.case(Severity::Warning, endpoint.subject(), summary).evidence([seen])
    }));
    cases
}

fn paused(endpoint: &Endpoint, name: &Text, interface: &Interface, way: Direction) -> Option<Case> {
    let counted = Counted::from(interface);
    let pauses = Pauses::of(counted.rise.or(counted.totals)?, way);
    let (seconds, counter) = (pauses.seconds()?, pauses.microseconds?.0);
    let frames = pauses.frames.map(|(_, frames)| format!(" and {} frames", grouped(frames)));
    let seen = format!("{name}: {seconds:.1} s by {counter}{}", frames.unwrap_or_default());
    let share =
        counted.seconds.filter(|_| counted.rise.is_some()).and_then(|it| pauses.share_of(it));
    let storm = counted.rising(PAUSE_STORMS, 1).filter(|_| way == Direction::Sent);
    let Some(share) = share else {
        let summary = match way {
            Direction::Sent => {
                "This host has held the switch back with pauses. Without two timed readings, the share of time is unknown."
            }
            Direction::Received => {
                "The switch has held this host back with pauses. Without two timed readings, the share of time is unknown."
            }
        };
        let case = PAUSED.case(warning_if(storm.is_some()), endpoint.subject(), summary);
        let fix = "See whether it goes on with `sudo ibscope check --interval 10` during a job.";
        return (seconds >= SECONDS_OF_UNKNOWN_AGE || storm.is_some())
            .then(|| case.evidence([seen]).evidence(storm).fix(fix));
    };
    (share >= SHARE_FOR_NOTE || storm.is_some()).then_some(())?;
    let stalls = counted.rising(PCIE_STALLS, 1).filter(|_| way == Direction::Sent);
    let summary = match (way, &stalls) {
        (Direction::Received, _) => "The switch pauses this port: there is congestion beyond it.",
        (_, Some(_)) => "This host pauses the switch, because its PCIe path stalls.",
        _ => "This host pauses the switch, because it cannot take data in as fast as it comes.",
    };
    let seen = format!("{seen} {}, which is {:.0}% of the time", counted.period(), share * 100.0);
    let rate = endpoint.port.and_then(|port| Some(port.wires()?[1].data()));
    let case = PAUSED.case(
        warning_if(share >= SHARE_FOR_WARNING || storm.is_some()),
        endpoint.subject(),
        summary,
    );
    Some(
        case.evidence([Some(seen), storm, stalls].into_iter().flatten())
            .cost(rate.map(|it| it * share)),
    )
}

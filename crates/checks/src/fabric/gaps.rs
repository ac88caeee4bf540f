//! What the rules could not look at.

use model::fabric::{Port, Silence, Walk};
use model::{Fabric, Gap};

const READ_LIVE: &str = "Run `ibscope check --fabric` on a host of this subnet.";

pub fn is_partly_hidden(walk: &Walk) -> bool {
    walk.unreachable.iter().any(|unreachable| unreachable.silence != Silence::Counters)
}

pub fn not_checked(fabric: &Fabric) -> Vec<Gap> {
    let any = |has: fn(&Port) -> bool| fabric.ports().any(|(_, port)| has(port));
    if fabric.nodes.len() == 1
        && !any(|port| port.rate().is_some() || port.lid.is_some() || port.counters.is_some())
    {
        let why = "only the local node is known, as when its link is down";
        return vec![Gap::new("The subnet", why, "Run `ibscope check` on that host.")];
    }
    let mut gaps = Vec::new();
    if fabric.walk.as_ref().is_some_and(is_partly_hidden) {
        let what = "Nodes and cables behind the ports that gave no answer";
        gaps.push(Gap::new(what, "they could not be reached", "See node.unreachable above."));
    }
    let unknown = match (any(|p| p.rate().is_some()), any(|p| p.state.is_some())) {
        _ if any(|port| port.enabled.is_some()) => None,
        (false, false) => Some("Links' states, widths and speeds"),
        (true, false) => Some("Ports' states, and the widths and speeds that they have enabled"),
        (_, true) => Some("The widths and speeds that ports have enabled"),
    };
    gaps.extend(unknown.map(|what| Gap::new(what, "this input does not give them", READ_LIVE)));

    if !any(|port| port.counters.is_some()) {
        let (why, how) = match fabric.walk {
            Some(_) => ("they were not read", READ_LIVE),
            None => {
                ("this input holds none", "Add the output of `ibqueryerrors`, if it lists any.")
            }
        };
        gaps.push(Gap::new("Links' error counters", why, how));
    } else if !any(|port| port.counters.as_ref().is_some_and(|counters| counters.rise.is_some())) {
        let how = "Run `ibscope fabric counters --errors --interval 10`.";
        gaps.push(Gap::new("Whether links' errors and waiting rise", "they were read once", how));
    }
    gaps
}

//! `fabric discover`. Its text is ibnetdiscover's format, which `import` writes.

use model::fabric::{Names, Node, Port, PortId, Silence};
use model::text::{count, listed};
use model::{Fabric, Gap};
use schema::Lazy;
use schema::discover::{Cable, DiscoveredNode, Report};
use serde::Serialize;

/// What discovery could not see, or could not believe.
pub fn gaps(fabric: &Fabric) -> Vec<Gap> {
    const TIMEOUT: &str = "Try a longer -t or a smaller --window.";
    const DEAD: &str = "It may be booting, hung or under another M_Key. If not, try a longer -t.";
    let Some(walk) = &fabric.walk else { return Vec::new() };
    let known = Names::of(fabric);
    let names = |ports: &[PortId]| listed(ports.iter().map(|port| known.port(*port)), 10);
    let silences = [
        (Silence::Peer, "the other end of", "there is a link, but no answer came", DEAD),
        (Silence::PortInfo, "the state and cable of", "no answer came", TIMEOUT),
        (Silence::TooFar, "the other end of", "it is over 63 hops away", "Run this nearer to it."),
    ];
    let mut gaps = Vec::new();
    for (silence, what, why, how) in silences {
        let ports = Vec::from_iter(walk.silent(silence));
        if !ports.is_empty() {
            gaps.push(Gap::new(format!("{what} {}", names(&ports)), why, how));
        }
    }
    let unnamed = Vec::from_iter(fabric.nodes.iter().filter(|node| node.description.is_none()));
    if !unnamed.is_empty() {
        let nodes = listed(unnamed.iter().map(|node| node.name()), 10);
        gaps.push(Gap::new(format!("the description of {nodes}"), "no answer came", TIMEOUT));
    }
    gaps.extend(walk.duplicate_guids.iter().map(|twins| {
        let claimants = count(twins.behind.len(), "node");
        Gap::new(
            format!("which node is {}", twins.guid),
            format!("{claimants} have that GUID, behind {}", names(&twins.behind)),
            "Give each its own.",
        )
    }));
    gaps
}

pub fn json(fabric: &Fabric, gaps: &[Gap], simulated: bool) -> impl Serialize {
    Report {
        simulated,
        origin: fabric.origin.map(|origin| fabric.end(origin).into()),
        nodes: Lazy(move || fabric.nodes.iter().map(move |node| node_json(fabric, node))),
        not_checked: gaps.to_vec(),
    }
}

fn node_json(fabric: &Fabric, node: &Node) -> DiscoveredNode {
    let cable = |port: &Port| {
        Some(Cable {
            port: port.number,
            guid: node.addressed(port.number).and_then(|port| port.guid),
            lid: node.lid(port.number),
            rate: port.rate(),
            peer: fabric.end(port.peer?).into(),
        })
    };
    DiscoveredNode {
        node: node.into(),
        info: node.into(),
        port_count: node.port_count,
        ports: node.ports.iter().filter_map(cable).collect(),
    }
}

//! `fabric discover`.

mod topology;

use std::process::ExitCode;

use anyhow::Result;
use model::fabric::{Names, NodeId, Port, PortId, Silence};
use model::text::{count, listed};
use model::{Fabric, Gap, Guid, Lid, LinkRate, PortNum, Text};
use serde::Serialize;

use self::topology::Topology;
use super::view::{NodeView, PortView};
use crate::output::{self, Output};
use crate::source::Source;
use crate::subnet::Access;
use fabric::Depth;

/// Print every node and cable, in ibnetdiscover's format
///
/// It needs no subnet manager and changes nothing. What did not answer is named on standard error,
/// and in comments at the top of the output.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    access: Access,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let (fabric, simulated) =
            super::read_labelled(&self.source, &self.access, Depth::Topology)?;
        let gaps = gaps(&fabric);
        let report = Report {
            simulated,
            origin: fabric.origin.map(|origin| fabric.end(origin).into()),
            nodes: Nodes(&fabric),
            not_checked: &gaps,
        };
        // The format has tabs, which a page does not take.
        let mut text = String::new();
        let topology = Topology { fabric: &fabric, gaps: &gaps, simulated };
        self.output.show(&report, |_| text = topology.to_string())?;
        output::print_bytes(text.as_bytes())?;
        for Gap { what, why, how } in &gaps {
            output::tell(&format!("not seen: {what}: {why}. {how}"));
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// What discovery could not see, or could not believe.
pub(super) fn gaps(fabric: &Fabric) -> Vec<Gap> {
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

#[derive(Serialize)]
struct Report<'a> {
    simulated: bool,
    origin: Option<PortView<'a>>,
    nodes: Nodes<'a>,
    not_checked: &'a [Gap],
}

/// Each node's record is made only as it is written.
struct Nodes<'a>(&'a Fabric);

impl Serialize for Nodes<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.iter().map(|(id, _)| NodeReport::of(self.0, id)))
    }
}

#[derive(Serialize)]
struct NodeReport<'a> {
    #[serde(flatten)]
    node: NodeView<'a>,
    system_guid: Option<Guid>,
    description: Option<&'a Text>,
    vendor_id: Option<u32>,
    device_id: Option<u16>,
    port_count: Option<u8>,
    /// Those that have a cable.
    ports: Vec<PortReport<'a>>,
}

impl<'a> NodeReport<'a> {
    fn of(fabric: &'a Fabric, id: NodeId) -> Self {
        let node = &fabric[id];
        let cabled = |port: &Port| {
            Some(PortReport {
                port: port.number,
                guid: node.addressed(port.number).and_then(|port| port.guid),
                lid: node.lid(port.number),
                rate: port.rate(),
                peer: fabric.end(port.peer?).into(),
            })
        };
        Self {
            node: node.into(),
            system_guid: node.system_guid,
            description: node.description.as_ref(),
            vendor_id: node.vendor_id,
            device_id: node.device_id,
            port_count: node.port_count,
            ports: node.ports.iter().filter_map(cabled).collect(),
        }
    }
}

#[derive(Serialize)]
struct PortReport<'a> {
    port: PortNum,
    guid: Option<Guid>,
    lid: Option<Lid>,
    rate: Option<LinkRate>,
    peer: PortView<'a>,
}

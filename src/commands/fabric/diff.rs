//! `fabric diff`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use checks::fabric::judge_changes;
use itertools::Itertools;
use model::fabric::{Change, Names, NodeId, PortId};
use model::text::{count, natural_order};
use model::{Fabric, Gap, LinkRate};
use serde::Serialize;

use super::view::{NodeView, PortView};
use crate::output::{FailOn, Output};
use crate::source::{Source, name_of};
use crate::subnet::Access;
use fabric::Depth;
use render::{Page, style};

/// Show the nodes and cables that came, went, moved or changed rate
#[derive(clap::Args)]
pub struct Args {
    /// The subnet as it was: a snapshot, or saved ibnetdiscover or iblinkinfo output
    old: PathBuf,
    /// The subnet as it is. Without it, the subnet is read
    new: Option<PathBuf>,
    /// Compare OLD with a simulated cluster
    #[arg(long, conflicts_with = "new")]
    demo: bool,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    fail_on: FailOn,
    #[command(flatten)]
    access: Access,
}

#[derive(Serialize)]
struct Report<'a> {
    simulated: bool,
    changes: Vec<ChangeView<'a>>,
    findings: Vec<schema::Finding>,
    /// What either discovery missed, which shows as a change too.
    not_checked: Vec<Gap>,
}

#[derive(Serialize)]
#[serde(tag = "change", rename_all = "snake_case")]
enum ChangeView<'a> {
    NodeWent { node: NodeView<'a> },
    NodeCame { node: NodeView<'a> },
    NodeRenamed { node: NodeView<'a>, old_name: Option<&'a str> },
    CableWent { from: PortView<'a>, to: Option<PortView<'a>> },
    CableCame { from: PortView<'a>, to: Option<PortView<'a>> },
    CableMoved { from: PortView<'a>, to: Option<PortView<'a>>, old_to: Option<PortView<'a>> },
    RateChanged { from: PortView<'a>, to: Option<PortView<'a>>, rate: LinkRate, old_rate: LinkRate },
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let (old, was_simulated) = self.read(Some(&self.old), false)?;
        let (new, is_simulated) = self.read(self.new.as_deref(), self.demo)?;
        let changes = new.changes_since(&old);
        let (old, new) = (Side::of(&old), Side::of(&new));
        let line = |change: &Change| {
            let (heading, line) = in_words(change, &old, &new);
            format!("{heading}: {line}")
        };
        let findings = judge_changes(&changes, line);
        let report = Report {
            simulated: was_simulated || is_simulated,
            changes: changes.iter().map(|change| view(change, &old, &new)).collect(),
            findings: schema::Finding::list(&findings),
            not_checked: [&old, &new]
                .iter()
                .flat_map(|side| super::discover::gaps(side.fabric))
                .unique()
                .collect(),
        };
        self.output.show(&report, |page| {
            render(page, &changes, &old, &new, report.simulated);
            page.not_checked(&report.not_checked);
        })?;
        Ok(self.fail_on.status(&findings))
    }

    fn read(&self, file: Option<&Path>, demo: bool) -> Result<(Fabric, bool)> {
        let source = Source::new(Vec::from_iter(file.map(Path::to_owned)), demo)?;
        let read = super::read_labelled(&source, &self.access, Depth::Topology);
        let Some(file) = file else { return read };
        let (fabric, simulated) =
            read.with_context(|| format!("cannot compare {}", name_of(file)))?;
        let has_counters = fabric.ports().any(|(_, port)| port.counters.is_some());
        ensure!(
            fabric.cables().next().is_some() || !(has_counters || fabric.nodes.is_empty()),
            "{} holds counters but no cables: give the output of ibnetdiscover or iblinkinfo",
            name_of(file)
        );
        Ok((fabric, simulated))
    }
}

struct Side<'a> {
    fabric: &'a Fabric,
    names: Names<'a>,
}

impl<'a> Side<'a> {
    fn of(fabric: &'a Fabric) -> Self {
        Self { fabric, names: Names::of(fabric) }
    }

    fn port(&self, id: PortId) -> PortView<'a> {
        self.fabric.end(id).into()
    }

    fn peer(&self, id: PortId) -> Option<PortView<'a>> {
        self.fabric[id].peer.map(|peer| self.port(peer))
    }

    /// A replaced adapter goes and comes under one name.
    fn name_and_guid(&self, id: NodeId) -> String {
        let node = &self.fabric[id];
        match node.any_guid() {
            Some(guid) => format!("{} ({guid})", node.name()),
            None => self.names.node(id),
        }
    }

    fn peer_name(&self, id: PortId) -> String {
        self.fabric[id].peer.map(|peer| self.names.port(peer)).unwrap_or_default()
    }
}

fn view<'a>(change: &Change, was: &Side<'a>, is: &Side<'a>) -> ChangeView<'a> {
    use ChangeView::*;
    match *change {
        Change::NodeWent { old } => NodeWent { node: (&was.fabric[old]).into() },
        Change::NodeCame { new } => NodeCame { node: (&is.fabric[new]).into() },
        Change::NodeRenamed { old, new } => NodeRenamed {
            node: (&is.fabric[new]).into(),
            old_name: was.fabric[old].description.as_deref(),
        },
        Change::CableWent { old } => CableWent { from: was.port(old), to: was.peer(old) },
        Change::CableCame { new } => CableCame { from: is.port(new), to: is.peer(new) },
        Change::CableMoved { old, new } => {
            CableMoved { from: is.port(new), to: is.peer(new), old_to: was.peer(old) }
        }
        Change::RateChanged { new, from, to } => {
            RateChanged { from: is.port(new), to: is.peer(new), rate: to, old_rate: from }
        }
    }
}

const HEADINGS: [&str; 7] = [
    "Node went",
    "Cable went",
    "Cable moved",
    "Rate changed",
    "Node came",
    "Cable came",
    "Renamed",
];

/// One of [`HEADINGS`], and the change in a line.
fn in_words(change: &Change, was: &Side, is: &Side) -> (&'static str, String) {
    let [node_went, went, moved, rate, node_came, came, renamed] = HEADINGS;
    match *change {
        Change::NodeWent { old } => (node_went, was.name_and_guid(old)),
        Change::NodeCame { new } => (node_came, is.name_and_guid(new)),
        Change::NodeRenamed { old, new } => {
            let [old, new] = [&was.fabric[old], &is.fabric[new]]
                .map(|node| node.description.as_deref().unwrap_or_default());
            (renamed, format!("{old} is now {new}"))
        }
        Change::CableWent { old } => (went, was.names.link(old)),
        Change::CableCame { new } => (came, is.names.link(new)),
        Change::CableMoved { old, new } => {
            let (port, before, after) = (is.names.port(new), was.peer_name(old), is.peer_name(new));
            (moved, format!("{port} was on {before}, and is now on {after}"))
        }
        Change::RateChanged { new, from, to } => {
            (rate, format!("{} ran at {from}, and now runs at {to}", is.names.link(new)))
        }
    }
}

fn render(page: &mut Page, changes: &[Change], was: &Side, is: &Side, simulated: bool) {
    let size = |Side { fabric, .. }: &Side| {
        format!(
            "{} and {}",
            count(fabric.nodes.len(), "node"),
            count(fabric.cables().count(), "cable")
        )
    };
    if changes.is_empty() {
        page.styled(style::GOOD, &format!("Nothing changed: {}.", size(is)));
    } else {
        let changes = count(changes.len(), "change");
        page.styled(style::WARNING, &format!("{changes}: from {} to {}.", size(was), size(is)));
    }
    page.simulated(simulated);
    let mut lines = changes.iter().map(|change| in_words(change, was, is)).into_group_map();
    for (heading, mut lines) in HEADINGS.into_iter().filter_map(|h| lines.remove_entry(h)) {
        page.heading(&format!("{heading} ({})", lines.len()));
        lines.sort_by(|a, b| natural_order(a, b));
        lines.iter().for_each(|line| page.hanging((style::PLAIN, "  - "), &[(style::PLAIN, line)]));
    }
}

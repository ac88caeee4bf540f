//! `port`: shows or changes one port.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail, ensure};
use checks::Judgement;
use checks::fabric::Review;
use fabric::Scope;
use fabric::change::{Action, Plan};
use itertools::Itertools;
use model::fabric::{End, LinkPolicy, Masks, Matching, Names, PortId};
use model::{Counter, Fabric, LinkRate, PhysicalState, PortState};
use serde::Serialize;

use super::fabric::change::Options;
use super::fabric::counters::{Counts, amount};
use super::fabric::view::PortView;
use crate::source::Source;
use fabric::Depth;
use render::{Page, Table};

/// Show, enable, disable or retrain one port
///
/// A change prints its plan, and is made only with --apply. `disable` always acts on the cable's
/// switch end, since a disabled adapter port could not be reached to enable it again.
#[derive(clap::Args)]
pub struct Args {
    /// A name, GUID or LID, and the port's number. An adapter with one cable needs no number
    #[arg(value_name = "NODE:PORT")]
    port: String,
    #[arg(value_enum, default_value = "show", ignore_case = true)]
    action: Verb,
    /// For show: snapshots or other tools' saved output. With none, the live subnet is read
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    options: Options,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Verb {
    /// Both ends' states, masks and counters, and what is wrong with the link
    Show,
    /// Let a disabled port look for a link
    Enable,
    /// Take the link down until it is enabled
    Disable,
    /// Take the link down and let it come up at the best that both ends have enabled
    Retrain,
}

#[derive(Serialize)]
struct Report<'a> {
    simulated: bool,
    port: Shown<'a>,
    peer: Option<Shown<'a>>,
    #[serde(flatten)]
    judgement: Judgement,
}

#[derive(Serialize)]
struct Shown<'a> {
    #[serde(skip)]
    end: End<'a>,
    #[serde(flatten)]
    view: PortView<'a>,
    state: Option<PortState>,
    physical_state: Option<PhysicalState>,
    rate: Option<LinkRate>,
    mtu: Option<u16>,
    enabled: Option<Masks>,
    supported: Option<Masks>,
    #[serde(flatten)]
    counts: Option<Counts<'a>>,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let action = match self.action {
            Verb::Show => return self.show(),
            Verb::Enable => Action::Enable,
            Verb::Disable => Action::Disable,
            Verb::Retrain => Action::Retrain,
        };
        ensure!(self.files.is_empty(), "only `show` takes files; a change needs the live subnet.");
        self.options.run(|fabric, _, options| {
            let port = match find(fabric, &self.port, Matching::Strict) {
                Err(error) if action == Action::Enable => {
                    bail!("{error}. A host behind a disabled port cannot be found: name the switch's port.")
                }
                found => found?,
            };
            Ok(Plan::for_port(fabric, port, action, options))
        })
    }

    fn show(&self) -> Result<ExitCode> {
        let Options { apply, demo, output, fail_on, access, .. } = &self.options;
        ensure!(!apply, "`show` changes nothing, so there is nothing to --apply.");
        let source = Source::new(self.files.clone(), *demo)?;
        let (fabric, simulated) = match source.is_live() {
            true => (self.read_live()?, false),
            false => super::fabric::read_labelled(&source, access, Depth::Counters(None))?,
        };
        let id = find(&fabric, &self.port, Matching::Loose)?;
        let review = Review::of(&fabric, &LinkPolicy::default());
        let report = Report {
            simulated,
            port: fabric.end(id).into(),
            peer: fabric[id].peer.map(|peer| fabric.end(peer).into()),
            judgement: review.judgement(|link| link.ends().any(|end| end.id == id)),
        };
        output.show(&report, |page| report.render(page, review.names()))?;
        Ok(fail_on.status(&report.judgement.findings))
    }

    /// With the counters of this link alone.
    fn read_live(&self) -> Result<Fabric> {
        let mut client = self.options.access.connect()?;
        let mut fabric = Depth::Ports.read(&mut client)?;
        self.options.access.name_nodes(&mut fabric)?;
        let id = find(&fabric, &self.port, Matching::Loose)?;
        let mut ports = fabric::counted_ports(&fabric);
        ports.retain(|(port, _)| *port == id || Some(*port) == fabric[id].peer);
        fabric::read_counters(&mut client, &mut fabric, &ports, Scope::Everything, None)?;
        Ok(fabric)
    }
}

fn find(fabric: &Fabric, wanted: &str, matching: Matching) -> Result<PortId> {
    let id = fabric.select_port(wanted, matching)?;
    ensure!(fabric.end(id).is_socket(), "{} takes no cable", fabric.port_name(id));
    Ok(id)
}

impl<'a> From<End<'a>> for Shown<'a> {
    fn from(end: End<'a>) -> Self {
        let port = end.port;
        Self {
            end,
            view: end.into(),
            state: port.state,
            physical_state: port.physical_state,
            rate: port.rate(),
            mtu: port.mtu,
            enabled: port.enabled,
            supported: port.supported,
            counts: port.counters.as_ref().map(|counts| Counts::new(counts, Scope::Everything)),
        }
    }
}

impl Report<'_> {
    fn render(&self, page: &mut Page, names: &Names) {
        page.verdict(&self.judgement.findings, "No problem found");
        page.simulated(self.simulated);
        let ends =
            Vec::from_iter([&self.port].into_iter().chain(&self.peer).map(|shown| shown.end));
        let mut table = Table::new(&["", "This port", "Other end"][..=ends.len()]);
        let mut row = |label: &str, cell: &dyn Fn(&End) -> Option<String>| {
            let cells = Vec::from_iter(ends.iter().map(cell));
            if cells.iter().any(Option::is_some) {
                table.row([label.to_owned()].into_iter().chain(cells.into_iter().map(Table::cell)));
            }
        };
        row("Name", &|end| Some(names.port(end.id)));
        row("GUID", &|end| Some(end.guid()?.to_string()));
        row("LID", &|end| Some(end.node.lid(end.id.port)?.to_string()));
        row("State", &|end| Some(end.port.state?.to_string()));
        row("Physical state", &|end| Some(end.port.physical_state?.to_string()));
        row("Rate", &|end| Some(end.port.rate()?.to_string()));
        row("MTU", &|end| Some(end.port.mtu?.to_string()));
        row("Widths enabled", &|end| Some(end.port.enabled?.widths.iter().join(" ")));
        row("Widths supported", &|end| Some(end.port.supported?.widths.iter().join(" ")));
        row("Speeds enabled", &|end| Some(end.port.enabled?.speeds.iter().join(" ")));
        row("Speeds supported", &|end| Some(end.port.supported?.speeds.iter().join(" ")));
        let always = Counter::XmitWait | Counter::XmitData | Counter::RcvData;
        for counter in Counter::errors() | always {
            let total = |end: &End| end.port.counters.as_ref()?.totals.get(counter);
            if always.contains(counter) || ends.iter().any(|end| total(end) > Some(0)) {
                row(counter.name(), &|end| amount(&end.port.counters.as_ref()?.totals, counter));
            }
        }
        page.gap();
        page.table(&table);
        page.findings(&self.judgement.findings);
        page.not_checked(&self.judgement.not_checked);
    }
}

//! `path`: every hop between two hosts, and the narrowest.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use checks::fabric::path::{Direction, Hop, PathReport, PciePath};
use fabric::{Scope, Tracer};
use mad::Client;
use model::fabric::{Pair, PathTrace, Routing};
use model::text::grouped;
use model::{Counter, Fabric, Snapshot};
use serde::Serialize;

use crate::gather::this_host;
use crate::output::{FailOn, Output, seconds};
use crate::source::Source;
use crate::subnet::Access;
use fabric::Depth;
use render::{Page, Table, style};

/// Show every hop between two hosts, and the one that limits them
///
/// It follows the switches' forwarding tables in both directions. Where an end is this machine or
/// has a snapshot among the files, it goes on through that host's PCIe path. Unless a file holds
/// the fabric, the live one is read.
#[derive(clap::Args)]
pub struct Args {
    /// Where the data starts: a name, LID or GUID, with :PORT if the adapter has several
    #[arg(value_name = "SRC")]
    from: String,
    /// Where it goes
    #[arg(value_name = "DST")]
    to: String,
    #[command(flatten)]
    source: Source,
    /// Read the hops' counters twice, this many seconds apart, to see which are rising
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    interval: Option<Duration>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    fail_on: FailOn,
    #[command(flatten)]
    access: Access,
}

#[derive(Serialize)]
struct Report {
    simulated: bool,
    #[serde(flatten)]
    path: PathReport,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let Snapshot { mut hosts, fabric, simulated, .. } =
            self.source.read(|| Ok(Snapshot::default()))?;
        let (fabric, trip) = match fabric {
            _ if self.source.is_demo() => self.trace(&mut demo::subnet::client())?,
            Some(mut fabric) => {
                ensure!(self.interval.is_none(), "--interval needs the live subnet, not a file");
                self.access.name_nodes(&mut fabric)?;
                let trip = Pair::find(&fabric, &self.from, &self.to)?.saved_trace()?;
                (fabric, trip)
            }
            None => {
                hosts.extend(this_host(None).hosts);
                self.trace(&mut *self.connect()?)?
            }
        };
        let report = Report { simulated, path: PathReport::of(&fabric, &hosts, &trip) };
        self.output.show(&report, |page| show(page, &report))?;
        Ok(self.fail_on.status(&report.path.judgement.findings))
    }

    fn connect(&self) -> Result<Box<Client>> {
        match self.source.is_live() {
            true => self.access.connect(),
            false => {
                self.access.connect().context("no file holds a fabric, so the live one is needed")
            }
        }
    }

    /// Reads only the table blocks and the counters that lie on the way.
    fn trace(&self, client: &mut Client) -> Result<(Fabric, PathTrace)> {
        let mut fabric = Depth::Ports.read(client)?;
        self.access.name_nodes(&mut fabric)?;
        let trip = Tracer::default().trace(client, &fabric, &self.from, &self.to)?;
        let mut ports = fabric::counted_ports(&fabric);
        ports.retain(|(id, _)| trip.ports().any(|crossed| crossed == *id));
        fabric::read_counters(client, &mut fabric, &ports, Scope::Everything, self.interval)?;
        Ok((fabric, trip))
    }
}

fn show(page: &mut Page, Report { simulated, path }: &Report) {
    let (source, destination) = (&path.source, &path.destination);
    page.verdict(&path.judgement.findings, "No problem found on the way");
    page.simulated(*simulated);
    let how = match path.routing {
        Routing::Tables => "by the switches' tables",
        Routing::Shortest => "by a shortest path, which may not be the one that packets take",
    };
    page.heading(&format!("From {} to {}, {how}", source.name, destination.name));
    let last = destination.pcie.as_ref().filter(|_| path.there.arrives);
    hops(page, source.pcie.as_ref(), &path.there, last);
    if let Some(back) = path.back.as_ref().filter(|_| path.routing == Routing::Tables) {
        page.heading("And back");
        hops(page, None, back, None);
    }
    page.findings(&path.judgement.findings);
    page.not_checked(&path.judgement.not_checked);
    page.gap();
    page.unbroken(style::STRONG, &path.conclusion());
}

fn hops(page: &mut Page, first: Option<&PciePath>, way: &Direction, last: Option<&PciePath>) {
    let is_timed = way.hops.iter().any(|hop| hop.xmit_wait_per_second.is_some());
    let wait = if is_timed { ">Wait/s" } else { ">Wait" };
    let mut table = Table::new(&["From", "To", "Rate", ">Gb/s", ">MTU", ">Errors", wait]);
    let mut rows = first.map(pcie_rows).unwrap_or_default();
    rows.reverse();
    rows.iter_mut().for_each(|row| row.swap(0, 1));
    rows.extend(way.hops.iter().map(|hop| cable_row(hop, is_timed)));
    rows.extend(last.map(pcie_rows).unwrap_or_default());
    if rows.is_empty() {
        return page.paragraph("No cable is crossed.");
    }
    rows.into_iter().for_each(|row| table.row(row));
    page.table(&table);
}

/// From the adapter towards the processor.
fn pcie_rows(path: &PciePath) -> Vec<Vec<String>> {
    let rows = path.hops.iter().map(|hop| {
        let [lower, upper] =
            [hop.pci, hop.slot].map(|at| format!("{} {}", path.host, Table::cell(at)));
        vec![lower, upper, format!("PCIe {}", hop.link), format!("{:.2}", hop.ceiling_gbps.0)]
    });
    rows.collect()
}

fn cable_row(hop: &Hop, is_timed: bool) -> Vec<String> {
    let total = |count: Option<u64>, is_wait: bool| {
        let is_stuck = hop.saturated.iter().any(|stuck| (*stuck == Counter::XmitWait) == is_wait);
        Table::cell(count.map(|n| format!("{}{}", if is_stuck { ">=" } else { "" }, grouped(n))))
    };
    let rise = hop.errors_rise.filter(|rise| *rise > 0).map(|n| format!(" (+{})", grouped(n)));
    vec![
        hop.from.label.clone(),
        hop.to.label.clone(),
        Table::cell(hop.rate),
        Table::cell(hop.ceiling_gbps.map(|ceiling| format!("{:.2}", ceiling.0))),
        Table::cell(hop.mtu),
        total(hop.errors, false) + &rise.unwrap_or_default(),
        match is_timed {
            true => Table::cell(hop.xmit_wait_per_second.map(|ticks| grouped(ticks as u64))),
            false => total(hop.xmit_wait, true),
        },
    ]
}

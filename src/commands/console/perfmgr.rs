//! The console's `perfmgr`, with OpenSM's subcommands.

use std::io::{self, Write};
use std::path::Path;
use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Result, bail};
use model::Lid;
use monitor::console::counters::{self, Layout, Selection, flag};
use monitor::{ConsoleRequest, Handle, Settings, View};

use crate::output::seconds;

#[derive(clap::Subcommand)]
#[command(rename_all = "snake_case")]
pub enum Command {
    /// Sweep on time again
    Enable,
    /// Stop sweeping
    Disable,
    /// Sweep now, and wait for the end of it
    Sweep,
    /// Change the time between sweeps
    SweepTime {
        #[arg(value_parser = seconds)]
        seconds: Duration,
    },
    /// Set every total to zero. The ports' own counters are not touched
    ClearCounters,
    /// Write every total to event_db_dump_file; with `mach`, separated by tabs
    DumpCounters {
        #[arg(value_parser = ["mach"])]
        layout: Option<String>,
    },
    /// Print the totals of all ports, or of [NODE][:PORT], by name or GUID
    #[command(visible_alias = "pc")]
    PrintCounters { node: Vec<String> },
    /// As print_counters, for the ports that have errors
    #[command(visible_alias = "pe")]
    PrintErrors { node: Vec<String> },
    /// Stop listing nodes that have left
    SetRmNodes,
    /// List nodes that have left as inactive, and keep their totals
    ClearRmNodes,
    /// Forget the totals of nodes that have left
    ClearInactive,
    /// Ask nodes which counters they have, and read the widest
    SetQueryCpi,
    /// Read only the narrow counters that every node has
    ClearQueryCpi,
    /// List the agents that have redirected their queries
    DumpRedir { node: Vec<String> },
    /// Forget redirections
    ClearRedir { node: Vec<String> },
}

fn change(change: impl FnOnce(&mut Settings) + Send + 'static) -> ConsoleRequest {
    ConsoleRequest::Configure(Box::new(change))
}

impl Command {
    pub fn execute(self, daemon: &Handle, state: &Path, out: &mut dyn Write) -> Result<()> {
        let request = match self {
            Self::Enable => ConsoleRequest::Enable(true),
            Self::Disable => ConsoleRequest::Enable(false),
            Self::SweepTime { seconds } => change(move |it| it.perfmgr.sweep_time = seconds),
            Self::ClearCounters => ConsoleRequest::ZeroTotals,
            Self::SetRmNodes => change(|it| it.perfmgr.rm_nodes = true),
            Self::ClearRmNodes => change(|it| it.perfmgr.rm_nodes = false),
            Self::ClearInactive => ConsoleRequest::ForgetInactive,
            Self::SetQueryCpi => change(|it| it.perfmgr.query_cpi = true),
            Self::ClearQueryCpi => change(|it| it.perfmgr.query_cpi = false),
            Self::ClearRedir { node } => {
                ConsoleRequest::ForgetRedirections(lids(&daemon.view(), &node)?)
            }
            Self::Sweep => return sweep(daemon),
            Self::DumpCounters { layout } => return dump(daemon, state, layout.is_some(), out),
            Self::PrintCounters { node } => return print(daemon, &node, Layout::Everything, out),
            Self::PrintErrors { node } => return print(daemon, &node, Layout::Errors, out),
            Self::DumpRedir { node } => return list_redirections(daemon, &node, out),
        };
        Ok(daemon.request(request)?)
    }
}

fn sweep(daemon: &Handle) -> Result<()> {
    daemon.request(ConsoleRequest::Sweep)?;
    match daemon.status().sweep_error {
        Some(error) => bail!("the sweep failed: {error}"),
        None => Ok(()),
    }
}

/// A name can have spaces, and may have been typed in quotes.
pub(super) fn phrase(words: &[String]) -> String {
    words.join(" ").replace('"', "")
}

fn print(daemon: &Handle, node: &[String], layout: Layout, out: &mut dyn Write) -> Result<()> {
    let view = daemon.view();
    Ok(counters::write(&view, &Selection::of(&view, &phrase(node))?, layout, out)?)
}

fn dump(daemon: &Handle, state: &Path, for_machines: bool, out: &mut dyn Write) -> Result<()> {
    let layout = if for_machines { Layout::Tabs } else { Layout::Everything };
    let file = monitor::console::dump(&daemon.view(), state, layout)?;
    Ok(writeln!(out, "Wrote {}", file.display())?)
}

/// `None` for all nodes.
fn lids(view: &View, node: &[String]) -> Result<Option<Vec<Lid>>> {
    if node.is_empty() {
        return Ok(None);
    }
    let (node, _) = view.fabric().select_one(&phrase(node))?;
    Ok(Some(view.fabric()[node].ports.iter().filter_map(|port| port.lid).collect()))
}

fn list_redirections(daemon: &Handle, node: &[String], out: &mut dyn Write) -> Result<()> {
    let (view, (sender, list)) = (daemon.view(), mpsc::channel());
    let wanted = lids(&view, node)?;
    daemon.request(ConsoleRequest::ListRedirections(sender))?;
    let (fabric, redirections) = (view.fabric(), list.recv()?);
    writeln!(out, "\nRedirection Table\n-----------------")?;
    for (id, port) in fabric.ports() {
        let lid = port.lid.filter(|lid| wanted.as_ref().is_none_or(|lids| lids.contains(lid)));
        if let Some(to) = lid.and_then(|lid| redirections.get(&lid)) {
            let (name, lid, qp, p_key) = (fabric.port_name(id), to.lid, to.qp, to.p_key);
            writeln!(out, "{name} -> LID {lid}, QP {qp:#x}, P_Key {p_key:#06x}")?;
        }
    }
    Ok(())
}

/// OpenSM's lines first.
pub fn show_state(daemon: &Handle, out: &mut dyn Write) -> io::Result<()> {
    let (status, settings) = (daemon.status(), daemon.view().settings.clone());
    let (perfmgr, mad) = (&settings.perfmgr, &settings.mad);
    writeln!(out, "Performance Manager status:")?;
    let mut line =
        |label: &str, value: &dyn std::fmt::Display| writeln!(out, "{label:<29}: {value}");
    line("state", &if status.enabled { "Enabled" } else { "Disabled" })?;
    line("sweep state", &if status.sweeping { "Active" } else { "Sleeping" })?;
    line("sweep time", &format!("{}s", perfmgr.sweep_time.as_secs_f64()))?;
    line("outstanding queries max", &mad.performance_window)?;
    line("remove missing nodes from DB", &flag(perfmgr.rm_nodes))?;
    line("query ClassPortInfo", &flag(perfmgr.query_cpi))?;
    line("outstanding SMPs max", &mad.smp_window)?;
    line("ignore CAs", &flag(perfmgr.ignore_cas))?;
    line("follow redirections", &flag(mad.follow_redirections))?;
    line("log errors", &flag(perfmgr.log_errors))?;
    line("log xmit_wait", &flag(perfmgr.xmit_wait_log))?;
    line("xmit_wait threshold", &perfmgr.xmit_wait_threshold)?;
    line("dump file", &perfmgr.dump_file.display())?;
    line("clear counters", &flag(settings.clear))?;
    line("shard", &settings.shard)?;
    let (sweeps, failed, overruns) = (status.sweeps, status.failed_sweeps, status.overruns);
    line("sweeps", &format!("{sweeps} done, {failed} failed, {overruns} too long"))?;
    if let Some(sweep) = status.last_sweep {
        let mads = sweep.cost.performance_mads + sweep.cost.discovery_mads;
        let (at, ports, seconds) = (sweep.at, sweep.ports, sweep.seconds);
        line("last sweep", &format!("{at:.0}, {ports} ports, {mads} MADs, {seconds:.3}s"))?;
    }
    if let Some(error) = &status.sweep_error {
        line("sweep error", error)?;
    }
    if let Some(last) = &status.rebuilt {
        line("state written again", &format!("{:.0}, {}", last.at, last.summary))?;
    }
    line("saving", &status.save_error.map_or("TRUE".into(), |error| format!("FALSE: {error}")))
}

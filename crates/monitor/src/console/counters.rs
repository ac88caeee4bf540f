//! Totals in the layouts of OpenSM 3.3.23, which scripts parse. Data is in its 4-byte words.

use std::collections::BTreeSet;
use std::io::{self, Write};

use anyhow::{Result, ensure};
use itertools::Itertools;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use model::Counter::{self, *};
use model::{Guid, PortNum};

use crate::{NodeTotals, PortTotals, View};

const ERRORS: [(Counter, &str); 13] = [
    (SymbolErrors, "symbol_err_cnt"),
    (LinkErrorRecovery, "link_err_recover"),
    (LinkDowned, "link_downed"),
    (RcvErrors, "rcv_err"),
    (RcvRemotePhysicalErrors, "rcv_rem_phys_err"),
    (RcvSwitchRelayErrors, "rcv_switch_relay_err"),
    (XmitDiscards, "xmit_discards"),
    (XmitConstraintErrors, "xmit_constraint_err"),
    (RcvConstraintErrors, "rcv_constraint_err"),
    (LinkIntegrityErrors, "link_integrity_err"),
    (BufferOverruns, "buf_overrun_err"),
    (Vl15Dropped, "vl15_dropped"),
    (XmitWait, "xmit_wait"),
];

const DATA: [(Counter, &str); 8] = [
    (XmitData, "xmit_data"),
    (RcvData, "rcv_data"),
    (XmitPackets, "xmit_pkts"),
    (RcvPackets, "rcv_pkts"),
    (UnicastXmitPackets, "unicast_xmit_pkts"),
    (UnicastRcvPackets, "unicast_rcv_pkts"),
    (MulticastXmitPackets, "multicast_xmit_pkts"),
    (MulticastRcvPackets, "multicast_rcv_pkts"),
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    Everything,
    /// Only the error counters that are not zero, of the ports that have any.
    Errors,
    Tabs,
}

#[derive(Default)]
pub struct Selection {
    nodes: Option<BTreeSet<Guid>>,
    port: Option<PortNum>,
}

impl Selection {
    /// `[NODE][:PORT]`. A node that has left is known by its whole name or its GUID.
    pub fn of(view: &View, wanted: &str) -> Result<Self> {
        let with_port = model::fabric::split_port(wanted);
        let (node, port) = with_port.map_or((wanted, None), |(node, port)| (node, Some(port)));
        if node.is_empty() {
            return Ok(Self { nodes: None, port });
        }
        let is_named = |(guid, node_totals): &(Guid, &NodeTotals)| {
            *node_totals.name == *node || node.parse() == Ok(*guid)
        };
        let mut nodes: BTreeSet<_> = listed(view).filter(is_named).map(|(guid, _)| guid).collect();
        let mut port = port;
        if nodes.is_empty() {
            let (found, their_port) = view.fabric().select(wanted)?;
            nodes.extend(found.into_iter().filter_map(|id| view.fabric()[id].guid));
            port = their_port;
        }
        let selection = Self { nodes: Some(nodes), port };
        let has_totals =
            listed(view).any(|(guid, node_totals)| selection.ports(guid, node_totals).count() > 0);
        ensure!(has_totals, "there are no totals of {wanted:?}: this daemon has read no such port");
        Ok(selection)
    }

    fn ports<'a>(
        &self,
        guid: Guid,
        node_totals: &'a NodeTotals,
    ) -> impl Iterator<Item = &'a PortTotals> {
        let is_wanted = self.nodes.as_ref().is_none_or(|nodes| nodes.contains(&guid));
        node_totals
            .ports
            .iter()
            .filter(move |it| is_wanted && self.port.is_none_or(|n| n == it.port))
    }
}

fn listed(view: &View) -> impl Iterator<Item = (Guid, &NodeTotals)> {
    view.node_totals()
        .filter(|(_, node_totals)| node_totals.left_at.is_none() || !view.settings.perfmgr.rm_nodes)
}

pub fn flag(value: bool) -> &'static str {
    if value { "TRUE" } else { "FALSE" }
}

pub fn write(
    view: &View,
    wanted: &Selection,
    layout: Layout,
    out: &mut dyn Write,
) -> io::Result<()> {
    let zone = TimeZone::system();
    let ctime = |at: Timestamp| at.to_zoned(zone.clone()).strftime("%a %b %e %T %Y").to_string();
    for (guid, node_totals) in listed(view) {
        if layout == Layout::Tabs {
            let names =
                ERRORS.iter().chain(&DATA).map(|(_, name)| name.replace("integrity", "int"));
            let times = "Last Reset\tLast Error Update\tLast Data Update";
            writeln!(out, "\nName\tGUID\tActive\tPort\t{times}\t{}", names.format("\t"))?;
        }
        for port_totals in wanted.ports(guid, node_totals) {
            let updated =
                ctime(port_totals.read_at.or(node_totals.left_at).unwrap_or(port_totals.since));
            let port =
                Port { guid, node_totals, port_totals, reset: ctime(port_totals.since), updated };
            match layout {
                Layout::Tabs => port.write_row(out)?,
                _ => port.write_block(layout == Layout::Errors, out)?,
            }
        }
    }
    Ok(())
}

struct Port<'a> {
    guid: Guid,
    node_totals: &'a NodeTotals,
    port_totals: &'a PortTotals,
    reset: String,
    updated: String,
}

impl Port<'_> {
    /// The layout has no way to say that a port lacks a counter.
    fn total(&self, counter: Counter) -> u64 {
        self.port_totals.totals.get(counter).unwrap_or(0)
    }

    fn write_row(&self, out: &mut dyn Write) -> io::Result<()> {
        let Self { guid, node_totals, port_totals, reset, updated } = self;
        // A spreadsheet would run a name that starts like a formula.
        let guard = if node_totals.name.starts_with(['=', '+', '-', '@', '"']) { "'" } else { "" };
        let active = flag(node_totals.left_at.is_none());
        write!(
            out,
            "{guard}{}\t{:#x}\t{active}\t{}\t",
            node_totals.name, guid.0, port_totals.port
        )?;
        let totals = ERRORS.iter().chain(&DATA).map(|(counter, _)| self.total(*counter));
        writeln!(out, "{reset}\t{updated}\t{updated}\t{}", totals.format("\t"))
    }

    fn write_block(&self, errors_only: bool, out: &mut dyn Write) -> io::Result<()> {
        let Self { guid, node_totals, port_totals, reset, updated } = self;
        let errors = ERRORS.iter().filter(|(counter, _)| !errors_only || self.total(*counter) > 0);
        if errors.clone().count() == 0 {
            return Ok(());
        }
        let active = flag(node_totals.left_at.is_none());
        writeln!(
            out,
            "\"{}\" {:#x} active {active} port {}",
            node_totals.name, guid.0, port_totals.port
        )?;
        let mut line = |label: &str, value: &str| writeln!(out, "     {label:<21}: {value}");
        let bound = |c| if port_totals.totals.saturated().contains(c) { " (at least)" } else { "" };
        line("Last Reset", reset)?;
        line("Last Error Update", updated)?;
        for (counter, name) in errors {
            line(name, &format!("{}{}", self.total(*counter), bound(*counter)))?;
        }
        if errors_only {
            return Ok(());
        }
        line("Last Data Update", updated)?;
        DATA.iter().try_for_each(|(counter, name)| {
            let total = self.total(*counter);
            line(name, &format!("{total} ({}){}", scaled(*counter, total), bound(*counter)))
        })
    }
}

/// `4.500KB`, in powers of 1024.
fn scaled(counter: Counter, total: u64) -> String {
    let (factor, unit) = counter.bytes_per_count().map_or((1.0, ""), |bytes| (bytes as f64, "B"));
    let value = total as f64 * factor;
    let power = (value.max(1.0).log2() / 10.0) as usize;
    let prefix = ["", "K", "M", "G", "T", "P", "E"][power];
    format!("{:.3}{prefix}{unit}", value / 1024_f64.powi(power as i32))
}

//! The demo's subnet: eight hosts under two leaves and two spines, with three bad cables.

use std::time::Duration;

use anyhow::Result;
use fabric::Detail;
use fabric::change::{ApplyOptions, Journal, Plan};
use mad::{Client, Settings};
use model::fabric::{Force, LinkPolicy, Matching, Selection};
use model::{Counter, Fabric, Gbps, LinkRate, LinkSpeed, LinkWidth};
use sim::Subnet;

use fabric::Depth;

const UPTIME: Duration = Duration::from_secs(3600);
const HELD_BACK_AT: &str = "2026-01-15T09:30:00Z";
const BETWEEN_READINGS: Duration = Duration::from_secs(10);

/// The subnet as real discovery sees it over the simulator, counters included.
pub fn discovered() -> Result<Fabric> {
    Ok(Depth::Modules(Some(BETWEEN_READINGS)).read(&mut client())?)
}

/// The running subnet, reached from node01. Its clock moves only when a client waits.
pub fn running() -> Subnet {
    let mut subnet = Subnet::fat_tree(2, 2, 4);
    lay_cables(&mut subnet);
    plant_faults(&mut subnet);
    subnet.start_manager();
    run_a_job(&mut subnet);
    subnet.pass(UPTIME);
    subnet
}

pub fn client() -> Client<Subnet> {
    Client::new(running(), Settings::default())
}

/// Limits leaf1:5 to EDR, so that there is something to undo.
pub fn hold_a_link_back(client: &mut Client) -> Result<Journal> {
    let fabric = fabric::discover(client, Detail::Masks)?.fabric;
    let selection = Selection::of(&fabric, &["leaf1:5"], Matching::Strict)?;
    let speed_ext = Force::Only(LinkSpeed::Fdr | LinkSpeed::Edr);
    let policy = LinkPolicy { speed_ext, ..LinkPolicy::LEAVE_ALONE };
    let options = ApplyOptions { date: Some(HELD_BACK_AT.parse()?), ..ApplyOptions::default() };
    let plan = Plan::enforce(&fabric, &policy, |link| selection.has_link(link), options);
    let mut journal = Journal::default();
    fabric::change::apply(client, &fabric, &plan, options, &mut journal, &mut ())?;
    Ok(journal)
}

/// Optical cables with FEC. Raw errors are normal at HDR.
fn lay_cables(subnet: &mut Subnet) {
    for port in Vec::from_iter(subnet.ports()) {
        let Some(peer) = subnet[port].peer() else { continue };
        subnet[port].module = sim::optical_module(&serial(port.min(peer)), [0.9, 0.85, 0.92, 0.88]);
        subnet.keep_correcting(port, 200.0);
    }
}

fn serial(first_end: model::fabric::PortId) -> String {
    format!("SIM{:02}{:02}", first_end.node.0, first_end.port.0)
}

fn plant_faults(subnet: &mut Subnet) {
    // Two lanes of this cable have failed.
    let narrow = subnet.port("leaf1:6");
    subnet[narrow].cable_carries = Some(LinkRate { width: LinkWidth::X2, speed: LinkSpeed::Hdr });
    subnet.retrain(narrow);

    // Someone turned HDR off here and never retrained the link.
    subnet["leaf2:6"].enabled.speeds -= LinkSpeed::Hdr;

    let noisy = subnet.port("leaf2:5");
    subnet.keep_counting(noisy, Counter::SymbolErrors, 4.0);
    // A dirty connector is why.
    let first_end = subnet[noisy].peer().map_or(noisy, |peer| peer.min(noisy));
    subnet[noisy].module = sim::optical_module(&serial(first_end), [0.9, 0.85, 0.06, 0.88]);
    subnet.keep_correcting(noisy, 60_000.0);
}

/// Each host sends 20 Gb/s to one under the other leaf, which spreads evenly over the spines.
fn run_a_job(subnet: &mut Subnet) {
    for port in Vec::from_iter(subnet.ports()) {
        let Some(peer) = subnet[port].peer() else { continue };
        let between_switches = subnet[port.node].is_switch() && subnet[peer.node].is_switch();
        subnet.carry(port, Gbps(if between_switches { 40.0 } else { 20.0 }));
    }
}

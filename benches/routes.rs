//! Computing, judging, repairing and reading tables, beside OpenSM and `dump_fts` in ibsim.

use std::process::Command;

use lab::bench::{peak_megabytes, quietly, race};
use lab::ibsim::{Ibsim, fat_tree};
use mad::{Client, Settings, Umad};
use model::fabric::{Graph, PortId};
use model::{Fabric, Lid, PortNum};
use routing::{Routes, Scope};

const IBSCOPE: &str = env!("CARGO_BIN_EXE_ibscope");

/// The seconds to compute, to judge, and to repair after the loss of a leaf's uplink.
fn times(fabric: &Fabric) -> [f64; 3] {
    let graph = Graph::of(fabric);
    let routes = Routes::compute(fabric, &graph);
    let leaf = *graph.switches().iter().rfind(|id| !graph.host_edges(**id).is_empty()).unwrap();
    let (uplink, mut damaged) = (graph.switch_edges(leaf)[1], fabric.clone());
    [PortId { node: leaf, port: uplink.port }, uplink.far_end()]
        .into_iter()
        .for_each(|id| damaged.port_mut(id).peer = None);
    let (mut copies, damaged_graph) = (vec![routes.clone(); 3], Graph::of(&damaged));
    let mut copies = copies.iter_mut();
    race(
        3,
        [
            &mut || drop(Routes::compute(fabric, &graph)),
            &mut || assert!(routes.judge(fabric, &graph, &Scope::default()).is_sound()),
            &mut || assert!(copies.next().unwrap().repair(&damaged, &damaged_graph).changed > 0),
        ],
    )
}

fn with_lids(topology: &str) -> Fabric {
    let mut fabric = import::read(topology.as_bytes()).unwrap().fabric.unwrap();
    for (lid, node) in (1..).zip(&mut fabric.nodes) {
        let port = PortNum((!node.is_switch()).into());
        node.port_mut(port).lid = Some(Lid(lid));
    }
    fabric
}

/// What `dump_fts` does: finds the switches, and reads their tables.
fn read_tables(smp_window: usize) {
    let settings = Settings { smp_window, ..Settings::default() };
    let mut client = Client::new(Umad::open(None, None).unwrap(), settings);
    let mut fabric = fabric::discover(&mut client, fabric::Detail::Topology).unwrap().fabric;
    fabric::read_routes(&mut client, &mut fabric).unwrap();
    let mut tables = fabric.nodes.iter().filter(|node| node.is_switch());
    assert!(tables.all(|switch| switch.forwarding.as_ref().unwrap().ports().is_some()));
}

fn main() {
    if let Ok(window) = std::env::var("READ_AT_WINDOW") {
        return read_tables(window.parse().unwrap());
    }
    for (levels, radix, hosts) in [(2, 36, 648), (3, 20, 2000), (3, 36, 11_664), (3, 54, 39_366)] {
        let [compute, judge, repair] =
            times(&with_lids(&fat_tree(levels, radix, "4xHDR"))).map(|it| it * 1e3);
        println!(
            "{hosts:6} hosts: compute {compute:.1} ms, judge {judge:.1} ms, repair {repair:.1} ms"
        );
    }
    let sim = lab::need!(Ibsim::start(&fat_tree(3, 36, "4xHDR")));
    let [opensm] = race(1, [&mut || sim.route()]);
    let topology = sim.folder().join("topo");
    std::fs::write(&topology, sim.run("ibnetdiscover").success().stdout).unwrap();
    let [compute, judge, repair] =
        times(&import::read(&std::fs::read(&topology).unwrap()).unwrap().fabric.unwrap());
    let mut command = Command::new(IBSCOPE);
    command.args(["fabric", "routes", "--compute", "-o", "-"]).arg(&topology);
    let read_at = |window| {
        quietly(sim.command(std::env::current_exe().unwrap()).env("READ_AT_WINDOW", window));
    };
    let [whole, judged, read, read_wide, dump] = race(
        1,
        [
            &mut || quietly(&mut command),
            &mut || quietly(sim.command(IBSCOPE).args(["fabric", "routes"])),
            &mut || read_at("4"),
            &mut || read_at("64"),
            &mut || quietly(sim.command("dump_fts").arg("-n")),
        ],
    );
    println!(
        "opensm --once {opensm:.1} s; computing {:.3} times that, and the whole command {:.3} in {:.0} MB",
        compute / opensm,
        whole / opensm,
        peak_megabytes(&command)
    );
    println!("judging {:.2} times computing, a repair {:.3}", judge / compute, repair / compute);
    println!(
        "dump_fts -n {dump:.1} s; reading {:.2} times that, at window 64 {:.2}; `fabric routes` {:.2}",
        read / dump,
        read_wide / dump,
        judged / dump
    );
}

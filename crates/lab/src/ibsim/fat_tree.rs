//! Full fat trees and tori as ibsim topologies.

use std::collections::BTreeMap;
use std::fmt::Write;

type End = (String, u8);

/// Cables chosen at random, each by one of its ports, to damage the trees of 648 and 2,000 hosts.
pub const CUTS_OF_648: &str = "L15:30 L6:25 L11:29 L21:28 L14:31 L34:22";
pub const CUTS_OF_2000: &str = "A11_7:11 A1_6:12 A7_3:12 A6_4:7 A5_6:9 A10_2:19 A14_2:5 A11_4:3 \
    A19_1:10 A5_5:17 A18_2:2 A18_6:15 A3_3:9 A16_7:15 A6_1:11 A13_2:20 A10_9:5 A18_9:19 A0_5:17 \
    A8_2:20 A7_1:4 A16_9:17 A17_8:13 A2_4:9 A5_6:3 A5_7:3 A0_0:9 A4_2:11 A18_1:5 A14_4:11 A4_7:16 \
    A6_4:5 A13_6:18 A2_1:2 A9_3:12 A11_0:19 A8_4:13 A15_5:1 A0_6:6 A0_4:12";

/// A fat tree of two or three levels whose links all run at `rate`, such as `4xHDR`.
///
/// Levels and radix of 2 and 4 give 8 hosts, 2 and 36 give 648, 3 and 20 give 2,000, and 3 and 36
/// give 11,664. Hosts are `H0`…, leaves `L…`, aggregation switches `A…` and spines `S…`. A switch's
/// lower half of ports faces down.
pub fn fat_tree(levels: u8, radix: u8, rate: &str) -> String {
    let half = radix / 2;
    let mut hosts: Vec<End> = Vec::new();
    let mut cables: Vec<[End; 2]> = Vec::new();
    let mut uplinks = |switch: &str, above: &dyn Fn(u8) -> String, place: u8| {
        cables.extend((0..half).map(|n| [(switch.into(), half + n + 1), (above(n), place + 1)]));
    };
    let mut fill = |leaf: &str| hosts.extend((1..=half).map(|port| (leaf.into(), port)));
    for pod in 0..radix {
        if levels == 2 {
            fill(&format!("L{pod}"));
            uplinks(&format!("L{pod}"), &|spine| format!("S{spine}"), pod);
            continue;
        }
        for n in 0..half {
            fill(&format!("L{pod}_{n}"));
            uplinks(&format!("L{pod}_{n}"), &|above| format!("A{pod}_{above}"), n);
            uplinks(&format!("A{pod}_{n}"), &|spine| format!("S{n}_{spine}"), pod);
        }
    }
    topology(hosts, cables, radix, rate)
}

/// A square torus of switches `T0_0`…, each with so many hosts.
pub fn torus(side: u8, hosts_per_switch: u8) -> String {
    let name = |x: u8, y: u8| format!("T{}_{}", x % side, y % side);
    let (mut hosts, mut cables) = (Vec::new(), Vec::new());
    for (x, y) in (0..side).flat_map(|x| (0..side).map(move |y| (x, y))) {
        hosts.extend((0..hosts_per_switch).map(|n| (name(x, y), 5 + n)));
        cables.push([(name(x, y), 1), (name(x + 1, y), 2)]);
        cables.push([(name(x, y), 3), (name(x, y + 1), 4)]);
    }
    topology(hosts, cables, 4 + hosts_per_switch, "4xHDR")
}

fn topology(hosts: Vec<End>, cables: Vec<[End; 2]>, radix: u8, rate: &str) -> String {
    let mut text = String::new();
    let mut switches: BTreeMap<String, BTreeMap<u8, End>> = BTreeMap::new();
    let mut plug =
        |(switch, port): End, peer| switches.entry(switch).or_default().insert(port, peer);
    for (n, (leaf, port)) in (0_u64..).zip(hosts) {
        let guid = 0x0002_c903_0000_0000 + 2 * n;
        writeln!(text, "vendid=0x2c9\ndevid=0x101b\ncaguid={guid:#x}").unwrap();
        writeln!(text, "Ca\t1 \"H{n}\"\t# \"H{n} mlx5_0\"").unwrap();
        writeln!(text, "[1]\t\"{leaf}\"[{port}]\t# lid 0 lmc 0 \"{leaf}\" lid 0 {rate}\n").unwrap();
        plug((leaf, port), (format!("H{n}"), 1));
    }
    for [one, other] in cables {
        plug(one.clone(), other.clone());
        plug(other, one);
    }
    for (guid, (name, ports)) in (0x0002_c904_0000_0000_u64..).zip(switches) {
        writeln!(text, "vendid=0x2c9\ndevid=0xd2f0\nswitchguid={guid:#x}").unwrap();
        writeln!(text, "Switch\t{radix} \"{name}\"\t# \"{name}\" enhanced port 0 lid 0 lmc 0")
            .unwrap();
        for (port, (peer, peer_port)) in ports {
            writeln!(text, "[{port}]\t\"{peer}\"[{peer_port}]\t# \"{peer}\" lid 0 {rate}").unwrap();
        }
        text.push('\n');
    }
    text
}

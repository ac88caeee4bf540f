//! Full fat trees as ibsim topologies.

use std::collections::BTreeMap;
use std::fmt::Write;

type End = (String, u8);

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

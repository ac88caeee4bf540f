//! The readers of infiniband-diags's output, and how several outputs combine.

use std::collections::BTreeSet;
use std::fs;

use itertools::Itertools;
use lab::need;
use model::Counter::*;
use model::fabric::{ALL_PORTS, End, NodeKind, Port, PortId};
use model::{Counters, Fabric, Guid, Lid, LinkSpeed, LinkWidth, PhysicalState, PortState};
use proptest::prelude::*;

const TOPOLOGIES: [&str; 4] = ["ibnetdiscover", "ibnetdiscover-p", "iblinkinfo", "iblinkinfo-l"];
const OTHERS: [&str; 4] = ["iblinkinfo-no-sm", "ibqueryerrors", "ibqueryerrors-r", "perfquery"];

fn sample(name: &str) -> String {
    fs::read_to_string(lab::project(&format!("tests/fabric/samples/{name}.txt"))).unwrap()
}

fn try_read(text: impl AsRef<[u8]>) -> Option<Fabric> {
    let paste = ibscope_import::Paste::new(text.as_ref());
    let fabric = ibscope_import::tools::read(&paste, |_| true).unwrap().fabric?;
    assert!(fabric.is_consistent());
    Some(fabric)
}

fn read(text: impl AsRef<[u8]>) -> Fabric {
    try_read(text).expect("a fabric")
}

fn capture(name: &str) -> Result<Fabric, lab::Missing> {
    lab::capture(name).map(|path| read(fs::read(path).unwrap()))
}

fn id(fabric: &Fabric, name: &str) -> PortId {
    let (node, port) = fabric.select_one(name).unwrap();
    PortId { node, port: port.unwrap() }
}

fn port<'a>(fabric: &'a Fabric, name: &str) -> &'a Port {
    &fabric[id(fabric, name)]
}

fn totals(fabric: &Fabric, name: &str) -> Counters {
    port(fabric, name).counters.as_ref().unwrap().totals
}

/// Each cable with its rate and all that every topology says of its ends.
fn cabling(fabric: &Fabric) -> BTreeSet<String> {
    let end = |end: End| {
        let (name, guid) = (end.node.name(), end.node.addressed(end.id.port).unwrap().guid);
        format!(
            "{:?} {name}:{} {guid:?} {:?}",
            end.node.kind,
            end.id.port,
            end.node.lid(end.id.port)
        )
    };
    let cables = fabric.links().filter(|link| link.far.is_some());
    cables
        .map(|link| format!("{} {:?}", link.ends().map(end).sorted().join(" "), link.rate()))
        .collect()
}

/// Switches, adapters and cables.
fn size(fabric: &Fabric) -> (usize, usize, usize) {
    let kinds = fabric.nodes.iter().counts_by(|node| node.kind);
    let of = |kind| kinds.get(&Some(kind)).copied().unwrap_or(0);
    (of(NodeKind::Switch), of(NodeKind::Ca), fabric.cables().count())
}

#[test]
fn every_tool_gives_the_same_subnet() {
    let reference = read(sample("ibnetdiscover"));
    assert_eq!(reference.origin, Some(id(&reference, "node1:1")));
    for name in TOPOLOGIES {
        let fabric = read(sample(name));
        assert_eq!((fabric.nodes.len(), size(&fabric)), (7, (2, 5, 8)), "{name}");
        assert_eq!(cabling(&fabric), cabling(&reference), "{name}");
        assert_eq!(fabric.changes_since(&reference), [], "{name}");
        assert_eq!(reference.changes_since(&fabric), [], "{name}");
    }
}

#[test]
fn iblinkinfo_without_lids_is_cabled_by_name() {
    let fabric = read(sample("iblinkinfo-no-sm"));
    assert_eq!((fabric.nodes.len(), size(&fabric)), (7, (2, 5, 8)));
    assert_eq!(port(&fabric, "storage:2").peer, Some(id(&fabric, "leaf-b:3")));

    // The cables between two switches of one name cannot be told, and are not guessed.
    let twins = read(sample("iblinkinfo-no-sm").replace("MF0;leaf-b:SB7700/U1", "leaf-a"));
    assert_eq!((twins.nodes.len(), size(&twins)), (7, (2, 5, 6)));
    assert_eq!(port(&twins, "storage:2").peer, Some(id(&twins, "0x7cfe900300a00020:3")));
}

#[test]
fn outputs_combine_in_any_order_in_one_paste_or_as_files() {
    let reference = cabling(&read(sample("ibnetdiscover")));
    for topology in TOPOLOGIES {
        for names in [topology, "ibqueryerrors", "perfquery", "iblinkinfo"].iter().permutations(4) {
            let pasted = read(names.iter().map(|name| sample(name)).join("\n$ next\n"));
            let mut merged = Fabric::default();
            names.iter().for_each(|name| merged.merge(read(sample(name))));
            for fabric in [pasted, merged] {
                assert_eq!((fabric.nodes.len(), &cabling(&fabric)), (7, &reference), "{names:?}");
                let counted = totals(&fabric, "leaf-b:1");
                assert_eq!(
                    (counted.saturated(), counted.get(XmitData)),
                    (SymbolErrors.into(), Some(3168))
                );
                assert_eq!(totals(&fabric, "storage:2").get(RcvErrors), Some(12));
                assert_eq!(port(&fabric, "leaf-a:4").state, Some(PortState::Down));
            }
        }
    }
}

#[test]
fn two_subnets_with_the_same_lids_stay_apart() {
    for name in TOPOLOGIES {
        let mut fabric = read(sample(name));
        fabric.merge(read(sample(name).replace("300a0", "400a0").replace("300b0", "400b0")));
        assert_eq!(size(&fabric), (4, 10, 16), "{name}");
    }
}

#[test]
fn lines_picked_by_grep_are_not_put_under_the_wrong_heading() {
    let picked =
        |name, keep: fn(&str) -> bool| read(sample(name).lines().filter(|l| keep(l)).join("\n"));
    let links = picked("iblinkinfo", |line| {
        line.contains("( 1X") || line.contains("Switch: 0x7cfe900300a00010")
    });
    assert_eq!(links.cables().count(), 1);
    assert_eq!(port(&links, "node3:1").peer, Some(id(&links, "leaf-b:1")));

    let errors = picked("ibqueryerrors", |line| !line.contains("storage"));
    assert_eq!(totals(&errors, "0x2c90300b00052:2").get(RcvErrors), Some(12));
    assert_eq!(errors.nodes.len(), 2);
}

#[test]
fn names_may_hold_the_tools_own_punctuation() {
    for name in TOPOLOGIES {
        let odd = r#"it's "node" 3: [a] (b) #c"#;
        let fabric = read(sample(name).replace("node3 mlx4_0", odd));
        assert_eq!(size(&fabric), (2, 5, 8), "{name}");
        assert_eq!(fabric[port(&fabric, "leaf-b:1").peer.unwrap().node].name(), odd, "{name}");
    }
}

#[test]
fn rarer_forms_are_read() {
    let chassis = read(
        "Switch\t24 \"S-0008f10400410015\"\t\t# \"line\" enhanced port 0 lid 3 lmc 0\n\
         [13][ext 6]\t\"R-0008f10403960984\"[1](8f10403960985) \t\t# \"gw\" lid 16 2xXDR s=4 w=16\n\
         [14]\t\"H-0008f10403960994\"[1](8f10403960995) \t\t# \"new\" lid 17 4x???\n",
    );
    assert_eq!(port(&chassis, "line:13").external_number, Some(6));
    assert_eq!(port(&chassis, "line:13").rate(), "2xXDR".parse().ok());
    assert_eq!(chassis[id(&chassis, "gw:1").node].kind, Some(NodeKind::Router));
    assert_eq!(
        (port(&chassis, "line:14").width, port(&chassis, "line:14").speed),
        (Some(LinkWidth::X4), None)
    );

    let line = read(
        "3 9[12] ==( 4X 10.0 Gbps Armed/ LinkUp) (HOQ:16 VL_Stall:7)==> 5 1[  ] \"a\" \
         ( Could be FDR10 (Found link at QDR but expected speed is FDR10))\n\
         3 10[  ] ==( Down/Disabled)==> [  ] \"\" ( )\n",
    );
    assert_eq!(port(&line, "3:9").could_be_speed, Some(LinkSpeed::Fdr10));
    assert_eq!(port(&line, "3:9").could_be_width, Some(LinkWidth::X4));
    assert_eq!(port(&line, "3:10").physical_state, Some(PhysicalState::Disabled));

    let wide =
        read("Errors for \"a\"\n GUID 0x11 port 1: [SymbolErrorCounter == 65535 (63.999K)]\n");
    assert!(totals(&wide, "a:1").saturated().is_empty());
    let sum = read(sample("perfquery").replace("port 1", "port 255"));
    assert_eq!(sum.nodes[0].ports[0].number, ALL_PORTS);
    assert_eq!(read("## Summary: 7 nodes checked, 0 bad nodes found"), Fabric::default());
}

#[test]
fn pasted_output_reads_as_the_clean_one() {
    for name in TOPOLOGIES.iter().chain(&OTHERS) {
        let clean = sample(name);
        for (form, pasted) in lab::mangle::as_pasted(&clean) {
            assert_eq!(read(pasted), read(&clean), "{name}, {form}");
        }
    }
}

#[test]
fn real_topologies_are_read_whole() {
    for (name, expected) in [
        ("ibnetdiscover/colorado-qdr-2014.topo", (214, 1356, 4168)),
        ("ibnetdiscover/dgx-ndr-2025.topo", (40, 582, 1114)),
        ("ibnetdiscover/sx6036-2014.topo", (8, 144, 192)),
        ("ibnetdiscover/manpage-2007.topo", (2, 4, 7)),
        ("ibnetdiscover/ibm-sdr-2009.topo", (1, 2, 2)),
        ("ibnetdiscover/topograph-bad.topo", (0, 1, 0)),
        ("ibnetdiscover/ports-avakas-subnet-0000.txt", (25, 281, 569)),
        ("ibnetdiscover/ports-edr.txt", (4, 3, 4)),
        ("iblinkinfo/hdr-2022.transcribed.txt", (1, 22, 22)),
    ] {
        let fabric = need!(capture(name));
        assert_eq!(
            (size(&fabric), fabric.nodes.len()),
            (expected, expected.0 + expected.1),
            "{name}"
        );
    }
    let topology = cabling(&need!(capture("ibnetdiscover/sx6036-2014.topo")));
    for name in ["sx6036-ibsim.derived.txt", "sx6036-line-ibsim.derived.txt"] {
        let fabric = need!(capture(&format!("iblinkinfo/{name}")));
        assert_eq!((fabric.nodes.len(), &cabling(&fabric)), (152, &topology), "{name}");
    }
}

#[test]
fn real_excerpts_give_their_values() {
    let ports = need!(capture("ibnetdiscover/ports-edr.txt"));
    assert_eq!(port(&ports, "ib-i7l2s01:80").rate(), None);

    let wrapped = need!(capture("iblinkinfo/could-be-2009-wrapped.transcribed.txt"));
    assert_eq!(port(&wrapped, "Cisco:8").could_be_speed, Some(LinkSpeed::Ddr));
    assert_eq!(port(&wrapped, "Cisco:8").peer, Some(id(&wrapped, "MT47396:12")));

    let old = need!(capture("iblinkinfo/ddr-2009.transcribed.txt"));
    assert_eq!(port(&old, "8:1").rate(), None);
    assert_eq!((port(&old, "8:12").rate(), port(&old, "8:12").peer), ("4xDDR".parse().ok(), None));

    let linked = need!(capture("ibqueryerrors/ddr-2009-link-info.transcribed.txt"));
    assert_eq!(
        totals(&linked, "8:12"),
        Counters::from_iter([(RcvSwitchRelayErrors, 19), (XmitDiscards, 1)])
    );
    assert_eq!(port(&linked, "8:20").peer, Some(id(&linked, "woprjr4:2")));
    assert_eq!(port(&linked, "woprjr4:2").guid, Some(Guid(0x0002_c902_0022_68c4)));

    let stuck = need!(capture("ibqueryerrors/sx6036-saturated-quoted.txt"));
    assert_eq!(size(&stuck), (1, 3, 0));
    assert_eq!(stuck.ports().filter(|(_, port)| port.counters.is_some()).count(), 14);
    assert_eq!(totals(&stuck, "ys23ib4:5").saturated(), SymbolErrors);
    assert_eq!(totals(&stuck, "ys23ib4:0"), Counters::from_iter([(XmitWait, 76_959_324)]));
}

#[test]
fn real_perfquery_output_gives_its_values() {
    let adapter = need!(capture("perfquery/ext-hca.txt"));
    assert_eq!(totals(&adapter, "134:1").known(), model::Counter::all());
    assert_eq!(totals(&adapter, "134:1").get(XmitData), Some(9_049_592_493_976));

    let switch = need!(capture("perfquery/ext-switch-two-ports.txt"));
    assert_eq!(switch.nodes.len(), 1);
    assert_ne!(totals(&switch, "1719:1"), totals(&switch, "1719:2"));

    let old = totals(&need!(capture("perfquery/old-names-2010.transcribed.txt")), "3:1");
    assert_eq!((old.known().len(), old.get(XmitData), old.get(XmitWait)), (16, Some(72), None));

    let details = need!(capture("perfquery/rcv-error-details.txt"));
    assert_eq!(
        (port(&details, "1719:1").lid, &port(&details, "1719:1").counters),
        (Some(Lid(1719)), &None)
    );
}

#[test]
fn other_tools_output_is_no_fabric() {
    let folders = "ibstat ibstatus ibv_devinfo interrupts lspci lspci-hex opensm-conf perftest";
    for folder in folders.split(' ') {
        for file in fs::read_dir(need!(lab::capture(folder))).unwrap() {
            let path = file.unwrap().path();
            assert_eq!(try_read(fs::read(&path).unwrap()), None, "{path:?}");
        }
    }
    let prose =
        "Switch 2 \"the old one\" has GUID 0x2c9 and no errors for \"days\"[1], CA: 'none'\n";
    assert_eq!(try_read(prose), None);
}

proptest! {
    #![proptest_config(lab::seeded(300))]

    #[test]
    fn garbled_output_gives_a_consistent_fabric_or_none(
        bytes in lab::mangle::garbled(TOPOLOGIES.iter().chain(&OTHERS).map(|n| sample(n)).join("").into_bytes())
    ) {
        let mut clean = read(sample("iblinkinfo"));
        clean.merge(try_read(bytes).unwrap_or_default());
        prop_assert!(clean.is_consistent());
    }
}

use super::Matching::*;
use super::*;

/// Each node has port 1, with the LIDs from 11 on.
fn named(names: &[&str]) -> Fabric {
    let mut fabric = Fabric::default();
    for (n, name) in (1..).zip(names) {
        let guid = Some(Guid(0x0002_c903_0000_0000 + u64::from(n)));
        let id = fabric.add(Node { guid, description: Some((*name).into()), ..Node::default() });
        fabric[id].port_mut(PortNum(1)).lid = Some(Lid(10 + n));
    }
    fabric
}

fn fabric() -> Fabric {
    named(&["node7 mlx5_0", "node70 mlx5_0", "MF0;leaf:SX6036/U1"])
}

fn port(node: u32, port: u8) -> PortId {
    PortId { node: NodeId(node), port: PortNum(port) }
}

#[test]
fn a_node_is_found_by_any_of_its_names() {
    for matching in [Loose, Strict] {
        for wanted in ["node7", "NODE7 mlx5_0", "11", "0xb", "0x0002c90300000001"] {
            assert_eq!(fabric().select_port(wanted, matching), Ok(port(0, 1)), "{wanted}");
        }
        for wanted in ["leaf:1", "MF0;leaf:SX6036/U1:1", "0002:c903:0000:0003"] {
            assert_eq!(fabric().select_port(wanted, matching), Ok(port(2, 1)), "{wanted}");
        }
    }
}

#[test]
fn an_error_names_its_cause() {
    let message = |wanted| fabric().select_one(wanted).unwrap_err().to_string();
    assert!(message("node").contains("node7 mlx5_0 (0x0002c90300000001) and node70"));
    assert_eq!(message("node7:9"), "node7 mlx5_0 has no port 9");
    assert_eq!(message("70"), "no node has the name, GUID or LID \"70\"");
}

#[test]
fn a_part_of_a_name_is_enough_only_to_read() {
    let fabric = named(&["cn70  mlx5_0"]);
    for wanted in ["cn7", "n70", "cn7:1"] {
        assert_eq!(fabric.select_port(wanted, Loose), Ok(port(0, 1)));
        let error = Selection::of(&fabric, &[wanted], Strict).unwrap_err().to_string();
        assert!(error.contains("a part of cn70  mlx5_0 (0x0002c90300000001)"), "{error}");
    }
    for wanted in ["", " ", ":1"] {
        assert_eq!(Selection::of(&fabric, &["cn70", wanted], Strict), Err(SelectError::Empty));
    }
}

#[test]
fn a_write_takes_no_text_that_has_two_meanings() {
    let fabric = named(&["a", "a:1", "rack 11", "12"]);
    for wanted in ["a:1", "11", "11:1", "12"] {
        let found = fabric.select_port(wanted, Strict);
        assert!(matches!(found, Err(SelectError::Ambiguous { .. })), "{wanted}: {found:?}");
    }
}

#[test]
fn a_port_s_own_address_selects_that_port_alone_for_a_write() {
    let mut fabric = fabric();
    fabric.port_mut(port(0, 1)).guid = fabric[NodeId(0)].guid;
    fabric.port_mut(port(0, 2)).lid = Some(Lid(40));
    let has = |wanted, matching| {
        let selection = Selection::of(&fabric, &[wanted], matching).unwrap();
        [1, 2].map(|number| selection.has_port(port(0, number)))
    };
    assert_eq!([has("40", Strict), has("40", Loose)], [[false, true], [true, true]]);
    assert_eq!(has("0x0002c90300000001", Strict), [true, true]);
    assert_eq!(fabric.select_port("40", Strict), Ok(port(0, 2)));
    let found = fabric.select_port("0x0002c90300000001", Strict);
    assert!(matches!(found, Err(SelectError::WhichPort { .. })));
}

#[test]
fn a_node_set_chooses_every_rail_of_its_hosts_and_the_links_between_them() {
    use crate::fabric::NodeKind::{Ca, Switch};
    let mut fabric = Fabric::default();
    let mut add = |kind, name: &str| {
        fabric.add(Node { kind: Some(kind), description: Some(name.into()), ..Node::default() })
    };
    let [spine, a, b, c] = ["spine", "leaf1", "leaf2", "leaf3"].map(|name| add(Switch, name));
    let names = ["gpu01 mlx5_0", "gpu01 mlx5_1", "gpu02.example.org mlx5_0", "gpu03 mlx5_0"];
    let adapters = names.map(|name| add(Ca, name));
    let at = |node, port| PortId { node, port: PortNum(port) };
    for (port, leaf) in (1..).zip([a, b, c]) {
        fabric.connect(at(spine, port), at(leaf, 9));
    }
    for ((port, adapter), leaf) in (1..).zip(adapters).zip([a, a, b, c]) {
        fabric.connect(at(adapter, 1), at(leaf, port));
    }
    let chosen = Selection::of(&fabric, &["gpu[01-02]"], Matching::Strict).unwrap();
    assert_eq!(adapters.map(|it| chosen.has_node(it)), [true, true, true, false]);
    assert!(!chosen.has_node(spine));
    let chosen = Selection::of(&fabric, &["gpu[01-02]"], Matching::Loose).unwrap();
    assert_eq!([1, 2, 3].map(|port| chosen.has_port(at(spine, port))), [true, true, false]);
    let missing = Selection::of(&fabric, &["gpu[02-05]"], Matching::Loose);
    assert_eq!(missing, Err(SelectError::NoNode("gpu[04-05]".into())));
}

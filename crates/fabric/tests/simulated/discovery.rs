use std::time::Duration;

use fabric::{Detail, DiscoverError};
use mad::wire::{Attribute, NodeDescription, SmInfo, VendorPortInfo};
use mad::{Client, MKey, Settings, Transport};
use model::fabric::{PortId, Silence};
use model::{Guid, LinkSpeed, PortNum};
use proptest::prelude::*;
use sim::{Node, Recorded, Subnet, up_to};

use crate::{cables_built, cables_found, client, discover, managed, names, port, walk};

fn share_guid(subnet: &mut Subnet, one: &str, other: &str) -> Guid {
    let (guid, other) = (subnet[subnet.node(one)].guid, subnet.node(other));
    subnet[other].guid = guid;
    guid
}

#[test]
fn every_width_and_speed_is_read_with_its_masks() {
    for width in [1, 2, 4, 8, 12] {
        for speed in enumset::EnumSet::<LinkSpeed>::all() {
            let rate = format!("{width}x{speed}");
            let mut subnet = Subnet::default();
            subnet.add(Node::adapter("host", Guid(1), 1).capable_of(&rate));
            subnet.add(Node::switch("leaf", Guid(2), 2).capable_of("12xXDR"));
            subnet.join("host", "leaf:2");
            let fabric = discover(&mut client(subnet));

            let [host, leaf, unused] =
                ["host:1", "leaf:2", "leaf:1"].map(|n| &fabric[port(&fabric, n)]);
            assert_eq!(
                [host.rate(), leaf.rate(), unused.rate()],
                [rate.parse().ok(), rate.parse().ok(), None]
            );
            let mut masks = up_to(&rate);
            if speed > LinkSpeed::Fdr10 {
                // Under an extended speed, FDR10 is not worth a query.
                masks.speeds -= LinkSpeed::Fdr10;
            }
            assert_eq!([host.enabled, host.supported], [Some(masks); 2], "{rate}");
        }
    }
}

#[test]
fn the_vendor_s_attribute_goes_only_to_devices_known_to_have_it() {
    let mut subnet = Subnet::default();
    subnet.add(Node {
        vendor_id: 0x1175,
        device_id: 0x7322,
        ..Node::adapter("one", Guid(1), 1).capable_of("4xQDR")
    });
    subnet.add(Node::adapter("other", Guid(2), 1));
    subnet.join("one", "other");
    let mut client = client(Recorded::new(subnet));
    assert_eq!(discover(&mut client).cables().count(), 1);
    let vendor = client
        .transport
        .sent
        .iter()
        .filter(|(.., mad)| mad.header().attribute == VendorPortInfo::ID);
    assert_eq!(Vec::from_iter(vendor.map(|(.., mad)| mad.route().unwrap().to_string())), ["0,1"]);
}

#[test]
fn a_switch_that_drops_30_percent_is_read_in_full() {
    let mut subnet = Subnet::fat_tree(4, 2, 8);
    let (built, lossy) = (cables_built(&subnet), subnet.node("leaf2"));
    subnet[lossy].loss = 0.3;
    let mut client = client(subnet);
    assert_eq!(cables_found(&discover(&mut client)), built);
    assert!(client.stats().lost > 5);
    assert!(client.transport.now() < Duration::from_secs(10));
}

#[test]
fn a_dead_switch_hides_only_what_is_behind_it() {
    let mut subnet = Subnet::fat_tree(3, 2, 2);
    let (mut expected, dead) = (cables_built(&subnet), subnet.node("leaf3"));
    subnet[dead].loss = 1.0;
    let mut client = client(subnet);
    let fabric = discover(&mut client);

    expected.retain(|ends| !ends.iter().any(|end| end.starts_with("leaf3")));
    assert_eq!(cables_found(&fabric), expected);
    assert_eq!(names(&fabric, walk(&fabric).silent(Silence::Peer)), ["spine1:3", "spine2:3"]);
    assert!(client.transport.now() < Duration::from_secs(3));
}

#[test]
fn cables_that_loop_back_are_cables() {
    let mut subnet = Subnet::default();
    subnet.add_host("host");
    subnet.add_switch("leaf", 4);
    subnet.join("host", "leaf:1");
    subnet.join("leaf:2", "leaf:3");
    subnet.join("leaf:4", "leaf:4");
    let built = cables_built(&subnet);
    let fabric = discover(&mut client(subnet));
    assert_eq!(cables_found(&fabric), built);
    assert_eq!(*walk(&fabric), Default::default());
}

#[test]
fn nodes_that_share_a_guid_stay_apart_and_are_reported() {
    for (one, other, behind) in [
        ("node02", "node07", ["leaf1:2", "leaf2:3"]),
        ("node01", "node05", ["leaf1:1", "leaf2:1"]),
        ("spine1", "spine2", ["leaf1:5", "leaf1:6"]),
        ("leaf1", "leaf2", ["node01 mlx5_0:1", "node05 mlx5_0:1"]),
    ] {
        let mut subnet = managed();
        let (built, guid) = (cables_built(&subnet), share_guid(&mut subnet, one, other));
        let fabric = discover(&mut client(subnet));
        assert_eq!(cables_found(&fabric), built);
        let [twins] = &walk(&fabric).duplicate_guids[..] else { panic!("{:?}", walk(&fabric)) };
        assert_eq!(
            (twins.guid, names(&fabric, twins.behind.clone())),
            (guid, behind.map(String::from).into())
        );
    }
}

#[test]
fn an_adapter_with_two_ports_is_one_node_with_a_route_to_each() {
    let mut subnet = Subnet::fat_tree(2, 1, 2);
    subnet.add(Node::adapter("storage", Guid(0x100), 2));
    subnet.join("storage:1", "leaf1:2");
    subnet.join("storage:2", "leaf2:2");
    let found = fabric::discover(&mut client(subnet), Detail::Topology).unwrap();
    let route = |name| found.route_to(port(&found.fabric, name)).unwrap().to_string();
    assert_eq!(["storage:1", "storage:2", "leaf2:1"].map(route), ["0,1,2", "0,1,3,2,2", "0,1,3,2"]);
    assert_eq!(walk(&found.fabric).duplicate_guids, []);
}

#[test]
fn the_walk_ends_at_63_hops_and_says_so() {
    let mut subnet = Subnet::default();
    let mut last = subnet.add_host("host");
    for n in 1..=70 {
        let node = subnet.add_switch(&format!("s{n}"), 2);
        subnet.cable(last, PortId { node, port: PortNum(1) });
        last = PortId { node, port: PortNum(2) };
    }
    let fabric = discover(&mut client(subnet));
    assert_eq!(names(&fabric, walk(&fabric).silent(Silence::TooFar)), ["s63:2"]);
}

#[test]
fn subnet_managers_are_found_with_their_states() {
    let mut subnet = managed();
    subnet["spine1:0"].manager = Some(SmInfo::STANDBY);
    let fabric = discover(&mut client(subnet));
    let managers = walk(&fabric).subnet_managers.iter();
    let managers = Vec::from_iter(managers.map(|sm| (fabric.port_name(sm.port), sm.is_master)));
    assert_eq!(
        managers,
        [("node01 mlx5_0:1".into(), Some(true)), ("spine1:0".into(), Some(false))]
    );
}

#[test]
fn an_m_key_opens_the_subnet_and_shows_nowhere() {
    const KEY: u64 = 0x5ec2_e75e_c2e7;
    let mut subnet = managed();
    subnet.node_ids().for_each(|node| subnet[node].m_key = Some(MKey::new(KEY)));
    let locked = fabric::discover(&mut client(subnet.clone()), Detail::Ports);
    assert!(matches!(locked, Err(DiscoverError::NoOrigin(_))));

    let settings = Settings { m_key: MKey::new(KEY), ..Settings::default() };
    let mut client = Client::new(Recorded::new(subnet), settings);
    let fabric = discover(&mut client);
    assert_eq!(fabric.nodes.len(), 12);
    let info =
        client.ask_one(mad::wire::PortInfo::get(mad::DrPath::HERE, PortNum(1))).unwrap().unwrap();
    assert_eq!(info.m_key, MKey::new(KEY));
    let shown = format!(
        "{:?} {:x?}",
        (&fabric, settings, info, &client.transport.sent),
        (info, &client.transport.sent)
    );
    for spelling in [KEY.to_string(), format!("{KEY:x}"), "194, 231".into(), "c2, e7".into()] {
        assert!(!shown.contains(&spelling), "{spelling}");
    }
}

#[test]
fn a_description_stays_text() {
    assert_eq!(NodeDescription::new("a\x1b[2Jb\n\0junk").text().as_str(), "a\u{fffd}[2Jb");
}

proptest! {
    #![proptest_config(lab::seeded(300))]

    /// Switches cabled at random, to themselves too, of which two may share a GUID.
    #[test]
    fn any_cabling_is_found_exactly(
        extra in prop::collection::vec((0..6, 3..=6, 0..6, 3..=6), 0..14),
        twins in (0..6, 0..6),
        from_a_switch: bool,
    ) {
        let mut subnet = Subnet::default();
        subnet.add_host("host");
        for n in 0..6 {
            subnet.add_switch(&format!("s{n}"), 6);
            subnet.join(&format!("s{n}:1"), &if n == 0 { "host".into() } else { format!("s{}:2", n - 1) });
        }
        for (a, a_port, b, b_port) in extra {
            // Between twins' ports of one number, a cable answers just as two loop-back plugs do.
            if a_port == b_port && a != b && [(a, b), (b, a)].contains(&twins) {
                continue;
            }
            subnet.join(&format!("s{a}:{a_port}"), &format!("s{b}:{b_port}"));
        }
        share_guid(&mut subnet, &format!("s{}", twins.0), &format!("s{}", twins.1));
        if from_a_switch {
            subnet.origin = subnet.port("s3:0");
        }
        for detail in [Detail::Topology, Detail::Ports] {
            let fabric = fabric::discover(&mut client(subnet.clone()), detail).unwrap().fabric;
            prop_assert_eq!(cables_found(&fabric), cables_built(&subnet));
            prop_assert!(fabric.cables().flatten().all(|end| fabric[end].rate().is_some()));
            prop_assert_eq!(walk(&fabric).duplicate_guids.len(), usize::from(twins.0 != twins.1));
        }
    }
}

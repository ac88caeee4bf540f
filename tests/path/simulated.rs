use std::time::Duration;

use fabric::{Detail, Tracer};
use lab::Ran;
use mad::wire::{Attribute, ForwardingBlock};
use mad::{Client, Settings};
use model::pci::PcieLink;
use model::{Fabric, Lid, Snapshot};
use sim::{Node, Recorded, Subnet};

use crate::{hops, ibscope};

fn managed() -> Subnet {
    let mut subnet = Subnet::fat_tree(2, 2, 4);
    subnet.start_manager();
    subnet
}

fn with_routes(subnet: Subnet) -> Fabric {
    let mut client = Client::new(subnet, Settings::default());
    let mut fabric = fabric::discover(&mut client, Detail::Ports).unwrap().fabric;
    fabric::read_routes(&mut client, &mut fabric).unwrap();
    fabric
}

fn saved(fabric: Fabric) -> Vec<u8> {
    import::snapshot::write(&Snapshot { fabric: Some(fabric), ..Snapshot::default() })
}

fn path(subnet: Subnet, ends: &str) -> Ran {
    Ran::with_input(&mut ibscope(&format!("path {ends} - --json")), saved(with_routes(subnet)))
}

/// The subnet, with one switch sending node05's packets out of another port.
fn misrouted(changes: &[(&str, u8)]) -> Subnet {
    let mut subnet = managed();
    let lid = usize::from(subnet["node05"].lid.0);
    for (switch, port) in changes {
        let switch = subnet.node(switch);
        subnet[switch].forwarding[lid] = *port;
    }
    subnet
}

#[test]
fn the_demo_as_text() {
    let ran = Ran::of(&mut ibscope("path node03 node05 --demo --interval 10")).exits(1);
    insta::assert_snapshot!(ran.stdout);
}

#[test]
fn saved_routes_give_what_the_subnet_gives() {
    let snapshot = Ran::of(&mut ibscope("snapshot --demo --fabric --routes")).success().stdout;
    let offline = Ran::with_input(&mut ibscope("path node02 node07 - --json"), snapshot).json();
    let live = Ran::of(&mut ibscope("path node02 node07 --demo --json")).json();
    assert_eq!((hops(&offline), hops(&offline["back"])), (hops(&live), hops(&live["back"])));
    assert_eq!((&offline["routing"], hops(&offline).len()), (&"tables".into(), 4));
}

#[test]
fn an_x4_slot_is_the_limit_of_a_healthy_fabric() {
    let folder = tempfile::tempdir().unwrap();
    let demo = Ran::of(&mut ibscope("snapshot --demo")).success().stdout;
    let mut hosts = import::read(demo.as_bytes()).unwrap().hosts;
    for end in &mut hosts[4].pci {
        end.link = end.link.map(|link| PcieLink { lanes: 4, ..link });
    }
    hosts[4].pci[0].link_capability = hosts[4].pci[0].link;
    // Only its GUID ties this one to the fabric, and only its name the other.
    hosts[4].name = Some("renamed".into());
    hosts[0].devices.clear();
    for n in [0, 4] {
        let snapshot = Snapshot { hosts: vec![hosts[n].clone()], ..Snapshot::default() };
        std::fs::write(folder.path().join(n.to_string()), import::snapshot::write(&snapshot))
            .unwrap();
    }
    let run = |flags: &str| {
        let mut command = ibscope(&format!("path node01 node05 0 4 - {flags}"));
        Ran::with_input(command.current_dir(&folder), saved(with_routes(managed()))).exits(1)
    };
    let ran = run("--json");
    let (report, narrowest) = (ran.json(), &ran.json()["narrowest"]);
    assert_eq!(
        [&narrowest["kind"], &narrowest["host"], &narrowest["slot"]],
        ["pcie", "renamed", "0000:3a:02.0"]
    );
    assert_eq!(report["source"]["pcie"]["host"], "node01");
    assert_eq!(ran.alarms(), ["pcie.width-reduced", "pcie.limits-link"]);
    assert!(run("").stdout.ends_with("set by the PCIe gen4 x4 slot 0000:3a:02.0 in renamed.\n"));
}

#[test]
fn a_healthy_pair_has_no_finding_and_no_culprit() {
    let ran = path(managed(), "node01 node05").success();
    assert_eq!(ran.json()["narrowest"]["equals"], 4);
    let to_switch = path(managed(), "node01 spine2").success().json();
    assert_eq!(hops(&to_switch), ["node01 mlx5_0:1 > leaf1:1", "leaf1:6 > spine2:1"]);
}

#[test]
fn a_loop_is_a_finding() {
    let ran = path(misrouted(&[("leaf1", 5), ("spine1", 1)]), "node01 node05").exits(1);
    assert_eq!(ran.findings("path.loop")[0]["evidence"][0], "leaf1:5 -> spine1:1 -> leaf1");
    assert_eq!(
        (&ran.json()["arrives"], &ran.json()["back"]["arrives"]),
        (&false.into(), &true.into())
    );
}

#[test]
fn a_missing_or_wrong_route_is_a_finding_in_either_direction() {
    for (port, subject) in [(255, "leaf2"), (0, "leaf2"), (2, "node06 mlx5_0")] {
        for ends in ["node01 node05", "node05 node01"] {
            let ran = path(misrouted(&[("leaf2", port)]), ends).exits(1);
            assert_eq!(ran.findings("path.no-route")[0]["subject"], subject);
        }
    }
}

#[test]
fn a_link_that_is_down_or_not_active_is_a_dead_hop() {
    for action in [Subnet::unplug, Subnet::retrain] {
        let mut subnet = misrouted(&[("leaf1", 5)]);
        subnet.stop_managers();
        let port = subnet.port("spine1:2");
        action(&mut subnet, port);
        let dead = path(subnet, "node01 node05").exits(1).findings("path.dead-hop");
        assert!(dead[0]["subject"].as_str().unwrap().contains("spine1:2"));
    }
    let no_such_port = path(misrouted(&[("leaf1", 99)]), "node01 node05").exits(1);
    assert_eq!(no_such_port.findings("path.dead-hop")[0]["subject"], "leaf1:99");
}

#[test]
fn doubt_about_an_end_is_an_error_that_lists_the_choices() {
    let mut subnet = Subnet::fat_tree(2, 2, 4);
    subnet.add(Node::adapter("twin mlx4_0", model::Guid(0x77_0000_0000_0000), 2));
    subnet.join("twin:1", "leaf1:4");
    subnet.join("twin:2", "leaf2:4");
    subnet.start_manager();
    for (ends, said) in [
        ("node01 leaf", "leaf1 (0x"),
        ("node01 twin", "twin:1 or twin:2"),
        ("node01 nowhere", "no node has"),
        ("node01 4000", "no node has"),
        ("node01 1", "both ends are node01"),
    ] {
        let stderr = path(subnet.clone(), ends).exits(2).stderr;
        assert!(stderr.contains(said), "{stderr}");
    }
    let second = subnet["twin:2"].lid;
    for end in ["twin:2", &second.to_string(), "0x0077000000000001"] {
        let report = path(subnet.clone(), &format!("node01 {end}")).success().json();
        assert_eq!(hops(&report).last().unwrap(), "leaf2:4 > twin mlx4_0:2");
    }
}

#[test]
fn only_the_blocks_on_the_way_are_read_and_they_are_kept_for_a_while() {
    let mut subnet = Subnet::fat_tree(2, 2, 4);
    (subnet["node05"].lid, subnet["node06"].lid) = (Lid(4000), Lid(4001));
    subnet.start_manager();
    let mut client = Client::new(Recorded::new(subnet), Settings::default());
    let fabric = fabric::discover(&mut client, Detail::Topology).unwrap().fabric;
    let mut tracer = Tracer::default();
    let mut blocks_read = |client: &mut Client<Recorded<Subnet>>| {
        client.transport.sent.clear();
        assert_eq!(
            tracer.trace(client, &fabric, "node01", "node05").unwrap().there.cables.len(),
            4
        );
        let sent = client.transport.sent.iter();
        sent.filter(|(_, _, mad)| mad.header().attribute == ForwardingBlock::ID).count()
    };
    assert_eq!([blocks_read(&mut client), blocks_read(&mut client)], [6, 0]);
    client.transport.inner.pass(Duration::from_secs(11));
    assert_eq!(blocks_read(&mut client), 6);
}

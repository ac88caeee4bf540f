use std::time::Duration;

use fabric::{CounterReader, Scope, counted_ports, read_counters};
use mad::{Client, Transport};
use model::Counter::{self, *};
use model::fabric::Silence;
use model::{Fabric, Gbps, PortCounters};
use sim::Subnet;

use crate::{client, discover, managed, names, port, walk};

fn read(client: &mut Client, scope: Scope, seconds: Option<u64>) -> Fabric {
    let mut fabric = discover(client);
    let ports = counted_ports(&fabric);
    read_counters(client, &mut fabric, &ports, scope, seconds.map(Duration::from_secs)).unwrap();
    fabric
}

fn counters<'a>(fabric: &'a Fabric, name: &str) -> &'a PortCounters {
    fabric[port(fabric, name)].counters.as_ref().unwrap()
}

#[test]
fn each_counter_comes_from_the_widest_attribute_that_the_node_offers() {
    let mut subnet = managed();
    let [old, usual, new] = ["node02", "node03", "node04"].map(|name| subnet.port(name));
    subnet[old.node].counters = Default::default();
    subnet[new.node].counters.has_extended_errors = true;
    for port in [old, usual, new] {
        subnet.count(port, SymbolErrors, 100_000);
        subnet.count(port, XmitData, 1 << 40);
    }
    let ports = [old, usual, new].map(|port| (subnet[port].lid, port.port));
    let mut client = client(subnet);
    let readings = CounterReader::default().read(&mut client, &ports, Counter::all()).unwrap();
    let [old, usual, new] = readings[..] else { panic!() };

    assert_eq!(old.counters.saturated(), SymbolErrors | XmitData);
    assert_eq!((old.counters.get(XmitWait), old.counters.get(UnicastRcvPackets)), (None, None));
    assert_eq!(
        (usual.counters.get(SymbolErrors), usual.counters.get(XmitData)),
        (Some(65535), Some(1 << 40))
    );
    assert_eq!(
        (usual.counters.saturated(), usual.extended),
        (SymbolErrors.into(), Counter::traffic())
    );
    assert_eq!(
        (new.counters.get(SymbolErrors), new.extended),
        (Some(100_000), Counter::all() - Qp1Dropped)
    );
    // ClassPortInfo of each, and a second attribute only of the one that needs two.
    assert_eq!(client.stats().sent, 3 + 4);
}

#[test]
fn a_switch_without_errors_costs_one_query() {
    let mut subnet = managed();
    subnet.count(subnet.port("leaf2:3"), RcvErrors, 5);
    subnet.count(subnet.port("leaf1:3"), XmitWait, 1000);
    let mut client = client(subnet);
    let mut fabric = discover(&mut client);
    let (ports, before) = (counted_ports(&fabric), client.stats().sent);
    read_counters(&mut client, &mut fabric, &ports, Scope::Errors, None).unwrap();

    // Twelve nodes' ClassPortInfo and errors, then leaf2's six ports.
    assert_eq!(client.stats().sent - before, 12 + 12 + 6);
    let errors =
        ["leaf2:3", "leaf2:4", "leaf1:3"].map(|port| counters(&fabric, port).totals.get(RcvErrors));
    assert_eq!(errors, [Some(5), Some(0), Some(0)]);
    assert_eq!(counters(&fabric, "leaf1:3").totals.get(XmitWait), None);
}

#[test]
fn rates_use_each_port_s_own_interval() {
    let mut subnet = managed();
    subnet.carry(subnet.port("node08"), Gbps(80.0));
    let lossy = subnet.node("node08");
    subnet[lossy].loss = 0.4;
    let mut client = client(subnet);
    let fabric = read(&mut client, Scope::Everything, Some(2));
    assert!(client.stats().lost > 0);
    for (port, counter) in [("node08:1", XmitData), ("leaf2:4", RcvData)] {
        let rate = counters(&fabric, port).rise.unwrap().per_second(counter).unwrap();
        assert!((Gbps::from_bytes_per_second(rate).0 - 80.0).abs() < 0.01, "{port}: {rate}");
    }
}

#[test]
fn without_a_subnet_manager_no_counter_is_asked_for() {
    let fabric = discover(&mut client(Subnet::fat_tree(2, 2, 4)));
    assert_eq!(counted_ports(&fabric), []);
}

#[test]
fn ports_that_share_a_lid_get_no_one_else_s_counters() {
    let mut subnet = managed();
    subnet["node03"].lid = subnet["node02"].lid;
    let fabric = read(&mut client(subnet), Scope::Everything, None);
    let unread = fabric.ports().filter(|(id, port)| id.port.0 != 0 && port.counters.is_none());
    assert_eq!(names(&fabric, unread.map(|(id, _)| id)), ["node02 mlx5_0:1", "node03 mlx5_0:1"]);
}

#[test]
fn a_node_that_falls_silent_costs_only_its_own_counters() {
    for scope in [Scope::Errors, Scope::Everything] {
        let mut client = client(managed());
        let mut fabric = discover(&mut client);
        let dead = client.transport.node("node06");
        client.transport[dead].loss = 1.0;
        let ports = counted_ports(&fabric);
        read_counters(&mut client, &mut fabric, &ports, scope, None).unwrap();
        assert_eq!(names(&fabric, walk(&fabric).silent(Silence::Counters)), ["node06 mlx5_0:1"]);
        assert_eq!(fabric.ports().filter(|(_, port)| port.counters.is_some()).count(), 23);
        assert!(client.transport.now() < Duration::from_secs(3));
    }
}

#[test]
fn a_reboot_clears_the_hardware_and_not_the_truth() {
    let mut subnet = managed();
    let host = subnet.port("node02");
    subnet.count(host, SymbolErrors, 9);
    subnet.reboot(host.node);
    assert_eq!(subnet.truth(host, SymbolErrors), 9);
    let fabric = read(&mut client(subnet), Scope::Errors, None);
    assert_eq!(counters(&fabric, "node02:1").totals.get(SymbolErrors), Some(0));
    assert_eq!(counters(&fabric, "leaf1:2").totals.get(LinkDowned), Some(1));
}

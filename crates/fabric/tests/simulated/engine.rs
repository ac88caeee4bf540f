use std::time::Duration;

use mad::wire::{NodeInfo, PortCounters, PortInfo, Status};
use mad::{Client, DrPath, Failure, Settings, Target, Transport};
use model::{Counter, Lid, PortNum};
use sim::{Faults, Faulty, Recorded, Subnet};

use crate::{client, discover, managed};

fn lid_of(subnet: &Subnet, port: &str) -> Lid {
    subnet[port].lid
}

/// The most requests that were sent at one instant.
fn longest_burst<T>(transport: &Recorded<T>) -> usize {
    transport.sent.chunk_by(|a, b| a.0 == b.0).map(<[_]>::len).max().unwrap()
}

#[test]
fn a_misbehaving_transport_changes_nothing_that_is_found() {
    let expected = discover(&mut client(managed()));
    for seed in 0..20 {
        let faults = Faults {
            seed,
            lost_requests: 0.03,
            lost_replies: 0.03,
            busy: 0.05,
            duplicated: 0.3,
            malformed: 0.05,
            // Some replies come after the first attempts' 200 ms.
            delay: Duration::from_millis(220),
            longest_burst: None,
        };
        let mut client = client(Faulty::new(managed(), faults));
        assert_eq!(discover(&mut client), expected, "seed {seed}");
        assert!(client.stats().ignored > 0 && client.stats().lost > 0);
    }
}

#[test]
fn the_window_and_the_bound_per_node_hold() {
    let mut client = client(Recorded::new(Subnet::fat_tree(4, 4, 8)));
    discover(&mut client);
    assert_eq!(longest_burst(&client.transport), 4);

    let settings = Settings { smp_window: 64, ..Settings::default() };
    let mut client = Client::new(Recorded::new(managed()), settings);
    client.ask((0..50).map(|n| (n, NodeInfo::get(DrPath::HERE)))).unwrap();
    assert_eq!(longest_burst(&client.transport), 2);
}

#[test]
fn a_window_too_wide_for_the_switches_closes() {
    let subnet = Subnet::fat_tree(20, 4, 30);
    let expected = discover(&mut client(subnet.clone()));
    let faulty = Faulty::new(subnet, Faults { longest_burst: Some(8), ..Faults::default() });
    let mut client = Client::new(faulty, Settings { smp_window: 64, ..Settings::default() });
    assert_eq!(discover(&mut client), expected);
    let stats = client.stats();
    assert!(stats.lost * 8 < stats.sent, "{stats:?}");
}

#[test]
fn dead_nodes_do_not_close_the_window() {
    let mut subnet = Subnet::fat_tree(2, 1, 64);
    subnet.node_ids().skip(64).take(64).for_each(|host| subnet[host].loss = 1.0);
    let mut client = Client::new(subnet, Settings { smp_window: 64, ..Settings::default() });
    assert_eq!(discover(&mut client).nodes.len(), 64 + 3);
    assert!(client.transport.now() < Duration::from_millis(2100));
}

#[test]
fn a_silent_node_is_given_up() {
    let mut client = client(managed());
    let nowhere = DrPath::new(&[1, 99]).unwrap();
    let answers = client.ask((0..200).map(|n| (n, PortInfo::get(nowhere, PortNum(n))))).unwrap();
    assert!(answers.iter().all(|answer| answer.result == Err(Failure::Timeout)));
    assert!(client.stats().sent < 20);
}

#[test]
fn a_node_that_stays_busy_is_asked_slowly_and_not_for_ever() {
    let mut client = client(Faulty::new(managed(), Faults { busy: 1.0, ..Faults::default() }));
    assert_eq!(client.ask_one(NodeInfo::get(DrPath::HERE)).unwrap(), Err(Failure::Busy));
    assert_eq!(client.stats().sent, 6);
    assert!(client.transport.now() > Duration::from_millis(500));
}

#[test]
fn smps_go_by_lid_too_and_a_refusal_is_final() {
    let subnet = managed();
    let (leaf, guid) = (Target::Lid(lid_of(&subnet, "leaf2:0")), subnet[subnet.node("leaf2")].guid);
    let mut client = client(subnet);
    assert_eq!(client.ask_one(NodeInfo::get(leaf)).unwrap().unwrap().guid, guid);
    let refused = client.ask_one(PortInfo::get(leaf, PortNum(99))).unwrap();
    assert_eq!((refused, client.stats().sent), (Err(Failure::Refused(Status::INVALID_VALUE)), 2));
}

#[test]
fn a_set_whose_reply_is_lost_is_sent_once_and_reported() {
    let mut subnet = managed();
    let (lid, port) = (lid_of(&subnet, "node02"), subnet.port("node02"));
    subnet.count(port, Counter::LinkDowned, 7);
    let mut client = client(Faulty::new(subnet, Faults { lost_replies: 1.0, ..Faults::default() }));
    let cleared = client.ask_one(PortCounters::clear(lid, port.port, Counter::all())).unwrap();
    assert_eq!((cleared, client.stats().sent), (Err(Failure::Unconfirmed), 1));

    client.transport.faults = Faults::default();
    let after = client.ask_one(PortCounters::get(lid, port.port)).unwrap().unwrap();
    assert_eq!(after.values.get(Counter::LinkDowned), Some(0));
}

#[test]
fn a_redirection_is_followed_remembered_and_renewed() {
    let mut subnet = managed();
    let (lid, node) = (lid_of(&subnet, "node02"), subnet.node("node02"));
    subnet[node].redirects_to = Some(7);
    let refusing = Settings { follow_redirections: false, ..Settings::default() };
    let refused = Client::new(subnet.clone(), refusing).ask_one(PortCounters::get(lid, PortNum(1)));
    assert_eq!(refused.unwrap(), Err(Failure::Redirected));

    let mut client = client(Recorded::new(subnet));
    client.ask_one(PortCounters::get(lid, PortNum(1))).unwrap().unwrap();
    client.ask_one(PortCounters::clear(lid, PortNum(1), Counter::all())).unwrap().unwrap();
    client.transport.inner[node].redirects_to = Some(9);
    client.ask_one(PortCounters::get(lid, PortNum(1))).unwrap().unwrap();
    let queue_pairs = Vec::from_iter(client.transport.sent.iter().map(|(_, to, _)| to.qp));
    assert_eq!(queue_pairs, [1, 7, 7, 7, 7, 7, 1, 9]);
    assert_eq!(client.redirections()[&lid].qp, 9);
}

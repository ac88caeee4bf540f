//! Requests from others, replies, and several programs on one subnet.

use std::time::Duration;

use fabric::{Detail, Discovery};
use mad::wire::*;
use mad::{Batch, Client, Event, Failure, Query, Registration, Request, RetryPolicy, Settings};
use mad::{Target, Transport};
use model::{Guid, Lid, PortNum};
use sim::{Attached, Faults, Faulty, Network, Subnet};

use crate::{cables_built, cables_found, client, managed};

const SECOND: Duration = Duration::from_secs(1);

fn manager_on(network: &Network, port: &str) -> Client<Attached> {
    client(network.attach(port, Registration::SUBNET_MANAGER))
}

fn next_request(client: &mut Client<Attached>) -> Option<mad::Incoming> {
    match client.poll(client.transport.now() + 2 * SECOND).unwrap()? {
        Event::Request(request) => Some(request),
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_port_answers_others_by_lid_and_by_directed_route_while_it_discovers() {
    let network = Network::new(managed());
    let mut manager = manager_on(&network, "node01");
    let mut asker = client(network.attach("node05", Registration::REQUESTER));
    let targets =
        [Target::Lid(network.subnet()["node01"].lid), DrPath::new(&[1, 6, 1, 1]).unwrap().into()];
    let mut asked = Batch::submit(&mut asker.engine, targets.map(|to| ((), SmInfo::get(to))));
    let info = SmInfo { guid: Guid(7), priority: 9, state: SmInfo::STANDBY, ..SmInfo::default() };

    let mut discovery = Discovery::start(&mut manager.engine, Detail::Topology);
    let found = 'walk: loop {
        while let Some(Event::Completed(completion)) = asker.poll(network.now()).unwrap() {
            assert!(asked.take(completion).is_none());
        }
        while let Some(event) = manager.poll(network.now()).unwrap() {
            match event {
                Event::Request(it) => {
                    manager.engine.reply(it.from, it.mad.response(Status::OK).carrying(&info));
                }
                Event::Completed(completion) => assert!(discovery.take(completion).is_none()),
            }
            if let Some(found) = discovery.advance(&mut manager.engine).unwrap() {
                break 'walk found;
            }
        }
        network.advance(network.now() + SECOND);
    };
    assert_eq!(cables_found(&found.fabric), cables_built(&network.subnet()));
    assert_eq!(Vec::from_iter(asked.into_answers().iter().map(|it| it.result)), [Ok(info); 2]);
}

#[test]
fn a_trap_comes_again_until_it_is_repressed() {
    let network = Network::new(managed());
    let mut manager = manager_on(&network, "node01");
    let (port, leaf) = {
        let subnet = network.subnet();
        (subnet.port("leaf2:1"), subnet["leaf2:0"].lid)
    };
    network.subnet().unplug(port);

    let (first, again) = (next_request(&mut manager).unwrap(), next_request(&mut manager).unwrap());
    assert_eq!(first, again);
    let notice: Notice = first.mad.attribute();
    assert_eq!((notice.trap, notice.lid(), first.from.lid), (128, Some(leaf), leaf));
    manager.engine.reply(again.from, again.mad.response(Status::OK));
    assert_eq!(next_request(&mut manager), None);

    let info = manager.ask_one(SwitchInfo::get(leaf)).unwrap().unwrap();
    for (written, is_still_set) in [(info.unchanged(), true), (info, false)] {
        let after = manager.ask_one(Query::smp_set(leaf, 0_u8, &written)).unwrap().unwrap();
        assert_eq!(
            after,
            SwitchInfo { as_read: after.as_read, port_state_change: is_still_set, ..info }
        );
    }
}

#[test]
fn a_request_that_comes_during_a_blocking_call_is_kept() {
    let network = Network::new(managed());
    let mut manager = manager_on(&network, "node01");
    manager.transport.claim_as_manager().unwrap();
    fabric::discover(&mut manager, Detail::Topology).unwrap();
    assert_eq!(next_request(&mut manager).unwrap().mad.attribute::<Notice>().trap, 144);
}

#[test]
fn a_reply_of_any_length_arrives_whole() {
    let network = Network::new(managed());
    let mut manager = manager_on(&network, "node01");
    let mut host = client(network.attach("node05", &[Registration::administration(&[])]));
    let query = Mad::new(&Header::new(Class::Administration, Method::GetTable));
    for length in [0, 5000] {
        let id = host.engine.submit(Request::new(network.subnet()["node01"].lid.into(), &query));
        host.flush().unwrap();

        let request = next_request(&mut manager).unwrap();
        let (mut table, records) = (request.mad.response(Status::OK), vec![0xab; length]);
        table.set(&RmppHeader::whole_message());
        table.set_payload(&records);
        manager.engine.reply(request.from, table);
        manager.flush().unwrap();

        let event = host.poll(network.now() + SECOND).unwrap();
        let Some(Event::Completed(done)) = event else { panic!("{event:?}") };
        assert_eq!((done.id, done.result.unwrap().payload()), (id, &records[..]));
    }
}

#[test]
fn each_request_has_its_own_retry_policy() {
    let mut client =
        client(Faulty::new(managed(), Faults { lost_replies: 1.0, ..Faults::default() }));
    let get = NodeInfo::get(DrPath::HERE).with_retry(RetryPolicy::waiting(&[1, 1]));
    assert_eq!((client.ask_one(get).unwrap(), client.stats().sent), (Err(Failure::Timeout), 2));
    let set = Query::smp_set(DrPath::HERE, 0_u8, &PKeyBlock::default());
    let result = client.ask_one(set.with_retry(RetryPolicy::REPEAT)).unwrap();
    assert_eq!((result, client.stats().sent), (Err(Failure::Unconfirmed), 2 + 6));
}

#[test]
fn a_slow_node_with_a_short_queue_is_never_overrun() {
    let mut subnet = managed();
    let leaf = subnet.node("leaf1");
    (subnet[leaf].delay, subnet[leaf].queue_length) = (Duration::from_millis(5), Some(1));
    let mut client = Client::new(subnet, Settings { smp_window: 64, ..Settings::default() });
    let to = DrPath::new(&[1]).unwrap();
    client.ask((0..20).map(|n| (n, NodeInfo::get(to)))).unwrap();
    assert_eq!((client.stats().lost, client.transport.now().as_millis()), (0, 100));

    client.transport[leaf].queue_length = Some(0);
    client.ask((0..2).map(|n| (n, NodeInfo::get(to)))).unwrap();
    assert_eq!(client.stats().lost, 1);
}

#[test]
fn a_port_answers_to_each_lid_of_its_lmc() {
    let mut subnet = Subnet::fat_tree(2, 2, 2);
    subnet["node03"].lmc = 2;
    subnet.start_manager();
    let (base, guid) = (subnet["node03"].lid, subnet[subnet.node("node03")].guid);
    let mut client = client(subnet);
    let answers = client.ask((0..5).map(|n| (n, NodeInfo::get(Lid(base.0 + n))))).unwrap();
    let is_it = answers.iter().map(|answer| answer.result.is_ok_and(|info| info.guid == guid));
    assert_eq!(Vec::from_iter(is_it), [true, true, true, true, false]);
    assert_eq!(client.ask_one(PortInfo::get(base, PortNum(1))).unwrap().unwrap().lmc, 2);
}

#[test]
fn a_written_forwarding_table_carries_mads() {
    let subnet = managed();
    let lid = subnet["node02"].lid;
    let (mut client, leaf) = (client(subnet), DrPath::new(&[1]).unwrap());
    let mut block = client.ask_one(ForwardingBlock::get(leaf, 0)).unwrap().unwrap();
    block.ports[usize::from(lid.0)] = ForwardingBlock::NO_ROUTE;
    client.ask_one(NodeInfo::get(lid)).unwrap().unwrap();
    client.ask_one(Query::smp_set(leaf, 0_u8, &block)).unwrap().unwrap();
    assert_eq!(client.ask_one(NodeInfo::get(lid)).unwrap(), Err(Failure::Timeout));
}

//! What the SA does that osmtest does not try.

use std::time::Duration;

use ibscope_sm::Command;
use import::fabric::partitions_conf;
use mad::wire::{
    Attribute, Class, Gid, Header, InformInfo, McMemberRecord, Method, Notice, PathRecord,
    SaHeader, ServiceRecord, Status,
};
use mad::{Address, Arrival, Mad, Registration, Transport};
use model::Lid;

use crate::world::{SECOND, World};

const BROADCAST: Gid = Gid(0xff12_401b_ffff_0000_0000_0000_ffff_ffff);
const TO_JOIN: u64 = 0x1_0083;
const TO_CREATE: u64 = 0x1_30c7;

fn request<A: Attribute>(method: Method, component_mask: u64, record: &A) -> Mad {
    let header = Header { attribute: A::ID, ..Header::new(Class::Administration, method) };
    let mut mad = Mad::new(&header).carrying(record);
    mad.set(&SaHeader { component_mask, ..SaHeader::default() });
    mad
}

impl World {
    fn gid(&self, host: &str) -> Gid {
        let subnet = self.network.subnet();
        Gid::new(Gid::LINK_LOCAL_PREFIX, subnet[subnet.node(host)].guid)
    }

    /// The host's port stays open until the next question.
    fn ask(&mut self, host: &str, request: &Mad) -> Option<Mad> {
        self.clients.clear();
        let mut port =
            self.network.attach(host, &[Registration::administration(&[Method::Report])]);
        let to = Address::general_agent(self.network.subnet()[host].sm_lid);
        port.send(&to, request, Duration::ZERO).unwrap();
        self.clients.push((port, Vec::new()));
        self.wait(Duration::from_millis(1), |world| !world.clients[0].1.is_empty());
        match self.clients[0].1.pop() {
            Some(Arrival::Reply(reply)) => Some(reply),
            _ => None,
        }
    }

    fn path(&mut self, from: &str, to: &str) -> Result<PathRecord, Status> {
        let record =
            PathRecord { sgid: self.gid(from), dgid: self.gid(to), paths: 1, ..Default::default() };
        answer(self.ask(from, &request(Method::Get, 0x100c, &record)))
    }

    fn join(&mut self, host: &str, mgid: Gid, mask: u64) -> Result<McMemberRecord, Status> {
        let port_gid = self.gid(host);
        let record = McMemberRecord {
            mgid,
            port_gid,
            p_key: 0xffff,
            q_key: 0xb1b,
            join_state: 1,
            ..Default::default()
        };
        answer(self.ask(host, &request(Method::Set, mask, &record)))
    }
}

fn answer<A: Attribute>(reply: Option<Mad>) -> Result<A, Status> {
    let reply = reply.expect("a reply");
    if reply.header().status == Status::OK {
        Ok(reply.attribute())
    } else {
        Err(reply.header().status)
    }
}

#[test]
fn a_path_has_the_rate_of_its_slowest_cable_and_needs_a_shared_partition() {
    let mut world = World::tree();
    for port in ["leaf2:3", "leaf2:4"] {
        let subnet = &mut *world.network.subnet();
        subnet[port].cable_carries = Some("4xEDR".parse().unwrap());
        subnet.retrain(subnet.port(port));
    }
    world.start("node01", 0);
    world.settle();
    let rates = ["node04", "node06"].map(|to| world.path("node05", to).unwrap().rate.code);
    assert_eq!(rates, [16, 17]);
    let rule = format!(
        "a=0x11,sl=2: {}=full, {};",
        world.gid("node05").guid(),
        world.gid("node04").guid()
    );
    world.command("node01", Command::Partitions(partitions_conf::read(rule.as_bytes()).unwrap()));
    assert_eq!(
        world.path("node05", "node04").map(|it| (it.p_key, it.service_level)),
        Ok((0x8011, 2))
    );
    assert_eq!(world.path("node05", "node06"), Err(Status::NO_RECORDS));
}

#[test]
fn it_answers_during_a_sweep() {
    let mut world = World::managed();
    let spine = world.network.subnet().node("spine2");
    world.network.subnet()[spine].delay = Duration::from_millis(50);
    world.sweeps("node01");
    world.manager("node01").command(Command::Resweep);
    assert!(world.path("node02", "node08").is_ok() && world.sweeps("node01").is_empty());
    world.pass(5 * SECOND);
    assert_eq!(world.sweeps("node01")[0].cause, "`resweep`");
}

#[test]
fn solicited_node_groups_share_an_mlid_and_one_port_cannot_use_up_the_rest() {
    let mut world = World::managed();
    assert_eq!(world.join("node02", BROADCAST, TO_JOIN).unwrap().mlid, 0xc000);
    let solicited = |n: u128| Gid(0xff12_601b_ffff_0000_0000_0001_ff00_0000 + n);
    let mlids = [1, 2, 3].map(|n| world.join("node02", solicited(n), TO_CREATE).unwrap().mlid);
    assert_eq!(mlids, [0xc001; 3]);
    let other = |n: u128| Gid(0xff15 << 112 | n);
    let refusal = (1..1000).find_map(|n| world.join("node02", other(n), TO_CREATE).err());
    assert_eq!(refusal, Some(Status::NO_RESOURCES));
    assert!(world.join("node03", other(5000), TO_CREATE).is_ok());
    world.unplug("node02");
    world.pass(SECOND);
    assert_eq!(world.status("node01").multicast_groups, 2);
}

#[test]
fn a_subscriber_is_told_of_a_port_that_leaves() {
    let mut world = World::managed();
    let any = InformInfo {
        first_lid: Lid(0xffff),
        is_generic: 1,
        subscribe: 1,
        kind: 0xffff,
        producer: 0xff_ffff,
        ..Default::default()
    };
    answer::<InformInfo>(
        world.ask("node03", &request(Method::Set, 0, &InformInfo { trap: 65, qp: 1, ..any })),
    )
    .unwrap();
    world.unplug("node07");
    world.pass(Duration::from_millis(50));
    let [Arrival::Request(report)] = &world.clients[0].1[..] else {
        panic!("{:?}", world.clients[0].1)
    };
    let notice: Notice = report.mad.attribute();
    assert_eq!(
        (notice.trap, &notice.details.0[6..22]),
        (65, &world.gid("node07").0.to_be_bytes()[..])
    );
}

#[test]
fn whatever_a_host_sends_it_gets_an_answer_and_the_subnet_stays_sound() {
    let (mut world, mut rng) = (World::managed(), fastrand::Rng::with_seed(1));
    let gid = world.gid("node03");
    let mut samples = vec![
        request(
            Method::Get,
            0x340c,
            &PathRecord { sgid: gid, dgid: gid, p_key: 0xffff, ..Default::default() },
        ),
        request(
            Method::Set,
            TO_CREATE,
            &McMemberRecord {
                mgid: BROADCAST,
                port_gid: gid,
                p_key: 0xffff,
                q_key: 0xb1b,
                join_state: 1,
                ..Default::default()
            },
        ),
        request(
            Method::Set,
            0x17,
            &ServiceRecord { gid, p_key: 0xffff, lease: 1, ..Default::default() },
        ),
        request(Method::Set, 0, &InformInfo { subscribe: 1, ..Default::default() }),
    ];
    for attribute in (0x11..=0x3a).chain([0x01, 0xf3]) {
        samples.push(Mad::new(&Header {
            attribute,
            ..Header::new(Class::Administration, Method::GetTable)
        }));
    }
    let methods = Registration::SUBNET_MANAGER.last().unwrap().methods;
    for _ in 0..20_000 {
        let among = if rng.bool() { 4 } else { samples.len() };
        let mut mad = samples[rng.usize(..among)].clone();
        if rng.bool() {
            mad.set(&Header { method: methods[rng.usize(..methods.len())], ..mad.header() });
        }
        // From the mask on: a wrong SM_Key gets no answer.
        for _ in 0..rng.u8(..6) {
            let end = [56, 120, 256][rng.usize(..3)];
            mad.bytes_mut()[rng.usize(48..end)] = [0, 1, 0xff, rng.u8(..)][rng.usize(..4)];
        }
        assert!(world.ask("node03", &mad).is_some(), "{mad:?}");
    }
    world.settle();
}

proptest::proptest! {
    #![proptest_config(lab::seeded(2000))]

    #[test]
    fn any_partitions_file_is_read_or_refused_with_its_line(
        words in proptest::collection::vec(
            "Default|blue|=|=0x11|=0x7fff|,|:|;|\n|#|ALL|SELF|=full|=both|ipoib|indx0|mtu=5|sl=99|scope=5|0x2c90300000030|mgid=ff12::1|\\PC",
            0..24,
        )
    ) {
        let text = format!("a=0x5, ipoib : ALL{}", words.concat());
        match partitions_conf::read(text.as_bytes()) {
            Ok(rules) => assert!(rules.iter().all(|rule| (1..=0x7fff).contains(&rule.key))),
            Err(bad) => assert!((1..=text.lines().count()).contains(&bad.line), "{bad}"),
        }
    }
}

//! Bringing a subnet up, and taking one over.

use ibscope_sm::{Command, Config, Mode, Refusal};
use import::fabric::{partitions_conf, sm_conf};
use mad::MKey;
use mad::wire::{Attribute, ForwardingBlock, PortInfo};
use model::{PortNum, PortState};
use schema::sm::Tables;
use sim::Subnet;

use crate::world::{SECOND, World};

fn left_by_another_manager(mut subnet: Subnet) -> World {
    subnet.start_manager();
    subnet.stop_managers();
    World::new(subnet)
}

fn with_keys(keys: &str) -> Config {
    Config {
        keys: sm_conf::read(keys.as_bytes()).unwrap(),
        has_keys: true,
        ..Config::new(Mode::Stay)
    }
}

#[test]
fn a_dry_run_sends_no_set_and_counts_what_a_real_one_changes() {
    let mut world = World::tree();
    let dry = world.run("node01", Config::new(Mode::DryRun)).unwrap().changes;
    assert!(world.sets("node01").is_empty() && world.disks["node01"].borrow().is_empty());
    assert_eq!(dry.lids_given, 14);
    assert_eq!(world.run("node01", Config::new(Mode::Once)).unwrap().changes, dry);
    assert_eq!(world.fault(), None);
}

#[test]
fn a_settled_subnet_gets_no_sets_and_a_restart_writes_no_table() {
    let mut world = World::managed();
    world.sets("node01");
    world.pass(60 * SECOND);
    assert_eq!(world.sets("node01"), []);
    let lids = world.lids();
    world.start("node01", 0);
    world.settle();
    assert!(world.sets("node01").iter().all(|set| set.header().attribute != ForwardingBlock::ID));
    assert_eq!(world.lids(), lids);
    assert_eq!(world.network.subnet()["node05"].reregistrations, 2);
}

#[test]
fn taking_over_keeps_lids_links_and_sound_tables_until_reroute() {
    let mut world = left_by_another_manager(Subnet::fat_tree(4, 2, 2));
    let before = (world.lids(), world.tables());
    world.start("node05", 0);
    let is_down = |world: &mut World| {
        let subnet = world.network.subnet();
        subnet
            .ports()
            .any(|id| subnet[id].peer().is_some() && subnet[id].state != PortState::Active)
    };
    assert!(!world.wait(30 * SECOND, is_down));
    assert_eq!((world.fault(), (world.lids(), world.tables())), (None, before));
    assert_eq!(world.sweeps("node05")[0].changes.tables, Some(Tables::Kept));
    world.command("node05", Command::Reroute);
    assert_eq!(world.sweeps("node05")[0].changes.tables, Some(Tables::Computed));
    assert_eq!(world.fault(), None);
}

#[test]
fn a_running_ndr_subnet_or_one_with_unknown_partitions_needs_force() {
    let (mut ndr, mut divided) = (Subnet::fat_tree(2, 1, 2), Subnet::fat_tree(2, 1, 2));
    let spine = ndr.node("spine1");
    ndr[spine].device_id = 0xd2f2;
    divided["node03"].p_keys[0].keys[1] = 0x8011;
    for (subnet, reason) in [(ndr, "NDR"), (divided, "would lose a partition")] {
        let mut world = left_by_another_manager(subnet);
        let refusal = world.run("node01", Config::new(Mode::Once)).unwrap_err();
        assert!(
            matches!(&refusal, Refusal::NeedsForce(why) if why[0].contains(reason)),
            "{refusal}"
        );
        assert_eq!(world.sets("node01"), []);
        world.run("node01", Config { force: true, ..Config::new(Mode::Once) }).unwrap();
    }
}

#[test]
fn a_bad_node_is_a_finding_and_the_rest_comes_up() {
    type Damage = fn(&mut Subnet);
    let damages: [(Damage, &str); 3] = [
        (
            |it| {
                let id = it.node("node04");
                it[id].loss = 1.0
            },
            "node.unreachable",
        ),
        (
            |it| {
                let id = it.node("node04");
                it[id].refuses = Some(PortInfo::ID)
            },
            "sm.not-set-up",
        ),
        (
            |it| {
                let ids = ["node04", "node02"].map(|name| it.node(name));
                it[ids[0]].guid = it[ids[1]].guid
            },
            "fabric.duplicate-guid",
        ),
    ];
    for (damage, id) in damages {
        let mut subnet = Subnet::fat_tree(4, 2, 2);
        damage(&mut subnet);
        let mut world = World::new(subnet);
        let findings = world.run("node01", Config::new(Mode::Once)).unwrap().findings();
        assert_eq!(Vec::from_iter(findings.iter().map(|it| it.id)), [id]);
        world.unplug("node04");
        assert_eq!(world.fault(), None, "{id}");
    }
}

#[test]
fn opensms_keys_reach_the_ports() {
    let mut world = World::tree();
    let mut config =
        with_keys("lmc 2\nqos TRUE\nqos_sl2vl 3,2,1\nm_key_protection_level 2\nforce_link_speed 0");
    config.mad.m_key = MKey::new(0x1234);
    world.start_with("node01", config);
    world.settle();
    let subnet = world.network.subnet();
    assert_eq!((subnet["node07"].lmc, subnet["node07"].lid.0 % 4), (2, 0));
    assert!(subnet.node_ids().all(|id| subnet[id].m_key == Some(MKey::new(0x1234))));
    assert_eq!(
        subnet[subnet.node("leaf2")].sl_to_vl[&(PortNum(1), PortNum(3))].lanes[..4],
        [3, 2, 1, 0]
    );
}

#[test]
fn new_partitions_reach_hosts_and_their_switch_ports_and_keep_indexes() {
    let mut world = World::managed();
    let guid = {
        let subnet = world.network.subnet();
        subnet[subnet.node("node03")].guid
    };
    for (rules, keys) in [
        (format!("a=0x11: {guid}; b=0x22: {guid}=full;"), [0x7fff, 0x11, 0x8022]),
        (format!("b=0x22: {guid};"), [0x7fff, 0, 0x22]),
    ] {
        world.command(
            "node01",
            Command::Partitions(partitions_conf::read(rules.as_bytes()).unwrap()),
        );
        let subnet = world.network.subnet();
        for port in ["node03", "leaf2:1"] {
            assert_eq!(subnet[port].p_keys[0].keys[..3], keys, "{port}");
        }
        assert!(subnet["leaf2:1"].settings.enforces_partitions_inbound);
    }
}

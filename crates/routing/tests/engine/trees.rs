//! How well fat trees and real fabrics are balanced, and how little a repair changes.

use std::collections::BTreeSet;

use itertools::Itertools;
use lab::ibsim::{CUTS_OF_648, CUTS_OF_2000};
use model::fabric::PortId;
use model::{Fabric, LinkWidth};

use crate::checker::{Fate, lids, send};
use crate::fabrics::{self, add_host, fat_tree, node, port, unplug, without};
use crate::{compute, judge, repair, tables};

#[track_caller]
fn assert_busiest(fabric: &Fabric, most: u64) {
    let verdict = judge(&compute(fabric), fabric);
    assert!(verdict.is_sound() && verdict.unreachable_all == 0);
    println!(
        "busiest {} of {most}, longest {}, detours {}",
        verdict.busiest, verdict.longest, verdict.detours
    );
    assert!(verdict.busiest <= most, "{} routes on a cable, not {most}", verdict.busiest);
}

#[test]
fn whole_and_damaged_trees_are_near_their_floor() {
    let (small, large) = (fat_tree(2, 36), fat_tree(3, 20));
    assert_busiest(&small, 630);
    assert_busiest(&without(&small, CUTS_OF_648), 720);
    assert_busiest(&large, 1990);
    assert_busiest(&without(&large, CUTS_OF_2000), 2650);
}

#[test]
fn a_torus_is_balanced_on_one_vl() {
    assert_busiest(&fabrics::read(&lab::ibsim::torus(6, 2)), 330);
}

#[test]
fn colorado_is_balanced() {
    let path = lab::need!(lab::capture("ibnetdiscover/colorado-qdr-2014.topo"));
    assert_busiest(&fabrics::read(&std::fs::read_to_string(path).unwrap()), 2900);
}

#[test]
fn dgx_is_balanced() {
    let path = lab::need!(lab::capture("ibnetdiscover/dgx-ndr-2025.topo"));
    assert_busiest(&fabrics::read(&std::fs::read_to_string(path).unwrap()), 780);
}

#[test]
fn hosts_on_spines_and_missing_switches_keep_a_tree_balanced() {
    let mut fabric = fat_tree(2, 36);
    for spine in ["S0", "S5", "S5", "S11"] {
        let spine = node(&fabric, spine);
        add_host(&mut fabric, spine);
    }
    fabrics::give_lids(&mut fabric, 0);
    // Each leaf sends 18 × 634 routes over 18 cables.
    assert_busiest(&fabric, 634 * 105 / 100);
    let spine = (1..=36).map(|port| format!("S7:{port}"));
    let hosts = (1..=7).map(|port| format!("L3:{port} L20:{}", 2 * port));
    let less = without(&fabric, &spine.chain(hosts).join(" "));
    let verdict = judge(&compute(&less), &less);
    assert!(verdict.is_sound());
    assert!(verdict.busiest <= 18 * 620 / 17 * 105 / 100, "{}", verdict.busiest);
}

#[test]
fn a_slow_cable_carries_routes_in_proportion() {
    let mut fabric = fat_tree(2, 16);
    let slow = port(&fabric, "L3:10");
    fabric.port_mut(slow).width = Some(LinkWidth::X1);
    let verdict = judge(&compute(&fabric), &fabric);
    for (id, routes) in verdict.loads {
        let is_slow = id == slow || fabric[id].peer == Some(slow);
        // The leaf's 960 routes have 7¼ cables.
        assert!(
            routes * if is_slow { 4 } else { 1 } <= 145,
            "{routes} on {}",
            fabric.port_name(id)
        );
    }
}

fn exits(fabric: &Fabric, tables: &crate::checker::Tables, from: PortId, lid: u16) -> Vec<PortId> {
    match send(fabric, tables, fabric[from].peer.unwrap().node, lid) {
        Fate::Arrives(_, exits) => exits,
        other => panic!("{other:?}"),
    }
}

#[test]
fn shifts_among_hosts_in_leaf_order_share_no_cable() {
    for fabric in [fat_tree(2, 12), fat_tree(3, 8)] {
        let routes = compute(&fabric);
        let (tables, hosts) = (tables(&routes, &fabric), routes.host_order());
        let by_name = fabric.ports().filter(|(id, _)| !fabric[id.node].is_switch());
        let by_name = by_name.map(|(id, _)| id).sorted_by_key(|id| fabric[id.node].guid);
        assert_eq!(hosts, Vec::from_iter(by_name));
        for shift in 1..hosts.len() {
            let pairs = hosts.iter().zip(hosts.iter().cycle().skip(shift));
            let mut used = pairs
                .flat_map(|(from, to)| exits(&fabric, &tables, *from, lids(&fabric, *to).start));
            assert!(used.all_unique(), "shift {shift}");
        }
    }
}

#[test]
fn the_lids_of_a_host_take_different_ways() {
    for mut fabric in [fat_tree(2, 8), without(&fat_tree(2, 12), "L1:8 L4:9"), fat_tree(3, 8)] {
        fabrics::give_lids(&mut fabric, 2);
        let routes = compute(&fabric);
        let (tables, hosts) = (tables(&routes, &fabric), routes.host_order());
        for (from, to) in hosts.iter().cartesian_product(&hosts) {
            let ways = lids(&fabric, *to).map(|lid| exits(&fabric, &tables, *from, lid));
            let ways = BTreeSet::from_iter(ways);
            assert!(ways.len() == 4 || ways.iter().all(|way| way.len() == 1), "{ways:?}");
        }
    }
}

#[test]
fn a_lost_cable_changes_few_entries_and_keeps_the_balance() {
    let whole = fat_tree(3, 20);
    let routes = compute(&whole);
    for cable in ["L7_3:12", "L7_3:11", "L0_0:11", "L0_0:12", "L19_9:20", "A0_0:11", "A4_5:17"] {
        let (fabric, mut routes) = (without(&whole, cable), routes.clone());
        let changed = repair(&mut routes, &fabric).changed;
        let (repaired, fresh) = (judge(&routes, &fabric), judge(&compute(&fabric), &fabric));
        assert!(repaired.is_sound() && repaired.unreachable_all == 0);
        println!("{cable}: {changed} entries, {} against {}", repaired.busiest, fresh.busiest);
        let back = repair(&mut routes, &whole).changed;
        assert!(changed <= 439 || cable != "L7_3:12", "{changed}");
        assert!(repaired.busiest * 100 <= fresh.busiest * 115);
        println!("   back: {back} entries, {}", judge(&routes, &whole).busiest);
    }
}

#[test]
fn a_host_that_leaves_or_comes_changes_only_its_own_entries() {
    let whole = fat_tree(2, 12);
    let (mut routes, mut fabric) = (compute(&whole), whole.clone());
    unplug(&mut fabric, port(&whole, "L7:3"));
    assert_eq!(repair(&mut routes, &fabric).changed, 18);
    assert_eq!(repair(&mut routes, &whole).changed, 18);
    assert_eq!(judge(&routes, &whole).busiest, 66);
}

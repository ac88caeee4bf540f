//! The search among simulated hosts.

use std::collections::BTreeSet;
use std::sync::Mutex;

use fastrand::Rng;
use ibscope_measure::{Hosts, Options, Simulated};
use model::survey::{Survey, TestedPort};
use model::{Fabric, Gbps, Host};

fn hosts(count: usize) -> Vec<Host> {
    let host = |n: usize| {
        let ibstat = format!(
            "CA 'mlx5_0'\n\tPort 1:\n\t\tState: Active\n\t\tPhysical state: LinkUp\n\t\tRate: 200\n\
             \t\tPort GUID: {:#018x}\n\t\tLink layer: InfiniBand\n",
            0x0002_c903_0000_0001 + 2 * n as u64
        );
        Host {
            name: Some(format!("n{n}").into()),
            ..import::read(ibstat.as_bytes()).unwrap().hosts.remove(0)
        }
    };
    (0..count).map(host).collect()
}

fn number(port: &TestedPort) -> usize {
    port.name.host[1..].parse().unwrap()
}

fn survey(
    all: &[Host],
    topology: Option<&Fabric>,
    rate: impl Fn(usize, usize) -> f64 + Sync,
) -> Survey {
    let names = Hosts::parse(&[format!("n[0-{}]", all.len() - 1)]).unwrap();
    let options = Options::default();
    let rate = |from: &TestedPort, to: &TestedPort| Some(Gbps(rate(number(from), number(to))));
    let cluster = Simulated::new(all, &names, &options, rate);
    ibscope_measure::run(&cluster, &names, topology, &options, &()).unwrap().surveys.remove(0)
}

fn named(survey: &Survey) -> BTreeSet<(usize, [bool; 2])> {
    survey
        .slow_ports
        .iter()
        .map(|it| (it.port.host[1..].parse().unwrap(), [it.sending, it.receiving]))
        .collect()
}

#[test]
fn among_a_thousand_noisy_hosts_every_slow_one_is_named_and_no_other() {
    let all = hosts(1000);
    for seed in 0..12 {
        let mut rng = Rng::with_seed(seed);
        // What each host can send, and receive, as a share of a good one's rate.
        let mut shares = vec![[1.0_f64; 2]; all.len()];
        for _ in 0..[0, 1, 20, 50][seed as usize % 4] {
            let share = 0.1 + 0.7 * rng.f64();
            shares[rng.usize(..all.len())] =
                [[share, share], [share, 1.0], [1.0, share]][rng.usize(..3)];
        }
        // Each test is off by up to 3%, and one in fifty is disturbed and loses up to half.
        let noise = Mutex::new(Vec::from_iter(all.iter().map(|_| rng.fork())));
        let found = survey(&all, None, |from, to| {
            let rng = &mut noise.lock().unwrap()[from];
            let disturbance = if rng.u8(..50) == 0 { 1.0 - 0.5 * rng.f64() } else { 1.0 };
            195.0 * shares[from][0].min(shares[to][1]) * (0.97 + 0.06 * rng.f64()) * disturbance
        });
        let slow = shares.iter().map(|it| it.map(|share| share < 1.0)).enumerate();
        assert_eq!(
            named(&found),
            slow.filter(|(_, ways)| ways.contains(&true)).collect(),
            "seed {seed}"
        );
        assert!(found.rounds <= 5 && found.slow_paths.is_empty());
    }
}

#[test]
fn among_a_few_hosts_scatter_is_not_taken_for_a_slow_host() {
    for count in [3, 4, 6, 8] {
        let all = hosts(count);
        // Each test loses up to `noise`, and n2 sends at `share` of the rate.
        let runs = |noise: f64, share: f64| {
            Vec::from_iter((0..300).map(|seed| {
                let mut rng = Rng::with_seed(seed);
                let rngs = Mutex::new(Vec::from_iter(all.iter().map(|_| rng.fork())));
                named(&survey(&all, None, |from, _| {
                    let best = if from == 2 { 195.0 * share } else { 195.0 };
                    best * (1.0 - noise * rngs.lock().unwrap()[from].f64())
                }))
            }))
        };
        let false_alarms = |noise| runs(noise, 1.0).iter().filter(|it| !it.is_empty()).count();
        let found = runs(0.06, 0.8).iter().filter(|it| **it == [(2, [true, false])].into()).count();
        let alarms = [false_alarms(0.25), false_alarms(0.5)];
        assert!(alarms[0] <= 3 && alarms[1] <= 12 && found >= 297, "{count}: {alarms:?} {found}");
    }
}

/// 32 hosts, 4 to a leaf.
fn tree() -> Fabric {
    let mut fabric =
        import::read(lab::ibsim::fat_tree(2, 8, "4xHDR").as_bytes()).unwrap().fabric.unwrap();
    for node in fabric.nodes.iter_mut().filter(|node| !node.is_switch()) {
        node.ports[0].guid = node.guid.map(|guid| model::Guid(guid.0 + 1));
    }
    fabric
}

#[test]
fn with_a_topology_a_slow_uplink_is_blamed_on_the_fabric_and_a_slow_host_on_itself() {
    let found = survey(&hosts(32), Some(&tree()), |from, to| match (from / 4, to / 4) {
        _ if from == 21 => 90.0,
        (2, leaf) if leaf != 2 => 50.0,
        _ => 195.0,
    });
    assert!(
        found.tests.iter().filter(|test| test.round == 1).all(|test| test.gbps != Some(Gbps(50.0)))
    );
    assert_eq!(named(&found), [(21, [true, false])].into());
    let senders = Vec::from_iter(
        found.slow_paths.iter().map(|path| path.from.host[1..].parse::<usize>().unwrap() / 4),
    );
    assert_eq!(senders, [2]);
}

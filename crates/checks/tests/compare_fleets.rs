//! `compare` on seeded fleets, where the cause is known.

use fastrand::Rng;
use ibscope_checks::compare::{Comparison, Profile};
use model::host::{HostPort, Iommu, Memlock, RdmaDevice};
use model::pci::{Aspm, Generation, PacketSize, PciDevice, PcieLink};
use model::{CpuSet, Gbps, Host, PortNum, PortState, Text};
use schema::compare::Verdict;

type Set = fn(&mut Host, usize);

/// Each parameter, how many values it can take, and how to give it one.
const KNOBS: [(&str, usize, Set); 22] = [
    ("pcie.width", 3, |h, n| h.pci[0].link.as_mut().unwrap().lanes = [16, 8, 4][n]),
    ("pcie.speed", 2, |h, n| {
        h.pci[0].link.as_mut().unwrap().generation = [Generation::Gen4, Generation::Gen3][n];
    }),
    ("pcie.max_payload", 3, |h, n| h.pci[0].max_payload = PacketSize::from_code(2 - n as u32)),
    ("pcie.max_read_request", 4, |h, n| {
        h.pci[0].max_read_request = PacketSize::from_code(n as u32)
    }),
    ("pcie.relaxed_ordering", 2, |h, n| h.pci[0].relaxed_ordering = Some(n == 0)),
    ("pcie.extended_tags", 2, |h, n| h.pci[0].extended_tags = Some(n == 0)),
    ("pcie.aspm", 3, |h, n| h.pci[0].aspm = Some([Aspm::Off, Aspm::L1, Aspm::L0s][n])),
    ("adapter.numa_node", 4, |h, n| h.pci[0].numa_node = Some(n as u32)),
    ("port.rate", 2, |h, n| port(h).nominal_rate = Some(Gbps([200.0, 100.0][n]))),
    ("port.mtu", 2, |h, n| port(h).mtu = Some(4096 >> n)),
    ("adapter.firmware", 8, |h, n| device(h).firmware = text(n)),
    ("adapter.board_id", 4, |h, n| device(h).board_id = text(n)),
    ("adapter.driver_version", 5, |h, n| device(h).driver_version = text(n)),
    ("host.iommu", 3, |h, n| {
        h.system.iommu = Some([Iommu::Off, Iommu::Passthrough, Iommu::Translating][n]);
    }),
    ("host.memlock", 3, |h, n| h.system.memlock = Some(Memlock::Bytes(65_536 << n))),
    ("host.governor", 3, |h, n| {
        h.system.governors = Some([(text(n).unwrap(), CpuSet::default())].into());
    }),
    ("host.kernel", 8, |h, n| h.system.kernel = text(n)),
    ("host.bios", 8, |h, n| h.system.bios = text(n)),
    ("host.board", 5, |h, n| h.system.board = text(n)),
    ("host.product", 4, |h, n| h.system.product = text(n)),
    ("host.cpu", 5, |h, n| h.system.cpu = text(n)),
    ("host.virtual", 2, |h, n| h.system.virtual_machine = Some(n == 1)),
];

fn text(number: usize) -> Option<Text> {
    Some(format!("v{number}").into())
}

fn device(host: &mut Host) -> &mut RdmaDevice {
    host.devices.get_mut("mlx5_0").unwrap()
}

fn port(host: &mut Host) -> &mut HostPort {
    device(host).ports.get_mut(&PortNum(1)).unwrap()
}

/// A host on which every knob is set at random, and then these as given.
fn host(rng: &mut Rng, given: &[(usize, usize)]) -> Profile {
    let pci = "0000:3b:00.0".parse().ok();
    let link = PcieLink::new(Generation::Gen4, 16);
    let active = HostPort { state: Some(PortState::Active), ..HostPort::default() };
    let device = RdmaDevice { pci, ports: [(PortNum(1), active)].into(), ..RdmaDevice::default() };
    let mut host = Host {
        pci: vec![PciDevice { address: pci, class: Some(0x0207), link, ..PciDevice::default() }],
        devices: [("mlx5_0".into(), device)].into(),
        ..Host::default()
    };
    KNOBS.iter().for_each(|(_, values, set)| set(&mut host, rng.usize(..*values)));
    given.iter().for_each(|(knob, value)| KNOBS[*knob].2(&mut host, *value));
    Profile::of(format!("node{}", rng.u32(..)), &host)
}

fn knob(id: &str) -> usize {
    KNOBS.iter().position(|(known, ..)| *known == id).unwrap()
}

fn compare(hosts: Vec<(bool, Profile)>) -> Comparison {
    let group = |slow| Vec::from_iter(hosts.iter().filter(|h| h.0 == slow).map(|h| h.1.clone()));
    Comparison::of_groups(&group(false), &group(true))
}

#[test]
fn a_planted_cause_ranks_first_though_some_hosts_are_in_the_wrong_group() {
    let found = (0..200).filter(|seed| {
        let rng = &mut Rng::with_seed(*seed);
        let (cause, slow) = (rng.usize(..KNOBS.len()), rng.usize(5..=20));
        let harmful = KNOBS[cause].1 - 1;
        let mut hosts = Vec::from_iter((0..100).map(|n| {
            let value = if n < slow { harmful } else { rng.usize(..harmful) };
            (n < slow, host(rng, &[(cause, value)]))
        }));
        rng.shuffle(&mut hosts);
        hosts[..5].iter_mut().for_each(|(is_slow, _)| *is_slow ^= true);
        compare(hosts).differences.first().is_some_and(|first| first.parameter == KNOBS[cause].0)
    });
    let found = found.count();
    println!("the cause ranks first in {found} of 200 fleets");
    assert!(found >= 190, "{found} of 200");
}

#[test]
fn a_cause_is_seldom_claimed_where_there_is_none() {
    let rng = &mut Rng::with_seed(1);
    let mut pool = Vec::from_iter((0..5000).map(|_| host(rng, &[])));
    let claims = (0..1000).filter(|_| {
        rng.shuffle(&mut pool);
        let (bad, good) = pool[..100].split_at(rng.usize(5..=20));
        let comparison = Comparison::of_groups(good, bad);
        assert_eq!(
            comparison.differences.is_empty(),
            comparison.verdict == Verdict::NothingSeparates
        );
        !comparison.differences.is_empty()
    });
    let claims = claims.count();
    println!("a cause is claimed in {claims} of 1,000 fleets");
    assert!(claims <= 50, "{claims} of 1,000");
}

#[test]
fn two_values_that_are_slow_only_together_rank_above_each_alone() {
    let rng = &mut Rng::with_seed(2);
    let hosts = (0..100).map(|n| {
        let (iommu, bios) = (n % 3, n % 4);
        (
            iommu == 2 && bios == 1,
            host(rng, &[(knob("host.iommu"), iommu), (knob("host.bios"), bios)]),
        )
    });
    let first = &compare(hosts.collect()).differences[0];
    assert_eq!((&*first.parameter, &*first.bad), ("host.iommu+host.bios", "translating + v1"));
    assert_eq!(first.evidence().unwrap(), "8 of 8 slow, 0 of 92 fast");
}

#[test]
fn values_that_go_together_cannot_be_told_apart() {
    let rng = &mut Rng::with_seed(3);
    let hosts = (0..100).map(|n| {
        let old = usize::from(n < 7);
        (n < 7, host(rng, &[(knob("host.bios"), old), (knob("adapter.firmware"), old)]))
    });
    let [first, second] = &compare(hosts.collect()).differences[..] else { panic!() };
    assert_eq!(first.cannot_be_told_from, [&*second.parameter]);
    assert_eq!(first.evidence().unwrap(), "7 of 7 slow, 0 of 93 fast");
}

#[test]
fn several_wrong_values_of_one_parameter_are_one_cause() {
    let rng = &mut Rng::with_seed(4);
    let width = |n: usize| (knob("pcie.width"), if n < 6 { 1 + n % 2 } else { 0 });
    let first =
        &compare((0..100).map(|n| (n < 6, host(rng, &[width(n)]))).collect()).differences[0];
    assert_eq!((first.good.as_deref(), &*first.bad), (Some("x16"), "one of x4 and x8"));
}

#[test]
fn four_hosts_are_too_few_to_prove_anything() {
    let rng = &mut Rng::with_seed(5);
    let hosts = (0..4).map(|n| (n < 2, host(rng, &[(knob("host.bios"), n / 2)])));
    let comparison = compare(hosts.collect());
    assert_eq!(comparison.verdict, Verdict::TooFew);
    assert!(comparison.differences.iter().any(|found| found.parameter == "host.bios"));
}

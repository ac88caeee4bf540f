//! The host's rules, each on a healthy host with one thing changed.

use ibscope_checks::{Finding, Report, Severity};
use model::host::{HostPort, Iommu, Measurement, Memlock, Operation, RdmaDevice};
use model::pci::{Aspm, ErrorCounts, Generation, PacketSize, PciDevice, Role};
use model::{
    Counter, Counters, Gbps, Guid, Host, Lid, LinkLayer, LinkSpeed, LinkWidth, PhysicalState,
    PortNum, PortState, Snapshot,
};

const ROOT: usize = 0;
const UPSTREAM: usize = 1;
const SLOT: usize = 2;
const ADAPTER: usize = 3;
const GPU_SLOT: usize = 4;
const GPU: usize = 5;

/// A gen4 x16 ConnectX-6 at 4xHDR, beside a GPU behind one PCIe switch.
fn healthy() -> Host {
    let function = |address: &str, role, secondary_bus, class| PciDevice {
        address: address.parse().ok(),
        role: Some(role),
        secondary_bus,
        class: Some(class),
        link: "gen4x16".parse().ok(),
        link_capability: "gen4x16".parse().ok(),
        max_payload: Some(PacketSize::B256),
        payload_capability: Some(PacketSize::B256),
        max_read_request: Some(PacketSize::B512),
        ..PciDevice::default()
    };
    let pci = vec![
        function("00:01.0", Role::RootPort, Some(1), 0x0604),
        function("01:00.0", Role::UpstreamPort, Some(2), 0x0604),
        function("02:00.0", Role::DownstreamPort, Some(3), 0x0604),
        function("03:00.0", Role::Endpoint, None, 0x0207),
        function("02:01.0", Role::DownstreamPort, Some(4), 0x0604),
        function("04:00.0", Role::Endpoint, None, 0x0302),
    ];
    let port = HostPort {
        state: Some(PortState::Active),
        link_layer: Some(LinkLayer::InfiniBand),
        width: Some(LinkWidth::X4),
        speed: Some(LinkSpeed::Hdr),
        mtu: Some(4096),
        max_mtu: Some(4096),
        ..HostPort::default()
    };
    let device = RdmaDevice {
        pci: pci[ADAPTER].address,
        part_id: Some(0x101b),
        ports: [(PortNum(1), port)].into(),
        ..RdmaDevice::default()
    };
    Host { pci, devices: [("mlx5_0".into(), device)].into(), ..Host::default() }
}

fn port(host: &mut Host) -> &mut HostPort {
    host.devices.get_mut("mlx5_0").unwrap().ports.get_mut(&PortNum(1)).unwrap()
}

fn run_at(host: &mut Host, ends: [usize; 2], link: &str) {
    ends.into_iter().for_each(|end| host.pci[end].link = link.parse().ok());
}

fn report(change: impl FnOnce(&mut Host)) -> Report {
    let mut host = healthy();
    change(&mut host);
    Report::of(&Snapshot { hosts: vec![host], ..Snapshot::default() })
}

fn finding(id: &str, change: impl FnOnce(&mut Host)) -> Finding {
    let findings = report(change).judgement.findings;
    let all = findings.iter().flat_map(Finding::and_consequences).map(|(finding, _)| finding);
    let mut with_id = all.filter(|finding| finding.id == id);
    let found = with_id.next().unwrap_or_else(|| panic!("no {id} in {findings:#?}"));
    assert_eq!(with_id.next(), None);
    found.clone()
}

fn ids(report: &Report) -> Vec<String> {
    let all = report.judgement.findings.iter().flat_map(Finding::and_consequences);
    all.map(|(finding, cause)| match cause {
        Some(cause) => format!("{}, by {}", finding.id, cause.id),
        None => finding.id.to_owned(),
    })
    .collect()
}

fn assert_quiet(change: impl FnOnce(&mut Host)) {
    assert_eq!(report(change).judgement.findings, []);
}

fn verdict(finding: &Finding) -> (Severity, String) {
    (finding.severity, finding.cost_gbps.map_or("?".into(), |cost| format!("{:.1}", cost.0)))
}

#[test]
fn a_healthy_host_gives_no_finding() {
    assert_quiet(|_| {});
}

#[test]
fn a_narrow_slot_is_told_from_bad_training() {
    let trained_badly =
        finding("pcie.width-reduced", |host| run_at(host, [SLOT, ADAPTER], "gen4x8"));
    assert!(trained_badly.summary.contains("trained badly"));
    assert_eq!(verdict(&trained_badly), (Severity::Warning, "83.5".into()));

    let narrow = finding("pcie.width-reduced", |host| {
        run_at(host, [SLOT, ADAPTER], "gen4x8");
        host.pci[SLOT].link_capability = "gen4x8".parse().ok();
    });
    assert!(narrow.summary.ends_with("The slot is the limit."));

    let capped = finding("pcie.speed-reduced", |host| {
        run_at(host, [SLOT, ADAPTER], "gen3x16");
        host.pci[SLOT].target_speed = Some(Generation::Gen3);
    });
    assert!(capped.summary.contains("set to this speed"));
}

#[test]
fn the_narrowest_hop_counts_by_what_it_carries() {
    let slow_uplink = report(|host| run_at(host, [ROOT, UPSTREAM], "gen3x16"));
    assert_eq!(slow_uplink.adapters[0].ceiling.gbps().unwrap().to_string(), "115.23 Gb/s");
    assert_eq!(
        ids(&slow_uplink),
        ["pcie.speed-reduced", "pcie.limits-link, by pcie.speed-reduced"]
    );

    assert_quiet(|host| run_at(host, [ROOT, UPSTREAM], "gen5x8"));
}

#[test]
fn faults_on_two_hops_do_not_hide_each_other() {
    for id in ["pcie.width-reduced", "pcie.speed-reduced"] {
        let found = finding(id, |host| {
            run_at(host, [ROOT, UPSTREAM], "gen3x16");
            run_at(host, [SLOT, ADAPTER], "gen4x8");
        });
        assert_eq!(found.severity, Severity::Warning);
    }
}

#[test]
fn a_reduced_link_that_the_port_does_not_need_is_a_note() {
    let found = finding("pcie.width-reduced", |host| {
        run_at(host, [SLOT, ADAPTER], "gen4x8");
        port(host).speed = Some(LinkSpeed::Edr);
    });
    assert_eq!(verdict(&found), (Severity::Note, "0.0".into()));
}

#[test]
fn a_hypervisor_s_bridges_are_no_hops() {
    assert_quiet(|host| {
        run_at(host, [ROOT, UPSTREAM], "gen1x1");
        (host.pci[SLOT].vendor_id, host.pci[SLOT].device_id) = (Some(0x104c), Some(0x8233));
    });
}

fn add_second_function(host: &mut Host, address: &str) {
    let address = address.parse().ok();
    host.pci.push(PciDevice { address, ..host.pci[ADAPTER].clone() });
    host.devices
        .insert("mlx5_1".into(), RdmaDevice { pci: address, ..host.devices["mlx5_0"].clone() });
}

#[test]
fn ports_that_share_a_link_share_its_ceiling() {
    let one_card = finding("pcie.limits-link", |host| add_second_function(host, "03:00.1"));
    assert_eq!(verdict(&one_card), (Severity::Note, "167.0".into()));
    assert_eq!(one_card.subject, "mlx5_0 and mlx5_1 (0000:03:00.0)");

    let one_switch = finding("pcie.limits-link", |host| {
        host.pci.remove(GPU);
        add_second_function(host, "04:00.0");
    });
    assert!(one_switch.summary.contains("share a PCIe switch"));
}

#[test]
fn socket_direct_halves_each_carry_half_the_port() {
    assert_quiet(|host| {
        host.pci.drain(..ADAPTER);
        host.pci.truncate(1);
        (host.pci[0].link, host.pci[0].link_capability) =
            ("gen4x8".parse().ok(), "gen4x8".parse().ok());
        host.devices.get_mut("mlx5_0").unwrap().system_guid = Some(Guid(1));
        let address = "83:00.0".parse().ok();
        host.pci.push(PciDevice { address, ..host.pci[0].clone() });
        host.devices
            .insert("mlx5_1".into(), RdmaDevice { pci: address, ..host.devices["mlx5_0"].clone() });
    });
}

#[test]
fn small_packets_are_a_warning_only_where_they_cost() {
    let small =
        |host: &mut Host| host.pci.iter_mut().for_each(|f| f.max_payload = Some(PacketSize::B128));
    let pcie_bound = |host: &mut Host| port(host).speed = Some(LinkSpeed::Ndr);
    assert_quiet(small);
    let found = finding("pcie.payload-small", |host| {
        small(host);
        pcie_bound(host);
    });
    assert_eq!(verdict(&found), (Severity::Warning, "18.2".into()));
    assert!(found.fix.contains("or boot with pci=pcie_bus_safe"));
    let with_hot_plug = finding("pcie.payload-small", |host| {
        small(host);
        pcie_bound(host);
        host.pci[GPU_SLOT].hot_plug = Some(true);
    });
    assert!(with_hot_plug.fix.contains("Do not boot with pci=pcie_bus_safe"));

    let gpu_allows_no_more = report(|host| {
        small(host);
        pcie_bound(host);
        host.pci[GPU].payload_capability = Some(PacketSize::B128);
    });
    assert!(
        gpu_allows_no_more
            .judgement
            .findings
            .iter()
            .all(|finding| finding.id != "pcie.payload-small")
    );

    let found = finding("pcie.read-request-small", |host| {
        host.pci[ADAPTER].max_read_request = Some(PacketSize::B128)
    });
    assert_eq!(found.severity, Severity::Warning);
    assert!(found.fix.ends_with("$ setpci -s 0000:03:00.0 CAP_EXP+8.w=2000:7000"));
}

#[test]
fn what_bridges_are_set_to_costs_the_adapter_nothing() {
    assert_quiet(|host| {
        host.pci[ROOT].relaxed_ordering = Some(false);
        host.pci[ROOT].acs_redirect = Some(true);
        host.pci[SLOT].max_read_request = Some(PacketSize::B128);
    });
}

#[test]
fn settings_on_the_path_are_found() {
    assert_eq!(
        finding("pcie.aspm", |host| host.pci[SLOT].aspm = Some(Aspm::L1)).severity,
        Severity::Note
    );
    let ordering =
        finding("pcie.relaxed-ordering", |host| host.pci[ADAPTER].relaxed_ordering = Some(false));
    assert_eq!(ordering.severity, Severity::Warning);
    let acs = finding("pcie.acs-redirect", |host| host.pci[GPU_SLOT].acs_redirect = Some(true));
    assert!(acs.fix.ends_with("$ setpci -s 0000:02:01.0 ECAP_ACS+6.w=0000:000c"));
    assert_quiet(|host| {
        host.pci[SLOT].acs_redirect = Some(true);
        host.pci.remove(GPU);
    });
}

#[test]
fn pcie_errors_are_weighed_against_uptime() {
    let severity = |corrected, days: u64| {
        let found = finding("pcie.errors", |host| {
            host.pci[ROOT].errors = Some(ErrorCounts { corrected, ..ErrorCounts::default() });
            host.system.uptime_seconds = Some(days * 86_400);
        });
        found.severity
    };
    assert_eq!(
        [severity(3, 1), severity(500, 1), severity(500, 300)],
        [Severity::Note, Severity::Warning, Severity::Note]
    );
}

#[test]
fn a_port_that_is_down_is_a_note_if_it_looks_unused() {
    let severity = |lid| {
        let second = HostPort {
            state: Some(PortState::Down),
            physical_state: Some(PhysicalState::Polling),
            lid: Some(Lid(lid)),
            ..HostPort::default()
        };
        finding("port.down", |host| {
            drop(host.devices.get_mut("mlx5_0").unwrap().ports.insert(PortNum(2), second))
        })
        .severity
    };
    assert_eq!([severity(0xffff), severity(12)], [Severity::Note, Severity::Warning]);
    assert_eq!(
        finding("port.down", |host| port(host).state = Some(PortState::Down)).severity,
        Severity::Warning
    );
    let waiting =
        finding("port.no-subnet-manager", |host| port(host).state = Some(PortState::Initialize));
    assert_eq!(waiting.severity, Severity::Error);
}

#[test]
fn a_port_is_slow_only_below_what_every_card_of_its_kind_can_do() {
    assert_quiet(|host| port(host).width = Some(LinkWidth::X2));
    assert_eq!(
        verdict(&finding("port.rate-reduced", |host| port(host).width = Some(LinkWidth::X1))).1,
        "150.0"
    );
    assert_eq!(
        verdict(&finding("port.rate-reduced", |host| port(host).speed = Some(LinkSpeed::Qdr))).1,
        "68.0"
    );
}

#[test]
fn errors_and_small_packets_on_a_port() {
    let damaged = Counters::from_iter([(Counter::SymbolErrors, 40_000)]);
    assert_eq!(
        finding("port.errors", |host| port(host).counters = Some(damaged.into())).severity,
        Severity::Warning
    );
    let resending = finding("port.errors", |host| {
        port(host).hw_counters_rise = Some([("packet_seq_err".into(), 900)].into())
    });
    assert_eq!(resending.evidence, ["mlx5_0 port 1: packet_seq_err 900 during the interval"]);

    assert_eq!(
        finding("port.mtu-small", |host| port(host).mtu = Some(2048)).severity,
        Severity::Note
    );
    let roce = finding("port.mtu-small", |host| {
        let port = port(host);
        (port.link_layer, port.mtu, port.netdev) =
            (Some(LinkLayer::Ethernet), Some(1024), Some("a;b".into()));
    });
    assert_eq!(verdict(&roce), (Severity::Warning, "10.9".into()));
    assert!(roce.fix.ends_with("$ ip link set 'a;b' mtu 4200"));
}

#[test]
fn host_settings() {
    assert_eq!(
        finding("host.iommu", |host| host.system.iommu = Some(Iommu::Translating)).severity,
        Severity::Warning
    );
    assert_quiet(|host| {
        host.system.iommu = Some(Iommu::Translating);
        host.pci[ADAPTER].iommu_domain = Some("identity".into());
    });
    let powersave = |driver: &str| {
        let found = finding("host.governor", |host| {
            host.system.governors = Some([("powersave".into(), (0..4).collect())].into());
            host.system.frequency_driver = Some(driver.into());
        });
        found.severity
    };
    assert_eq!(
        [powersave("intel_pstate"), powersave("acpi-cpufreq")],
        [Severity::Note, Severity::Warning]
    );
    let memlock =
        finding("host.memlock", |host| host.system.memlock = Some(Memlock::Bytes(65_536)));
    assert_eq!(
        (memlock.severity, memlock.evidence),
        (Severity::Warning, vec!["ulimit -l is 64 KiB".to_owned()])
    );
}

#[test]
fn a_measurement_is_explained_or_said_not_to_be() {
    let measured = |gbps, size| Measurement {
        rate: Gbps(gbps),
        message_bytes: Some(size),
        operation: Some(Operation::Write),
        ..Measurement::default()
    };
    let at_limit = finding("measured.at-limit", |host| {
        host.measurements = vec![measured(1.0, 2), measured(196.0, 65_536)]
    });
    assert!(at_limit.summary.contains("99% of the ceiling of 198.69 Gb/s, which the link sets"));

    let unexplained =
        finding("measured.below-expected", |host| host.measurements = vec![measured(90.0, 65_536)]);
    assert!(unexplained.summary.contains("not explained"));
    let suspected = finding("measured.below-expected", |host| {
        host.measurements = vec![measured(90.0, 65_536)];
        host.system.iommu = Some(Iommu::Translating);
    });
    assert!(suspected.summary.ends_with("may be explained by host.iommu."));
    assert_eq!(
        finding("measured.below-expected", |host| host.measurements = vec![measured(2.0, 64)])
            .severity,
        Severity::Note
    );

    let both_ways = Measurement { both_ways: true, ..measured(385.0, 65_536) };
    finding("measured.at-limit", |host| host.measurements = vec![both_ways]);
    let impossible = report(|host| host.measurements = vec![measured(385.0, 65_536)]).judgement;
    assert!(impossible.not_checked.iter().any(|gap| gap.why.as_str() == "it is above the ceiling"));
}

#[test]
fn many_hosts_with_one_cause_give_one_finding() {
    let mut host = healthy();
    host.system.iommu = Some(Iommu::Translating);
    let report = Report::of(&Snapshot { hosts: vec![host; 1000], ..Snapshot::default() });
    let [finding] = &report.judgement.findings[..] else {
        panic!("{:?}", report.judgement.findings.len())
    };
    assert!(finding.subject.ends_with("host 4 IOMMU and 996 more"));
}

#[test]
fn a_result_far_below_the_best_is_a_warning_unless_its_messages_were_small() {
    let results = |size| {
        move |host: &mut Host| {
            host.measurements =
                Vec::from([(196.0, 65_536), (50.0, size)].map(|(rate, size)| Measurement {
                    rate: Gbps(rate),
                    message_bytes: Some(size),
                    ..Measurement::default()
                }));
        }
    };
    assert_eq!(finding("measured.below-expected", results(1 << 23)).cost_gbps, Some(Gbps(146.0)));
    let small = finding("measured.below-expected", results(1024));
    assert_eq!(small.severity, Severity::Note);
    assert!(small.summary.contains("with larger messages"));
}

#[test]
fn a_result_at_the_limit_of_a_narrow_slot_is_its_consequence() {
    let narrow = report(|host| {
        run_at(host, [SLOT, ADAPTER], "gen4x8");
        host.measurements = vec![Measurement { rate: Gbps(112.0), ..Measurement::default() }];
    });
    let by_width =
        ["pcie.limits-link", "measured.at-limit"].map(|id| format!("{id}, by pcie.width-reduced"));
    assert_eq!(ids(&narrow), ["pcie.width-reduced", &by_width[0], &by_width[1]]);
}

#[test]
fn a_fault_of_another_card_does_not_explain_a_result() {
    let summary = |measured: &str| {
        let found = finding("measured.below-expected", |host| {
            // A name that holds the other's as a word must not be taken for it.
            let mut other = host.devices.values().next().unwrap().clone();
            other.pci = None;
            other.system_guid = None;
            let counters = model::Counters::from_iter([(model::Counter::RcvErrors, 5000)]);
            other
                .ports
                .values_mut()
                .for_each(|port| port.counters = Some(model::PortCounters::from(counters)));
            host.devices.insert("not mlx5_0".into(), other);
            let device = Some(measured.into());
            host.measurements =
                vec![Measurement { rate: Gbps(90.0), device, ..Measurement::default() }];
        });
        found.summary
    };
    assert!(summary("not mlx5_0").ends_with("may be explained by port.errors."));
    assert!(summary("mlx5_0").ends_with("not explained by anything that was read."));
}

#[test]
fn hosts_that_share_a_finding_are_named_and_their_costs_are_not_added() {
    let narrow = |name: &str| {
        let mut host = Host { name: Some(name.into()), ..healthy() };
        run_at(&mut host, [SLOT, ADAPTER], "gen4x8");
        host
    };
    let json = |hosts| {
        let report = Report::of(&Snapshot { hosts, ..Snapshot::default() });
        schema::Finding::list(&report.judgement.findings)
    };
    let (one, two) = (json(vec![narrow("a")]), json(vec![narrow("a"), narrow("b")]));
    assert_eq!((one[0].host.as_deref(), one[0].device.as_deref()), (Some("a"), Some("mlx5_0")));
    assert_eq!((two[0].host.as_deref(), two[0].device.as_deref()), (None, Some("mlx5_0")));
    assert_eq!(two[0].hosts, ["a".into(), "b".into()]);
    assert_eq!(two[0].cost_gbps, one[0].cost_gbps);
    let causes = Vec::from_iter(two.iter().map(|finding| finding.caused_by.as_deref()));
    assert_eq!(causes, [None, Some("pcie.width-reduced")]);
}

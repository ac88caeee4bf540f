//! A RoCE host whose RDMA travels beside the priority that has PFC, and so loses packets.

use model::roce::counters::Counts;
use model::roce::{Interface, Priorities, Trust};
use model::{Gbps, Host, LinkLayer};

/// Its adapter's GUID follows those of the other hosts.
const NUMBER: u16 = 111;
const INTERFACE: &str = "eth2";
const SECONDS: Option<f64> = Some(10.0);

pub fn host() -> Host {
    let counts = |all: &[(&str, u64)]| {
        Some(Counts::from_iter(all.iter().map(|(name, n)| ((*name).into(), *n))))
    };
    let mut host = Host { name: Some("roce01".into()), ..crate::hosts::healthy(NUMBER) };
    for device in host.devices.values_mut() {
        device.description = None;
        for port in device.ports.values_mut() {
            (port.link_layer, port.lid) = (Some(LinkLayer::Ethernet), None);
            (port.effective_rate, port.netdev) = (Some(Gbps(200.0)), Some(INTERFACE.into()));
            port.hw_counters_rise =
                counts(&[("packet_seq_err", 4_210), ("local_ack_timeout_err", 12)]);
            (port.hw_counters, port.hw_counters_seconds) = (port.hw_counters_rise.clone(), SECONDS);
        }
    }
    let statistics = counts(&[
        ("rx_crc_errors_phy", 0),
        ("tx_prio0_bytes", 98_000_000_000),
        ("tx_prio3_bytes", 0),
        ("tx_vport_rdma_unicast_bytes", 97_500_000_000),
    ]);
    let interface = Interface {
        is_up: Some(true),
        mtu: Some(9000),
        pfc: Some(Priorities::from_iter([3])),
        trust: Some(Trust::Dscp),
        statistics: statistics.clone(),
        statistics_rise: statistics,
        statistics_seconds: SECONDS,
        ..Interface::default()
    };
    host.interfaces.insert(INTERFACE.into(), interface);
    host
}

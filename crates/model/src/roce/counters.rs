//! What the drivers' counters mean. Each driver has its own names for the same events.

use std::collections::BTreeMap;

use super::Priorities;
use crate::Text;

/// A port's `hw_counters`, or an interface's `ethtool -S`.
pub type Counts = BTreeMap<Text, u64>;

// Of `hw_counters`, in the order mlx5, rxe, bnxt_re, ionic, irdma.

/// As receiver, the port saw a gap in a queue pair's sequence.
pub const GAPS_SEEN: &[&str] = &[
    "out_of_sequence",
    "out_of_seq_request",
    "oos_drop_count",
    "res_oos_drop_count",
    "resp_rx_outouf_seq",
];
/// As sender, it was told of a gap, or inferred one.
pub const GAPS_REPORTED: &[&str] = &[
    "packet_seq_err",
    "implied_nak_seq_err",
    "rcvd_seq_err",
    "seq_err_naks_rcvd",
    "req_rx_pkt_seq_err",
];
/// It sent again after silence. rxe's `completer_retry_err` counts other retries too.
pub const TIMEOUTS: &[&str] =
    &["local_ack_timeout_err", "roce_adp_retrans", "to_retransmits", "tx_rdma_ack_timeout"];
/// These go with loss, but have other causes too, such as a peer's program that has ended.
pub const AFTER_LOSS: &[&str] = &[
    "duplicate_request",
    "req_transport_retries_exceeded",
    "completer_retry_err",
    "retry_exceeded_err",
    "dup_req",
    "max_retry_exceeded",
];
/// The program here, or at the peer, had posted no receive.
pub const NO_RECEIVE: &[&str] =
    &["out_of_buffer", "rnr_nak_retry_err", "send_rnr_err", "rcvd_rnr_err", "rnr_naks_rcvd"];
/// Packets arrived with a switch's mark of congestion.
pub const MARKED: &[&str] = &["np_ecn_marked_roce_packets", "rx_ecn_marked_pkts", "RxECNMrkd"];
pub const CNPS_HANDLED: &[&str] = &["rp_cnp_handled", "rx_cnp_pkts", "cnpHandled"];
pub const CNPS_IGNORED: &[&str] = &["rp_cnp_ignored", "cnpIgnored"];
pub const PACKETS: &[&str] = &["sent_pkts", "rcvd_pkts", "tx_pkts", "rx_pkts"];

// Of `ethtool -S`, in the order mlx5, mlx4, bnxt_en, ice.

pub const CRC_ERRORS: &[&str] =
    &["rx_crc_errors_phy", "rx_crc_errors", "rx_fcs_err_frames", "rx_crc_errors.nic"];
pub const SYMBOL_ERRORS: &[&str] = &["rx_symbol_err_phy"];
/// The port's own buffer overflowed. `rx_out_of_buffer` is the Ethernet driver's ring instead.
pub const DISCARDS: &[&str] = &["rx_discards_phy", "rx_stat_discard"];
pub const OVERSIZE: &[&str] = &["rx_oversize_pkts_phy"];
pub const LINK_DROPS: &[&str] = &["link_down_events_phy", "link_down_events"];
pub const FRAMES_RECEIVED: &[&str] = &["rx_packets_phy", "rx_total_frames"];
pub const PAUSE_STORMS: &[&str] = &["tx_pause_storm_warning_events", "tx_pause_storm_error_events"];
/// Seconds in which the adapter lacked PCIe credits for over 30% of the time.
pub const PCIE_STALLS: &[&str] =
    &["outbound_pci_stalled_rd_events", "outbound_pci_stalled_wr_events"];

/// The sum of those of the counters that are known.
pub fn sum(counts: &Counts, names: &[&str]) -> Option<u64> {
    names.iter().filter_map(|name| counts.get(*name).copied()).reduce(u64::saturating_add)
}

/// The counters of loss that a RoCE port has: gaps in either direction, and timeouts.
pub fn of_loss() -> impl Iterator<Item = &'static str> {
    [GAPS_SEEN, GAPS_REPORTED, TIMEOUTS].into_iter().flatten().copied()
}

/// Whether a rise has more signs of loss than Soft-RoCE causes by itself. It reorders about one
/// packet in 10,000, when its work moves between CPUs.
pub fn exceeds_own_reordering(rise: &Counts) -> bool {
    let signs = sum(rise, &Vec::from_iter(of_loss())).unwrap_or(0);
    signs > 0 && signs >= sum(rise, PACKETS).unwrap_or(0) / 1000
}

/// Congestion notifications are RoCE's own, and rxe and bnxt_re have no other link layer.
pub(crate) fn are_of_roce(counts: &Counts) -> bool {
    let names = ["np_cnp_sent", "rp_cnp_handled", "rcvd_seq_err", "seq_err_naks_rcvd"];
    sum(counts, &names).is_some()
}

/// Whether a counter is lower in the later reading. Gauges are among them, and may fall.
pub(crate) fn any_fell(earlier: Option<&Counts>, later: Option<&Counts>) -> bool {
    const ONLY_RISE: [&str; 11] = [
        "packets", "pkts", "bytes", "err", "pause", "discard", "seq", "retrans", "request", "cnp",
        "out_of",
    ];
    let Some((earlier, later)) = earlier.zip(later) else { return false };
    later.iter().any(|(name, now)| {
        earlier.get(name).is_some_and(|before| before > now)
            && ONLY_RISE.iter().any(|word| name.contains(word))
    })
}

/// The growth of each counter that both readings hold, unless it was reset.
pub fn rise(earlier: &Counts, later: &Counts) -> Counts {
    let each = later
        .iter()
        .filter_map(|(name, now)| Some((name.clone(), now.checked_sub(*earlier.get(name)?)?)));
    each.collect()
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
pub enum Direction {
    /// Of pauses: the switch stopped this port.
    #[strum(to_string = "rx")]
    Received,
    /// Of pauses: this port stopped the switch.
    #[strum(to_string = "tx")]
    Sent,
}

impl Direction {
    pub const BOTH: [Self; 2] = [Self::Received, Self::Sent];
}

/// The pauses in one direction, on the priority that had the most.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Pauses<'a> {
    /// Each with its counter's name.
    pub frames: Option<(&'a Text, u64)>,
    pub microseconds: Option<(&'a Text, u64)>,
}

/// `{way}` is `rx` or `tx`, and `{n}` a priority.
const PAUSE_FRAMES: [&str; 9] = [
    "{way}_pause_ctrl_phy",
    "{way}_global_pause",
    "{way}_prio{n}_pause",
    "{way}_pause",
    "{way}_pause_prio_{n}",
    "{way}_pause_frames",
    "{way}_pfc_ena_frames_pri{n}",
    "link_xoff_{way}.nic",
    "{way}_priority_{n}_xoff.nic",
];
const PAUSE_MICROSECONDS: [&str; 5] = [
    "{way}_global_pause_duration",
    "{way}_prio{n}_pause_duration",
    "{way}_pause_duration",
    "{way}_pause_duration_prio_{n}",
    "pfc_pri{n}_{way}_duration_us",
];

impl<'a> Pauses<'a> {
    pub fn of(counts: &'a Counts, direction: Direction) -> Self {
        let largest = |patterns: &[&str]| {
            let names = patterns.iter().flat_map(|pattern| {
                let pattern = pattern.replace("{way}", &direction.to_string());
                Priorities::ALL.iter().map(move |n| pattern.replace("{n}", &n.to_string()))
            });
            let known = names.filter_map(|name| counts.get_key_value(&*name));
            known.map(|(name, count)| (name, *count)).max_by_key(|(_, count)| *count)
        };
        Self { frames: largest(&PAUSE_FRAMES), microseconds: largest(&PAUSE_MICROSECONDS) }
    }

    pub fn seconds(&self) -> Option<f64> {
        Some(self.microseconds?.1 as f64 / 1e6)
    }

    /// The share of `seconds` for which the port was paused. The counters lag a little.
    pub fn share_of(&self, seconds: f64) -> Option<f64> {
        (seconds > 0.0).then_some((self.seconds()? / seconds).min(1.0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn counts(pairs: &[(&str, u64)]) -> Counts {
        pairs.iter().map(|(name, count)| (Text::from(*name), *count)).collect()
    }

    #[test]
    fn each_drivers_pauses_are_known() {
        for [frames, time] in [
            ["rx_prio3_pause", "rx_prio3_pause_duration"],
            ["rx_global_pause", "rx_global_pause_duration"],
            ["rx_pause_prio_3", "rx_pause_duration_prio_3"],
            ["rx_pfc_ena_frames_pri3", "pfc_pri3_rx_duration_us"],
        ] {
            let counts = counts(&[(frames, 7), (time, 2_500_000), ("rx_prio0_pause", 1)]);
            let pauses = Pauses::of(&counts, Direction::Received);
            assert_eq!((pauses.frames.unwrap().1, pauses.share_of(10.0)), (7, Some(0.25)));
            assert_eq!(Pauses::of(&counts, Direction::Sent), Pauses::default());
        }
    }

    #[test]
    fn a_gauge_may_fall() {
        let fell = |name| any_fell(Some(&counts(&[(name, 5)])), Some(&counts(&[(name, 4)])));
        assert!(fell("rx_prio3_bytes") && fell("out_of_sequence"));
        assert!(!fell("outbound_pci_stalled_rd") && !fell("active_qps"));
    }
}

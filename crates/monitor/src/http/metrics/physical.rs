//! The links' error rates around FEC, and under `serve --local` the drivers' own counters.

use std::collections::BTreeMap;

use model::cable::BitErrors;
use model::{Host, Text};

use super::Lines;
use crate::View;

/// `hw_counters` that node_exporter has, with what it puts between `node_infiniband_` and `_total`.
const OF_NODE_EXPORTER: [(&str, &str); 29] = [
    ("duplicate_request", "duplicate_requests_packets"),
    ("implied_nak_seq_err", "implied_nak_seq_errors"),
    ("local_ack_timeout_err", "local_ack_timeout_errors"),
    ("np_cnp_sent", "np_cnp_packets_sent"),
    ("np_ecn_marked_roce_packets", "np_ecn_marked_roce_packets_received"),
    ("out_of_buffer", "out_of_buffer_drops"),
    ("out_of_sequence", "out_of_sequence_packets_received"),
    ("packet_seq_err", "packet_sequence_errors"),
    ("req_cqe_error", "req_cqes_errors"),
    ("req_cqe_flush_error", "req_cqes_flush_errors"),
    ("req_remote_access_errors", "req_remote_access_errors"),
    ("req_remote_invalid_request", "req_remote_invalid_request_errors"),
    ("resp_cqe_error", "resp_cqes_errors"),
    ("resp_cqe_flush_error", "resp_cqes_flush_errors"),
    ("resp_local_length_error", "resp_local_length_errors"),
    ("resp_remote_access_errors", "resp_remote_access_errors"),
    ("rnr_nak_retry_err", "rnr_nak_retry_packets_received"),
    ("roce_adp_retrans", "roce_adp_retransmits"),
    ("roce_adp_retrans_to", "roce_adp_retransmits_timeout"),
    ("roce_slow_restart", "roce_slow_restart_used"),
    ("roce_slow_restart_cnps", "roce_slow_restart_cnps"),
    ("roce_slow_restart_trans", "roce_slow_restart"),
    ("rp_cnp_handled", "rp_cnp_packets_handled"),
    ("rp_cnp_ignored", "rp_cnp_ignored_packets_received"),
    ("rx_atomic_requests", "rx_atomic_requests"),
    ("rx_dct_connect", "rx_dct_connect_requests"),
    ("rx_read_requests", "rx_read_requests"),
    ("rx_write_requests", "rx_write_requests"),
    ("rx_icrc_encapsulated", "rx_icrc_encapsulated_errors"),
];

pub fn write(lines: &mut Lines, view: &View) {
    let mut rates = |name, help, rate: fn(&BitErrors) -> Option<f64>| {
        let each = view.bit_errors.iter().filter_map(|(key, it)| Some((key, rate(it)?)));
        for (place, (key, rate)) in each.enumerate() {
            if place == 0 {
                lines.heading(name, help);
            }
            lines.sample(
                name,
                &[("guid", &key.guid), ("port", &key.port)],
                format_args!("{rate:e}"),
            );
        }
    };
    rates("ibscope_port_raw_bit_error_ratio", "Errors that FEC corrected, for each bit.", |it| {
        it.raw
    });
    rates(
        "ibscope_port_effective_bit_error_ratio",
        "Blocks that it could not, for each bit.",
        |it| it.effective,
    );
    if let Some(host) = &view.host {
        write_drivers(lines, host);
        write_pauses(lines, host);
    }
}

fn write_drivers(lines: &mut Lines, host: &Host) {
    let mut families = BTreeMap::<_, Vec<_>>::new();
    for (device, facts) in &host.devices {
        for (port, facts) in &facts.ports {
            for (counter, value) in facts.hw_counters.iter().flatten() {
                let known = OF_NODE_EXPORTER.iter().find(|(name, _)| *name == counter.as_str());
                families
                    .entry(known.map(|(_, name)| *name))
                    .or_default()
                    .push((device, port, counter, value));
            }
        }
    }
    for (known, samples) in families {
        let name = known
            .map_or("ibscope_hw_counter_total".into(), |it| format!("node_infiniband_{it}_total"));
        lines.heading(&name, "From the driver's hw_counters.");
        for (device, port, counter, value) in samples {
            let labels: super::Labels = &[("device", device), ("port", port), ("counter", counter)];
            lines.sample(&name, &labels[..if known.is_some() { 2 } else { 3 }], value);
        }
    }
}

fn write_pauses(lines: &mut Lines, host: &Host) {
    let mut families = BTreeMap::<_, BTreeMap<_, _>>::new();
    for (interface, facts) in &host.interfaces {
        let is_pause = |name: &Text| ["pause", "pfc", "xoff"].iter().any(|it| name.contains(it));
        for (counter, value) in facts.statistics.iter().flatten().filter(|(name, _)| is_pause(name))
        {
            families.entry(of_ethtool(counter)).or_default().insert(interface, value);
        }
    }
    for (name, samples) in families {
        lines.heading(&name, "From the interface's ethtool statistics.");
        samples
            .into_iter()
            .for_each(|(interface, value)| lines.sample(&name, &[("device", interface)], value));
    }
}

/// As node_exporter names them: `rx_prio3_pause` is `node_ethtool_received_prio3_pause`.
fn of_ethtool(counter: &str) -> String {
    let words = counter.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    words.fold("node_ethtool".into(), |name, word| match word {
        "rx" => name + "_received",
        "tx" => name + "_transmitted",
        _ => name + "_" + &word.to_ascii_lowercase(),
    })
}

//! The names under which `infiniband_exporter` gives the counters, which dashboards already use.

use model::Counter::{self, *};

/// What goes between `infiniband_switch_port_` and `_total`.
pub fn of(counter: Counter) -> &'static str {
    match counter {
        SymbolErrors => "symbol_error",
        LinkErrorRecovery => "link_error_recovery",
        LinkDowned => "link_downed",
        RcvErrors => "receive_errors",
        RcvRemotePhysicalErrors => "receive_remote_physical_errors",
        RcvSwitchRelayErrors => "receive_switch_relay_errors",
        XmitDiscards => "transmit_discards",
        XmitConstraintErrors => "transmit_constraint_errors",
        RcvConstraintErrors => "receive_constraint_errors",
        LinkIntegrityErrors => "local_link_integrity_errors",
        BufferOverruns => "excessive_buffer_overrun_errors",
        Qp1Dropped => "qp1_dropped",
        Vl15Dropped => "vl15_dropped",
        XmitWait => "transmit_wait",
        XmitData => "transmit_data_bytes",
        RcvData => "receive_data_bytes",
        XmitPackets => "transmit_packets",
        RcvPackets => "receive_packets",
        UnicastXmitPackets => "unicast_transmit_packets",
        UnicastRcvPackets => "unicast_receive_packets",
        MulticastXmitPackets => "multicast_transmit_packets",
        MulticastRcvPackets => "multicast_receive_packets",
    }
}

//! The results of perftest and its like.

use std::net::Ipv6Addr;

use serde::{Deserialize, Serialize};

use crate::{Gbps, Guid, Lid, LinkLayer, Text};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[derive(strum::Display, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Operation {
    Write,
    Read,
    Send,
}

/// One result of a bandwidth test.
#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Measurement {
    pub rate: Gbps,
    /// The best that any part of the run reached.
    pub peak: Option<Gbps>,
    pub message_bytes: Option<u32>,
    /// Such as `osu_bw`. Absent for perftest, whose program the operation names.
    pub program: Option<Text>,
    pub operation: Option<Operation>,
    /// The rate is the sum of both directions.
    pub both_ways: bool,
    pub device: Option<Text>,
    pub link_layer: Option<LinkLayer>,
    pub mtu: Option<u16>,
    pub queue_pairs: Option<u32>,
    pub outstanding_reads: Option<u32>,
    pub gpu_memory: Option<bool>,
    pub local: Option<Address>,
    pub remote: Option<Address>,
}

impl Measurement {
    /// Both ends were one port, so no packet left the adapter.
    pub fn is_loopback(&self) -> bool {
        let Some((local, remote)) = self.local.as_ref().zip(self.remote.as_ref()) else {
            return false;
        };
        let is_known = local.lid.is_some() || local.gid.is_some();
        is_known && (local.lid, local.gid) == (remote.lid, remote.gid)
    }

    /// Whether the two differ at most in the size of their messages, and in what came of it.
    pub fn is_same_test(&self, other: &Self) -> bool {
        let Self { rate, peak, message_bytes, .. } = *self;
        *self == Self { rate, peak, message_bytes, ..other.clone() }
    }
}

/// One end of a test.
#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Address {
    /// Never 0, which RoCE prints.
    pub lid: Option<Lid>,
    pub gid: Option<Ipv6Addr>,
    /// The name by which the command called the host.
    pub host: Option<Text>,
}

impl Address {
    /// The lower half of the GID, which is the port's GUID unless the GID is an IP address.
    pub fn guid(&self) -> Option<Guid> {
        self.gid.map(|gid| Guid(gid.to_bits() as u64))
    }
}

/// A test that gave no rate.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct OtherRun {
    /// Such as `ib_write_lat`.
    pub program: Text,
    pub device: Option<Text>,
    pub local: Option<Address>,
    pub outcome: Outcome,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Latency(Latency),
    /// A work request completed with this `ibv_wc_status`.
    CompletionError(u8),
    /// It ended with this message.
    Failed(Text),
}

/// One way, in microseconds, for the smallest message of a run.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Latency {
    pub message_bytes: u32,
    pub typical: f64,
    pub worst: Option<f64>,
}

/// The name of an `ibv_wc_status`, and its usual cause.
pub fn completion_status(status: u8) -> (&'static str, &'static str) {
    match status {
        1 => ("local length error", "The two ends use different message sizes."),
        2 => (
            "local QP operation error",
            "The adapter refused the request, or the two ends use different settings.",
        ),
        4 => (
            "local protection error",
            "The adapter could not reach the buffer. With GPU memory, ACS or the IOMMU is the usual cause.",
        ),
        5 => (
            "work request flushed",
            "An earlier error stopped the queue pair, perhaps at the other end.",
        ),
        9 => ("remote invalid request", "The two ends use different MTUs, message sizes or tests."),
        10 => (
            "remote access error",
            "The other end refused access to its buffer, as when the two use different sizes.",
        ),
        11 => (
            "remote operation error",
            "The other end could not reach its buffer. With GPU memory, ACS or the IOMMU there is the usual cause.",
        ),
        12 => (
            "transport retry counter exceeded",
            "The other end stopped answering: it ended, a link went down, or packets are lost. On RoCE a wrong GID index or MTU does this.",
        ),
        13 => ("RNR retry counter exceeded", "The other end posted no receive buffers."),
        _ => ("an uncommon error", "The kernel's log at both ends may say more."),
    }
}

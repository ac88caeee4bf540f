//! `qp`.

use model::qp::CqSource;
use model::{PortNum, Text};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Judgement;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Report<Qps = Vec<Qp>> {
    pub simulated: bool,
    pub qps: Qps,
    /// With `--by irq`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub irqs: Option<Vec<QpsOfIrq>>,
    /// With `--irq`, how many more may be under it, since their IRQ is not known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub undecided: Option<usize>,
    #[serde(flatten)]
    pub judgement: Judgement,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Qp {
    pub host: Option<String>,
    pub adapter: Text,
    pub port: Option<PortNum>,
    pub qpn: u32,
    #[serde(rename = "type")]
    pub kind: Option<Text>,
    pub state: Option<Text>,
    pub pid: Option<u32>,
    pub process: Option<Text>,
    /// The kernel module that owns it, if no process does.
    pub module: Option<Text>,
    pub send_cq: Cq,
    pub recv_cq: Cq,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Cq {
    /// The number that `rdma resource show cq` gives it.
    pub cqn: Option<u32>,
    /// The number that its program knows it by.
    pub handle: Option<u32>,
    pub vector: Option<u32>,
    pub irq: Option<u32>,
    pub irq_name: Option<Text>,
    pub cpu: Option<u32>,
    /// How often it has interrupted.
    pub events: Option<u32>,
    pub source: Option<CqSource>,
}

/// The queue pairs under one IRQ; where that is not known, under one vector.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct QpsOfIrq {
    pub host: Option<String>,
    pub adapter: Text,
    pub vector: Option<u32>,
    pub irq: Option<u32>,
    pub name: Option<Text>,
    pub cpu: Option<u32>,
    pub per_second: Option<u64>,
    /// How many. One whose two CQs have different IRQs counts under both.
    pub qps: usize,
    pub qpns: Vec<u32>,
}

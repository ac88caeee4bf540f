//! `irq show`, `irq plan`, `irq apply` and `irq undo`.

use model::{CpuSet, PciAddress, Text};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Judgement;

/// `irq show`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Report<Irqs = Vec<Irq>> {
    pub simulated: bool,
    pub adapters: Vec<IrqAdapter>,
    pub irqs: Irqs,
    #[serde(flatten)]
    pub judgement: Judgement,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct IrqAdapter {
    pub host: Option<String>,
    pub name: String,
    pub pci: Option<PciAddress>,
    pub driver: Option<Text>,
    pub numa_node: Option<u32>,
    pub local_cpus: Option<CpuSet>,
    /// How many the host has online.
    pub cpus: usize,
    pub placement: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Irq {
    pub host: Option<String>,
    pub adapter: String,
    pub irq: u32,
    pub name: Text,
    /// It carries no completions.
    pub control: bool,
    pub vector: Option<u32>,
    pub count: u64,
    pub per_second: Option<u64>,
    pub busiest_cpu: Option<u32>,
    pub allowed_cpus: Option<CpuSet>,
    pub effective_cpus: Option<CpuSet>,
    /// It will move at its next interrupt.
    pub pending: bool,
    pub local: Option<bool>,
}

/// `irq plan`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct IrqPlan {
    pub simulated: bool,
    pub irqs: Vec<PlannedIrq>,
    #[serde(flatten)]
    pub judgement: Judgement,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PlannedIrq {
    pub host: Option<String>,
    pub adapter: String,
    pub irq: u32,
    pub name: Text,
    pub vector: Option<u32>,
    pub from: Option<CpuSet>,
    pub cpu: u32,
}

/// `irq apply` and `irq undo`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct IrqChanges {
    pub irqs: Vec<MovedIrq>,
    #[serde(flatten)]
    pub judgement: Judgement,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct MovedIrq {
    pub irq: u32,
    pub name: Text,
    pub from: Option<CpuSet>,
    pub to: CpuSet,
    pub outcome: IrqOutcome,
    pub error: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(Serialize, Deserialize, JsonSchema)]
#[derive(strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum IrqOutcome {
    Moved,
    /// The kernel has taken the mask, and will move the IRQ at its next interrupt.
    Pending,
    /// It had that mask already.
    Unchanged,
    /// The kernel places this IRQ itself.
    Managed,
    /// The number is no longer that device's, as after the driver was reloaded.
    Gone,
    Failed,
}

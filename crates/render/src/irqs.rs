//! An IRQ's fields, short enough for a table.

use model::irq::Irq;
use model::text::count;
use model::{CpuSet, Snapshot};

use crate::Table;

/// `-` for an IRQ that carries no completions.
pub fn vector(irq: &Irq) -> String {
    if irq.control { "-".into() } else { Table::cell(irq.vector) }
}

/// Without the address, which the adapter's heading gives.
pub fn short_name(irq: &Irq) -> &str {
    irq.name.split('@').next().unwrap_or_default()
}

/// A list such as `0,2,4,…` would not fit a column.
pub fn brief(cpus: &CpuSet) -> String {
    Some(cpus.to_string())
        .filter(|list| list.len() <= 14)
        .unwrap_or_else(|| count(cpus.len(), "CPU"))
}

/// `node07 mlx5_0`, where the host has to be named.
pub fn on_host(snapshot: &Snapshot, host: Option<&str>, name: &str) -> String {
    match host {
        Some(host) if snapshot.hosts.len() > 1 => format!("{host} {name}"),
        _ => name.to_owned(),
    }
}

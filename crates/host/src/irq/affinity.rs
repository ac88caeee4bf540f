//! Moves IRQs between CPUs, and back.

use std::collections::HashMap;
use std::fs::OpenOptions;
use std::io::{self, Write};
use std::path::PathBuf;

use model::{CpuSet, PciAddress, Text};
use rustix::io::Errno;
use serde::Serialize;

use super::interrupts::{function_dir, listing};
use super::journal::{Entry, Journal};
use crate::{Root, SysDir};

/// Each of these but a failure to save after an undo comes before any IRQ is moved.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot keep the old masks in {0}")]
    Journal(PathBuf, #[source] io::Error),
    #[error("cannot use the old masks in {0}: {1}. Move the file away to start afresh")]
    Unreadable(PathBuf, String),
    #[error("cannot read the kernel's boot_id, without which old masks cannot be told from stale")]
    NoBootId,
    #[error("cannot read /proc/interrupts")]
    NoInterrupts,
}

pub struct Move {
    pub irq: u32,
    pub name: Text,
    pub pci: Option<PciAddress>,
    pub to: CpuSet,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Outcome {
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

#[derive(Debug, Serialize)]
pub struct Moved {
    pub irq: u32,
    pub name: Text,
    pub from: Option<CpuSet>,
    pub to: CpuSet,
    pub outcome: Outcome,
    pub error: Option<String>,
}

#[derive(Debug)]
pub struct Undone {
    pub moves: Vec<Moved>,
    /// There were old masks from an earlier boot, which have been thrown away.
    pub outdated: bool,
}

/// Saves the old masks, then makes the moves. An IRQ's first mask is kept however often it moves.
pub fn apply(root: &Root, moves: Vec<Move>) -> Result<Vec<Moved>, Error> {
    let mut journal = Journal::open(root)?;
    let names = names(root)?;
    journal.entries.retain(|irq, entry| is_same(root, &names, *irq, entry));
    let mut steps = Vec::new();
    for Move { irq, name, pci, to } in moves {
        let from = allowed(root, irq);
        if let Some(cpus) = from.clone().filter(|from| *from != to) {
            journal.entries.entry(irq).or_insert(Entry { name: name.clone(), pci, cpus });
        }
        steps.push(Moved { irq, name, from, to, outcome: Outcome::Gone, error: None });
    }
    journal.save()?;
    Ok(steps.into_iter().map(|step| make(root, step)).collect())
}

/// Gives back the old masks. Those that could not be given back stay saved, for another try.
pub fn undo(root: &Root) -> Result<Undone, Error> {
    let mut journal = Journal::open(root)?;
    let names = names(root)?;
    let mut moves = Vec::new();
    journal.entries.retain(|&irq, entry| {
        let from = allowed(root, irq).filter(|_| is_same(root, &names, irq, entry));
        let (name, to) = (entry.name.clone(), entry.cpus.clone());
        let moved = make(root, Moved { irq, name, from, to, outcome: Outcome::Gone, error: None });
        let failed = moved.outcome == Outcome::Failed;
        moves.push(moved);
        failed
    });
    journal.save()?;
    Ok(Undone { moves, outdated: journal.outdated })
}

fn names(root: &Root) -> Result<HashMap<u32, Text>, Error> {
    let rows = listing(root).and_then(Result::ok).ok_or(Error::NoInterrupts)?.rows;
    Ok(rows.into_iter().map(|row| (row.irq.number, row.irq.name)).collect())
}

/// MLNX_OFED renames an IRQ when its interface goes up or down, so the function counts too.
fn is_same(root: &Root, names: &HashMap<u32, Text>, irq: u32, entry: &Entry) -> bool {
    names.get(&irq) == Some(&entry.name)
        || entry.pci.is_some_and(|pci| function_dir(root, pci).has(&format!("msi_irqs/{irq}")))
}

/// An IRQ whose present mask is unknown is never written, since that could not be undone.
fn make(root: &Root, step: Moved) -> Moved {
    let Some(from) = &step.from else { return step };
    let moved =
        if *from == step.to { Ok(Outcome::Unchanged) } else { set(root, step.irq, &step.to) };
    Moved { outcome: *moved.as_ref().unwrap_or(&Outcome::Failed), error: moved.err(), ..step }
}

fn set(root: &Root, irq: u32, cpus: &CpuSet) -> Result<Outcome, String> {
    let path = irq_dir(root, irq).path().join("smp_affinity");
    let file = OpenOptions::new().write(true).truncate(true).open(path);
    let mut file = file.map_err(|error| error.to_string())?;
    if let Err(error) = file.write_all(cpus.to_mask().as_bytes()) {
        return match Errno::from_io_error(&error) {
            Some(Errno::IO | Errno::PERM) => Ok(Outcome::Managed),
            Some(Errno::NOSPC) => Err("the CPU has no room for another IRQ".into()),
            Some(Errno::INVAL | Errno::RANGE | Errno::OVERFLOW) => {
                Err("no such CPU is online".into())
            }
            _ => Err(error.to_string()),
        };
    }
    match allowed(root, irq) {
        Some(now) if now == *cpus => {}
        Some(now) => return Err(format!("it reads back as {now}")),
        None => return Err("it cannot be read back".into()),
    }
    let pending = effective(root, irq).is_some_and(|now| !now.is_subset(cpus));
    Ok(if pending { Outcome::Pending } else { Outcome::Moved })
}

pub(super) fn allowed(root: &Root, irq: u32) -> Option<CpuSet> {
    cpus_in(&irq_dir(root, irq), "smp_affinity")
}

pub(super) fn effective(root: &Root, irq: u32) -> Option<CpuSet> {
    cpus_in(&irq_dir(root, irq), "effective_affinity")
}

fn irq_dir(root: &Root, irq: u32) -> SysDir {
    root.dir("proc/irq").dir(irq.to_string())
}

/// Archives keep the mask, the list, or both.
fn cpus_in(dir: &SysDir, file: &str) -> Option<CpuSet> {
    let mask = dir.string(file).and_then(|mask| CpuSet::from_mask(&mask).ok());
    mask.or_else(|| dir.parse(&format!("{file}_list"))).filter(|cpus| !cpus.is_empty())
}

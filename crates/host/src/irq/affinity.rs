//! Moves IRQs between CPUs, and back.

use std::collections::HashMap;
use std::fs::OpenOptions;
use std::io::Write;

use model::{CpuSet, PciAddress, Text};
use rustix::io::Errno;
pub use schema::irq::{IrqOutcome as Outcome, MovedIrq as Moved};

pub use super::error::Error;
use super::interrupts::{function_dir, listing};
use super::journal::{Entry, Journal};
use super::masks::{allowed, effective, irq_dir};
use crate::Root;

pub struct Move {
    pub irq: u32,
    pub name: Text,
    pub pci: Option<PciAddress>,
    pub to: CpuSet,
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

//! Sorts the rows into adapters, and finds each IRQ's completion vector.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use model::irq::{Adapter, Cpus, Interrupts, Irq};
use model::{CpuSet, PciAddress, Text};

use super::listing::{Listing, Row};
use super::names::{Name, Purpose, recognise};
use crate::Error;

/// The PCI functions that sysfs says are wanted, each with its kernel driver.
pub type Functions = BTreeMap<PciAddress, Option<Text>>;

/// What tells one adapter's rows from another's, the surest first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Identity<'a> {
    Function(PciAddress),
    Owner(&'a str),
    Driver(&'a str),
}

type Named<'a> = (&'a Row, Option<Name<'a>>);

impl Listing {
    /// Keeps the IRQs of `functions`, and those with the names that RDMA drivers give.
    pub fn into_interrupts(self, functions: Option<&Functions>) -> Result<Interrupts, Error> {
        let mut groups: BTreeMap<Identity, Vec<Named>> = BTreeMap::new();
        for row in &self.rows {
            let name = recognise(&row.irq.name);
            if let Some(identity) = identity(row, name.as_ref()) {
                groups.entry(identity).or_default().push((row, name));
            }
        }
        // Other Ethernet cards name their IRQs `eth0-1` too, so such rows count only where someone
        // has picked them, or where they may be those of a Mellanox card that is listed.
        let picked = self.rows.iter().all(|row| recognise(&row.irq.name).is_some());
        let mellanox = self.rows.iter().any(|row| row.irq.name.starts_with("mlx"));

        let mut kept = Vec::new();
        for (identity, mut rows) in groups {
            let pci = if let Identity::Function(pci) = identity { Some(pci) } else { None };
            let wanted = pci.and_then(|pci| functions?.get(&pci));
            let named = rows.iter().find_map(|(_, name)| name.as_ref()?.driver);
            let driver = named.or_else(|| mellanox_family(wanted?.as_ref()?));
            let rings = functions.is_none() && (picked || (mellanox && pci.is_none()));
            rows.retain(|(_, name)| match (driver, name) {
                // These share every IRQ between Ethernet and RDMA; the others have separate ones.
                (Some("mlx4" | "mlx5"), _) => true,
                (Some(_), name) => name.as_ref().is_some_and(|name| name.driver.is_some()),
                (None, name) => wanted.is_some() || (rings && name.is_some()),
            });
            kept.extend((!rows.is_empty()).then_some((pci, driver, rows)));
        }

        let cpus = self.cpus(kept.iter().flat_map(|(.., rows)| rows).map(|(row, _)| *row))?;
        let adapters = kept.iter().map(|(pci, driver, rows)| adapter(*pci, *driver, rows, &cpus));
        Ok(Interrupts {
            adapters: adapters.collect(),
            cpus: Cpus { online: cpus.into_iter().collect(), ..Cpus::default() },
            irqbalance: None,
        })
    }

    /// The CPU of each column. With no heading, no CPU is taken to be offline.
    fn cpus<'a>(&self, rows: impl Iterator<Item = &'a Row>) -> Result<Vec<u32>, Error> {
        let ambiguous = |cause: String| {
            Error::Ambiguous(format!("{cause}: paste the rows of /proc/interrupts uncut"))
        };
        let heading = self.headings.keys().next_back().copied();
        let columns = match rows.unique_by(|row| row.columns).take(2).collect_vec()[..] {
            [one, other] => {
                return Err(ambiguous(format!(
                    "IRQ {} has counts for {} CPUs and IRQ {} for {}",
                    one.irq.number, one.columns, other.irq.number, other.columns
                )));
            }
            [row] => row.columns,
            _ => heading.or(self.rows.first().map(|row| row.columns)).unwrap_or_default(),
        };
        match (self.headings.get(&columns), heading) {
            (Some(cpus), _) => Ok(cpus.clone()),
            _ if columns > CpuSet::CAPACITY as usize => {
                Err(Error::Ambiguous("its rows have counts for more than 8,192 CPUs".into()))
            }
            (None, Some(named)) if named > columns => Err(ambiguous(format!(
                "the heading names {named} CPUs and the rows have counts for {columns}"
            ))),
            (None, _) => Ok((0..columns as u32).collect()),
        }
    }
}

fn identity<'a>(row: &Row, name: Option<&Name<'a>>) -> Option<Identity<'a>> {
    let function = name.and_then(|name| name.pci).or(row.pci).map(Identity::Function);
    function.or_else(|| name?.owner.map(Identity::Owner).or(name?.driver.map(Identity::Driver)))
}

fn mellanox_family(kernel_driver: &Text) -> Option<&'static str> {
    ["mlx4", "mlx5"].into_iter().find(|family| kernel_driver.starts_with(family))
}

fn adapter(pci: Option<PciAddress>, driver: Option<&str>, rows: &[Named], cpus: &[u32]) -> Adapter {
    let names = || rows.iter().filter_map(|(_, name)| name.as_ref());
    let old_mlx4 = names().any(|name| matches!(name.purpose, Purpose::OldMlx4(_)));
    let first_index = index_of_vector_0(rows);
    let first_number = u32::from(driver == Some("mlx5") && counts_from_one(rows));
    let mut irqs: Vec<Irq> = rows
        .iter()
        .map(|(row, name)| {
            let purpose = name.as_ref().map_or(Purpose::Completions, |name| name.purpose);
            let vector = match (purpose, driver) {
                (Purpose::Control, _) => None,
                (Purpose::Vector(vector), _) => vector.checked_sub(first_number),
                (Purpose::Ring(vector), Some("mlx5")) => Some(vector),
                (Purpose::OldMlx4(vector), _) => vector,
                (Purpose::InTableOrder, _) => {
                    row.msi_index.zip(first_index).and_then(|(at, first)| at.checked_sub(first))
                }
                // A ring's number is not its vector here.
                (_, Some("mlx4")) if !old_mlx4 => row.msi_index.and_then(|at| at.checked_sub(1)),
                _ => None,
            };
            let mut irq = Irq { vector, control: purpose == Purpose::Control, ..row.irq.clone() };
            irq.busiest.iter_mut().for_each(|busiest| busiest.cpu = cpus[busiest.cpu as usize]);
            irq
        })
        .collect();
    forget_repeated_vectors(&mut irqs);
    irqs.sort_by_key(|irq| (irq.control, irq.vector.is_none(), irq.vector, irq.number));

    let owners = |rings| {
        let names = names().filter(move |name| name.driver.is_none() == rings);
        names.filter_map(|name| name.owner).unique().map(Text::from)
    };
    Adapter {
        device: owners(false).next(),
        netdevs: owners(true).collect(),
        pci,
        driver: driver.map(Text::from),
        irqs,
        ..Adapter::default()
    }
}

/// Some kernels of 2023 and 2024 put the place in the MSI-X table into the name, where events come
/// first. Later ones make vectors as they are needed, but always make vector 0.
fn counts_from_one(rows: &[Named]) -> bool {
    let numbered = rows.iter().filter_map(|(row, name)| match name.as_ref()?.purpose {
        Purpose::Vector(number) => Some((number, row.msi_index)),
        _ => None,
    });
    let has_events = rows.iter().any(|(row, name)| {
        row.msi_index == Some(0) && name.as_ref().is_some_and(|it| it.purpose == Purpose::Control)
    });
    let lowest = numbered.min();
    lowest == Some((1, Some(1)))
        || (has_events && lowest.is_some_and(|(n, at)| n > 0 && at == Some(n)))
}

/// irdma's vector 0 shares the IRQ of its events, or else has the next one.
fn index_of_vector_0(rows: &[Named]) -> Option<u32> {
    let indexes = rows.iter().filter_map(|(row, name)| match name.as_ref()?.purpose {
        Purpose::Vector(0) => row.msi_index,
        Purpose::Control => row.msi_index?.checked_add(1),
        _ => None,
    });
    indexes.exactly_one().ok()
}

/// Old kernels' names hold no address, so two cards can fall into one group.
fn forget_repeated_vectors(irqs: &mut [Irq]) {
    let repeated: BTreeSet<u32> = irqs.iter().filter_map(|irq| irq.vector).duplicates().collect();
    for irq in irqs {
        irq.vector = irq.vector.filter(|vector| !repeated.contains(vector));
    }
}

//! The rows of `/proc/interrupts`: a number, a count for each CPU, the chip, and a name.

use std::collections::BTreeMap;

use model::irq::{Busiest, Irq};
use model::{CpuSet, PciAddress};

use crate::{Error, Paste};

const MAX_ROWS: usize = 65_536;
/// Words between the counts and the name, as in `Hyper-V PCIe MSI 134217728-edge`.
const MAX_CHIP_WORDS: usize = 5;
const MAX_NAME_WORDS: usize = 16;

pub struct Listing {
    /// Each heading's CPUs, by how many there are.
    pub(super) headings: BTreeMap<usize, Vec<u32>>,
    pub rows: Vec<Row>,
}

pub struct Row {
    /// Its busiest CPU is still a column, counted from 0.
    pub irq: Irq,
    pub pci: Option<PciAddress>,
    /// Its place in the function's MSI-X table.
    pub msi_index: Option<u32>,
    pub(super) columns: usize,
}

/// The words of a paste, each with whether it opens a line.
trait Words<'a>: Iterator<Item = (bool, &'a str)> + Clone {
    fn take_if<T>(&mut self, read: impl FnOnce(&'a str) -> Option<T>) -> Option<T> {
        let mut ahead = self.clone();
        let value = read(ahead.next()?.1)?;
        *self = ahead;
        Some(value)
    }
}

impl<'a, I: Iterator<Item = (bool, &'a str)> + Clone> Words<'a> for I {}

impl Listing {
    pub fn of(paste: &Paste) -> Result<Self, Error> {
        Self::of_text(paste.text())
    }

    /// Whether `next` can be from the same host: it has as many CPUs, and neither an IRQ nor a
    /// function's MSI-X entry of another name.
    pub(super) fn goes_on_in(&self, next: &Self) -> bool {
        let columns = |listing: &Self| listing.rows.first().map(|row| row.columns);
        let is_renamed =
            |row: &Row| self.place_of(row).is_ok_and(|at| self.rows[at].irq.name != row.irq.name);
        let slot = |row: &Row| row.pci.zip(row.msi_index);
        let names: BTreeMap<_, _> =
            self.rows.iter().filter_map(|it| Some((slot(it)?, &it.irq.name))).collect();
        let is_other_device = |row: &Row| {
            slot(row).and_then(|it| names.get(&it)).is_some_and(|it| **it != row.irq.name)
        };
        columns(self).zip(columns(next)).is_none_or(|(ours, theirs)| ours == theirs)
            && !next.rows.iter().any(|row| is_renamed(row) || is_other_device(row))
    }

    /// Of two readings the later holds.
    pub(super) fn add(&mut self, next: Self) -> Result<(), Error> {
        self.headings.extend(next.headings);
        for row in next.rows {
            match self.place_of(&row) {
                Ok(place) => self.rows[place] = row,
                Err(place) => self.rows.insert(place, row),
            }
        }
        within_limit(self.rows.len())
    }

    fn place_of(&self, row: &Row) -> Result<usize, usize> {
        self.rows.binary_search_by_key(&row.irq.number, |known| known.irq.number)
    }

    pub(super) fn of_text(text: &str) -> Result<Self, Error> {
        let lines = text.lines().map(|line| line.split_ascii_whitespace().enumerate());
        let mut words = lines.flatten().map(|(place, word)| (place == 0, word));
        let (mut headings, mut rows) = (BTreeMap::new(), BTreeMap::<u32, Row>::new());
        while let Some((_, word)) = words.next() {
            if let Some(first) = heading_cpu(word) {
                let rest = std::iter::from_fn(|| words.take_if(heading_cpu));
                let cpus: Vec<u32> = [first].into_iter().chain(rest).collect();
                if cpus.is_sorted_by(|a, b| a < b) {
                    headings.insert(cpus.len(), cpus);
                }
            } else if let Some(row) = label(word).and_then(|number| row(number, &mut words)) {
                // Of two readings the later holds.
                let (number, name) = (row.irq.number, row.irq.name.clone());
                if let Some(earlier) = rows.insert(number, row).filter(|row| row.irq.name != name) {
                    return Err(Error::Ambiguous(format!(
                        "IRQ {number} is both {} and {name}: give each host's /proc/interrupts a \
                         file of its own",
                        earlier.irq.name
                    )));
                }
                within_limit(rows.len())?;
            }
        }
        Ok(Self { headings, rows: rows.into_values().collect() })
    }
}

fn within_limit(rows: usize) -> Result<(), Error> {
    if rows > MAX_ROWS {
        Err(Error::Ambiguous("it lists more than 65,536 IRQs".into()))
    } else {
        Ok(())
    }
}

fn heading_cpu(word: &str) -> Option<u32> {
    let (cpu, number) = word.split_at_checked(3)?;
    cpu.eq_ignore_ascii_case("cpu").then_some(())?;
    number.parse().ok().filter(|cpu| *cpu < CpuSet::CAPACITY)
}

/// `155:`, perhaps behind the file name or line number that `grep` adds.
fn label(word: &str) -> Option<u32> {
    word.strip_suffix(':')?.rsplit(':').next()?.parse().ok()
}

fn row<'a>(number: u32, words: &mut impl Words<'a>) -> Option<Row> {
    let (mut irq, mut columns) = (Irq { number, ..Irq::default() }, 0);
    while let Some(count) = words.take_if(|word| word.parse::<u64>().ok()) {
        if count > irq.busiest.map_or(0, |busiest| busiest.count) {
            irq.busiest = Some(Busiest { cpu: columns as u32, count });
        }
        irq.count = irq.count.saturating_add(count);
        columns += 1;
    }
    (columns > 0).then_some(())?;
    let (pci, msi_index) = source(&chip(words)?);
    irq.name = name(words).into();
    Some(Row { irq, pci, msi_index, columns })
}

/// The words up to the kind of trigger, in lower case. Before 2.6.19 there was only the chip.
fn chip<'a>(words: &mut impl Words<'a>) -> Option<Vec<String>> {
    let ahead = words.clone().map(|(_, word)| word).take_while(|word| !word.ends_with(':'));
    let mut chip: Vec<_> = ahead.take(MAX_CHIP_WORDS).map(str::to_ascii_lowercase).collect();
    let is_trigger = |word: &String| {
        ["edge", "level", "fasteoi"].contains(&word.rsplit('-').next().unwrap_or(word))
            || word.ends_with("-msi-x")
    };
    let is_chip = |word: &String| {
        ["msi", "apic", "gic", "xics", "xive", "xen", "hyper-v"].iter().any(|c| word.contains(c))
    };
    chip.first().filter(|first| is_chip(first))?;
    let last = chip.iter().position(is_trigger).or(chip[0].ends_with("-msi").then_some(0))?;
    chip.truncate(last + 1);
    words.nth(last);
    Some(chip)
}

/// The function and the place in its MSI-X table, where the chip and its number tell them.
fn source(chip: &[String]) -> (Option<PciAddress>, Option<u32>) {
    let hardware_irq = chip.get(1).and_then(|word| word.split('-').next()?.parse::<u64>().ok());
    let index = hardware_irq.and_then(|number| msi_index(&chip[0], number));
    let named = chip[0].rsplit('-').next().and_then(|address| address.parse().ok());
    let encoded = hardware_irq.filter(|_| index.is_some()).map(|number| PciAddress {
        domain: (number >> 27) as u32,
        bus: (number >> 19) as u8,
        device: (number >> 14) as u8 & 31,
        function: (number >> 11) as u8 & 7,
    });
    (named.or(encoded), index)
}

/// The place in the MSI-X table, from the kernel's name for the chip and its number for the IRQ.
pub fn msi_index(chip: &str, hardware_irq: u64) -> Option<u32> {
    let chip = chip.to_ascii_lowercase();
    // Chips that serve all devices put the function's address above the index. POWER's do neither.
    let known = ["pci-msi", "its-msi"].iter().any(|kind| chip.contains(kind));
    known.then_some(hardware_irq as u32 & 0x7ff)
}

/// The rest of the line, and of the next where a mailer has broken a name that holds spaces.
fn name<'a>(words: &mut impl Words<'a>) -> String {
    let mut name: Vec<&str> = Vec::new();
    while let Some((opens_line, word)) = words.clone().next() {
        let continues = match name[..] {
            [] => true,
            [.., last] if last.ends_with(',') || last.ends_with("@PCI") || last == "Bus" => true,
            [first, ..] if first.starts_with("hfi1_") => {
                word == "nd" || word.starts_with("sdma") || word.starts_with("kctxt")
            }
            _ => false,
        };
        if word.ends_with(':') || (opens_line && !continues) || name.len() == MAX_NAME_WORDS {
            break;
        }
        name.push(word);
        words.next();
    }
    name.join(" ")
}

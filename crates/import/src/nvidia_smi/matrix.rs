//! `nvidia-smi topo -m`: each GPU's distance to each adapter.

use std::collections::{BTreeMap, HashMap};

use model::gpu::{Distance, Gpus, ListedGpu};
use model::{CpuSet, Host, Snapshot, Text};

use crate::words::Words;
use crate::{Error, Paste};

/// Virtual functions each have a column.
const MAX_COLUMNS: usize = 512;

#[derive(Clone, Copy)]
enum Cell {
    Itself,
    NvLinks(u32),
    Pcie(Distance),
}

#[derive(Default)]
struct Matrix<'a> {
    /// As they are written.
    columns: Vec<&'a str>,
    has_numa_column: bool,
    rows: BTreeMap<u32, (Vec<Cell>, Option<u32>)>,
    /// What `NIC0` and its like stand for, by their numbers.
    legend: HashMap<u32, &'a str>,
}

pub fn read(paste: &Paste, found: &mut Snapshot) -> Result<(), Error> {
    let (mut words, mut all) = (Words::new(paste), Vec::<Matrix>::new());
    while let Some(word) = words.next() {
        let (word, offset) = (plain(word), words.offset());
        let next = words.peek().unwrap_or_default();
        if word == "gpu0" && cell(next).is_none() {
            all.push(header(&mut words));
        } else if let Some(matrix) = all.last_mut() {
            if let Some(gpu) = numbered(word, "gpu")
                && let Some(row) = matrix.row(&mut words)
            {
                matrix.rows.insert(gpu, row);
                paste.took(offset);
            } else if let Some(nic) = word.strip_suffix(':').and_then(|it| numbered(it, "nic"))
                && let Some(name) = words.written_value().filter(|_| !matrix.rows.is_empty())
            {
                matrix.legend.insert(nic, name);
                paste.took(offset);
            }
        }
    }
    let hosts = all.into_iter().filter(|matrix| !matrix.rows.is_empty()).map(|matrix| Host {
        gpus: Gpus { matrix: Some(matrix.gpus()), ..Gpus::default() },
        ..Host::default()
    });
    crate::add_in_order(found, hosts.collect())
}

/// The heading is underlined, and a copy often keeps the codes for that without their escapes.
fn plain(word: &str) -> &str {
    word.trim_start_matches("[4m").trim_end_matches("[0m")
}

fn numbered(word: &str, prefix: &str) -> Option<u32> {
    let (start, number) = word.split_at_checked(prefix.len())?;
    number.parse().ok().filter(|_| start.eq_ignore_ascii_case(prefix))
}

fn cell(word: &str) -> Option<Cell> {
    Some(match word {
        "x" => Cell::Itself,
        "pix" => Cell::Pcie(Distance::Pix),
        "pxb" => Cell::Pcie(Distance::Pxb),
        "phb" => Cell::Pcie(Distance::Phb),
        "node" => Cell::Pcie(Distance::Node),
        "sys" | "soc" => Cell::Pcie(Distance::Sys),
        _ => Cell::NvLinks(numbered(word, "nv")?),
    })
}

/// Takes the headings after the first, up to the first row.
fn header<'a>(words: &mut Words<'a>) -> Matrix<'a> {
    let (mut matrix, mut is_past_devices) = (Matrix::default(), false);
    matrix.columns.push("GPU0");
    while let Some(word) = words.peek().map(plain).filter(|word| *word != "gpu0") {
        words.next();
        is_past_devices |= word == "cpu" || matrix.columns.len() == MAX_COLUMNS;
        matrix.has_numa_column |= word == "numa";
        if !is_past_devices {
            matrix.columns.push(plain(words.as_written()));
        }
    }
    matrix
}

impl Matrix<'_> {
    /// Its cells and its NUMA node. One that is cut short would seem far from every adapter.
    fn row(&self, words: &mut Words) -> Option<(Vec<Cell>, Option<u32>)> {
        let mut ahead = *words;
        let cells = Vec::from_iter(ahead.by_ref().take(self.columns.len()).map_while(cell));
        (cells.len() == self.columns.len()).then(|| *words = ahead)?;
        let has_node = self.has_numa_column && ahead.value::<CpuSet>().is_some();
        Some((cells, ahead.value().filter(|_| has_node)))
    }

    fn gpus(&self) -> Vec<ListedGpu> {
        let name = |column: &str| {
            let named = numbered(column, "nic").and_then(|nic| self.legend.get(&nic));
            Text::from(named.copied().unwrap_or(column))
        };
        let gpu = |(index, (cells, numa_node)): (&u32, &(Vec<Cell>, Option<u32>))| {
            let (mut distances, mut nvlinks) = (BTreeMap::new(), None);
            for (column, cell) in self.columns.iter().zip(cells) {
                match *cell {
                    Cell::NvLinks(links) => nvlinks = nvlinks.max(Some(links)),
                    Cell::Pcie(distance) if numbered(column, "gpu").is_none() => {
                        distances.insert(name(column), distance);
                    }
                    _ => {}
                }
            }
            let (index, distances) = (Some(*index), Some(distances));
            ListedGpu { index, numa_node: *numa_node, nvlinks, distances, ..ListedGpu::default() }
        };
        self.rows.iter().map(gpu).collect()
    }
}

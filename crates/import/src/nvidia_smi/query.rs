//! `nvidia-smi -q`: each GPU's PCIe link, and whether it was at work.

use itertools::Itertools;
use model::gpu::{Gpus, ListedGpu};
use model::pci::{Generation, PcieLink};
use model::{Host, PciAddress, Snapshot, Text};

use crate::words::Words;
use crate::{Error, Paste};

/// Below this utilization, in percent, a GPU may be saving power.
const BUSY: u32 = 20;

#[derive(Default)]
struct Log {
    driver_version: Option<Text>,
    attached: Option<usize>,
    gpus: Vec<Fields>,
}

#[derive(Default)]
struct Fields {
    pci: Option<PciAddress>,
    model: Option<Text>,
    /// The most that the GPU and the host can do together, and the speed now.
    generations: [Option<Generation>; 2],
    device_generation: Option<Generation>,
    host_generation: Option<Generation>,
    lanes: [Option<u8>; 2],
    performance_state: Option<u8>,
    utilization: Option<u32>,
}

pub fn read(paste: &Paste, found: &mut Snapshot) -> Result<(), Error> {
    let (mut words, mut logs) = (Words::new(paste), vec![Log::default()]);
    let mut heading = Vec::new();
    while let Some(word) = words.next() {
        let pci =
            (word == "gpu" && words.opened_line()).then(|| words.peek()?.parse().ok()).flatten();
        let log = logs.last_mut().expect("there is always one");
        let opens_log = word == "driver" && words.take_label("version");
        // Another host's list starts with its heading, or with the same first GPU.
        let last = log.gpus.last().and_then(|gpu| gpu.pci);
        if last.is_some() && (opens_log || pci.is_some_and(|_| pci == log.gpus[0].pci)) {
            logs.push(Log::default());
        }
        let log = logs.last_mut().expect("there is always one");
        if opens_log {
            log.driver_version = words.written_value().map(Text::from);
            heading.push(words.offset());
        } else if word == "attached" && words.take_label("gpus") {
            log.attached = words.value();
        } else if pci.is_some() {
            log.gpus.push(Fields { pci, ..Fields::default() });
            heading.push(words.offset());
        } else if let Some(gpu) = log.gpus.last_mut()
            && gpu.read(word, &mut words)
        {
            heading.drain(..).chain([words.offset()]).for_each(|offset| paste.took(offset));
        }
    }
    let hosts = logs.into_iter().filter_map(Log::finish);
    crate::add_in_order(found, hosts.map(|gpus| Host { gpus, ..Host::default() }).collect())
}

/// The number in the value of `label`, if that comes next: `4`, `16x` or `P8`.
fn figure(words: &mut Words, label: &str) -> Option<u8> {
    words.take_label(label).then(|| words.next()?.trim_matches(['x', 'p']).parse().ok())?
}

impl Fields {
    /// Reads the field that `word` opens, if it is one that is kept.
    fn read(&mut self, word: &str, words: &mut Words) -> bool {
        let generation =
            |words: &mut Words, label| figure(words, label).and_then(Generation::from_repr);
        if word == "product" && words.take_label("name") {
            let mut name = Vec::new();
            let mut ahead = *words;
            // A wrapped name goes on up to the next field.
            while ahead.next().is_some_and(|word| word != "product") && name.len() < 8 {
                name.push((ahead.as_written(), ahead.opened_line()));
            }
            let is_whole = name.len() < 8;
            let name = name.iter().take_while(|(_, opens_line)| is_whole || !opens_line);
            self.model = Some(name.map(|(word, _)| word).join(" ").into());
        } else if word == "pcie" && words.take_phrase("generation") {
            self.generations = ["max", "current"].map(|label| generation(words, label));
            generation(words, "device current");
            self.device_generation = generation(words, "device max");
            self.host_generation = generation(words, "host max");
        } else if word == "link" && words.take_phrase("width") {
            self.lanes = ["max", "current"].map(|label| figure(words, label));
        } else if word == "performance" {
            self.performance_state = self.performance_state.or(figure(words, "state"));
        } else if word == "utilization" && words.take_label("gpu") {
            self.utilization = self.utilization.or(words.value());
        } else {
            return false;
        }
        true
    }

    fn finish(self, index: Option<u32>) -> ListedGpu {
        let link = |generation: Option<_>, lanes: Option<_>| PcieLink::new(generation?, lanes?);
        let ([most, now], [most_lanes, lanes]) = (self.generations, self.lanes);
        let load = self.performance_state.zip(self.utilization);
        ListedGpu {
            index,
            pci: self.pci,
            model: self.model,
            link: link(now, lanes),
            link_capability: link(self.device_generation.or(most), most_lanes),
            slot_generation: self.host_generation,
            // CUDA runs in P0, or in P2 on GeForce cards.
            busy: load.map(|(state, percent)| state <= 2 && percent >= BUSY),
            ..ListedGpu::default()
        }
    }
}

impl Log {
    fn finish(self) -> Option<Gpus> {
        // With `-i`, a GPU's place in the list is not its number.
        let is_whole = self.attached == Some(self.gpus.len());
        let gpus = self.gpus.into_iter().zip(0..).map(|(it, n)| it.finish(is_whole.then_some(n)));
        let gpus = gpus.filter(|gpu| gpu.model.is_some() || gpu.link.is_some()).collect_vec();
        let query = Some(Some(gpus).filter(|gpus| !gpus.is_empty())?);
        Some(Gpus { query, driver_version: self.driver_version, ..Gpus::default() })
    }
}

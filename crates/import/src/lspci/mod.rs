//! `lspci`, from a bare list to `-vvv` and `-xxxx`, as printed from 2007 to today.

pub mod tree;

mod heading;
mod registers;

use std::collections::HashMap;

use itertools::Itertools;
use model::pci::PciDevice;
use model::{Gap, Host, PciAddress, Snapshot};

use crate::words::Words;
use crate::{Error, Paste, pci_config};

pub(crate) use heading::end_of_device;

/// One host, or several if the paste shows one address in states that cannot both be.
pub fn read(paste: &Paste, found: &mut Snapshot) -> Result<(), Error> {
    let mut hosts = hosts(paste, found.hosts.len())?;
    if paste.text().contains("<access denied>") {
        let why = "lspci was run without root, and was denied access";
        let gap = Gap::new("PCIe links and settings", why, "Run `sudo lspci -vv`.");
        hosts.iter_mut().for_each(|host| host.gaps.push(gap.clone()));
    }
    crate::add_in_order(found, hosts)
}

/// `hosts_listed` is how many hosts the paste's other tools show.
fn hosts(paste: &Paste, hosts_listed: usize) -> Result<Vec<Host>, Error> {
    let mut blocks = vec![Block::default()];
    let mut words = Words::new(paste);
    let mut after_lspci = false;
    while let Some(word) = words.next() {
        let block = blocks.last_mut().expect("it starts with one");
        let is_label = word.ends_with(':');
        if is_label && let Some(row) = hex_row(word, &mut words) {
            paste.took(words.offset());
            block.add_row(row);
        } else if words.opened_line()
            && let Some(device) = heading::read(word, &mut words)
        {
            paste.took(words.offset());
            after_lspci = false;
            blocks.push(Block { device, ..Block::default() });
        } else if word.ends_with("lspci") {
            after_lspci = true;
        } else if after_lspci && let Some(address) = selected_address(word, words) {
            // Output that grep has cut from its heading is about the device in the command.
            blocks.push(Block {
                device: PciDevice { address: Some(address), ..PciDevice::default() },
                ..Block::default()
            });
        } else if let Some(more) = registers::read(word, &mut words, &block.device) {
            paste.took(words.offset());
            // `lspci | grep ACSCtl` lists bridges, whatever device was named before it.
            let is_of_another =
                after_lspci && more.acs_redirect.is_some() && says_something(&block.device);
            after_lspci = false;
            if is_of_another || registers::repeats(&block.device, &more) {
                blocks.push(Block { device: more, ..Block::default() });
            } else {
                block.device.fill(more);
            }
        }
    }
    // Two dumps that are alike are one that was quoted again, unless there are signs of a fleet.
    let first = blocks.iter().find_map(|block| block.device.address);
    let opens_dump = |block: &Block| first.is_some() && block.device.address == first;
    let dumps = blocks.iter().filter(|block| opens_dump(block)).count();
    let merged = assemble(&blocks)?;
    if (dumps > 1 && dumps == hosts_listed) || (dumps > 2 && merged.len() > 1) {
        let each = blocks.chunk_by(|_, next| !opens_dump(next)).map(assemble);
        return each.flatten_ok().collect();
    }
    Ok(merged)
}

/// What stands under one heading.
#[derive(Default)]
struct Block {
    device: PciDevice,
    config: Vec<u8>,
}

impl Block {
    /// A row after a gap is dropped: the bytes in the gap are unknown, not zero.
    fn add_row(&mut self, (offset, bytes): (usize, [u8; 16])) {
        if offset == self.config.len() {
            self.config.extend(bytes);
        }
    }
}

/// `40: 01 48 03 …`, of which `label` has been taken.
fn hex_row(label: &str, words: &mut Words) -> Option<(usize, [u8; 16])> {
    let offset =
        usize::from_str_radix(label.strip_suffix("0:")?, 16).ok().filter(|row| *row < 256)? * 16;
    let mut ahead = *words;
    let mut bytes = [0; 16];
    for byte in &mut bytes {
        *byte = u8::from_str_radix(ahead.next().filter(|word| word.len() == 2)?, 16).ok()?;
    }
    *words = ahead;
    Some((offset, bytes))
}

/// The address after `-s` or `-vvs`.
fn selected_address(flag: &str, words: Words) -> Option<PciAddress> {
    let (_, attached) = flag.strip_prefix('-')?.split_once('s')?;
    let address = if attached.is_empty() { words.peek()? } else { attached };
    address.split('|').next()?.parse().ok()
}

fn assemble(blocks: &[Block]) -> Result<Vec<Host>, Error> {
    let mut hosts = Vec::new();
    let mut host = Host::default();
    let mut places: HashMap<PciAddress, usize> = HashMap::new();
    let mut unheaded: Vec<PciDevice> = Vec::new();
    for Block { device, config } in blocks {
        let (mut device, decoded) = (device.clone(), pci_config::decode(config));
        let name = device.address.map_or("the device".into(), |address| address.to_string());
        host.gaps.extend(decoded.gap(&name));
        device.fill(decoded.device);
        let Some(address) = device.address else {
            unheaded.push(device);
            continue;
        };
        match places.get(&address).map(|place| &mut host.pci[*place]) {
            Some(known) if !known.conflicts_with(&device) => known.fill(device),
            known => {
                if known.is_some() {
                    hosts.push(std::mem::take(&mut host));
                    places.clear();
                }
                places.insert(address, host.pci.len());
                host.pci.push(device);
            }
        }
    }
    host.pci.retain(says_something);
    let redirects = |it: &PciDevice| it.acs_redirect == Some(true) && !says_something(it);
    let bridge = unheaded.iter().find(|it| redirects(it)).cloned();
    if host.pci.is_empty() {
        host.pci.extend(only_device(unheaded)?);
    } else if unheaded.iter().any(says_something) {
        let (what, why) = ("Some lines of lspci", "the headings that say whose they are were cut");
        host.gaps.push(Gap::new(what, why, "Give the whole of `sudo lspci -vv`, without grep."));
    }
    let is_free = host.pci.iter().all(|device| device.address.is_some());
    let bridge = bridge.map(|bridge| PciDevice { class: Some(0x0604), ..bridge });
    host.pci.extend(bridge.filter(|_| is_free));
    hosts.extend((!host.pci.is_empty()).then_some(host));
    // What the link could do says all that "(downgraded)" does.
    let devices = hosts.iter_mut().flat_map(|host| &mut host.pci);
    for device in devices.filter(|device| device.link_capability.is_some()) {
        (device.width_downgraded, device.speed_downgraded) = (None, None);
    }
    Ok(hosts)
}

fn says_something(device: &PciDevice) -> bool {
    let sizes = [device.max_payload, device.payload_capability];
    device.name.is_some()
        || device.class.is_some()
        || device.link.or(device.link_capability).is_some()
        || sizes != [None; 2]
}

/// Lines with no heading can be used only if they describe one device, or several that are alike.
fn only_device(unheaded: Vec<PciDevice>) -> Result<Option<PciDevice>, Error> {
    let mut devices = unheaded.into_iter().filter(says_something);
    let Some(mut only) = devices.next() else { return Ok(None) };
    for device in devices {
        if only.conflicts_with(&device) {
            return Err(Error::Ambiguous(
                "these lspci lines describe several devices, and the headings that say which is \
                 the adapter are gone. Give the whole of `sudo lspci -vv`, without grep"
                    .into(),
            ));
        }
        only.fill(device);
    }
    Ok(Some(only))
}

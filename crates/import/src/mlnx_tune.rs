//! `mlnx_tune`'s report: each adapter's PCIe link, and its ports under their interfaces' names.
//!
//! ```text
//! ConnectX-5 Device Status on PCI 3b:00.0
//! FW version 16.35.2000
//! Warning: PCI Width x8 >>> PCI width status is below PCI capabilities. Check PCI configuration in BIOS.
//! OK: PCI Speed 8GT/s
//! ```

use model::host::{HostPort, RdmaDevice};
use model::pci::{Generation, PciDevice, PcieLink};
use model::{Gap, Host, LinkLayer, LinkRate, LinkWidth, PortNum, PortState, Snapshot, Text};

use crate::words::Words;
use crate::{Error, Paste, port_fields};

#[derive(Default)]
struct Adapter {
    function: PciDevice,
    lanes: Option<u8>,
    generation: Option<Generation>,
    firmware: Option<Text>,
    ports: Vec<(PortNum, HostPort)>,
}

pub fn read(paste: &Paste, found: &mut Snapshot) -> Result<(), Error> {
    let (mut words, mut adapters) = (Words::new(paste), Vec::<Adapter>::new());
    let mut line_start = 0;
    while words.next().is_some() {
        if words.opened_line() {
            line_start = words.offset();
        }
        let mut ahead = words;
        if ahead.take_phrase("device status on pci") {
            let model = &paste.text()[line_start..words.offset() + words.as_written().len()];
            let function = PciDevice {
                address: ahead.value(),
                name: Some(format!("Mellanox Technologies [{}]", family(model)).into()),
                class: Some(0x0280),
                ..PciDevice::default()
            };
            adapters.push(Adapter { function, ..Adapter::default() });
            paste.took(line_start);
        } else if adapters.last_mut().is_some_and(|adapter| adapter.take(words).is_some()) {
            paste.took(line_start);
        }
    }

    let listed = Vec::from_iter(found.hosts.iter().flat_map(|host| host.devices.values()));
    let mut host = Host::default();
    for Adapter { function, lanes, generation, firmware, ports } in adapters {
        let link = generation.zip(lanes).and_then(|(speed, lanes)| PcieLink::new(speed, lanes));
        let name = ports.first().and_then(|(_, port)| port.netdev.clone());
        let (pci, ports) = (function.address, ports.into_iter().collect());
        let device = RdmaDevice { pci, firmware, ports, ..RdmaDevice::default() };
        // It knows no RDMA device's name, so one that another tool has listed would count twice.
        let may_be_it = |other: &&RdmaDevice| {
            other.firmware.as_ref().zip(device.firmware.as_ref()).is_none_or(|(a, b)| a == b)
        };
        match name {
            Some(name) if listed.iter().any(may_be_it) => host.gaps.push(Gap::new(
                format!("{name}, as mlnx_tune shows it"),
                "it is taken for one of the devices that another tool lists",
                "If it is another, give mlnx_tune's report alone.",
            )),
            Some(name) => drop(host.devices.insert(name, device)),
            None => {}
        }
        host.pci.push(PciDevice { link, ..function });
    }
    crate::add_host(found, host);
    Ok(())
}

/// `ConnectX-4LX` as the PCI id database writes it.
fn family(model: &str) -> String {
    let endings = [("LX", " Lx"), ("DX", " Dx"), ("EX", " Ex"), ("Pro", " Pro")];
    let spelt = |(short, long)| Some(format!("{}{long}", model.strip_suffix(short)?.trim_end()));
    endings.into_iter().find_map(spelt).unwrap_or_else(|| model.into())
}

impl Adapter {
    /// Reads the field that the word last taken opens, if it opens one.
    fn take(&mut self, mut words: Words) -> Option<()> {
        let first = words.as_written();
        let is = |word: &str| first.eq_ignore_ascii_case(word);
        let is_below = |words: Words| {
            let remark = words.take(8).take_while(|word| !word.ends_with(':'));
            remark.into_iter().any(|word| word == "below").then_some(true)
        };
        if is("pci") && words.take_phrase("width") {
            self.lanes = Some(words.next()?.strip_prefix('x')?.parse().ok()?);
            self.function.width_downgraded = is_below(words);
        } else if is("pci") && words.take_phrase("speed") {
            self.generation = Some(Generation::from_printed(words.next()?)?);
            self.function.speed_downgraded = is_below(words);
        } else if is("pci") && words.take_phrase("max payload size") {
            self.function.max_payload = words.value();
        } else if is("pci") && words.take_phrase("max read request") {
            self.function.max_read_request = words.value();
        } else if is("fw") && words.take_phrase("version") {
            self.firmware = words.written_value().map(Text::from);
        } else if words.take_phrase("(port") {
            let number = words.next()?.trim_end_matches(')').parse().ok()?;
            self.ports
                .push((number, HostPort { netdev: Some(first.into()), ..HostPort::default() }));
        } else {
            let (_, port) = self.ports.last_mut()?;
            if is("link") && words.take_phrase("type") {
                let is_ethernet = words.next()? == "eth";
                port.link_layer =
                    Some(if is_ethernet { LinkLayer::Ethernet } else { LinkLayer::InfiniBand });
            } else if is("link") && words.take_phrase("status") {
                port.state =
                    Some(if words.next()? == "up" { PortState::Active } else { PortState::Down });
            } else if is("speed") && words.opened_line() {
                let speed = words.next()?;
                // It does not give an InfiniBand link's width, so only the usual one can be meant.
                let infiniband = || {
                    Some(LinkRate { width: LinkWidth::X4, speed: speed.parse().ok()? }.nominal())
                };
                port.nominal_rate =
                    speed.strip_suffix("gbe").map_or_else(infiniband, port_fields::nominal_rate);
            } else {
                return None;
            }
        }
        Some(())
    }
}

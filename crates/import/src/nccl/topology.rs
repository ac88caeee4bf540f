//! The XML that NCCL and RCCL write to `NCCL_TOPO_DUMP_FILE`, and read from `NCCL_TOPO_FILE`.
//!
//! Its link speeds are the most that each link can do, or are made up, so they are not kept.
//! Values are taken as they stand: no entity is expanded.

use std::str::FromStr;

use model::gpu::{Distance, GpuDirect, Gpus, ListedGpu, ListedPort};
use model::{Gbps, Host, PciAddress, Snapshot, Text};
use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event};

use crate::{Error, Paste};

const MAX_DEPTH: usize = 32;
/// GPUs and ports together. Each GPU has a distance to each port.
const MAX_DEVICES: usize = 512;

/// An element that is open.
#[derive(Clone, Default)]
struct Place {
    /// The `cpu` element, by its count, and its NUMA node.
    cpu: usize,
    numa_node: Option<u32>,
    /// The `pci` elements down to here, by their counts. NCCL writes one for a whole switch.
    path: Vec<usize>,
    pci: Option<PciAddress>,
}

#[derive(Default)]
struct System {
    gpus: Vec<(Place, ListedGpu)>,
    ports: Vec<(Place, ListedPort)>,
    /// Each `gdr` of a GPU.
    gpus_allow_gpudirect: Vec<bool>,
}

pub fn read(paste: &Paste, found: &mut Snapshot) -> Result<(), Error> {
    let (mut hosts, mut done) = (Vec::new(), 0);
    while let Some(skipped) = paste.lower_case()[done..].find("<system") {
        let start = done + skipped;
        let mut reader = Reader::from_str(&paste.text()[start..]);
        let system = system(&mut reader)?.filter(|system| !system.gpus.is_empty());
        let end = start + (reader.buffer_position() as usize).max(1);
        done = (end..paste.text().len())
            .find(|it| paste.text().is_char_boundary(*it))
            .unwrap_or(paste.text().len());
        if let Some(system) = system {
            [start, done - 1].into_iter().for_each(|offset| paste.took(offset));
            hosts.push(Host { gpus: system.finish(), ..Host::default() });
        }
    }
    crate::add_in_order(found, hosts)
}

/// `None` if it is damaged or cut short: its GPUs would seem to lack their adapters.
fn system(reader: &mut Reader<&[u8]>) -> Result<Option<System>, Error> {
    let (mut system, mut open) = (System::default(), Vec::<Place>::new());
    for count in 1.. {
        match reader.read_event() {
            Ok(Event::Start(_)) if open.len() == MAX_DEPTH => {
                return Err(past_limit(format!("is nested more than {MAX_DEPTH} deep")));
            }
            Ok(Event::Start(element)) => open.push(system.add(&element, open.last(), count)),
            Ok(Event::Empty(element)) => drop(system.add(&element, open.last(), count)),
            Ok(Event::End(_)) => drop(open.pop()),
            Ok(Event::Eof) | Err(_) => return Ok(None),
            Ok(_) => {}
        }
        if system.gpus.len() + system.ports.len() > MAX_DEVICES {
            return Err(past_limit(format!("has more than {MAX_DEVICES} GPUs and ports")));
        } else if open.is_empty() {
            break;
        }
    }
    Ok(Some(system))
}

fn past_limit(how: String) -> Error {
    Error::Ambiguous(format!("NCCL's topology {how}, which is the limit"))
}

fn value<T: FromStr>(element: &BytesStart, name: &str) -> Option<T> {
    let mut attributes = element.attributes();
    let mut attributes = attributes.with_checks(false).map_while(Result::ok);
    let found = attributes.find(|it| it.key.as_ref() == name.as_bytes())?;
    str::from_utf8(&found.value).ok()?.parse().ok()
}

impl System {
    fn add(&mut self, element: &BytesStart, parent: Option<&Place>, count: usize) -> Place {
        let mut place = parent.cloned().unwrap_or_default();
        let gpudirect = value::<u8>(element, "gdr").map(|gdr| gdr > 0);
        let gpu = |place: &Place| ListedGpu {
            index: value(element, "dev"),
            pci: place.pci,
            numa_node: place.numa_node,
            ..ListedGpu::default()
        };
        match element.name().as_ref() {
            b"cpu" => (place.cpu, place.numa_node) = (count, value(element, "numaid")),
            b"pci" => {
                place.path.push(count);
                place.pci = value(element, "busid");
                // A cloud vendor's file has only the classes, and leaves the rest for NCCL to fill in.
                match value::<String>(element, "class").as_deref().and_then(|it| it.get(..6)) {
                    Some("0x0302" | "0x1200") => self.gpus.push((place.clone(), gpu(&place))),
                    Some("0x0200" | "0x0207") => {
                        let port = ListedPort { pci: place.pci, ..ListedPort::default() };
                        self.ports.push((place.clone(), port));
                    }
                    _ => {}
                }
            }
            b"gpu" => {
                self.gpus.pop_if(|(at, it)| at.path == place.path && it.index.is_none());
                self.gpus.push((place.clone(), gpu(&place)));
                self.gpus_allow_gpudirect.extend(gpudirect);
            }
            b"net" => {
                self.ports.pop_if(|(at, it)| at.path == place.path && it.name.is_none());
                let speed = value::<u32>(element, "speed").filter(|megabits| *megabits > 0);
                let port = ListedPort {
                    name: value::<String>(element, "name").map(Text::from),
                    pci: place.pci,
                    speed: speed.map(|megabits| Gbps(f64::from(megabits) / 1e3)),
                    gpudirect,
                };
                self.ports.push((place.clone(), port));
            }
            _ => {}
        }
        place
    }

    fn finish(self) -> Gpus {
        let Self { gpus, ports, gpus_allow_gpudirect } = self;
        let with_distances = |(place, gpu): (Place, ListedGpu)| {
            let distances = ports.iter().filter_map(|(at, port)| {
                let name = port.name.clone().or_else(|| Some(port.pci?.to_string().into()))?;
                Some((name, distance(&place, at)))
            });
            ListedGpu { distances: Some(distances.collect()), ..gpu }
        };
        let of_ports = ports.iter().filter_map(|(_, port)| port.gpudirect).max();
        let gpudirect = of_ports.map(|it| it && gpus_allow_gpudirect.iter().max() != Some(&false));
        Gpus {
            topology: Some(gpus.into_iter().map(with_distances).collect()),
            topology_ports: Some(ports.into_iter().map(|(_, port)| port).collect()),
            gpudirect: gpudirect
                .map(|works| if works { GpuDirect::Available } else { GpuDirect::Unavailable }),
            ..Gpus::default()
        }
    }
}

fn distance(one: &Place, other: &Place) -> Distance {
    let shared = one.path.iter().zip(&other.path).take_while(|(a, b)| a == b).count();
    match shared {
        0 if one.cpu == other.cpu => Distance::Node,
        0 => Distance::Sys,
        _ if one.path.len().max(other.path.len()) <= shared + 1 => Distance::Pix,
        _ => Distance::Pxb,
    }
}

//! A rail-optimised rack, as a topology and as a cabling plan.

use std::collections::BTreeMap;
use std::fmt::Write;

/// A node's description and a port.
pub type End = (String, u8);

/// Hosts are `gpu01`…, and rail N of each goes to `leafN`, counted from 1. Each leaf has four
/// uplinks to each of two spines, on its ports 25 to 32.
#[derive(Clone)]
pub struct Rack {
    /// Each with its rate. A host's end is first, and otherwise a leaf's.
    pub cables: Vec<([End; 2], &'static str)>,
}

/// `gpu01 mlx5_0:1` or `leaf1:25`.
pub fn end(name: &str) -> End {
    let (node, port) = name.rsplit_once(':').unwrap();
    (node.into(), port.parse().unwrap())
}

impl Rack {
    pub fn new(hosts: u8, rails: u8) -> Self {
        let mut cables = Vec::new();
        for host in 1..=hosts {
            let rail = |rail| {
                [(format!("gpu{host:02} mlx5_{}", rail - 1), 1), (format!("leaf{rail}"), host)]
            };
            cables.extend((1..=rails).map(rail));
        }
        for leaf in 1..=rails {
            let uplink = |n: u8| {
                [
                    (format!("leaf{leaf}"), 25 + n),
                    (format!("spine{}", n / 4 + 1), leaf * 4 + n % 4 - 3),
                ]
            };
            cables.extend((0..8).map(uplink));
        }
        Self { cables: cables.into_iter().map(|ends| (ends, "4xHDR")).collect() }
    }

    fn place(&self, port: &str) -> usize {
        self.cables.iter().position(|(ends, _)| ends.contains(&end(port))).unwrap()
    }

    pub fn unplug(&mut self, port: &str) {
        self.cables.remove(self.place(port));
    }

    /// All cables of the nodes whose names start so.
    pub fn remove(&mut self, node: &str) {
        self.cables.retain(|(ends, _)| !ends.iter().any(|(name, _)| name.starts_with(node)));
    }

    pub fn set_rate(&mut self, port: &str, rate: &'static str) {
        let place = self.place(port);
        self.cables[place].1 = rate;
    }

    /// Each plug goes into the next of these ports, and the last into the first.
    pub fn rotate(&mut self, ports: &[&str]) {
        for plug in self.cables.iter_mut().flat_map(|(ends, _)| ends) {
            if let Some(place) = ports.iter().position(|port| end(port) == *plug) {
                *plug = end(ports[(place + 1) % ports.len()]);
            }
        }
    }

    /// As ibsim's console names a node, in quotes.
    pub fn id(node: &str) -> String {
        format!("\"{}-{:016x}\"", if is_host(node) { 'H' } else { 'S' }, guid(node))
    }

    /// In ibnetdiscover's format, for ibsim or for `check`. The first host comes first.
    pub fn topology(&self) -> String {
        let mut nodes = BTreeMap::<_, BTreeMap<_, _>>::new();
        for ([one, other], rate) in &self.cables {
            for (near, far) in [(one, other), (other, one)] {
                nodes.entry(&near.0).or_default().insert(near.1, (far, rate));
            }
        }
        let lid = |node: &str| 1 + nodes.keys().position(|it| *it == node).unwrap();
        let mut text = String::new();
        for (name, ports) in &nodes {
            let (id, guid, own) = (Self::id(name), guid(name), lid(name));
            let (heading, own_lid) = match is_host(name) {
                true => (
                    format!("devid=0x101b\ncaguid={guid:#x}\nCa\t1 {id}\t# \"{name}\""),
                    format!("lid {own} lmc 0 "),
                ),
                false => (
                    format!(
                        "devid=0xd2f0\nswitchguid={guid:#x}\nSwitch\t40 {id}\t# \"{name}\" enhanced port 0 lid {own} lmc 0"
                    ),
                    String::new(),
                ),
            };
            writeln!(text, "vendid=0x2c9\n{heading}").unwrap();
            for (port, ((peer, peer_port), rate)) in ports {
                let (id, lid) = (Self::id(peer), lid(peer));
                writeln!(
                    text,
                    "[{port}]\t{id}[{peer_port}]\t# {own_lid}\"{peer}\" lid {lid} {rate}"
                )
                .unwrap();
            }
            text.push('\n');
        }
        text
    }

    /// A spreadsheet that gives a host by its name, and its rail as the port.
    pub fn plan(&self) -> String {
        let mut text = String::from("#Fields:StartDevice,StartPort,EndDevice,EndPort,Speed\n");
        for ([(near, port), (far, far_port)], rate) in &self.cables {
            let (near, port) = match near.split_once(" mlx5_") {
                Some((host, rail)) => (host, rail.parse::<u8>().unwrap() + 1),
                None => (near.as_str(), *port),
            };
            writeln!(text, "{near},{port},{far},Port {far_port},{rate}").unwrap();
        }
        text
    }
}

fn is_host(node: &str) -> bool {
    !node.starts_with("leaf") && !node.starts_with("spine")
}

/// It depends on the name alone, so that a node keeps it in every variant of a rack.
fn guid(node: &str) -> u64 {
    let hash =
        node.bytes().fold(0_u32, |hash, byte| hash.wrapping_mul(131).wrapping_add(byte.into()));
    0x0002_c900_0000_0000 | u64::from(hash) << 4
}

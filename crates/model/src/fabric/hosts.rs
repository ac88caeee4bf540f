//! Which machine an adapter is in, and which of that machine's rails it is.

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;

use super::{Fabric, Matching, Node, NodeId, NodeKind, PortId};
use crate::text::natural_order;
use crate::{Host, Text};

/// What a machine is called before anyone has named it.
const NO_NAMES: [&str; 4] = ["localhost", "none", "unknown", "unnamed"];
/// First words of the descriptions that firmware gives.
const MAKERS: [&str; 7] = ["mellanox", "nvidia", "qlogic", "intel", "voltaire", "hca", "connectx"];

/// A host's name without its domain, as node descriptions and Slurm have it.
pub fn short_host_name(name: &str) -> &str {
    let is_address = name.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
    if is_address { name } else { name.split('.').next().unwrap_or(name) }
}

/// `gpu065 mlx5_0` as its host and its adapter. `None` for a model's name, and for `localhost`.
pub fn split_adapter_name(name: &str) -> Option<(&str, Option<&str>)> {
    let name = name.trim();
    let (host, rest) = name.split_once([' ', '/']).unwrap_or((name, ""));
    let is_host_name =
        host.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
    let (host, adapter) = (short_host_name(host), rest.split_whitespace().next());
    let is_part_number = host.strip_prefix("MT").is_some_and(|digits| {
        digits.len() >= 4 && digits.bytes().all(|byte| byte.is_ascii_digit())
    });
    let is_generic = NO_NAMES.iter().chain(&MAKERS).any(|word| host.eq_ignore_ascii_case(word));
    let is_adapter =
        adapter.is_none_or(|adapter| adapter.bytes().any(|byte| byte.is_ascii_digit()));
    (is_host_name && is_adapter && !(host.is_empty() || is_part_number || is_generic))
        .then_some((host, adapter))
}

/// An adapter's place in its host, from 1: `mlx5_0` and `HCA-1` are the first.
pub fn adapter_number(adapter: &str) -> Option<u32> {
    let driver = adapter.trim_end_matches(|c: char| c.is_ascii_digit());
    let number: u32 = adapter[driver.len()..].parse().ok()?;
    match driver.to_ascii_lowercase().as_str() {
        "" | "hca-" | "hca" | "u" => Some(number),
        driver if driver.ends_with('_') => number.checked_add(1),
        _ => None,
    }
}

impl Node {
    /// The machine that this adapter is in, by the node name map or else by its description.
    pub fn host(&self) -> Option<&str> {
        Some(self.host_and_adapter()?.0)
    }

    /// What its host calls it, such as `mlx5_0` or `HCA-1`.
    pub fn adapter(&self) -> Option<&str> {
        self.host_and_adapter()?.1
    }

    fn host_and_adapter(&self) -> Option<(&str, Option<&str>)> {
        if matches!(self.kind, Some(NodeKind::Switch | NodeKind::Router)) {
            return None;
        }
        [&self.alias, &self.description].into_iter().flatten().find_map(|it| split_adapter_name(it))
    }
}

/// A fabric's adapters by machine.
#[derive(Debug, Clone, Default)]
pub struct Hosts {
    /// By the name in lower case.
    all: BTreeMap<String, FabricHost>,
}

#[derive(Debug, Clone)]
pub struct FabricHost {
    pub name: Text,
    /// In the order of their names.
    pub adapters: Vec<NodeId>,
}

impl Hosts {
    /// Two adapters of one name are in two machines that were given one name, so that name is
    /// left out.
    pub fn of(fabric: &Fabric) -> Self {
        let mut all = BTreeMap::new();
        for (id, node) in fabric.iter() {
            let Some(name) = node.host() else { continue };
            let new = || FabricHost { name: name.into(), adapters: Vec::new() };
            all.entry(name.to_lowercase()).or_insert_with(new).adapters.push(id);
        }
        let adapter = |id: &NodeId| fabric[*id].adapter().unwrap_or_default();
        all.retain(|_, host: &mut FabricHost| {
            host.adapters.sort_by(|a, b| natural_order(adapter(a), adapter(b)));
            let named = host.adapters.iter().map(adapter).filter(|name| !name.is_empty());
            named.tuple_windows().all(|(one, next)| one != next)
        });
        Self { all }
    }

    /// With or without its domain, in any case.
    pub fn get(&self, name: &str) -> Option<&FabricHost> {
        self.all.get(&short_host_name(name).to_lowercase())
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &FabricHost> {
        self.all.values()
    }
}

impl FabricHost {
    /// Its ports that have a cable.
    pub fn rails<'a>(&'a self, fabric: &'a Fabric) -> impl Iterator<Item = PortId> + 'a {
        self.adapters.iter().flat_map(|&node| {
            let cabled = fabric[node].ports.iter().filter(|port| port.peer.is_some());
            cabled.map(move |port| PortId { node, port: port.number })
        })
    }
}

impl Fabric {
    /// What a host calls this rail: `mlx5_0`, or `mlx5_0:2` if the adapter has several cables.
    pub fn rail_name(&self, id: PortId) -> String {
        let node = &self[id.node];
        let adapter = node.adapter().map_or_else(|| node.name(), Into::into);
        match node.ports.iter().filter(|port| port.peer.is_some()).count() {
            0 | 1 => adapter.into_owned(),
            _ => format!("{adapter}:{}", id.port),
        }
    }

    /// The pairs of ports between which two ends talk, if one is a host of several adapters. Rails
    /// pair by their names or numbers, and otherwise in order. The second list has no partner.
    pub fn rails_between(&self, from: &str, to: &str) -> Option<(Vec<[PortId; 2]>, Vec<PortId>)> {
        let hosts = Hosts::of(self);
        let host = |name| hosts.get(name).filter(|host| host.adapters.len() > 1);
        host(from).or(host(to))?;
        let rails = |name| match host(name) {
            Some(host) => Some(host.rails(self).collect_vec()),
            None => self.select_port(name, Matching::Loose).ok().map(|port| vec![port]),
        };
        let (ours, mut theirs) = (rails(from)?, rails(to)?);
        if host(from).and(host(to)).is_none() {
            let pairs = ours.into_iter().cartesian_product(theirs).filter(|(a, b)| a != b);
            return Some((pairs.map(Into::into).collect(), Vec::new()));
        }
        let rail = |id: PortId| {
            let name = self[id.node].adapter();
            (name.and_then(adapter_number).ok_or(name), id.port)
        };
        if ours.len() == theirs.len()
            && !ours.iter().all(|a| theirs.iter().any(|b| rail(*a) == rail(*b)))
        {
            return Some((ours.into_iter().zip(theirs).map(Into::into).collect(), Vec::new()));
        }
        let (mut pairs, mut alone) = (Vec::new(), Vec::new());
        for id in ours {
            match theirs.iter().position(|it| rail(*it) == rail(id)) {
                Some(place) => pairs.push([id, theirs.remove(place)]),
                None => alone.push(id),
            }
        }
        Some((pairs, [alone, theirs].concat()))
    }

    /// Names the adapters that do not say which host they are in, where a host's snapshot does.
    pub fn name_adapters(&mut self, hosts: &[Host]) {
        let named = hosts.iter().filter(|host| host.alike.is_empty());
        let named = named.filter_map(|host| Some((host.name.as_ref()?, &host.devices)));
        let devices = named.flat_map(|(host, devices)| {
            devices.iter().filter_map(move |(name, device)| Some((device.node_guid?, (host, name))))
        });
        let devices: HashMap<_, _> = devices.collect();
        if devices.is_empty() {
            return;
        }
        for node in self.nodes.iter_mut().filter(|node| node.alias.is_none()) {
            if let Some((host, device)) = node.guid.and_then(|guid| devices.get(&guid))
                && node.host().is_none()
            {
                node.alias = Some(format!("{} {device}", short_host_name(host)).into());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_description_names_a_host_unless_it_is_a_model_or_a_default() {
        for (name, expected) in [
            ("gpu065 mlx5_0", Some(("gpu065", Some("mlx5_0")))),
            ("node1.example.org HCA-1", Some(("node1", Some("HCA-1")))),
            ("oss3/U1", Some(("oss3", Some("U1")))),
            ("login1", Some(("login1", None))),
            ("MT4129 ConnectX7   Mellanox Technologies", None),
            ("Mellanox Technologies Aggregation Node", None),
            ("localhost HCA-1", None),
            ("localhost.localdomain mlx5_0", None),
            ("(none) HCA-1", None),
            ("", None),
        ] {
            assert_eq!(split_adapter_name(name), expected, "{name}");
        }
    }
}

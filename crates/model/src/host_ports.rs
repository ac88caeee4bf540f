//! What a host's port has under it: its wire, and on RoCE its interfaces.

use std::collections::HashMap;

use crate::bandwidth::Wire;
use crate::host::HostPort;
use crate::roce::{Interface, counters};
use crate::{Host, LinkLayer, LinkRate, Text};

impl Wire {
    /// The slowest and the fastest wire that the port may have. They differ for `ibstat`'s rate
    /// 40, which is QDR or FDR10.
    pub fn bounds_of(port: &HostPort) -> Option<[Self; 2]> {
        let exact = port.width.zip(port.speed).map(|(width, speed)| LinkRate { width, speed });
        if port.link_layer == Some(LinkLayer::Ethernet) {
            let rate = port.effective_rate.or(port.nominal_rate).or(exact.map(LinkRate::nominal));
            return Some([Self::Ethernet(rate?); 2]);
        } else if let Some(rate) = exact {
            return Some([Self::InfiniBand(rate); 2]);
        }
        Some(LinkRate::with_nominal(port.nominal_rate?)?.map(Self::InfiniBand))
    }
}

impl HostPort {
    /// Where no tool gives the link layer, the interface's name or the counters may tell it.
    pub fn is_roce(&self) -> bool {
        let by_interface = || Some(!self.netdev.as_ref()?.starts_with("ib"));
        let by_counters = || self.hw_counters.as_ref().is_some_and(counters::are_of_roce);
        match self.link_layer {
            Some(layer) => layer == LinkLayer::Ethernet,
            None => by_interface().unwrap_or_else(by_counters),
        }
    }

    /// A listing may have been cut to some of the entries.
    pub(crate) fn gids_conflict_with(&self, other: &Self) -> bool {
        let ours: HashMap<_, _> =
            self.gids.iter().flatten().map(|it| (it.index, it.address)).collect();
        other
            .gids
            .iter()
            .flatten()
            .any(|it| ours.get(&it.index).is_some_and(|ours| *ours != it.address))
    }

    /// Its interface, and those that its GIDs are on. A name may come more than once.
    pub fn interface_names(&self) -> impl Iterator<Item = &Text> {
        let of_gids = self.gids.iter().flatten().filter_map(|gid| gid.interface.as_ref());
        self.netdev.iter().chain(of_gids)
    }
}

impl Host {
    /// Whether it holds an interface or a driver's log, which are judged even with no adapter known.
    pub fn has_interface_or_log(&self) -> bool {
        // A live host's log is read whether or not an adapter has written to it.
        let is_pasted = self.system == Default::default();
        let has_log = self.kernel_log.as_ref().is_some_and(|it| is_pasted || !it.is_empty());
        has_log || !self.interfaces.is_empty()
    }

    /// The interfaces whose cables carry a port's traffic: its own, or the members of its bond.
    pub fn wired_interfaces(&self, port: &HostPort) -> Vec<(&Text, &Interface)> {
        let known = |name: &Text| self.interfaces.get_key_value(name);
        let Some(own) = port.netdev.as_ref().and_then(known) else { return Vec::new() };
        match &own.1.members {
            Some(members) => members.iter().filter_map(known).collect(),
            None => vec![own],
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Gbps;

    #[test]
    fn a_nominal_rate_gives_what_it_can_be() {
        let bounds = |rate, link_layer| {
            let port =
                HostPort { nominal_rate: Some(Gbps(rate)), link_layer, ..HostPort::default() };
            Wire::bounds_of(&port).map(|wires| format!("{} {}", wires[0], wires[1]))
        };
        assert_eq!(bounds(40.0, None).unwrap(), "4xQDR 4xFDR10");
        assert_eq!(bounds(56.0, None).unwrap(), "4xFDR 4xFDR");
        assert_eq!(bounds(2.0, None).unwrap(), "1xSDR 1xSDR");
        assert_eq!(bounds(40.0, Some(LinkLayer::Ethernet)).unwrap(), "40GbE 40GbE");
        assert_eq!(bounds(33.0, None), None);
    }
}

//! A RoCE port with the Ethernet interfaces under it: the subject of the rules about RoCE.

use std::collections::HashSet;

use itertools::Itertools;
use model::finding::{Device, Subject};
use model::roce::Interface;
use model::{Host, Text};

use super::counts::Counted;
use crate::card::{Card, Port};

/// A paste may give only one of the two.
pub struct Endpoint<'a> {
    pub port: Option<Port<'a>>,
    /// Several under a bond.
    pub interfaces: Vec<(&'a Text, &'a Interface)>,
}

impl<'a> Endpoint<'a> {
    pub fn all_of(host: &'a Host, cards: &[Card<'a>]) -> Vec<Self> {
        let ports = || cards.iter().flat_map(Card::ports);
        let of_port = |port: Port<'a>| Self {
            port: Some(port),
            interfaces: host.wired_interfaces(port.facts),
        };
        let mut all = ports().filter(|port| port.facts.is_roce()).map(of_port).collect_vec();
        let mut claimed: HashSet<_> =
            ports().flat_map(|port| port.facts.interface_names()).collect();
        claimed.extend(all.iter().flat_map(|it| &it.interfaces).map(|(name, _)| *name));
        let loose =
            host.interfaces.iter().filter(|(name, _)| !claimed.contains(name)).collect_vec();
        match (&mut all[..], &loose[..]) {
            // One `rdma statistic` beside one `ethtool -S` is of one port.
            ([only], [_]) if only.port.is_some_and(|it| it.facts.netdev.is_none()) => {
                only.interfaces = loose
            }
            _ => all.extend(loose.into_iter().map(|it| Self { port: None, interfaces: vec![it] })),
        }
        all
    }

    pub fn subject(&self) -> Subject {
        let names = || self.interfaces.iter().map(|(name, _)| (*name).clone()).collect();
        self.port.map_or_else(
            || Device { names: names(), ..Device::default() }.into(),
            |it| it.subject(),
        )
    }

    pub fn is_down(&self) -> bool {
        let are_down =
            self.interfaces.iter().map(|(_, it)| it.is_up).all_equal_value() == Ok(Some(false));
        are_down || self.port.is_some_and(|port| port.is_known_inactive())
    }

    /// The port's `hw_counters`.
    pub fn of_driver(&self) -> Counted<'a> {
        self.port.map_or_else(Counted::default, |Port { facts, .. }| Counted {
            totals: facts.hw_counters.as_ref(),
            rise: facts.hw_counters_rise.as_ref(),
            seconds: facts.hw_counters_seconds,
        })
    }

    /// What `see` finds in the port's counters, after the port's name.
    pub fn on_port(&self, see: impl Fn(Counted) -> Option<String>) -> Option<String> {
        Some(format!("{}: {}", self.port?.name(), see(self.of_driver())?))
    }

    /// What `see` finds on the first interface where it finds anything, after that one's name.
    pub fn on_wire(&self, see: impl Fn(&Interface, Counted) -> Option<String>) -> Option<String> {
        self.interfaces
            .iter()
            .find_map(|(name, it)| Some(format!("{name}: {}", see(it, (*it).into())?)))
    }
}

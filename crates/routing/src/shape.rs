//! The fabric seen as a fat tree: which cables are alike, and how its hosts are numbered.
//!
//! This gives D-mod-k (Zahavi, 2010) on a complete tree, and a fair start on anything else.

use std::cmp::Reverse;

use itertools::Itertools;
use model::fabric::PortId;

use crate::net::Net;

/// Every field but `links` is by switch.
#[derive(Debug, Clone)]
pub struct Shape {
    /// 0 for a leaf.
    pub tiers: Vec<u32>,
    /// The first top switch above it. Switches that do the same job in different pods share it.
    pub planes: Vec<u32>,
    /// How many hosts in a row take the same exit: the product of the choices below this switch.
    pub dividers: Vec<u32>,
    /// The number of its first host.
    pub first_hosts: Vec<u32>,
    /// In the places of the net's links: each switch's own, in the order in which it takes turns.
    pub links: Vec<u32>,
}

impl Shape {
    pub fn of(net: &Net, tiers: Vec<u32>) -> Self {
        let upward = Vec::from_iter(net.all().sorted_by_key(|switch| tiers[*switch]));
        let above = |switch: usize| {
            let tiers = &tiers;
            net.peers(switch).filter(move |peer| tiers[*peer] > tiers[switch])
        };
        let mut planes = Vec::from_iter(0..net.len() as u32);
        for &switch in upward.iter().rev() {
            planes[switch] = above(switch).map(|up| planes[up]).min().unwrap_or(switch as u32);
        }
        let mut dividers = vec![1_u32; net.len()];
        for &switch in &upward {
            let choices = above(switch).sorted_unstable().dedup().count() as u32;
            let divider = dividers[switch].saturating_mul(choices);
            above(switch).for_each(|up| dividers[up] = dividers[up].max(divider));
        }

        let mut links = Vec::with_capacity(net.links.len());
        let mut parallel = vec![0; net.len()];
        for switch in net.all() {
            let keyed = net.links_of(switch).map(|link| {
                let peer = net.to(link as u32);
                parallel[peer] += 1;
                (parallel[peer], planes[peer], peer, link as u32)
            });
            links.extend(keyed.sorted_unstable().map(|(.., link)| link));
            net.links_of(switch).for_each(|link| parallel[net.to(link as u32)] = 0);
        }
        let first_hosts = number_hosts(net, &tiers);
        Self { tiers, planes, dividers, first_hosts, links }
    }

    pub fn host_order(&self, net: &Net) -> Vec<PortId> {
        let hosts = net.targets.iter().filter(|target| target.is_host());
        let sorted = hosts.sorted_by_key(|target| self.first_hosts[target.switch as usize]);
        sorted.map(|target| target.id).collect()
    }
}

/// Walks down from the top, port by port, so the leaves of a pod stay together. Hosts on higher
/// switches come last, where they do not shift the others.
fn number_hosts(net: &Net, tiers: &[u32]) -> Vec<u32> {
    let mut waiting = Vec::from_iter(net.all().sorted_by_key(|at| (tiers[*at], Reverse(*at))));
    let (mut seen, mut met) = (vec![false; net.len()], Vec::new());
    while let Some(switch) = waiting.pop() {
        if !std::mem::replace(&mut seen[switch], true) {
            met.push(switch);
            let from = waiting.len();
            waiting.extend(net.peers(switch).filter(|peer| tiers[*peer] < tiers[switch]));
            waiting[from..].reverse();
        }
    }
    met.sort_by_key(|switch| tiers[*switch]);
    let (mut first_hosts, mut next) = (vec![0; net.len()], 0);
    for switch in met {
        first_hosts[switch] = next;
        next += net.hosts[switch] as u32;
    }
    first_hosts
}

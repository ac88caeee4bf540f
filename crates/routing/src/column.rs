//! What all switches do with one LID, and where that leads.

use model::Lid;
use model::fabric::{Exit, ForwardingTable};
use rayon::prelude::*;

use crate::net::{NONE, Net, Target};

pub const NO_ROUTE: u8 = ForwardingTable::NO_ROUTE;

const UNSEEN: u32 = NONE - 1;
const ON_PATH: u32 = NONE - 2;

/// Every field but `order` is by switch.
#[derive(Debug, Clone)]
pub struct Column {
    pub ports: Vec<u8>,
    /// `NONE` where the port leads to no switch.
    pub links: Vec<u32>,
    /// From [`Column::trace`]: the cables to the target's switch, `NONE` if packets never arrive.
    pub hops: Vec<u32>,
    /// For those that never arrive: the switch that drops them, or one on the loop that they enter.
    pub ends: Vec<u32>,
    /// The switches whose packets arrive, each after the one that it sends to.
    pub order: Vec<u32>,
    /// From [`Column::count`]: the routes that pass through.
    pub flows: Vec<i64>,
    path: Vec<u32>,
}

impl Column {
    pub fn new(net: &Net) -> Self {
        let none = vec![NONE; net.len()];
        Self {
            ports: vec![NO_ROUTE; net.len()],
            links: none.clone(),
            hops: none.clone(),
            ends: none,
            order: Vec::new(),
            flows: vec![0; net.len()],
            path: Vec::new(),
        }
    }

    pub fn fill(&mut self, net: &Net, port: impl Fn(usize) -> u8) {
        // Two loops, so that the first one's cache misses overlap.
        self.ports.iter_mut().enumerate().for_each(|(switch, entry)| *entry = port(switch));
        for (switch, (link, port)) in self.links.iter_mut().zip(&self.ports).enumerate() {
            *link = net.link_at(switch, *port);
        }
    }

    pub fn read(&mut self, net: &Net, rows: &[Vec<u8>], lid: u16) {
        self.fill(net, |switch| entry(&rows[switch], lid));
    }

    pub fn set(&mut self, net: &Net, switch: usize, link: u32) {
        self.links[switch] = link;
        self.ports[switch] = net.links.get(link as usize).map_or(NO_ROUTE, |link| link.port);
    }

    /// Makes the target's switch hand the packets over.
    pub fn deliver(&mut self, target: &Target) {
        self.links[target.switch as usize] = NONE;
        self.ports[target.switch as usize] = target.port;
    }

    pub fn delivers(&self, target: &Target) -> bool {
        self.ports[target.switch as usize] == target.port
    }

    pub fn trace(&mut self, net: &Net, target: &Target) {
        self.hops.fill(UNSEEN);
        self.order.clear();
        if self.delivers(target) {
            self.hops[target.switch as usize] = 0;
            self.order.push(target.switch);
        }
        for first in net.all() {
            let mut at = first;
            while self.hops[at] == UNSEEN {
                self.hops[at] = ON_PATH;
                self.path.push(at as u32);
                if self.links[at] != NONE {
                    at = net.to(self.links[at]);
                }
            }
            let mut hops = self.hops[at];
            let end = if hops == NONE { self.ends[at] } else { at as u32 };
            while let Some(switch) = self.path.pop() {
                if hops < ON_PATH {
                    hops += 1;
                    self.hops[switch as usize] = hops;
                    self.order.push(switch);
                } else {
                    self.hops[switch as usize] = NONE;
                    self.ends[switch as usize] = end;
                }
            }
        }
    }

    /// After a trace: gives `carry` each link with the routes on it, from so many hosts by switch.
    pub fn count(&mut self, net: &Net, hosts: &[i64], mut carry: impl FnMut(usize, i64)) {
        self.flows.copy_from_slice(hosts);
        for &switch in self.order.iter().skip(1).rev() {
            let (flow, link) = (self.flows[switch as usize], self.links[switch as usize]);
            if flow != 0 {
                carry(link as usize, flow);
                self.flows[net.to(link)] += flow;
            }
        }
    }

    /// The links from a switch onward. It never ends on a forwarding loop.
    pub fn path<'a>(&'a self, net: &'a Net, mut at: usize) -> impl Iterator<Item = u32> + 'a {
        std::iter::from_fn(move || {
            let link = self.links[at];
            at = net.links.get(link as usize)?.to as usize;
            Some(link)
        })
    }
}

pub fn entry(row: &[u8], lid: u16) -> u8 {
    row.get(usize::from(lid)).copied().unwrap_or(NO_ROUTE)
}

/// The port for each LID up to `top`, with no route where it is not known.
pub fn dense(table: Option<&ForwardingTable>, top: u16) -> Vec<u8> {
    let port = |lid| match table.map(|table| table.exit(Lid(lid))) {
        Some(Exit::Port(port)) => port.0,
        _ => NO_ROUTE,
    };
    (0..=top).map(port).collect()
}

/// The host routes on each link.
pub fn loads(net: &Net, rows: &[Vec<u8>]) -> Vec<i64> {
    let zeros = || vec![0; net.links.len()];
    let lids = (0..net.top + 1).into_par_iter().with_min_len(1024);
    let counted = lids.fold(
        || (Column::new(net), zeros()),
        |(mut column, mut loads), lid| {
            if let Some(target) = net.owner(lid).filter(|target| target.is_host()) {
                column.read(net, rows, lid);
                column.trace(net, target);
                column.count(net, &net.hosts, |link, flow| loads[link] += flow);
            }
            (column, loads)
        },
    );
    counted.map(|(_, loads)| loads).reduce(zeros, |mut all, some| {
        all.iter_mut().zip(some).for_each(|(all, some)| *all += some);
        all
    })
}

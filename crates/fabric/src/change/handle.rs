//! Reads and writes one port. Every Set carries what was read just before it, so that it changes
//! nothing but the fields that are meant.

use std::io;

use mad::wire::{Attribute, LinkBits, NodeInfo, PortInfo, VendorPortInfo};
use mad::{Client, DrPath, Failure, Query};
use model::fabric::{Masks, Node, PortId};
use model::{Fabric, LinkRate, LinkSpeed, PhysicalState, PortNum};

use super::Trouble;
use super::masks::{BASE, EXTENDED};

/// The engine never repeats a Set. Here one is repeated when reading shows that it was lost.
const TRIES: usize = 4;

/// What ends the work on a link: its own trouble, or the transport's.
pub enum Halt {
    Link(Trouble),
    Transport(io::Error),
}

impl From<Trouble> for Halt {
    fn from(trouble: Trouble) -> Self {
        Self::Link(trouble)
    }
}

impl From<io::Error> for Halt {
    fn from(error: io::Error) -> Self {
        Self::Transport(error)
    }
}

pub struct Handle<'a> {
    node: &'a Node,
    port: PortNum,
    route: DrPath,
}

pub struct Reading {
    pub info: PortInfo,
    owner: PortInfo,
    vendor: VendorPortInfo,
}

impl Reading {
    pub fn enabled(&self) -> Masks {
        let mut masks = self.info.enabled(&self.owner);
        if self.vendor.fdr10_enabled {
            masks.speeds |= LinkSpeed::Fdr10;
        }
        masks
    }

    pub fn is_up(&self) -> bool {
        self.info.physical_state() == Some(PhysicalState::LinkUp)
    }

    pub fn rate(&self) -> Option<LinkRate> {
        let speed = match self.info.speed(&self.owner)? {
            LinkSpeed::Qdr if self.vendor.fdr10_active => LinkSpeed::Fdr10,
            speed => speed,
        };
        self.is_up().then_some(LinkRate { width: self.info.width()?, speed })
    }
}

impl<'a> Handle<'a> {
    pub fn new(fabric: &'a Fabric, port: PortId, route: DrPath) -> Self {
        Self { node: &fabric[port.node], port: port.port, route }
    }

    /// A directed route leads to whatever is plugged in now, so the node is asked who it is.
    pub fn read(&self, client: &mut Client) -> Result<Reading, Halt> {
        let who = ask(client, NodeInfo::get(self.route))?;
        let is_switch = self.node.is_switch();
        if Some(who.guid) != self.node.guid || (!is_switch && who.local_port != self.port) {
            return Err(Trouble::Changed.into());
        }
        let mut vendor = VendorPortInfo::default();
        if VendorPortInfo::is_known_to(who.vendor_id, who.device_id) {
            match client.ask_one(VendorPortInfo::get(self.route, self.port))? {
                Err(Failure::Refused(_)) => {}
                answer => vendor = answer.map_err(Trouble::Unread)?,
            }
        }
        let owner = is_switch.then(|| ask(client, PortInfo::get(self.route, PortNum(0))));
        let owner = owner.transpose()?;
        let info = ask(client, PortInfo::get(self.route, self.port))?;
        Ok(Reading { info, owner: owner.unwrap_or(info), vendor })
    }

    /// Writes the masks that differ, and reads them back.
    pub fn enable(&self, client: &mut Client, masks: Masks) -> Result<(), Halt> {
        let mut now = self.read(client)?;
        for _ in 0..TRIES {
            let (had, unchanged) = (now.enabled(), now.info.unchanged());
            if had == masks {
                break;
            }
            let mut wanted = unchanged;
            let differ = had.speeds ^ masks.speeds;
            if had.widths != masks.widths {
                wanted.width_enabled = LinkBits::WIDTH.bits(masks.widths);
            }
            if !differ.is_disjoint(BASE) {
                wanted.speed_enabled = LinkBits::BASE.bits(masks.speeds);
            }
            if !differ.is_disjoint(EXTENDED) {
                wanted.extended_enabled = match LinkBits::EXTENDED.bits(masks.speeds) {
                    0 => PortInfo::NO_EXTENDED_SPEEDS,
                    bits => bits,
                };
            }
            if wanted != unchanged {
                set(client, wanted.set(self.route, self.port, &now.owner))?;
            }
            if differ.contains(LinkSpeed::Fdr10) {
                let enabled = masks.speeds.contains(LinkSpeed::Fdr10);
                set(client, now.vendor.set_fdr10(self.route, self.port, enabled))?;
            }
            now = self.read(client)?;
        }
        if now.enabled() == masks { Ok(()) } else { Err(Trouble::NotKept.into()) }
    }

    /// Sets Polling, which retrains or enables, or Disabled.
    pub fn switch_to(&self, client: &mut Client, state: PhysicalState) -> Result<(), Halt> {
        let mut now = self.read(client)?;
        let was = now.info.physical_state();
        for _ in 0..TRIES {
            let wanted = PortInfo { physical_state: state as u8, ..now.info.unchanged() };
            if set(client, wanted.set(self.route, self.port, &now.owner))? {
                return Ok(());
            }
            now = self.read(client)?;
            if now.info.physical_state() != was || was == Some(state) {
                return Ok(());
            }
        }
        Err(Trouble::Refused(Failure::Timeout).into())
    }
}

fn ask<A: Attribute>(client: &mut Client, query: Query<A>) -> Result<A, Halt> {
    Ok(client.ask_one(query)?.map_err(Trouble::Unread)?)
}

/// Whether the node confirmed it.
fn set<A: Attribute>(client: &mut Client, query: Query<A>) -> Result<bool, Halt> {
    match client.ask_one(query)? {
        Ok(_) => Ok(true),
        Err(Failure::Unconfirmed) => Ok(false),
        Err(failure) => Err(Trouble::Refused(failure).into()),
    }
}

//! Reads and writes one port. Every Set carries what was read just before it, so that it changes
//! nothing but the fields that are meant.

use std::io;

use mad::wire::{Attribute, NodeInfo, PortInfo, VendorPortInfo};
use mad::{Client, DrPath, Failure, MKey, Query};
use model::fabric::{Masks, Node, PortId};
use model::{Fabric, LinkRate, LinkSpeed, PhysicalState, PortNum};

use super::LinkError;
use super::masks::with_masks;

/// The engine never repeats a Set. Here one is repeated when reading shows that it was lost.
const TRIES: usize = 4;

/// What ends the work on a link: an error of the link, or of the transport.
pub enum StepError {
    Link(LinkError),
    Transport(io::Error),
}

impl From<LinkError> for StepError {
    fn from(error: LinkError) -> Self {
        Self::Link(error)
    }
}

impl From<io::Error> for StepError {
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

    /// Whether the port ignores Sets that carry this key. At protection level 0 it shows its own
    /// key to anyone. At level 1 it shows zero to those who lack it.
    fn rejects(&self, key: MKey) -> bool {
        if self.owner.m_key == MKey::default() {
            self.owner.m_key_protection == 1
        } else {
            self.owner.m_key != key
        }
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

    /// A directed route leads to whatever is plugged in now, so the GUID is checked first.
    pub fn read(&self, client: &mut Client) -> Result<Reading, StepError> {
        let node = ask(client, NodeInfo::get(self.route))?;
        let is_switch = self.node.is_switch();
        if Some(node.guid) != self.node.guid || (!is_switch && node.local_port != self.port) {
            return Err(LinkError::Changed.into());
        }
        let mut vendor = VendorPortInfo::default();
        if VendorPortInfo::is_known_to(node.vendor_id, node.device_id) {
            match client.ask_one(VendorPortInfo::get(self.route, self.port))? {
                Err(Failure::Refused(_)) => {}
                answer => vendor = answer.map_err(LinkError::Unread)?,
            }
        }
        let owner = is_switch.then(|| ask(client, PortInfo::get(self.route, PortNum(0))));
        let owner = owner.transpose()?;
        let info = ask(client, PortInfo::get(self.route, self.port))?;
        Ok(Reading { info, owner: owner.unwrap_or(info), vendor })
    }

    /// Writes the masks that differ, and reads them back. Gives the rate in the reply to that Set.
    pub fn enable(&self, client: &mut Client, masks: Masks) -> Result<Option<LinkRate>, StepError> {
        let mut now = self.read(client)?;
        let mut rate = None;
        for _ in 0..TRIES {
            let (had, unchanged) = (now.enabled(), now.info.unchanged());
            if had == masks {
                break;
            }
            let (wanted, differ) = (with_masks(unchanged, had, masks), had.speeds ^ masks.speeds);
            if wanted != unchanged {
                let reply = set(client, wanted.set(self.route, self.port, &now.owner), &now)?;
                rate = reply.and_then(|info| Reading { info, ..now }.rate());
            }
            if differ.contains(LinkSpeed::Fdr10) {
                let enabled = masks.speeds.contains(LinkSpeed::Fdr10);
                set(client, now.vendor.set_fdr10(self.route, self.port, enabled), &now)?;
            }
            now = self.read(client)?;
        }
        if now.enabled() == masks { Ok(rate) } else { Err(LinkError::NotKept.into()) }
    }

    /// Sets Polling, which retrains or enables, or Disabled.
    pub fn switch_to(&self, client: &mut Client, state: PhysicalState) -> Result<(), StepError> {
        let mut now = self.read(client)?;
        let was = now.info.physical_state();
        for _ in 0..TRIES {
            let wanted = PortInfo { physical_state: state as u8, ..now.info.unchanged() };
            if set(client, wanted.set(self.route, self.port, &now.owner), &now)?.is_some() {
                return Ok(());
            }
            now = self.read(client)?;
            if now.info.physical_state() != was || was == Some(state) {
                return Ok(());
            }
        }
        Err(LinkError::Refused(Failure::Timeout).into())
    }
}

fn ask<A: Attribute>(client: &mut Client, query: Query<A>) -> Result<A, StepError> {
    Ok(client.ask_one(query)?.map_err(LinkError::Unread)?)
}

/// The reply, if one came. A Set with a wrong M_Key is not repeated, since each one makes
/// the port send a trap.
fn set<A: Attribute>(
    client: &mut Client,
    query: Query<A>,
    port: &Reading,
) -> Result<Option<A>, StepError> {
    match client.ask_one(query)? {
        Ok(reply) => Ok(Some(reply)),
        Err(Failure::Unconfirmed) if port.rejects(client.settings().m_key) => {
            Err(LinkError::MKey.into())
        }
        Err(Failure::Unconfirmed) => Ok(None),
        Err(failure) => Err(LinkError::Refused(failure).into()),
    }
}

//! A cable with both its ends, the unit that is judged and shown.

use super::{ALL_PORTS, Fabric, Node, Port, PortId};
use crate::{Guid, LinkRate, PortNum, PortState};

/// A port with its node.
#[derive(Debug, Clone, Copy)]
pub struct End<'a> {
    pub id: PortId,
    pub node: &'a Node,
    pub port: &'a Port,
}

impl End<'_> {
    /// The node's GUID, or the port's where the source gives no other.
    pub fn guid(&self) -> Option<Guid> {
        self.node.guid.or(self.port.guid)
    }

    /// Whether a cable can be plugged in here, as it cannot into a switch's port 0.
    pub fn is_socket(&self) -> bool {
        ![PortNum(0), ALL_PORTS].contains(&self.id.port)
    }
}

/// A cable, or a port of which no other end is known.
#[derive(Debug, Clone, Copy)]
pub struct Link<'a> {
    /// The host's end, if there is one.
    pub near: End<'a>,
    pub far: Option<End<'a>>,
}

impl<'a> Link<'a> {
    pub fn ends(&self) -> impl Iterator<Item = End<'a>> + Clone + use<'a> {
        std::iter::once(self.near).chain(self.far)
    }

    /// The state of the end that is further from Active.
    pub fn state(&self) -> Option<PortState> {
        self.ends().filter_map(|end| end.port.state).min()
    }

    /// The width and speed; the lesser of each where the ends disagree.
    pub fn rate(&self) -> Option<LinkRate> {
        let width = self.ends().filter_map(|end| end.port.width).min()?;
        let speed = self.ends().filter_map(|end| end.port.speed).min()?;
        (self.state() != Some(PortState::Down)).then_some(LinkRate { width, speed })
    }

    /// The end by which it is known, from whichever end it was reached.
    pub fn first_end(&self) -> End<'a> {
        self.ends().min_by_key(|end| (end.node.is_switch(), end.key())).unwrap_or(self.near)
    }

    /// The end at which to act: a switch's port can be reached while its link is down.
    pub fn switch_end(&self) -> End<'a> {
        self.ends().find(|end| end.node.is_switch()).unwrap_or(self.near)
    }
}

impl Fabric {
    pub fn end(&self, id: PortId) -> End<'_> {
        End { id, node: &self[id.node], port: &self[id] }
    }

    /// The link that this port is an end of.
    pub fn link(&self, id: PortId) -> Link<'_> {
        let end = self.end(id);
        // A loop-back plug makes a port its own peer.
        match end.port.peer.filter(|peer| *peer != id).map(|peer| self.end(peer)) {
            Some(peer) if end.node.is_switch() && !peer.node.is_switch() => {
                Link { near: peer, far: Some(end) }
            }
            far => Link { near: end, far },
        }
    }

    /// Each cable once, then each port without one.
    pub fn links(&self) -> impl Iterator<Item = Link<'_>> {
        let lone = self.ports().filter(|(_, port)| port.peer.is_none()).map(|(id, _)| id);
        self.cables().map(|[id, _]| id).chain(lone).map(|id| self.link(id))
    }
}

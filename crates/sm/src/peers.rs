//! The other subnet managers.

use fabric::Subnet;
use mad::wire::{Attribute, Class, Header, Method, Notice, PortInfo, SmInfo};
use mad::{Address, DrPath, Mad, RetryPolicy, SmKey};
use model::fabric::PortId;
use model::{Guid, Lid, PortKey};
use schema::sm::{Manager, State};

use crate::wire::Wire;

/// In trap 144: its OtherLocalChanges bit, and the bit that says that an SM's priority changed.
const PRIORITY_CHANGED: [(usize, u8); 2] = [(5, 0x01), (11, 0x08)];

#[derive(Debug, Clone)]
pub struct Peer {
    pub name: String,
    pub key: PortKey,
    /// The port's GUID.
    pub guid: Guid,
    pub lid: Lid,
    pub route: DrPath,
    pub is_in_switch: bool,
    /// `None` if it did not answer.
    pub info: Option<SmInfo>,
}

impl Peer {
    pub fn at(subnet: &Subnet, id: PortId) -> Option<Self> {
        let end = subnet.fabric.end(id);
        Some(Self {
            name: subnet.fabric.port_name(id),
            key: end.key()?,
            guid: end.port.guid?,
            lid: end.port.lid?,
            route: subnet.route_to(id)?,
            is_in_switch: end.node.is_switch(),
            info: None,
        })
    }

    /// Every other port that has IsSM set, not asked yet.
    pub fn all(subnet: &Subnet) -> Vec<Self> {
        let own = subnet.fabric.origin.map(|origin| subnet.owner(origin));
        let ports = subnet.fabric.ports().filter(|(id, port)| {
            Some(*id) != own && port.capability_mask.is_some_and(|it| it & PortInfo::IS_SM != 0)
        });
        ports.filter_map(|(id, _)| Self::at(subnet, id)).collect()
    }

    pub fn is(&self, state: State) -> bool {
        self.info.is_some_and(|info| info.state == state as u8)
    }

    /// As in OpenSM, a key of 0 takes any other.
    pub fn has_key(&self, key: SmKey) -> bool {
        self.info.is_some_and(|info| key == SmKey::default() || info.sm_key == key)
    }

    pub fn outranks(&self, ours: &SmInfo) -> bool {
        self.has_key(ours.sm_key) && self.info.is_some_and(|info| info.outranks(ours))
    }

    /// The higher, the better.
    pub fn rank(&self) -> impl Ord + use<> {
        (self.info.map(|info| info.priority), std::cmp::Reverse(self.guid))
    }

    pub fn describe(&self, key: SmKey) -> Manager {
        let states = [State::Inactive, State::Discovering, State::Standby, State::Master];
        Manager {
            name: self.name.clone(),
            guid: self.guid,
            lid: self.lid,
            state: states.into_iter().find(|state| self.is(*state)),
            priority: self.info.map(|info| info.priority),
            has_our_key: self.info.map(|_| self.has_key(key)),
        }
    }

    /// Sends trap 144, which makes a master look at this manager again.
    pub fn prod(&self, wire: &Wire, subnet: &Subnet) {
        let Some(origin) = subnet.fabric.origin else { return };
        let Some(own) = subnet.port_info(subnet.owner(origin)) else { return };
        let node_type = subnet.attributes(origin.node).node.node_type;
        let mut notice = Notice::local_change(node_type, own.lid, own.capabilities);
        PRIORITY_CHANGED.iter().for_each(|(byte, bit)| notice.details.0[*byte] = *bit);
        let header =
            Header { attribute: Notice::ID, ..Header::new(Class::LidRouted, Method::Trap) };
        if self.lid.is_assigned() && own.lid.is_assigned() && self.lid != own.lid {
            let trap = Mad::new(&header).carrying(&notice);
            wire.inner().engine.reply(Address::subnet_agent(self.lid), trap);
        }
    }
}

/// Asks each for its SMInfo, as often as `retry` says. `None` leaves it as it was.
pub async fn poll(wire: &Wire, peers: &mut [Peer], retry: impl Fn(&Peer) -> Option<RetryPolicy>) {
    let query =
        |(n, peer): (usize, &Peer)| Some((n, SmInfo::get(peer.route).with_retry(retry(peer)?)));
    for answer in wire.ask(peers.iter().enumerate().filter_map(query)).await {
        let peer = &mut peers[answer.about];
        peer.info = answer.result.ok().filter(|info| info.guid == peer.guid);
    }
}

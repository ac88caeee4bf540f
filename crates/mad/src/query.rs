//! Everything that can be asked of a node, typed by its answer.

use std::marker::PhantomData;

use enumset::EnumSet;
use model::{Counter, Lid, PortNum};

use crate::wire::{
    Attribute, Class, ClassPortInfo, CounterAttribute, Data, ForwardingBlock, Header, Hidden,
    Method, NodeDescription, NodeInfo, PortInfo, SmInfo, SwitchInfo, VendorPortInfo,
};
use crate::{DrPath, MKey, Mad};

/// How a node is reached. SMPs can take either way, and performance MADs only a LID.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Target {
    DrPath(DrPath),
    Lid(Lid),
}

impl From<DrPath> for Target {
    fn from(route: DrPath) -> Self {
        Self::DrPath(route)
    }
}

impl From<Lid> for Target {
    fn from(lid: Lid) -> Self {
        Self::Lid(lid)
    }
}

/// A query without its type.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Request {
    pub target: Target,
    pub class: Class,
    pub method: Method,
    pub attribute: u16,
    pub modifier: u32,
    /// No request needs more of the data than this.
    data: Hidden,
}

impl Request {
    pub fn encode(&self, transaction: u32, m_key: MKey) -> Mad {
        let mut mad = Mad::new(&Header {
            transaction,
            attribute: self.attribute,
            modifier: self.modifier,
            m_key: if self.class == Class::Performance { MKey::default() } else { m_key },
            ..Header::new(self.class, self.method)
        });
        mad.data_mut()[..self.data.0.len()].copy_from_slice(&self.data.0);
        if let Target::DrPath(route) = &self.target {
            mad.set_route(route);
        }
        mad
    }
}

#[derive(Debug)]
pub struct Query<A> {
    pub(crate) request: Request,
    answer: PhantomData<A>,
}

impl<A: Attribute> Query<A> {
    fn get(class: Class, target: Target, modifier: u32) -> Self {
        let (method, attribute, data) = (Method::Get, A::ID, Hidden([0; 64]));
        let request = Request { target, class, method, attribute, modifier, data };
        Self { request, answer: PhantomData }
    }

    fn smp(target: impl Into<Target>, modifier: impl Into<u32>) -> Self {
        match target.into() {
            route @ Target::DrPath(_) => Self::get(Class::Directed, route, modifier.into()),
            lid @ Target::Lid(_) => Self::get(Class::LidRouted, lid, modifier.into()),
        }
    }

    fn carrying(mut self, method: Method, value: &A) -> Self {
        let mut data: Data = [0; 192];
        value.emit(&mut data);
        self.request.data = Hidden(std::array::from_fn(|n| data[n]));
        self.request.method = method;
        self
    }
}

impl NodeInfo {
    pub fn get(node: impl Into<Target>) -> Query<Self> {
        Query::smp(node, 0_u8)
    }
}

impl NodeDescription {
    pub fn get(node: impl Into<Target>) -> Query<Self> {
        Query::smp(node, 0_u8)
    }
}

impl SwitchInfo {
    pub fn get(switch: impl Into<Target>) -> Query<Self> {
        Query::smp(switch, 0_u8)
    }
}

impl SmInfo {
    pub fn get(manager: impl Into<Target>) -> Query<Self> {
        Query::smp(manager, 0_u8)
    }
}

impl ForwardingBlock {
    pub fn get(switch: impl Into<Target>, block: u16) -> Query<Self> {
        Query::smp(switch, block)
    }
}

impl PortInfo {
    pub fn get(node: impl Into<Target>, port: PortNum) -> Query<Self> {
        Query::smp(node, port.0)
    }

    /// Writes this value, which should come from [`PortInfo::unchanged`]. `owner` is as for
    /// [`PortInfo::speed`].
    pub fn set(&self, node: impl Into<Target>, port: PortNum, owner: &Self) -> Query<Self> {
        let knows = if owner.has_extended_speeds() { Self::KNOWS_EXTENDED_SPEEDS } else { 0 };
        Query::smp(node, u32::from(port.0) | knows).carrying(Method::Set, self)
    }
}

impl VendorPortInfo {
    pub fn get(node: impl Into<Target>, port: PortNum) -> Query<Self> {
        Query::smp(node, port.0)
    }

    /// Writes this value back, as it was read, with FDR10 on or off.
    pub fn set_fdr10(&self, node: impl Into<Target>, port: PortNum, enabled: bool) -> Query<Self> {
        let value = Self { change: true, fdr10_enabled: enabled, ..*self };
        Query::smp(node, port.0).carrying(Method::Set, &value)
    }
}

impl ClassPortInfo {
    pub fn get(node: Lid) -> Query<Self> {
        Query::get(Class::Performance, node.into(), 0)
    }
}

impl<const WIDE: bool> CounterAttribute<WIDE> {
    pub fn get(node: Lid, port: PortNum) -> Query<Self> {
        Self { port, ..Self::default() }.sent(Method::Get, node)
    }

    /// Sets the selected counters to zero.
    pub fn clear(node: Lid, port: PortNum, selected: EnumSet<Counter>) -> Query<Self> {
        Self { port, selected, ..Self::default() }.sent(Method::Set, node)
    }

    fn sent(&self, method: Method, node: Lid) -> Query<Self> {
        Query::get(Class::Performance, node.into(), 0).carrying(method, self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_fdr10_set_gives_back_all_else_as_it_was_read() {
        let mut read: Data = std::array::from_fn(|n| if n < 64 { 0x80 | (2 * n as u8) } else { 0 });
        let set = VendorPortInfo::parse(&read).set_fdr10(DrPath::HERE, PortNum(1), true);
        // StateChangeEnable and LinkSpeedEnabled.
        read[3] |= 1;
        read[11] |= 1;
        assert_eq!(set.request.data.0, read[..64]);
    }
}

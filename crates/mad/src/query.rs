//! Everything that can be asked of a node, typed by its answer.

use std::marker::PhantomData;

use enumset::EnumSet;
use model::{Counter, Lid, PortNum};

use crate::wire::{
    Attribute, Class, ClassPortInfo, CounterAttribute, ForwardingBlock, Header, Method,
    NodeDescription, NodeInfo, PortExtendedSpeedsCounters, PortInfo, PortInfoExtended, SmInfo,
    SmpHeader, SwitchInfo, VendorCableInfo, VendorPortInfo,
};
use crate::{MKey, Mad, Request, RetryPolicy, Target};

/// Its byte in a performance MAD.
const PORT_SELECT: usize = 65;

pub struct Query<A> {
    request: Request,
    answer: PhantomData<A>,
}

impl<A> From<Query<A>> for Request {
    fn from(query: Query<A>) -> Self {
        query.request
    }
}

impl<A: Attribute> Query<A> {
    /// A Get by SMP, for any attribute.
    pub fn smp(target: impl Into<Target>, modifier: impl Into<u32>) -> Self {
        match target.into() {
            route @ Target::DrPath(_) => Self::get(Class::Directed, route, modifier.into()),
            other => Self::get(Class::LidRouted, other, modifier.into()),
        }
    }

    /// A Set by SMP. Unless it is a whole table, `value` must start from the attribute as read.
    pub fn smp_set(target: impl Into<Target>, modifier: impl Into<u32>, value: &A) -> Self {
        Self::smp(target, modifier).carrying(Method::Set, value)
    }

    /// A request of any class that carries no data.
    pub fn plain(target: Target, header: Header) -> Self {
        Self { request: Request::without_data(target, header), answer: PhantomData }
    }

    pub fn with_retry(self, retry: RetryPolicy) -> Self {
        Self { request: self.request.with_retry(retry), answer: PhantomData }
    }

    /// A Set for a port that has another M_Key than the engine's.
    pub fn smp_set_with(key: MKey, target: impl Into<Target>, modifier: u32, value: &A) -> Self {
        let get = Self::smp(target, modifier).request;
        let mut mad = Mad::new(&Header { method: Method::Set, ..*get.header() }).carrying(value);
        mad.set(&SmpHeader { m_key: key });
        Self { request: Request::new(get.target, &mad), answer: PhantomData }
    }

    fn get(class: Class, target: Target, modifier: u32) -> Self {
        Self::plain(
            target,
            Header { attribute: A::ID, modifier, ..Header::new(class, Method::Get) },
        )
    }

    fn carrying(self, method: Method, value: &A) -> Self {
        let mad = Mad::new(&Header { method, ..*self.request.header() }).carrying(value);
        Self { request: Request::new(self.request.target, &mad), answer: PhantomData }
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

impl PortInfoExtended {
    pub fn get(node: impl Into<Target>, port: PortNum) -> Query<Self> {
        Query::smp(node, port.0)
    }
}

impl VendorCableInfo {
    pub fn get(node: impl Into<Target>, port: PortNum, span: model::cable::Span) -> Query<Self> {
        let (offset, size) = (span.offset.into(), span.length.into());
        let asked =
            Self { i2c_address: span.address, page: span.page, offset, size, ..Self::default() };
        Query::smp(node, port.0).carrying(Method::Get, &asked)
    }
}

impl PortExtendedSpeedsCounters {
    pub fn get(node: Lid, port: PortNum) -> Query<Self> {
        Query::get(Class::Performance, node.into(), 0)
            .carrying(Method::Get, &Self { port, ..Self::default() })
    }
}

impl ClassPortInfo {
    pub fn get(node: Lid) -> Query<Self> {
        Query::get(Class::Performance, node.into(), 0)
    }
}

impl<const WIDE: bool> CounterAttribute<WIDE> {
    pub fn get(node: Lid, port: PortNum) -> Query<Self> {
        // A sweep makes one for each port, so only PortSelect is written.
        let header = Header { attribute: Self::ID, ..Header::new(Class::Performance, Method::Get) };
        let mut body = [0; PORT_SELECT + 1 - Header::SIZE];
        body[PORT_SELECT - Header::SIZE] = port.0;
        Query { request: Request::with_body(node.into(), header, &body), answer: PhantomData }
    }

    /// Sets the selected counters to zero.
    pub fn clear(node: Lid, port: PortNum, selected: EnumSet<Counter>) -> Query<Self> {
        let value = Self { port, selected, ..Self::default() };
        Query::get(Class::Performance, node.into(), 0).carrying(Method::Set, &value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{DrPath, MKey};

    #[test]
    fn the_fdr10_set_gives_back_all_else_as_it_was_read() {
        let mut read: [u8; 64] = std::array::from_fn(|n| 0x80 | (2 * n as u8));
        let set = VendorPortInfo::parse(&read).set_fdr10(DrPath::HERE, PortNum(1), true).request;
        // StateChangeEnable and LinkSpeedEnabled.
        read[3] |= 1;
        read[11] |= 1;
        assert_eq!(set.content.encode(&set.target, 1, MKey::default()).payload()[..64], read);
    }
}

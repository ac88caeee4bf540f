//! A whole MAD, and the headers that come before its attribute.

use std::fmt;

use model::Lid;

use super::layout::Field;
use super::{Attribute, Data, DrPath};

/// The LID of an SMP that is directed all the way.
pub(crate) const PERMISSIVE_LID: Lid = Lid(0xffff);

const DATA: usize = 64;
const INITIAL_PATH: usize = 128;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub enum Class {
    LidRouted = 0x01,
    Performance = 0x04,
    Directed = 0x81,
}

impl Class {
    pub const ALL: [Self; 3] = [Self::LidRouted, Self::Performance, Self::Directed];
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub enum Method {
    Get = 0x01,
    Set = 0x02,
    Response = 0x81,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Status(pub u16);

impl Status {
    pub const OK: Self = Self(0);
    pub const BUSY: Self = Self(1);
    pub const REDIRECT: Self = Self(2);
    pub const UNSUPPORTED: Self = Self(3 << 2);
    pub const INVALID_VALUE: Self = Self(7 << 2);

    /// Whether the node lacks the class, the method or the attribute.
    pub fn is_unsupported(self) -> bool {
        matches!(self.0 >> 2 & 7, 1..=3)
    }
}

/// The key that guards a port's management. It cannot be printed or stored.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct MKey(u64);

impl MKey {
    pub fn new(key: u64) -> Self {
        Self(key)
    }

    pub(super) fn reveal(self) -> u64 {
        self.0
    }
}

impl fmt::Debug for MKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("(hidden)")
    }
}

layout! {
    pub struct Header {
        base_version: u8 = 0, 8;
        class: u8 = 8, 8;
        class_version: u8 = 16, 8;
        method: u8 = 24, 8;
        /// Set in a directed-route SMP on its way back.
        returning: bool = 32, 1;
        status: Status = 33, 15;
        hop_pointer: u8 = 48, 8;
        hop_count: u8 = 56, 8;
        /// The lower half of the transaction id. The kernel takes the upper half for itself.
        transaction: u32 = 96, 32;
        attribute: u16 = 128, 16;
        modifier: u32 = 160, 32;
        /// In SMPs only.
        m_key: MKey = 192, 64;
    }
}

impl Header {
    pub fn new(class: Class, method: Method) -> Self {
        let (class, method) = (class as u8, method as u8);
        Self { base_version: 1, class, class_version: 1, method, ..Self::default() }
    }

    pub fn class(&self) -> Option<Class> {
        Class::ALL.into_iter().find(|class| *class as u8 == self.class)
    }

    pub fn is(&self, method: Method) -> bool {
        self.method == method as u8
    }
}

/// One management datagram.
#[derive(Clone, PartialEq, Eq)]
pub struct Mad(pub [u8; Mad::SIZE]);

impl Mad {
    pub const SIZE: usize = 256;

    pub fn new(header: &Header) -> Self {
        let mut mad = Self([0; Self::SIZE]);
        mad.set_header(header);
        mad
    }

    pub fn header(&self) -> Header {
        Header::read(&self.0)
    }

    pub fn set_header(&mut self, header: &Header) {
        header.write(&mut self.0);
    }

    pub fn attribute<A: Attribute>(&self) -> A {
        A::parse(self.0[DATA..].try_into().expect("the rest of a MAD is its data"))
    }

    pub fn data_mut(&mut self) -> &mut Data {
        (&mut self.0[DATA..]).try_into().expect("the rest of a MAD is its data")
    }

    /// The way out of a directed-route SMP; `None` if it claims more hops than there can be.
    pub fn route(&self) -> Option<DrPath> {
        DrPath::new(self.0[INITIAL_PATH + 1..].get(..self.header().hop_count.into())?)
    }

    pub fn set_route(&mut self, route: &DrPath) {
        let hops = route.hops();
        self.set_header(&Header { hop_count: hops.len() as u8, ..self.header() });
        // DrSLID and DrDLID: neither end of the way is routed by LID.
        [256, 272].into_iter().for_each(|first| PERMISSIVE_LID.write(&mut self.0, first, 16));
        self.0[INITIAL_PATH + 1..][..hops.len()].copy_from_slice(hops);
    }

    /// This request turned round, with its data still in it.
    pub fn response(&self, status: Status) -> Self {
        let request = self.header();
        let returning = request.class() == Some(Class::Directed);
        let mut response = self.clone();
        response.set_header(&Header {
            method: Method::Response as u8,
            returning,
            status,
            ..request
        });
        response
    }
}

/// Only the header: the data may hold a key.
impl fmt::Debug for Mad {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Mad").field(&self.header()).finish_non_exhaustive()
    }
}

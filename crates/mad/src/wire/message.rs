//! A whole MAD: the common header, the header of its class, and a payload of any length.

use std::fmt;

use model::Lid;

use super::layout::Record;
use super::{Attribute, Class, Data, DirectedHeader, DrPath, Header, Status};

/// The LID of an SMP that is directed all the way.
pub const PERMISSIVE_LID: Lid = Lid(0xffff);

const INITIAL_PATH: usize = 128;
const RETURN_PATH: usize = 192;

#[derive(Clone, PartialEq, Eq)]
pub struct Mad {
    /// Filled up with zeros to at least [`Mad::SIZE`], so that every field can be read.
    bytes: Vec<u8>,
    length: usize,
}

impl Mad {
    /// The size on the wire. Only a message that is sent with RMPP has another.
    pub const SIZE: usize = 256;

    pub fn new(header: &Header) -> Self {
        let mut mad = Self::zeroed(Self::SIZE);
        mad.set(header);
        mad
    }

    pub fn from_bytes(bytes: &[u8]) -> Self {
        let mut filled = bytes.to_vec();
        filled.resize(bytes.len().max(Self::SIZE), 0);
        Self { bytes: filled, length: bytes.len() }
    }

    pub(crate) fn zeroed(length: usize) -> Self {
        Self { bytes: vec![0; length.max(Self::SIZE)], length }
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes[..self.length]
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        &mut self.bytes[..self.length]
    }

    pub fn header(&self) -> Header {
        self.get()
    }

    /// One of the headers. The caller knows which the class has.
    pub fn get<H: Record>(&self) -> H {
        H::read(&self.bytes)
    }

    pub fn set<H: Record>(&mut self, header: &H) {
        header.write(&mut self.bytes);
    }

    pub fn attribute<A: Attribute>(&self) -> A {
        A::parse(&self.bytes[self.data_offset()..])
    }

    pub fn carrying(mut self, attribute: &impl Attribute) -> Self {
        attribute.emit(self.data_mut());
        self
    }

    pub fn data_mut(&mut self) -> &mut Data {
        let offset = self.data_offset();
        &mut self.bytes[offset..]
    }

    /// All that follows the headers, as long as it was sent.
    pub fn payload(&self) -> &[u8] {
        self.bytes().get(self.data_offset()..).unwrap_or_default()
    }

    /// Makes the message end after this payload, for sending with RMPP.
    pub fn set_payload(&mut self, payload: &[u8]) {
        self.bytes.truncate(self.data_offset());
        self.bytes.extend_from_slice(payload);
        self.length = self.bytes.len();
        self.bytes.resize(self.length.max(Self::SIZE), 0);
    }

    /// The way out of a directed-route SMP; `None` if it claims more hops than there can be.
    pub fn route(&self) -> Option<DrPath> {
        self.path_at(INITIAL_PATH)
    }

    /// The ports by which a directed-route SMP entered each node on its way out.
    pub fn return_route(&self) -> Option<DrPath> {
        self.path_at(RETURN_PATH)
    }

    /// Directs an SMP all the way: neither end of the route is reached by LID.
    pub fn set_route(&mut self, route: &DrPath) {
        let (hops, dr_slid, dr_dlid) = (route.hops(), PERMISSIVE_LID, PERMISSIVE_LID);
        self.set(&DirectedHeader { hop_count: hops.len() as u8, dr_slid, dr_dlid, ..self.get() });
        self.bytes[INITIAL_PATH + 1..][..hops.len()].copy_from_slice(hops);
    }

    pub fn set_return_route(&mut self, route: &DrPath) {
        self.bytes[RETURN_PATH + 1..][..route.hops().len()].copy_from_slice(route.hops());
    }

    /// This request turned round, with its transaction id and its data still in it.
    pub fn response(&self, status: Status) -> Self {
        let (request, mut response) = (self.header(), self.clone());
        response.length = self.bytes.len();
        response.set(&Header { method: request.method.response(), status, ..request });
        if request.class == Class::Directed {
            response.set(&DirectedHeader { returning: true, ..self.get() });
        }
        response
    }

    fn path_at(&self, start: usize) -> Option<DrPath> {
        let hops = self.get::<DirectedHeader>().hop_count;
        DrPath::new(self.bytes[start + 1..].get(..hops.into())?)
    }

    fn data_offset(&self) -> usize {
        match Class::from(self.bytes[1]) {
            Class::LidRouted | Class::Directed | Class::Performance => 64,
            Class::Administration => 56,
            Class::Unknown(_) => Header::SIZE,
        }
    }
}

/// Only the common header: the rest may hold a key.
impl fmt::Debug for Mad {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Mad").field(&self.header()).finish_non_exhaustive()
    }
}

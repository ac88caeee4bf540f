//! A directed route, which needs no LID: the port by which to leave each node.

use std::fmt;
use std::hash::{Hash, Hasher};

use model::PortNum;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct DrPath {
    length: u8,
    ports: [u8; DrPath::MAX_HOPS],
}

impl DrPath {
    pub const MAX_HOPS: usize = 63;

    /// The route to the node that sends.
    pub const HERE: Self = Self { length: 0, ports: [0; Self::MAX_HOPS] };

    pub fn new(hops: &[u8]) -> Option<Self> {
        hops.iter().try_fold(Self::HERE, |route, port| route.then(PortNum(*port)))
    }

    /// One hop further; `None` past the most that an SMP can hold.
    pub fn then(mut self, port: PortNum) -> Option<Self> {
        *self.ports.get_mut(usize::from(self.length))? = port.0;
        self.length += 1;
        Some(self)
    }

    pub fn hops(&self) -> &[u8] {
        &self.ports[..self.length.into()]
    }
}

impl Hash for DrPath {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.hops().hash(state);
    }
}

/// `0,1,4`, as `smpquery -D` takes it.
impl fmt::Display for DrPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("0")?;
        self.hops().iter().try_for_each(|port| write!(f, ",{port}"))
    }
}

impl fmt::Debug for DrPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

//! A request of any class, as the engine takes it.

use model::Lid;

use crate::wire::{Class, Header, Method, SmpHeader};
use crate::{Address, DrPath, MKey, Mad};

/// How a node is reached.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Target {
    /// For SMPs only.
    DrPath(DrPath),
    /// The usual queue pair of the request's class, at this LID.
    Lid(Lid),
    /// A queue pair of its own, such as that of a subscriber to the SA's reports.
    Agent(Address),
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

/// How often a request is sent when no reply comes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct RetryPolicy {
    /// How long each attempt waits, in timeouts. Never empty.
    waits: &'static [u8],
}

impl RetryPolicy {
    /// Quick tries for loss, then longer ones for a slow node. The default for all but a Set.
    pub const REPEAT: Self = Self::waiting(&[1, 1, 1, 1, 2, 4]);

    /// The default for a Set, which may do harm if it is repeated.
    pub const ONCE: Self = Self::waiting(&[4]);

    /// One attempt for each of these waits, which count in timeouts.
    pub const fn waiting(waits: &'static [u8]) -> Self {
        assert!(!waits.is_empty());
        Self { waits }
    }

    pub(crate) const fn attempts(self) -> usize {
        self.waits.len()
    }

    /// Attempts past the last follow BUSY or a redirection, and wait as long as the last.
    pub(crate) fn wait(self, attempt: usize) -> u32 {
        self.waits[attempt.min(self.attempts() - 1)].into()
    }
}

/// A MAD to be sent until it is answered. The engine gives it its transaction id and its M_Key.
pub struct Request {
    pub target: Target,
    pub(crate) content: Content,
}

/// Kept small, since a sweep has tens of thousands waiting.
pub(crate) struct Content {
    pub header: Header,
    pub retry: RetryPolicy,
    /// What follows the common header, without the zeros at its end.
    body: Box<[u8]>,
    length: u32,
}

impl Request {
    pub fn new(target: Target, mad: &Mad) -> Self {
        let body = mad.bytes().get(Header::SIZE..).unwrap_or_default();
        let used = body.iter().rposition(|byte| *byte != 0).map_or(0, |last| last + 1);
        let mut request = Self::with_body(target, mad.header(), &body[..used]);
        request.content.length = (Header::SIZE + body.len()) as u32;
        request
    }

    /// `body` follows the common header, and is filled up with zeros.
    pub(crate) fn with_body(target: Target, header: Header, body: &[u8]) -> Self {
        let mut request = Self::without_data(target, header);
        request.content.body = body.into();
        request
    }

    pub fn without_data(target: Target, header: Header) -> Self {
        let retry = if header.is(Method::Set) { RetryPolicy::ONCE } else { RetryPolicy::REPEAT };
        let content = Content { header, retry, body: Box::default(), length: Mad::SIZE as u32 };
        Self { target, content }
    }

    pub fn header(&self) -> &Header {
        &self.content.header
    }

    pub fn with_retry(mut self, retry: RetryPolicy) -> Self {
        self.content.retry = retry;
        self
    }
}

impl Content {
    pub fn encode(&self, target: &Target, transaction: u32, m_key: MKey) -> Mad {
        let mut mad = Mad::zeroed(self.length as usize);
        mad.set(&Header { transaction, ..self.header });
        mad.bytes_mut()[Header::SIZE..][..self.body.len()].copy_from_slice(&self.body);
        if self.header.class.is_smp() && mad.get::<SmpHeader>().m_key == MKey::default() {
            mad.set(&SmpHeader { m_key });
        }
        if let (Target::DrPath(route), Class::Directed) = (target, self.header.class) {
            mad.set_route(route);
        }
        mad
    }
}

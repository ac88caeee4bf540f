//! Requests to the kernel over netlink, and the attributes that they and their answers consist of.

pub mod ethtool;

use std::io;
use std::os::fd::OwnedFd;

use model::Text;
use netlink_packet_core::{
    NLA_F_NESTED, NLM_F_ACK, NLM_F_DUMP, NLM_F_REQUEST, NetlinkBuffer, NlasIterator,
};
use rustix::io::retry_on_intr;
use rustix::net::{self, AddressFamily, Protocol, RecvFlags, SendFlags, SocketFlags, SocketType};

// From the kernel's `linux/netlink.h`.
const HEADER: usize = 16;
const ERROR: u16 = 2;
const DONE: u16 = 3;

pub struct Socket(OwnedFd);

impl Socket {
    pub fn route() -> io::Result<Self> {
        Self::open(None)
    }

    pub fn rdma() -> io::Result<Self> {
        Self::open(Some(net::netlink::RDMA))
    }

    fn generic() -> io::Result<Self> {
        Self::open(Some(net::netlink::GENERIC))
    }

    fn open(protocol: Option<Protocol>) -> io::Result<Self> {
        let family = AddressFamily::NETLINK;
        Ok(Self(net::socket_with(family, SocketType::RAW, SocketFlags::CLOEXEC, protocol)?))
    }

    /// The body of the one answer to a request. A refusal is the kernel's error number.
    pub fn ask(&self, kind: u16, request: &[u8]) -> io::Result<Vec<u8>> {
        let mut answer = None;
        self.exchange(kind, NLM_F_ACK, request, |body| answer = Some(body.to_vec()))?;
        answer.ok_or_else(|| io::Error::other("the kernel gave no answer"))
    }

    /// Asks for a whole table, and gives `each` the body of every answer.
    pub fn dump(&self, kind: u16, request: &[u8], each: impl FnMut(&[u8])) -> io::Result<()> {
        self.exchange(kind, NLM_F_DUMP, request, each)
    }

    fn exchange(
        &self,
        kind: u16,
        flags: u16,
        request: &[u8],
        mut each: impl FnMut(&[u8]),
    ) -> io::Result<()> {
        let length = ((HEADER + request.len()) as u32).to_ne_bytes();
        let flags = (NLM_F_REQUEST | flags).to_ne_bytes();
        let message = [&length[..], &kind.to_ne_bytes(), &flags, &[0; 8], request];
        net::send(&self.0, &message.concat(), SendFlags::empty())?;

        // The kernel fills at most 32 KiB at a time, and walks its table from the start for each.
        let mut buffer = vec![0; 64 << 10];
        loop {
            let (length, _) =
                retry_on_intr(|| net::recv(&self.0, &mut buffer[..], RecvFlags::empty()))?;
            let mut rest = &buffer[..length];
            while !rest.is_empty() {
                let answer = NetlinkBuffer::new(rest).map_err(io::Error::other)?;
                let (length, body) = (answer.length() as usize, answer.payload());
                if let ERROR | DONE = answer.message_type() {
                    return match number(body).unwrap_or_default() as i32 {
                        0.. => Ok(()),
                        error => Err(io::Error::from_raw_os_error(-error)),
                    };
                }
                each(body);
                rest = rest.get(length.next_multiple_of(4)..).unwrap_or_default();
            }
        }
    }
}

/// One attribute of a request, padded so that another can follow.
pub fn attribute(kind: u16, value: &[u8]) -> Vec<u8> {
    let length = 4 + value.len();
    let mut bytes = [&(length as u16).to_ne_bytes()[..], &kind.to_ne_bytes(), value].concat();
    bytes.resize(length.next_multiple_of(4), 0);
    bytes
}

pub fn nested(kind: u16, attributes: &[u8]) -> Vec<u8> {
    attribute(kind | NLA_F_NESTED, attributes)
}

pub fn string(kind: u16, value: &str) -> Vec<u8> {
    attribute(kind, &[value.as_bytes(), &[0]].concat())
}

/// Each attribute's kind and value. Damaged bytes give none.
pub fn attributes(bytes: &[u8]) -> impl Iterator<Item = (u16, &[u8])> {
    NlasIterator::new(bytes).into_iter().flatten().map(|it| (it.kind_bare(), it.value()))
}

pub fn find(bytes: &[u8], wanted: u16) -> Option<&[u8]> {
    attributes(bytes).find(|(kind, _)| *kind == wanted).map(|(_, value)| value)
}

pub fn number(value: &[u8]) -> Option<u32> {
    value.first_chunk().copied().map(u32::from_ne_bytes)
}

pub fn text(value: &[u8]) -> Text {
    String::from_utf8_lossy(value).trim_end_matches('\0').into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn attributes_are_padded_and_read_back() {
        let bytes = [nested(1, &string(2, "eth10")), attribute(4, &[7])].concat();
        assert_eq!(bytes.len(), 16 + 8);
        assert_eq!(
            find(&bytes, 1).and_then(|inner| find(inner, 2)).map(text),
            Some("eth10".into())
        );
        assert_eq!(find(&bytes, 4), Some(&[7][..]));
    }
}

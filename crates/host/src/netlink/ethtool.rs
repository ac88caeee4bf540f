//! ethtool's family of generic netlink, which Linux has had since 5.6.

use std::io;

use super::{Socket, find, nested, string};

// From the kernel's `linux/genetlink.h` and `linux/ethtool_netlink.h`.
const GENERIC_HEADER: usize = 4;
const CONTROL: u16 = 16;
const GET_FAMILY: u8 = 3;
const FAMILY_ID: u16 = 1;
const FAMILY_NAME: u16 = 2;
const REQUEST_HEADER: u16 = 1;
const INTERFACE_NAME: u16 = 2;

pub struct Ethtool {
    socket: Socket,
    family: u16,
}

impl Ethtool {
    pub fn open() -> io::Result<Self> {
        let socket = Socket::generic()?;
        let answer = ask(&socket, CONTROL, GET_FAMILY, &string(FAMILY_NAME, "ethtool"))?;
        let id = find(&answer, FAMILY_ID).and_then(|id| id.first_chunk().copied());
        let family = id.map(u16::from_ne_bytes).ok_or(io::ErrorKind::InvalidData)?;
        Ok(Self { socket, family })
    }

    /// The attributes of the answer to a `…_GET` command about one interface. `more` follows the
    /// request's header. A driver that lacks the operation gives [`io::ErrorKind::Unsupported`].
    pub fn get(&self, command: u8, interface: &str, more: &[u8]) -> io::Result<Vec<u8>> {
        let header = nested(REQUEST_HEADER, &string(INTERFACE_NAME, interface));
        ask(&self.socket, self.family, command, &[&header, more].concat())
    }
}

fn ask(socket: &Socket, family: u16, command: u8, attributes: &[u8]) -> io::Result<Vec<u8>> {
    let version = 1;
    let answer = socket.ask(family, &[&[command, version, 0, 0], attributes].concat())?;
    Ok(answer.get(GENERIC_HEADER..).unwrap_or_default().to_vec())
}

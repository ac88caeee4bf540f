//! Lists queue pairs over RDMA netlink, as `rdma resource show qp` does. Any user may.

use std::io;
use std::os::fd::OwnedFd;

use model::qp::QueuePair;
use model::{PortNum, Text};
use netlink_packet_core::{NLM_F_DUMP, NLM_F_REQUEST, NetlinkBuffer, NlasIterator};
use rustix::io::retry_on_intr;
use rustix::net::{self, AddressFamily, RecvFlags, SendFlags, SocketFlags, SocketType, netlink};

// From the kernel's `linux/netlink.h` and `rdma/rdma_netlink.h`.
const HEADER: usize = 16;
const REQUEST_DUMP: u16 = NLM_F_REQUEST | NLM_F_DUMP;
const ERROR: u16 = 2;
const DONE: u16 = 3;
const GET_DEVICES: u16 = 5 << 10 | 1;
const GET_QPS: u16 = 5 << 10 | 10;

const DEVICE_INDEX: u16 = 1;
const DEVICE_NAME: u16 = 2;
const PORT: u16 = 3;
const QP_TABLE: u16 = 19;
const QP_NUMBER: u16 = 21;
const QP_TYPE: u16 = 26;
const QP_STATE: u16 = 27;
const THREAD: u16 = 28;
const MODULE: u16 = 29;

const TYPES: [&str; 11] = [
    "SMI",
    "GSI",
    "RC",
    "UC",
    "UD",
    "RAW_IPV6",
    "RAW_ETHERTYPE",
    "",
    "RAW_PACKET",
    "XRC_INI",
    "XRC_TGT",
];
const DRIVER_TYPE: u8 = 0xff;
const STATES: [&str; 7] = ["RESET", "INIT", "RTR", "RTS", "SQD", "SQE", "ERR"];

/// Every device's queue pairs. `pid` is as the kernel gives it: the thread that made the QP.
pub fn queue_pairs() -> io::Result<Vec<QueuePair>> {
    let (family, protocol) = (AddressFamily::NETLINK, Some(netlink::RDMA));
    let socket = net::socket_with(family, SocketType::RAW, SocketFlags::CLOEXEC, protocol)?;

    let mut devices = Vec::new();
    dump(&socket, GET_DEVICES, &[], |message| {
        let (index, name) = (find(message, DEVICE_INDEX), find(message, DEVICE_NAME));
        devices.extend(index.and_then(number).zip(name.map(text)));
    })?;

    let mut found = Vec::new();
    for (index, device) in devices {
        let which = [&8_u16.to_ne_bytes()[..], &DEVICE_INDEX.to_ne_bytes(), &index.to_ne_bytes()];
        dump(&socket, GET_QPS, &which.concat(), |message| {
            let entries = attributes(find(message, QP_TABLE).unwrap_or_default());
            found.extend(entries.filter_map(|(_, entry)| queue_pair(&device, entry)));
        })?;
    }
    Ok(found)
}

fn queue_pair(device: &Text, entry: &[u8]) -> Option<QueuePair> {
    let named = |names: &[&str], code: u8| {
        let name = names.get(usize::from(code)).filter(|name| !name.is_empty());
        name.map_or_else(|| code.to_string().into(), |name| Text::from(*name))
    };
    let (mut qp, mut qpn) = (QueuePair { device: device.clone(), ..QueuePair::default() }, None);
    for (kind, value) in attributes(entry) {
        match (kind, value) {
            (QP_NUMBER, _) => qpn = number(value),
            (PORT, _) => qp.port = number(value).and_then(|port| port.try_into().ok()).map(PortNum),
            (QP_TYPE, [DRIVER_TYPE]) => qp.kind = Some("DRIVER".into()),
            (QP_TYPE, [code]) => qp.kind = Some(named(&TYPES, *code)),
            (QP_STATE, [code]) => qp.state = Some(named(&STATES, *code)),
            // Some kernels give 0 for a thread that has ended.
            (THREAD, _) => qp.pid = number(value).filter(|thread| *thread != 0),
            (MODULE, _) => qp.module = Some(text(value)),
            _ => {}
        }
    }
    Some(QueuePair { qpn: qpn?, ..qp })
}

/// Sends one request, and gives `each` the attributes of every answer.
fn dump(
    socket: &OwnedFd,
    kind: u16,
    request: &[u8],
    mut each: impl FnMut(&[u8]),
) -> io::Result<()> {
    let length = ((HEADER + request.len()) as u32).to_ne_bytes();
    let message = [&length[..], &kind.to_ne_bytes(), &REQUEST_DUMP.to_ne_bytes(), &[0; 8], request];
    net::send(socket, &message.concat(), SendFlags::empty())?;

    // The kernel fills at most 32 KiB at a time, and walks its table from the start for each.
    let mut buffer = vec![0; 64 << 10];
    loop {
        let (length, _) = retry_on_intr(|| net::recv(socket, &mut buffer[..], RecvFlags::empty()))?;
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

fn attributes(bytes: &[u8]) -> impl Iterator<Item = (u16, &[u8])> {
    NlasIterator::new(bytes).into_iter().flatten().map(|it| (it.kind_bare(), it.value()))
}

fn find(bytes: &[u8], wanted: u16) -> Option<&[u8]> {
    attributes(bytes).find(|(kind, _)| *kind == wanted).map(|(_, value)| value)
}

fn number(value: &[u8]) -> Option<u32> {
    value.first_chunk().copied().map(u32::from_ne_bytes)
}

fn text(value: &[u8]) -> Text {
    String::from_utf8_lossy(value).trim_end_matches('\0').into()
}

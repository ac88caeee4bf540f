//! Lists queue pairs over RDMA netlink, as `rdma resource show qp` does. Any user may.

use std::io;

use model::qp::QueuePair;
use model::{PortNum, Text};

use crate::netlink::{Socket, attribute, attributes, find, number, text};

// From the kernel's `rdma/rdma_netlink.h`.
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
    let socket = Socket::rdma()?;

    let mut devices = Vec::new();
    socket.dump(GET_DEVICES, &[], |message| {
        let (index, name) = (find(message, DEVICE_INDEX), find(message, DEVICE_NAME));
        devices.extend(index.and_then(number).zip(name.map(text)));
    })?;

    let mut found = Vec::new();
    for (index, device) in devices {
        socket.dump(GET_QPS, &attribute(DEVICE_INDEX, &index.to_ne_bytes()), |message| {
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

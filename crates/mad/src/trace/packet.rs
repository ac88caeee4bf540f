//! A MAD as the packet that carried it, in an ERF record.

use std::time::Duration;

use model::Lid;

use crate::wire::PERMISSIVE_LID;
use crate::{Address, Mad};

const ERF_INFINIBAND: u8 = 21;
const ERF_VARYING_LENGTH: u8 = 0x04;
const ERF_HEADER: u16 = 16;

/// LRH, BTH, DETH, the MAD and the invariant CRC, which is what LRH's length counts.
const PACKET: u16 = 8 + 12 + 8 + Mad::SIZE as u16 + 4;
const VARIANT_CRC: u16 = 2;

const NEXT_IS_BTH: u8 = 2;
const UD_SEND_ONLY: u8 = 0x64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Sent,
    Received,
}

/// The kernel gives no packet headers, so they are made from the other port's address. The local
/// LID and the CRCs are written as 0. Of a longer message, only the first segment is kept.
pub fn erf_record(time: Duration, direction: Direction, other: &Address, mad: &Mad) -> Vec<u8> {
    let is_smp = mad.header().class.is_smp();
    let local_lid = if other.lid == PERMISSIVE_LID { PERMISSIVE_LID } else { Lid(0) };
    let mut ends = [(local_lid, u32::from(!is_smp)), (other.lid, other.qp)];
    if direction == Direction::Received {
        ends.reverse();
    }
    let [(slid, source_qp), (dlid, destination_qp)] = ends;
    let fraction = (u64::from(time.subsec_nanos()) << 32) / 1_000_000_000;
    let interface = u8::from(direction == Direction::Received);
    let virtual_lane = if is_smp { 15 } else { 0 };

    let mut record = Vec::with_capacity(usize::from(ERF_HEADER + PACKET + VARIANT_CRC));
    record.extend((time.as_secs() << 32 | fraction).to_le_bytes());
    record.extend([ERF_INFINIBAND, ERF_VARYING_LENGTH | interface]);
    for field in [ERF_HEADER + PACKET + VARIANT_CRC, 0, PACKET + VARIANT_CRC] {
        record.extend(field.to_be_bytes());
    }
    // LRH
    record.extend([virtual_lane << 4, other.service_level << 4 | NEXT_IS_BTH]);
    record.extend([dlid.0, PACKET / 4, slid.0].map(u16::to_be_bytes).as_flattened());
    // BTH, with a sequence number of 0, and DETH
    record.extend([UD_SEND_ONLY, 0]);
    record.extend(other.p_key.to_be_bytes());
    record.extend([destination_qp, 0, other.q_key, source_qp].map(u32::to_be_bytes).as_flattened());

    let first_segment = Mad::from_bytes(&mad.bytes()[..mad.bytes().len().min(Mad::SIZE)]);
    record.extend(first_segment.without_keys().bytes());
    record.resize(usize::from(ERF_HEADER + PACKET + VARIANT_CRC), 0);
    record
}

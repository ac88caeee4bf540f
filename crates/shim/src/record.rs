//! What the shim notes about a program's queues.
//!
//! Each open device has an anonymous file in the program, which `ibscope qp` reads through
//! `/proc/PID/fd` and which ends with the program. It is a table indexed by the kernel's handles.
//! The kernel reuses those, so the table grows with the queues that exist at once, and no further.
//! A device that is closed with its QPs still there leaves their entries, so of two entries with one
//! QP number the later holds.

/// The file's name is this and the device's name. The number is the version of the format.
pub const FILE_PREFIX: &str = "ibscope-record-1 ";

/// Queues with a higher handle are steered, and not recorded.
pub const MAX_HANDLES: u32 = 1 << 21;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Cq {
    pub handle: u32,
    pub vector: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Qp {
    pub number: u32,
    /// Nanoseconds on the monotonic clock.
    pub created: u64,
    pub send: Option<Cq>,
    pub recv: Option<Cq>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Record {
    Cq(Cq),
    Qp(Qp),
}

const CQ: u32 = 1;
const QP: u32 = 2;
const ABSENT: Cq = Cq { handle: u32::MAX, vector: u32::MAX };

impl Record {
    pub const SIZE: usize = 32;

    pub fn emit(self) -> [u8; Self::SIZE] {
        let words = match self {
            Self::Cq(cq) => [CQ, cq.handle, cq.vector, 0, 0, 0, 0, 0],
            Self::Qp(Qp { number, created, send, recv }) => {
                let (send, recv) = (send.unwrap_or(ABSENT), recv.unwrap_or(ABSENT));
                let (high, low) = ((created >> 32) as u32, created as u32);
                [QP, send.handle, send.vector, recv.handle, recv.vector, number, high, low]
            }
        };
        core::array::from_fn(|at| words[at / 4].to_le_bytes()[at % 4])
    }

    /// `None` for a handle that is not a queue's.
    pub fn parse(bytes: &[u8; Self::SIZE]) -> Option<Self> {
        let word = |n: usize| u32::from_le_bytes(core::array::from_fn(|at| bytes[4 * n + at]));
        let cq = |n| Some(Cq { handle: word(n), vector: word(n + 1) }).filter(|cq| *cq != ABSENT);
        let created = u64::from(word(6)) << 32 | u64::from(word(7));
        match word(0) {
            CQ => cq(1).map(Self::Cq),
            QP => Some(Self::Qp(Qp { number: word(5), created, send: cq(1), recv: cq(3) })),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A newer ibscope meets programs that an older one started.
    #[test]
    fn format_1_stays_as_it_is() {
        let stored = b"\x02\0\0\0\x05\0\0\0\x03\0\0\0\xff\xff\xff\xff\xff\xff\xff\xff\
                       \x11\x01\0\0\x01\0\0\0\x09\0\0\0";
        let send = Some(Cq { handle: 5, vector: 3 });
        let record = Record::Qp(Qp { number: 273, created: (1 << 32) + 9, send, recv: None });
        assert_eq!(Record::parse(stored), Some(record));
        assert_eq!(&record.emit(), stored);
        assert_eq!(Record::parse(&[0; Record::SIZE]), None);
    }
}

//! The common header of every MAD, and the header of each class. Bits count from the MAD's start.

use model::Lid;

use super::{Class, MKey, Method, SmKey, Status};

layout! {
    pub struct Header {
        base_version: u8 = 0, 8;
        class: Class = 8, 8;
        class_version: u8 = 16, 8;
        method: Method = 24, 8;
        /// Without its top bit, which is the direction of a directed-route SMP.
        status: Status = 33, 15;
        /// The lower half of the transaction id. The kernel takes the upper half for itself.
        transaction: u32 = 96, 32;
        attribute: u16 = 128, 16;
        modifier: u32 = 160, 32;
    }
}

impl Header {
    pub const SIZE: usize = 24;

    pub fn new(class: Class, method: Method) -> Self {
        Self { base_version: 1, class, class_version: class.version(), method, ..Self::default() }
    }

    pub fn is(&self, method: Method) -> bool {
        self.method == method
    }
}

layout! {
    /// In SMPs of both classes.
    pub struct SmpHeader {
        m_key: MKey = 192, 64;
    }
}

layout! {
    /// In directed-route SMPs, beside the [`SmpHeader`].
    pub struct DirectedHeader {
        /// The D bit: the SMP is on its way back.
        returning: bool = 32, 1;
        hop_pointer: u8 = 48, 8;
        hop_count: u8 = 56, 8;
        dr_slid: Lid = 256, 16;
        dr_dlid: Lid = 272, 16;
    }
}

layout! {
    /// In SA MADs. The kernel fills it in for a message whose `active` is set, and segments it.
    pub struct RmppHeader {
        version: u8 = 192, 8;
        kind: u8 = 200, 8;
        response_time: u8 = 208, 5;
        last: bool = 213, 1;
        first: bool = 214, 1;
        active: bool = 215, 1;
        status: u8 = 216, 8;
        segment: u32 = 224, 32;
        payload_length: u32 = 256, 32;
    }
}

impl RmppHeader {
    /// The header of a whole message that is handed to the kernel.
    pub fn whole_message() -> Self {
        const DATA: u8 = 1;
        Self { version: 1, kind: DATA, active: true, ..Self::default() }
    }
}

layout! {
    /// In SA MADs, after the [`RmppHeader`].
    pub struct SaHeader {
        sm_key: SmKey = 288, 64;
        /// The size of each record, in units of 8 bytes.
        attribute_offset: u16 = 352, 16;
        component_mask: u64 = 384, 64;
    }
}

#[cfg(test)]
mod tests {
    use super::super::{Mad, golden};
    use super::*;

    #[test]
    fn golden_bytes() {
        let bytes = golden::bytes("0104 0181 0000 0000 0000 0000 6fa6 8142 0012");
        let reply = Header::new(Class::Performance, Method::GetResp);
        let header = Header { transaction: 0x6fa6_8142, attribute: 0x12, ..reply };
        assert_eq!(
            (Mad::from_bytes(&bytes).header(), Mad::new(&header).bytes()),
            (header, &bytes[..])
        );
    }
}

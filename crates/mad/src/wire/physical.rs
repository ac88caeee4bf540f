//! A port's FEC, its counters, and its module's memory.

use model::PortNum;
use model::cable::{Fec, FecCounts};

layout! {
    pub struct PortInfoExtended = 0x0033 {
        has_fec: bool = 31, 1;
        fec_active: u16 = 32, 16;
    }
}

impl PortInfoExtended {
    pub fn fec(&self) -> Option<Fec> {
        Fec::from_code(self.fec_active).filter(|_| self.has_fec)
    }
}

layout! {
    /// The last three are for a Reed-Solomon code, and the uncorrectable blocks by lane for Firecode.
    pub struct PortExtendedSpeedsCounters = 0x001f {
        port: PortNum = 8, 8;
        sync_header_errors: u16 = 128, 16;
        unknown_blocks: u16 = 144, 16;
        /// Blocks, or under a Reed-Solomon code symbols.
        corrected_by_lane: [u32; 12] = 352, 384;
        uncorrectable_by_lane: [u32; 12] = 736, 384;
        corrected_blocks: u32 = 1120, 32;
        uncorrectable_blocks: u32 = 1152, 32;
        corrected_symbols: u32 = 1184, 32;
    }
}

impl PortExtendedSpeedsCounters {
    pub fn counts(&self, fec: Fec, lanes: u8) -> FecCounts {
        let lanes = usize::from(lanes).min(self.corrected_by_lane.len());
        let sum = |by_lane: &[u32]| by_lane[..lanes].iter().copied().fold(0, u32::saturating_add);
        let (corrected, uncorrectable_blocks) = match fec {
            Fec::Firecode => (sum(&self.corrected_by_lane), sum(&self.uncorrectable_by_lane)),
            _ => (self.corrected_symbols, self.uncorrectable_blocks),
        };
        FecCounts {
            corrected,
            uncorrectable_blocks,
            corrected_by_lane: self.corrected_by_lane[..lanes].into(),
        }
    }
}

layout! {
    /// Mellanox's way to a module's memory. Its only public user is mlx4, which asks its own port.
    pub struct VendorCableInfo = 0xff60 {
        i2c_address: u8 = 0, 8;
        page: u8 = 8, 8;
        offset: u16 = 16, 16;
        size: u16 = 48, 16;
        data: [u8; 48] = 128, 384;
    }
}

impl VendorCableInfo {
    pub const VENDOR: u32 = 0x2c9;
    pub const MAX_SIZE: u8 = 48;
    pub const LAST_PAGE: u8 = 15;
}

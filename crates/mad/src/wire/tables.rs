//! The tables of a port.

use model::Guid;

layout! {
    /// One block of GUIDInfo.
    pub struct GuidBlock = 0x0014 {
        guids: [Guid; 8] = 0, 512;
    }
}

layout! {
    /// One block of a P_KeyTable.
    pub struct PKeyBlock = 0x0016 {
        keys: [u16; 32] = 0, 512;
    }
}

layout! {
    /// SLtoVLMappingTable: the virtual lane of each service level.
    pub struct SlToVlTable = 0x0017 {
        lanes: [u8; 16] = 0, 64;
    }
}

layout! {
    /// One block of a VLArbitrationTable: blocks 1 and 2 are of low priority, 3 and 4 of high.
    pub struct VlArbitrationBlock = 0x0018 {
        /// A virtual lane and its weight, in turn.
        entries: [[u8; 2]; 32] = 0, 512;
    }
}

#[cfg(test)]
mod tests {
    use super::super::golden::assert_golden;
    use super::*;

    #[test]
    fn golden_bytes() {
        let mut block = GuidBlock::default();
        block.guids[0] = Guid(0x0002_c903_0000_0003);
        assert_golden("0002 c903 0000 0003", block);

        let mut block = PKeyBlock::default();
        block.keys[..2].copy_from_slice(&[0xffff, 0x0011]);
        assert_golden("ffff 0011", block);

        let lanes = [0, 1, 2, 3, 4, 5, 6, 7, 0, 1, 2, 3, 4, 5, 6, 7];
        assert_golden("0123 4567 0123 4567", SlToVlTable { lanes });

        let mut block = VlArbitrationBlock::default();
        (1..8).for_each(|lane| block.entries[usize::from(lane)] = [lane, 4]);
        assert_golden("0000 0104 0204 0304 0404 0504 0604 0704", block);
    }
}

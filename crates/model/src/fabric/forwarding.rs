//! A switch's linear forwarding table, as far as it has been read.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{Lid, ParseError, PortNum};

const LIDS_IN_BLOCK: u16 = 64;
const NO_ROUTE: u8 = 0xff;

/// What a switch does with the packets for one LID.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Port(PortNum),
    NoRoute,
    /// That part of the table was not read.
    Unknown,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ForwardingTable {
    /// The switch drops packets for higher LIDs, whatever its table holds.
    pub top: Lid,
    blocks: BTreeMap<u16, Block>,
}

impl ForwardingTable {
    pub fn up_to(top: Lid) -> Self {
        Self { top, blocks: BTreeMap::new() }
    }

    pub fn insert(&mut self, block: u16, ports: [u8; 64]) {
        self.blocks.insert(block, Block(ports));
    }

    pub fn exit(&self, lid: Lid) -> Exit {
        let block = self.blocks.get(&(lid.0 / LIDS_IN_BLOCK));
        match block.map(|block| block.0[usize::from(lid.0 % LIDS_IN_BLOCK)]) {
            _ if lid > self.top => Exit::NoRoute,
            Some(NO_ROUTE) => Exit::NoRoute,
            Some(port) => Exit::Port(PortNum(port)),
            None => Exit::Unknown,
        }
    }

    /// The numbers of the blocks that are in use and have not been read.
    pub fn missing_blocks(&self) -> impl Iterator<Item = u16> {
        (0..=self.top.0 / LIDS_IN_BLOCK).filter(|block| !self.blocks.contains_key(block))
    }
}

/// Stored as two hexadecimal digits for each LID.
#[derive(Debug, Clone, PartialEq, Eq)]
struct Block([u8; 64]);

serde_as_text!(Block);

impl fmt::Display for Block {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (words, _) = self.0.as_chunks();
        words.iter().try_for_each(|word| write!(f, "{:016x}", u64::from_be_bytes(*word)))
    }
}

impl FromStr for Block {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let digit = |byte: &u8| char::from(*byte).to_digit(16);
        let port = |pair: &[u8]| Some((digit(&pair[0])? << 4 | digit(pair.get(1)?)?) as u8);
        let ports: Option<Vec<u8>> = text.as_bytes().chunks(2).map(port).collect();
        let block = ports.and_then(|ports| ports.try_into().ok()).map(Self);
        block.ok_or_else(|| ParseError::new(text, "a forwarding block of 128 hexadecimal digits"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_was_not_read_is_not_taken_for_a_missing_route() {
        let mut table = ForwardingTable::up_to(Lid(100));
        table.insert(1, std::array::from_fn(|n| if n == 1 { NO_ROUTE } else { 17 }));
        let table: ForwardingTable =
            serde_json::from_str(&serde_json::to_string(&table).unwrap()).unwrap();
        let exits = [63, 64, 65, 101].map(|lid| table.exit(Lid(lid)));
        assert_eq!(exits, [Exit::Unknown, Exit::Port(PortNum(17)), Exit::NoRoute, Exit::NoRoute]);
        assert_eq!(Vec::from_iter(table.missing_blocks()), [0]);
    }
}

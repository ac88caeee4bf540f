//! A switch's linear forwarding table, as far as it has been read.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{Lid, ParseError, PortNum};

const LIDS_IN_BLOCK: u16 = 64;

/// What a switch does with the packets for one LID.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Port(PortNum),
    NoRoute,
    /// That part of the table was not read.
    Unknown,
}

/// One byte for each LID, in blocks of 64 as SMPs carry them. A block is known whole or not at all.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Stored", into = "Stored")]
pub struct ForwardingTable {
    /// The switch drops packets for higher LIDs, whatever its table holds.
    pub top: Lid,
    /// The blocks that are known, side by side, so a complete table is one array indexed by LID.
    blocks: Vec<[u8; 64]>,
    /// The number of each of them, in order.
    numbers: Vec<u16>,
}

impl ForwardingTable {
    /// The entry of a LID that has no route.
    pub const NO_ROUTE: u8 = 0xff;

    /// A table of which nothing is known yet.
    pub fn up_to(top: Lid) -> Self {
        Self { top, blocks: Vec::new(), numbers: Vec::new() }
    }

    /// A complete table, from the port for each LID from 0. LIDs past `ports` have no route.
    pub fn complete(top: Lid, ports: &[u8]) -> Self {
        let numbers = Vec::from_iter(0..=top.0 / LIDS_IN_BLOCK);
        let mut blocks = vec![[Self::NO_ROUTE; 64]; numbers.len()];
        let given = ports.len().min(usize::from(top.0) + 1);
        blocks.as_flattened_mut()[..given].copy_from_slice(&ports[..given]);
        Self { top, blocks, numbers }
    }

    pub fn insert(&mut self, block: u16, ports: [u8; 64]) {
        match self.numbers.binary_search(&block) {
            Ok(place) => self.blocks[place] = ports,
            Err(place) => {
                self.numbers.insert(place, block);
                self.blocks.insert(place, ports);
            }
        }
    }

    /// Makes a block unknown again.
    pub fn forget(&mut self, block: u16) {
        if let Ok(place) = self.numbers.binary_search(&block) {
            self.numbers.remove(place);
            self.blocks.remove(place);
        }
    }

    pub fn block(&self, number: u16) -> Option<&[u8; 64]> {
        let mut place = usize::from(number);
        if self.numbers.get(place) != Some(&number) {
            place = self.numbers.binary_search(&number).ok()?;
        }
        Some(&self.blocks[place])
    }

    /// The port for each LID from 0 to the top; `None` unless all of them are known.
    pub fn ports(&self) -> Option<&[u8]> {
        let last = self.top.0 / LIDS_IN_BLOCK;
        let is_complete = self.numbers.get(usize::from(last)) == Some(&last);
        is_complete.then(|| &self.blocks.as_flattened()[..=usize::from(self.top.0)])
    }

    pub fn exit(&self, lid: Lid) -> Exit {
        if lid > self.top {
            return Exit::NoRoute;
        }
        let Some(block) = self.block(lid.0 / LIDS_IN_BLOCK) else { return Exit::Unknown };
        match block[usize::from(lid.0 % LIDS_IN_BLOCK)] {
            Self::NO_ROUTE => Exit::NoRoute,
            port => Exit::Port(PortNum(port)),
        }
    }

    /// The numbers of the blocks that are in use and have not been read.
    pub fn missing_blocks(&self) -> impl Iterator<Item = u16> {
        (0..=self.top.0 / LIDS_IN_BLOCK).filter(|number| self.block(*number).is_none())
    }
}

/// The form in a snapshot.
#[derive(Serialize, Deserialize)]
struct Stored {
    top: Lid,
    blocks: BTreeMap<u16, Block>,
}

impl From<Stored> for ForwardingTable {
    fn from(stored: Stored) -> Self {
        let (numbers, blocks) = stored.blocks.into_iter().map(|(n, block)| (n, block.0)).unzip();
        Self { top: stored.top, blocks, numbers }
    }
}

impl From<ForwardingTable> for Stored {
    fn from(table: ForwardingTable) -> Self {
        let blocks = table.numbers.into_iter().zip(table.blocks.into_iter().map(Block));
        Self { top: table.top, blocks: blocks.collect() }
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
        table.insert(1, std::array::from_fn(|n| if n == 1 { 0xff } else { 17 }));
        let table: ForwardingTable =
            serde_json::from_str(&serde_json::to_string(&table).unwrap()).unwrap();
        let exits = [63, 64, 65, 101].map(|lid| table.exit(Lid(lid)));
        assert_eq!(exits, [Exit::Unknown, Exit::Port(PortNum(17)), Exit::NoRoute, Exit::NoRoute]);
        assert_eq!(Vec::from_iter(table.missing_blocks()), [0]);
        assert_eq!(table.ports(), None);
    }

    #[test]
    fn blocks_in_any_order_make_one_array() {
        let mut table = ForwardingTable::up_to(Lid(130));
        for (number, port) in [(2, 9), (0, 1), (1, 2), (2, 3)] {
            table.insert(number, [port; 64]);
        }
        let ports = table.ports().unwrap();
        assert_eq!((ports.len(), ports[63], ports[64], ports[130]), (131, 1, 2, 3));
        assert_eq!(ForwardingTable::complete(Lid(130), ports).ports(), Some(ports));
    }

    #[test]
    fn a_table_is_stored_as_in_format_1() {
        let table = ForwardingTable::complete(Lid(2), &[0xff, 0x11]);
        let stored = format!(r#"{{"top":2,"blocks":{{"0":"ff11{}"}}}}"#, "ff".repeat(62));
        assert_eq!(serde_json::to_string(&table).unwrap(), stored);
        assert_eq!(serde_json::from_str::<ForwardingTable>(&stored).unwrap(), table);
    }
}

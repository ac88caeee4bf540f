//! perfquery: one port's counters under each heading.
//!
//! ```text
//! # Port counters: Lid 6 port 22 (CapMask: 0x1300)
//! PortSelect:......................22
//! SymbolErrorCounter:..............65535
//! ```

use model::Counter::{self, *};
use model::{Fabric, Lid, PortNum};

use super::listing::{Listing, Mention};
use super::scan::{Scan, records};
use crate::Paste;

/// The names that infiniband-diags used until 2011.
const OLD_NAMES: [(&str, Counter); 18] = [
    ("SymbolErrors", SymbolErrors),
    ("LinkRecovers", LinkErrorRecovery),
    ("LinkDowned", LinkDowned),
    ("RcvErrors", RcvErrors),
    ("RcvRemotePhysErrors", RcvRemotePhysicalErrors),
    ("RcvSwRelayErrors", RcvSwitchRelayErrors),
    ("XmtDiscards", XmitDiscards),
    ("XmtConstraintErrors", XmitConstraintErrors),
    ("RcvConstraintErrors", RcvConstraintErrors),
    ("LinkIntegrityErrors", LinkIntegrityErrors),
    ("ExcBufOverrunErrors", BufferOverruns),
    ("XmtData", XmitData),
    ("RcvData", RcvData),
    ("XmtBytes", XmitData),
    ("RcvBytes", RcvData),
    ("XmtPkts", XmitPackets),
    ("RcvPkts", RcvPackets),
    ("XmtWait", XmitWait),
];

pub(super) fn counter_named(name: &str) -> Option<Counter> {
    let mut names = Counter::all().iter().map(|counter| (counter.name(), counter)).chain(OLD_NAMES);
    names.find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, counter)| counter)
}

pub fn read(paste: &Paste) -> Option<Fabric> {
    let mut reader = Reader::default();
    records(paste, |scan| {
        (scan.attempt(|scan| reader.field(scan)))
            .or_else(|| scan.attempt(|scan| reader.heading(scan)))
            .or_else(|| scan.attempt(|scan| reader.warning(scan)))
    });
    let nodes = reader.blocks.into_iter().map(|block| block.mention.into_node()).collect();
    Listing { nodes, ..Listing::default() }.into_fabric()
}

#[derive(Default)]
struct Reader {
    blocks: Vec<Block>,
    /// perfquery warned that the next block's PortXmitWait means nothing.
    lacks_xmit_wait: bool,
}

struct Block {
    mention: Mention,
    is_extended: bool,
    lacks_xmit_wait: bool,
    has_port_select: bool,
}

impl Reader {
    fn warning(&mut self, scan: &mut Scan) -> Option<()> {
        scan.tag("PortXmitWait not indicated")?;
        self.lacks_xmit_wait = true;
        Some(())
    }

    fn heading(&mut self, scan: &mut Scan) -> Option<()> {
        let is_extended = scan.has("extended");
        let lid = scan.tag("counters: Lid")?.number()?;
        scan.attempt(|scan| scan.tag("Gid")?.run(|byte| byte.is_ascii_graphic()));
        let number = scan.tag("port")?.number()?;
        self.begin(Some(lid), number, is_extended);
        Some(())
    }

    fn begin(&mut self, lid: Option<Lid>, number: PortNum, is_extended: bool) {
        let lacks_xmit_wait = std::mem::take(&mut self.lacks_xmit_wait);
        let mention = Mention::new(None, lid, number);
        self.blocks.push(Block { mention, is_extended, lacks_xmit_wait, has_port_select: false });
    }

    fn field(&mut self, scan: &mut Scan) -> Option<()> {
        let name = scan.word()?;
        scan.tag(":")?.run(|byte| byte == b'.')?;
        let value: u64 = scan.word()?.parse().ok()?;
        if name.eq_ignore_ascii_case("PortSelect") {
            // A block that was copied without its heading still says which port it is about.
            if self.blocks.last().is_none_or(|block| block.has_port_select) {
                self.begin(None, PortNum(value.try_into().ok()?), false);
            }
            self.blocks.last_mut()?.has_port_select = true;
            return Some(());
        }
        let block = self.blocks.last_mut()?;
        let counter = counter_named(name).filter(|c| *c != XmitWait || !block.lacks_xmit_wait)?;
        let totals = &mut block.mention.port.counters.get_or_insert_default().totals;
        match totals.get(counter) {
            Some(_) => {}
            None if block.is_extended => totals.set(counter, value),
            None => totals.set_basic(counter, value),
        }
        Some(())
    }
}

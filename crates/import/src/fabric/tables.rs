//! Forwarding tables, as `dump_fts`, `ibroute`, OpenSM's dumps and ibdiagnet's `.fdbs` give them.
//!
//! They can have twenty million lines, so they are taken out of a file before other readers see it.

use std::io::{self, Write};

use memchr::{memchr2_iter, memmem};
use model::fabric::{DumpedTable, ForwardingTable};
use model::{Guid, Lid};

const HEADINGS: [&str; 2] = ["Unicast lids", "dump_ucast_routes:"];
const HIGHEST_LID: usize = 0xbfff;
/// What all tables of a file may take, which a subnet with every LID in use stays below.
const MAX_ENTRIES: usize = 1 << 29;

struct Dump {
    switch: Guid,
    lid: Option<Lid>,
    /// The LIDs that its heading says it covers.
    range: Option<[usize; 2]>,
    ports: Vec<u8>,
    has_last_line: bool,
}

/// The tables, and the text without them.
type Extracted = (Vec<DumpedTable>, Vec<u8>);

/// `None` if the text holds no table.
pub(crate) fn extract(text: &[u8]) -> Result<Option<Extracted>, crate::Error> {
    if !HEADINGS.iter().any(|heading| memmem::find(text, heading.as_bytes()).is_some()) {
        return Ok(None);
    }
    let (mut dumps, mut rest, mut start) = (Vec::<Dump>::new(), Vec::new(), 0);
    let (mut heading, mut entries) = (String::new(), 0);
    for end in memchr2_iter(b'\n', b'\r', text).chain([text.len()]) {
        let raw = &text[std::mem::replace(&mut start, end + 1)..end];
        let line = &raw[raw.iter().take_while(|it| b"> \t".contains(it)).count()..];
        let open = dumps.last_mut().filter(|it| !it.has_last_line);
        if let Some((dump, (lid, port))) = open.zip(entry(line)) {
            entries += (lid + 1).saturating_sub(dump.ports.len());
            if entries > MAX_ENTRIES {
                return Err(crate::Error::Ambiguous(format!(
                    "its tables pass the limit of {MAX_ENTRIES} entries"
                )));
            }
            dump.ports.resize(dump.ports.len().max(lid + 1), ForwardingTable::NO_ROUTE);
            dump.ports[lid] = port;
        } else {
            let line = String::from_utf8_lossy(line);
            let is_heading = HEADINGS.iter().any(|it| line.contains(it));
            // A mailer may have wrapped the heading before its GUID.
            heading = if is_heading || heading.len() > 400 { String::new() } else { heading };
            if is_heading || !heading.is_empty() {
                heading = format!("{heading} {line}");
                dumps.extend(Dump::after(&heading).inspect(|_| heading.clear()));
            } else if let Some(dump) = dumps.last_mut().filter(|it| !it.has_last_line) {
                dump.has_last_line = line.contains("lids dumped");
                // Only `.fdbs` has no last line, and ends where other output begins.
                if dump.range.is_none() && !line.starts_with("0x") && !line.starts_with("LID") {
                    rest.extend_from_slice(raw);
                }
            } else {
                rest.extend_from_slice(raw);
            }
        }
        // Other tools' lines keep their numbers.
        rest.extend(text.get(end));
    }
    let highest = dumps.iter().map(|it| it.ports.len()).max().unwrap_or(0);
    let (has_last_lines, count) = (dumps.iter().any(|it| it.has_last_line), dumps.len());
    let tables = dumps.into_iter().zip(1..).map(|(dump, place)| {
        let is_short = place == count && (count == 1 || dump.ports.len() < highest);
        let is_cut = !dump.has_last_line && (has_last_lines || is_short);
        dump.into_table(is_cut)
    });
    Ok(Some((tables.collect(), rest)).filter(|_| count > 0))
}

/// `0x0005 002`, or `0x0005 : 002`.
fn entry(line: &[u8]) -> Option<(usize, u8)> {
    let (lid, rest) = line.strip_prefix(b"0x")?.split_first_chunk::<4>()?;
    let lid = lid
        .iter()
        .try_fold(0, |sum, it| Some(sum * 16 + char::from(*it).to_digit(16)? as usize))?;
    let gap = rest.iter().take_while(|it| b" \t:".contains(it)).count();
    let digits = rest[gap..].iter().take_while(|it| it.is_ascii_digit()).count();
    let port = rest[gap..gap + digits]
        .iter()
        .try_fold(0_u8, |sum, it| sum.checked_mul(10)?.checked_add(it - b'0'))?;
    (gap > 0 && digits > 0 && lid <= HIGHEST_LID).then_some((lid, port))
}

fn number(word: &str) -> Option<usize> {
    word.strip_prefix("0x")
        .map_or_else(|| word.parse().ok(), |hex| usize::from_str_radix(hex, 16).ok())
}

impl Dump {
    fn after(heading: &str) -> Option<Self> {
        let after = |word| heading.split_whitespace().skip_while(|it| *it != word).nth(1);
        let range = after("lids").and_then(|it| it.trim_matches(['[', ']']).split_once('-'));
        let guid = after(if range.is_some() { "guid" } else { "Switch" })?;
        Some(Self {
            switch: Guid(
                u64::from_str_radix(guid.strip_prefix("0x").filter(|it| it.len() == 16)?, 16)
                    .ok()?,
            ),
            lid: after("Lid").and_then(|it| it.parse().ok()).map(Lid).filter(|it| it.is_assigned()),
            range: range
                .and_then(|(first, last)| Some([number(first)?, number(last)?.min(HIGHEST_LID)])),
            ports: Vec::new(),
            has_last_line: false,
        })
    }

    /// Of a table that is cut, or that covers only some LIDs, the rest is unknown.
    fn into_table(self, is_cut: bool) -> DumpedTable {
        let Self { switch, lid, range, ports, .. } = self;
        let first = range.map_or(0, |[first, _]| first);
        let table = if is_cut || first > 1 {
            let mut table = ForwardingTable::up_to(Lid(HIGHEST_LID as u16));
            let blocks = (0..).zip(ports[..ports.len().saturating_sub(1)].as_chunks().0);
            let known = blocks.skip(if first > 1 { first.div_ceil(64) } else { 0 });
            known.for_each(|(number, block)| table.insert(number, *block));
            table
        } else {
            ForwardingTable::complete(Lid(ports.len().saturating_sub(1) as u16), &ports)
        };
        DumpedTable { switch, lid, table }
    }
}

/// One switch's table as `dump_fts -n` prints it, which `opensm -R file` loads.
pub fn write(
    out: &mut dyn Write,
    (guid, lid, name): (Guid, Lid, &str),
    ports: &[u8],
) -> io::Result<()> {
    let top = ports.len().saturating_sub(1);
    writeln!(
        out,
        "Unicast lids [0x0-{top:#x}] of switch Lid {lid} guid {:#018x} ({name}):",
        guid.0
    )?;
    let routed = ports.iter().enumerate().filter(|(_, port)| **port != ForwardingTable::NO_ROUTE);
    // `write!` for each entry would take longer than computing them.
    let lines = Vec::from_iter(routed.map(|(lid, port)| {
        let hex = |shift: u8| b"0123456789abcdef"[lid >> shift & 15];
        let digit = |unit: u8| b'0' + port / unit % 10;
        [b'0', b'x', hex(12), hex(8), hex(4), hex(0), b' ', digit(100), digit(10), digit(1), b'\n']
    }));
    out.write_all(lines.as_flattened())?;
    writeln!(out, "{} valid lids dumped", lines.len())
}

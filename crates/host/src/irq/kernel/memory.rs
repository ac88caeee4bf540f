//! Reads kernel memory through `/proc/kcore`, an ELF file whose segments are the kernel's addresses.

use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;

use super::btf::Field;

const LOADED: u64 = 1;
const SEGMENT_HEADER: u64 = 56;
/// Above any struct that the walk reads.
const MAX_READ: u64 = 64 << 10;

pub struct Memory {
    file: File,
    /// Addresses, and where they start in the file.
    segments: Vec<(Range<u64>, u64)>,
}

/// A piece of a struct, copied in one read.
pub struct Copied {
    start: u64,
    bytes: Vec<u8>,
}

impl Copied {
    pub fn bytes(&self, field: Field) -> Option<&[u8]> {
        self.bytes.get(field.offset.checked_sub(self.start)? as usize..)?.get(..field.size as usize)
    }

    pub fn number(&self, field: Field) -> Option<u64> {
        number(self.bytes(field)?)
    }
}

pub fn number(bytes: &[u8]) -> Option<u64> {
    match *bytes {
        [byte] => Some(byte.into()),
        [a, b] => Some(u16::from_ne_bytes([a, b]).into()),
        [a, b, c, d] => Some(u32::from_ne_bytes([a, b, c, d]).into()),
        _ => bytes.try_into().ok().map(u64::from_ne_bytes),
    }
}

impl Memory {
    pub fn open(kcore: &Path) -> io::Result<Self> {
        let file = File::open(kcore)?;
        let mut header = [0; 64];
        file.read_exact_at(&mut header, 0)?;
        if !header.starts_with(b"\x7fELF\x02") {
            return Err(io::Error::new(ErrorKind::InvalidData, "it is not a 64-bit ELF file"));
        }
        let at = |bytes: &[u8], range: Range<usize>| number(&bytes[range]).unwrap_or_default();
        let mut table = vec![0; (at(&header, 56..58) * SEGMENT_HEADER) as usize];
        file.read_exact_at(&mut table, at(&header, 32..40))?;
        let loaded = table.chunks_exact(SEGMENT_HEADER as usize).filter(|s| at(s, 0..4) == LOADED);
        let segments = loaded.map(|segment| {
            let address = at(segment, 16..24);
            (address..address.saturating_add(at(segment, 32..40)), at(segment, 8..16))
        });
        Ok(Self { segments: segments.collect(), file })
    }

    /// The part of the struct at `address` that holds these fields.
    pub fn copy(&self, address: u64, fields: &[Field]) -> Option<Copied> {
        let start = fields.iter().map(|field| field.offset).min()?;
        let end = fields.iter().map(|field| field.offset.saturating_add(field.size)).max()?;
        (end - start <= MAX_READ).then_some(())?;
        let (first, past) = (address.checked_add(start)?, address.checked_add(end)?);
        let (held, in_file) =
            self.segments.iter().find(|(held, _)| held.start <= first && past <= held.end)?;
        let mut bytes = vec![0; (end - start) as usize];
        self.file.read_exact_at(&mut bytes, in_file.checked_add(first - held.start)?).ok()?;
        Some(Copied { start, bytes })
    }

    pub fn number(&self, address: u64, field: Field) -> Option<u64> {
        self.copy(address, &[field])?.number(field)
    }
}

/// The addresses of ib_core's `devices`; 0 where the kernel hides them. If ib_core is built in,
/// other variables of that name are among them.
pub fn device_tables(kallsyms: &Path, built_in: bool) -> io::Result<Vec<u64>> {
    let ending = if built_in { " devices\n" } else { " devices\t[ib_core]\n" };
    let mut reader = BufReader::with_capacity(64 << 10, File::open(kallsyms)?);
    let (mut line, mut found) = (Vec::new(), Vec::new());
    while reader.read_until(b'\n', &mut line)? > 0 && (built_in || found.is_empty()) {
        if line.ends_with(ending.as_bytes()) {
            let address = String::from_utf8_lossy(&line[..line.len().min(16)]);
            found.extend(u64::from_str_radix(&address, 16));
        }
        line.clear();
    }
    Ok(found)
}

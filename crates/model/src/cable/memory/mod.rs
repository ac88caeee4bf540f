//! A module's memory: which bytes to read, and what they mean.

mod cmis;
mod sff8472;
mod sff8636;

use std::ops::Range;

use super::{Gauge, Limits, Module, dbm};
use crate::Text;

const HALF: usize = 128;

/// Bytes that one read can give. They stay within one half of a page.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Span {
    /// On the I²C bus.
    pub address: u8,
    /// Zero for the lower half, which all pages share.
    pub page: u8,
    pub offset: u8,
    pub length: u8,
}

impl Span {
    /// The bytes that tell which others to read.
    pub const FIRST: Self = Self::of(0, 0..3);
    const MAIN_ADDRESS: u8 = 0x50;

    const fn of(page: u8, bytes: Range<u8>) -> Self {
        let (offset, length) = (bytes.start, bytes.end - bytes.start);
        Self { address: Self::MAIN_ADDRESS, page, offset, length }
    }

    /// In pieces of at most `most` bytes.
    pub fn split(self, most: u8) -> impl Iterator<Item = Self> {
        (0..self.length).step_by(most.into()).map(move |done| Self {
            offset: self.offset + done,
            length: most.min(self.length - done),
            ..self
        })
    }

    /// Where it starts in an image. An SFP's second address follows the 256 bytes of its first.
    pub fn start(self) -> usize {
        let page = if self.address == Self::MAIN_ADDRESS { self.page } else { 2 };
        at(page, self.offset)
    }
}

const fn at(page: u8, offset: u8) -> usize {
    page as usize * HALF + offset as usize
}

/// One specification's way to lay out the memory.
struct Standard {
    /// What to read first, and what if the module has more than that.
    base: &'static [Span],
    more: &'static [Span],
    has_more: fn(&Memory) -> bool,
    decode: fn(&Memory) -> Module,
}

/// The bytes that were read: the lower half, then the upper half of each page.
#[derive(Debug, Clone, Default)]
pub struct Memory(Vec<Option<u8>>);

impl Memory {
    /// How often to ask what is [wanted](Self::wanted).
    pub const ROUNDS: usize = 2;

    /// A file that holds the memory, or `None` for any other.
    ///
    /// Pages follow in order. For CMIS, 768 bytes are pages 0 to 2, 10h and 11h.
    pub fn from_image(image: &[u8]) -> Option<Self> {
        let is_whole =
            image.len().is_multiple_of(HALF) && (2..=257).contains(&(image.len() / HALF));
        let mut memory = Self(image.iter().take(at(0x12, 128)).copied().map(Some).collect());
        let (_, standard) = memory.kind().filter(|_| is_whole && image.contains(&0))?;
        // Both repeat the identifier. An SFP says in its second byte that it has such a memory.
        let is_marked = if image[0] == 0x03 { image[1] == 0x04 } else { image[HALF] == image[0] };
        if std::ptr::eq(standard, &cmis::STANDARD) && image.len() == 6 * HALF {
            memory.0.truncate(at(3, 128));
            memory.put(Span::of(0x11, 128..255), &image[5 * HALF..]);
        }
        is_marked.then_some(memory)
    }

    pub fn put(&mut self, span: Span, bytes: &[u8]) {
        let bytes = &bytes[..bytes.len().min(span.length.into())];
        self.0.resize(self.0.len().max(span.start() + bytes.len()), None);
        self.0[span.start()..].iter_mut().zip(bytes).for_each(|(old, new)| *old = Some(*new));
    }

    /// What to read after [`Span::FIRST`], in each round.
    ///
    /// It holds no latched flag: reading one clears it, and takes it from other tools.
    pub fn wanted(&self, round: usize) -> &'static [Span] {
        match (self.kind(), round) {
            (Some((_, standard)), 0) => standard.base,
            (Some((_, standard)), 1) if (standard.has_more)(self) => standard.more,
            _ => &[],
        }
    }

    /// `None` for a kind of module that is not known.
    pub fn decode(&self) -> Option<Module> {
        let (form, standard) = self.kind()?;
        Some(Module { form: Some(form.into()), ..(standard.decode)(self) }.settled())
    }

    fn kind(&self) -> Option<(&'static str, &'static Standard)> {
        Some(match self.byte(0)? {
            0x03 => ("SFP", &sff8472::STANDARD),
            0x0c => ("QSFP", &sff8636::STANDARD),
            0x0d => ("QSFP+", &sff8636::STANDARD),
            0x11 => ("QSFP28", &sff8636::STANDARD),
            0x18 => ("QSFP-DD", &cmis::STANDARD),
            0x19 => ("OSFP", &cmis::STANDARD),
            0x1e => ("QSFP", &cmis::STANDARD),
            _ => return None,
        })
    }

    fn byte(&self, at: usize) -> Option<u8> {
        *self.0.get(at)?
    }

    fn has_bit(&self, at: usize, bit: u8) -> Option<bool> {
        Some(self.byte(at)? >> bit & 1 == 1)
    }

    fn bytes(&self, range: Range<usize>) -> Option<Vec<u8>> {
        range.map(|at| self.byte(at)).collect()
    }

    fn word(&self, at: usize) -> Option<u16> {
        Some(u16::from_be_bytes([self.byte(at)?, self.byte(at + 1)?]))
    }

    /// Sixteen characters, padded with spaces or NULs.
    fn text(&self, at: usize) -> Option<Text> {
        let bytes = self.bytes(at..at + 16)?;
        let text = String::from_utf8_lossy(&bytes);
        let text = text.trim_matches([' ', '\0', '\u{fffd}']);
        (!text.is_empty()).then(|| text.into())
    }

    /// `Some(true)` if the byte after these is not their sum, and otherwise `None`.
    fn has_wrong_sum(&self, range: Range<usize>) -> Option<bool> {
        let stored = self.byte(range.end)?;
        (self.bytes(range)?.into_iter().fold(0, u8::wrapping_add) != stored).then_some(true)
    }

    /// A word for each lane. The limits are high alarm, low alarm, high warning and low warning.
    fn gauge(
        &self,
        first: usize,
        lanes: usize,
        limits: Option<usize>,
        unit: impl Fn(u16) -> f64,
    ) -> Option<Gauge> {
        let value = |at| self.word(at).map(&unit);
        let pair = |at: usize| Limits::new(value(at + 2)?, value(at)?);
        let values = (0..lanes).map(|lane| value(first + 2 * lane)).collect::<Option<_>>()?;
        Gauge::new(values, limits.and_then(pair), limits.and_then(|at| pair(at + 4)))
    }
}

fn celsius(word: u16) -> f64 {
    f64::from(word as i16) / 256.0
}

fn volts(word: u16) -> f64 {
    f64::from(word) / 1e4
}

fn milliamps(word: u16) -> f64 {
    f64::from(word) / 500.0
}

fn power(word: u16) -> f64 {
    dbm(f64::from(word) / 1e4)
}

/// The first of these lengths that is not zero, each a byte with its unit in metres.
fn reach(memory: &Memory, lengths: &[(usize, f64)]) -> Option<f64> {
    let metres = lengths.iter().filter_map(|(at, unit)| Some(f64::from(memory.byte(*at)?) * unit));
    metres.into_iter().find(|metres| *metres > 0.0)
}

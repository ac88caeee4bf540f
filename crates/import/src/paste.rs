//! The step that all readers share: it undoes what mail, Markdown and terminals do to text.

use std::borrow::Cow;
use std::cell::{Cell, OnceCell};
use std::ops::Range;

use model::PciAddress;

/// A line's number in its file, counted from 1, and its text.
pub type Line<'a> = (usize, &'a str);

/// Text with no quote marks, line numbers, fences, colours, indentation, empty lines or carriage returns.
///
/// Where a mailer wrapped a line cannot be told from the text, so readers take a line break for a
/// space: they walk [`Paste::words`], or match [`Paste::text`] with `\s+` between words.
pub struct Paste {
    text: String,
    origins: Vec<Origin>,
    lower_case: OnceCell<String>,
    /// Where each block starts in `text`, and whether a reader has taken anything from it.
    blocks: Vec<(usize, Cell<bool>)>,
}

#[derive(Clone, Copy)]
pub(crate) struct Origin {
    /// Where the line starts in the text.
    pub start: usize,
    pub number: usize,
    /// Its length in the file, which tells whether a mailer may have wrapped it.
    pub width: usize,
    /// Whether it starts with a tab in the file.
    pub is_indented: bool,
}

impl Paste {
    pub fn new(bytes: &[u8]) -> Self {
        Self::of(lines(&decoded(bytes)))
    }

    pub(crate) fn of<'a>(lines: impl Iterator<Item = Line<'a>>) -> Self {
        let (mut text, mut origins) = (String::new(), Vec::new());
        for (number, line) in lines {
            let plain = if line.bytes().all(|byte| matches!(byte, b' '..=b'~' | b'\t')) {
                line
            } else {
                // U+FFFD stands where a Latin-1 mailer put a no-break space.
                let uncoloured = anstream::adapter::strip_str(line).to_string();
                &typed(uncoloured.replace(['\u{a0}', '\u{fffd}', '\u{feff}', '\u{200b}'], " "))
            };
            let kept = unquoted(plain);
            let kept = after_line_number(kept).map_or(kept, unquoted);
            if !kept.is_empty() {
                let (width, is_indented) = (plain.len(), plain.starts_with('\t'));
                origins.push(Origin { start: text.len(), number, width, is_indented });
                text.push_str(kept);
                text.push('\n');
            }
        }
        Self { text, origins, lower_case: OnceCell::new(), blocks: Vec::new() }
    }

    /// These runs of lines alone, each a block. One that is commented out loses its `#`.
    pub(crate) fn of_blocks(&self, blocks: impl Iterator<Item = (Range<usize>, bool)>) -> Self {
        let mut part = Self::of(std::iter::empty());
        for (lines, is_commented) in blocks {
            part.blocks.push((part.text.len(), Cell::new(false)));
            for index in lines {
                let line = self.line(index);
                let line = uncommented(line).filter(|_| is_commented).unwrap_or(line);
                part.origins.push(Origin { start: part.text.len(), ..self.origins[index] });
                part.text.push_str(line);
                part.text.push('\n');
            }
        }
        part
    }

    pub(crate) fn origins(&self) -> &[Origin] {
        &self.origins
    }

    pub(crate) fn line(&self, index: usize) -> &str {
        let end = self.origins.get(index + 1).map_or(self.text.len(), |next| next.start);
        &self.text[self.origins[index].start..end - 1]
    }

    /// Each run of lines that stood together in the file, with its offset.
    pub fn blocks(&self) -> impl Iterator<Item = (usize, &str)> {
        let starts = self.blocks.iter().map(|(start, _)| *start);
        let ends = starts.clone().skip(1).chain([self.text.len()]);
        starts.zip(ends).map(|(start, end)| (start, &self.text[start..end]))
    }

    /// Whether prose, a prompt or another tool's output stood before this offset of the text.
    pub fn opens_block(&self, offset: usize) -> bool {
        self.blocks.binary_search_by_key(&offset, |(start, _)| *start).is_ok()
    }

    /// A reader says that it took something from this offset. A block of which none says so is
    /// reported as unread.
    pub fn took(&self, offset: usize) {
        let after = self.blocks.partition_point(|(start, _)| *start <= offset);
        if let Some((_, is_taken)) = self.blocks[..after].last() {
            is_taken.set(true);
        }
    }

    /// As [`Paste::took`], for a reader that does not keep offsets.
    pub fn took_all(&self) {
        self.blocks.iter().for_each(|(_, is_taken)| is_taken.set(true));
    }

    pub(crate) fn taken(&self) -> impl Iterator<Item = bool> {
        self.blocks.iter().map(|(_, is_taken)| is_taken.get())
    }

    /// These parts of the text alone. Their lines keep their numbers.
    pub(crate) fn parts(&self, parts: Vec<Range<usize>>) -> Self {
        Self::of(parts.into_iter().flat_map(|part| {
            let numbers = self.origins[self.line_at(part.start)..].iter().map(|line| line.number);
            numbers.zip(self.text[part].lines())
        }))
    }

    /// The line of the file, counted from 1, that holds this offset of [`Paste::text`].
    pub fn line_number(&self, offset: usize) -> Option<usize> {
        (offset < self.text.len()).then(|| self.origins[self.line_at(offset)].number)
    }

    /// As [`Paste::lines`], each with its number in the file.
    pub fn numbered_lines(&self) -> impl Iterator<Item = Line<'_>> {
        self.origins.iter().map(|line| line.number).zip(self.lines())
    }

    fn line_at(&self, offset: usize) -> usize {
        self.origins.partition_point(|line| line.start <= offset).saturating_sub(1)
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// The text in lower case, with every character at the same offset.
    pub fn lower_case(&self) -> &str {
        self.lower_case.get_or_init(|| self.text.to_ascii_lowercase())
    }

    pub fn lines(&self) -> std::str::Lines<'_> {
        self.text.lines()
    }

    pub fn words(&self) -> std::str::SplitAsciiWhitespace<'_> {
        self.text.split_ascii_whitespace()
    }
}

/// Undoes a word processor's quotes and dashes. A line with a straight quote has not met one.
fn typed(line: String) -> String {
    if line.contains(['"', '\'']) {
        return line;
    }
    line.replace(['‘', '’'], "'").replace(['“', '”'], "\"").replace(" – ", " - ")
}

pub(crate) fn decoded(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// A line ends with LF, CRLF or CR.
pub(crate) fn lines(text: &str) -> impl Iterator<Item = Line<'_>> {
    (1..).zip(text.split('\n').flat_map(|line| line.trim_end_matches('\r').split('\r')))
}

pub(crate) fn unquoted(line: &str) -> &str {
    line.trim_start_matches(['>', '|', '`', ' ', '\t', '\x0c']).trim_end_matches(['`', ' ', '\t'])
}

/// What follows the `# ` with which people set output apart from their commands.
pub(crate) fn uncommented(line: &str) -> Option<&str> {
    let rest = line.strip_prefix('#')?;
    rest.starts_with([' ', '\t']).then(|| rest.trim_ascii_start())
}

/// What follows the `12:` or `12-` of `grep -n`. Hex rows, IRQs, GUIDs and PCI addresses start so too.
fn after_line_number(line: &str) -> Option<&str> {
    let digits = line.strip_prefix(|c| matches!(c, '1'..='9'))?;
    let marked = digits.trim_start_matches(|c: char| c.is_ascii_digit());
    let rest = marked.strip_prefix([':', '-'])?;
    let opens_with_address =
        |text: &str| text.split(' ').next().is_some_and(|word| word.parse::<PciAddress>().is_ok());
    let is_guid = rest.as_bytes().get(4) == Some(&b':')
        && rest.bytes().take(4).all(|b| b.is_ascii_hexdigit());
    let is_hyphen = marked.starts_with('-') && !rest.starts_with('\t');
    let is_words =
        rest.trim_start_matches('\t').starts_with(char::is_alphabetic) && !is_guid && !is_hyphen;
    ((is_words || opens_with_address(rest)) && !opens_with_address(line)).then_some(rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_mail_and_markdown_add_is_taken_away() {
        let paste =
            Paste::new(b"\xef\xbb\xbf```\r\n> > \tRate:\xa040  \r\n>\r\n\x1b[31mLMC\x1b[0m: 0```");
        assert_eq!(paste.text(), "Rate: 40\nLMC: 0\n");
    }

    #[test]
    fn line_numbers_go_and_what_looks_like_them_stays() {
        let numbered = Paste::new(b"1:CA 'mlx5_0'\n11-\t\tRate: 40\n12:3b:00.0 Bridge: x");
        assert_eq!(numbered.text(), "CA 'mlx5_0'\nRate: 40\n3b:00.0 Bridge: x\n");
        let plain = "81:00.0 Bridge: x\n10000:e1:00.0 x\n10: ff 00\n6-Port x\n155:\t9\n7234:ab03:0000:0001\n";
        assert_eq!(Paste::new(plain.as_bytes()).text(), plain);
    }

    #[test]
    fn lines_keep_their_numbers_in_the_file() {
        for ending in ["\n", "\r\n", "\r"] {
            let paste =
                Paste::new(["```", "> one", ">", "", "> two three"].join(ending).as_bytes());
            assert_eq!(Vec::from_iter(paste.numbered_lines()), [(2, "one"), (5, "two three")]);
            let numbers = [0, 3, 4, 13, 14].map(|offset| paste.line_number(offset));
            assert_eq!(numbers, [Some(2), Some(2), Some(5), Some(5), None]);
            let parts = paste.parts(vec![1..2, 8..14]);
            assert_eq!(Vec::from_iter(parts.numbered_lines()), [(2, "n"), (5, "three")]);
        }
    }

    #[test]
    fn a_file_saved_as_utf_16_is_the_same_text() {
        let bytes: Vec<u8> = "\u{feff}Rate: 40".encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert_eq!(Paste::new(&bytes).text(), "Rate: 40\n");
    }
}

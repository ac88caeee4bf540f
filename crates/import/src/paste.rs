//! The step that all readers share: it undoes what mail, Markdown and terminals do to text.

use std::borrow::Cow;
use std::cell::OnceCell;

use model::PciAddress;

/// Text with no quote marks, line numbers, fences, colours, indentation, empty lines or carriage returns.
///
/// Where a mailer wrapped a line cannot be told from the text, so readers take a line break for a
/// space: they walk [`Paste::words`], or match [`Paste::text`] with `\s+` between words.
pub struct Paste {
    text: String,
    lower_case: OnceCell<String>,
}

impl Paste {
    pub fn new(bytes: &[u8]) -> Self {
        Self::of(lines(&decoded(bytes)))
    }

    pub(crate) fn of<'a>(lines: impl Iterator<Item = &'a str>) -> Self {
        let mut text = String::new();
        for line in lines {
            let plain = if line.bytes().all(|byte| matches!(byte, b' '..=b'~' | b'\t')) {
                line
            } else {
                // U+FFFD stands where a Latin-1 mailer put a no-break space.
                let uncoloured = anstream::adapter::strip_str(line).to_string();
                &uncoloured.replace(['\u{a0}', '\u{fffd}', '\u{feff}', '\u{200b}'], " ")
            };
            let kept = unquoted(plain);
            let kept = after_line_number(kept).map_or(kept, unquoted);
            if !kept.is_empty() {
                text.push_str(kept);
                text.push('\n');
            }
        }
        Self { text, lower_case: OnceCell::new() }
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

pub(crate) fn decoded(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

pub(crate) fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.split(['\n', '\r'])
}

pub(crate) fn unquoted(line: &str) -> &str {
    line.trim_start_matches(['>', '|', '`', ' ', '\t', '\x0c']).trim_end_matches(['`', ' ', '\t'])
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
    fn a_file_saved_as_utf_16_is_the_same_text() {
        let bytes: Vec<u8> = "\u{feff}Rate: 40".encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert_eq!(Paste::new(&bytes).text(), "Rate: 40\n");
    }
}

//! Finds the messages in a log, whatever launchers have put before them and mailers between them.
//!
//! It works on bytes and copies nothing, since a log can fill half the memory that it may use.

use std::ops::Range;
use std::str::FromStr;

use jiff::civil::DateTime;
use memchr::{memchr2, memmem, memrchr2};

/// NCCL cuts its lines at 1 or 2 KiB. The rest is room for quoting.
const MAX_MESSAGE: usize = 4096;
/// `host:pid:tid [0] file.cc:12 (function)`, with a time before it.
const MAX_PREFIX: usize = 512;

/// `gpu7:4021:4088 [3] NCCL INFO Connected all rings`.
pub struct Entry<'a> {
    /// From the start of the prefix to the end of the line in which the message starts.
    pub span: Range<usize>,
    pub origin: Option<Origin<'a>>,
    /// It runs on to the next entry, since nothing shows whether its line was wrapped.
    pub message: Words<'a>,
}

#[derive(Clone, Copy)]
pub struct Origin<'a> {
    pub host: &'a [u8],
    pub pid: u32,
    pub cuda_device: Option<u32>,
    /// What stands before it in its line.
    lead: &'a [u8],
}

impl Origin<'_> {
    /// The last `2025-03-04 10:32:43.5` before it, from NCCL or from a launcher.
    pub fn time(&self) -> Option<DateTime> {
        let start = memrchr2(b'\n', b'\r', self.lead).map_or(0, |end| end + 1);
        let lead = &self.lead[start..];
        (0..lead.len()).rev().find_map(|at| {
            let rest = lead.get(at..at + 19).filter(|it| it[4] == b'-' && it[16] == b':')?;
            let fraction = lead[at + 19..].iter().take(10);
            let fraction = fraction.take_while(|it| it.is_ascii_digit() || **it == b'.').count();
            parsed(&lead[at..at + 19 + fraction]).or_else(|| parsed(rest))
        })
    }
}

pub fn entries(text: &[u8]) -> impl Iterator<Item = Entry<'_>> {
    // Where `NCCL` starts, and where the message does.
    let marks = memmem::find_iter(text, b"CCL").filter_map(|at| {
        let start = at.checked_sub(1).filter(|start| matches!(text[*start], b'N' | b'R'))?;
        text.get(at + 3).filter(|next| next.is_ascii_whitespace())?;
        let mut words = Words(&text[at + 3..text.len().min(at + 40)]);
        let left = words.0.len();
        matches!(words.next()?, b"INFO" | b"WARN").then(|| (start, at + 3 + left - words.0.len()))
    });
    let (mut marks, mut done, mut line_end) = (marks.peekable(), 0, 0);
    std::iter::from_fn(move || {
        let (mark, start) = marks.next()?;
        let end = marks.peek().map_or(text.len(), |(next, _)| *next).min(start + MAX_MESSAGE);
        let from = mark.saturating_sub(MAX_PREFIX).max(done);
        let origin = origin(&text[from..mark]);
        if line_end < start {
            line_end = memchr2(b'\n', b'\r', &text[start..]).map_or(text.len(), |it| start + it);
        }
        done = start;
        let span = origin.map_or(mark, |it| from + it.lead.len())..line_end;
        Some(Entry { span, origin, message: Words(&text[start..end]) })
    })
}

/// Reads backwards from `NCCL`, past a warning's file and function.
fn origin(mut before: &[u8]) -> Option<Origin<'_>> {
    let whole = before;
    let mut take_word = || loop {
        before = before.trim_ascii_end();
        let start = before.iter().rposition(u8::is_ascii_whitespace).map_or(0, |blank| blank + 1);
        let word = &before[start..];
        before = &before[..start];
        if word.is_empty() || !is_quote(word) {
            return (start, word);
        }
    };
    let device = (0..3).find_map(|_| take_word().1.strip_prefix(b"[")?.strip_suffix(b"]"))?;
    let (start, word) = take_word();
    let mut parts = word.rsplitn(3, |byte| *byte == b':');
    let (_thread, pid) = (number::<u32>(parts.next()?)?, number(parts.next()?)?);
    let glued = parts.next()?;
    let is_of_name = |byte: &&u8| byte.is_ascii_alphanumeric() || b"._-".contains(byte);
    let (label, mut host) =
        glued.split_at(glued.len() - glued.iter().rev().take_while(is_of_name).count());
    // The end of a colour, as in `ESC[0m`.
    if label.contains(&0x1b) && matches!(label.last(), Some(b'[' | b';')) {
        host = host[digits(host).len()..].strip_prefix(b"m").unwrap_or(host);
    }
    let lead = &whole[..start + glued.len() - host.len()];
    (!host.is_empty()).then_some(Origin { host, pid, cuda_device: number(device), lead })
}

fn is_quote(word: &[u8]) -> bool {
    word.iter().all(|byte| *byte == b'>')
}

/// The words that are left of a message, without the quote marks of a wrapped line.
#[derive(Clone, Copy)]
pub struct Words<'a>(pub &'a [u8]);

impl<'a> Words<'a> {
    /// Takes the words of `phrase` if they come next. The last may go on, as with a full stop.
    pub fn take_phrase(&mut self, phrase: &str) -> bool {
        let mut ahead = *self;
        let mut fits =
            |wanted: &str| ahead.next().is_some_and(|it| it.starts_with(wanted.as_bytes()));
        let found = phrase.split(' ').all(&mut fits);
        if found {
            *self = ahead;
        }
        found
    }

    /// The words after `word`, if that is among the next `within`.
    pub fn after(mut self, word: &str, within: usize) -> Option<Self> {
        self.by_ref().take(within).find(|found| *found == word.as_bytes())?;
        Some(self)
    }

    /// The rest of the line that holds the next word.
    pub fn line(mut self) -> Self {
        let (all, Some(first)) = (self.0, self.next()) else { return self };
        let rest = &all[all.len() - self.0.len() - first.len()..];
        Self(&rest[..memchr2(b'\n', b'\r', rest).unwrap_or(rest.len())])
    }
}

impl<'a> Iterator for Words<'a> {
    type Item = &'a [u8];

    fn next(&mut self) -> Option<&'a [u8]> {
        loop {
            let rest = self.0.trim_ascii_start();
            let (word, rest) =
                rest.split_at(rest.iter().position(u8::is_ascii_whitespace).unwrap_or(rest.len()));
            self.0 = rest;
            if word.is_empty() || !is_quote(word) {
                return Some(word).filter(|word| !word.is_empty());
            }
        }
    }
}

/// The digits that open a word.
pub fn digits(word: &[u8]) -> &[u8] {
    &word[..word.iter().take_while(|byte| byte.is_ascii_digit()).count()]
}

/// The number that opens a word.
pub fn number<T: TryFrom<u32>>(word: &[u8]) -> Option<T> {
    let digits = Some(digits(word)).filter(|digits| !digits.is_empty())?;
    let add = |sum: u32, digit: &u8| sum.checked_mul(10)?.checked_add(u32::from(digit - b'0'));
    digits.iter().try_fold(0, add)?.try_into().ok()
}

pub fn parsed<T: FromStr>(word: &[u8]) -> Option<T> {
    str::from_utf8(word).ok()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_host_is_found_behind_every_launchers_prefix() {
        for prefix in [
            "",
            " 12: ",
            "[1,12]<stdout>:",
            "[default3]:",
            "[rank3]:",
            "gpu-7.lab: ",
            "\x1b[36m(Worker pid=77, ip=10.0.0.7)\x1b[0m ",
            "\x1b[1;32m",
            "2025-03-04T10:32:43.123456789Z stdout F ",
            " 45%|████▌ | 9/20 [00:03<00:04]",
            r#"{"log":""#,
        ] {
            let line = format!("{prefix}gpu-7.lab:4021:4088 [3] NCCL INFO Connected all rings\n");
            let entry = entries(line.as_bytes()).next().unwrap();
            let Origin { host, pid, cuda_device, .. } = entry.origin.unwrap();
            assert_eq!((host, pid, cuda_device), (&b"gpu-7.lab"[..], 4021, Some(3)), "{prefix}");
            assert_eq!(entry.span, prefix.len()..line.len() - 1);
        }
    }

    #[test]
    fn a_warning_has_a_time_and_a_place_in_the_source() {
        let line = b"[2025-03-04 10:32:43.25] a1:5:6 [0] net_ib.cc:99 (ncclIbTest) NCCL WARN x";
        let origin = entries(line).next().unwrap().origin.unwrap();
        assert_eq!(origin.time().unwrap().to_string(), "2025-03-04T10:32:43.25");
    }
}

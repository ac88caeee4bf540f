//! A cursor over the words of a paste, for readers that must not mind where lines were wrapped.

use std::str::FromStr;

use crate::Paste;

/// Words come in lower case; [`Words::as_written`] has the original.
#[derive(Clone, Copy)]
pub(crate) struct Words<'a> {
    text: &'a str,
    lower_case: &'a str,
    /// Where the word last taken starts and ends.
    start: usize,
    end: usize,
    next_start: usize,
}

impl<'a> Words<'a> {
    pub fn new(paste: &'a Paste) -> Self {
        let (text, lower_case) = (paste.text(), paste.lower_case());
        Self { text, lower_case, start: 0, end: 0, next_start: 0 }
    }

    pub fn peek(mut self) -> Option<&'a str> {
        self.next()
    }

    /// The word last taken, in its own letter case.
    pub fn as_written(&self) -> &'a str {
        &self.text[self.start..self.end]
    }

    /// Where the word last taken starts in the paste's text.
    pub fn offset(&self) -> usize {
        self.start
    }

    /// Whether the word last taken is the first of its line.
    pub fn opened_line(&self) -> bool {
        self.start == 0 || self.text.as_bytes()[self.start - 1] == b'\n'
    }

    /// Readers try dozens of phrases at every word, and two letters rule nearly all of them out.
    #[inline]
    fn may_open(&self, phrase: &str) -> bool {
        let ahead = self.lower_case.as_bytes()[self.next_start..].iter();
        phrase.bytes().take(2).zip(ahead).all(|(wanted, found)| wanted == *found || wanted == b' ')
    }

    /// Takes the words of `phrase` if they come next.
    #[inline]
    pub fn take_phrase(&mut self, phrase: &str) -> bool {
        if !self.may_open(phrase) {
            return false;
        }
        let mut ahead = *self;
        let found = phrase.split(' ').all(|word| ahead.next() == Some(word));
        if found {
            *self = ahead;
        }
        found
    }

    /// Takes `label` and its colon if they come next, whether or not a space parts the two.
    #[inline]
    pub fn take_label(&mut self, label: &str) -> bool {
        if !self.may_open(label) {
            return false;
        }
        let mut ahead = *self;
        let mut last = "";
        let found = label.split(' ').all(|word| {
            last = ahead.next().unwrap_or_default();
            last.strip_suffix(':').unwrap_or(last) == word
        });
        let found = found && (last.ends_with(':') || ahead.take_phrase(":"));
        if found {
            *self = ahead;
        }
        found
    }

    /// Takes the next word if it is a `T`, with or without punctuation after it.
    pub fn value<T: FromStr>(&mut self) -> Option<T> {
        let value = self.peek()?.trim_end_matches([',', ';', ':']).parse().ok()?;
        self.next();
        Some(value)
    }

    /// Takes the next word as written, unless it is a label: a value can be missing.
    pub fn written_value(&mut self) -> Option<&'a str> {
        self.peek().filter(|word| !word.ends_with(':'))?;
        self.next().map(|_| self.as_written())
    }
}

impl<'a> Iterator for Words<'a> {
    type Item = &'a str;

    fn next(&mut self) -> Option<&'a str> {
        let text = self.lower_case;
        let after = |from: usize, blank: bool| {
            let run =
                text.as_bytes()[from..].iter().take_while(|b| b.is_ascii_whitespace() == blank);
            from + run.count()
        };
        self.start = self.next_start;
        self.end = after(self.start, false);
        self.next_start = after(self.end, true);
        (self.start < self.end).then(|| &text[self.start..self.end])
    }
}

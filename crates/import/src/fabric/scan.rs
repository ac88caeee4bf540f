//! A cursor over a tool's output, for which a line break is a space like any other.
//!
//! Each step passes over white space, and gives `None` if what it wants is not next. Regular
//! expressions with this many captures would take most of the time that a large topology needs.

use std::str::FromStr;

use model::{Guid, Text};

use crate::Paste;

/// A description has 64 bytes, and a name from a node name map fewer than 256.
const MAX_NAME: usize = 300;

#[derive(Clone, Copy)]
pub struct Scan<'a>(&'a str);

/// Tries `record` at the start of every word that no earlier record took.
pub fn records<'a>(paste: &'a Paste, mut record: impl FnMut(&mut Scan<'a>) -> Option<()>) {
    let mut scan = Scan(paste.text());
    while !scan.rest().is_empty() {
        let offset = paste.text().len() - scan.0.len();
        match scan.attempt(&mut record) {
            Some(()) => paste.took(offset),
            None => drop(scan.run(|byte| !byte.is_ascii_whitespace())),
        }
    }
}

impl<'a> Scan<'a> {
    fn rest(&mut self) -> &'a str {
        self.0 = self.0.trim_ascii_start();
        self.0
    }

    /// Takes the steps, or if one fails, none of them.
    pub fn attempt<T>(&mut self, steps: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let mut ahead = *self;
        let found = steps(&mut ahead)?;
        *self = ahead;
        Some(found)
    }

    /// These words, in any letter case.
    pub fn tag(&mut self, words: &str) -> Option<&mut Self> {
        let mut rest = self.rest();
        for wanted in words.bytes() {
            rest = match wanted {
                b' ' => rest.trim_ascii_start(),
                _ if rest.as_bytes().first()?.eq_ignore_ascii_case(&wanted) => &rest[1..],
                _ => return None,
            };
        }
        self.0 = rest;
        Some(self)
    }

    /// Takes the words if they are next.
    pub fn has(&mut self, words: &str) -> bool {
        self.tag(words).is_some()
    }

    /// The meaning of the first of these tags that is next.
    pub fn one_of<T: Copy>(&mut self, tags: &[(&str, T)]) -> Option<T> {
        tags.iter().find(|(words, _)| self.has(words)).map(|(_, meaning)| *meaning)
    }

    /// One or more bytes of a kind, which must hold all or none of those beyond ASCII.
    pub fn run(&mut self, belongs: impl Fn(u8) -> bool) -> Option<&'a str> {
        let rest = self.rest();
        let (run, rest) = rest.split_at(rest.bytes().take_while(|byte| belongs(*byte)).count());
        self.0 = rest;
        (!run.is_empty()).then_some(run)
    }

    pub fn word(&mut self) -> Option<&'a str> {
        self.run(|byte| byte.is_ascii_alphanumeric())
    }

    pub fn number<T: FromStr>(&mut self) -> Option<T> {
        self.attempt(|scan| scan.run(|byte| byte.is_ascii_digit())?.parse().ok())
    }

    pub fn hex(&mut self) -> Option<u64> {
        u64::from_str_radix(self.run(|byte| byte.is_ascii_hexdigit())?, 16).ok()
    }

    /// A GUID after `0x`.
    pub fn guid(&mut self) -> Option<Guid> {
        self.attempt(|scan| scan.tag("0x")?.hex().map(Guid))
    }

    /// What `inside` takes between two tags.
    pub fn between<T>(
        &mut self,
        open: &str,
        inside: impl FnOnce(&mut Self) -> Option<T>,
        close: &str,
    ) -> Option<T> {
        self.attempt(|scan| inside(scan.tag(open)?).filter(|_| scan.has(close)))
    }

    pub fn line_end(&mut self) -> Option<()> {
        self.0.starts_with('\n').then_some(())
    }

    /// The text up to the first `closer` after which `then` succeeds. Tools do not escape names,
    /// so only what follows tells a closing quote from one in the name.
    pub fn until<T>(
        &mut self,
        closer: u8,
        then: impl Fn(&mut Self) -> Option<T>,
    ) -> Option<(&'a str, T)> {
        let text = self.0;
        let closers = text.bytes().take(MAX_NAME).enumerate().filter(|(_, b)| *b == closer);
        closers.into_iter().find_map(|(at, _)| {
            let mut after = Self(&text[at + 1..]);
            let found = then(&mut after)?;
            *self = after;
            Some((&text[..at], found))
        })
    }

    /// A name in double quotes, and what follows it. An empty name is none.
    pub fn quoted<T>(
        &mut self,
        then: impl Fn(&mut Self) -> Option<T>,
    ) -> Option<(Option<Text>, T)> {
        let (raw, found) = self.attempt(|scan| scan.tag("\"")?.until(b'"', then))?;
        Some((name(raw), found))
    }
}

/// The name without the padding of its column and the breaks of a mailer.
pub fn name(raw: &str) -> Option<Text> {
    let name = raw.trim_ascii();
    (!name.is_empty()).then(|| name.replace(['\n', '\t'], " ").into())
}

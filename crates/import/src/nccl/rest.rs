//! What is left of a file once the lines of its NCCL log are taken out.

use memchr::{memchr2, memchr2_iter};

use super::results::TYPES;
use super::scan::{Words, digits};

/// More than this is a job's own output, in which only nccl-tests' lines are looked for.
pub const MAX_MIB: usize = 8;

#[derive(Default)]
pub struct Rest {
    /// Each line is in its place, unless there were too many.
    pub text: Vec<u8>,
    /// The bytes that are not just the ends of the log's lines.
    size: usize,
}

impl Rest {
    pub fn is_blank(&self) -> bool {
        self.size == 0
    }

    pub fn is_filtered(&self) -> bool {
        self.size > MAX_MIB << 20
    }

    pub fn push(&mut self, part: &[u8]) {
        let was_filtered = self.is_filtered();
        self.size += if part.trim_ascii().is_empty() { 0 } else { part.len() };
        if !self.is_filtered() {
            return self.text.extend_from_slice(part);
        } else if !was_filtered {
            let so_far = std::mem::take(&mut self.text);
            self.push_results(&so_far);
        }
        self.push_results(part);
    }

    /// Leaves out a part, but not its line ends.
    pub fn skip(&mut self, part: &[u8]) {
        if !self.is_filtered() {
            self.text.extend(memchr2_iter(b'\n', b'\r', part).map(|end| part[end]));
        }
    }

    fn push_results(&mut self, mut part: &[u8]) {
        while !part.is_empty() && self.text.len() < MAX_MIB << 20 {
            let end = memchr2(b'\n', b'\r', part).unwrap_or(part.len());
            if is_of_results(&part[..end]) {
                self.text.extend_from_slice(&part[..end]);
                self.text.push(b'\n');
            }
            part = part.get(end + 1..).unwrap_or_default();
        }
    }
}

/// A comment or a row of nccl-tests, perhaps behind a launcher's label.
pub fn is_of_results(line: &[u8]) -> bool {
    let mut after_number = false;
    Words(line).take(4).enumerate().any(|(place, word)| {
        let is_type = after_number && TYPES.iter().any(|name| word.starts_with(name.as_bytes()));
        after_number = digits(word).len() == word.len();
        is_type || (place < 2 && (word == b"#" || word.ends_with(b":#")))
    })
}

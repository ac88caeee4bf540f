//! One pass over a paste gives each line at most one owner.

use std::ops::Range;

use super::marks::{self, Mark};
use super::table::LSPCI;
use super::{Reading, Tool, prose};
use crate::paste::uncommented;
use crate::{Paste, lspci};

/// Lines that no pattern knows belong to a block if it goes on within this many.
const MAX_GAP: usize = 400;
/// A pattern may run on into the next lines, as far as a row of 8,192 CPUs' counts.
const MAX_RUN_ON: usize = 100_000;
/// A mailer breaks lines at a width in this range, and one line into at most this many more.
const WRAPPED_AT: Range<usize> = 40..133;
const MAX_WRAPS: usize = 3;

/// Lines in a row that are one tool's.
pub struct Block {
    /// `None` for a command that is not known, with what follows it.
    pub tool: Option<&'static Tool>,
    /// Places among the paste's lines.
    pub lines: Range<usize>,
    /// False while it is only a command, or a mention of one.
    pub has_output: bool,
    pub is_commented: bool,
}

struct Finder<'a> {
    paste: &'a Paste,
    blocks: Vec<Block>,
    /// Whether the last block may still grow.
    is_open: bool,
}

/// The blocks in order. The lines between them are nobody's.
pub fn find(paste: &Paste) -> Vec<Block> {
    let mut finder = Finder { paste, blocks: Vec::new(), is_open: false };
    let mut index = 0;
    while index < paste.origins().len() {
        // A large server's dump has 20,000 lines, and their indentation tells whose they are.
        if let Some(end) = lspci::end_of_device(paste, index) {
            finder.take_whole(&LSPCI, index..end);
            index = end;
        } else {
            finder.take(index);
            index += 1;
        }
    }
    finder.close(paste.origins().len());
    finder.blocks
}

impl Finder<'_> {
    fn open(&mut self) -> Option<&mut Block> {
        self.blocks.last_mut().filter(|_| self.is_open)
    }

    fn take_whole(&mut self, tool: &'static Tool, lines: Range<usize>) {
        let near = self.open().filter(|block| lines.start - block.lines.end <= MAX_GAP);
        if !near.and_then(|block| block.tool).is_some_and(|open| open.is(tool)) {
            self.begin(lines.start, Some(tool));
        }
        self.extend(lines.end - 1, false);
    }

    fn take(&mut self, index: usize) {
        let line = self.paste.line(index);
        let onward = &self.paste.text().as_bytes()[self.paste.origins()[index].start..];
        let onward = &onward[..onward.len().min(line.len() + MAX_RUN_ON)];
        let near = self.open().filter(|block| index - block.lines.end <= MAX_GAP);
        let open = near.and_then(|block| block.tool);

        let plain = marks::at_start(onward, open);
        let behind_comment = || {
            let mark = marks::at_start(&onward[line.len() - uncommented(line)?.len()..], open)?;
            Some(mark).filter(|mark| !matches!(mark, Mark::Command(_)))
        };
        let commented = plain.is_none().then(behind_comment).flatten();
        let is_commented = commented.is_some();
        match plain.or(commented).or_else(|| marks::inside(onward)) {
            Some(Mark::GoesOn) => self.extend(index, is_commented),
            Some(Mark::Command(_)) if prose::is_sentence(line) && !line.contains(['$', '#']) => {
                self.close(index);
            }
            Some(Mark::Command(tool)) => self.begin(index, tool),
            Some(mark @ (Mark::Opens(tool) | Mark::Holds(tool))) => {
                self.take_tail(index);
                let is_next = |it: &mut Block| it.lines.end == index;
                if !(open.is_some_and(|open| open.is(tool)) && self.open().is_some_and(is_next)) {
                    self.begin(index, Some(tool));
                }
                if matches!(mark, Mark::Opens(_)) || !prose::is_sentence(line) {
                    self.extend(index, is_commented);
                } else if let Some(block) = self.open() {
                    block.lines.end = index + 1;
                }
            }
            None if prose::is_sentence(line) => self.close(index),
            None => {}
        }
    }

    fn begin(&mut self, index: usize, tool: Option<&'static Tool>) {
        self.close(index);
        let lines = index..index + 1;
        self.blocks.push(Block { tool, lines, has_output: false, is_commented: false });
        self.is_open = true;
    }

    fn extend(&mut self, index: usize, is_commented: bool) {
        if let Some(block) = self.open() {
            (block.lines.end, block.has_output) = (index + 1, true);
            block.is_commented |= is_commented;
        }
    }

    fn close(&mut self, before: usize) {
        self.take_tail(before);
        self.is_open = false;
    }

    /// Gives the open block what is its own of the unknown lines after its last known one.
    fn take_tail(&mut self, before: usize) {
        let paste = self.paste;
        let Some(block) = self.open() else { return };
        let tail = block.lines.end..before;
        let is_read = |tool: &Tool| matches!(tool.reading, Reading::By(_));
        if block.tool.is_some_and(is_read) && block.has_output {
            let is_wrapped = |index: &usize| {
                let [above, this] = [index - 1, *index].map(|index| paste.origins()[index]);
                let word = paste.line(*index).split(' ').next().unwrap_or_default();
                this.number == above.number + 1
                    && above.width + word.len() >= WRAPPED_AT.start
                    && above.width < WRAPPED_AT.end
            };
            block.lines.end += tail.take(MAX_WRAPS).take_while(is_wrapped).count();
        } else if let Some(last) = tail.rev().find(|index| prose::is_output(paste.line(*index))) {
            // No reader can mistake these, and they are reported under the command's name.
            (block.lines.end, block.has_output) = (last + 1, true);
        }
    }
}

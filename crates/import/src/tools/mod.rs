//! The tools whose output is known, and the reading of a paste in which they take turns.

mod blocks;
mod cables;
mod gpu;
mod marks;
mod prose;
mod roce;
mod table;

use std::ops::Range;

use itertools::Itertools;
use model::{Snapshot, Unread};

pub(crate) use marks::is_of_a_tool;
pub use table::TOOLS;

use crate::{Error, Paste};
use blocks::Block;

/// Patterns are regular expressions in any letter case. A space in one stands for any white space,
/// a line break too, since a mailer may have wrapped the line there.
pub struct Tool {
    pub name: &'static str,
    commands: &'static [&'static str],
    /// Starts of lines that are surely this tool's.
    opens: &'static [&'static str],
    /// Starts of lines that are this tool's if the lines before them are. So are the unknown lines
    /// before such a line.
    goes_on: &'static [&'static str],
    /// What is this tool's wherever it stands in a line that has no other owner.
    inside: &'static [&'static str],
    reading: Reading,
    /// What to give instead of output that gave nothing.
    instead: &'static str,
}

const NONE: Tool = Tool {
    name: "",
    commands: &[],
    opens: &[],
    goes_on: &[],
    inside: &[],
    reading: Reading::BySight,
    instead: "Run `sudo ibscope check` on the host, or give its `sudo ibscope snapshot`.",
};

enum Reading {
    /// The paste holds only the tool's own lines. It adds to what earlier tools have found, and
    /// calls [`Paste::took`].
    By(fn(&Paste, &mut Snapshot) -> Result<(), Error>),
    /// It is only named.
    BySight,
}

impl Tool {
    fn is(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }

    pub fn has_reader(&self) -> bool {
        matches!(self.reading, Reading::By(_))
    }
}

/// Each block's tool, and its first and last line in the file.
pub fn claims(paste: &Paste) -> Vec<(&'static str, [usize; 2])> {
    let blocks = blocks::find(paste).into_iter();
    blocks.filter_map(|block| Some((block.tool?.name, numbers(paste, &block.lines)))).collect()
}

/// Reads the blocks of the tools that are `wanted`. All else that looks like output is unread.
pub fn read(paste: &Paste, wanted: impl Fn(&Tool) -> bool) -> Result<Snapshot, Error> {
    let (blocks, mut found) = (blocks::find(paste), Snapshot::default());
    let mut is_taken = vec![false; blocks.len()];
    let by_tool =
        (0..blocks.len()).into_group_map_by(|place| blocks[*place].tool.map(|it| it.name));
    for tool in TOOLS.iter().filter(|tool| wanted(tool)) {
        let (Reading::By(read), Some(places)) = (&tool.reading, by_tool.get(&Some(tool.name)))
        else {
            continue;
        };
        let own = places.iter().map(|place| &blocks[*place]);
        let own = paste.of_blocks(own.map(|block| (block.lines.clone(), block.is_commented)));
        read(&own, &mut found)?;
        places.iter().zip(own.taken()).for_each(|(place, taken)| is_taken[*place] = taken);
    }

    let (mut unread, mut done) = (Vec::new(), 0);
    for (block, is_taken) in blocks.iter().zip(is_taken) {
        add_unclaimed(paste, done..block.lines.start, &mut unread);
        if block.has_output && !is_taken {
            unread.push((block.lines.clone(), Some(block)));
        }
        done = block.lines.end;
    }
    add_unclaimed(paste, done..paste.origins().len(), &mut unread);
    found.unread.extend(described(paste, unread));
    Ok(found)
}

type Part<'a> = (Range<usize>, Option<&'a Block>);

/// One line of unknown output may as well be a remark, unless it is mostly figures.
fn add_unclaimed(paste: &Paste, lines: Range<usize>, unread: &mut Vec<Part>) {
    let runs = lines.chunk_by(|index| prose::is_sentence(paste.line(*index)));
    for (_, run) in &runs {
        let mut output = run.filter(|index| prose::is_output(paste.line(*index)));
        let Some(first) = output.next() else { continue };
        let last = output.last();
        if last.is_some() || prose::has_figures(paste.line(first), 3) {
            unread.push((first..last.unwrap_or(first) + 1, None));
        }
    }
}

/// A tool's output is one entry, though it holds lines that read like prose.
fn described(paste: &Paste, parts: Vec<Part>) -> impl Iterator<Item = Unread> {
    const NEAR: usize = 8;
    let tool = |part: &Part| part.1.and_then(|block| block.tool).map(|tool| tool.name);
    let joined = parts.into_iter().coalesce(move |one, next| {
        let is_more = next.1.is_none() || (tool(&next).is_some() && tool(&next) == tool(&one));
        let is_prose = |index| !prose::is_output(paste.line(index));
        let between = one.0.end..next.0.start;
        match is_more && between.len() <= NEAR && between.into_iter().all(is_prose) {
            true => Ok((one.0.start..next.0.end, one.1)),
            false => Err((one, next)),
        }
    });
    joined.map(|(lines, block)| {
        let (looks_like, instead) = match block {
            Some(Block { tool: Some(tool), .. }) => (tool.name.into(), Some(tool.instead.into())),
            Some(_) => (format!("the output of {}", command(paste.line(lines.start))), None),
            None => ("the output of an unknown tool".into(), None),
        };
        let [first_line, last_line] = numbers(paste, &lines).map(Some);
        Unread { file: "".into(), first_line, last_line, looks_like: looks_like.into(), instead }
    })
}

/// The program's name alone: its arguments may hold a key.
fn command(line: &str) -> &str {
    let typed = line.split_once(['$', '#', '%', '>']).map_or(line, |(_, typed)| typed);
    let mut words = typed.split_ascii_whitespace();
    let program = words.find(|word| *word != "sudo" && !word.contains('='));
    program.filter(|word| word.len() <= 80).unwrap_or("a command")
}

fn numbers(paste: &Paste, lines: &Range<usize>) -> [usize; 2] {
    [lines.start, lines.end - 1].map(|index| paste.origins()[index].number)
}

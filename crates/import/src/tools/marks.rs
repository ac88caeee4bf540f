//! Tells which tool a line is from. All tools' patterns share one automaton, so a line is looked at
//! once however many tools there are.

use std::cell::RefCell;
use std::sync::LazyLock;

use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::nfa::thompson;
use regex_automata::util::syntax;
use regex_automata::{Anchored, Input, MatchKind, PatternSet};

use super::{TOOLS, Tool};

/// The text before a command: `[root@node7 ~]# `, `me@login:~$ `, `$ ` or `10:32:43 > `.
const PROMPT: &str = r"(\([\w.-]+\)[ \t]*)?(\[?[\w.-]+@[\w.-]+([ :][^\n$#>%]*|\])?[$#%]|[\w.-]+@[\w.-]+:\S*>|\[[^\]\n]*[~/][^\]\n]*\][$#]|[\w.-]+:[~/]\S*[ ]?[$#]|(ba)?sh-[\d.]+[$#]|\d\d:\d\d:\d\d[ ]>|[$%][ \t])";

/// What a line is, by itself and after the lines before it.
#[derive(Clone, Copy)]
pub enum Mark {
    /// More of the tool whose block is open.
    GoesOn,
    Opens(&'static Tool),
    /// A command, with its tool if that is known.
    Command(Option<&'static Tool>),
    /// A line that does not start as output, but holds some, or names a command.
    Holds(&'static Tool),
}

/// Patterns that are tried together at the start of a line.
struct Patterns(DFA);

impl Patterns {
    /// `patterns` gives each tool's, so that a pattern's number tells its tool and its kind.
    fn new<const N: usize>(patterns: impl Fn(&Tool) -> [String; N], last: &str) -> Self {
        let all = TOOLS.iter().flat_map(|tool| patterns(tool)).chain([last.to_owned()]);
        let all = Vec::from_iter(all);
        let dfa = DFA::builder()
            .configure(DFA::config().match_kind(MatchKind::All).cache_capacity(16 << 20))
            .syntax(syntax::Config::new().unicode(false).utf8(false).case_insensitive(true))
            .thompson(thompson::Config::new().utf8(false))
            .build_many(&all);
        Self(dfa.expect("the table's patterns are valid"))
    }
}

/// Any of the alternatives, in which a space stands for any white space, a line break too.
fn any_of(before: &str, alternatives: &[&str], after: &str) -> String {
    match alternatives {
        [] => NEVER.into(),
        _ => format!("{before}({}){after}", alternatives.join("|").replace(' ', r"\s+")),
    }
}

const NEVER: &str = "[a&&b]";

/// For each tool: its openers, its other lines, and its command with no prompt before it.
static AT_START: LazyLock<Patterns> = LazyLock::new(|| {
    let bare = r"(#[ \t]*)?(sudo[ ])?([./][\w./-]*/)?";
    let patterns = |tool: &Tool| {
        [
            any_of("", tool.opens, ""),
            any_of("", tool.goes_on, ""),
            any_of(bare, tool.commands, r"\s"),
        ]
    };
    Patterns::new(patterns, PROMPT)
});

/// For each tool: its command, and its output, anywhere in the line.
static INSIDE: LazyLock<Patterns> = LazyLock::new(|| {
    let patterns = |tool: &Tool| {
        [any_of(r"[^\n]*\b", tool.commands, r"[\s|;]"), any_of(r"[^\n]*", tool.inside, "")]
    };
    Patterns::new(patterns, NEVER)
});

/// The automaton's states are made as they are needed, and kept for the next paste.
struct Search {
    dfa: &'static DFA,
    cache: Cache,
    found: PatternSet,
}

thread_local! {
    static SEARCHES: RefCell<[Search; 2]> =
        RefCell::new([Search::new(&AT_START), Search::new(&INSIDE)]);
}

impl Search {
    fn new(Patterns(dfa): &'static Patterns) -> Self {
        Self { dfa, cache: dfa.create_cache(), found: PatternSet::new(dfa.pattern_len()) }
    }

    /// The numbers of the patterns that match at the start of `text`.
    fn run(&mut self, text: &[u8]) -> impl Iterator<Item = usize> + Clone {
        let input = Input::new(text).anchored(Anchored::Yes);
        self.found.clear();
        self.dfa
            .try_which_overlapping_matches(&mut self.cache, &input, &mut self.found)
            .expect("it is not told to give up");
        self.found.iter().take(self.found.len()).map(|pattern| pattern.as_usize())
    }
}

/// The first tool of which a pattern of this `kind` is among `found`, where each has `kinds`.
fn tool(
    mut found: impl Iterator<Item = usize>,
    kinds: usize,
    kind: usize,
) -> Option<&'static Tool> {
    TOOLS.get(found.find(|pattern| pattern % kinds == kind)? / kinds).copied()
}

/// What the start of `text` shows. `open` is the tool whose lines came last.
pub fn at_start(text: &[u8], open: Option<&Tool>) -> Option<Mark> {
    SEARCHES.with_borrow_mut(|[at_start, inside]| {
        let found = at_start.run(text);
        let is_open = |pattern: usize| {
            TOOLS.get(pattern / 3).zip(open).is_some_and(|(tool, open)| tool.is(open))
        };
        if found.clone().any(|pattern| pattern % 3 == 1 && is_open(pattern)) {
            return Some(Mark::GoesOn);
        }
        let of_open = found.clone().filter(|pattern| is_open(*pattern));
        if let Some(tool) = tool(of_open, 3, 0).or_else(|| tool(found.clone(), 3, 0)) {
            Some(Mark::Opens(tool))
        } else if found.clone().any(|pattern| pattern == 3 * TOOLS.len()) {
            Some(Mark::Command(tool(inside.run(text), 2, 0)))
        } else {
            tool(found, 3, 2).map(|tool| Mark::Command(Some(tool)))
        }
    })
}

/// The tool whose output stands further on in the first line of `text`.
pub fn inside(text: &[u8]) -> Option<Mark> {
    SEARCHES.with_borrow_mut(|[_, inside]| tool(inside.run(text), 2, 1).map(Mark::Holds))
}

/// Whether the line is one that some tool prints, such as `Rate: 40`.
pub fn is_of_a_tool(line: &str) -> bool {
    let line = format!("{line}\n");
    SEARCHES.with_borrow_mut(|[at_start, _]| {
        at_start.run(line.as_bytes()).any(|pattern| pattern % 3 < 2)
    })
}

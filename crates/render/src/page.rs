//! A page of terminal text, 100 columns wide. Whatever is put on it stays text.

use std::fmt::Write;

use anstyle::Style;
use comfy_table::{CellAlignment, ContentArrangement, presets};
use itertools::Itertools;
use model::text::printable;
use textwrap::{Options, WordSplitter};

const COLUMNS: usize = 100;
const MAX_WORD: usize = 256;
/// A no-break space, which stands for a space while text is wrapped.
const GLUE: &str = "\u{a0}";

pub mod style {
    use anstyle::{AnsiColor, Style};

    pub const PLAIN: Style = Style::new();
    pub const STRONG: Style = Style::new().bold();
    pub const FAINT: Style = Style::new().dimmed();
    pub const GOOD: Style = AnsiColor::Green.on_default().bold();
    pub const NOTE: Style = AnsiColor::Cyan.on_default().bold();
    pub const WARNING: Style = AnsiColor::Yellow.on_default().bold();
    pub const ERROR: Style = AnsiColor::Red.on_default().bold();
}

#[derive(Default)]
pub struct Page {
    text: String,
}

impl Page {
    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// Lines break at spaces only, so that names and paths can be copied and searched for.
    pub fn wrapping(hanging_indent: &str) -> Options<'_> {
        Options::new(COLUMNS)
            .subsequent_indent(hanging_indent)
            .word_splitter(WordSplitter::NoHyphenation)
    }

    /// One empty line, unless the page is empty or ends with one.
    pub fn gap(&mut self) {
        if !self.text.is_empty() && !self.text.ends_with("\n\n") {
            self.text.push('\n');
        }
    }

    pub fn heading(&mut self, title: &str) {
        self.gap();
        self.styled(style::STRONG, title);
    }

    pub fn paragraph(&mut self, text: &str) {
        self.styled(style::PLAIN, text);
    }

    pub fn styled(&mut self, style: Style, text: &str) {
        self.hanging((style::PLAIN, ""), &[(style, text)]);
    }

    /// A label, then text that wraps under its own start.
    pub fn hanging(&mut self, label: (Style, &str), spans: &[(Style, &str)]) {
        let indent = " ".repeat(textwrap::core::display_width(label.1));
        let label = painted(&[label]);
        let text = glued(&painted(spans));
        for line in textwrap::wrap(&text, Self::wrapping(&indent).initial_indent(&label)) {
            self.push_line(&line.replace(GLUE, " "));
        }
    }

    /// A line that is never wrapped: a command to copy, or another tool's layout.
    pub fn verbatim(&mut self, line: &str) {
        self.push_line(&printable(line));
    }

    /// A line that is never wrapped, so that `tail -1` gives all of it.
    pub fn unbroken(&mut self, style: Style, line: &str) {
        self.push_line(&painted(&[(style, line)]));
    }

    pub fn table(&mut self, table: &Table) {
        for (index, line) in table.0.lines().enumerate() {
            let style = if index == 0 { style::FAINT } else { style::PLAIN };
            self.push_line(&painted(&[(style, line.trim_end())]));
        }
    }

    fn push_line(&mut self, line: &str) {
        self.text.push_str(line);
        self.text.push('\n');
    }
}

/// Keeps a rate with its unit, and a short `command in backticks` on one line.
fn glued(text: &str) -> String {
    let mut parts = text.split('`').enumerate().map(|(place, part)| {
        let is_command = place % 2 == 1 && part.len() < COLUMNS / 2;
        if is_command { part.replace(' ', GLUE) } else { part.to_owned() }
    });
    let units = ["Gb/s", "MB/s", "MiB/s"].iter();
    units.fold(parts.join("`"), |text, unit| {
        text.replace(&format!(" {unit}"), &format!("{GLUE}{unit}"))
    })
}

fn painted(spans: &[(Style, &str)]) -> String {
    spans.iter().fold(String::new(), |mut line, (style, text)| {
        write!(line, "{style}{}{style:#}", printable(text)).expect("a String takes any text");
        line
    })
}

/// The table takes quadratic time to wrap one word, so a long one is broken into lines first.
fn in_short_words(cell: &str) -> String {
    let mut text = String::with_capacity(cell.len());
    let mut length = 0;
    for c in cell.chars() {
        length = if c == ' ' { 0 } else { length + 1 };
        if length > MAX_WORD {
            text.push('\n');
            length = 1;
        }
        text.push(c);
    }
    text
}

/// Indented columns with no borders. Cells wrap when the page is too narrow for them.
pub struct Table(comfy_table::Table);

impl Table {
    /// A heading that starts with `>` marks a column that is aligned to the right.
    pub fn new(headings: &[&str]) -> Self {
        let mut table = comfy_table::Table::new();
        table.load_preset(presets::NOTHING).set_content_arrangement(ContentArrangement::Dynamic);
        table.set_width(COLUMNS as u16);
        table.set_header(headings.iter().map(|heading| heading.trim_start_matches('>')));
        for (column, heading) in table.column_iter_mut().zip(headings) {
            column.set_padding((2, 0));
            if heading.starts_with('>') {
                column.set_cell_alignment(CellAlignment::Right);
            }
        }
        Self(table)
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = impl AsRef<str>>) {
        self.0.add_row(cells.into_iter().map(|cell| in_short_words(&printable(cell.as_ref()))));
    }

    /// The cell for a value that may be unknown.
    pub fn cell(value: Option<impl ToString>) -> String {
        value.map_or_else(|| "?".to_owned(), |value| value.to_string())
    }
}

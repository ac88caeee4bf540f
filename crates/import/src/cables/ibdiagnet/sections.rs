//! The tables of a db_csv: `START_X`, a header, rows, `END_X`.

use std::collections::HashMap;

use model::text::count;
use model::{Gap, Guid, PortNum};

use crate::cables::fields;

pub struct Sections<'a>(Vec<Section<'a>>);

struct Section<'a> {
    name: String,
    text: &'a str,
    has_end: bool,
}

impl<'a> Sections<'a> {
    pub fn of(text: &'a str) -> Self {
        let (mut sections, mut open, mut offset) = (Vec::new(), None::<(String, usize)>, 0);
        let mut close = |open: Option<(String, usize)>, end: usize, has_end| {
            let section = |(name, start)| Section { name, text: &text[start..end], has_end };
            sections.extend(open.map(section));
        };
        for line in text.split_inclusive('\n') {
            if let Some(name) = marker(line, "start_") {
                close(open.replace((name, offset + line.len())), offset, false);
            } else if marker(line, "end_").is_some() {
                close(open.take(), offset, true);
            }
            offset += line.len();
        }
        close(open, offset, false);
        Self(sections)
    }

    /// Gives `take` each row of the sections with this name. It answers `None` to a row that says
    /// of no node or port. Such rows, and a section that is cut short, are gaps.
    pub fn each(&self, name: &str, gaps: &mut Vec<Gap>, mut take: impl FnMut(&Row) -> Option<()>) {
        let mut lacks = |why: String| {
            let how = "Give the file as ibdiagnet wrote it.";
            gaps.push(Gap::new(format!("Part of the db_csv's section {name}"), why, how));
        };
        for section in self.0.iter().filter(|section| section.name.eq_ignore_ascii_case(name)) {
            let damaged = section.rows(&mut take);
            if damaged > 0 {
                lacks(format!("{} could not be read", count(damaged, "row")));
            }
            if !section.has_end {
                lacks("it is cut short".into());
            }
        }
    }
}

/// A spreadsheet fills the line up with separators, and may quote it.
fn marker(line: &str, start: &str) -> Option<String> {
    let line = line.trim_start_matches('"');
    let name =
        line.get(start.len()..).filter(|_| line[..start.len()].eq_ignore_ascii_case(start))?;
    let name = name.trim_end_matches([',', ';', '"', '\t', ' ', '\n']);
    name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_').then(|| name.into())
}

impl Section<'_> {
    /// Gives the number of damaged rows.
    fn rows(&self, take: &mut impl FnMut(&Row) -> Option<()>) -> usize {
        // A mailer may have wrapped the header, which holds no number and so no GUID.
        let lines = self.text.split_inclusive('\n').enumerate();
        let is_header = |(place, line): &(usize, &str)| {
            *place == 0 || (line.starts_with(char::is_alphabetic) && !line.contains("0x"))
        };
        let (header, rows) =
            self.text.split_at(lines.take_while(is_header).map(|(_, line)| line.len()).sum());
        let separator = header.chars().find(|c| [',', ';', '\t'].contains(c)).unwrap_or(',');
        let names = header.split(separator).map(|name| name.trim().trim_matches('"').trim());
        let columns: HashMap<String, usize> =
            names.zip(0..).map(|(name, place)| (name.to_ascii_lowercase(), place)).collect();
        let named = columns.iter().filter(|(name, _)| !name.is_empty());
        let (least, most) =
            (named.map(|(_, place)| place + 1).max().unwrap_or(0), header.split(separator).count());

        let mut reader = csv::ReaderBuilder::new();
        reader.has_headers(false).flexible(true).delimiter(separator as u8);
        let (mut reader, mut cells) =
            (reader.from_reader(rows.as_bytes()), csv::StringRecord::new());
        let mut damaged = 0;
        while reader.read_record(&mut cells).unwrap_or(false) {
            let is_empty = cells.iter().all(str::is_empty);
            let fits = cells.len() >= least && cells.iter().skip(most).all(str::is_empty);
            let row = Row { columns: &columns, cells: &cells };
            damaged += usize::from(!is_empty && (!fits || take(&row).is_none()));
        }
        damaged
    }
}

/// Columns go by their names in lower case.
pub struct Row<'a> {
    columns: &'a HashMap<String, usize>,
    cells: &'a csv::StringRecord,
}

impl Row<'_> {
    pub fn get(&self, column: &str) -> Option<&str> {
        fields::known(self.cells.get(*self.columns.get(column)?)?)
    }

    /// Decimal, or hexadecimal after `0x`. ibdiagnet writes -1 or 2⁶⁴ - 2 for what it did not get.
    pub fn number<T: TryFrom<u64>>(&self, column: &str) -> Option<T> {
        let cell = self.get(column)?;
        let number = match cell.strip_prefix("0x").or(cell.strip_prefix("0X")) {
            Some(digits) => u64::from_str_radix(digits, 16),
            None => cell.parse(),
        };
        number.ok().filter(|number| *number < u64::MAX - 1)?.try_into().ok()
    }

    pub fn guid(&self, column: &str) -> Option<Guid> {
        self.number(column).filter(|guid| *guid != 0).map(Guid)
    }

    /// The node and the port that the row is about.
    pub fn port(&self) -> Option<(Guid, PortNum)> {
        let number = self.number("portnum").or_else(|| self.number("portnumber"))?;
        Some((self.guid("nodeguid")?, PortNum(number)))
    }
}

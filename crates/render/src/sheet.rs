//! A titled table of plain text, which the terminal and the HTML report show alike.

use itertools::Itertools;
use model::nodeset;

use super::{Page, Table};

pub struct Sheet {
    pub title: String,
    /// One that starts with `>` marks a column of numbers.
    pub headings: Vec<String>,
    pub rows: Vec<Vec<String>>,
}

impl Sheet {
    /// `None` without rows.
    pub(crate) fn new(
        title: impl Into<String>,
        headings: &[&str],
        rows: Vec<Vec<String>>,
    ) -> Option<Self> {
        let headings = headings.iter().map(|heading| (*heading).to_owned()).collect();
        (!rows.is_empty()).then(|| Self { title: title.into(), headings, rows })
    }

    /// Drops the columns of which nothing is known.
    pub(crate) fn without_unknown(mut self) -> Self {
        for column in (0..self.headings.len()).rev() {
            if self.rows.iter().all(|row| matches!(&*row[column], "?" | "")) {
                self.headings.remove(column);
                self.rows.iter_mut().for_each(|row| drop(row.remove(column)));
            }
        }
        self
    }
}

/// Rows that differ only in their host become one, under a node set.
pub(crate) fn by_hosts<'a>(
    rows: impl Iterator<Item = (Option<&'a str>, Vec<String>)>,
) -> Vec<Vec<String>> {
    let groups =
        rows.enumerate().map(|(place, (host, cells))| (cells, (place, host))).into_group_map();
    let groups = groups.into_iter().sorted_by_key(|(_, hosts)| hosts[0].0);
    let row = |(cells, hosts): (Vec<String>, Vec<(usize, Option<&str>)>)| {
        let hosts = nodeset::fold(hosts.iter().map(|(_, host)| host.unwrap_or("?")));
        [vec![hosts], cells].concat()
    };
    groups.map(row).collect()
}

impl Page {
    pub fn sheets(&mut self, sheets: &[Sheet]) {
        for Sheet { title, headings, rows } in sheets {
            let mut table = Table::new(&headings.iter().map(String::as_str).collect_vec());
            rows.iter().for_each(|row| table.row(row));
            if title.is_empty() {
                self.gap()
            } else {
                self.heading(title)
            }
            self.table(&table);
        }
    }
}

//! What `fabric enforce`, `fabric undo` and `port` keep and report. `fabric::change` makes the
//! changes.
#![forbid(unsafe_code)]

mod findings;
mod journal_file;
mod report;

pub use journal_file::JournalFile;
pub use report::{Report, Row};

/// `2026-03-01 14:05 UTC`.
pub fn date_text(date: jiff::Timestamp) -> String {
    date.strftime("%Y-%m-%d %H:%M UTC").to_string()
}

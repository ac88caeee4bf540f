//! Text for a terminal: the page, and the parts that several commands put on it.

mod findings;
mod page;

pub use page::{Page, Table, style};

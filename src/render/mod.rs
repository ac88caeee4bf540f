//! Text for a terminal: the page, and the parts that several commands put on it.

pub mod words;

mod adapters;
mod findings;
mod page;
mod waterfall;

pub use page::{Page, Table, style};
pub use waterfall::Waterfall;

//! Text for a terminal: the page, and the parts that several commands put on it.
#![forbid(unsafe_code)]

pub mod adapter_path;
pub mod cables;
pub mod gpus;
pub mod irqs;
pub mod manager;
pub mod prometheus;
pub mod surroundings;
pub mod survey;
pub mod words;

mod adapters;
mod findings;
mod page;
mod sheet;
mod waterfall;

pub use page::{Page, Table, style};
pub use schema::bandwidth::Waterfall;
pub use sheet::Sheet;

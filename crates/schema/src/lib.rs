//! The public JSON of the commands and the API. A released shape only gains fields.
//!
//! Each command has a module, and its `Report` is the whole output but for `format`. Doc comments
//! become descriptions in the published JSON Schema. `top` reads daemons of earlier releases, so a
//! new field of the API is an `Option` or has `#[serde(default)]`.
#![forbid(unsafe_code)]

pub mod api;
pub mod bandwidth;
pub mod cables;
pub mod check;
pub mod compare;
pub mod counters;
pub mod counts;
pub mod diff;
pub mod discover;
pub mod finding;
pub mod gpu;
pub mod irq;
pub mod links;
pub mod measure;
pub mod path;
pub mod pcie;
pub mod plan;
pub mod port;
pub mod port_show;
pub mod portstatus;
pub mod qp;
pub mod roce;
pub mod routes;
pub mod sm;

mod documents;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};

pub use documents::{Visitor, documents, json_schema};
pub use finding::{Finding, Judgement, Severity};

/// The version of all JSON. Fields are added, and never changed or removed.
pub const FORMAT: u32 = 1;

/// A whole output or answer.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Versioned<T> {
    pub format: u32,
    #[serde(flatten)]
    pub fields: T,
}

impl<T> Versioned<T> {
    pub fn new(fields: T) -> Self {
        Self { format: FORMAT, fields }
    }
}

/// Stands for a report's `Vec` where that grows with the fabric: each item is made as it is written.
pub struct Lazy<F>(pub F);

impl<F: Fn() -> I, I: Iterator<Item: Serialize>> Serialize for Lazy<F> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0())
    }
}

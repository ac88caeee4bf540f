//! Turns a snapshot into findings, with no I/O. Each family of rules has a file.
//!
//! A rule gives a [`Case`] for each subject that breaks it, and [`fold`] makes findings of them.
#![forbid(unsafe_code)]

#[macro_use]
mod rule;

pub mod baseline;
pub mod cable;
pub mod cables;
pub mod card;
pub mod compare;
pub mod fabric;
pub mod host;
pub mod interrupts;
pub mod nccl;
pub mod port_errors;
pub mod routes;

mod case;
mod expectations;
mod fold;
mod ignored;
mod judgement;
mod report;
mod scope;
mod wording;

pub use case::{Action, Case, Seen, Summary};
pub use expectations::Expectations;
pub use fold::fold;
pub use ignored::{Ignored, check_ignore, fold_ignoring};
pub use judgement::Judgement;
pub use model::PortKey as FabricPort;
pub use model::finding::{Finding, Severity};
pub use report::{AdapterSummary, Report};
pub use rule::Rule;
pub use schema::check::PortSummary;
pub use scope::{Scope, ScopeError};
pub use wording::Wording;

/// Every rule that can give a finding.
pub fn rules() -> impl Iterator<Item = &'static Rule> {
    let found = host::rules().chain(interrupts::rules()).chain(fabric::rules());
    found
        .chain(cable::rules())
        .chain(nccl::rules())
        .chain(routes::rules())
        .chain(baseline::RULES)
        .chain(compare::RULES)
}

//! Turns a snapshot into findings, with no I/O. Each family of rules has a file.
#![forbid(unsafe_code)]

#[macro_use]
mod finding;

pub mod card;
pub mod compare;
pub mod fabric;
pub mod host;
pub mod interrupts;
pub mod port_errors;

mod report;

pub use finding::{FabricPort, Finding, Judgement, Rule, Severity};
pub use report::{AdapterSummary, PortSummary, Report};

/// Every rule that can give a finding.
pub fn rules() -> impl Iterator<Item = &'static Rule> {
    host::rules().chain(interrupts::rules()).chain(fabric::rules()).chain(compare::RULES)
}

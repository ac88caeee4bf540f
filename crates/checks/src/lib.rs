//! Turns a snapshot into findings, with no I/O. Each family of rules has a file.
#![forbid(unsafe_code)]

#[macro_use]
mod finding;

pub mod fabric;
pub mod interrupts;
pub mod port_errors;

pub use finding::{FabricPort, Finding, Judgement, Rule, Severity};

//! Runs the site's perftest between hosts, and finds the slow ones.
//!
//! Only `live` does I/O. The rest reaches hosts through [`Cluster`], which [`Simulated`] is too.
#![forbid(unsafe_code)]

mod cluster;
mod fleet;
mod hosts;
mod inventory;
mod launcher;
mod live;
mod options;
mod pair;
mod perftest;
mod plan;
mod rails;
mod run;
mod search;
mod simulated;
mod tester;

pub use cluster::Cluster;
pub use hosts::Hosts;
pub use launcher::Launcher;
pub use live::Live;
pub use options::Options;
pub use plan::plan;
pub use run::run;
pub use simulated::Simulated;
pub use tester::Progress;

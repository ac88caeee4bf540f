//! The subnet manager.
//!
//! A [`Manager`] takes what arrives and the time, and gives the MADs to send. It reads no clock, so
//! all of it runs on a simulation's virtual time. Inside, the election and the sweeps are one
//! `async` task that the manager polls by hand: it reads in the order in which things happen. While
//! it waits, the SA answers from the last view that the task published.
#![forbid(unsafe_code)]

mod config;
mod context;
mod daemon;
mod election;
mod lids;
mod manager;
mod master;
mod partitions;
mod peers;
mod qos_tables;
mod sa;
mod schedule;
mod sm_info;
mod takeover;
mod view;
mod wire;

pub use config::{Config, Mode};
pub use context::{Event, SaveLids};
pub use daemon::{Handle, run};
pub use manager::{Command, Manager};
pub use takeover::{Outcome, Refusal};

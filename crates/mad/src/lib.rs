//! MAD wire formats, the windowed query engine and its transports.
//!
//! A [`Client`] takes a batch of typed [`Query`]s and gives an [`Answer`] to each. Its engine decides
//! what to send and when; a [`Transport`] carries the bytes and tells the time.

mod client;
mod engine;
mod query;
mod transport;
mod umad;
pub mod wire;

pub use client::{Answer, Client};
pub use engine::{Failure, Settings, Stats};
pub use query::{Query, Target};
pub use transport::{Address, Arrival, Transport};
pub use umad::{OpenError, Umad};
pub use wire::{DrPath, MKey, Mad};

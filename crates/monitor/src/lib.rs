//! The long-running performance manager.
//!
//! A [`Source`] reads counters into the [`Ledger`], which turns them into totals. The [`Monitor`]
//! saves those in the [`Store`], judges them, and only then publishes a [`View`]. HTTP and the
//! console read views through a [`Handle`], so no reader sends a MAD or holds up a sweep.
#![forbid(unsafe_code)]

pub mod http;

mod account;
mod daemon;
mod events;
mod findings;
mod ledger;
mod local;
mod monitor;
mod settings;
mod source;
mod status;
mod store;
mod view;
mod wire;

pub use account::Account;
pub use daemon::{Daemon, Handle, Order, Stopped};
pub use events::{Event, EventKind};
pub use ledger::{Book, Ledger};
pub use local::Local;
pub use monitor::Monitor;
pub use settings::{Settings, Shard};
pub use source::{Cost, Source, SweepError};
pub use status::{LastSweep, Status};
pub use store::{About, Store, StoreError};
pub use view::View;
pub use wire::{Stoppable, Wire};

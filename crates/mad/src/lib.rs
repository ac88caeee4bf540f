//! MAD wire formats, the engine that sends and receives them, and its transports.
//!
//! The [`Engine`] takes requests of any class and replies, and gives completions and the requests
//! of others. A [`Transport`] carries the bytes and tells the time. A [`Client`] joins the two:
//! [`Client::poll`] is one turn of the caller's loop, and [`Client::ask`] blocks for a batch of
//! typed [`Query`]s.

mod batch;
mod client;
mod engine;
mod query;
mod request;
mod share;
mod trace;
mod transport;
mod umad;
pub mod wire;

pub use batch::{Answer, Batch};
pub use client::Client;
pub use engine::{Completion, Engine, Event, Failure, RequestId, Settings, Stats, Transmit};
pub use query::Query;
pub use request::{Request, RetryPolicy, Target};
pub use share::{Guest, SharedPort};
pub use trace::{Capture, Rotation, Traced};
pub use transport::{Address, Arrival, Incoming, Registration, Transport};
pub use umad::{OpenError, Umad};
pub use wire::{DrPath, MKey, Mad, SmKey, decode_all};

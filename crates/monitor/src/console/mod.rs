//! The daemon's side of `ibscope console`: its socket, and OpenSM's views of the totals.

pub mod counters;

mod dump;
mod socket;

pub use dump::dump;
pub use socket::{Execute, Socket, ask};

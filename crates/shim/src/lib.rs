//! The library that `ibscope run` preloads, and what it and ibscope say to each other.
//!
//! The library's source is in `preload/`. It shares [`record`] and [`settings`] with this crate,
//! so those two use nothing but `core`.
#![forbid(unsafe_code)]

pub mod record;
pub mod settings;

/// The shared library, built for the same target as this crate.
pub static LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/shim.so"));

//! Interrupts and the queue pairs behind them.

use std::time::Duration;

use model::Host;

use crate::Root;

/// Adds interrupts and queue pairs to a host whose hardware has been read.
pub fn read(_root: &Root, _host: &mut Host) {}

/// Reads the counts again, `elapsed` after [`read`], and records how they rose.
pub fn read_again(_root: &Root, _host: &mut Host, _elapsed: Duration) {}

//! The demo hosts' interrupts and queue pairs.

use model::Host;

pub fn add(_host: &mut Host) {}

//! How a node answers.

mod performance;
mod port_info;
mod smp;
mod tables;

use mad::Mad;
use mad::wire::{Attribute, Status};

fn reply<A: Attribute>(request: &Mad, value: Result<A, Status>) -> Mad {
    let mut reply = request.response(*value.as_ref().err().unwrap_or(&Status::OK));
    if let Ok(value) = value {
        value.emit(reply.data_mut());
    }
    reply
}

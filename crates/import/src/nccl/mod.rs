//! NCCL's and RCCL's log, their topology file, and the output of nccl-tests.

pub mod log;
pub mod results;
pub mod topology;

mod message;
mod process;
mod rest;
mod scan;

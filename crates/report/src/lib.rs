//! What each reading command reports. No I/O.
//!
//! A command's type is made from the model. Its `json` gives a type of `schema`, and its `write`
//! fills a page.
#![forbid(unsafe_code)]

pub mod cables;
pub mod check;
pub mod compare;
pub mod counters;
pub mod diff;
pub mod discover;
pub mod events;
pub mod irq;
pub mod links;
pub mod measure;
pub mod path;
pub mod pcie;
pub mod port;
pub mod portstatus;
pub mod qp;
pub mod routes;
pub mod sm;

mod gpu_tree;

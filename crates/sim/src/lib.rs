//! A simulated subnet that exchanges real MAD bytes, on virtual time.
//!
//! It is for what ibsim cannot model: supported masks and training, 2X, NDR and XDR, 64-bit error
//! counters, redirection, M_Keys, delay and disorder. A [`Subnet`] is the transport of one port; a
//! [`Network`] attaches programs to several. It shares ibscope's own encoders, so it proves
//! nothing about them.
//!
//! ```text
//! let mut subnet = Subnet::fat_tree(2, 2, 4);
//! subnet["leaf1:5"].cable_carries = Some("2xHDR".parse()?);
//! subnet.retrain(subnet.port("leaf1:5"));
//! subnet.start_manager();
//! let mut client = Client::new(Faulty::new(subnet, faults), Settings::default());
//! ```
#![forbid(unsafe_code)]

mod agents;
mod build;
mod cables;
mod counters;
mod delivery;
mod faults;
mod manager;
mod network;
mod node;
mod physical;
mod subnet;
mod timeline;
mod traps;

pub use faults::{Faults, Faulty, Recorded};
pub use network::{Attached, Network};
pub use node::{Node, Port, up_to};
pub use physical::optical_module;
pub use subnet::Subnet;

//! All that a run asks of the hosts.

use model::Text;

use crate::inventory::Inventory;
use crate::perftest::{Figure, Spec};
use crate::rails::Endpoint;

/// A host is known by its place in [`crate::Hosts`]. No two threads use one host at a time.
pub trait Cluster: Sync {
    fn read(&self, host: usize) -> Result<Inventory, Trouble>;

    /// The error has the host that is at fault.
    fn test(&self, job: &Job) -> Result<Ran, (usize, Trouble)>;

    /// The host is not needed for a while.
    fn release(&self, _host: usize) {}

    fn is_interrupted(&self) -> bool {
        false
    }
}

pub struct Job<'a> {
    pub spec: Spec,
    pub server: &'a Endpoint,
    pub client: &'a Endpoint,
}

pub struct Ran {
    pub server_command: String,
    pub client_command: String,
    pub figure: Figure,
}

/// Why a host gave no answer. The text is the last that its launcher said.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Trouble {
    Unreachable(Option<Text>),
    Disconnected(Option<Text>),
    Hangs,
    Interrupted,
}

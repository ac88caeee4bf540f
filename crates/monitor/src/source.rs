//! Where counters come from: a subnet, or this host's sysfs.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use checks::FabricPort;
use fabric::{DiscoverError, TraceError};
use mad::Address;
use model::fabric::Traces;
use model::{Fabric, Host, Lid};
use schema::api::Cost;

use crate::{FabricTotals, Settings};

pub trait Source {
    /// The clock by which readings are timed.
    fn clock(&self) -> Duration;

    /// Reads every watched port into the totals, and gives the fabric as it now is, without
    /// counters. While that is unchanged it is the same allocation.
    fn read(
        &mut self,
        totals: &mut FabricTotals,
        settings: &Settings,
        cost: &mut Cost,
    ) -> Result<Arc<Fabric>, SweepError>;

    /// Reads these ports once more into the totals, and gives those that answered in full.
    fn read_again(
        &mut self,
        _: &[FabricPort],
        _: &mut FabricTotals,
        _: &mut Cost,
    ) -> Result<Vec<FabricPort>, SweepError> {
        Ok(Vec::new())
    }

    /// Clears those counters of these ports that the totals mark for it.
    fn clear(
        &mut self,
        _: &[FabricPort],
        _: &FabricTotals,
        _: &mut Cost,
    ) -> Result<(), SweepError> {
        Ok(())
    }

    /// Takes new settings, and looks at everything again in the next sweep.
    fn configure(&mut self, _: &Settings) {}

    /// Where performance agents have asked to be addressed.
    fn redirections(&mut self) -> Option<&mut BTreeMap<Lid, Address>> {
        None
    }

    /// Follows the switches' tables between two ends; `None` if it cannot reach any switch.
    fn trace(&mut self, _: &Fabric, _ends: [&str; 2]) -> Option<Result<Traces, TraceError>> {
        None
    }

    /// For what no sweep reads. `None` if it sends no MADs.
    fn client(&mut self) -> Option<&mut mad::Client> {
        None
    }

    /// This host as the last sweep read it, from a source that sees no subnet.
    fn take_host(&mut self) -> Option<Host> {
        None
    }

    /// The ports' rates of errors before and after FEC, if the last sweep read them.
    fn take_bit_errors(&mut self) -> Option<BTreeMap<FabricPort, model::cable::BitErrors>> {
        None
    }

    /// The subnet manager that runs in the same process.
    fn manager(&self) -> Option<&sm::Handle> {
        None
    }

    /// Whether it sees whole links, and not one host's ends of them.
    fn sees_subnet(&self) -> bool;
}

#[derive(Debug, thiserror::Error)]
pub enum SweepError {
    /// The only one that the next sweep cannot fix.
    #[error("cannot exchange MADs: {0}")]
    Transport(#[from] io::Error),
    #[error(transparent)]
    Discovery(DiscoverError),
    #[error("the local port has no link to the subnet")]
    CutOff,
    #[error("there is no RDMA device with a GUID in sys/class/infiniband")]
    NoDevice,
}

impl From<DiscoverError> for SweepError {
    fn from(error: DiscoverError) -> Self {
        match error {
            DiscoverError::Transport(error) => Self::Transport(error),
            other => Self::Discovery(other),
        }
    }
}

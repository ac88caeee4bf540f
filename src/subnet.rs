//! Reaches the live subnet: the flags that say how, and discovery with progress.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail};
use model::Fabric;

/// How much to ask the subnet for. Each level includes those before it.
#[derive(Clone, Copy)]
pub enum Depth {
    /// Nodes, cables, names, LIDs and rates.
    Topology,
    /// Every port's state and masks, and the subnet managers.
    Ports,
    /// Every port's counters; with an interval, read twice that far apart.
    Counters(Option<Duration>),
}

#[derive(clap::Args)]
#[group(skip)]
#[command(next_help_heading = "Fabric options")]
pub struct Access {
    /// Name nodes from this file of `GUID "name"` lines
    #[arg(long, value_name = "FILE")]
    node_name_map: Option<PathBuf>,
}

impl Access {
    /// Reads the live subnet.
    pub fn read(&self, _depth: Depth) -> Result<Fabric> {
        bail!("this build cannot reach a subnet")
    }

    /// Gives the nodes their names from `--node-name-map`, for a fabric from any source.
    pub fn name_nodes(&self, fabric: &mut Fabric) -> Result<()> {
        match &self.node_name_map {
            Some(file) => crate::commands::fabric::name_nodes(file, fabric),
            None => Ok(()),
        }
    }
}

//! Where a reading command gets its fabric: the live subnet, the demo or files.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use fabric::{Depth, Scope, Tracer};
use mad::Client;
use model::Fabric;
use model::fabric::{Pair, PortId, Traces};

use crate::source::Source;
use crate::subnet::Access;

/// A fabric with its nodes named.
pub struct FabricSource {
    pub fabric: Fabric,
    /// As a file that was saved from the demo is too.
    simulated: bool,
    /// For further queries. A saved fabric has none.
    client: Option<Box<Client>>,
}

impl FabricSource {
    /// The fabric in the files or in the demo's snapshot, or else the live one to this depth.
    pub fn open(source: &Source, access: &Access, depth: Depth) -> Result<Self> {
        if source.is_live() {
            return Self::discover(access.connect()?, false, access, depth);
        }
        let snapshot = source.read(|| Ok(Default::default()))?;
        let fabric = snapshot.fabric.context(
            "this input is about a host, not a fabric. Give it to `ibscope check`, or give this \
             command the output of ibnetdiscover, iblinkinfo or `ibscope snapshot --fabric`.",
        )?;
        Self::saved(fabric, snapshot.simulated, access)
    }

    pub fn saved(mut fabric: Fabric, simulated: bool, access: &Access) -> Result<Self> {
        access.name_nodes(&mut fabric)?;
        Ok(Self { fabric, simulated, client: None })
    }

    /// Over a client of the live subnet or of the demo's.
    pub fn discover(
        mut client: Box<Client>,
        simulated: bool,
        access: &Access,
        depth: Depth,
    ) -> Result<Self> {
        let fabric = depth.read(&mut client)?;
        Ok(Self { client: Some(client), ..Self::saved(fabric, simulated, access)? })
    }

    /// Reads the counters of only these ports. A saved fabric keeps those that it has.
    pub fn read_counters(
        &mut self,
        is_wanted: impl Fn(PortId) -> bool,
        scope: Scope,
        interval: Option<Duration>,
    ) -> Result<()> {
        let Some(client) = &mut self.client else {
            ensure!(interval.is_none(), "--interval needs the live subnet, not a file");
            return Ok(());
        };
        let mut ports = fabric::counted_ports(&self.fabric);
        ports.retain(|(id, _)| is_wanted(*id));
        Ok(fabric::read_counters(client, &mut self.fabric, &ports, scope, interval)?)
    }

    /// Reads only the table blocks that the path needs.
    pub fn trace(&mut self, ends: [&str; 2]) -> Result<Traces> {
        let (fabric, mut tracer) = (&self.fabric, Tracer::default());
        Traces::between(fabric, ends, |from, to| match &mut self.client {
            Some(client) => Ok(tracer.trace(client, fabric, from, to)?),
            None => Ok(Pair::find(fabric, from, to)?.saved_trace()?),
        })
    }

    /// The fabric, and whether it is simulated. This closes the port and ends the progress line.
    pub fn finish(self) -> (Fabric, bool) {
        (self.fabric, self.simulated)
    }
}

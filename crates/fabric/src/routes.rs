//! Reads the switches' forwarding tables: all of them, or only the blocks that one path needs.

use std::io;
use std::time::Duration;

use mad::wire::{ForwardingBlock, SwitchInfo};
use mad::{Client, DrPath};
use model::fabric::{Exit, ForwardingTable, Pair, PathTrace, PathTraceError};
use model::{Fabric, Guid, Lid};
use rustc_hash::FxHashMap;

use crate::dr_paths::DrPaths;

/// A subnet manager can route again at any moment, and tells nobody.
const KEPT_FOR: Duration = Duration::from_secs(10);

const HIGHEST_UNICAST_LID: Lid = Lid(0xbfff);

/// Whole tables are read for so many switches at a time, which bounds the queries held in memory.
const SWITCHES_AT_ONCE: usize = 128;

#[derive(Debug, thiserror::Error)]
pub enum TraceError {
    #[error("cannot exchange MADs")]
    Transport(#[from] io::Error),
    #[error(transparent)]
    Ends(#[from] PathTraceError),
}

/// Follows live routes. What it reads serves later paths for ten seconds, across rediscoveries too.
#[derive(Debug, Default)]
pub struct Tracer {
    tables: FxHashMap<(DrPath, Option<Guid>), ForwardingTable>,
    since: Duration,
}

impl Tracer {
    /// The path between two ends as [`Pair::find`] takes them, in a fabric that was discovered
    /// through this client's port.
    pub fn trace(
        &mut self,
        client: &mut Client,
        fabric: &Fabric,
        source: &str,
        destination: &str,
    ) -> Result<PathTrace, TraceError> {
        let pair = Pair::find(fabric, source, destination)?;
        let now = client.transport.now();
        if self.tables.is_empty() || now.saturating_sub(self.since) > KEPT_FOR {
            *self = Self { since: now, ..Self::default() };
        }
        let paths = DrPaths::new(fabric);
        Ok(pair.follow(|switch, lid| match paths.to_switch(switch) {
            Some(route) => self.exit(client, (route, fabric[switch].guid), lid),
            None => Ok(Exit::Unknown),
        })??)
    }

    fn exit(
        &mut self,
        client: &mut Client,
        switch @ (route, _): (DrPath, Option<Guid>),
        lid: Lid,
    ) -> io::Result<Exit> {
        if !self.tables.contains_key(&switch)
            && let Ok(info) = client.ask_one(SwitchInfo::get(route))?
        {
            self.tables.insert(switch, empty_table(&info));
        }
        let Some(table) = self.tables.get_mut(&switch) else { return Ok(Exit::Unknown) };
        let number = ForwardingBlock::number_for(lid);
        if table.exit(lid) == Exit::Unknown
            && let Ok(block) = client.ask_one(ForwardingBlock::get(route, number))?
        {
            table.insert(number, block.ports);
        }
        Ok(table.exit(lid))
    }
}

/// Puts every switch's table into the fabric. What a switch does not give stays unknown.
pub fn read_routes(client: &mut Client, fabric: &mut Fabric) -> io::Result<()> {
    let paths = DrPaths::new(fabric);
    let switches = fabric.iter().filter(|(_, node)| node.is_switch());
    let switches = Vec::from_iter(switches.filter_map(|(id, _)| Some((id, paths.to_switch(id)?))));
    for some in switches.chunks(SWITCHES_AT_ONCE) {
        let mut blocks = Vec::new();
        for answer in client.ask(some.iter().map(|&(id, to)| ((id, to), SwitchInfo::get(to))))? {
            let ((id, to), Ok(info)) = (answer.about, answer.result) else { continue };
            let table = fabric[id].forwarding.insert(empty_table(&info));
            blocks.extend(table.missing_blocks().map(|n| ((id, n), ForwardingBlock::get(to, n))));
        }
        for answer in client.ask(blocks)? {
            let (id, number) = answer.about;
            if let (Some(table), Ok(block)) = (&mut fabric[id].forwarding, answer.result) {
                table.insert(number, block.ports);
            }
        }
    }
    Ok(())
}

fn empty_table(info: &SwitchInfo) -> ForwardingTable {
    ForwardingTable::up_to(info.forwarding_top.min(HIGHEST_UNICAST_LID))
}

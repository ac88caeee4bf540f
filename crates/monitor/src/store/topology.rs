//! The fabric as it was last seen, what it has lost, and the findings that stood.

use model::Fabric;
use model::fabric::{Losses, Node, Port};
use rusqlite::{Connection, OptionalExtension};

use super::{Result, damaged, later_column};
use crate::findings::Memory;
use crate::view::Topology;

/// Only what events are made from is kept.
pub fn save(database: &Connection, topology: &Topology) -> Result<()> {
    let port = |&Port { number, lid, width, speed, peer, .. }: &Port| Port {
        number,
        lid,
        width,
        speed,
        peer,
        ..Port::default()
    };
    let node = |node: &Node| Node {
        kind: node.kind,
        guid: node.guid,
        description: node.description.clone(),
        alias: node.alias.clone(),
        ports: node.ports.iter().map(port).collect(),
        ..Node::default()
    };
    let outline =
        Fabric { nodes: topology.live.nodes.iter().map(node).collect(), ..Fabric::default() };
    let json = serde_json::to_string(&outline).map_err(damaged)?;
    let losses = serde_json::to_string(&topology.losses).map_err(damaged)?;
    database.execute("REPLACE INTO topology VALUES (1, ?, ?)", [json, losses])?;
    Ok(())
}

pub fn load(database: &Connection) -> Result<(Fabric, Losses)> {
    let columns = |row: &rusqlite::Row| Ok([row.get("fabric")?, later_column(row, "losses")?]);
    let stored = database.query_row("SELECT * FROM topology", [], columns).optional()?;
    let [fabric, losses]: [Option<String>; 2] = stored.unwrap_or_default();
    let fabric: Fabric =
        serde_json::from_str(fabric.as_deref().unwrap_or("{}")).map_err(damaged)?;
    let losses = losses.map(|json| serde_json::from_str(&json)).transpose().map_err(damaged)?;
    match fabric.is_consistent() {
        true => Ok((fabric, losses.unwrap_or_default())),
        false => Err(damaged("a cable leads to a port that is not listed")),
    }
}

pub fn save_memory(database: &Connection, json: &str) -> Result<()> {
    database.execute("REPLACE INTO memory VALUES (1, ?)", [json])?;
    Ok(())
}

pub fn load_memory(database: &Connection) -> Result<Memory> {
    let json: Option<String> =
        database.query_row("SELECT memory FROM memory", [], |row| row.get(0)).optional()?;
    serde_json::from_str(json.as_deref().unwrap_or("{}")).map_err(damaged)
}

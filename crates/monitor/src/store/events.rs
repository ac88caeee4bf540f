//! The latest events, and the fabric that the next ones are found against.

use checks::FabricPort;
use model::fabric::{Node, Port};
use model::{Fabric, Guid, PortNum};
use rusqlite::{Connection, OptionalExtension, Row, params};

use super::{Result, Store, damaged, guid, signed, time};
use crate::Event;

pub const MAX_STORED: usize = 100_000;

#[derive(Debug, Clone, Copy)]
pub enum About {
    Anything,
    Node(Guid),
    Port(FabricPort),
}

pub fn save(database: &Connection, events: &[Event]) -> Result<()> {
    let mut add = database.prepare_cached("INSERT INTO events VALUES (NULL,?,?,?,?,?,?,?,?)")?;
    for event in events {
        add.execute(params![
            event.at.as_millisecond(),
            <&str>::from(event.kind),
            event.subject,
            event.summary,
            event.guid.map(signed),
            event.port.map(|port| port.0),
            event.peer_guid.map(signed),
            event.peer_port.map(|port| port.0),
        ])?;
    }
    database
        .execute("DELETE FROM events WHERE id <= (SELECT max(id) FROM events) - ?", [MAX_STORED])?;
    Ok(())
}

impl Store {
    /// The newest first.
    pub fn events(&self, about: About, limit: usize) -> Result<Vec<Event>> {
        let (node, port) = match about {
            About::Anything => (None, None),
            About::Node(guid) => (Some(signed(guid)), None),
            About::Port(port) => (Some(signed(port.guid)), Some(port.port.0)),
        };
        let mut query = self.database.prepare_cached(
            "SELECT * FROM events
             WHERE ?1 IS NULL OR (guid = ?1 AND (?2 IS NULL OR port = ?2))
                              OR (peer_guid = ?1 AND (?2 IS NULL OR peer_port = ?2))
             ORDER BY id DESC LIMIT ?3",
        )?;
        query.query_and_then(params![node, port, limit], event)?.collect()
    }
}

fn event(row: &Row) -> Result<Event> {
    Ok(Event {
        at: time(row.get("at")?)?,
        kind: row.get::<_, String>("kind")?.parse().map_err(damaged)?,
        subject: row.get("subject")?,
        summary: row.get("summary")?,
        guid: row.get::<_, Option<_>>("guid")?.map(guid),
        port: row.get::<_, Option<_>>("port")?.map(PortNum),
        peer_guid: row.get::<_, Option<_>>("peer_guid")?.map(guid),
        peer_port: row.get::<_, Option<_>>("peer_port")?.map(PortNum),
    })
}

/// Only what events are made from is kept.
pub fn save_topology(database: &Connection, fabric: &Fabric) -> Result<()> {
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
    let outline = Fabric { nodes: fabric.nodes.iter().map(node).collect(), ..Fabric::default() };
    let json = serde_json::to_string(&outline).map_err(damaged)?;
    database.execute("REPLACE INTO topology VALUES (1, ?)", [json])?;
    Ok(())
}

pub fn load_topology(database: &Connection) -> Result<Fabric> {
    let json: Option<String> =
        database.query_row("SELECT fabric FROM topology", [], |row| row.get(0)).optional()?;
    let fabric: Fabric = serde_json::from_str(json.as_deref().unwrap_or("{}")).map_err(damaged)?;
    match fabric.is_consistent() {
        true => Ok(fabric),
        false => Err(damaged("a cable leads to a port that is not listed")),
    }
}

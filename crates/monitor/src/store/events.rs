//! The latest events.

use checks::FabricPort;
use itertools::Itertools;
use model::{Guid, PortNum, Text};
use rusqlite::{Connection, Row, params};
use schema::api::Events;

use super::{Result, Store, damaged, guid, later_column, signed, time};
use crate::events::Incident;
use crate::{Event, EventFilter};

pub const MAX_STORED: usize = 100_000;

#[derive(Debug, Clone, Copy)]
pub enum About {
    Anything,
    Node(Guid),
    Port(FabricPort),
}

pub fn save(database: &Connection, incidents: &[Incident]) -> Result<()> {
    let mut insert =
        database.prepare_cached("INSERT INTO events VALUES (NULL,?,?,?,?,?,?,?,?,?,?,?,?)")?;
    let mut add = |event: &Event, cause: Option<i64>| {
        insert.insert(params![
            event.at.as_millisecond(),
            <&str>::from(event.kind),
            event.subject,
            event.summary,
            event.guid.map(signed),
            event.port.map(|port| port.0),
            event.peer_guid.map(signed),
            event.peer_port.map(|port| port.0),
            event.host.as_deref(),
            event.finding.as_deref(),
            cause,
            event.headline.as_deref(),
        ])
    };
    for Incident { cause, effects } in incidents {
        let cause = add(cause, None)?;
        for effect in effects.iter().take(MAX_STORED / 2) {
            add(effect, Some(cause))?;
        }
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

    /// Folded, an event is given if the filter takes it or any that it stands for.
    pub fn search_events(&self, filter: &EventFilter) -> Result<Events> {
        let mut query = self.database.prepare_cached(
            "SELECT * FROM events WHERE id < ? AND at >= ? AND at <= ? ORDER BY id DESC",
        )?;
        let bounds = [
            filter.before.and_then(|id| id.try_into().ok()).unwrap_or(i64::MAX),
            filter.since.map_or(i64::MIN, |at| at.as_millisecond()),
            filter.until.map_or(i64::MAX, |at| at.as_millisecond()),
        ];
        let (mut events, mut effects) = (Vec::<Event>::new(), Vec::<Event>::new());
        for event in query.query_and_then(bounds, event)? {
            let mut event = event?;
            if filter.is_folded && event.caused_by.is_some() {
                effects.push(event);
                continue;
            }
            let effects = std::mem::take(&mut effects);
            let all = || [&event].into_iter().chain(effects.iter().rev());
            if !all().any(|event| filter.takes(event)) {
                continue;
            } else if events.len() == filter.limit {
                return Ok(Events { next: events.last().map(|last| last.id), events });
            } else if filter.is_folded {
                event.hosts = all().filter_map(|event| event.host.clone()).unique().collect();
                event.consequences = effects.len();
            }
            events.push(event);
        }
        Ok(Events { events, next: None })
    }
}

fn event(row: &Row) -> Result<Event> {
    let text = |name| later_column::<String>(row, name).map(|text| text.map(Text::from));
    let kind = row.get::<_, String>("kind")?.parse().map_err(damaged)?;
    Ok(Event {
        id: row.get("id")?,
        host: text("host")?,
        finding: text("finding")?,
        caused_by: later_column(row, "caused_by")?,
        headline: text("headline")?,
        guid: row.get::<_, Option<_>>("guid")?.map(guid),
        port: row.get::<_, Option<_>>("port")?.map(PortNum),
        peer_guid: row.get::<_, Option<_>>("peer_guid")?.map(guid),
        peer_port: row.get::<_, Option<_>>("peer_port")?.map(PortNum),
        ..Event::new(time(row.get("at")?)?, kind, row.get("subject")?, row.get("summary")?)
    })
}

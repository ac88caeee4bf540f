//! `/history` and `/events`, from the store.

use checks::fabric::fabric_port;
use jiff::Zoned;
use model::fabric::SelectError;
use model::time::parse_past;
use schema::api::{EndHistory, History};
use serde::Deserialize;

use super::{Answer, Json, Refusal, limited, links};
use crate::{About, EventFilter, EventKind, Handle, link_id, ordered_ends};

const EVENTS_OF_A_LINK: usize = 100;

pub fn of_link(daemon: &Handle, query: links::One) -> Answer {
    let view = daemon.view();
    let link = view.fabric().link(view.find_port(&query.port)?);
    let mut ends = Vec::new();
    for (end, port) in ordered_ends(&link).filter_map(|end| Some((end, fabric_port(end)?))) {
        ends.push(EndHistory {
            name: end.into(),
            points: daemon.history(port)?,
            bursts: daemon.bursts(port)?,
        });
    }
    // The switch's end stays while hosts are moved and replaced.
    let events =
        fabric_port(link.switch_end()).map(|it| daemon.events(About::Port(it), EVENTS_OF_A_LINK));
    Ok(Json::of(History {
        id: link_id(&link),
        ends,
        events: events.transpose()?.unwrap_or_default(),
    }))
}

#[derive(Deserialize)]
pub struct EventQuery {
    node: Option<String>,
    port: Option<String>,
    since: Option<String>,
    until: Option<String>,
    kind: Option<String>,
    before: Option<u64>,
    #[serde(default)]
    fold: bool,
    limit: Option<usize>,
}

pub fn events(daemon: &Handle, query: EventQuery) -> Answer {
    let (view, now) = (daemon.view(), Zoned::now());
    let time = |text: Option<String>| {
        text.map(|text| parse_past(&text, &now))
            .transpose()
            .map_err(|it| Refusal::bad(it.to_string()))
    };
    let mut filter = EventFilter::new(limited(query.limit, 100)?);
    (filter.since, filter.until) = (time(query.since)?, time(query.until)?);
    (filter.before, filter.is_folded) = (query.before, query.fold);
    let kinds = query.kind.iter().flat_map(|kinds| kinds.split(',')).map(EventKind::parse);
    filter.kinds = kinds.collect::<Result<_, _>>().map_err(Refusal::bad)?;
    // `port` may leave out the number of an adapter's only port.
    let port = query.port.map(|wanted| {
        match view.find_port(&wanted).map(|id| view.fabric().end(id).key()) {
            Ok(Some(key)) => Ok(format!("{}:{}", key.guid, key.port)),
            Err(
                error @ (SelectError::Ambiguous { .. }
                | SelectError::WhichPort { .. }
                | SelectError::NoPort { .. }),
            ) => Err(error),
            _ => Ok(wanted),
        }
    });
    if let Some(wanted) = port.transpose()?.or(query.node) {
        filter.add_node(&wanted, view.fabric())?;
    }
    let found = daemon.search_events(&filter)?;
    filter.check_found(&found.events)?;
    Ok(Json::of(found))
}

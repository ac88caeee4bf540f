//! `/history` and `/events`, from the store.

use checks::FabricPort;
use checks::fabric::fabric_port;
use schema::api::{EndHistory, Events, History};
use serde::Deserialize;

use super::{Answer, Json, Refusal, limited, links};
use crate::{About, Handle, View, link_id, ordered_ends};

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
    limit: Option<usize>,
}

pub fn events(daemon: &Handle, query: EventQuery) -> Answer {
    let (about, limit) = (about(&daemon.view(), &query)?, limited(query.limit, 100)?);
    let events = daemon.events(about, limit)?;
    Ok(Json::of(Events { events }))
}

/// A whole GUID is taken as it is, since its node may have left.
fn about(view: &View, query: &EventQuery) -> Result<About, Refusal> {
    let guid = |text: &str| text.parse().ok().filter(|_| text.len() >= 16);
    let unknown = || Refusal::not_found("that node has no GUID");
    match (&query.port, &query.node) {
        (Some(wanted), _) => {
            let written = wanted.rsplit_once(':').and_then(|(node, port)| {
                Some(FabricPort { guid: guid(node)?, port: port.parse().ok()? })
            });
            let found =
                || fabric_port(view.fabric().end(view.find_port(wanted)?)).ok_or_else(unknown);
            written.map_or_else(found, Ok).map(About::Port)
        }
        (None, Some(wanted)) => {
            let found = || view.fabric()[view.find_node(wanted)?].guid.ok_or_else(unknown);
            guid(wanted).map_or_else(found, Ok).map(About::Node)
        }
        (None, None) => Ok(About::Anything),
    }
}

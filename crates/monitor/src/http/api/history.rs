//! `/history` and `/events`, from the store.

use checks::fabric::fabric_port;
use model::Gbps;
use model::fabric::End;
use schema::api::{EndHistory, History, Point};

use super::{Answer, Json, Refusal, limited, links};
use crate::{About, EventQuery, EventQueryError, Handle, link_id, ordered_ends};

const EVENTS_OF_A_LINK: usize = 100;

pub fn of_link(daemon: &Handle, query: links::One) -> Answer {
    let view = daemon.view();
    let link = view.fabric().link(view.find_port(&query.port)?);
    let mut ends = Vec::new();
    for (end, port) in ordered_ends(&link).filter_map(|end| Some((end, fabric_port(end)?))) {
        ends.push(EndHistory {
            name: end.into(),
            points: possible(daemon.history(port)?, end),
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

/// Drops rates that the port cannot have had, as after its counters were replaced. The time of a
/// reading is a little uncertain, so a rate just above the port's is taken as that.
fn possible(mut points: Vec<Point>, end: End) -> Vec<Point> {
    let best = end.port.supported.and_then(fabric::change::best).into_iter().chain(end.port.rate());
    let Some(most) = best.map(|rate| rate.data()).reduce(Gbps::max) else { return points };
    for rate in points.iter_mut().flat_map(|it| [&mut it.transmit_gbps, &mut it.receive_gbps]) {
        *rate = rate.filter(|rate| *rate <= most * 1.25).map(|rate| rate.min(most));
    }
    points
}

pub fn events(daemon: &Handle, query: EventQuery) -> Answer {
    limited(query.limit, 0)?;
    Ok(Json::of(query.answer(daemon)?))
}

impl From<EventQueryError> for Refusal {
    fn from(error: EventQueryError) -> Self {
        match error {
            EventQueryError::Bad(why) => Self::bad(why),
            EventQueryError::Select(error) => error.into(),
            EventQueryError::Store(error) => error.into(),
        }
    }
}

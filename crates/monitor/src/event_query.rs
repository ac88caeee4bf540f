//! A request for events, as the API and the page take it.

use jiff::Zoned;
use model::fabric::SelectError;
use model::time::parse_past;
use serde::Deserialize;

use crate::{EventFilter, EventKind, Events, Handle, StoreError};

const USUAL_LIMIT: usize = 100;

#[derive(Default, Deserialize)]
pub struct EventQuery {
    pub node: Option<String>,
    pub port: Option<String>,
    pub since: Option<String>,
    pub until: Option<String>,
    pub kind: Option<String>,
    pub before: Option<u64>,
    #[serde(default)]
    pub fold: bool,
    pub limit: Option<usize>,
}

#[derive(Debug, thiserror::Error)]
pub enum EventQueryError {
    #[error("{0}")]
    Bad(String),
    #[error(transparent)]
    Select(#[from] SelectError),
    #[error("cannot read the events: {0}")]
    Store(#[from] StoreError),
}

impl EventQuery {
    pub fn answer(self, daemon: &Handle) -> Result<Events, EventQueryError> {
        let (view, now) = (daemon.view(), Zoned::now());
        let time = |text: Option<String>| {
            let parsed = text.map(|text| parse_past(&text, &now)).transpose();
            parsed.map_err(|error| EventQueryError::Bad(error.to_string()))
        };
        let mut filter = EventFilter::new(self.limit.unwrap_or(USUAL_LIMIT));
        (filter.since, filter.until) = (time(self.since)?, time(self.until)?);
        (filter.before, filter.is_folded) = (self.before, self.fold);
        let kinds = self.kind.iter().flat_map(|kinds| kinds.split(',')).map(EventKind::parse);
        filter.kinds = kinds.collect::<Result<_, _>>().map_err(EventQueryError::Bad)?;
        // `port` may leave out the number of an adapter's only port.
        let port = self.port.map(|wanted| {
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
        if let Some(wanted) = port.transpose()?.or(self.node) {
            filter.add_node(&wanted, view.fabric())?;
        }
        let found = daemon.search_events(&filter)?;
        filter.check_found(&found.events)?;
        Ok(found)
    }
}

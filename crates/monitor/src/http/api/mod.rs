//! `/api/v1/`: JSON for the web page, for `top` and for scripts. docs/serve.md describes it.

mod findings;
mod history;
mod links;
mod map;
mod nodes;
mod shapes;
mod status;

use axum::Router;
use axum::body::Bytes;
use axum::extract::{FromRequestParts, Query};
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::http::request::Parts;
use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, get};
use model::fabric::{NodeId, PortId, SelectError};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;
use tokio::sync::Semaphore;

use crate::{Handle, StoreError, View};

/// The version of the JSON. Fields are added, and never changed or removed.
const FORMAT: u32 = 1;
const MOST_ITEMS: usize = 1000;

/// Each kind of work waits its turn apart, so that none can take every thread, and a sweep never
/// has more than one query before it at the store.
static IN_MEMORY: Semaphore = Semaphore::const_new(2);
static AT_THE_STORE: Semaphore = Semaphore::const_new(1);

pub fn router() -> Router<Handle> {
    Router::new()
        .route("/status", get(status::answer))
        .route("/findings", worked(&IN_MEMORY, findings::list))
        .route("/map", worked(&IN_MEMORY, map::answer))
        .route("/nodes", worked(&IN_MEMORY, nodes::search))
        .route("/node", worked(&IN_MEMORY, nodes::one))
        .route("/links", worked(&IN_MEMORY, links::ranked))
        .route("/link", worked(&IN_MEMORY, links::one))
        .route("/history", worked(&AT_THE_STORE, history::of_link))
        .route("/events", worked(&AT_THE_STORE, history::events))
        .fallback(async |uri: Uri| Refusal::not_found(format!("there is no route {}", uri.path())))
}

/// Runs `work` off the thread that serves the connections.
fn worked<Q: DeserializeOwned + Send + 'static>(
    turns: &'static Semaphore,
    work: fn(&Handle, Q) -> Answer,
) -> MethodRouter<Handle> {
    get(move |axum::extract::State(daemon), Asked(query)| async move {
        let turn = turns.acquire().await;
        let answer = tokio::task::spawn_blocking(move || (work(&daemon, query), turn).0).await;
        answer.map_err(|error| Refusal(StatusCode::INTERNAL_SERVER_ERROR, error.to_string()))?
    })
}

/// The query string, refused in JSON like everything else.
struct Asked<Q>(Q);

impl<Q: DeserializeOwned> FromRequestParts<Handle> for Asked<Q> {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, _: &Handle) -> Result<Self, Refusal> {
        let query = Query::try_from_uri(&parts.uri).map_err(|no| Refusal::bad(no.body_text()))?;
        Ok(Self(query.0))
    }
}

type Answer = Result<Json, Refusal>;

#[derive(Clone)]
struct Json(Bytes);

impl Json {
    fn of(fields: impl Serialize) -> Self {
        #[derive(Serialize)]
        struct Versioned<T> {
            format: u32,
            #[serde(flatten)]
            fields: T,
        }
        let json = serde_json::to_vec(&Versioned { format: FORMAT, fields });
        Self(json.expect("answers are objects with text for keys").into())
    }
}

impl IntoResponse for Json {
    fn into_response(self) -> Response {
        ([(CONTENT_TYPE, "application/json"), (CACHE_CONTROL, "no-store")], self.0).into_response()
    }
}

struct Refusal(StatusCode, String);

impl Refusal {
    fn bad(why: impl Into<String>) -> Self {
        Self(StatusCode::BAD_REQUEST, why.into())
    }

    fn not_found(why: impl Into<String>) -> Self {
        Self(StatusCode::NOT_FOUND, why.into())
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.0, Json::of(json!({ "error": self.1 }))).into_response()
    }
}

impl From<SelectError> for Refusal {
    fn from(error: SelectError) -> Self {
        match error {
            SelectError::Ambiguous { .. } => Self::bad(error.to_string()),
            _ => Self::not_found(error.to_string()),
        }
    }
}

impl From<StoreError> for Refusal {
    fn from(error: StoreError) -> Self {
        Self(StatusCode::INTERNAL_SERVER_ERROR, format!("cannot read the history: {error}"))
    }
}

fn limited(asked: Option<usize>, usual: usize) -> Result<usize, Refusal> {
    match asked.unwrap_or(usual) {
        limit @ ..=MOST_ITEMS => Ok(limit),
        _ => Err(Refusal::bad(format!("limit can be {MOST_ITEMS} at most"))),
    }
}

/// The node that a GUID, a name or a LID means.
fn node(view: &View, wanted: &str) -> Result<NodeId, Refusal> {
    let by_guid = wanted.parse().ok().and_then(|guid| view.topology.node(guid));
    by_guid.map_or_else(|| Ok(view.fabric().select_one(wanted)?.0), Ok)
}

/// The port that `NODE:PORT` means, or `NODE` alone if that has only one.
fn port(view: &View, wanted: &str) -> Result<PortId, Refusal> {
    let by_guid = wanted.rsplit_once(':').and_then(|(guid, port)| {
        view.topology
            .port(checks::FabricPort { guid: guid.parse().ok()?, port: port.parse().ok()? })
    });
    if let Some(id) = by_guid {
        return Ok(id);
    }
    let (node, port) = view.fabric().select_one(wanted)?;
    match (port, &view.fabric()[node].ports[..]) {
        (Some(port), _) => Ok(PortId { node, port }),
        (None, [only]) => Ok(PortId { node, port: only.number }),
        _ => Err(Refusal::bad(format!("{wanted:?} has several ports; write NODE:PORT"))),
    }
}

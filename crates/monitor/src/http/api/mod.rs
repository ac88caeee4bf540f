//! `/api/v1/`: JSON for `top` and for scripts. docs/api.md describes it.

mod findings;
mod history;
mod links;
mod nodes;
mod path;
mod shapes;
mod status;

use axum::Router;
use axum::body::Bytes;
use axum::extract::{FromRequestParts, Query, State};
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::http::request::Parts;
use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, get};
use model::fabric::SelectError;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::in_turn;
use crate::{Handle, StoreError};

const MAX_ITEMS: usize = 1000;

pub fn router() -> Router<Handle> {
    Router::new()
        .route("/status", get(status::answer))
        .route("/sm", get(status::of_manager))
        .route("/findings", worked(findings::list))
        .route("/path", get(path::answer))
        .route("/nodes", worked(nodes::search))
        .route("/node", worked(nodes::one))
        .route("/links", worked(links::ranked))
        .route("/link", worked(links::one))
        .route("/history", worked(history::of_link))
        .route("/events", worked(history::events))
        .fallback(async |uri: Uri| Refusal::not_found(format!("there is no route {}", uri.path())))
}

fn worked<Q: DeserializeOwned + Send + 'static>(
    work: fn(&Handle, Q) -> Answer,
) -> MethodRouter<Handle> {
    get(move |State(daemon), Asked(query)| in_turn(move || work(&daemon, query)))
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
        let json = serde_json::to_vec(&schema::Versioned::new(fields));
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
        (self.0, Json::of(schema::api::Error { error: self.1 })).into_response()
    }
}

impl From<SelectError> for Refusal {
    fn from(error: SelectError) -> Self {
        match error {
            SelectError::NoNode(_) | SelectError::NoPort { .. } => {
                Self::not_found(error.to_string())
            }
            _ => Self::bad(error.to_string()),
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
        limit @ ..=MAX_ITEMS => Ok(limit),
        _ => Err(Refusal::bad(format!("limit can be {MAX_ITEMS} at most"))),
    }
}

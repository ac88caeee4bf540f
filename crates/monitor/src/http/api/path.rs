//! `/path`.

use axum::extract::State;
use axum::http::StatusCode;
use fabric::TraceError;
use serde::Deserialize;

use super::{Answer, Asked, Json, Refusal};
use crate::{Handle, PathError};

#[derive(Deserialize)]
pub struct Ends {
    from: String,
    to: String,
}

pub async fn answer(State(daemon): State<Handle>, Asked(ends): Asked<Ends>) -> Answer {
    let path = daemon.path(&ends.from, &ends.to).await?;
    Ok(Json::of(path.json(daemon.status().simulated)))
}

impl From<PathError> for Refusal {
    fn from(error: PathError) -> Self {
        let status = match error {
            PathError::TooOften => StatusCode::TOO_MANY_REQUESTS,
            PathError::NoSubnet | PathError::Trace(TraceError::Ends(_)) => StatusCode::BAD_REQUEST,
            PathError::Trace(_) | PathError::Stopped(_) => StatusCode::SERVICE_UNAVAILABLE,
        };
        Self(status, error.to_string())
    }
}

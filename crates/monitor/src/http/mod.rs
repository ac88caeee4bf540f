//! Read-only HTTP: `/metrics`, `/healthz` and `/api/v1/`.

mod api;
mod hosts;
mod metrics;
mod server;

use axum::Router;
use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::get;

use crate::Handle;

pub use crate::blocking::in_turn;
pub use hosts::{HostName, only_for};
pub use server::serve;

/// It has no fallback and leaves `/` free, so that other routes can be merged in.
pub fn router(daemon: Handle) -> Router {
    Router::new()
        .route("/metrics", get(metrics::answer))
        .route("/healthz", get(health))
        .nest("/api/v1", api::router())
        .with_state(daemon)
}

/// A daemon that cannot save is still serving, and a restart would lose totals: that is no 503.
async fn health(State(daemon): State<Handle>) -> (StatusCode, String) {
    let status = daemon.status();
    match (status.problem(daemon.view().settings.perfmgr.sweep_time), status.save_error) {
        (Some(problem), _) => (StatusCode::SERVICE_UNAVAILABLE, format!("{problem}\n")),
        (None, Some(error)) => (StatusCode::OK, format!("ok, but not saving: {error}\n")),
        (None, None) => (StatusCode::OK, "ok\n".into()),
    }
}

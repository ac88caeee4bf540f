//! Read-only HTTP: `/metrics`, `/healthz` and `/api/v1/`.

mod api;
mod metrics;
mod server;

use axum::Router;
use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::get;
use tokio::sync::Semaphore;

use crate::Handle;

pub use server::serve;

/// It has no fallback and leaves `/` free, so that other routes can be merged in.
pub fn router(daemon: Handle) -> Router {
    Router::new()
        .route("/metrics", get(metrics::answer))
        .route("/healthz", get(health))
        .nest("/api/v1", api::router())
        .with_state(daemon)
}

/// Runs `work` off the thread that serves the connections, and never more than two at once, so that
/// readers cannot take every processor from the sweeps.
pub async fn in_turn<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    static TURNS: Semaphore = Semaphore::const_new(2);
    let turn = TURNS.acquire().await;
    // The turn ends with the work, even if the client has gone by then.
    let done = tokio::task::spawn_blocking(move || (work(), turn).0).await;
    done.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
}

/// A daemon that cannot save is still serving, and a restart would lose totals: that is no 503.
async fn health(State(daemon): State<Handle>) -> (StatusCode, String) {
    let status = daemon.status();
    match (status.complaint(daemon.view().settings.perfmgr.sweep_time), status.save_error) {
        (Some(complaint), _) => (StatusCode::SERVICE_UNAVAILABLE, format!("{complaint}\n")),
        (None, Some(error)) => (StatusCode::OK, format!("ok, but not saving: {error}\n")),
        (None, None) => (StatusCode::OK, "ok\n".into()),
    }
}

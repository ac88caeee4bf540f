//! Long work for readers.

use tokio::sync::Semaphore;

/// Runs `work` off the thread that serves the connections, and never more than two at once, so that
/// readers cannot take every processor from the sweeps.
pub async fn in_turn<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    static TURNS: Semaphore = Semaphore::const_new(2);
    let turn = TURNS.acquire().await;
    // The turn ends with the work, even if the client has gone by then.
    let done = tokio::task::spawn_blocking(move || (work(), turn).0).await;
    done.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
}

//! Accepts connections, and keeps slow, idle and oversized ones from costing the others.

use std::collections::VecDeque;
use std::pin::pin;
use std::time::Duration;

use axum::Router;
use axum::http::{HeaderValue, header};
use axum::middleware::map_response;
use axum::response::Response;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};

/// Past this many, the oldest is closed. It leaves room under the usual limit of 1,024 files.
const MAX_CONNECTIONS: usize = 512;
const MAX_REQUEST_BYTES: usize = 16 << 10;
/// For the head of a request, and so also for an idle connection.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);
/// A connection takes requests for this long, and then has as long again to read its last answer.
const TIME_TO_LIVE: Duration = Duration::from_secs(120);

pub async fn serve(listener: TcpListener, router: Router) {
    let router = router.layer(map_response(add_nosniff));
    let mut connections: VecDeque<JoinHandle<()>> = VecDeque::new();
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            // Out of files, which lasts only until some connection ends.
            sleep(Duration::from_millis(50)).await;
            continue;
        };
        connections.retain(|connection| !connection.is_finished());
        if connections.len() >= MAX_CONNECTIONS {
            connections.pop_front().inspect(JoinHandle::abort);
        }
        connections.push_back(tokio::spawn(serve_connection(stream, router.clone())));
        // Lets the one that was closed give its file back.
        tokio::task::yield_now().await;
    }
}

/// How a connection ends is its client's business, so no error is reported.
async fn serve_connection(stream: TcpStream, router: Router) {
    let _ = stream.set_nodelay(true);
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(REQUEST_TIMEOUT)
        .max_buf_size(MAX_REQUEST_BYTES)
        .half_close(true)
        .serve_connection(TokioIo::new(stream), TowerToHyperService::new(router));
    let mut connection = pin!(connection);
    if timeout(TIME_TO_LIVE, connection.as_mut()).await.is_err() {
        connection.as_mut().graceful_shutdown();
        let _ = timeout(TIME_TO_LIVE, connection).await;
    }
}

/// Answers hold node descriptions, which a browser must not take for a page.
async fn add_nosniff(mut response: Response) -> Response {
    let nosniff = HeaderValue::from_static("nosniff");
    response.headers_mut().insert(header::X_CONTENT_TYPE_OPTIONS, nosniff);
    response
}

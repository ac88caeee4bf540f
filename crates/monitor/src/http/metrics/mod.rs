//! `/metrics`, in Prometheus's text format.
//!
//! The largest fabrics give over 100 MB, so it is written piece by piece as the client reads. Each
//! piece comes from the newest view and goes on from a GUID: a slow client holds no view in memory,
//! and still gets every series once.

mod daemon;
mod manager;
mod names;
mod physical;
mod ports;

use std::convert::Infallible;
use std::io::Write;

use axum::body::Body;
use axum::extract::State;
use axum::http::HeaderMap;
use axum::http::header::{ACCEPT_ENCODING, CONTENT_ENCODING, CONTENT_TYPE, VARY};
use axum::response::IntoResponse;
use flate2::Compression;
use flate2::write::GzEncoder;
use futures_util::StreamExt;
use itertools::Either;
use model::Guid;
use render::prometheus::{Labels, Lines};

use crate::Handle;
use ports::Family;

const PIECE: usize = 64 << 10;

pub async fn answer(State(daemon): State<Handle>, headers: HeaderMap) -> impl IntoResponse {
    let mut first = Lines::default();
    daemon::write(&mut first, &daemon.status(), &daemon.view());
    if let Some(manager) = &daemon.manager {
        manager::write(&mut first, &manager.status());
    }
    physical::write(&mut first, &daemon.view());
    let scrape = Scrape { daemon, families: Family::all(), from: Guid(0), is_headed: false };
    let pieces = std::iter::once(first.0).chain(scrape).map(String::into_bytes);
    let is_gzip = accepts_gzip(&headers);
    let pieces = if is_gzip { Either::Left(gzipped(pieces)) } else { Either::Right(pieces) };
    let taking_turns = futures_util::stream::iter(pieces).then(|piece| async {
        tokio::task::yield_now().await;
        Ok::<_, Infallible>(piece)
    });
    let kind =
        [(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8"), (VARY, "accept-encoding")];
    (kind, is_gzip.then_some([(CONTENT_ENCODING, "gzip")]), Body::from_stream(taking_turns))
}

fn accepts_gzip(headers: &HeaderMap) -> bool {
    let values = headers.get_all(ACCEPT_ENCODING).iter().filter_map(|value| value.to_str().ok());
    values.flat_map(|value| value.split(',')).any(|coding| {
        let (name, weight) = coding.split_once(';').unwrap_or((coding, ""));
        let weight = weight.split_once('=').and_then(|(_, it)| it.trim().parse::<f32>().ok());
        name.trim().eq_ignore_ascii_case("gzip") && weight != Some(0.0)
    })
}

fn gzipped(mut pieces: impl Iterator<Item = Vec<u8>>) -> impl Iterator<Item = Vec<u8>> {
    let mut encoder = Some(GzEncoder::new(Vec::new(), Compression::fast()));
    std::iter::from_fn(move || match pieces.next() {
        Some(piece) => {
            let encoder = encoder.as_mut()?;
            encoder.write_all(&piece).expect("a Vec takes any bytes");
            Some(std::mem::take(encoder.get_mut()))
        }
        None => encoder.take()?.finish().ok(),
    })
}

struct Scrape {
    daemon: Handle,
    /// Those still to be written, the next one last.
    families: Vec<Family>,
    /// Where that one goes on.
    from: Guid,
    is_headed: bool,
}

impl Iterator for Scrape {
    type Item = String;

    fn next(&mut self) -> Option<String> {
        let view = self.daemon.view();
        let mut lines = Lines(String::with_capacity(PIECE + PIECE / 4));
        while let Some(family) = self.families.last() {
            for (guid, node) in view.topology.nodes_from(self.from) {
                let start = lines.0.len();
                if start >= PIECE {
                    self.from = guid;
                    return Some(lines.0);
                }
                family.write(&mut lines, &view, guid, node);
                if !self.is_headed && lines.0.len() > start {
                    lines.0.insert_str(start, &family.heading);
                    self.is_headed = true;
                }
            }
            self.families.pop();
            (self.from, self.is_headed) = (Guid(0), false);
        }
        (!lines.0.is_empty()).then_some(lines.0)
    }
}

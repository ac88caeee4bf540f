//! `/metrics`, in Prometheus's text format.
//!
//! The largest fabrics give over 100 MB, so it is written piece by piece as the client reads. Each
//! piece comes from the newest view and goes on from a GUID: a slow client holds no view in memory,
//! and still gets every series once.

mod daemon;
mod names;
mod ports;

use std::convert::Infallible;
use std::fmt::{self, Display, Write};

use axum::body::Body;
use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use futures_util::StreamExt;
use model::Guid;

use crate::Handle;
use ports::Family;

const PIECE: usize = 64 << 10;

pub async fn answer(State(daemon): State<Handle>) -> impl IntoResponse {
    let mut first = Lines::default();
    daemon::write(&mut first, &daemon.status(), &daemon.view());
    let scrape = Scrape { daemon, families: Family::all(), from: Guid(0), is_headed: false };
    let pieces = futures_util::stream::iter(std::iter::once(first.0).chain(scrape));
    let taking_turns = pieces.then(|piece| async {
        tokio::task::yield_now().await;
        Ok::<_, Infallible>(piece)
    });
    ([(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], Body::from_stream(taking_turns))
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

type Labels<'a> = &'a [(&'a str, &'a dyn Display)];

#[derive(Default)]
struct Lines(String);

impl Lines {
    fn heading(&mut self, name: &str, help: &str) {
        let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
        self.push(format_args!("# HELP {name} {help}\n# TYPE {name} {kind}\n"));
    }

    fn sample(&mut self, name: &str, labels: Labels, value: impl Display) {
        self.0.push_str(name);
        for (place, (label, text)) in labels.iter().enumerate() {
            self.0.extend([if place == 0 { "{" } else { "," }, label, "=\""]);
            write!(Escaped(&mut self.0), "{text}").expect("a String takes any text");
            self.0.push('"');
        }
        self.push(format_args!("{} {value}\n", if labels.is_empty() { "" } else { "}" }));
    }

    fn push(&mut self, text: fmt::Arguments) {
        self.0.write_fmt(text).expect("a String takes any text");
    }
}

/// Keeps a label's value inside its quotes.
struct Escaped<'a>(&'a mut String);

impl Write for Escaped<'_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        for character in text.chars() {
            match character {
                '\n' => self.0.push_str("\\n"),
                '"' | '\\' => self.0.extend(['\\', character]),
                _ => self.0.push(character),
            }
        }
        Ok(())
    }
}

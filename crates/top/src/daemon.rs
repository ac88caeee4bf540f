//! Asks a running `ibscope serve` for the fabric's links and findings.

use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use schema::api::{Error, History, LinkDetail, Links, Status};
use schema::finding::DaemonFindings;
use schema::{FORMAT, Versioned};
use serde::de::{DeserializeOwned, IgnoredAny};
use ureq::Agent;
use ureq::http::Uri;

pub const USUAL_ADDRESS: &str = "127.0.0.1:9315";
const USUAL_PORT: u16 = 9315;
const MAX_LINKS: &str = "200";
const LARGEST_ANSWER: u64 = 16 << 20;
const TIMEOUT: Duration = Duration::from_secs(5);

/// Parses `--daemon` into what goes before `/api/v1`.
pub fn address(text: &str) -> Result<String, &'static str> {
    const EXPECTED: &str = "expected HOST, HOST:PORT or an http:// address";
    let text = text.trim();
    let is_bare = !text.contains("://");
    let whole = if is_bare { format!("http://{text}") } else { text.to_owned() };
    let uri: Uri = whole.parse().map_err(|_| EXPECTED)?;
    let (host, authority) = uri.host().zip(uri.authority()).ok_or(EXPECTED)?;
    let port = match uri.port_u16() {
        Some(port) => port,
        None if *authority == *host => {
            if is_bare {
                USUAL_PORT
            } else {
                80
            }
        }
        None => return Err(EXPECTED),
    };
    if uri.scheme_str() != Some("http") || host.is_empty() {
        return Err(EXPECTED);
    }
    Ok(format!("http://{host}:{port}{}", uri.path().trim_end_matches('/')))
}

/// What the screen needs. The daemon filters, since it has far more links than are fetched.
#[derive(Clone, Default, PartialEq)]
pub struct Wanted {
    pub busiest: String,
    pub sickest: String,
    /// The id of the link that is open, which is followed even as it falls in the ranking.
    pub open: Option<String>,
}

#[derive(Clone)]
pub struct FabricReading {
    pub status: Status,
    pub findings: DaemonFindings,
    pub busiest: Links,
    pub sickest: Links,
    pub open: Option<OpenLink>,
    pub received: Instant,
    wanted: Wanted,
}

impl FabricReading {
    pub fn swept_at(&self) -> Option<jiff::Timestamp> {
        self.status.last_sweep.map(|sweep| sweep.at)
    }
}

#[derive(Clone)]
pub struct OpenLink {
    pub detail: LinkDetail,
    pub history: Option<History>,
}

pub struct Client {
    agent: Agent,
    address: String,
}

impl Client {
    pub fn new(address: String) -> Self {
        // A cluster's http_proxy is for the world outside, which the daemon is not in.
        let config =
            Agent::config_builder().proxy(None).max_redirects(0).http_status_as_error(false);
        Self { agent: config.timeout_global(Some(TIMEOUT)).build().into(), address }
    }

    /// A reading at once, after each `interval`, and whenever something else is wanted.
    pub fn readings(
        self,
        interval: Duration,
        requests: Receiver<Wanted>,
    ) -> impl Iterator<Item = Result<FabricReading>> {
        let (mut wanted, mut last, mut wait) = (Wanted::default(), None, Duration::ZERO);
        std::iter::from_fn(move || {
            match requests.recv_timeout(std::mem::replace(&mut wait, interval)) {
                Ok(request) => wanted = requests.try_iter().last().unwrap_or(request),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return None,
            }
            let reading = self.read(&wanted, last.take());
            last = reading.as_ref().ok().cloned();
            Some(reading)
        })
    }

    /// Between two sweeps only the status is asked for, which costs the daemon nothing.
    fn read(&self, wanted: &Wanted, last: Option<FabricReading>) -> Result<FabricReading> {
        let (status, received) = (self.get::<Status>("status", &[])?, Instant::now());
        let is_current = |last: &FabricReading| {
            last.swept_at() == status.last_sweep.map(|sweep| sweep.at) && last.wanted == *wanted
        };
        if let Some(last) = last.filter(is_current) {
            return Ok(FabricReading { status, received, ..last });
        }
        let links =
            |sort, nodes| self.get("links", &[("sort", sort), ("q", nodes), ("limit", MAX_LINKS)]);
        Ok(FabricReading {
            findings: self.get("findings", &[])?,
            busiest: links("busiest", &wanted.busiest)?,
            sickest: links("sickest", &wanted.sickest)?,
            open: wanted.open.as_ref().and_then(|id| self.link(id)),
            wanted: wanted.clone(),
            status,
            received,
        })
    }

    /// `None` if it has left the fabric.
    fn link(&self, id: &str) -> Option<OpenLink> {
        let detail = self.get("link", &[("port", id)]).ok()?;
        Some(OpenLink { detail, history: self.get("history", &[("port", id)]).ok() })
    }

    /// A route under `/api/v1/`.
    pub fn get<T: DeserializeOwned>(&self, route: &str, query: &[(&str, &str)]) -> Result<T> {
        let request = self.agent.get(format!("{}/api/v1/{route}", self.address));
        let answer = request.query_pairs(query.iter().copied()).call();
        let status = answer.as_ref().ok().map(|it| it.status()).filter(|it| !it.is_success());
        let body = answer
            .and_then(|mut it| it.body_mut().with_config().limit(LARGEST_ANSWER).read_to_vec());
        let body = body.map_err(|error| match error {
            ureq::Error::Io(error) if error.raw_os_error().is_some() => anyhow!("{}", error.kind()),
            ureq::Error::Io(error) => anyhow!("{error}"),
            ureq::Error::Timeout(_) => anyhow!("no answer in {} s", TIMEOUT.as_secs()),
            other => other.into(),
        })?;
        if let Some(status) = status {
            let why = serde_json::from_slice(&body).map(|Error { error }| format!(": {error}"));
            bail!("it answers with HTTP status {}{}", status.as_u16(), why.unwrap_or_default());
        }
        let Versioned::<IgnoredAny> { format, .. } =
            serde_json::from_slice(&body).context("it is no ibscope daemon")?;
        ensure!(format == FORMAT, "it answers in format {format}, which needs a newer ibscope");
        serde_json::from_slice(&body).context("its answer is not understood")
    }
}

#[cfg(test)]
mod tests {
    use super::address;

    #[test]
    fn an_address_is_taken_as_people_type_it() {
        for (typed, meant) in [
            ("head1", "http://head1:9315"),
            (" head1:80 ", "http://head1:80"),
            ("[::1]", "http://[::1]:9315"),
            ("http://127.0.0.1:9315/", "http://127.0.0.1:9315"),
            ("HTTP://head1/ibscope/#/links", "http://head1:80/ibscope"),
        ] {
            assert_eq!(address(typed).as_deref(), Ok(meant));
        }
        for typed in ["", ":9315", "https://head1", "head1:99999", "head1:port", "head 1"] {
            assert!(address(typed).is_err(), "{typed}");
        }
    }
}

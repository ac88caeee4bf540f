//! What other threads can ask of the thread that sweeps.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};

use fabric::TraceError;
use mad::Address;
use model::fabric::{SelectError, Traces};
use model::{Fabric, Lid};
use tokio::sync::oneshot;

use crate::inspection::Inspection;
use crate::{NotSaved, Settings, Source};

pub enum ConsoleRequest {
    /// Sweep now, even while sweeps are disabled.
    Sweep,
    Enable(bool),
    Configure(Box<dyn FnOnce(&mut Settings) + Send>),
    /// Take what these nodes and ports have lost as meant.
    Accept(Vec<String>, Sender<Result<String, SelectError>>),
    ZeroTotals,
    ForgetInactive,
    /// Those of these LIDs, or all.
    ForgetRedirections(Option<Vec<Lid>>),
    ListRedirections(Sender<BTreeMap<Lid, Address>>),
}

#[derive(Debug, thiserror::Error)]
#[error("the daemon is stopping")]
pub struct Stopped;

#[derive(Debug, thiserror::Error)]
pub enum RequestError {
    #[error(transparent)]
    Stopped(#[from] Stopped),
    #[error("{0}. The totals stay as they were")]
    NotSaved(NotSaved),
}

pub(crate) enum Message {
    /// The sender is told once the request has been carried out.
    ConsoleRequest(ConsoleRequest, Sender<Result<(), NotSaved>>),
    Trace(TraceRequest),
    Inspect(Inspection),
    Wake,
}

/// A trace causes MADs, so its rate is limited.
const MAX_PER_SECOND: usize = 5;

#[derive(Debug, thiserror::Error)]
pub enum PathError {
    #[error("the daemon traces {MAX_PER_SECOND} paths a second at most; ask again in a moment")]
    TooOften,
    #[error("`serve --local` sends no MAD, and so cannot read the switches' tables")]
    NoSubnet,
    #[error(transparent)]
    Trace(#[from] TraceError),
    #[error(transparent)]
    Stopped(#[from] Stopped),
}

/// When the latest traces were asked for.
#[derive(Default)]
pub(crate) struct RateLimiter(VecDeque<Instant>);

impl RateLimiter {
    pub fn admit(&mut self, now: Instant) -> Result<(), PathError> {
        self.0.retain(|asked| now.duration_since(*asked) < Duration::from_secs(1));
        (self.0.len() < MAX_PER_SECOND).then(|| self.0.push_back(now)).ok_or(PathError::TooOften)
    }
}

pub(crate) struct TraceRequest {
    pub fabric: Arc<Fabric>,
    pub ends: [String; 2],
    pub reply: oneshot::Sender<Option<Result<Traces, TraceError>>>,
}

impl TraceRequest {
    pub fn answer(self, source: &mut impl Source) {
        if !self.reply.is_closed() {
            let _ = self.reply.send(source.trace(&self.fabric, [&self.ends[0], &self.ends[1]]));
        }
    }
}

//! The way between two hosts, from forwarding tables that are read on demand.
//!
//! It is the only request that can cause MADs, so it is rationed.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use checks::fabric::path::PathReport;
use fabric::TraceError;
use model::fabric::PathTrace;
use model::{Fabric, PortCounters};
use tokio::sync::oneshot;

use crate::handle::Message;
use crate::http::in_turn;
use crate::store::lock;
use crate::{Handle, Source, Stopped, View};

const MAX_A_SECOND: usize = 5;

#[derive(Debug, thiserror::Error)]
pub enum PathError {
    #[error("the daemon traces {MAX_A_SECOND} paths a second at most; ask again in a moment")]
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
    fn spend(&mut self, now: Instant) -> Result<(), PathError> {
        self.0.retain(|asked| now.duration_since(*asked) < Duration::from_secs(1));
        (self.0.len() < MAX_A_SECOND).then(|| self.0.push_back(now)).ok_or(PathError::TooOften)
    }
}

pub(crate) struct Inquiry {
    fabric: Arc<Fabric>,
    ends: [String; 2],
    reply: oneshot::Sender<Option<Result<PathTrace, TraceError>>>,
}

impl Inquiry {
    pub fn answer(self, source: &mut impl Source) {
        if !self.reply.is_closed() {
            let _ = self.reply.send(source.trace(&self.fabric, &self.ends[0], &self.ends[1]));
        }
    }
}

impl Handle {
    /// The ends are as `ibscope path` takes them. It waits for any sweep that is under way.
    pub async fn path(&self, from: &str, to: &str) -> Result<PathReport, PathError> {
        lock(&self.traces).spend(Instant::now())?;
        let (fabric, (reply, trip)) = (self.view().topology.fabric.clone(), oneshot::channel());
        let inquiry = Inquiry { fabric: fabric.clone(), ends: [from.into(), to.into()], reply };
        self.messages.send(Message::Trace(inquiry)).map_err(|_| Stopped)?;
        let trip = trip.await.map_err(|_| Stopped)?.ok_or(PathError::NoSubnet)??;
        let daemon = self.clone();
        Ok(in_turn(move || report(Fabric::clone(&fabric), &trip, &daemon.view())).await)
    }
}

fn report(mut fabric: Fabric, trip: &PathTrace, view: &View) -> PathReport {
    for id in trip.ports() {
        let counters = view.account_of(fabric.end(id)).map(|account| {
            let rise =
                if account.has_recent_errors() { account.recent_errors() } else { account.rise };
            Box::new(PortCounters { totals: account.shown, rise })
        });
        fabric.port_mut(id).counters = counters;
    }
    PathReport::of(&fabric, &[], trip)
}

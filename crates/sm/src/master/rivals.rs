//! A master among other managers. It writes only while it is the one master.

use std::time::Duration;

use mad::wire::SmInfo;
use mad::{Query, RetryPolicy};
use model::fabric::{Problem, ProblemKind};
use schema::sm::State;

use super::{Ended, Master};
use crate::Mode;
use crate::peers::{self, Peer};
use crate::schedule::{Trigger, Work};

const BETWEEN_POLLS: Duration = Duration::from_secs(1);
/// A manager that was silent last time must not hold a repair up.
const ONE_TRY: RetryPolicy = RetryPolicy::waiting(&[1]);

pub fn problems(peers: &[Peer]) -> impl Iterator<Item = Problem> {
    peers.iter().filter(|peer| peer.is(State::Master)).map(|peer| Problem {
        port: peer.key,
        kind: ProblemKind::SecondMaster,
        evidence: format!("{} says that it is master too.", peer.name),
    })
}

impl Master {
    /// Before a sweep it asks the managers that it knows, and afterwards those that are new.
    pub(super) async fn check_rivals(&mut self, work: &Work, is_after: bool) -> Result<(), Ended> {
        let known = self.cx.shared().peers.clone();
        let mut peers = if is_after { Peer::all(&self.subnet) } else { known.clone() };
        let earlier = |peer: &Peer| known.iter().find(|known| known.guid == peer.guid);
        peers.iter_mut().for_each(|peer| peer.info = earlier(peer).and_then(|it| it.info));
        let retry = |peer: &Peer| match (earlier(peer), is_after) {
            (None, _) => Some(RetryPolicy::REPEAT),
            (Some(_), false) if peer.info.is_some() => Some(RetryPolicy::REPEAT),
            (Some(_), true) if work.contains(&Trigger::Port(peer.lid)) => Some(RetryPolicy::REPEAT),
            (Some(_), true) if peer.info.is_none() && work.contains(&Trigger::Light) => {
                Some(ONE_TRY)
            }
            _ => None,
        };
        peers::poll(&self.cx.wire, &mut peers, retry).await;
        // The way to one may have just broken, and this sweep will find another.
        let is_lost =
            |peer: &Peer| peer.info.is_none() && earlier(peer).is_some_and(|it| it.info.is_some());
        let remembered = peers.iter().filter(|peer| is_after || !is_lost(peer));
        self.cx.shared().peers = remembered.cloned().collect();
        self.cx.wire.inner().may_write = false;

        let ours = self.cx.sm_info();
        let better = peers.iter().filter(|peer| peer.outranks(&ours));
        if better.clone().any(|peer| peer.is(State::Discovering)) {
            self.cx.shared().schedule.add(Trigger::Managers, self.cx.wire.now() + BETWEEN_POLLS);
        }
        let stays = self.cx.config.mode == Mode::Stay;
        let ready =
            better.filter(|peer| peer.is(State::Master) || stays && peer.is(State::Standby));
        if let Some(best) = ready.max_by_key(|peer| peer.rank()) {
            self.cx.enter(State::Standby, &format!("it hands the subnet over to {}", best.name));
            let set = Query::smp_set(best.route, SmInfo::HAND_OVER, &ours);
            // If it does not take over, standing by finds that out.
            let _ = self.cx.wire.ask_one(set.with_retry(RetryPolicy::REPEAT)).await;
            return Err(Some(Box::new(best.clone())));
        }
        if let Some(rival) = peers.iter().find(|it| it.is(State::Master) && it.has_key(ours.sm_key))
        {
            if !stays {
                return Err(Some(Box::new(rival.clone())));
            }
            self.wait_for_handover(rival.clone()).await;
            // It may have written anything.
            return Err(self.cut_off(&format!("{} was master too", rival.name)));
        }
        self.cx.wire.inner().may_write = true;
        Ok(())
    }

    async fn wait_for_handover(&self, rival: Peer) {
        let mut rivals = [rival];
        self.cx.shared().problems = problems(&rivals).collect();
        self.cx.shared().is_settled = false;
        while rivals[0].is(State::Master) && !rivals[0].outranks(&self.cx.sm_info()) {
            rivals[0].prod(&self.cx.wire, &self.subnet);
            self.cx.wire.sleep(BETWEEN_POLLS).await;
            peers::poll(&self.cx.wire, &mut rivals, |_| Some(RetryPolicy::REPEAT)).await;
        }
    }
}

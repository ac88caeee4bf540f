//! The manager's task: it finds out whether to lead, and then leads or stands by.

use std::mem;
use std::time::Duration;

use fabric::Subnet;
use mad::wire::{NodeInfo, SmInfo};
use mad::{DrPath, Query, RetryPolicy};
use model::Guid;
use schema::sm::State;

use crate::Mode;
use crate::context::Context;
use crate::master::Master;
use crate::peers::{self, Peer};
use crate::takeover::{self, Outcome, Refusal};

const BETWEEN_WALKS: Duration = Duration::from_secs(1);

/// A standby's one poll of the master.
const POLL: RetryPolicy = RetryPolicy::waiting(&[1, 1]);
/// For the master that has just missed its polls.
const LAST_CHANCE: RetryPolicy = RetryPolicy::waiting(&[1, 1, 1, 1]);
/// To take a manager for dead wrongly is to have two masters.
const THOROUGH: RetryPolicy = RetryPolicy::waiting(&[1; 10]);

pub async fn run(cx: Context) -> Result<Outcome, Refusal> {
    if cx.shared().is_cleared && cx.shared().state == State::Inactive {
        return std::future::pending().await;
    }
    if cx.shared().guid.is_none() {
        let own = cx.wire.ask_one(NodeInfo::get(DrPath::HERE)).await;
        let guid = own.map_err(fabric::DiscoverError::NoOrigin)?.port_guid;
        if let Some(other) = cx.config.keys.guid.filter(|wanted| *wanted != guid) {
            return Err(Refusal::OtherPort(other, guid));
        }
        let shared = &mut *cx.shared();
        (shared.guid, shared.wants_claim) = (Some(guid), cx.config.mode != Mode::DryRun);
    }
    acknowledge(&cx).await;
    let mut silent_master = None;
    loop {
        let subnet = match walk(&cx).await {
            Ok(subnet) => subnet,
            Err(refusal) if cx.config.mode != Mode::Stay => return Err(refusal),
            Err(refusal) => {
                tracing::debug!("{refusal}");
                cx.wire.sleep(BETWEEN_WALKS).await;
                continue;
            }
        };
        let mut peers = Peer::all(&subnet);
        let retry = |it: &Peer| if silent_master == Some(it.guid) { LAST_CHANCE } else { THOROUGH };
        peers::poll(&cx.wire, &mut peers, |peer| Some(retry(peer))).await;
        cx.shared().peers.clone_from(&peers);
        let mut master = Master::new(cx.clone(), subnet);
        let is_first = !cx.shared().is_cleared;
        if is_first {
            if cx.config.mode == Mode::DryRun {
                let leads = leader(&cx, &peers, false).is_none_or(|it| !it.outranks(&cx.sm_info()));
                return Ok(takeover::dry_run(&cx, master, &peers, leads).await);
            }
            takeover::clear(&cx, &mut master, &peers).await?;
            cx.shared().is_cleared = true;
            cx.enter(State::Discovering, "it has read the subnet");
        }

        let mut leader = None;
        if cx.shared().state != State::Master {
            add_askers(&cx, master.subnet(), &mut peers).await;
            leader = self::leader(&cx, &peers, is_first).cloned();
            cx.shared().peers = peers;
        }
        if leader.is_none() {
            let because = match silent_master.take() {
                Some(guid) => format!("the master {guid} stopped answering"),
                None => "no better manager answered".into(),
            };
            cx.enter(State::Master, &because);
            match master.lead().await {
                Ok(()) => return Ok(takeover::outcome(&cx, &master)),
                Err(successor) => leader = successor.map(|it| *it),
            }
        }
        if let Some(leader) = leader {
            if cx.config.mode == Mode::Once {
                return Err(Refusal::OtherMaster(leader.name));
            }
            cx.enter(State::Standby, &format!("{} leads", leader.name));
            silent_master = stand_by(&cx, master.into_subnet(), leader).await;
            cx.enter(State::Discovering, "the master does not answer as one");
        }
    }
}

async fn walk(cx: &Context) -> Result<Subnet, Refusal> {
    let subnet = cx.discover().await;
    let subnet = subnet.map_err(Refusal::from).and_then(|subnet| {
        let is_alone = subnet.fabric.nodes.len() < 2 && !subnet.fabric.nodes[0].is_switch();
        if is_alone { Err(Refusal::NoLink) } else { Ok(subnet) }
    });
    if let (Err(refusal), true) = (&subnet, cx.shared().state == State::Master) {
        tracing::warn!("{refusal}");
    }
    if subnet.is_err() && cx.shared().is_cleared {
        cx.enter(State::Discovering, "it is cut off from the subnet");
    }
    subnet
}

/// The specification has the new master say that it is still a standby.
async fn acknowledge(cx: &Context) {
    let Some(sender) = cx.shared().handed_over_by.take() else { return };
    let info = SmInfo { state: SmInfo::STANDBY, ..cx.sm_info() };
    let set = Query::smp_set(sender, SmInfo::ACKNOWLEDGE, &info).with_retry(POLL);
    // The sender stands by without it too.
    let _ = cx.wire.ask_one(set).await;
}

/// A manager that started during our walk is not in it, but it has asked for our SMInfo. Nothing
/// may be awaited between this and the decision.
async fn add_askers(cx: &Context, subnet: &Subnet, peers: &mut Vec<Peer>) {
    for _ in 0..3 {
        let askers = mem::take(&mut cx.shared().askers);
        let queries =
            askers.into_iter().map(|route| ((), SmInfo::get(route).with_retry(LAST_CHANCE)));
        for info in cx.wire.ask(queries).await.into_iter().filter_map(|it| it.result.ok()) {
            let port = subnet.fabric.ports().find(|(_, port)| port.guid == Some(info.guid));
            let Some(peer) = port.and_then(|(id, _)| Peer::at(subnet, id)) else { continue };
            peers.retain(|known| known.guid != info.guid);
            peers.push(Peer { info: Some(info), ..peer });
        }
    }
}

/// Any master, or else the best manager that is better than this one. One that has asked while we
/// were inactive will not wait for us, so at first any that discovers counts.
fn leader<'a>(cx: &Context, peers: &'a [Peer], is_first: bool) -> Option<&'a Peer> {
    let ours = cx.sm_info();
    let leads = |peer: &&Peer| {
        let is_candidate = peer.is(State::Discovering) || peer.is(State::Standby);
        peer.is(State::Master)
            || (is_candidate && peer.outranks(&ours))
            || (is_first && peer.is(State::Discovering))
    };
    peers.iter().filter(leads).max_by_key(|peer| (peer.is(State::Master), peer.rank()))
}

/// Polls the leader until it no longer leads. Gives its GUID if it went silent.
async fn stand_by(cx: &Context, subnet: Subnet, leader: Peer) -> Option<Guid> {
    let (keys, mut polled, mut misses) = (&cx.config.keys, [leader], 0);
    let (mut prod_at, mut has_introduced) = (Duration::ZERO, false);
    while misses < keys.polling_retry_number {
        let next = cx.wire.now() + keys.sminfo_polling_timeout;
        peers::poll(&cx.wire, &mut polled, |_| Some(POLL)).await;
        let ([leader], ours) = (&polled, cx.sm_info());
        let leads = leader.is(State::Master) || leader.is(State::Discovering);
        // A better standby leads only if it follows a master, which another walk will find.
        misses = if leads { 0 } else { misses + 1 };
        let is_worse = leader.has_key(ours.sm_key) && !leader.outranks(&ours);
        if leader.is(State::Master) && (!has_introduced || is_worse && cx.wire.now() >= prod_at) {
            leader.prod(&cx.wire, &subnet);
            // Each costs OpenSM a whole sweep.
            (prod_at, has_introduced) = (cx.wire.now() + Duration::from_secs(10), true);
        }
        if let Some(known) = cx.shared().peers.iter_mut().find(|it| it.guid == leader.guid) {
            known.info = leader.info;
        }
        if misses < keys.polling_retry_number {
            cx.wire.sleep(next.saturating_sub(cx.wire.now())).await;
        }
    }
    polled[0].info.is_none().then_some(polled[0].guid)
}

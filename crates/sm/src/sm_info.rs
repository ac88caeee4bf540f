//! Answers other managers: Get and Set of SMInfo.

use mad::wire::{Class, Method, SmInfo, SmpHeader, Status};
use mad::{DrPath, Incoming, MKey, Mad, SmKey, Target};
use schema::sm::State;

use crate::context::Context;

/// More managers than any site runs.
const MAX_ASKERS: usize = 32;

/// The reply, if the request gets one, and whether the manager's task must start again.
pub fn answer(cx: &Context, Incoming { from, mad }: &Incoming) -> Option<(Mad, bool)> {
    let (header, key) = (mad.header(), cx.config.mad.m_key);
    let lacks_key = key != MKey::default() && mad.get::<SmpHeader>().m_key != key;
    let protection = if lacks_key { cx.config.keys.m_key_protection_level } else { 0 };
    if cx.shared().guid.is_none() || protection > 1 || (lacks_key && header.is(Method::Set)) {
        return None;
    }
    let back = way_back(mad);
    let mut info = cx.sm_info();
    let mut is_obeyed = false;
    if header.is(Method::Set) {
        let sender = back.map_or(Target::Lid(from.lid), Target::DrPath);
        let Some(restarts) = obey(cx, header.modifier, &mad.attribute(), sender) else {
            return Some((mad.response(Status::INVALID_VALUE).carrying(&info), false));
        };
        (info, is_obeyed) = (cx.sm_info(), restarts);
    } else if let (Some(back), State::Inactive | State::Discovering) = (back, state(cx)) {
        let askers = &mut cx.shared().askers;
        let is_new = back != DrPath::HERE && !askers.contains(&back) && askers.len() < MAX_ASKERS;
        askers.extend(is_new.then_some(back));
    }
    if protection == 1 {
        info.sm_key = SmKey::default();
    }
    Some((mad.response(Status::OK).carrying(&info), is_obeyed))
}

/// Of a request that came by a directed route.
pub fn way_back(request: &Mad) -> Option<DrPath> {
    let entered = request.return_route().filter(|_| request.header().class == Class::Directed)?;
    DrPath::new(&Vec::from_iter(entered.hops().iter().rev().copied()))
}

fn state(cx: &Context) -> State {
    cx.shared().state
}

/// `None` if the specification does not allow it in this state.
fn obey(cx: &Context, command: u32, sender: &SmInfo, back: Target) -> Option<bool> {
    let is_trusted = cx.sm_key() == SmKey::default() || sender.sm_key == cx.sm_key();
    (is_trusted && cx.shared().is_cleared).then_some(())?;
    if command == SmInfo::ACKNOWLEDGE {
        return (state(cx) == State::Standby).then_some(false);
    }
    (sender.state == SmInfo::MASTER).then_some(())?;
    let next = match (command, state(cx)) {
        (SmInfo::HAND_OVER, State::Discovering | State::Standby | State::Master) => {
            cx.shared().handed_over_by = Some(back);
            // What it knew as one of two masters may have been overwritten.
            cx.enter(State::Discovering, &format!("{} hands the subnet over", sender.guid));
            State::Master
        }
        (SmInfo::DISABLE, State::Standby) => State::Inactive,
        (SmInfo::STAND_BY, State::Inactive) | (SmInfo::DISCOVER, State::Standby) => {
            State::Discovering
        }
        _ => return None,
    };
    cx.enter(next, &format!("the master {} said so", sender.guid));
    Some(true)
}

//! MCMemberRecord: joins, creations, leaves and queries, with OpenSM's refusals.

use import::fabric::partitions_conf::{BROADCAST, is_ipoib};
use mad::wire::{Gid, McMemberRecord, Selected, Status};

use super::groups::{CREATES, Groups, Member};
use super::rates::{Scale, mtu_of, rate_of};
use super::request::{Records, Request};
use crate::partitions::{FULL, can_talk};
use crate::view::EndPort;

const SIZE: usize = 56;

// The components.
const MGID: u32 = 0;
const PORT_GID: u32 = 1;
const Q_KEY: u32 = 2;
const MLID: u32 = 3;
const MTU_SELECTOR: u32 = 4;
const TRAFFIC_CLASS: u32 = 6;
const P_KEY: u32 = 7;
const RATE_SELECTOR: u32 = 8;
const SERVICE_LEVEL: u32 = 12;
const FLOW_LABEL: u32 = 13;
const HOP_LIMIT: u32 = 14;
const SCOPE: u32 = 15;
const JOIN_STATE: u32 = 16;

const TO_JOIN: [u32; 3] = [MGID, PORT_GID, JOIN_STATE];
const TO_CREATE: [u32; 5] = [Q_KEY, TRAFFIC_CLASS, P_KEY, FLOW_LABEL, SERVICE_LEVEL];

const LINK_LOCAL: u8 = 2;
/// In an MGID that the SA has made up.
const SA_SIGNATURE: u16 = 0xa01b;

fn valid(is_valid: bool) -> Result<(), Status> {
    is_valid.then_some(()).ok_or(Status::INVALID_REQUEST)
}

fn require(request: &Request, components: &[u32]) -> Result<(), Status> {
    components.iter().all(|it| request.has(*it)).then_some(()).ok_or(Status::TOO_FEW_COMPONENTS)
}

/// The MTU and the rate that are asked for.
fn selected(request: &Request, asked: &McMemberRecord) -> Result<[Option<Selected>; 2], Status> {
    let given = |selector, it| request.given(selector, it).filter(|_| request.has(selector + 1));
    Ok([
        Scale::Mtu.check(given(MTU_SELECTOR, asked.mtu))?,
        Scale::Rate.check(given(RATE_SELECTOR, asked.rate))?,
    ])
}

/// In all that is given but the MTU and the rate.
fn agrees(request: &Request, asked: &McMemberRecord, group: &McMemberRecord) -> bool {
    let same = [
        (Q_KEY, asked.q_key == group.q_key),
        (P_KEY, can_talk(asked.p_key, group.p_key)),
        (TRAFFIC_CLASS, asked.traffic_class == group.traffic_class),
        (SERVICE_LEVEL, asked.service_level == group.service_level),
        (FLOW_LABEL, asked.flow_label == group.flow_label),
        (HOP_LIMIT, asked.hop_limit == group.hop_limit),
    ];
    same.into_iter().all(|(component, is_same)| is_same || !request.has(component))
}

fn fits(group: &McMemberRecord, [mtu, rate]: [Option<Selected>; 2]) -> bool {
    Scale::Mtu.fits(group.mtu.code, mtu) && Scale::Rate.fits(group.rate.code, rate)
}

/// The port that is to join or leave. Another may ask for it, if they share a partition.
fn port<'a>(request: &Request<'a>, asked: &McMemberRecord) -> Result<&'a EndPort, Status> {
    require(request, &TO_JOIN)?;
    selected(request, asked)?;
    if !request.view.is_local(asked.port_gid) {
        return Err(Status::INVALID_GID);
    }
    request
        .view
        .with_gid(asked.port_gid)
        .filter(|it| request.port.sees(it))
        .ok_or(Status::INVALID_REQUEST)
}

/// What a port has asked for itself, no other may change.
fn may_change(request: &Request, port: &EndPort, member: &Member, group: &McMemberRecord) -> bool {
    request.port.guid == port.guid
        || (member.joined_by != port.guid && request.port.is_in(group.p_key))
}

pub fn join(request: &Request, groups: &mut Groups) -> Result<Records, Status> {
    let asked: McMemberRecord = request.mad.attribute();
    let (port, wanted) = (port(request, &asked)?, selected(request, &asked)?);
    valid(asked.join_state != 0 && (!request.has(P_KEY) || asked.p_key & !FULL != 0))?;
    let infos = request.view.infos(port.id).ok_or(Status::INVALID_REQUEST)?;
    let most = [mtu_of(infos[0]), rate_of(infos)];
    let known = groups.get(asked.mgid);
    let group = match known {
        Some(group) => {
            let member = group.members.get(&port.guid);
            valid(member.is_none_or(|it| may_change(request, port, it, &group.record)))?;
            valid(agrees(request, &asked, &group.record))?;
            group.record
        }
        None => new_group(request, &asked, groups, most)?,
    };
    let carries = group.mtu.code <= most[0]
        && Scale::Rate.lesser(group.rate.code, most[1]) == group.rate.code;
    valid(fits(&group, wanted) && carries && port.is_in(group.p_key))?;
    if known.is_none() {
        groups.create(group, Some(request.port.guid))?;
    }
    let member = Member { join_state: asked.join_state, joined_by: request.port.guid };
    let join_state = groups.join(group.mgid, port.guid, member)?;
    let group = groups.get(group.mgid).ok_or(Status::NO_RESOURCES)?.record;
    Ok(Records::one(&McMemberRecord { port_gid: asked.port_gid, join_state, ..group }, SIZE))
}

/// `most` are the MTU and the rate of its first member.
fn new_group(
    request: &Request,
    asked: &McMemberRecord,
    groups: &Groups,
    most: [u8; 2],
) -> Result<McMemberRecord, Status> {
    valid(asked.join_state & CREATES != 0)?;
    require(request, &TO_CREATE)?;
    let mut mgid = asked.mgid;
    if mgid == Gid(0) {
        let scope = request.given(SCOPE, asked.scope).unwrap_or(LINK_LOCAL);
        let first = (0xff10 | u128::from(scope)) << 112
            | u128::from(SA_SIGNATURE) << 96
            | u128::from(request.view.prefix >> 16) << 48;
        mgid =
            (first..).map(Gid).find(|it| groups.get(*it).is_none()).ok_or(Status::NO_RESOURCES)?;
    } else if is_ipoib(mgid.0) {
        // It must be like the broadcast group of its scope and P_Key.
        const SCOPE_AND_KEY: u128 = 0x000f_0000_ffff << 80;
        let broadcast = Gid(BROADCAST & !SCOPE_AND_KEY | mgid.0 & SCOPE_AND_KEY);
        let is_like = groups.get(broadcast).is_some_and(|it| agrees(request, asked, &it.record));
        valid(mgid.is_multicast() && (mgid == broadcast || is_like))?;
    } else {
        let [_, flags_and_scope, high, low, ..] = mgid.0.to_be_bytes();
        let is_ours =
            u16::from_be_bytes([high, low]) == SA_SIGNATURE && flags_and_scope & 0xf == LINK_LOCAL;
        valid(mgid.is_multicast() && flags_and_scope & 0xe0 == 0 && !is_ours)?;
    }
    let [mtu, rate] = selected(request, asked)?;
    let choose = |scale: Scale, most, wanted| {
        scale.choose(most, wanted).map(Selected::exactly).ok_or(Status::INVALID_REQUEST)
    };
    Ok(McMemberRecord {
        mgid,
        port_gid: Gid(0),
        mtu: choose(Scale::Mtu, most[0], mtu)?,
        rate: choose(Scale::Rate, most[1], rate)?,
        life_time: Selected::exactly(asked.life_time.code),
        join_state: 0,
        is_proxy: false,
        ..*asked
    })
}

pub fn leave(request: &Request, groups: &mut Groups) -> Result<Records, Status> {
    let asked: McMemberRecord = request.mad.attribute();
    let port = port(request, &asked)?;
    let group = groups.get(asked.mgid).ok_or(Status::INVALID_REQUEST)?;
    let member = *group.members.get(&port.guid).ok_or(Status::INVALID_REQUEST)?;
    let is_part = asked.join_state != 0 && asked.join_state & !member.join_state == 0;
    valid(is_part && may_change(request, port, &member, &group.record))?;
    let scope = group.record.scope;
    groups.leave(asked.mgid, port.guid, asked.join_state);
    let left = groups.get(asked.mgid).and_then(|group| group.members.get(&port.guid));
    let join_state = left.map_or(0, |member| member.join_state);
    Ok(Records::one(&McMemberRecord { scope, join_state, ..asked }, SIZE))
}

/// Only the trusted learn who is a member.
pub fn query(request: &Request, groups: &Groups) -> Result<Records, Status> {
    let asked: McMemberRecord = request.mad.attribute();
    let (wanted, mut records) = (selected(request, &asked)?, Records::new(SIZE));
    let candidates = match request.has(MGID) {
        true => Vec::from_iter(groups.get(asked.mgid)),
        false => groups.all().collect(),
    };
    for group in candidates {
        request.spend(1)?;
        let record = group.record;
        let is_wanted = (request.is_trusted || request.port.is_in(record.p_key))
            && request.given(MLID, asked.mlid).is_none_or(|mlid| mlid == record.mlid)
            && request.given(SCOPE, asked.scope).is_none_or(|scope| scope == record.scope)
            && agrees(request, &asked, &record)
            && fits(&record, wanted);
        if !is_wanted {
            continue;
        } else if !request.is_trusted && !request.has(PORT_GID) {
            records.push(&record);
            continue;
        }
        let guid = asked.port_gid.guid();
        let members = if request.has(PORT_GID) {
            group.members.range(guid..=guid)
        } else {
            group.members.range(..)
        };
        for (guid, &Member { join_state, joined_by }) in members {
            request.spend(1)?;
            let (port_gid, is_proxy) = (Gid::new(request.view.prefix, *guid), joined_by != *guid);
            if request.given(JOIN_STATE, asked.join_state).is_none_or(|it| it == join_state) {
                let whole = McMemberRecord { port_gid, join_state, is_proxy, ..record };
                records.push(if request.is_trusted { &whole } else { &record });
            }
        }
    }
    Ok(records)
}

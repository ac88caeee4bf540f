//! Subscriptions by InformInfo, and the Reports that they get.

use std::collections::BTreeMap;

use mad::wire::{
    Attribute, Class, Gid, Header, InformInfo, McMemberRecord, Method, Notice, SaHeader, Status,
};
use mad::{Address, Mad, RequestId, Target};
use model::{Guid, Lid};
use rustc_hash::FxHashMap;

use super::components::Filter;
use super::request::{Records, Request};
use crate::view::{EndPort, View};

pub const INFORM_INFO_RECORD: u16 = 0xf3;

const MAX_PER_PORT: usize = 64;
/// Reports that wait for one subscriber, and for all. More are dropped.
const MAX_WAITING: usize = 1024;
const MAX_WAITING_IN_ALL: usize = 65_536;

// The SA's own traps.
const PORT_CAME: u16 = 64;
const PORT_WENT: u16 = 65;
const GROUP_CREATED: u16 = 66;
const GROUP_DELETED: u16 = 67;
const SUBNET_MANAGEMENT: u8 = 3;
const CLASS_MANAGER: u8 = 4;
/// About wrong keys. They are for the trusted only.
const SECURITY_TRAPS: std::ops::RangeInclusive<u16> = 256..=259;

struct Subscription {
    info: InformInfo,
    to: Address,
    is_trusted: bool,
}

#[derive(Default)]
pub struct Notices {
    subscriptions: BTreeMap<Guid, Vec<Subscription>>,
    pub outbox: Vec<(Guid, mad::Request)>,
    pub in_flight: FxHashMap<RequestId, Guid>,
    waiting: FxHashMap<Guid, usize>,
}

impl Subscription {
    fn takes(&self, notice: &Notice, issuer: Gid) -> bool {
        let info = &self.info;
        let lids = info.first_lid..=info.last_lid.max(info.first_lid);
        let is_source = match info.gid {
            Gid(0) => info.first_lid == Lid(0xffff) || lids.contains(&notice.issuer_lid),
            gid => gid == issuer,
        };
        is_source
            && (info.is_generic != 0) == notice.is_generic
            && [0xffff, notice.kind.into()].contains(&info.kind)
            && [0xffff, notice.trap].contains(&info.trap)
            && [0xff_ffff, notice.producer].contains(&info.producer)
            && (self.is_trusted || !notice.is_generic || !SECURITY_TRAPS.contains(&notice.trap))
    }
}

impl Notices {
    pub fn subscribe(&mut self, request: &Request) -> Result<Records, Status> {
        let asked: InformInfo = request.mad.attribute();
        let is_secret = asked.is_generic != 0 && SECURITY_TRAPS.contains(&asked.trap);
        let is_about_stranger = asked.gid != Gid(0)
            && !asked.gid.is_multicast()
            && !request.view.with_gid(asked.gid).is_some_and(|port| request.can_see(port));
        if asked.subscribe > 1
            || is_secret && !request.is_trusted
            || asked.subscribe == 1 && is_about_stranger
        {
            return Err(Status::INVALID_REQUEST);
        }
        let qp = if asked.subscribe == 1 { request.from.qp } else { asked.qp };
        let info = InformInfo { subscribe: 1, qp, ..asked };
        let all = self.subscriptions.entry(request.port.guid).or_default();
        let known = all.iter().position(|it| it.info == info).map(|place| all.remove(place));
        match asked.subscribe {
            0 if known.is_none() => return Err(Status::INVALID_REQUEST),
            0 => {}
            _ if all.len() >= MAX_PER_PORT => return Err(Status::NO_RESOURCES),
            _ => all.push(Subscription { info, to: request.from, is_trusted: request.is_trusted }),
        }
        Ok(Records::one(&asked, 36))
    }

    pub fn query(&self, request: &Request) -> Result<Records, Status> {
        let widths = [128, 16, 48, 128, 16, 16, 16, 8, 8, 16, 16, 24, 3, 5, 8, 24];
        let (filter, mut records) =
            (Filter::new(widths, request.mask, request.mad.payload()), Records::new(60));
        for (guid, subscriptions) in &self.subscriptions {
            request.spend(subscriptions.len())?;
            let Some(port) = request.view.with_guid(*guid).filter(|it| request.can_see(it)) else {
                continue;
            };
            for Subscription { info, .. } in subscriptions {
                let record = records.push_zeros();
                record[..16].copy_from_slice(&request.view.gid(port).0.to_be_bytes());
                InformInfo { qp: if request.is_trusted { info.qp } else { 0 }, ..*info }
                    .emit(&mut record[24..]);
                records.keep_last_if(|record| filter.takes(record));
            }
        }
        Ok(records)
    }

    pub fn follow(&mut self, before: Option<&View>, view: &View) {
        self.subscriptions.retain(|guid, all| !all.is_empty() && view.with_guid(*guid).is_some());
        let Some(before) = before.filter(|_| !self.subscriptions.is_empty()) else { return };
        for (trap, with, without) in [(PORT_WENT, before, view), (PORT_CAME, view, before)] {
            for port in with.ends.iter().filter(|port| without.with_guid(port.guid).is_none()) {
                self.tell(view, trap, view.gid(port), |subscriber| subscriber.sees(port));
            }
        }
    }

    pub fn tell_of_group(&mut self, view: &View, group: &McMemberRecord, exists: bool) {
        let trap = if exists { GROUP_CREATED } else { GROUP_DELETED };
        self.tell(view, trap, group.mgid, |subscriber| subscriber.is_in(group.p_key));
    }

    fn tell(&mut self, view: &View, trap: u16, about: Gid, may_know: impl Fn(&EndPort) -> bool) {
        let Some(own) = view.own() else { return };
        let mut notice = Notice::generic(SUBNET_MANAGEMENT, CLASS_MANAGER, trap, own.lid);
        notice.details.0[6..22].copy_from_slice(&about.0.to_be_bytes());
        self.send(view, &notice, own, may_know);
    }

    pub fn forward(&mut self, view: &View, from: Lid, notice: Notice) {
        if let Some(issuer) = view.with_lid(from) {
            self.send(view, &notice, issuer, |subscriber| subscriber.sees(issuer));
        }
    }

    fn send(
        &mut self,
        view: &View,
        notice: &Notice,
        issuer: &EndPort,
        may_know: impl Fn(&EndPort) -> bool,
    ) {
        let header =
            Header { attribute: Notice::ID, ..Header::new(Class::Administration, Method::Report) };
        let (mut report, issuer) = (Mad::new(&header).carrying(notice), view.gid(issuer));
        report.set(&SaHeader { attribute_offset: 10, ..SaHeader::default() });
        report.data_mut()[64..80].copy_from_slice(&issuer.0.to_be_bytes());
        for (guid, subscriptions) in &self.subscriptions {
            let Some(port) = view.with_guid(*guid) else { continue };
            let wanting = subscriptions
                .iter()
                .filter(|it| it.takes(notice, issuer) && (it.is_trusted || may_know(port)));
            for subscription in wanting {
                let waiting = self.waiting.entry(*guid).or_default();
                if *waiting < MAX_WAITING
                    && self.outbox.len() + self.in_flight.len() < MAX_WAITING_IN_ALL
                {
                    *waiting += 1;
                    let to = Target::Agent(Address { lid: port.lid, ..subscription.to });
                    self.outbox.push((*guid, mad::Request::new(to, &report)));
                }
            }
        }
    }

    /// Whether it was a Report.
    pub fn landed(&mut self, id: RequestId) -> bool {
        let subscriber = self.in_flight.remove(&id);
        subscriber
            .and_then(|guid| self.waiting.get_mut(&guid))
            .map(|waiting| *waiting -= 1)
            .is_some()
    }
}

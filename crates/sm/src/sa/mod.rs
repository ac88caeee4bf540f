//! The subnet administrator: answers hosts from the published view.

mod budget;
mod components;
mod groups;
mod joins;
mod notices;
mod paths;
mod rates;
mod records;
mod request;
mod services;

use import::fabric::sm_conf::SmConf;
use mad::wire::{
    Attribute, Header, InformInfo, McMemberRecord, Method, MultiPathRecord, Notice, PathRecord,
    RmppHeader, SaClassPortInfo, SaHeader, ServiceRecord, Status,
};
use mad::{Incoming, Mad, RequestId, SmKey};
use model::{Guid, Lid};

use crate::view::View;
use budget::Budgets;
use groups::Groups;
pub use groups::{BlockPlace, FIRST_MLID};
use notices::Notices;
pub use request::Situation;
use request::{Records, Request};
use services::Services;

/// The capabilities are OpenSM's, which hosts are known to work with.
pub const CLASS_PORT_INFO: SaClassPortInfo = SaClassPortInfo {
    base_version: 1,
    class_version: 2,
    capabilities: 0x2602,
    capabilities2: 0xb5e8,
    response_time: 16,
    redirect_qp: 1,
    redirect_q_key: 0x8001_0000,
    trap_q_key: 0x8001_0000,
};

#[derive(Default)]
pub struct Sa {
    pub groups: Groups,
    services: Services,
    notices: Notices,
    budgets: Budgets,
}

impl Sa {
    /// `None` for a port that has no LID from us, and for a wrong SM_Key.
    pub fn answer(&mut self, at: &Situation, Incoming { from, mad }: &Incoming) -> Option<Mad> {
        let (header, sa) = (mad.header(), mad.get::<SaHeader>());
        let is_trusted = sa.sm_key != SmKey::default();
        if is_trusted && sa.sm_key != SmKey::new(at.keys.sa_key.0) {
            return None;
        }
        let port = at.view.with_lid(from.lid)?;
        let allowance = self.budgets.allowance(port.guid, at.now);
        let request = Request::new(at, (port, *from), mad, is_trusted, allowance);
        let result = match (header.base_version, header.class_version) {
            (1, 2) => self.dispatch(&request),
            _ => Err(Status::BAD_VERSION),
        };
        self.budgets.charge(port.guid, request.work());
        self.report_groups(at.view);
        Some(reply(mad, result))
    }

    fn dispatch(&mut self, request: &Request) -> Result<Records, Status> {
        use Method::*;
        let header = request.mad.header();
        match (header.method, header.attribute) {
            (Get, SaClassPortInfo::ID) => Ok(Records::one(&CLASS_PORT_INFO, 72)),
            (Get | GetTable, PathRecord::ID) => paths::query(request, &self.groups),
            (GetMulti, MultiPathRecord::ID) => paths::query_several(request),
            (Get | GetTable, McMemberRecord::ID) => joins::query(request, &self.groups),
            (Set, McMemberRecord::ID) => joins::join(request, &mut self.groups),
            (Delete, McMemberRecord::ID) => joins::leave(request, &mut self.groups),
            (Get | GetTable | Set | Delete, ServiceRecord::ID) => self.services.answer(request),
            (Set, InformInfo::ID) => self.notices.subscribe(request),
            (Get | GetTable, notices::INFORM_INFO_RECORD) => self.notices.query(request),
            (Get | GetTable, attribute) => records::query(request, attribute, &self.groups),
            (Set | Delete | GetMulti | GetTraceTable, _) => Err(Status::UNSUPPORTED),
            _ => Err(Status::UNSUPPORTED_METHOD),
        }
    }

    /// Takes a new view: tells subscribers of ports that came or went, and drops what those held.
    pub fn follow(&mut self, before: Option<&View>, view: &View, keys: &SmConf) {
        self.groups.follow(view, keys);
        self.services.follow(view);
        self.budgets.follow(view);
        self.notices.follow(before, view);
        self.report_groups(view);
    }

    fn report_groups(&mut self, view: &View) {
        for (group, exists) in self.groups.take_news() {
            self.notices.tell_of_group(view, &group, exists);
        }
    }

    /// Passes a trap on to its subscribers.
    pub fn forward(&mut self, view: &View, from: Lid, notice: Notice) {
        self.notices.forward(view, from, notice);
    }

    /// With the subscriber of each. Give their ids to [`Sa::sent_report`].
    pub fn take_reports(&mut self) -> Vec<(Guid, mad::Request)> {
        std::mem::take(&mut self.notices.outbox)
    }

    pub fn sent_report(&mut self, id: RequestId, subscriber: Guid) {
        self.notices.in_flight.insert(id, subscriber);
    }

    /// Whether a request that has ended was one of the SA's.
    pub fn is_report(&mut self, id: RequestId) -> bool {
        self.notices.landed(id)
    }

    pub fn forget_reports(&mut self) {
        self.notices = Notices::default();
    }

    pub fn forget_hosts(&mut self) {
        *self = Self::default();
    }
}

fn reply(request: &Mad, result: Result<Records, Status>) -> Mad {
    let header = request.header();
    let is_table = matches!(header.method, Method::GetTable | Method::GetMulti);
    let result = result.and_then(|records| match records.len() {
        0 if !is_table => Err(Status::NO_RECORDS),
        2.. if !is_table => Err(Status::TOO_MANY_RECORDS),
        _ => Ok(records),
    });
    let status = result.as_ref().err().copied().unwrap_or(Status::OK);
    let mut reply = request.response(status);
    if header.attribute == MultiPathRecord::ID {
        reply.set(&Header { attribute: PathRecord::ID, ..reply.header() });
    }
    let records = result.unwrap_or_else(|_| Records::new(0));
    // It matters only in a table. The two exceptions are OpenSM's.
    let attribute_offset = match header.attribute {
        _ if records.len() == 0 => 0,
        SaClassPortInfo::ID => request.get::<SaHeader>().attribute_offset,
        InformInfo::ID => 4,
        _ => (records.size / 8) as u16,
    };
    reply.set(&SaHeader { sm_key: SmKey::default(), attribute_offset, ..request.get() });
    let is_long = is_table && status == Status::OK;
    reply.set(&if is_long { RmppHeader::whole_message() } else { RmppHeader::default() });
    let mut bytes = records.bytes;
    if status != Status::OK {
        bytes = request.payload().to_vec();
    }
    if !is_long {
        bytes.resize(200, 0);
    }
    reply.set_payload(&bytes);
    reply
}

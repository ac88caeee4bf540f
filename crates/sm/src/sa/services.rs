//! ServiceRecords, which hosts register for others to find.

use std::collections::BTreeMap;
use std::iter::repeat_n;
use std::time::Duration;

use mad::wire::{Gid, Hidden, Method, ServiceRecord, Status};
use model::Guid;

use super::components::Filter;
use super::request::{Records, Request};
use crate::partitions::FULL;
use crate::view::View;

const SIZE: usize = 176;
const MAX_PER_PORT: usize = 256;
const FOR_EVER: u32 = u32::MAX;

// The components.
const ID: u32 = 0;
const GID: u32 = 1;
const P_KEY: u32 = 2;
const LEASE: u32 = 4;

fn widths() -> impl Iterator<Item = u16> {
    let data =
        [(8, 16), (16, 8), (32, 4), (64, 2)].into_iter().flat_map(|(bits, n)| repeat_n(bits, n));
    [64, 128, 16, 16, 32, 128, 512].into_iter().chain(data)
}

struct Service {
    record: ServiceRecord,
    registered_by: Guid,
    ends_at: Duration,
}

#[derive(Default)]
pub struct Services {
    /// By ServiceID, GID and P_Key.
    all: BTreeMap<(u64, Gid, u16), Service>,
    counts: BTreeMap<Guid, usize>,
    /// No lease ends before this.
    checked_until: Duration,
}

impl Services {
    pub fn answer(&mut self, request: &Request) -> Result<Records, Status> {
        let now = request.at.now;
        if now >= self.checked_until {
            self.retain(|service| now < service.ends_at);
        }
        let mut records = Records::new(SIZE);
        let mut show = |mut record: ServiceRecord, filter: Option<&Filter>| {
            records.push(&record);
            records.keep_last_if(|bytes| {
                let is_wanted = filter.is_none_or(|filter| filter.takes(bytes));
                record.key = if request.is_trusted { record.key } else { Hidden([0; 16]) };
                mad::wire::Attribute::emit(&record, bytes);
                is_wanted
            });
        };
        if request.is(Method::Set) || request.is(Method::Delete) {
            show(self.change(request)?, None);
            return Ok(records);
        }
        request.spend(self.all.len())?;
        let filter = Filter::new(widths(), request.mask & !(1 << LEASE), request.mad.payload());
        for Service { record, ends_at, .. } in self.all.values() {
            let left = (*ends_at - now).as_secs_f64().ceil() as u32;
            if record.p_key & !FULL == 0 || request.is_trusted || request.port.is_in(record.p_key) {
                show(ServiceRecord { lease: left.min(record.lease), ..*record }, Some(&filter));
            }
        }
        Ok(records)
    }

    fn change(&mut self, request: &Request) -> Result<ServiceRecord, Status> {
        let mut record: ServiceRecord = request.mad.attribute();
        let owner = request.view.with_guid(record.gid.guid());
        let may_use_key = request.port.is_in(record.p_key)
            && (record.gid.is_multicast()
                || !request.has(GID)
                || owner.is_some_and(|it| it.is_in(record.p_key)));
        let (key, asker) = ((record.id, record.gid, record.p_key), request.port.guid);
        // A ServiceKey guards its record against other ports.
        let is_guarded = self.all.get(&key).is_some_and(|known| {
            known.registered_by != asker
                && ![Hidden([0; 16]), record.key].contains(&known.record.key)
        });
        if request.has(P_KEY) && !may_use_key || is_guarded && !request.is_trusted {
            return Err(Status::INVALID_REQUEST);
        } else if request.is(Method::Delete) {
            return self.remove(key).ok_or(Status::NO_RECORDS);
        } else if !request.has(ID) || !request.has(GID) {
            return Err(Status::INVALID_REQUEST);
        }
        let is_own = self.all.get(&key).is_some_and(|known| known.registered_by == asker);
        if !is_own && self.counts.get(&asker).is_some_and(|count| *count >= MAX_PER_PORT) {
            return Err(Status::NO_RESOURCES);
        }
        self.remove(key);
        record.lease = request.given(LEASE, record.lease).unwrap_or(FOR_EVER);
        let ends_at = match record.lease {
            FOR_EVER => Duration::MAX,
            seconds => request.at.now + Duration::from_secs(seconds.into()),
        };
        self.checked_until = self.checked_until.min(ends_at);
        *self.counts.entry(asker).or_default() += 1;
        self.all.insert(key, Service { record, registered_by: asker, ends_at });
        Ok(ServiceRecord { p_key: request.given(P_KEY, record.p_key).unwrap_or(0xffff), ..record })
    }

    fn remove(&mut self, key: (u64, Gid, u16)) -> Option<ServiceRecord> {
        let service = self.all.remove(&key)?;
        *self.counts.entry(service.registered_by).or_insert(1) -= 1;
        Some(service.record)
    }

    fn retain(&mut self, stays: impl Fn(&Service) -> bool) {
        let gone =
            Vec::from_iter(self.all.iter().filter(|(_, it)| !stays(it)).map(|(key, _)| *key));
        for key in gone {
            self.remove(key);
        }
        self.counts.retain(|_, count| *count > 0);
        self.checked_until = self.all.values().map(|it| it.ends_at).min().unwrap_or(Duration::MAX);
    }

    pub fn follow(&mut self, view: &View) {
        self.retain(|service| view.with_guid(service.registered_by).is_some());
    }
}

//! A request to the SA, and the records that answer it.

use std::cell::Cell;
use std::time::Duration;

use import::fabric::sm_conf::SmConf;
use mad::wire::{Attribute, Method, SaHeader, SmInfo, Status};
use mad::{Address, Mad};

use crate::peers::Peer;
use crate::view::{EndPort, View};

/// What the SA is told of the manager.
pub struct Situation<'a> {
    pub view: &'a View,
    pub keys: &'a SmConf,
    pub ours: SmInfo,
    pub peers: &'a [Peer],
    pub now: Duration,
}

pub struct Request<'a> {
    pub at: &'a Situation<'a>,
    pub view: &'a View,
    /// Who asks.
    pub port: &'a EndPort,
    pub from: Address,
    pub mad: &'a Mad,
    pub mask: u64,
    /// It has the SA's key.
    pub is_trusted: bool,
    /// How many records may be looked at, and how many have been.
    allowance: usize,
    work: Cell<usize>,
}

impl<'a> Request<'a> {
    pub fn new(
        at: &'a Situation,
        (port, from): (&'a EndPort, Address),
        mad: &'a Mad,
        is_trusted: bool,
        allowance: usize,
    ) -> Self {
        let mask = mad.get::<SaHeader>().component_mask;
        Self { at, view: at.view, port, from, mad, mask, is_trusted, allowance, work: Cell::new(0) }
    }

    /// Whether the component mask has this bit.
    pub fn has(&self, component: u32) -> bool {
        self.mask >> component & 1 == 1
    }

    pub fn given<T>(&self, component: u32, value: T) -> Option<T> {
        self.has(component).then_some(value)
    }

    pub fn is(&self, method: Method) -> bool {
        self.mad.header().is(method)
    }

    pub fn can_see(&self, port: &EndPort) -> bool {
        self.is_trusted || self.port.sees(port)
    }

    /// Call it before looking at so many records.
    pub fn spend(&self, records: usize) -> Result<(), Status> {
        let work = self.work.get().saturating_add(records);
        (work <= self.allowance).then(|| self.work.set(work)).ok_or(Status::NO_RESOURCES)
    }

    pub fn work(&self) -> usize {
        self.work.get()
    }
}

/// Records of one size, side by side.
pub struct Records {
    pub size: usize,
    pub bytes: Vec<u8>,
}

impl Records {
    pub fn new(size: usize) -> Self {
        Self { size: size.next_multiple_of(8), bytes: Vec::new() }
    }

    pub fn one(record: &impl Attribute, size: usize) -> Self {
        let mut records = Self::new(size);
        records.push(record);
        records
    }

    pub fn push(&mut self, record: &impl Attribute) {
        record.emit(self.push_zeros());
    }

    /// Gives the new record, to be filled in.
    pub fn push_zeros(&mut self) -> &mut [u8] {
        let start = self.bytes.len();
        self.bytes.resize(start + self.size, 0);
        &mut self.bytes[start..]
    }

    /// Takes the last record back unless it passes the test, which may also change it.
    pub fn keep_last_if(&mut self, test: impl FnOnce(&mut [u8]) -> bool) {
        let start = self.bytes.len() - self.size;
        if !test(&mut self.bytes[start..]) {
            self.bytes.truncate(start);
        }
    }

    pub fn len(&self) -> usize {
        self.bytes.len().checked_div(self.size).unwrap_or(0)
    }
}

//! Every watched port's account, by its node's GUID.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use checks::FabricPort;
use fabric::Reading;
use jiff::{SignedDuration, Timestamp};
use model::fabric::{Node, NodeKind};
use model::{Counter, Guid, PortNum, Text};
use rustc_hash::FxHashSet;

use crate::PortTotals;

/// With `perfmgr_rm_nodes`, a node that returns within this time carries on from its totals.
const KEPT_AFTER_LEAVING: SignedDuration = SignedDuration::from_hours(30 * 24);

/// One node's accounts.
#[derive(Debug, Clone, Default)]
pub struct NodeTotals {
    pub name: Text,
    pub kind: Option<NodeKind>,
    /// When it left the subnet, or stopped being watched.
    pub left_at: Option<Timestamp>,
    /// By port number.
    pub accounts: Vec<PortTotals>,
}

impl NodeTotals {
    pub fn account(&self, port: PortNum) -> Option<&PortTotals> {
        self.place_of(port).ok().map(|place| &self.accounts[place])
    }

    fn place_of(&self, port: PortNum) -> Result<usize, usize> {
        self.accounts.binary_search_by_key(&port, |account| account.port)
    }
}

/// A book is copied when it is written while a view still holds it.
pub(crate) type Books = BTreeMap<Guid, Arc<NodeTotals>>;

#[derive(Debug, Default)]
pub struct FabricTotals {
    pub(crate) books: Books,
    /// The nodes whose books differ from the stored ones, or are gone.
    pub(crate) unsaved: BTreeSet<Guid>,
    /// The error counters that rose in this sweep, and by how much.
    pub(crate) errors: BTreeMap<(FabricPort, Counter), u64>,
    /// When this sweep began, by the calendar and by the source's clock.
    pub(crate) now: Timestamp,
    pub(crate) clock: Duration,
}

impl FabricTotals {
    pub(crate) fn start_sweep(&mut self, now: Timestamp, clock: Duration) {
        (self.now, self.clock) = (now, clock);
        for book in self.books.values_mut().filter(|book| book.left_at.is_none()) {
            Arc::make_mut(book).accounts.iter_mut().for_each(PortTotals::start_sweep);
        }
    }

    /// Copies the books that a view holds, ahead of the sweep that will write to them.
    pub(crate) fn unshare(&mut self) {
        for book in self.books.values_mut().filter(|book| book.left_at.is_none()) {
            Arc::make_mut(book);
        }
    }

    /// Opens a book for each of these nodes that has none, and marks all others as gone.
    pub(crate) fn follow<'a>(&mut self, watched: impl Iterator<Item = (Guid, &'a Node)>) {
        let mut present = FxHashSet::default();
        for (guid, node) in watched {
            present.insert(guid);
            let book = self.books.entry(guid).or_default();
            if (book.name.as_str(), book.kind, book.left_at) != (&*node.name(), node.kind, None) {
                let book = Arc::make_mut(book);
                (book.name, book.kind, book.left_at) = ((*node.name()).into(), node.kind, None);
                book.accounts.reserve_exact(node.ports.len().saturating_sub(book.accounts.len()));
                self.unsaved.insert(guid);
            }
        }
        for (guid, book) in &mut self.books {
            if book.left_at.is_none() && !present.contains(guid) {
                let book = Arc::make_mut(book);
                book.left_at = Some(self.now);
                book.accounts.iter_mut().for_each(PortTotals::start_sweep);
                self.unsaved.insert(*guid);
            }
        }
    }

    /// Takes readings of the ports of a node that is followed.
    pub(crate) fn record<'a>(
        &mut self,
        guid: Guid,
        readings: impl IntoIterator<Item = (PortNum, &'a Reading)>,
    ) {
        let Some(book) = self.books.get_mut(&guid).map(Arc::make_mut) else { return };
        let mut has_changed = false;
        for (port, reading) in readings {
            let place = book.place_of(port).unwrap_or_else(|place| {
                let mut account = PortTotals::default();
                (account.port, account.since) = (port, self.now);
                book.accounts.insert(place, account);
                place
            });
            let account = &mut book.accounts[place];
            let before = (account.shown, account.extended, account.totals.saturated());
            let risen = account.take(reading);
            account.read_at = reading.at.map(|_| self.now).or(account.read_at);
            has_changed |= before != (account.shown, account.extended, account.totals.saturated());
            for (counter, count) in risen.iter().filter(|(c, n)| *n > 0 && *c < Counter::XmitWait) {
                let sum = self.errors.entry((FabricPort { guid, port }, counter)).or_default();
                *sum = sum.saturating_add(count);
            }
        }
        if has_changed {
            self.unsaved.insert(guid);
        }
    }

    pub(crate) fn book(&self, guid: Guid) -> Option<&NodeTotals> {
        self.books.get(&guid).map(Arc::as_ref)
    }

    pub(crate) fn account(&self, port: FabricPort) -> Option<&PortTotals> {
        self.book(port.guid)?.account(port.port)
    }

    pub(crate) fn present(&self) -> impl Iterator<Item = (Guid, &NodeTotals)> {
        let books = self.books.iter().map(|(guid, book)| (*guid, &**book));
        books.filter(|(_, book)| book.left_at.is_none())
    }

    /// Sets our totals to zero. The hardware's counters are not touched.
    pub(crate) fn zero(&mut self, now: Timestamp) {
        for book in self.books.values_mut() {
            Arc::make_mut(book).accounts.iter_mut().for_each(|account| account.zero(now));
        }
        self.unsaved.extend(self.books.keys());
    }

    pub(crate) fn forget_long_gone(&mut self) {
        self.forget_gone_by(self.now - KEPT_AFTER_LEAVING);
    }

    pub(crate) fn forget_gone_by(&mut self, time: Timestamp) {
        self.books.retain(|guid, book| {
            let is_kept = book.left_at.is_none_or(|left_at| left_at > time);
            self.unsaved.extend((!is_kept).then_some(guid));
            is_kept
        });
    }
}

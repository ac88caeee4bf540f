//! What the manager's task shares with the code that answers requests.

use std::cell::{RefCell, RefMut};
use std::io;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use fabric::Subnet;
use import::fabric::guid2lid::LidRanges;
use jiff::Timestamp;
use mad::wire::SmInfo;
use mad::{DrPath, SmKey};
use model::fabric::Problem;
use model::{Guid, Lid};
use schema::sm::{State, Sweep, Totals};

use crate::Config;
use crate::partitions::Partitions;
use crate::peers::Peer;
use crate::sa::Sa;
use crate::schedule::Schedule;
use crate::view::View;
use crate::wire::Wire;

/// Puts the LIDs on disk. No port gets a new one until this has succeeded.
pub type SaveLids = Box<dyn FnMut(&LidRanges) -> io::Result<()>>;

#[derive(Debug, Clone)]
pub enum Event {
    /// With the reason, as a whole predicate: `became master: no other manager answered`.
    State(Timestamp, String),
    Sweep(Sweep),
}

#[derive(Clone)]
pub struct Context {
    pub wire: Wire,
    pub config: Arc<Config>,
    shared: Rc<RefCell<Shared>>,
}

pub struct Shared {
    pub state: State,
    pub priority: u8,
    /// Whether it has been found safe to take this subnet over.
    pub is_cleared: bool,
    pub guid: Option<Guid>,
    /// Whether the port's IsSM has to be set.
    pub wants_claim: bool,
    pub peers: Vec<Peer>,
    /// The ways back to those who have asked for our SMInfo during an election.
    pub askers: Vec<DrPath>,
    /// The way back to the manager whose handover is not yet acknowledged.
    pub handed_over_by: Option<mad::Target>,
    pub partitions: Arc<Partitions>,
    pub lids: LidRanges,
    pub save_lids: SaveLids,
    pub schedule: Schedule,
    pub view: Option<Arc<View>>,
    pub sa: Sa,
    pub problems: Arc<[Problem]>,
    pub is_settled: bool,
    pub totals: Totals,
    pub events: Vec<Event>,
    /// The date, and the time on the transport's clock at that moment.
    pub date: (Timestamp, Duration),
}

impl Context {
    pub fn new(mut config: Config, save_lids: SaveLids, now: Duration) -> Self {
        let partitions =
            Partitions::new(config.partitions.as_deref(), config.keys.allow_both_pkeys);
        let shared = Shared {
            state: State::Inactive,
            priority: config.keys.sm_priority,
            is_cleared: false,
            guid: None,
            wants_claim: false,
            peers: Vec::new(),
            askers: Vec::new(),
            handed_over_by: None,
            partitions: Arc::new(partitions),
            lids: std::mem::take(&mut config.lids),
            save_lids,
            schedule: Schedule::default(),
            view: None,
            sa: Sa::default(),
            problems: Arc::default(),
            is_settled: false,
            totals: Totals::default(),
            events: Vec::new(),
            date: (Timestamp::UNIX_EPOCH, now),
        };
        let (wire, shared) = (Wire::new(config.mad, now), Rc::new(RefCell::new(shared)));
        Self { wire, config: Arc::new(config), shared }
    }

    pub fn shared(&self) -> RefMut<'_, Shared> {
        self.shared.borrow_mut()
    }

    pub fn date(&self) -> Timestamp {
        let (date, then) = self.shared().date;
        date + self.wire.now().saturating_sub(then)
    }

    pub fn sm_key(&self) -> SmKey {
        SmKey::new(self.config.keys.sm_key.0)
    }

    pub fn sm_info(&self) -> SmInfo {
        let shared = self.shared();
        SmInfo {
            guid: shared.guid.unwrap_or(Guid(0)),
            sm_key: self.sm_key(),
            activity: (self.wire.now().as_millis() / 100) as u32,
            priority: shared.priority,
            state: shared.state as u8,
        }
    }

    /// Nothing of a master's passes to the next one: hosts join their groups again.
    pub fn enter(&self, state: State, because: &str) {
        let (date, mut shared) = (self.date(), self.shared());
        if std::mem::replace(&mut shared.state, state) == state {
            return;
        }
        shared.events.push(Event::State(date, format!("is {state}: {because}")));
        shared.sa.forget_hosts();
        (shared.view, shared.problems, shared.schedule, shared.is_settled) = Default::default();
        self.wire.inner().may_write = false;
    }

    /// Walks the whole subnet. What was silent gets a second try, since one lost node can be the
    /// master.
    pub async fn discover(&self) -> Result<Subnet, fabric::DiscoverError> {
        self.shared().totals.discoveries += 1;
        let mut subnet = self.wire.discover().await?;
        let silent = subnet.fabric.walk.iter().flat_map(|walk| &walk.unreachable);
        let silent = Vec::from_iter(silent.map(|silent| silent.port));
        if !silent.is_empty() {
            subnet = self.wire.resume(subnet, silent).await?;
        }
        self.config.names.apply(&mut subnet.fabric);
        Ok(subnet)
    }
}

/// The LID that the manager's own port has now.
pub fn own_lid(subnet: &Subnet) -> Option<Lid> {
    let origin = subnet.fabric.origin?;
    subnet.fabric[origin.node].lid(origin.port)
}

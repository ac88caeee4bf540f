//! Changes links: their enabled masks, retraining, disabling and enabling. No other module of this
//! crate sends Sets.
//!
//! A [`Plan`] is made from a discovered fabric, with no I/O. [`apply`] saves the [`Journal`] and
//! then carries the plan out, and [`undo`] restores what the journal holds.

mod apply;
mod batches;
mod handle;
mod journal;
mod link;
mod masks;
mod plan;
mod quiet;
mod run;
mod undo;

use std::io;
use std::time::Duration;

use jiff::Timestamp;
use mad::Failure;
use model::fabric::{End, Masks, PortId};
use model::{Fabric, LinkRate};

pub use apply::apply;
pub use journal::{Entry, Journal};
pub use masks::{best, common, intended, with_masks};
pub use model::fabric::{Hazard, LinkAction as Action};
pub use undo::undo;

#[derive(Debug, Clone, Copy)]
pub struct ApplyOptions {
    /// The most links that are down at one time.
    pub batch: usize,
    /// How long a link may take to come back, and the subnet to become quiet.
    pub wait: Duration,
    /// Go ahead in spite of every [`Hazard`], and of [`Obstacle::PeerChanged`].
    pub force: bool,
    /// The date of new entries in the journal.
    pub date: Option<Timestamp>,
}

impl Default for ApplyOptions {
    fn default() -> Self {
        Self { batch: 4, wait: Duration::from_secs(60), force: false, date: None }
    }
}

#[derive(Debug, Clone, Default)]
pub struct Plan {
    /// The links of one batch go down together.
    pub batches: Vec<Vec<LinkChange>>,
    /// Links that need a change and will not get it.
    pub left_out: Vec<(PortId, Obstacle)>,
}

impl Plan {
    pub fn changes(&self) -> impl Iterator<Item = &LinkChange> + Clone {
        self.batches.iter().flatten()
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct LinkChange {
    /// The end that is told to retrain, and that stays within reach while the link is down.
    pub near: EndChange,
    pub far: Option<EndChange>,
    pub action: Action,
    /// The least at which the link should then run.
    pub expected: Option<LinkRate>,
    pub hazard: Option<Hazard>,
}

impl LinkChange {
    pub fn ends(&self) -> impl Iterator<Item = EndChange> + use<> {
        std::iter::once(self.near).chain(self.far)
    }

    pub fn writes_masks(&self) -> bool {
        self.ends().any(|end| end.from != end.to)
    }

    pub fn takes_link_down(&self) -> bool {
        matches!(self.action, Action::Retrain | Action::Disable)
    }
}

/// One port's enabled masks.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct EndChange {
    pub port: PortId,
    pub from: Masks,
    pub to: Masks,
}

impl EndChange {
    fn unchanged(end: End) -> Result<Self, Obstacle> {
        let enabled = end.port.enabled.ok_or(Obstacle::Unread)?;
        Ok(Self { port: end.id, from: enabled, to: enabled })
    }
}

/// What one link needs: `None` for nothing.
type Need = Result<Option<LinkChange>, Obstacle>;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Obstacle {
    Hazard(Hazard),
    /// The port's cable leads elsewhere than when it entered the journal.
    PeerChanged,
    /// The ends would have no width or no speed in common.
    NothingInCommon,
    /// An end, or its masks, could not be read.
    Unread,
    /// The journal could not tell the node from its twin.
    SharedGuid,
    /// XDR is enabled in a mask that is never written.
    Xdr,
    NoSwitchEnd,
    Disabled,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    /// With the rate that was read back, if there is a link.
    Done(Option<LinkRate>),
    /// It came back, but not at the rate intended.
    OtherRate(Option<LinkRate>),
    /// The masks are written; see [`Hazard::NoManager`].
    NotRetrained,
    /// The port is enabled, and no active link came of it.
    NoLink,
    /// No later batch is started.
    Failed(LinkError),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum LinkError {
    #[error("stayed down")]
    StayedDown,
    #[error("came up, but the subnet manager did not make it active")]
    NotActive,
    #[error("could not be read: {0}")]
    Unread(Failure),
    #[error("has changed since the plan was made")]
    Changed,
    #[error("did not take the change: {0}")]
    Refused(Failure),
    #[error("does not read back as it was written")]
    NotKept,
    #[error("ignored the change, because a port has an M_Key that was not given with --m-key")]
    MKey,
    #[error("took the change, and then something else wrote other masks")]
    Overwritten,
}

/// How a run ended. What became of each link is its [`Outcome`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    /// The ports were read again while the subnet was quiet.
    Verified,
    /// The subnet manager was still sweeping, and may yet write old masks back.
    NotQuiet,
    Interrupted,
}

impl Ending {
    fn of(progress: &dyn Progress, is_quiet: bool) -> Self {
        match (progress.is_interrupted(), is_quiet) {
            (true, _) => Self::Interrupted,
            (false, true) => Self::Verified,
            (false, false) => Self::NotQuiet,
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum ChangeError {
    #[error("cannot exchange MADs")]
    Transport(#[from] io::Error),
    #[error(transparent)]
    ReadJournal(io::Error),
    #[error("cannot save the journal")]
    Journal(#[source] io::Error),
    #[error(transparent)]
    Discover(#[from] crate::DiscoverError),
}

/// Where the journal is kept.
pub trait JournalStore {
    fn load(&self) -> io::Result<Journal>;

    /// The journal must survive a crash once this returns.
    fn save(&mut self, journal: &Journal) -> io::Result<()>;
}

/// For a simulated subnet, which is gone after a crash too.
impl JournalStore for Journal {
    fn load(&self) -> io::Result<Journal> {
        Ok(self.clone())
    }

    fn save(&mut self, journal: &Journal) -> io::Result<()> {
        self.clone_from(journal);
        Ok(())
    }
}

/// Is told what happens, as it happens.
pub trait Progress {
    /// Before anything of this plan is sent.
    fn starting(&mut self, _: &Fabric, _: &Plan) {}

    /// It comes a second time for a link whose masks were then overwritten.
    fn finished(&mut self, _: &LinkChange, _: Outcome) {}

    /// Once this is true, no further batch is started.
    fn is_interrupted(&self) -> bool {
        false
    }
}

impl Progress for () {}

//! The long-running performance manager.
//!
//! A [`Source`] reads counters into the [`FabricTotals`], which turns them into totals. The [`Monitor`]
//! saves those in the [`Store`], judges them, and only then publishes a [`View`]. HTTP and the
//! console read views through a [`Handle`], so no reader sends a MAD or holds up a sweep.
#![forbid(unsafe_code)]

pub mod console;
pub mod http;

mod blocking;
mod daemon;
mod event_query;
mod events;
mod findings;
mod handle;
mod inspection;
mod load;
mod local;
mod log;
mod lookup;
mod mode;
mod monitor;
mod path;
mod request;
mod settings;
mod signals;
mod source;
mod status;
mod store;
mod totals;
mod view;
mod wire;

pub use daemon::{Daemon, RunError};
pub use event_query::{EventQuery, EventQueryError};
pub use events::EventFilter;
pub use handle::Handle;
pub use inspection::{Inspected, Modules, RouteLoads};
pub use local::Local;
pub use lookup::{Sort, ends_of, link_id, ordered_ends};
pub use mode::Mode;
pub use monitor::{Monitor, NotSaved};
pub use request::{ConsoleRequest, PathError, RequestError, Stopped};
pub use schema::api::{Activity, Burst, Cost, Event, EventKind, Events, Health, Load, Point};
pub use settings::{Settings, SettingsFile, Shard};
pub use signals::serve_with_signals;
pub use source::{Source, SweepError};
pub use status::{LastSweep, Status};
pub use store::{About, Rebuild, Store, StoreError, lock_folder};
pub use totals::{FabricTotals, NodeTotals, PortTotals};
pub use view::View;
pub use wire::{Stoppable, Wire};

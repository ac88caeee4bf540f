//! One sweep: read, save and judge, clear. What it gives is on the disk before anybody sees it.

mod following;

use std::panic::resume_unwind;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Instant;

use checks::fabric::lost_share;
use jiff::Timestamp;
use model::PortKey;
use rustc_hash::FxHashSet;
use tracing::{info, warn};

use crate::findings::{Judge, Memory, Sweep};
use crate::store::{Unsaved, lock};
use crate::view::{Topology, Verdict};
use crate::{
    Cost, FabricTotals, LastSweep, Settings, Source, Status, Store, StoreError, SweepError, View,
    events, log,
};

/// Few enough to keep the time from a port's reading to its clear short.
const PORTS_PER_CLEAR: usize = 256;

/// Why the state could not be saved.
#[derive(Debug, thiserror::Error)]
#[error("the state cannot be saved: {0}")]
pub struct NotSaved(String);

pub struct Monitor<S> {
    pub source: S,
    pub status: Status,
    settings: Arc<Settings>,
    totals: FabricTotals,
    store: Arc<Mutex<Store>>,
    unsaved: Unsaved,
    /// Until the first sweep, the one that was stored.
    topology: Arc<Topology>,
    /// The ports whose links the last sweep found Active again.
    returned: FxHashSet<PortKey>,
    judge: Judge,
    memory: Memory,
    verdict: Arc<Verdict>,
    host: Option<Arc<model::Host>>,
}

impl<S: Source> Monitor<S> {
    /// Carries on from what the store holds.
    pub fn new(source: S, settings: Settings, store: Store) -> Result<Self, StoreError> {
        let (totals, topology, memory) = store.load()?;
        let (local, persistent) = (!source.sees_subnet(), store.is_persistent());
        let rebuilt = store.rebuilt.clone();
        Ok(Self {
            source,
            status: Status { enabled: true, local, persistent, rebuilt, ..Status::default() },
            settings: Arc::new(settings),
            totals,
            store: Arc::new(Mutex::new(store)),
            unsaved: Unsaved::default(),
            topology: Arc::new(topology),
            returned: FxHashSet::default(),
            judge: Judge::default(),
            memory,
            verdict: Arc::default(),
            host: None,
        })
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn store(&self) -> &Arc<Mutex<Store>> {
        &self.store
    }

    pub fn configure(&mut self, settings: Settings) {
        self.source.configure(&settings);
        self.settings = Arc::new(settings);
    }

    pub fn view(&self) -> View {
        let settings = self.settings.clone();
        let Some(sweep) = self.status.last_sweep else {
            return View { settings, ..View::default() };
        };
        View {
            at: Some(sweep.at),
            settings,
            topology: self.topology.clone(),
            nodes: self.totals.nodes.clone(),
            verdict: self.verdict.clone(),
            host: self.host.clone(),
            bit_errors: self.memory.fec.latest.clone(),
        }
    }

    pub fn sweep(&mut self, now: Timestamp) -> Result<(), SweepError> {
        let (started, mut cost) = (Instant::now(), Cost::default());
        self.totals.start_sweep(now, self.source.clock());
        let result = self.read_and_judge(now, &mut cost);
        if let Err(error @ SweepError::CutOff) = &result {
            self.note_cut_off(error, now);
        }
        self.status.add_cost(&cost);
        self.status.sweep_error = result.as_ref().err().map(ToString::to_string);
        let [read_seconds, save_seconds] =
            result.inspect_err(|_| self.status.failed_sweeps += 1)?;

        let (mut ports, mut silent_ports) = (0, 0);
        for port in self.totals.present().flat_map(|(_, node)| &node.ports) {
            ports += usize::from(port.is_read);
            silent_ports += usize::from(port.is_silent);
        }
        self.status.sweeps += 1;
        self.status.last_sweep = Some(LastSweep {
            at: now,
            ports,
            silent_ports,
            seconds: started.elapsed().as_secs_f64(),
            read_seconds,
            save_seconds,
            cost,
            ended: Instant::now(),
        });
        Ok(())
    }

    /// Gives how long reading and saving took.
    fn read_and_judge(&mut self, now: Timestamp, cost: &mut Cost) -> Result<[f64; 2], SweepError> {
        let (fabric, read_seconds) =
            timed(|| self.source.read(&mut self.totals, &self.settings, cost));
        let before = self.topology.clone();
        let mut events = self.follow(fabric?, now);
        events.extend(events::of_bounces(&self.totals.errors, &self.topology, &events, now));
        self.excuse_discards(&before);
        if self.settings.perfmgr.rm_nodes {
            self.totals.forget_long_gone();
        }
        if self.settings.perfmgr.xmit_wait_log {
            log::waiting(&self.totals, self.settings.perfmgr.xmit_wait_threshold);
        }
        self.queue_errors();
        self.unsaved.sample = true;

        let host = self.source.take_host();
        self.host = host.clone().map(Arc::new);
        if let Some(rates) = self.source.take_bit_errors() {
            self.memory.fec.follow(rates);
        }
        let problems = &self.source.manager().map(sm::Handle::problems).unwrap_or_default();
        let Self { judge, memory, topology, totals, settings, store, unsaved, .. } = self;
        let ((judgement, ignored), (saved, save_seconds)) = thread::scope(|scope| {
            let save = || lock(store).save(totals, topology, unsaved);
            let saving = scope.spawn(move || timed(save));
            let judged = judge.judge(Sweep { topology, totals, settings, problems }, host, memory);
            (judged, saving.join().unwrap_or_else(|panic| resume_unwind(panic)))
        });
        let is_saved = self.note_save(saved).is_ok();
        // A new topology is saved with its events, so that a crash cannot lose those.
        self.unsaved.topology |= !Arc::ptr_eq(&before, &self.topology);
        self.announce((judgement, ignored), events, &before, now);
        self.status.cut_off = lost_share(&self.topology.known).map(|[lost, all]| {
            format!("{lost} of the subnet's {all} nodes are lost or out of sight")
        });
        if self.settings.clear && is_saved {
            self.clear_nearly_full(cost)?;
        }
        if self.unsaved.has_news() || cost.cleared_ports > 0 {
            // The status tells of a failure, and the next sweep tries again.
            let _ = self.save();
        }
        Ok([read_seconds, save_seconds])
    }

    /// No counter is cleared until its last reading is on the disk.
    fn clear_nearly_full(&mut self, cost: &mut Cost) -> Result<(), SweepError> {
        for batch in self.totals.nearly_full().chunks(PORTS_PER_CLEAR) {
            let ports = self.source.read_again(batch, &mut self.totals, cost)?;
            self.totals.mark_clearing(&ports, true);
            if self.save().is_err() {
                self.totals.mark_clearing(&ports, false);
                break;
            }
            self.source.clear(&ports, &self.totals, cost)?;
            // A clear's reply is not trusted, nor missed if it is lost: this reading tells.
            self.source.read_again(&ports, &mut self.totals, cost)?;
            cost.cleared_ports += ports.len() as u64;
        }
        Ok(())
    }

    fn queue_errors(&mut self) {
        if self.settings.perfmgr.log_errors {
            log::errors(&self.totals);
        }
        self.unsaved.add_errors(std::mem::take(&mut self.totals.errors), self.totals.now);
    }

    pub(crate) fn save(&mut self) -> Result<(), NotSaved> {
        self.queue_errors();
        let result = lock(&self.store).save(&self.totals, &self.topology, &self.unsaved);
        self.note_save(result)
    }

    pub(crate) fn save_before_stopping(&mut self) -> Result<(), NotSaved> {
        self.unsaved.set_memory(&self.memory);
        self.save()
    }

    /// Does between sweeps what no reader need wait for.
    pub fn after_sweep(&mut self) {
        lock(&self.store).checkpoint();
        self.totals.unshare();
    }

    /// What could not be saved is kept for the next time.
    fn note_save(&mut self, result: Result<(), StoreError>) -> Result<(), NotSaved> {
        match (&result, &self.status.save_error) {
            (Err(error), None) => {
                let clears = if self.settings.clear { ", and no counter is cleared" } else { "" };
                warn!(
                    "not saving: {error}. Totals are still served{clears}; a restart now would \
                     lose what the ports no longer hold"
                );
            }
            (Ok(()), Some(_)) => info!("saving again; nothing was lost from the totals"),
            _ => {}
        }
        if result.is_ok() {
            self.totals.unsaved.clear();
            self.unsaved.clear();
        }
        self.status.rebuilt.clone_from(&lock(&self.store).rebuilt);
        self.status.save_error = result.as_ref().err().map(ToString::to_string);
        result.map_err(|error| NotSaved(error.to_string()))
    }

    /// If it cannot be saved, the totals stay as they were.
    pub fn zero_totals(&mut self, now: Timestamp) -> Result<(), NotSaved> {
        self.change_totals(|totals| totals.zero(now))
    }

    /// Forgets the totals of every node that has left. If that cannot be saved, they stay.
    pub fn forget_inactive(&mut self) -> Result<(), NotSaved> {
        self.change_totals(FabricTotals::forget_inactive)
    }

    fn change_totals(&mut self, change: impl FnOnce(&mut FabricTotals)) -> Result<(), NotSaved> {
        let before = self.totals.nodes.clone();
        change(&mut self.totals);
        self.save().inspect_err(|_| self.totals.nodes = before)
    }
}

fn timed<T>(work: impl FnOnce() -> T) -> (T, f64) {
    let started = Instant::now();
    (work(), started.elapsed().as_secs_f64())
}

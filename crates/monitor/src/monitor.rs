//! One sweep: read, save and judge, clear. What it gives is on the disk before anybody sees it.

use std::collections::BTreeMap;
use std::panic::resume_unwind;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Instant;

use checks::{FabricPort, Judgement, Severity};
use jiff::Timestamp;
use model::text::{count, grouped};
use model::{Counter, Fabric};
use tracing::{info, warn};

use crate::findings::{Faults, Judge};
use crate::store::{Unsaved, lock};
use crate::view::{Topology, Verdict};
use crate::{
    Cost, Event, EventKind, FabricTotals, LastSweep, Settings, Source, Status, Store, StoreError,
    SweepError, View, events,
};

/// A sweep logs this many lines of each kind, and then how many more there were.
const MAX_LINES: usize = 200;

pub struct Monitor<S> {
    pub source: S,
    pub status: Status,
    settings: Arc<Settings>,
    totals: FabricTotals,
    store: Arc<Mutex<Store>>,
    unsaved: Unsaved,
    /// Until the first sweep, the one that was stored.
    topology: Arc<Topology>,
    judge: Judge,
    faults: Faults,
    verdict: Arc<Verdict>,
}

impl<S: Source> Monitor<S> {
    /// Carries on from what the store holds.
    pub fn new(source: S, settings: Settings, store: Store) -> Result<Self, StoreError> {
        let (totals, fabric) = store.load()?;
        let (local, persistent) = (!source.sees_subnet(), store.is_persistent());
        Ok(Self {
            source,
            status: Status { enabled: true, local, persistent, ..Status::default() },
            settings: Arc::new(settings),
            totals,
            store: Arc::new(Mutex::new(store)),
            unsaved: Unsaved::default(),
            topology: Arc::new(Topology::new(Arc::new(fabric), 0)),
            judge: Judge::default(),
            faults: Faults::default(),
            verdict: Arc::default(),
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
        }
    }

    pub fn sweep(&mut self, now: Timestamp) -> Result<(), SweepError> {
        let (started, mut cost) = (Instant::now(), Cost::default());
        self.totals.start_sweep(now, self.source.clock());
        let result = self.read_and_judge(now, &mut cost);
        self.status.add_cost(&cost);
        self.status.sweep_error = result.as_ref().err().map(ToString::to_string);
        let [read_seconds, save_seconds] =
            result.inspect_err(|_| self.status.failed_sweeps += 1)?;

        let ports = || self.totals.present().flat_map(|(_, node_totals)| &node_totals.ports);
        self.status.sweeps += 1;
        self.status.last_sweep = Some(LastSweep {
            at: now,
            ports: ports().filter(|port| port.is_read).count(),
            silent_ports: ports().filter(|port| port.is_silent).count(),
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
        log(events.iter(), |event| info!("{} {}", event.subject, event.summary));
        self.unsaved.add_events(events);
        if self.settings.perfmgr.rm_nodes {
            self.totals.forget_long_gone();
        }
        self.log_waiting();
        self.queue_errors();
        self.unsaved.sample = true;

        let sees_subnet = self.source.sees_subnet();
        let Self { judge, topology, totals, settings, store, unsaved, .. } = self;
        let (judgement, (saved, save_seconds)) = thread::scope(|scope| {
            let saving = scope.spawn(|| timed(|| lock(store).save(totals, unsaved)));
            let judgement = judge.judge(topology, totals, settings, sees_subnet);
            (judgement, saving.join().unwrap_or_else(|panic| resume_unwind(panic)))
        });
        self.note_save(saved);
        let has_events = self.announce(judgement, &before, now);
        // Only now, so that a crash cannot lose what a counter held before its clear.
        if self.settings.clear {
            cost.cleared_ports = self.source.clear(&mut self.totals, cost)? as u64;
        }
        if has_events || cost.cleared_ports > 0 {
            self.save();
        }
        Ok([read_seconds, save_seconds])
    }

    /// Takes the fabric as it now is, and gives what changed in this shard.
    fn follow(&mut self, fabric: Arc<Fabric>, now: Timestamp) -> Vec<Event> {
        let old = self.topology.clone();
        if Arc::ptr_eq(&fabric, &old.fabric) {
            return Vec::new();
        }
        let mut events = match old.fabric.nodes.is_empty() {
            true => Vec::new(),
            false => events::of_changes(&old.fabric, &fabric, now),
        };
        let is_ours = |guid: Option<_>| guid.is_some_and(|guid| self.settings.shard.holds(guid));
        events.retain(|event| is_ours(event.guid) || is_ours(event.peer_guid));
        self.unsaved.fabric = Some(fabric.clone());
        self.topology = Arc::new(Topology::new(fabric, old.version + 1));
        events
    }

    /// Logs the findings that started or ended, and gives whether any of them is to be saved.
    fn announce(&mut self, judgement: Judgement, before: &Topology, now: Timestamp) -> bool {
        let mut changes = Vec::new();
        let changed = |severity, event| changes.push((severity, event));
        let since = self.faults.follow(&judgement.findings, [before, &self.topology], now, changed);
        self.verdict = Arc::new(Verdict::new(judgement, since));

        // Notes come and go by the thousand on a busy fabric, and must not crowd out the rest.
        let (notes, alarms): (Vec<_>, Vec<_>) =
            changes.into_iter().partition(|(severity, _)| *severity == Severity::Note);
        for changes in [&alarms, &notes] {
            log(changes.iter(), |(severity, Event { kind, subject, summary, .. })| match kind {
                EventKind::FindingEnded => info!("finding ended: {subject}: {summary}"),
                _ if *severity == Severity::Note => info!("finding started: {subject}: {summary}"),
                _ => warn!("finding started: {subject}: {summary}"),
            });
        }
        let has_events = !alarms.is_empty();
        self.unsaved.add_events(alarms.into_iter().map(|(_, event)| event));
        has_events
    }

    fn port_name(&self, port: FabricPort) -> String {
        let name = self.totals.node(port.guid).map_or("", |node_totals| node_totals.name.as_str());
        format!("{name}:{} ({})", port.port, port.guid)
    }

    /// `perfmgr_log_errors`.
    fn log_errors(&self, errors: &BTreeMap<(FabricPort, Counter), u64>) {
        log(errors.iter().filter(|_| self.settings.perfmgr.log_errors), |((port, counter), n)| {
            info!("{}: {} +{}", self.port_name(*port), counter.name(), grouped(*n));
        });
    }

    /// `perfmgr_xmit_wait_log` and its threshold.
    fn log_waiting(&self) {
        let perfmgr = &self.settings.perfmgr;
        let nodes = self.totals.present().filter(|_| perfmgr.xmit_wait_log);
        let waits = nodes.flat_map(|(guid, node_totals)| {
            node_totals.ports.iter().filter_map(move |port| {
                let ticks = port.rise.as_ref()?.counts.get(Counter::XmitWait)?;
                Some((FabricPort { guid, port: port.port }, ticks))
            })
        });
        let long = waits.filter(|(_, ticks)| *ticks >= perfmgr.xmit_wait_threshold.max(1).into());
        log(long, |(port, ticks)| {
            info!("{}: PortXmitWait +{}", self.port_name(port), grouped(ticks))
        });
    }

    fn queue_errors(&mut self) {
        let errors = std::mem::take(&mut self.totals.errors);
        self.log_errors(&errors);
        self.unsaved.add_errors(errors, self.totals.now);
    }

    pub(crate) fn save(&mut self) {
        self.queue_errors();
        let result = lock(&self.store).save(&self.totals, &self.unsaved);
        self.note_save(result);
    }

    /// Does between sweeps what no reader need wait for.
    pub(crate) fn tidy(&mut self) {
        lock(&self.store).tidy();
        self.totals.unshare();
    }

    /// What could not be saved is kept for the next time.
    fn note_save(&mut self, result: Result<(), StoreError>) {
        match (&result, &self.status.save_error) {
            (Err(error), None) => {
                warn!(
                    "not saving: {error}. Totals are still served; a restart now would set them back"
                );
            }
            (Ok(()), Some(_)) => info!("saving again; nothing was lost from the totals"),
            _ => {}
        }
        if result.is_ok() {
            self.totals.unsaved.clear();
            self.unsaved = Unsaved::default();
        }
        self.status.save_error = result.err().map(|error| error.to_string());
    }

    pub fn zero_totals(&mut self, now: Timestamp) {
        self.totals.zero(now);
        self.save();
    }

    /// Forgets the totals of every node that has left.
    pub fn forget_inactive(&mut self) {
        self.totals.forget_gone_by(Timestamp::MAX);
        self.save();
    }
}

fn timed<T>(work: impl FnOnce() -> T) -> (T, f64) {
    let started = Instant::now();
    (work(), started.elapsed().as_secs_f64())
}

fn log<T>(mut lines: impl Iterator<Item = T>, write: impl FnMut(T)) {
    lines.by_ref().take(MAX_LINES).for_each(write);
    if let more @ 1.. = lines.count() {
        info!("and {} like these", count(more, "more line"));
    }
}

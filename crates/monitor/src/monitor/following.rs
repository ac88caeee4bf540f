//! What changes from one sweep to the next: the topology, its losses, and the findings.

use std::sync::Arc;

use checks::fabric::cut_off;
use checks::{Ignored, Judgement, Severity};
use jiff::Timestamp;
use model::fabric::{Matching, SelectError, Selection};
use model::text::{count, listed};
use model::{Fabric, PortKey};
use tracing::info;

use super::Monitor;
use crate::findings::Sweep;
use crate::view::{Topology, Verdict};
use crate::{Event, EventKind, Source, SweepError, View, events, log};

/// With more faults than this, one that is only a note is not worth a write of them all.
const MAX_FAULTS_ALWAYS_SAVED: usize = 2000;

impl<S: Source> Monitor<S> {
    /// Takes the fabric as it now is, and gives what changed in this shard.
    pub(super) fn follow(&mut self, fabric: Arc<Fabric>, now: Timestamp) -> Vec<Event> {
        let old = self.topology.clone();
        let is_same = Arc::ptr_eq(&fabric, &old.live);
        if is_same && !old.known.absent.values().any(|loss| loss.is_old(now)) {
            return Vec::new();
        }
        let mut losses = old.losses.clone();
        if !losses.forget_old(&old.live, &old.known, now) && is_same {
            return Vec::new();
        }
        let mut events = Vec::new();
        if !old.live.nodes.is_empty() {
            events = events::of_changes(&old.live, &fabric, now);
            losses.follow(&old.live, &fabric, now);
        }
        self.topology = Arc::new(Topology::new(fabric, losses, old.version + 1));
        let is_ours = |guid: Option<_>| guid.is_some_and(|guid| self.settings.shard.holds(guid));
        events.retain(|event| is_ours(event.guid) || is_ours(event.peer_guid));

        let downs = events.iter().filter(|event| event.kind == EventKind::LinkDown);
        let ends = downs.flat_map(|it| [it.guid.zip(it.port), it.peer_guid.zip(it.peer_port)]);
        for key in ends.flatten().map(|(guid, port)| PortKey { guid, port }) {
            // What lies behind a lost switch may have kept its links.
            if self.topology.port(key).is_some_and(|id| self.topology.live.port(id).is_some()) {
                self.totals.found_down(key);
            }
        }
        events
    }

    /// A sweep reads the counters before the states, so the last discards of a link that was down
    /// come one sweep after it was found up.
    pub(super) fn excuse_discards(&mut self, before: &Arc<Topology>) {
        let (now, returned) = (&self.topology, std::mem::take(&mut self.returned));
        self.totals.excuse_discards(|port| {
            returned.contains(&port) || before.is_idle(port) || now.is_idle(port)
        });
        if !Arc::ptr_eq(before, now) {
            let ports = before.fabric.ports().filter_map(|(id, _)| before.fabric.end(id).key());
            self.returned.extend(ports.filter(|key| before.is_idle(*key) && !now.is_idle(*key)));
        }
    }

    /// Takes the new findings, and logs and queues what happened.
    pub(super) fn announce(
        &mut self,
        (judgement, ignored): (Judgement, Vec<Ignored>),
        mut events: Vec<Event>,
        before: &Topology,
        now: Timestamp,
    ) {
        let mut changes = Vec::new();
        let changed = |severity, event| changes.push((severity, event));
        let found = (&judgement.findings[..], &ignored[..]);
        let since = self.memory.faults.follow(found, [before, &self.topology], now, changed);
        self.verdict = Arc::new(Verdict::new(judgement, ignored, since));

        // Notes come and go by the thousand on a busy fabric, and must not crowd out the rest.
        let (notes, alarms): (Vec<_>, Vec<_>) =
            changes.into_iter().partition(|(severity, _)| *severity == Severity::Note);
        log::events(&events);
        log::findings(&alarms);
        log::findings(&notes);
        if !alarms.is_empty() || self.memory.faults.len() <= MAX_FAULTS_ALWAYS_SAVED {
            self.unsaved.set_memory(&self.memory);
        }
        events.extend(alarms.into_iter().map(|(_, event)| event));
        self.unsaved.add_incidents(events::fold(events, &self.topology));
    }

    /// The subnet manager has logged them already.
    pub(crate) fn record_manager_events(&mut self) {
        let incident = |event| {
            let (at, kind, summary) = match event {
                sm::Event::State(at, summary) => (at, EventKind::ManagerState, summary),
                sm::Event::Sweep(sweep) => (sweep.at, EventKind::ManagerSweep, sweep.sentence()),
            };
            let cause = Event::new(at, kind, "the subnet manager".into(), summary);
            events::Incident { cause, effects: Vec::new() }
        };
        let events = self.source.manager().map(sm::Handle::take_events).unwrap_or_default();
        if !events.is_empty() {
            self.unsaved.add_incidents(events.into_iter().map(incident));
            // The status tells of a failure.
            let _ = self.save();
        }
    }

    /// The findings of the last good sweep stay, with this one above them.
    pub(super) fn note_cut_off(&mut self, error: &SweepError, now: Timestamp) {
        let case = cut_off(error.to_string());
        let Verdict { judgement, ignored, .. } = &*self.verdict;
        if self.status.last_sweep.is_none()
            || judgement.findings.iter().any(|it| it.id == case.rule.id)
        {
            return;
        }
        let topology = self.topology.clone();
        let sweep = Sweep {
            topology: &topology,
            totals: &self.totals,
            settings: &self.settings,
            problems: &[],
        };
        let (findings, more_ignored) = sweep.fold(&topology.fabric, &[case]);
        if more_ignored.is_empty() {
            let mut all = Judgement { findings, not_checked: Vec::new() };
            all.add(judgement.clone());
            self.announce((all, ignored.clone()), Vec::new(), &topology, now);
        }
    }

    /// The last good view, with the findings as they now are.
    pub(crate) fn with_findings(&self, view: &View) -> Option<View> {
        let is_new = view.at.is_some() && !Arc::ptr_eq(&view.verdict, &self.verdict);
        (is_new && Arc::ptr_eq(&view.topology, &self.topology))
            .then(|| View { verdict: self.verdict.clone(), ..view.clone() })
    }

    /// Takes what these nodes and ports have lost as meant, and forgets their errors so far. Gives
    /// what that was, in words.
    pub fn accept(&mut self, names: &[String]) -> Result<String, SelectError> {
        let old = self.topology.clone();
        let chosen = Selection::of(&old.fabric, names, Matching::Strict)?;
        let mut losses = old.losses.clone();
        let [nodes, links] = losses.accept(&old.known, &chosen);
        self.topology = Arc::new(Topology::new(old.live.clone(), losses, old.version + 1));
        self.unsaved.topology = true;

        let ends =
            old.fabric.links().filter(|link| chosen.has_link(link)).flat_map(|link| link.ends());
        let ports = ends.filter_map(|end| end.key());
        let ports = ports.filter(|key| {
            self.totals.forget_recent_errors(*key)
                | self.memory.host.forget(*key)
                | self.memory.fec.forget(*key)
        });
        let accepted = [
            (nodes, "the loss of", "node"),
            (links, "the loss of", "link"),
            (ports.count(), "the last day of", "port"),
        ];
        let accepted = accepted.into_iter().filter(|(number, ..)| *number > 0);
        let accepted = listed(
            accepted.map(|(number, what, noun)| format!("{what} {}", count(number, noun))),
            3,
        );
        let said = format!(
            "Accepted {}.",
            if accepted.is_empty() { "nothing: no loss stands there" } else { &accepted }
        );
        info!("{}: {said}", names.join(" "));
        Ok(said)
    }
}

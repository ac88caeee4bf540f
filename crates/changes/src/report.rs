//! A plan and what came of it.

use std::collections::HashMap;
use std::path::Path;

use checks::{Case, Judgement, Wording};
use fabric::change::{
    Action, EndChange, Ending, Entry, Hazard, Journal, LinkChange, Outcome, Plan,
};
use itertools::Itertools;
use jiff::Timestamp;
use model::fabric::{LinkPolicy, Names, PortId};
use model::text::natural_order;
use model::{Fabric, LinkRate, Text};
use schema::plan as json;

use crate::findings;

#[derive(Default)]
pub struct Report {
    pub simulated: bool,
    pub applied: bool,
    pub forced: bool,
    /// The port from which the MADs are sent.
    pub local_port: Option<Text>,
    /// What a subnet manager is taken to write.
    pub manager_policy: LinkPolicy,
    /// For an undo, the journal as it was found.
    pub journal: Journal,

    pub rows: Vec<Row>,
    /// The adapters and routers whose links go down.
    pub hosts_dropped: Vec<String>,
    pub judgement: Judgement,
    /// How many links the latest plan left out.
    pub left_out: usize,
    pub ending: Option<Ending>,

    /// The latest plan's fabric, and its rows by their near ends.
    fabric: Fabric,
    rows_of_plan: HashMap<PortId, usize>,
}

/// One link of a plan.
pub struct Row {
    pub link: String,
    pub change: LinkChange,
    /// As [`LinkChange::ends`].
    pub ends: Vec<RowEnd>,
    /// Counted from 1, for the links that go down or come up.
    pub batch: Option<usize>,
    pub rate: Option<LinkRate>,
    pub outcome: Option<Outcome>,
}

pub struct RowEnd {
    /// `leaf-3:17`, with the GUID if other nodes have that name.
    pub label: String,
    pub json: json::PlannedEnd,
}

impl Report {
    /// An undo can have several, one for each round.
    pub fn add_plan(&mut self, fabric: &Fabric, plan: &Plan) {
        self.judge_outcomes();
        self.fabric = fabric.clone();
        self.left_out = plan.left_out.len();
        let names = Names::of(fabric);
        self.add_rows(fabric, &names, plan);

        let dropped = plan.changes().filter(|change| change.takes_link_down());
        let ends = dropped.flat_map(|change| fabric.link(change.near.port).ends());
        let hosts = ends.filter(|end| !end.node.is_switch()).map(|end| names.node(end.id.node));
        let hosts = hosts.chain(self.hosts_dropped.drain(..)).sorted_by(|a, b| natural_order(a, b));
        self.hosts_dropped = hosts.dedup().collect();

        let mut cases = findings::left_out(fabric, plan, &self.journal);
        if !self.applied && !self.forced {
            let waiting = plan.changes().filter(|change| change.hazard == Some(Hazard::NoManager));
            cases.extend(waiting.map(|it| findings::not_retrained(fabric.link(it.near.port))));
        }
        cases.extend(findings::manager_overwrites(fabric, plan, &self.manager_policy));
        self.add_cases(&cases);
    }

    fn add_rows(&mut self, fabric: &Fabric, names: &Names, plan: &Plan) {
        let end = |end: EndChange| RowEnd {
            label: names.port(end.port),
            json: json::PlannedEnd {
                port: fabric.end(end.port).into(),
                enabled: end.from,
                new_enabled: end.to,
                changed_at: self.journal.get(fabric, end.port).and_then(|entry| entry.changed_at),
            },
        };
        let mut number = self.rows.iter().filter_map(|row| row.batch).max().unwrap_or(0);
        for batch in &plan.batches {
            let is_counted = batch.iter().any(|change| change.action != Action::WriteMasks);
            number += usize::from(is_counted);
            for change in batch {
                self.rows_of_plan.insert(change.near.port, self.rows.len());
                self.rows.push(Row {
                    link: names.link(change.near.port),
                    change: *change,
                    ends: change.ends().map(end).collect(),
                    batch: is_counted.then_some(number),
                    rate: fabric.link(change.near.port).rate(),
                    outcome: None,
                });
            }
        }
    }

    /// For a change of the latest plan.
    pub fn set_outcome(&mut self, change: &LinkChange, outcome: Outcome) -> &Row {
        let row = &mut self.rows[self.rows_of_plan[&change.near.port]];
        row.outcome = Some(outcome);
        row
    }

    pub fn end(&mut self, ending: Ending) {
        self.ending = Some(ending);
        self.judge_outcomes();
        if ending == Ending::NotQuiet {
            self.add_cases(&[findings::not_quiet()]);
        }
    }

    pub fn add_not_restored<'a>(
        &mut self,
        entries: impl Iterator<Item = &'a Entry>,
        file: Option<&Path>,
    ) {
        self.add_cases(&Vec::from_iter(entries.map(|entry| findings::not_restored(entry, file))));
    }

    pub fn first_failure(&self) -> Option<&Row> {
        self.rows.iter().find(|row| matches!(row.outcome, Some(Outcome::Failed(_))))
    }

    fn judge_outcomes(&mut self) {
        let rows = self.rows_of_plan.drain().map(|(_, index)| index).sorted();
        let rows = rows.map(|index| &self.rows[index]);
        let cases =
            rows.filter_map(|row| findings::outcome(&self.fabric, &row.change, row.outcome?));
        self.add_cases(&Vec::from_iter(cases));
    }

    /// A later round does not repeat what an earlier one has said.
    fn add_cases(&mut self, cases: &[Case]) {
        for new in checks::fold(cases, &Wording::of(&self.fabric)) {
            let is_same = |old: &checks::Finding| {
                (old.id, &old.subject, &old.summary) == (new.id, &new.subject, &new.summary)
                    && old.ports == new.ports
            };
            if !self.judgement.findings.iter().any(is_same) {
                self.judgement.findings.push(new);
            }
        }
    }

    pub fn json(&self) -> json::LinkPlan {
        json::LinkPlan {
            simulated: self.simulated,
            applied: self.applied,
            interrupted: self.ending == Some(Ending::Interrupted),
            local_port: self.local_port.clone(),
            changes: self.rows.iter().map(Row::json).collect(),
            hosts_dropped: self.hosts_dropped.iter().map(|name| name.as_str().into()).collect(),
            judgement: (&self.judgement).into(),
        }
    }
}

impl Row {
    /// In an undo, when the link was first changed.
    pub fn changed_at(&self) -> Option<Timestamp> {
        self.ends.iter().filter_map(|end| end.json.changed_at).min()
    }

    fn json(&self) -> json::PlannedChange {
        use json::ChangeOutcome as Name;
        let (outcome, new_rate, error) = match self.outcome {
            None => (None, None, None),
            Some(Outcome::Done(rate)) => (Some(Name::Done), rate, None),
            Some(Outcome::OtherRate(rate)) => (Some(Name::OtherRate), rate, None),
            Some(Outcome::NotRetrained) => (Some(Name::NotRetrained), None, None),
            Some(Outcome::NoLink) => (Some(Name::NoLink), None, None),
            Some(Outcome::Failed(error)) => (Some(Name::Failed), None, Some(error.to_string())),
        };
        json::PlannedChange {
            ends: self.ends.iter().map(|end| end.json.clone()).collect(),
            action: self.change.action,
            batch: self.batch,
            hazard: self.change.hazard,
            rate: self.rate,
            expected_rate: self.change.expected,
            outcome,
            new_rate,
            error,
        }
    }
}

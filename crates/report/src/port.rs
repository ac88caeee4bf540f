//! `port show`.

use checks::Judgement;
use checks::fabric::Review;
use itertools::Itertools;
use jiff::tz::TimeZone;
use model::fabric::{End, LinkPolicy, Names, PortId};
use model::text::grouped;
use model::time::shown;
use model::{Counter, Fabric};
use render::{Page, Table};
use schema::api::Burst;
use schema::port::PortName;
use schema::port_show::LinkHistory;

use crate::counters::amount;

/// Text shows the latest of them; JSON has more.
const MAX_BURSTS: usize = 20;

pub struct PortReport<'a> {
    simulated: bool,
    names: Names<'a>,
    port: End<'a>,
    peer: Option<End<'a>>,
    pub history: Option<LinkHistory>,
    pub judgement: Judgement,
}

impl<'a> PortReport<'a> {
    pub fn of(fabric: &'a Fabric, id: PortId, simulated: bool) -> Self {
        let review = Review::of(fabric, &LinkPolicy::default());
        Self {
            simulated,
            names: Names::of(fabric),
            port: fabric.end(id),
            peer: fabric[id].peer.map(|peer| fabric.end(peer)),
            history: None,
            judgement: review.judgement(|link| link.ends().any(|end| end.id == id)),
        }
    }

    pub fn json(&self) -> schema::port_show::Report {
        schema::port_show::Report {
            simulated: self.simulated,
            port: self.port.into(),
            peer: self.peer.map(Into::into),
            history: self.history.clone(),
            judgement: (&self.judgement).into(),
        }
    }

    pub fn write(&self, page: &mut Page) {
        page.verdict(&self.judgement.findings, "No problem found");
        page.simulated(self.simulated);
        let ends = Vec::from_iter([self.port].into_iter().chain(self.peer));
        let mut table = Table::new(&["", "This port", "Other end"][..=ends.len()]);
        let mut row = |label: &str, cell: &dyn Fn(&End) -> Option<String>| {
            let cells = Vec::from_iter(ends.iter().map(cell));
            if cells.iter().any(Option::is_some) {
                table.row([label.to_owned()].into_iter().chain(cells.into_iter().map(Table::cell)));
            }
        };
        row("Name", &|end| Some(self.names.port(end.id)));
        row("GUID", &|end| Some(end.guid()?.to_string()));
        row("LID", &|end| Some(end.node.lid(end.id.port)?.to_string()));
        row("State", &|end| Some(end.port.state?.to_string()));
        row("Physical state", &|end| Some(end.port.physical_state?.to_string()));
        row("Rate", &|end| Some(end.port.rate()?.to_string()));
        row("MTU", &|end| Some(end.port.mtu?.to_string()));
        row("Widths enabled", &|end| Some(end.port.enabled?.widths.iter().join(" ")));
        row("Widths supported", &|end| Some(end.port.supported?.widths.iter().join(" ")));
        row("Speeds enabled", &|end| Some(end.port.enabled?.speeds.iter().join(" ")));
        row("Speeds supported", &|end| Some(end.port.supported?.speeds.iter().join(" ")));
        let always = Counter::XmitWait | Counter::XmitData | Counter::RcvData;
        for counter in Counter::errors() | always {
            let total = |end: &End| end.port.counters.as_ref()?.totals.get(counter);
            if always.contains(counter) || ends.iter().any(|end| total(end) > Some(0)) {
                row(counter.name(), &|end| amount(&end.port.counters.as_ref()?.totals, counter));
            }
        }
        page.gap();
        page.table(&table);
        page.findings(&self.judgement.findings);
        self.write_history(page);
        page.not_checked(&self.judgement.not_checked);
    }

    fn write_history(&self, page: &mut Page) {
        let Some(LinkHistory { last_peer, events, ends }) = &self.history else { return };
        let name = |port: &PortName| format!("{}:{}", port.node.name, port.port);
        page.heading("History, from `ibscope serve`");
        if let Some(peer) = last_peer.as_ref().filter(|_| self.peer.is_none()) {
            page.paragraph(&format!("Its last other end was {}.", name(peer)));
        }
        let bursts = ends.iter().flat_map(|end| end.bursts.iter().map(move |burst| (end, burst)));
        let bursts =
            bursts.k_largest_by_key(MAX_BURSTS, |(_, burst)| burst.last_at).rev().collect_vec();
        if events.is_empty() && bursts.is_empty() {
            page.paragraph("No event and no error is recorded.");
        }
        crate::events::list(page, events, false);
        if !bursts.is_empty() {
            let (mut table, zone) =
                (Table::new(&["End", "Counter", ">Rise", "From", "To"]), TimeZone::system());
            for (end, Burst { counter, first_at, last_at, count }) in bursts {
                let known = Counter::all().iter().find(|known| known.key() == counter);
                let counter = known.map_or(counter.as_str(), |known| known.name()).to_owned();
                table.row([
                    name(&end.name),
                    counter,
                    grouped(*count),
                    shown(*first_at, &zone),
                    shown(*last_at, &zone),
                ]);
            }
            page.gap();
            page.table(&table);
        }
    }
}

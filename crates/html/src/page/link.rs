//! One link: both ends, their masks and counters, and its history.

use checks::fabric::fabric_port;
use itertools::Itertools;
use maud::{Markup, html};
use model::fabric::{End, Masks};
use model::text::{bytes, grouped};
use model::{Counter, Counters};
use monitor::{About, link_id, ordered_ends};

use super::parts::{Row, percent, rate, when};
use super::{Asked, PageState, Screen, cable, events};

const CHARTS: [(&str, &str); 3] = [
    ("traffic", "Traffic"),
    ("errors", "Errors a second"),
    ("waiting", "Waiting, in ticks a second"),
];
const MAX_BURSTS: usize = 10;

pub fn show(state: &PageState, asked: &Asked) -> Screen {
    let link = match state.view.find_port(&asked.port) {
        Ok(id) => state.view.fabric().link(id),
        Err(error) => return Screen::not_found(error),
    };
    let (name, ends) = (state.names.link(link.near.id), ordered_ends(&link).collect_vec());
    let content = html! {
        h1 { (name) }
        p {
            (state.link_health(&link)) @if state.view.loss_of_link(&link).is_none() { " · " (rate(&link)) }
            @if let Some(last) = state.last_rate(&link) { " · " (last) }
            @if link.rate().is_some() { " · " (percent(state.view.load(&link).used)) " used" }
        }
        (state.findings(state.view.findings_of(link.ends())))
        div.beside {
            @if let Some(id) = link_id(&link) {
                section #history .card data-history={ "api/v1/history?port=" (id) } {
                    @for (shows, title) in CHARTS {
                        h3 { (title) }
                        div.chart id=(shows) data-shows=(shows) role="img" aria-label=(title) {
                            p.quiet { "Nothing to draw yet. It takes two sweeps, and a browser that runs scripts." }
                        }
                    }
                }
            }
            section.card { (sides(state, &ends)) }
        }
        (cable::section(state, &link, asked))
        (bursts(state, &ends))
        // The switch's end stays while hosts are moved and replaced.
        @if let Some(port) = fabric_port(link.switch_end()) { (events::latest(state, About::Port(port))) }
    };
    Screen::new(name, content)
}

fn sides(state: &PageState, ends: &[End]) -> Markup {
    // Those of a node that has left are its last.
    let totals = |end: End| Some(state.view.port_totals(end.key()?)?.totals);
    let is_counted =
        |counter| ends.iter().any(|end| totals(*end).and_then(|t| t.get(counter)) > Some(0));
    let counted = Counter::errors() | Counter::XmitWait | Counter::XmitData | Counter::RcvData;
    let activity = |end: End| state.view.activity(end);
    let settings: [Row; 9] = [
        ("State", &|end| Some(format!("{}, {}", end.port.state?, end.port.physical_state?))),
        ("LID", &|end| Some(end.node.lid(end.id.port)?.to_string())),
        ("Runs at", &|end| Some(end.port.rate()?.to_string())),
        ("Widths enabled", &|end| end.port.enabled.map(widths)),
        ("Widths supported", &|end| end.port.supported.map(widths)),
        ("Speeds enabled", &|end| end.port.enabled.map(speeds)),
        ("Speeds supported", &|end| end.port.supported.map(speeds)),
        ("MTU", &|end| Some(end.port.mtu?.to_string())),
        ("Sends now", &|end| Some(activity(end).transmit_gbps?.to_string())),
    ];
    let counts = counted.iter().filter(|counter| is_counted(*counter));
    let counts = counts
        .map(|counter| (counter.name(), move |end: End| total(&totals(end)?, counter)))
        .collect_vec();
    let rows =
        settings.into_iter().chain(counts.iter().map(|(name, value)| -> Row { (name, value) }));
    html! {
        (state.sides(ends, &rows.collect_vec()))
        p.quiet { "Counters that are zero at both ends are left out. ? is unknown." }
    }
}

fn widths(masks: Masks) -> String {
    masks.widths.iter().join(" ")
}

fn speeds(masks: Masks) -> String {
    masks.speeds.iter().join(" ")
}

fn total(totals: &Counters, counter: Counter) -> Option<String> {
    let count = totals.get(counter)?;
    let in_bytes = counter.bytes_per_count().map(|unit| bytes(count as f64 * unit as f64));
    let bound = if totals.saturated().contains(counter) { "at least " } else { "" };
    Some(format!("{bound}{}", in_bytes.unwrap_or_else(|| grouped(count))))
}

/// When each counter began to rise, which outlasts the charts' history.
fn bursts(state: &PageState, ends: &[End]) -> Markup {
    let of_end = |end: &End| Some((end.id, state.daemon.bursts(fabric_port(*end)?).ok()?));
    let all =
        ends.iter().filter_map(of_end).flat_map(|(id, all)| all.into_iter().map(move |b| (id, b)));
    let latest = all.k_largest_by_key(MAX_BURSTS, |(_, burst)| burst.last_at).collect_vec();
    html! {
        @if !latest.is_empty() {
            h2 { "When errors rose" }
            div.card { table.stack {
                thead { tr { th { "Port" } th { "Counter" } th { "From" } th { "Until" } th.number { "By" } } }
                @for (port, burst) in latest {
                    @let counter = Counter::all().iter().find(|known| known.key() == burst.counter);
                    tr {
                        td { (state.names.port(port)) }
                        td { (counter.map_or(&*burst.counter, |counter| counter.name())) }
                        td data-label="from" { (when(burst.first_at)) }
                        td data-label="until" { (when(burst.last_at)) }
                        td.number data-label="by" { (grouped(burst.count)) }
                    }
                }
            } }
        }
    }
}

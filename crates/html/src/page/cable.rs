//! A link's cable: its modules, their light, and its error rates around FEC.

use checks::cable::rate_in_words;
use itertools::Itertools;
use maud::{Markup, html};
use model::cable::{Gauge, Module};
use model::fabric::{End, Link};
use monitor::{link_id, ordered_ends};

use super::parts::{Row, when};
use super::{Asked, PageState};

pub fn section(state: &PageState, link: &Link, asked: &Asked) -> Markup {
    let ends = ordered_ends(link).collect_vec();
    let can_ask = !state.status.local && link.rate().is_some();
    let is_asked = can_ask && !asked.modules.is_empty();
    let read =
        link.first_end().key().filter(|_| is_asked).and_then(|key| state.daemon.modules(key));
    let module = |end: End| -> Option<Module> {
        let known = || end.port.phy.as_ref()?.module.as_deref();
        read.as_ref().and_then(|read| read.found.get(&end.key()?)).or_else(known).cloned()
    };
    let lanes =
        |gauge: Option<Gauge>| Some(gauge?.values.iter().map(|it| format!("{it:.1}")).join(" "));
    let rows: [Row; 7] = [
        ("Module", &|end| module(end)?.identity()),
        ("°C", &|end| lanes(module(end)?.celsius)),
        ("Light received, dBm", &|end| lanes(module(end)?.rx_dbm)),
        ("Light sent, dBm", &|end| lanes(module(end)?.tx_dbm)),
        ("FEC", &|end| Some(end.port.phy.as_ref()?.fec?.to_string())),
        ("BER before FEC", &|end| state.view.bit_errors(end)?.raw.map(rate_in_words)),
        ("BER after FEC", &|end| state.view.bit_errors(end)?.effective.map(rate_in_words)),
    ];
    let known = rows
        .into_iter()
        .filter(|(_, value)| ends.iter().any(|end| value(*end).is_some()))
        .collect_vec();
    html! {
        h2 #cable { "The cable" }
        div.card {
            @if !known.is_empty() { (state.sides(&ends, &known)) }
            p.quiet {
                @if ends.iter().all(|end| state.view.bit_errors(*end).is_none()) { "No error rate around FEC is known. " }
                @match (&read, link_id(link)) {
                    (Some(read), _) if read.found.is_empty() => "Neither end gave its module's memory.",
                    (Some(read), _) => { "The modules were read " (when(read.at)) ", by an attribute that has no public specification." },
                    _ if is_asked => "Reading the modules…",
                    (None, Some(id)) if can_ask => { a href={ "link?port=" (id) "&modules=on#cable" } { "Read the modules" } " for their serials and light." },
                    _ => {},
                }
            }
        }
    }
}

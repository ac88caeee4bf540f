//! The opening view: the verdict and the ranked findings.

use checks::Ignored;
use maud::{Markup, html};
use model::text::count;
use monitor::About;

use super::parts::{link_address, time};
use super::{Asked, PageState, Screen, events};
use crate::findings;

const MAX_FINDINGS: usize = 100;

pub fn show(state: &PageState, _: &Asked) -> Screen {
    let (found, fabric) = (state.view.findings(), state.view.live_fabric());
    let ports = state.status.last_sweep.map_or(0, |sweep| sweep.ports);
    let content = html! {
        (findings::verdict(found, "Nothing found that slows RDMA", state.status.simulated))
        p {
            "Watching " (count(ports, "port")) " on " (count(fabric.nodes.len(), "node")) "."
            (render::words::ignored(state.view.ignored().len())) " "
            a href="map" { "See the map" }
        }
        (state.findings(0..found.len().min(MAX_FINDINGS)))
        @if found.len() > MAX_FINDINGS {
            p { a href="api/v1/findings" { "And " (found.len() - MAX_FINDINGS) " more, in JSON" } }
        }
        (ignored(state))
        (findings::not_checked(state.view.not_checked()))
        (events::latest(state, About::Anything))
    };
    Screen::new("Findings", content)
}

fn ignored(state: &PageState) -> Markup {
    let all = state.view.ignored();
    html! {
        @if !all.is_empty() {
            h2 { "Ignored" }
            div.card {
                table.stack {
                    thead { tr { th { "What" } th { "Finding" } th { "Until" } th { "Why" } } }
                    @for Ignored { finding, by } in all.iter().take(MAX_FINDINGS) {
                        tr {
                            td { a href=[state.view.links_of(finding).next().as_ref().and_then(link_address)] { (finding.subject) } }
                            td { code { (finding.id) } }
                            td data-label="until" { @match by.until { Some(at) => (time(at)), None => "it is no longer listed" } }
                            td { @if let Some(reason) = &by.reason { (reason) } }
                        }
                    }
                }
            }
        }
    }
}

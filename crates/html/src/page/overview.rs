//! The opening view: the verdict and the ranked findings.

use maud::html;
use model::text::count;
use monitor::About;

use super::{Asked, PageState, Screen};
use crate::findings;

const MAX_FINDINGS: usize = 100;

pub fn show(state: &PageState, _: &Asked) -> Screen {
    let (found, fabric) = (state.view.findings(), state.view.fabric());
    let ports = state.status.last_sweep.map_or(0, |sweep| sweep.ports);
    let content = html! {
        (findings::verdict(found, "Nothing found that slows RDMA", state.status.simulated))
        p {
            "Watching " (count(ports, "port")) " on " (count(fabric.nodes.len(), "node")) ". "
            a href="map" { "See the map" }
        }
        (state.findings(0..found.len().min(MAX_FINDINGS)))
        @if found.len() > MAX_FINDINGS {
            p { a href="api/v1/findings" { "And " (found.len() - MAX_FINDINGS) " more, in JSON" } }
        }
        (findings::not_checked(state.view.not_checked()))
        (state.events(About::Anything))
    };
    Screen::new("Findings", content)
}

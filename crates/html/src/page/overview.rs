//! The opening view: the verdict and the ranked findings.

use maud::html;
use model::text::count;
use monitor::About;

use super::{Asked, PageState, Screen};
use crate::findings;

const MAX_FINDINGS: usize = 100;

pub fn show(sight: &PageState, _: &Asked) -> Screen {
    let (found, fabric) = (sight.view.findings(), sight.view.fabric());
    let ports = sight.status.last_sweep.map_or(0, |sweep| sweep.ports);
    let content = html! {
        (findings::verdict(found, "Nothing found that slows RDMA", sight.status.simulated))
        p {
            "Watching " (count(ports, "port")) " on " (count(fabric.nodes.len(), "node")) ". "
            a href="map" { "See the map" }
        }
        (sight.findings(0..found.len().min(MAX_FINDINGS)))
        @if found.len() > MAX_FINDINGS {
            p { a href="api/v1/findings" { "And " (found.len() - MAX_FINDINGS) " more, in JSON" } }
        }
        (findings::not_checked(sight.view.not_checked()))
        (sight.events(About::Anything))
    };
    Screen::new("Findings", content)
}

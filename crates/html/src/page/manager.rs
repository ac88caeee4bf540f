//! The subnet manager that runs in the same process.

use maud::html;
use model::text::count;
use schema::sm::State;

use super::events::Linker;
use super::frame::MANAGER_TAB;
use super::parts::{sentence, when};
use super::{Asked, PageState, Screen};
use crate::findings;

pub fn show(state: &PageState, _: &Asked) -> Screen {
    let Some(manager) = &state.daemon.manager else {
        return Screen::not_found(
            "no subnet manager runs here; `ibscope sm --apply --serve` runs one",
        );
    };
    let (status, linker) = (manager.status(), Linker::new(state));
    let content = html! {
        h1 { "The subnet manager is " (status.state) }
        p.quiet { (render::words::MANAGER_UNTRIED) }
        @if status.state == State::Master && !status.is_settled { p { "It is bringing ports up, or trying some again." } }
        div.card {
            table.sides {
                @for (label, text) in render::manager::facts(&status) {
                    tr { th scope="row" { (label) } td { (linker.text(&text)) } }
                }
            }
        }
        @for (place, finding) in manager.findings().iter().enumerate() {
            (findings::finding(place, finding, None, html! {}))
        }
        @if !status.sweeps.is_empty() {
            h2 { "The latest sweeps that found or changed something" }
            div.card {
                table.stack {
                    thead { tr { th { "Ended" } th { "Why, and what it did" } th.number { "Took" } } }
                    @for sweep in &status.sweeps {
                        tr {
                            td.when { (when(sweep.at)) }
                            td.what { (linker.text(&sentence(format!("for {}: {}", sweep.cause, sweep.outcome())))) }
                            td.number { (format!("{:.3} s, ", sweep.seconds)) (count(sweep.mads as usize, "MAD")) }
                        }
                    }
                }
            }
        }
    };
    Screen { needs_no_sweep: true, ..Screen::new(MANAGER_TAB.0, content) }
}

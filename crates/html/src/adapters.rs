//! Each adapter's PCIe path, and where its bandwidth goes.

use checks::host::describe;
use itertools::Itertools;
use maud::{Markup, html};
use model::Gbps;
use model::bandwidth::Step;
use model::pci::PciDevice;
use model::text::listed;

use render::adapter_path::{AdapterPath, HopSummary};
use render::{Table, Waterfall, words};

/// Adapters whose paths and figures are the same share a section.
pub fn sections(adapters: &[AdapterPath]) -> Markup {
    let mut groups: Vec<Vec<&AdapterPath>> = Vec::new();
    for adapter in adapters {
        let links = |path: &AdapterPath| path.hops.iter().map(|hop| hop.link).collect_vec();
        let is_like = |other: &AdapterPath| {
            other.waterfall == adapter.waterfall && links(other) == links(adapter)
        };
        match groups.iter_mut().find(|group| is_like(group[0])) {
            Some(group) => group.push(adapter),
            None => groups.push(vec![adapter]),
        }
    }
    html! {
        @if !groups.is_empty() { h2 { "What each adapter can carry" } }
        @for group in groups {
            @let first = group[0];
            article.adapter {
                h3 { (first.title) }
                @if group.len() > 1 {
                    p.quiet { "The same for " (listed(group[1..].iter().map(|a| &a.title), 100)) "." }
                }
                @if let Some([most, healthy]) = words::ceiling(first.summary.ceiling) {
                    p { strong { (most) } " " (healthy) }
                }
                (path(&first.hops))
                (waterfall(&first.waterfall))
            }
        }
    }
}

fn path(hops: &[HopSummary]) -> Markup {
    let end = |device: &PciDevice| {
        html! {
            li.end {
                (describe(device))
                small {
                    "can do " (Table::cell(device.link_capability))
                    ", MaxPayload " (Table::cell(device.max_payload))
                }
            }
        }
    };
    html! {
        @if hops.is_empty() { p.quiet { "No PCIe link of its own is known." } }
        ol.chain aria-label="From the adapter up to the processor" {
            @for hop in hops {
                (end(hop.lower))
                li.hop { (Table::cell(hop.link)) small { (Table::cell(hop.data_gbps)) } }
                @if let Some(upper) = hop.upper { (end(upper)) }
            }
        }
    }
}

fn waterfall(waterfall: &Waterfall) -> Markup {
    let pcie = waterfall.pcie.iter().map(|pcie| (words::pcie_setup(pcie), &pcie.steps));
    let links = waterfall.links.iter().map(|link| (words::link_setup(link), &link.steps));
    let falls = pcie.chain(links).collect_vec();
    let rates = falls.iter().flat_map(|(_, steps)| steps.iter().map(|step| step.gbps));
    let highest = rates.fold(Gbps(0.0), Gbps::max);
    html! {
        @for (title, steps) in falls { (steps_table(&title, steps, highest)) }
        @if let Some(assumed) = words::assumed(waterfall) { p.quiet { (assumed) } }
    }
}

fn steps_table(title: &str, steps: &[Step], highest: Gbps) -> Markup {
    let width = |rate: Gbps| format!("{:.1}%", 100.0 * (rate / highest));
    html! {
        table.waterfall {
            thead { tr { th { (title) } th {} th.number { "Left" } th.number { "Lost" } } }
            @for (place, step) in steps.iter().enumerate() {
                @let before = steps[place.saturating_sub(1)].gbps;
                tr {
                    td { (step.after) }
                    td {
                        svg.bar aria-hidden="true" {
                            rect.lost width=(width(before)) height="100%" {}
                            rect width=(width(step.gbps)) height="100%" {}
                        }
                    }
                    td.number { (step.gbps) }
                    td.number { @if place > 0 { (words::lost(before, step.gbps)) } }
                }
            }
        }
    }
}

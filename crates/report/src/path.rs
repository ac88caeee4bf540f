//! `path`.

use checks::fabric::path::PathReport;
use model::Counter;
use model::fabric::Routing;
use model::text::grouped;
use render::{Page, Table, style};
use schema::path::{Direction, Hop, PciePath, Rail};

pub fn write(page: &mut Page, path: &PathReport, simulated: bool) {
    page.verdict(&path.judgement.findings, "No problem found on the path");
    page.simulated(simulated);
    for Rail { source, destination, routing, there, back } in &path.rails {
        let how = match routing {
            Routing::Tables => "by the switches' tables",
            Routing::Shortest => "by a shortest path, which may not be the one that packets take",
        };
        page.heading(&format!("From {} to {}, {how}", source.name, destination.name));
        hops(
            page,
            source.pcie.as_ref(),
            there,
            destination.pcie.as_ref().filter(|_| there.arrives),
        );
        if let Some(back) = back.as_ref().filter(|_| *routing == Routing::Tables) {
            page.heading("And back");
            hops(page, None, back, None);
        }
    }
    page.findings(&path.judgement.findings);
    page.not_checked(&path.judgement.not_checked);
    page.gap();
    page.unbroken(style::STRONG, &path.conclusion());
}

fn hops(page: &mut Page, first: Option<&PciePath>, direction: &Direction, last: Option<&PciePath>) {
    let is_timed = direction.hops.iter().any(|hop| hop.xmit_wait_per_second.is_some());
    let wait = if is_timed { ">Wait/s" } else { ">Wait" };
    let mut table = Table::new(&["From", "To", "Rate", ">Gb/s", ">MTU", ">Errors", wait]);
    let mut rows = first.map(pcie_rows).unwrap_or_default();
    rows.reverse();
    rows.iter_mut().for_each(|row| row.swap(0, 1));
    rows.extend(direction.hops.iter().map(|hop| cable_row(hop, is_timed)));
    rows.extend(last.map(pcie_rows).unwrap_or_default());
    if rows.is_empty() {
        return page.paragraph("No cable is crossed.");
    }
    rows.into_iter().for_each(|row| table.row(row));
    page.table(&table);
}

/// From the adapter towards the processor.
fn pcie_rows(path: &PciePath) -> Vec<Vec<String>> {
    let rows = path.hops.iter().map(|hop| {
        let [lower, upper] =
            [hop.pci, hop.slot].map(|at| format!("{} {}", path.host, Table::cell(at)));
        vec![lower, upper, format!("PCIe {}", hop.link), format!("{:.2}", hop.ceiling_gbps.0)]
    });
    rows.collect()
}

fn cable_row(hop: &Hop, is_timed: bool) -> Vec<String> {
    let total = |count: Option<u64>, is_wait: bool| {
        let is_stuck =
            hop.saturated.iter().any(|stuck| (stuck == Counter::XmitWait.key()) == is_wait);
        Table::cell(count.map(|n| format!("{}{}", if is_stuck { ">=" } else { "" }, grouped(n))))
    };
    let rise = hop.errors_rise.filter(|rise| *rise > 0).map(|n| format!(" (+{})", grouped(n)));
    vec![
        hop.labels[0].clone(),
        hop.labels[1].clone(),
        Table::cell(hop.rate),
        Table::cell(hop.ceiling_gbps.map(|ceiling| format!("{:.2}", ceiling.0))),
        Table::cell(hop.mtu),
        total(hop.errors, false) + &rise.unwrap_or_default(),
        match is_timed {
            true => Table::cell(hop.xmit_wait_per_second.map(|ticks| grouped(ticks as u64))),
            false => total(hop.xmit_wait, true),
        },
    ]
}

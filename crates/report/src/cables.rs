//! `fabric cables`, as text and for a spreadsheet.

use checks::cables::Cables;
use itertools::Itertools;
use model::cable::Gauge;
use model::text::count;
use render::Page;
use schema::cables::CableEnd;

pub fn write(page: &mut Page, cables: &Cables) {
    let Cables { simulated, all, judgement } = cables;
    let healthy = match judgement.not_checked.is_empty() {
        true => "No problem found",
        false => "No problem in what could be checked",
    };
    page.verdict(&judgement.findings, healthy);
    page.simulated(*simulated);
    let title = format!("{}, worst first (? is unknown)", count(all.len(), "cable"));
    page.sheets(render::cables::sheet(&title, all).as_slice());
    page.findings(&judgement.findings);
    page.not_checked(&judgement.not_checked);
}

type Column = (&'static str, fn(&CableEnd) -> Option<String>);

const OF_END: [Column; 13] = [
    ("port", |end| Some(text(&end.name))),
    ("label", |end| end.label.as_deref().map(text)),
    ("vendor", |end| end.vendor.as_deref().map(text)),
    ("part", |end| end.part.as_deref().map(text)),
    ("serial", |end| end.serial.as_deref().map(text)),
    ("medium", |end| end.medium.map(|it| it.to_string())),
    ("length_m", |end| end.length_m.map(|it| it.to_string())),
    ("celsius", |end| figure(end.celsius.as_ref().and_then(Gauge::highest))),
    ("rx_dbm", |end| figure(end.rx_dbm.as_ref().and_then(Gauge::lowest))),
    ("tx_dbm", |end| figure(end.tx_dbm.as_ref().and_then(Gauge::lowest))),
    ("raw_ber", |end| end.raw_ber.map(|it| format!("{it:.1e}"))),
    ("effective_ber", |end| end.effective_ber.map(|it| format!("{it:.1e}"))),
    ("symbol_ber", |end| end.symbol_ber.map(|it| format!("{it:.1e}"))),
];

fn figure(value: Option<f64>) -> Option<String> {
    value.map(|value| format!("{value:.2}"))
}

/// A spreadsheet would run a cell that starts as a formula does.
fn text(value: &str) -> String {
    let guard = if value.trim_start().starts_with(['=', '+', '-', '@']) { "'" } else { "" };
    format!("{guard}{value}")
}

/// One row for each cable. Light is that of the weakest lane, and an empty cell is unknown.
pub fn csv(cables: &Cables, out: impl std::io::Write) -> std::io::Result<()> {
    let mut writer = csv::Writer::from_writer(out);
    let of_ends =
        ["a", "z"].iter().cartesian_product(OF_END).map(|(end, (name, _))| format!("{end}_{name}"));
    writer.write_record(of_ends.chain(["rate", "fec", "problems"].map(String::from)))?;
    for cable in &cables.all {
        let of_ends = (0..2)
            .cartesian_product(OF_END)
            .map(|(place, (_, cell))| cable.ends.get(place).and_then(cell));
        let problems = cable.problems.iter().map(|problem| &problem.id).join(" ");
        let cells =
            of_ends.chain([cable.rate.clone(), cable.fec.map(|it| it.to_string()), Some(problems)]);
        writer.write_record(cells.map(Option::unwrap_or_default))?;
    }
    writer.flush()
}

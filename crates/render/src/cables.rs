//! The table of cables: a row for each end.

use checks::cable::rate_in_words;
use itertools::Itertools;
use model::cable::Gauge;
use schema::cables::{Cable, CableEnd};

use super::Table;
use super::sheet::Sheet;

pub fn sheet(title: &str, cables: &[Cable]) -> Option<Sheet> {
    let rows = cables.iter().flat_map(|cable| {
        cable.ends.iter().enumerate().map(|(place, end)| row(cable, end, place == 0))
    });
    let headings = ["End", "Link", "Module", ">°C", ">Rx dBm", ">Raw BER", ">After FEC", "Problem"];
    Sheet::new(title, &headings, rows.collect()).map(Sheet::without_unknown)
}

fn row(cable: &Cable, end: &CableEnd, is_first: bool) -> Vec<String> {
    let once = |cell: String| if is_first { cell } else { String::new() };
    let link =
        [cable.rate.clone(), cable.fec.map(|fec| fec.to_string())].into_iter().flatten().join(" ");
    let is_same_cable = !is_first && end.serial.is_some() && module(end) == module(&cable.ends[0]);
    vec![
        format!("{}{}", if is_first { "" } else { "to " }, end.name),
        once(link),
        if is_same_cable { String::new() } else { Table::cell(module(end)) },
        Table::cell(end.celsius.as_ref().and_then(Gauge::highest).map(|it| format!("{it:.0}"))),
        Table::cell(end.rx_dbm.as_ref().and_then(Gauge::lowest).map(|it| format!("{it:.1}"))),
        Table::cell(end.raw_ber.map(rate_in_words)),
        Table::cell(end.effective_ber.map(rate_in_words)),
        once(
            cable
                .problems
                .iter()
                .map(|it| it.id.split_once('.').map_or(&*it.id, |(_, name)| name))
                .join(", "),
        ),
    ]
}

fn module(end: &CableEnd) -> Option<String> {
    let names =
        [&end.vendor, &end.part, &end.serial].into_iter().flatten().map(ToString::to_string);
    Some(names.chain(end.length_m.map(|metres| format!("{metres} m"))).join(" "))
        .filter(|it| !it.is_empty())
}

//! Cabling plans: ibdm's `.topo`, and spreadsheets with a row for each cable.

mod columns;
mod ibdm;
mod spreadsheet;

use std::collections::HashMap;

use model::fabric::{CablingPlan, PlannedEnd, PlannedNode, PlannedPort};
use model::{Guid, PortNum};

use crate::fabric::BadLine;
use crate::paste::decoded;

/// A plan shows what it is within this many lines.
const MAX_LINES_ABOVE: usize = 100;

/// `None` if it is neither kind of plan.
pub fn read(bytes: &[u8]) -> Option<Result<CablingPlan, BadLine>> {
    let text = decoded(bytes);
    ibdm::read(&text).or_else(|| spreadsheet::read(&text))
}

#[derive(Default)]
struct Builder {
    plan: CablingPlan,
    /// By the GUID, or else by the name in lower case.
    places: HashMap<Result<Guid, String>, usize>,
}

impl Builder {
    fn end(&mut self, name: &str, guid: Option<Guid>, port: &str) -> PlannedEnd {
        let name = name.split_whitespace().collect::<Vec<_>>().join(" ");
        let guid = guid.or_else(|| name.parse().ok().filter(|_| name.len() >= 16));
        let nodes = &mut self.plan.nodes;
        let node =
            *self.places.entry(guid.ok_or_else(|| name.to_lowercase())).or_insert_with(|| {
                let name = guid.filter(|_| name.is_empty()).map_or(name, |guid| guid.to_string());
                nodes.push(PlannedNode { name: name.into(), guid, kind: None });
                nodes.len() - 1
            });
        PlannedEnd { node, port: port_of(port) }
    }
}

/// `21`, `P21`, `Port 21` and a spreadsheet's `21.0` are one port.
fn port_of(cell: &str) -> PlannedPort {
    let lower = cell.trim().to_lowercase();
    let digits = lower.trim_start_matches("port").trim_start_matches(['p', ' ', '_', '#', '\'']);
    let whole =
        digits.split_once(['.', ',']).filter(|(_, zeros)| zeros.bytes().all(|it| it == b'0'));
    match whole.map_or(digits, |(whole, _)| whole).parse() {
        Ok(number) => PlannedPort::Number(PortNum(number)),
        Err(_) if is_blank(&lower) => PlannedPort::Unnamed,
        Err(_) => PlannedPort::Label(cell.trim().into()),
    }
}

fn is_blank(cell: &str) -> bool {
    let marks = ["", "-", "--", "n/a", "na", "#n/a", "none", "null"];
    marks.iter().any(|mark| cell.eq_ignore_ascii_case(mark))
}

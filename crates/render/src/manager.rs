//! The subnet manager's status, which the console and the page show alike.

use model::text::grouped;
use schema::sm::Status;

use super::Table;

/// Each with its label.
pub fn facts(status: &Status) -> Vec<(&'static str, String)> {
    let totals = &status.totals;
    let of = |all, some, what| format!("{}, of which {} {what}", grouped(all), grouped(some));
    let mut facts = vec![
        ("State", status.state.to_string()),
        ("Priority", status.priority.to_string()),
        ("Port", format!("{}, LID {}", Table::cell(status.guid), Table::cell(status.lid))),
    ];
    facts.extend(status.managers.iter().map(|manager| ("Other manager", manager.sentence())));
    facts.extend([
        ("Ports with a LID", grouped(status.ports as u64)),
        ("Multicast groups", grouped(status.multicast_groups as u64)),
        ("Sweeps", of(totals.sweep_count, totals.discoveries, "walked the whole subnet")),
        ("Traps", grouped(totals.traps)),
        ("MADs sent", of(totals.mads, totals.lost_mads, "had no reply")),
        ("SA requests", of(totals.sa_requests, totals.sa_refusals, "were refused")),
    ]);
    facts
}

//! The metrics of the subnet manager, under `sm --serve`.

use schema::sm::{State, Status};
use strum::VariantArray;

use super::Lines;

pub fn write(lines: &mut Lines, status: &Status) {
    lines.heading("ibscope_sm_state", "1 for the state that the subnet manager is in.");
    for state in State::VARIANTS {
        lines.sample("ibscope_sm_state", &[("state", state)], u8::from(*state == status.state));
    }
    let mut one = |name: &str, help, value: f64| {
        let name = format!("ibscope_sm_{name}");
        lines.heading(&name, help);
        lines.sample(&name, &[], value);
    };
    let standbys = status.managers.iter().filter(|it| it.state == Some(State::Standby)).count();
    let totals = &status.totals;
    for (name, help, value) in [
        ("priority", "Its priority.", status.priority.into()),
        (
            "settled",
            "Whether it is master with nothing left to try again.",
            status.is_settled.into(),
        ),
        ("standbys", "Other managers that stand by.", standbys as u64),
        ("ports", "Ports that have a LID from it.", status.ports as u64),
        ("multicast_groups", "Multicast groups.", status.multicast_groups as u64),
        ("sweeps_total", "Its sweeps of any kind.", totals.sweep_count),
        ("discoveries_total", "Its walks of the whole subnet.", totals.discoveries),
        ("traps_total", "Traps that it received.", totals.traps),
        ("mads_total", "Requests that it sent.", totals.mads),
        ("lost_mads_total", "Those that had no reply.", totals.lost_mads),
        ("table_blocks_total", "Forwarding blocks that it wrote.", totals.table_blocks),
        ("sa_requests_total", "Requests that the SA answered.", totals.sa_requests),
        ("sa_refusals_total", "Those that were invalid, or asked too much.", totals.sa_refusals),
    ] {
        one(name, help, value as f64);
    }
    if let Some(sweep) = status.sweeps.first() {
        let help = "How long the last sweep that found or changed something took.";
        one("last_sweep_duration_seconds", help, sweep.seconds);
    }
}

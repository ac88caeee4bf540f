//! The metrics about findings and about the daemon itself.

use super::Lines;
use crate::{Status, View};

pub fn write(lines: &mut Lines, status: &Status, view: &View) {
    lines.heading("ibscope_build_info", "The version, and how the daemon runs.");
    let (version, shard) = (&env!("CARGO_PKG_VERSION"), &view.settings.shard);
    let mode = if status.local { "local" } else { "fabric" };
    let labels: super::Labels = &[
        ("version", version),
        ("mode", &mode),
        ("shard", shard),
        ("simulated", &status.simulated),
    ];
    lines.sample("ibscope_build_info", labels, 1);
    write_sweeps(lines, status, view);
    lines.findings(view.findings(), view.ignored().len(), view.fabric());
}

fn write_sweeps(lines: &mut Lines, status: &Status, view: &View) {
    let mut one = |name: &str, help, value: f64| {
        let name = format!("ibscope_{name}");
        lines.heading(&name, help);
        lines.sample(&name, &[], value);
    };
    let (sweep_time, cost) = (view.settings.perfmgr.sweep_time, &status.cost);
    let is_healthy = status.problem(sweep_time).is_none();
    one("healthy", "Whether sweeps succeed and the data is current.", f64::from(is_healthy));
    one("sweep_interval_seconds", "The time from one sweep to the next.", sweep_time.as_secs_f64());
    if status.persistent {
        one("state_saving", "Whether the last save succeeded.", status.save_error.is_none().into());
        let rebuilds = status.rebuilt.as_ref().map_or(0, |last| last.count);
        one("state_rebuilds_total", "Times that the state was damaged or gone.", rebuilds as f64);
    }
    for (name, help, count) in [
        ("sweeps_total", "Sweeps that succeeded.", status.sweeps),
        ("sweep_failures_total", "Sweeps that failed.", status.failed_sweeps),
        ("sweep_overruns_total", "Sweeps that delayed the next.", status.overruns),
        ("discoveries_total", "Walks of the whole subnet.", cost.discoveries),
        ("performance_mads_total", "Performance MADs sent.", cost.performance_mads),
        ("discovery_mads_total", "SMPs sent to follow the subnet.", cost.discovery_mads),
        ("lost_mads_total", "MADs that had no reply.", cost.lost_mads),
        ("port_clears_total", "Ports on which counters were cleared.", cost.cleared_ports),
    ] {
        one(name, help, count as f64);
    }
    if let Some(sweep) = status.last_sweep {
        let at = sweep.at.as_millisecond() as f64 / 1e3;
        one("last_sweep_timestamp_seconds", "When the last good sweep began.", at);
        one("last_sweep_duration_seconds", "How long it took.", sweep.seconds);
        one("ports", "The ports that it read.", sweep.ports as f64);
        one(
            "silent_ports",
            "The ports that did not give it their counters.",
            sweep.silent_ports as f64,
        );
    }
}

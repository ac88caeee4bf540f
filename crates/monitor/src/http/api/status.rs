//! `/status`: cheap enough to poll.

use axum::extract::State;
use checks::Severity;
use serde::Serialize;
use serde_json::{Value, json};

use super::Json;
use crate::{Handle, Status};

#[derive(Serialize)]
struct Report {
    version: &'static str,
    healthy: bool,
    problem: Option<String>,
    age_seconds: Option<f64>,
    stale: bool,
    sweep_time_seconds: f64,
    shard: Option<String>,
    ignore_cas: bool,
    clear: bool,
    topology_version: u64,
    fabric: Value,
    findings: Value,
    #[serde(flatten)]
    status: Status,
}

pub async fn answer(State(daemon): State<Handle>) -> Json {
    let (status, view) = (daemon.status(), daemon.view());
    let (settings, topology) = (&view.settings, &view.topology);
    let sweep_time = settings.perfmgr.sweep_time;
    let problem = status.problem(sweep_time);
    let found = |severity| view.findings().iter().filter(|it| it.severity == severity).count();
    let (nodes, switches) = (topology.fabric.nodes.len(), topology.switches);
    Json::of(Report {
        version: env!("CARGO_PKG_VERSION"),
        healthy: problem.is_none(),
        problem,
        age_seconds: status.age().map(|age| age.as_millis() as f64 / 1e3),
        stale: status.is_stale(sweep_time),
        sweep_time_seconds: sweep_time.as_secs_f64(),
        shard: (!settings.shard.is_whole()).then(|| settings.shard.to_string()),
        ignore_cas: settings.perfmgr.ignore_cas,
        clear: settings.clear,
        topology_version: topology.version,
        fabric: json!({ "switches": switches, "hosts": nodes - switches, "links": topology.cables }),
        findings: json!({
            "error": found(Severity::Error),
            "warning": found(Severity::Warning),
            "note": found(Severity::Note),
        }),
        status,
    })
}

//! `/status`: cheap enough to poll.

use axum::extract::State;
use checks::Severity;
use schema::api::{FabricSize, FindingCounts, LastSweep, Status};

use super::{Answer, Json, Refusal};
use crate::Handle;

pub async fn answer(State(daemon): State<Handle>) -> Json {
    let (status, view) = (daemon.status(), daemon.view());
    let (settings, topology) = (&view.settings, &view.topology);
    let sweep_time = settings.perfmgr.sweep_time;
    let problem = status.problem(sweep_time);
    let found = |severity| view.findings().iter().filter(|it| it.severity == severity).count();
    let (nodes, switches) = (topology.live.nodes.len(), topology.switches);
    Json::of(Status {
        version: env!("CARGO_PKG_VERSION").into(),
        healthy: problem.is_none(),
        problem: problem.map(Into::into),
        age_seconds: status.age().map(|age| age.as_millis() as f64 / 1e3),
        stale: status.is_stale(sweep_time),
        sweep_time_seconds: sweep_time.as_secs_f64(),
        shard: (!settings.shard.is_whole()).then(|| settings.shard.to_string().into()),
        ignore_cas: settings.perfmgr.ignore_cas,
        clear: settings.clear,
        topology_version: topology.version,
        fabric: FabricSize { switches, hosts: nodes - switches, links: topology.cables },
        findings: FindingCounts {
            error: found(Severity::Error),
            warning: found(Severity::Warning),
            note: found(Severity::Note),
            ignored: view.ignored().len(),
        },
        simulated: status.simulated,
        local: status.local,
        enabled: status.enabled,
        sweeping: status.sweeping,
        sweeps: status.sweeps,
        failed_sweeps: status.failed_sweeps,
        overruns: status.overruns,
        last_sweep: status.last_sweep.map(|sweep| LastSweep {
            at: sweep.at,
            seconds: sweep.seconds,
            read_seconds: sweep.read_seconds,
            save_seconds: sweep.save_seconds,
            ports: sweep.ports,
            silent_ports: sweep.silent_ports,
            cost: sweep.cost,
        }),
        sweep_error: status.sweep_error.clone(),
        persistent: status.persistent,
        save_error: status.save_error.clone(),
        cost: status.cost,
    })
}

pub async fn of_manager(State(daemon): State<Handle>) -> Answer {
    let why = "this daemon is no subnet manager; `ibscope sm --apply --serve` is one";
    Ok(Json::of(daemon.manager.ok_or_else(|| Refusal::not_found(why))?.status()))
}

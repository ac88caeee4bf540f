//! A real Prometheus, and the files that are shipped for it.

use std::fs;
use std::process::{Child, Stdio};
use std::time::Duration;

use itertools::Itertools;
use lab::daemon::Daemon;
use lab::rack::Rack;
use lab::{Missing, Ran, need, project, tool};
use rustix::process::Signal;
use serde_json::Value;
use tempfile::TempDir;

use crate::{IBSCOPE, Served, items, managed_rack, small_fabric};

struct Prometheus {
    server: Child,
    address: String,
    _folder: TempDir,
}

impl Prometheus {
    /// Returns once it has scraped every target.
    fn scraping(targets: &[&Daemon]) -> Result<Self, Missing> {
        let folder = tempfile::tempdir().unwrap();
        let addresses = targets.iter().map(|daemon| &daemon.address).join(", ");
        let job = format!("{{job_name: ibscope, static_configs: [{{targets: [{addresses}]}}]}}");
        let global = "global: {scrape_interval: 500ms, evaluation_interval: 200ms}";
        let config = format!("{global}\nrule_files: [alerts.yml]\nscrape_configs: [{job}]\n");
        // The shipped rules, with a second for each minute.
        let rules = fs::read_to_string(project("packaging/alerts.yml")).unwrap();
        fs::write(folder.path().join("alerts.yml"), rules.replace("for: 5m", "for: 5s")).unwrap();
        fs::write(folder.path().join("prometheus.yml"), config).unwrap();
        let log = folder.path().join("log");
        let mut command = tool("prometheus")?;
        command.args(["--config.file=prometheus.yml", "--storage.tsdb.path=data"]);
        command.arg("--web.listen-address=127.0.0.1:0").current_dir(&folder).stdout(Stdio::null());
        let server = command.stderr(fs::File::create(&log).unwrap()).spawn().unwrap();
        let mut prometheus = Self { server, address: String::new(), _folder: folder };

        let said = || fs::read_to_string(&log).unwrap();
        targets[0].wait_for("Prometheus", || said().contains("Server is ready"));
        let address = said().split_once("\"Listening on\" address=").unwrap().1.to_owned();
        prometheus.address = address.split_whitespace().next().unwrap().to_owned();
        targets[0].wait_for("scrapes", || prometheus.query("up == 1").len() == targets.len());
        Ok(prometheus)
    }

    fn query(&self, expression: &str) -> Vec<Value> {
        let encoded = expression.bytes().map(|byte| format!("%{byte:02x}")).join("");
        let (status, body) =
            lab::daemon::get(&self.address, &format!("/api/v1/query?query={encoded}")).unwrap();
        assert_eq!(status, 200, "{expression}: {body}");
        items(&serde_json::from_str::<Value>(&body).unwrap()["data"]["result"]).to_vec()
    }

    /// What each alert that has fired so far is about.
    fn fired(&self) -> Vec<String> {
        let alerts = self.query(r#"count_over_time(ALERTS{alertstate="firing"}[1h])"#);
        let about = |alert: &Value| {
            ["id", "link", "subject", "host"]
                .iter()
                .filter_map(|it| alert["metric"][it].as_str())
                .join(" ")
        };
        alerts.iter().map(about).sorted().collect()
    }
}

impl Drop for Prometheus {
    fn drop(&mut self) {
        let _ = self.server.kill().and_then(|()| self.server.wait());
    }
}

#[test]
fn two_shards_hold_every_port_exactly_once() {
    let sim = need!(small_fabric());
    let shards = ["1/2", "2/2"].map(|shard| Served::on(&sim, &format!("--shard {shard}")));
    let prometheus = need!(Prometheus::scraping(&[&shards[0].daemon, &shards[1].daemon]));

    let listing = sim.run("ibnetdiscover -p").success().stdout;
    let port = |line: &str| {
        let (kind, _, port, guid) = line.split_whitespace().next_tuple().unwrap();
        // It gives an adapter's port GUID, which in ibsim is one above the node's.
        let guid = guid.parse::<model::Guid>().unwrap().0 - u64::from(kind == "CA");
        format!("{guid:#018x}:{port}")
    };
    let every_port = listing.lines().map(port).sorted().collect_vec();
    assert_eq!(every_port.len(), 32);
    for metric in ["port_symbol_error_total", "port_transmit_data_bytes_total", "uplink_info"] {
        let series =
            prometheus.query(&format!("{{__name__=~\"infiniband_(switch|hca)_{metric}\"}}"));
        let label = |it: &Value, name: &str| it["metric"][name].as_str().unwrap().to_owned();
        let ports = series.iter().map(|it| format!("{}:{}", label(it, "guid"), label(it, "port")));
        assert_eq!(ports.sorted().collect_vec(), every_port, "{metric}");
        assert_eq!(series.iter().map(|it| label(it, "instance")).unique().count(), 2);
    }
    for shard in shards {
        let metrics = shard.daemon.get("/metrics").1;
        Ran::with_input(need!(tool("promtool")).args(["check", "metrics"]), metrics).success();
    }
}

#[test]
fn each_outage_fires_one_alert() {
    let mut sim = need!(managed_rack(8));
    let served = Served::by(sim.daemon(IBSCOPE), "--sweep-time 0.3");
    let prometheus = need!(Prometheus::scraping(&[&served.daemon]));
    let plug =
        |verb: &str, node: &str, port: &str| sim.say(&format!("{verb} {}{port}", Rack::id(node)));
    let pause = |seconds| std::thread::sleep(Duration::from_secs_f64(seconds));
    let mut expected = Vec::new();
    let mut expect = |alert: &'static str| {
        expected.push(alert);
        served.daemon.wait_for(alert, || prometheus.fired().contains(&alert.into()));
        assert_eq!(
            prometheus.fired(),
            expected.iter().copied().sorted().collect_vec(),
            "{}",
            served.daemon.log()
        );
    };

    // No spell down is as long as an alert is pending.
    for returns in 1..=3 {
        plug("Unlink", "leaf2", "[25]");
        pause(3.0);
        plug("ReLink", "leaf2", "[25]");
        let seen = || served.daemon.log().matches("leaf2:25 <-> spine1:5 came up").count();
        served.daemon.wait_for("the link's return", || seen() >= returns);
        pause(0.7);
    }
    expect("link.flapping leaf2:25 <-> spine1:5");

    // Its rails come back one by one, slowly enough for an alert.
    let rails = (1..=8).map(|rail| format!("leaf{rail}")).collect_vec();
    rails.iter().for_each(|leaf| plug("Unlink", leaf, "[3]"));
    pause(1.0);
    for leaf in &rails {
        plug("ReLink", leaf, "[3]");
        // Links that wait in Initialize one after the other would rightly be a second alert.
        sim.resweep();
        pause(1.5);
    }
    expect("gpu03");

    plug("Unlink", "leaf5", "");
    expect("node.lost leaf5");
    sim.signal_manager(Signal::KILL);
    expect("fabric.no-subnet-manager");
}

#[test]
fn the_alert_rules_pass_their_tests() {
    let tests = project("tests/serve/alerts.test.yml");
    Ran::of(need!(tool("promtool")).args(["test", "rules"]).arg(tests)).success();
}

#[test]
fn the_dashboard_draws_the_demo_and_the_alerts_use_real_metrics() {
    let served = Served::demo("--sweep-time 0.5");
    let manager = Daemon::start(&mut crate::ibscope("sm --demo --apply --serve"));
    let prometheus = need!(Prometheus::scraping(&[&served.daemon, &manager]));
    let dashboard = fs::read(project("packaging/grafana-dashboard.json")).unwrap();
    let dashboard: Value = serde_json::from_slice(&dashboard).unwrap();
    for panel in items(&dashboard["panels"]) {
        for target in items(&panel["targets"]) {
            let query =
                target["expr"].as_str().unwrap().replace("$switch", ".*").replace("$span", "1m");
            // The demo's link takes a minute to drop.
            let query = query.replace("link_downed_total[1m]) > 0", "link_downed_total[1m]) >= 0");
            // The demo has no FEC and no RoCE, so those queries need only be accepted.
            let may_be_empty = query.contains("bit_error") || query.contains("node_");
            served.daemon.wait_for(&query, || !prometheus.query(&query).is_empty() || may_be_empty);
        }
    }

    served.say("perfmgr clear_query_cpi");
    served.sweep();
    let (metrics, rules) = (
        served.daemon.get("/metrics").1 + &manager.get("/metrics").1,
        project("packaging/alerts.yml"),
    );
    let rules = fs::read_to_string(rules).unwrap();
    let words = rules.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    for name in words.filter(|word| word.starts_with("ibscope_")) {
        assert!(metrics.contains(&format!("# TYPE {name} ")), "{name}");
    }
}

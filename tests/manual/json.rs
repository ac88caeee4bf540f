//! The published JSON Schema is current, and its types hold what the program really prints.

use std::process::Command;

use lab::Ran;
use lab::daemon::Daemon;
use schema::{Versioned, Visitor};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::IBSCOPE;

/// A document, and a command or a route that gives it.
const SAMPLES: &[(&str, &str)] = &[
    ("bandwidth", "bandwidth --pcie gen3x8 --link EDR"),
    ("check", "check --demo"),
    ("compare", "compare --demo"),
    ("compare", "compare --demo --slow node03"),
    ("fabric-cables", "fabric cables --demo"),
    ("fabric-counters", "fabric counters --demo --interval 1"),
    ("fabric-diff", "fabric diff tests/samples/snapshot-format-1.json --demo"),
    ("fabric-discover", "fabric discover --demo"),
    ("fabric-links", "fabric links --demo"),
    ("fabric-portstatus", "fabric portstatus --demo"),
    ("fabric-routes", "fabric routes --demo --compute"),
    ("irq-plan", "irq plan --demo"),
    ("irq-show", "irq show --demo"),
    ("measure", "measure --demo --apply"),
    ("measure", "measure node01 node03 --all --demo --apply"),
    ("measure-plan", "measure --demo"),
    ("path", "path node01 node03 --demo"),
    ("path", "path node01 node05 --demo --interval 1"),
    ("pcie", "pcie --demo"),
    ("port-show", "port leaf2:5 --demo"),
    ("qp", "qp --demo --by irq"),
    ("sm", "sm --demo"),
    ("sm", "sm --demo --apply --once"),
    ("error", "check no-such-file"),
    ("events", "/events?fold=true"),
    ("api-error", "/node?node=nobody"),
    ("api-events", "/events"),
    ("api-findings", "/findings"),
    ("api-history", "/history?port=leaf2:5"),
    ("api-link", "/link?port=leaf2:5"),
    ("api-links", "/links"),
    ("api-node", "/node?node=leaf2"),
    ("api-nodes", "/nodes"),
    ("api-sm", "/sm"),
    ("api-status", "/status"),
    ("path", "/path?from=node01&to=node05"),
];

/// It changes the machine, so it has no demo.
const WITHOUT_DEMO: &str = "irq-apply";

fn ibscope(words: &str) -> Command {
    let mut command = Command::new(IBSCOPE);
    command.args(words.split(' ')).current_dir(lab::project("."));
    command
}

struct RoundTrip {
    serve: Daemon,
    manager: Daemon,
}

impl Visitor for RoundTrip {
    fn visit<T: Serialize + DeserializeOwned>(&mut self, name: &'static str) {
        let samples = Vec::from_iter(SAMPLES.iter().filter(|(document, _)| *document == name));
        assert!(!samples.is_empty() || name == WITHOUT_DEMO, "{name} has no sample");
        for (_, sample) in samples {
            let printed = if sample.starts_with('/') {
                let daemon = if *sample == "/sm" { &self.manager } else { &self.serve };
                daemon.get(&format!("/api/v1{sample}")).1
            } else {
                Ran::of(ibscope(sample).arg("--json")).stdout
            };
            let read: Versioned<T> =
                serde_json::from_str(&printed).unwrap_or_else(|error| panic!("{sample}: {error}"));
            let printed: Value = serde_json::from_str(&printed).unwrap();
            assert_eq!(serde_json::to_value(read).unwrap(), printed, "{sample}");
        }
    }
}

#[test]
fn what_the_demo_prints_is_read_into_the_types_without_loss() {
    let daemon = Daemon::start(&mut ibscope("serve --demo --sweep-time 1"));
    let has_history = || daemon.json("history?port=leaf2:5")["ends"][0]["points"][0].is_object();
    daemon.wait_for("a point of history", has_history);
    let manager = Daemon::start(&mut ibscope("sm --demo --apply --serve"));
    schema::documents(&mut RoundTrip { serve: daemon, manager });
}

#[test]
fn a_total_past_64_bits_and_a_counter_of_a_later_release_are_read() {
    let json = r#"{"port_xmit_data": 36893488147419103232, "later": 1}"#;
    let values: schema::counts::CounterValues = serde_json::from_str(json).unwrap();
    assert_eq!([values.get("port_xmit_data"), values.get("later")], [Some(1 << 65), Some(1)]);
}

#[test]
fn the_published_schema_is_current() {
    let schema = Ran::of(&mut ibscope("generate schema")).success().stdout;
    let file = lab::project("docs/schema.json");
    if std::env::var_os("IBSCOPE_WRITE_DOCS").is_some() {
        std::fs::write(&file, &schema).unwrap();
    }
    let is_current = std::fs::read_to_string(file).unwrap() == schema;
    assert!(is_current, "run IBSCOPE_WRITE_DOCS=1 cargo test --test manual");
}

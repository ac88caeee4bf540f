//! The JSON routes, on the demo.

use lab::daemon::Daemon;
use serde_json::{Value, json};

use crate::{Served, ibscope, items, texts};

#[test]
fn the_demo_s_link_goes_bad_and_leads_from_its_finding_to_its_history() {
    let daemon = Daemon::start(&mut ibscope("serve --demo --sweep-time 0.5"));
    let status = daemon.json("status");
    assert_eq!(status["fabric"], json!({ "hosts": 8, "switches": 4, "links": 12 }));
    assert_eq!(
        [&status["simulated"], &status["healthy"], &status["persistent"]],
        [true, true, false]
    );

    daemon.wait_for_log("finding started: leaf2:5 <-> spine1:2: warning link.errors");
    let mut finding = None;
    daemon.wait_for("the finding", || {
        let findings = daemon.json("findings")["findings"].clone();
        finding = items(&findings).iter().find(|it| it["id"] == "link.errors").cloned();
        finding.is_some()
    });
    let id = finding.unwrap()["links"][0]["id"].as_str().unwrap().to_owned();
    let link = daemon.json(&format!("link?port={id}"));
    assert_eq!(texts(&link["ends"], "name"), ["leaf2", "spine1"]);
    assert_eq!((&link["health"], &link["rate"]), (&json!("warning"), &json!("4xHDR")));
    assert_eq!(link["ends"][1]["supported"]["widths"], json!(["1X", "2X", "4X"]));
    assert_eq!(daemon.json("link?port=spine1:2")["id"], id);
    let sickest = daemon.json("links?sort=sickest&limit=2");
    let first = &daemon.json("findings")["findings"][0]["links"][0]["id"];
    assert!(sickest["links"][0]["id"] == *first && sickest["links"][1]["id"] == id, "{sickest}");

    let history = daemon.json(&format!("history?port={id}"));
    let points = items(&history["ends"][0]["points"]);
    assert_eq!(points[0]["errors"], 0);
    assert!(points.iter().any(|point| point["errors"].as_u64() > Some(0)));
    let traffic = |point: &Value| point["transmit_gbps"].as_f64().unwrap();
    assert!((traffic(&points[0]) - traffic(points.last().unwrap())).abs() > 5.0);
    assert_eq!(history["ends"][0]["bursts"][0]["counter"], "symbol_error");
    assert_eq!(texts(&history["events"], "kind"), ["finding_started"]);
}

#[test]
fn nodes_are_searched_and_links_ranked() {
    let served = Served::by(ibscope(""), "--demo-hosts 700");
    let json = |route: &str| served.daemon.json(route);
    assert_eq!(json("status")["fabric"]["hosts"], 700);
    served.daemon.wait_for("rates", || json("status")["sweeps"] != 1);
    assert_eq!(served.finding_ids()[0], "link.width-reduced");
    assert_eq!(json("status")["findings"]["warning"], 1);

    assert_eq!(
        texts(&json("nodes?q=LEAF1&limit=3")["nodes"], "name"),
        ["leaf1", "leaf10", "leaf11"]
    );
    let host = json("node?node=node042");
    for words in [host["guid"].as_str().unwrap(), &host["lid"].to_string()] {
        assert_eq!(json(&format!("nodes?q={words}"))["nodes"][0]["name"], "node042 mlx5_0");
    }
    assert_eq!(host["ports"][0]["peer"]["name"], "leaf3");

    let busiest = json("links?sort=busiest&limit=200");
    let shares =
        Vec::from_iter(items(&busiest["links"]).iter().map(|link| link["use"].as_f64().unwrap()));
    assert!(shares.len() == 200 && shares.is_sorted_by(|a, b| a >= b) && shares[0] > shares[199]);
    assert_eq!(json("links?sort=waiting")["links"][0]["finding_ids"], json!(["link.congested"]));
    assert_eq!(json("links?q=node042")["count"], 1);
}

#[test]
fn paths_are_traced_and_rationed() {
    let served = Served::demo("--sweep-time 3600");
    let path = served.daemon.json("path?from=node01&to=node08");
    assert_eq!(items(&path["hops"]).len(), 4);

    let ask = || served.daemon.get("/api/v1/path?from=node02&to=node07").0;
    let statuses =
        std::thread::scope(|all| [(); 20].map(|()| all.spawn(ask)).map(|it| it.join().unwrap()));
    assert!(statuses.contains(&429) && statuses.iter().all(|status| [200, 429].contains(status)));
    served.daemon.wait_for("the ration", || ask() == 200);
}

#[test]
fn what_cannot_be_answered_is_refused_in_json() {
    let daemon = Daemon::start(&mut ibscope("serve --demo"));
    for (route, status, complaint) in [
        ("nothing", 404, "no route"),
        ("node?node=nosuch", 404, "no node has"),
        ("node?node=leaf", 400, "could be"),
        ("link?port=leaf1", 400, "NODE:PORT"),
        ("link?port=leaf1:200", 404, "no port 200"),
        ("history", 400, "port"),
        ("links?sort=sideways", 400, "sickest"),
        ("events?limit=1001", 400, "1000 at most"),
        ("events?limit=-1", 400, "limit"),
        ("path?from=node01&to=nosuch", 400, "nosuch"),
    ] {
        let answer = daemon.get(&format!("/api/v1/{route}"));
        let error: Value = serde_json::from_str(&answer.1).unwrap();
        assert!(
            answer.0 == status && error["error"].as_str().unwrap().contains(complaint),
            "{answer:?}"
        );
    }
}

#[test]
fn a_restart_is_a_gap_in_the_history_and_no_rate_is_above_the_links() {
    let state = tempfile::tempdir().unwrap();
    let mut points = Vec::new();
    for _ in 0..2 {
        let mut serve = crate::ibscope("serve --demo --sweep-time 0.6 --state");
        let daemon = lab::daemon::Daemon::start(serve.arg(state.path()));
        daemon.wait_for("sweeps", || daemon.json("status")["sweeps"].as_u64() > Some(2));
        points = items(&daemon.json("history?port=leaf1:5")["ends"][0]["points"]).to_vec();
    }
    let (gaps, rest): (Vec<_>, Vec<_>) = points.iter().partition(|point| point["gap"] == true);
    assert!(gaps.len() == 1 && gaps[0]["transmit_gbps"].is_null(), "{points:?}");
    assert!(
        rest.len() >= 4
            && rest.iter().all(|point| point["transmit_gbps"].as_f64().unwrap() <= 200.0),
        "{points:?}"
    );
}

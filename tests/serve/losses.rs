//! What the daemon remembers, in ibsim with OpenSM running.

use std::io::{Read, Write};

use itertools::Itertools;
use lab::daemon::Daemon;
use lab::ibsim::Ibsim;
use lab::rack::Rack;
use lab::{Ran, need};
use rustix::process::Signal;
use serde_json::Value;

use crate::{IBSCOPE, Served, ibscope, items, managed_rack, texts};

const TWO_CAUSES: [&str; 2] = ["link.lost 3 links of leaf3", "node.lost leaf2"];

/// `verb` is `Unlink` or `ReLink`. It returns when OpenSM has routed again.
fn one_leaf_and_three_uplinks(sim: &Ibsim, verb: &str) {
    sim.say(&format!("{verb} {}", Rack::id("leaf2")));
    [25, 26, 29].iter().for_each(|port| sim.say(&format!("{verb} {}[{port}]", Rack::id("leaf3"))));
    sim.resweep();
}

impl Served {
    fn sweeps(&self, count: usize) -> Vec<String> {
        (0..count).for_each(|_| self.sweep());
        self.causes()
    }

    fn events(&self, flags: &str) -> Ran {
        Ran::of(ibscope(&format!("events {flags} --state")).arg(self.state.path()))
    }

    /// Each event's line, without its time.
    fn told(&self, flags: &str) -> Vec<String> {
        let text = self.events(flags).success().stdout;
        text.lines().map(|line| line.split_once("  ").unwrap().1.to_owned()).collect()
    }
}

#[test]
fn a_leaf_and_three_uplinks_are_two_causes_until_they_are_repaired() {
    let sim = need!(managed_rack(4));
    let mut served = Served::on(&sim, "");
    assert_eq!(served.causes(), [""; 0]);
    one_leaf_and_three_uplinks(&sim, "Unlink");
    assert_eq!(served.sweeps(3), TWO_CAUSES);
    let lasting = |served: &Served| {
        let findings = served.daemon.json("findings")["findings"].take();
        items(&findings)
            .iter()
            .map(|it| format!("{} {} {}", it["id"], it["subject"], it["since"]))
            .collect_vec()
    };
    let before = lasting(&served);
    assert!(
        before.iter().any(|it| it.starts_with(r#""node.out-of-sight" "gpu[01-06]""#)),
        "{before:?}"
    );
    let went = ["leaf2 went; gpu[01-06] lost mlx5_1", "leaf3 lost 3 links to spine1 and spine2"];
    assert_eq!(served.told("").into_iter().sorted().collect_vec(), went);

    served.daemon.end(Signal::KILL);
    assert_eq!(served.told("--since 1h --node gpu04 --kind node-went"), went[..1]);
    served.daemon =
        Daemon::start(sim.daemon(IBSCOPE).args(["serve", "--state"]).arg(served.state.path()));
    assert_eq!(lasting(&served), before);
    assert_eq!(served.told("").len(), 2);
    assert!(served.daemon.json("node?node=leaf2")["lost_at"].is_string());

    let ticket =
        sim.run(&format!("{IBSCOPE} port leaf3:25 show --state {}", served.state.path().display()));
    assert!(
        ticket.stdout.contains("last other end was spine1:9")
            && ticket.stdout.contains("went down"),
        "{ticket:?}"
    );

    one_leaf_and_three_uplinks(&sim, "ReLink");
    assert_eq!(served.sweeps(3), [""; 0]);
    assert!(served.told("").contains(&"leaf2 came; gpu[01-06] gained mlx5_1".into()));
    assert!(served.events("--until 1h").stdout.starts_with("No event"));
    assert!(served.events("--node laef2").exits(2).stderr.contains("laef2"));
}

#[test]
fn events_are_paged_with_none_twice_or_left_out() {
    let sim = need!(managed_rack(4));
    let served = Served::on(&sim, "");
    one_leaf_and_three_uplinks(&sim, "Unlink");
    served.sweeps(1);
    for (fold, limit) in [(true, 1), (false, 7)] {
        let page = |more: &str| served.daemon.json(&format!("events?fold={fold}&since=1h{more}"));
        let (mut paged, mut before) = (Vec::<Value>::new(), Some(String::new()));
        while let Some(start) = before {
            let page = page(&format!("&limit={limit}{start}"));
            paged.extend_from_slice(items(&page["events"]));
            before = page["next"].as_u64().map(|id| format!("&before={id}"));
        }
        assert!(paged.len() > limit && paged == items(&page("")["events"]));
    }
    let asked = Ran::of(&mut ibscope(&format!("events --json --daemon {}", served.daemon.address)));
    assert_eq!(asked.success().json(), served.events("--json").json());
}

#[test]
fn a_loss_ends_when_it_is_accepted_or_ignored_and_a_host_that_is_off_is_none() {
    let sim = need!(managed_rack(4));
    let ignores = sim.folder().join("ignores");
    std::fs::write(&ignores, "").unwrap();
    let served = Served::on(&sim, "--ignore-file ignores");
    (1..=4).for_each(|leaf| sim.say(&format!("Unlink {}[5]", Rack::id(&format!("leaf{leaf}")))));
    assert_eq!(served.sweeps(1), [""; 0]);
    assert_eq!(served.told(""), ["gpu05 went"]);

    sim.say(&format!("Unlink {}[4]", Rack::id("leaf4")));
    one_leaf_and_three_uplinks(&sim, "Unlink");
    let rail = "link.lost gpu04 mlx5_3:1 <-> leaf4:4";
    assert_eq!(served.sweeps(2), [TWO_CAUSES[0], rail, TWO_CAUSES[1]]);
    let metrics = served.daemon.metrics();
    let states = metrics.iter().filter(|(name, _)| name.starts_with("ibscope_port_state{"));
    assert_eq!(
        states.filter(|(name, state)| name.contains("host=\"gpu04\"") && **state == 4.0).count(),
        2
    );

    assert_eq!(
        served.say("accept leaf3"),
        "Accepted the loss of 4 links and the last day of 7 ports.\n"
    );
    served.say("accept leaf2");
    assert_eq!(served.causes(), [rail]);
    std::fs::write(&ignores, "maintenance:gpu[03-04] # new cards").unwrap();
    served.daemon.signal(Signal::HUP);
    served.daemon.wait_for_log("settings reloaded");
    assert_eq!(served.sweeps(1), [""; 0]);
    assert_eq!(texts(&served.daemon.json("findings")["ignored"], "reason"), ["new cards"]);
    assert!(!served.daemon.get("/metrics").1.contains("link.lost"));
}

#[test]
fn a_daemon_that_has_lost_most_of_the_subnet_says_so() {
    let sim = need!(managed_rack(4));
    let served = Served::on(&sim, "");
    let uplinks = |sim: &Ibsim, verb: &str| {
        (25..=32).for_each(|port| sim.say(&format!("{verb} {}[{port}]", Rack::id("leaf1"))))
    };
    uplinks(&sim, "Unlink");
    assert_eq!(served.sweeps(1), ["fabric.cut-off the subnet"]);
    assert_eq!(
        served.daemon.get("/healthz"),
        (503, "23 of the subnet's 30 nodes are lost or out of sight\n".into())
    );
    uplinks(&sim, "ReLink");
    sim.resweep();
    served.daemon.wait_for("the repair", || served.sweeps(1).is_empty());
    assert_eq!(served.daemon.get("/healthz").0, 200);

    sim.say(&format!("Unlink {}[1]", Rack::id("leaf1")));
    Ran::of(&mut crate::console(served.state.path(), "perfmgr sweep")).exits(2);
    assert_eq!(served.causes(), ["fabric.cut-off the subnet"]);
}

#[test]
fn a_subnet_manager_that_dies_or_hangs_is_seen_within_two_sweeps_and_so_is_its_return() {
    let mut sim = need!(managed_rack(2));
    let served = Served::on(&sim, "-t 100");
    let gone = ["fabric.no-subnet-manager the subnet"];
    sim.signal_manager(Signal::STOP);
    assert_eq!(served.sweeps(2), gone);
    sim.signal_manager(Signal::CONT);
    assert_eq!(served.sweeps(2), [""; 0]);
    sim.signal_manager(Signal::KILL);
    assert_eq!(served.sweeps(2), gone);
    assert_eq!(served.daemon.json("status")["findings"]["error"], 1);
    sim.manage();
    assert_eq!(served.sweeps(2), [""; 0]);
}

#[test]
fn metrics_are_compressed_for_a_scraper_that_accepts_it() {
    let served = Served::demo("--demo-hosts 200 --sweep-time 3600");
    let mut stream = std::net::TcpStream::connect(&served.daemon.address).unwrap();
    stream.write_all(b"GET /metrics HTTP/1.0\r\nAccept-Encoding: br, gzip;q=0.5\r\n\r\n").unwrap();
    let mut answer = Vec::new();
    stream.read_to_end(&mut answer).unwrap();
    let body = &answer[answer.windows(4).position(|it| it == b"\r\n\r\n").unwrap() + 4..];
    let text = Ran::with_input(&mut need!(lab::tool("gunzip")), body).success().stdout;
    assert!(text == served.daemon.get("/metrics").1 && body.len() * 5 < text.len());
}

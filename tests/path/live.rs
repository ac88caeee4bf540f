use lab::ibsim::{Ibsim, Mads, fat_tree};
use lab::{Ran, need};
use model::fabric::Pair;
use model::{Fabric, Lid};
use serde_json::Value;

use crate::{IBSCOPE, hops, ibscope};

const PAIRS: usize = 200;
/// So many of the pairs also go through the whole command, which discovers the subnet each time.
/// With `IBSCOPE_ALL_PAIRS_LIVE` in the environment, all do.
const PAIRS_LIVE: usize = 8;

fn live(sim: &Ibsim, line: &str) -> Ran {
    let ran = Ran::of(sim.counted(IBSCOPE).args(line.split_whitespace()).args(["--window", "64"]));
    assert_eq!(Mads::of(&ran).map(|mads| mads.sets), Some(0), "{line}: {}", ran.stderr);
    ran
}

/// For each cable: the port left by, the LID of what is reached, and the port entered by.
type Steps = Vec<[u64; 3]>;

/// From lines such as `[1] -> switch port {0x…}[3] lid 7-7 "L0"`.
fn ibtracert(sim: &Ibsim, from: Lid, to: Lid) -> Steps {
    let text = sim.run(&format!("ibtracert {from} {to}")).success().stdout;
    let step = |line: &str| {
        let words = Vec::from_iter(line.split(['[', ']', ' ', '-']));
        let after = |mark: fn(&str) -> bool| words[words.iter().position(|w| mark(w)).unwrap() + 1];
        [words[1], after(|word| word == "lid"), after(|word| word.ends_with('}'))]
            .map(|number| number.parse().unwrap())
    };
    text.lines().filter(|line| line.starts_with('[')).map(step).collect()
}

fn steps(direction: &Value) -> Steps {
    let step = |hop: &Value| {
        [&hop["from"]["port"], &hop["to"]["lid"], &hop["to"]["port"]].map(|n| n.as_u64().unwrap())
    };
    direction["hops"].as_array().unwrap().iter().map(step).collect()
}

fn seeded_pairs(fabric: &Fabric) -> Vec<[Lid; 2]> {
    let hosts = fabric.ports().filter(|(id, _)| !fabric[id.node].is_switch());
    let lids = Vec::from_iter(hosts.filter_map(|(_, port)| port.lid));
    let mut chance = fastrand::Rng::with_seed(6);
    let pairs = std::iter::repeat_with(|| [(); 2].map(|()| lids[chance.usize(..lids.len())]));
    pairs.filter(|[from, to]| from != to).take(PAIRS).collect()
}

fn equals_ibtracert(sim: &Ibsim) {
    sim.route();
    let saved = live(sim, "snapshot --fabric --routes").success().stdout;
    let fabric = import::read(saved.as_bytes()).unwrap().fabric.unwrap();
    let every_pair_live = std::env::var_os("IBSCOPE_ALL_PAIRS_LIVE").is_some();
    for (n, [from, to]) in seeded_pairs(&fabric).into_iter().enumerate() {
        let theirs = [ibtracert(sim, from, to), ibtracert(sim, to, from)];
        assert!(theirs.iter().all(|steps| steps.len() >= 2));
        let pair = Pair::find(&fabric, &from.to_string(), &to.to_string()).unwrap();
        let report =
            checks::fabric::path::PathReport::of(&fabric, &[], &pair.saved_trace().unwrap().into());
        let mut reports = vec![serde_json::to_value(report.json(false)).unwrap()];
        if n < PAIRS_LIVE || every_pair_live {
            reports.push(live(sim, &format!("path {from} {to} --json")).json());
        }
        for report in reports {
            assert_eq!([steps(&report), steps(&report["back"])], theirs, "{from} to {to}");
            assert_eq!(report["routing"], "tables");
        }
    }
}

#[test]
fn routes_in_a_qdr_cluster_equal_ibtracert_s() {
    equals_ibtracert(&need!(Ibsim::of_capture("ibnetdiscover/colorado-qdr-2014.topo")));
}

#[test]
fn routes_in_a_three_level_fat_tree_equal_ibtracert_s() {
    equals_ibtracert(&need!(Ibsim::start(&fat_tree(3, 8, "4xHDR"))));
}

#[test]
fn a_planted_1x_hop_is_named() {
    let sim = need!(Ibsim::start(&fat_tree(3, 4, "4xHDR")));
    sim.route();
    let healthy = live(&sim, "path H0 H15 --json").json();
    let middle = &healthy["hops"][2]["from"];
    sim.run(&format!("ibportstate {} {} width 1", middle["lid"], middle["port"])).success();

    let report = live(&sim, "path H0 H15 --json").exits(1).json();
    assert_eq!(
        (&report["narrowest"]["from"], &report["narrowest"]["rate"]),
        (middle, &"1xHDR".into())
    );
    let text = live(&sim, "path H0 H15").stdout;
    let link = hops(&report)[2].replace('>', "->");
    let last = text.lines().last().unwrap();
    assert!(
        last.starts_with(&format!("At most 49.37 Gb/s, set by the 1xHDR link {link}")),
        "{last}"
    );
}

#[test]
fn an_unplugged_cable_is_a_dead_hop_even_when_it_hides_the_destination() {
    let sim = need!(Ibsim::start(&fat_tree(2, 4, "4xHDR")));
    sim.route();
    let lid = live(&sim, "path H0 H7 --json").json()["destination"]["lid"].clone();
    sim.say(r#"Unlink "H7"[1]"#);
    let ran = live(&sim, &format!("path H0 {lid} --json")).exits(1);
    assert_eq!(ran.findings("path.dead-hop")[0]["subject"], "L3:2");
    assert_eq!(ran.json()["narrowest"], Value::Null);
}

#[test]
fn a_topology_without_tables_gives_a_shortest_path_and_says_so() {
    let file = need!(lab::capture("ibnetdiscover/ports-avakas-subnet-0000.txt"));
    let text = Ran::of(ibscope("path node008 node100").arg(&file)).exits(1).stdout;
    assert!(text.contains("by a shortest path"), "{text}");
    let last = text.lines().last().unwrap();
    assert!(last.contains("link node008") && last.ends_with("on this shortest path."), "{last}");
}

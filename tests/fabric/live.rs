//! The commands on a subnet in ibsim, beside OpenSM's `portstatus` and iblinkinfo.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, Split, Write};
use std::process::{Child, ChildStdout, Stdio};
use std::time::Duration;
use std::{fs, thread};

use lab::ibsim::{Ibsim, Mads, fat_tree};
use lab::{Ran, need};
use rustix::process::{Pid, Signal, kill_process};

const IBSCOPE: &str = env!("CARGO_BIN_EXE_ibscope");

fn ibscope(sim: &Ibsim, words: &str) -> Ran {
    let ran = Ran::of(sim.counted(IBSCOPE).args(words.split(' ')));
    assert_eq!(Mads::of(&ran).map(|mads| mads.sets), Some(0), "{ran:?}");
    ran
}

/// A write changes the active value at both ends in ibsim. So one end is given a narrow mask, and
/// the other then takes the link back up to what the first no longer enables.
fn plant_unenabled(sim: &Ibsim, mask: &str, narrow: u8, wide: u8) {
    sim.run(&format!("ibportstate -D 0,1,4 1 {mask} {narrow}")).success();
    sim.run(&format!("ibportstate -D 0,1 4 {mask} {wide}")).success();
}

#[test]
fn what_is_unenabled_is_not_called_reduced() {
    for (rate, mask, narrow, wide, expected) in [
        ("4xQDR", "speed", 1, 7, Some("link.speed-unenabled")),
        ("4xHDR", "espeed", 1, 7, Some("link.speed-unenabled")),
        ("4xQDR", "width", 1, 3, Some("link.width-unenabled")),
        ("4xHDR", "speed", 1, 7, None),
    ] {
        let mut sim = need!(Ibsim::start(&fat_tree(2, 4, rate)));
        sim.manage();
        assert_eq!(ibscope(&sim, "fabric links --json --fail-on note").success().alarms(), [""; 0]);
        plant_unenabled(&sim, mask, narrow, wide);
        let ran = ibscope(&sim, "fabric portstatus --json");
        assert_eq!(ran.alarms(), Vec::from_iter(expected), "{rate} {mask}");
        for finding in ran.json()["findings"].as_array().unwrap() {
            assert_eq!(finding["subject"], "L0:4 <-> S1:1");
        }
    }
}

/// OpenSM as the master, with its console.
struct Console {
    opensm: Child,
    /// What it prints, from prompt to prompt.
    answers: Split<BufReader<ChildStdout>>,
}

impl Console {
    fn start(sim: &Ibsim) -> Self {
        let mut opensm = sim.command("opensm");
        opensm.args(["-F", "opensm.conf", "-f", "console.log", "--console", "local"]);
        let mut opensm = opensm.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        Self { answers: BufReader::new(opensm.stdout.take().unwrap()).split(b'$'), opensm }
    }

    fn say(&self, command: &str) {
        writeln!(self.opensm.stdin.as_ref().unwrap(), "{command}").unwrap();
    }

    fn port_status(&mut self, kind: &str) -> String {
        self.say(&format!("portstatus{kind}"));
        let mut answers = self.answers.by_ref().map(|text| String::from_utf8(text.unwrap()));
        answers.find_map(|text| text.ok().filter(|text| text.contains("port status:"))).unwrap()
    }

    /// OpenSM reports what its last sweep saw.
    fn sweep_until(&mut self, line: &str) {
        for _ in 0..300 {
            if self.port_status("").contains(line) {
                return;
            }
            self.say("resweep heavy");
            thread::sleep(Duration::from_millis(100));
        }
        panic!("no {line:?} in {}", self.port_status(""));
    }
}

impl Drop for Console {
    fn drop(&mut self) {
        // `timeout` passes this signal on, which it could not do with KILL.
        let _ = kill_process(Pid::from_child(&self.opensm), Signal::TERM);
        let _ = self.opensm.wait();
    }
}

/// The totals and the issues, without the time that OpenSM took or the names of speeds.
fn port_status(text: &str) -> BTreeSet<String> {
    let report = text.split_once("port status:").expect(text).1.lines();
    let counts = report.take_while(|line| !line.starts_with(['W', 'N', 'O'])).map(str::trim);
    let plain = |line: &str| match line.split_once(" nodes in ") {
        Some((scanned, _)) => format!("{scanned} nodes"),
        None => line.replace(" (QDR)", ""),
    };
    counts.filter(|line| !line.is_empty()).map(plain).collect()
}

#[test]
fn portstatus_agrees_with_opensm() {
    // OpenSM writes each mask back as it read it, and ibsim then changes the active speed. It passes
    // over a mask of DDR alone, which only the topology can give.
    let (cable, rate) = ("[1]\t\"L0\"[4]", "\t# \"L0\" lid 0 4xQDR");
    let topology =
        fat_tree(2, 4, "4xQDR").replace(&[cable, rate].concat(), &format!("{cable} s=2"));
    let sim = need!(Ibsim::start(&topology));
    sim.say("Unlink \"L1\"[3]");
    sim.run("ibportstate -D 0,1 4 speed 7").success();
    let mut console = Console::start(&sim);
    console.sweep_until("30 active");
    for kind in ["", " ca", " switch"] {
        let theirs = console.port_status(kind);
        let ours = ibscope(&sim, &format!("fabric portstatus{kind}")).stdout;
        assert_eq!(port_status(&ours), port_status(&theirs), "{ours}\n{theirs}");
        assert_eq!(ours.contains("1 with unenabled speed"), kind != " ca");
    }
}

#[test]
fn links_agree_with_iblinkinfo_and_diff_sees_a_pulled_cable() {
    let sim = need!(Ibsim::of_capture("ibnetdiscover/sx6036-2014.topo"));
    sim.route();
    let saved = sim.folder().join("iblinkinfo.txt");
    fs::write(&saved, sim.run("iblinkinfo -l").success().stdout).unwrap();
    let cables = |ran: Ran| -> BTreeSet<_> {
        let cable = |link: &serde_json::Value| {
            let end = |end: &str| ["name", "port", "lid"].map(|key| link[end][key].to_string());
            (
                BTreeSet::from([end("from"), end("to")]),
                format!("{} {}", link["rate"], link["state"]),
            )
        };
        ran.json()["links"].as_array().unwrap().iter().map(cable).collect()
    };
    let live = cables(ibscope(&sim, "fabric links --json"));
    assert_eq!(live.len(), 192);
    assert_eq!(live, cables(Ran::of(&mut crate::ibscope("fabric links --json", &[&saved]))));

    ibscope(&sim, "fabric diff iblinkinfo.txt --fail-on note").success();
    sim.say("Unlink \"S-f4521403001165a0\"[35]");
    let changes = ibscope(&sim, "fabric diff iblinkinfo.txt --json").exits(1).json();
    assert_eq!(changes["changes"].as_array().unwrap().len(), 1);
    assert_eq!(changes["changes"][0]["change"], "cable_went");
}

//! `--trace`, judged by tshark.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use lab::ibsim::{Ibsim, Mads, fat_tree};
use lab::{Missing, Ran, need};

use crate::{IBSCOPE, ibscope, unwrapped};

/// A line for each packet.
fn tshark(trace: &Path, field: &str) -> Result<Vec<String>, Missing> {
    let ran = Ran::of(lab::tool("tshark")?.arg("-r").arg(trace).args(["-Tfields", "-e", field]));
    Ok(ran.success().stdout.lines().map(String::from).collect())
}

fn number(hex: &str) -> Option<u64> {
    u64::from_str_radix(hex.strip_prefix("0x")?, 16).ok()
}

#[test]
fn tshark_finds_every_guid_and_no_key() {
    const KEY: u64 = 0x5ec2_e75e_c2e7_a1b2;
    let sim = need!(Ibsim::start(&fat_tree(2, 4, "4xHDR")));
    sim.route();
    let trace = sim.folder().join("trace.pcap");
    let mut discover = sim.counted(IBSCOPE);
    discover.args(["fabric", "discover", "--trace"]).arg(&trace);
    let ran = Ran::of(discover.env("IBSCOPE_M_KEY", format!("{KEY:#x}"))).success();

    let packets = need!(tshark(&trace, "infiniband.nodeinfo.nodeguid"));
    assert_eq!(packets.len() as u64, 2 * Mads::of(&ran).unwrap().all);
    let traced =
        BTreeSet::from_iter(packets.iter().filter_map(|it| number(it)).filter(|it| *it > 0));
    let listed = sim.run("ibnodes").success().stdout;
    let listed = BTreeSet::from_iter(listed.split_whitespace().filter_map(number));
    assert_eq!((traced.len(), &traced), (14, &listed));

    let bytes = fs::read(&trace).unwrap();
    assert!(!bytes.windows(8).any(|it| it == KEY.to_be_bytes() || it == KEY.to_le_bytes()));
}

#[test]
fn a_trace_replaces_only_a_trace_and_says_when_nothing_was_sent() {
    let folder = tempfile::tempdir().unwrap();
    let run = |line: &str| Ran::of(ibscope(line).current_dir(&folder));
    fs::write(folder.path().join("notes.txt"), "mine").unwrap();
    let refused = run("fabric counters --demo --trace notes.txt").exits(2);
    assert!(unwrapped(&refused.stderr).contains("is not a pcap file"), "{refused:?}");
    assert_eq!(fs::read(folder.path().join("notes.txt")).unwrap(), b"mine");

    for _ in 0..2 {
        run("fabric counters --demo --trace mads.pcap").success();
    }
    let attributes = need!(tshark(&folder.path().join("mads.pcap"), "infiniband.mad.mgmtclass"));
    assert!(attributes.iter().any(|class| number(class) == Some(4)), "{attributes:?}");

    let idle = run("check --demo --trace none.pcap").exits(1);
    assert!(unwrapped(&idle.stderr).contains("no MAD was sent"), "{idle:?}");
    assert!(!folder.path().join("none.pcap").exists());
}

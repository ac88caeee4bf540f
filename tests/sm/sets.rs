//! Our Sets and OpenSM's, decoded by tshark and compared field by field.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io;
use std::time::Duration;

use lab::ibsim::Ibsim;
use lab::{Missing, Ran, need};
use mad::{Address, Arrival, Capture, Mad, Traced, Transport};

use crate::{IBSCOPE, ONE_THREAD, tree};

const KEYS: &str = "qos TRUE\nqos_max_vls 4\nqos_high_limit 6\nqos_sl2vl 0,1,2,3,9,5,6,7,0,1,2,3,4,5,15,7\n\
    qos_ca_vlarb_low 0:8,1:16\nlmc 1\nm_key_lease_period 60\nsubnet_timeout 17\nsubnet_prefix 0xfe80000000000005\n";
const PARTITIONS: &str =
    "Default=0x7fff, ipoib : ALL=full;\nblue=0x11 : 0x0002c90300000007=full, 0x0002c90300000009;\n";

/// The values that a field was given, by attribute, node, modifier and field.
type Sets = BTreeMap<[String; 4], Vec<String>>;

struct Nowhere;

impl Transport for Nowhere {
    fn now(&self) -> Duration {
        Duration::ZERO
    }

    fn send(&mut self, _: &Address, _: &Mad, _: Duration) -> io::Result<()> {
        Ok(())
    }

    fn receive(&mut self, _: Duration) -> io::Result<Option<Arrival>> {
        Ok(None)
    }
}

/// OpenSM writes no capture, so one is made of what `lab/whole-sa.c` has noted.
fn capture_opensm(sim: &Ibsim) {
    let mut opensm = sim.command("opensm");
    opensm.arg(ONE_THREAD);
    Ran::of(
        opensm.args("--once -F site.conf -P partitions -f log".split(' ')).env("MAD_TRACE", "sent"),
    )
    .success();
    let file = fs::File::create(sim.folder().join("sets.pcap")).unwrap();
    let mut port =
        Traced::new(Nowhere, Capture::new(file, None, |error| panic!("{error}")).unwrap());
    for record in fs::read(sim.folder().join("sent")).unwrap().chunks(64 + Mad::SIZE) {
        let mad = Mad::from_bytes(&record[64..]);
        port.send(&Address::subnet_agent(model::Lid(0xffff)), &mad, Duration::ZERO).unwrap();
    }
}

fn decoded(sim: &Ibsim) -> Result<Sets, Missing> {
    let tshark = |words: &[&str]| {
        Ok(Ran::of(lab::tool("tshark")?.args(words).current_dir(sim.folder())).success().stdout)
    };
    let tables =
        ["portinfo", "switchinfo", "p_keytable", "sltovlmappingtable", "vlarbitrationtable"];
    let all = tshark(&["-G", "fields"])?;
    let names = all.lines().filter_map(|line| line.split('\t').nth(2)?.strip_prefix("infiniband."));
    let names = Vec::from_iter(
        names.filter(|name| tables.iter().any(|it| name.split('.').next() == Some(it))),
    );
    let header = ["mad.attributeid", "smpdirected.initialpath", "mad.attributemodifier"];
    let fields =
        Vec::from_iter(header.iter().chain(&names).map(|name| format!("-einfiniband.{name}")));
    let words = ["-r", "sets.pcap", "-Tfields", "-Y", "infiniband.mad.method == 2"];
    let (mut sets, mut nodes) = (Sets::new(), BTreeMap::new());
    for line in
        tshark(&Vec::from_iter(words.into_iter().chain(fields.iter().map(String::as_str))))?.lines()
    {
        let values = Vec::from_iter(line.split('\t'));
        // The two may take different routes to a node.
        let node = nodes.entry(values[1].to_owned()).or_insert_with(|| {
            let hops = (2..values[1].len())
                .step_by(2)
                .map(|at| u8::from_str_radix(&values[1][at..][..2], 16).unwrap());
            let route =
                String::from_iter(hops.take_while(|hop| *hop != 0).map(|hop| format!(",{hop}")));
            sim.run(&format!("smpquery -D nodedesc 0{route}")).success().stdout
        });
        // Bit 31 says that the manager knows extended speeds, and OpenSM leaves it out of some Sets.
        let modifier = values[2].replace("0x8", "0x0");
        for (name, value) in names.iter().zip(&values[3..]).filter(|(_, value)| !value.is_empty()) {
            let key = [values[0], node.as_str(), &modifier, name].map(String::from);
            sets.entry(key).or_default().push((*value).into());
        }
    }
    Ok(sets)
}

#[test]
fn our_sets_have_opensms_values_but_for_the_masks_that_stay() {
    let (theirs, ours) = (need!(tree(4)), need!(tree(4)));
    for sim in [&theirs, &ours] {
        fs::write(sim.folder().join("site.conf"), KEYS).unwrap();
        fs::write(sim.folder().join("partitions"), PARTITIONS).unwrap();
    }
    capture_opensm(&theirs);
    let flags = "sm --apply --once --state state --opensm-conf site.conf --partitions partitions --trace sets.pcap --guid2lid";
    Ran::of(ours.command(IBSCOPE).args(flags.split(' ')).arg(theirs.folder().join("guid2lid")))
        .success();
    let (theirs, ours) = (need!(decoded(&theirs)), need!(decoded(&ours)));
    let places = |sets: &Sets| BTreeSet::from_iter(sets.keys().map(|key| key[..3].to_vec()));
    // Port 0 of a switch holds its low table already.
    let (written, wanted) = (places(&ours), places(&theirs));
    let is_held = |place: &Vec<String>| place[0] == "0x0018" && place[2] == "0x00010000";
    assert!(written.is_subset(&wanted) && wanted.difference(&written).all(is_held));

    // A port's last Set leaves its values. OpenSM's Sets of state carry whatever ibsim forgot.
    let differs = |key: &&[String; 4]| !theirs[*key].contains(ours[*key].last().unwrap());
    for key in ours.keys().filter(differs) {
        println!("{key:?} {:?} {:?}", ours[key], theirs[key]);
    }
    let differing = BTreeSet::from_iter(
        ours.keys().filter(differs).map(|key| key[3].split('.').nth(1).unwrap()),
    );
    assert_eq!(Vec::from_iter(differing), ["linkspeedenabled", "linkwidthenabled"]);
    assert!(ours.len() > 3000);
}

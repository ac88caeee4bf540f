//! The wire formats that no reading command uses, against infiniband-diags.
//!
//! Only a process with ibsim's library preloaded reaches the fabric. So each test starts this same
//! program again in that way, and that copy does the sending.

use std::collections::BTreeMap;
use std::env;
use std::process::Command;

use lab::ibsim::{Ibsim, fat_tree};
use lab::{Ran, need};
use mad::wire::{
    ForwardingBlock, LinkBits, PortCounters, PortCountersExtended, PortInfo, SwitchInfo,
};
use mad::{Client, DrPath, Settings, Umad};
use model::{Counter, Lid, LinkSpeed, PortNum};

use crate::counters::{errors, perfquery, plant};

pub const ON_THE_FABRIC: &str = "IBSCOPE_TEST_ON_THE_FABRIC";

/// A client, in the copy that runs on the fabric.
fn client() -> Option<Client<Umad>> {
    env::var_os(ON_THE_FABRIC)?;
    Some(Client::new(Umad::open(None, None).unwrap(), Settings::default()))
}

pub fn this_test_on(sim: &Ibsim, argument: &str) -> Command {
    let mut copy = sim.command(env::current_exe().unwrap());
    copy.args([std::thread::current().name().unwrap(), "--exact", "--nocapture"]);
    copy.env(ON_THE_FABRIC, argument);
    copy
}

fn run_this_test_on(sim: &Ibsim, argument: &str) -> String {
    Ran::of(&mut this_test_on(sim, argument)).success().stdout
}

fn first_leaf() -> DrPath {
    DrPath::new(&[1]).unwrap()
}

fn port_info(sim: &Ibsim, port: u8) -> BTreeMap<String, String> {
    let text = sim.run(&format!("smpquery -D portinfo 0,1 {port}")).success().stdout;
    let fields = text.lines().filter_map(|line| line.split_once(':'));
    fields.map(|(name, value)| (name.into(), value.trim_start_matches('.').into())).collect()
}

#[test]
fn a_clear_takes_only_the_selected_counters() {
    if let Some(mut client) = client() {
        let lid = client.ask_one(PortInfo::get(first_leaf(), PortNum(0))).unwrap().unwrap().lid;
        let wanted = env::var(ON_THE_FABRIC).unwrap();
        let selected = Counter::all().iter().filter(|counter| counter.name() == wanted).collect();
        client.ask_one(PortCounters::clear(lid, PortNum(2), selected)).unwrap().unwrap();
        client.ask_one(PortCountersExtended::clear(lid, PortNum(2), selected)).unwrap().unwrap();
        return;
    }
    let sim = need!(Ibsim::start(&fat_tree(2, 4, "4xHDR")));
    sim.route();
    plant(&sim, r#""L0"[2]"#, 1);
    sim.say(r#"PerformanceSet "L0"[2] PortCounters.PortXmitWait=9"#);
    let port = format!("{} 2", port_info(&sim, 0)["Lid"]);
    let basic = errors().chain([Counter::XmitWait]).map(|counter| (counter, port.clone()));
    let extended =
        [Counter::XmitData, Counter::RcvData].map(|counter| (counter, format!("-x {port}")));
    for (counter, arguments) in basic.chain(extended) {
        let mut expected = perfquery(&sim, &arguments);
        assert_ne!(expected.insert(counter.name().into(), 0), Some(0), "{counter:?}");
        run_this_test_on(&sim, counter.name());
        let mut found = perfquery(&sim, &arguments);
        // libibmad reads QP1Dropped from the bits of VL15Dropped.
        for fields in [&mut expected, &mut found] {
            fields.retain(|name, _| !name.contains("Select") && name != "QP1Dropped");
        }
        assert_eq!(found, expected, "{counter:?}");
    }
}

#[test]
fn a_set_of_one_mask_changes_no_other_setting() {
    if let Some(mut client) = client() {
        let [owner, port] = [0, 4]
            .map(|n| client.ask_one(PortInfo::get(first_leaf(), PortNum(n))).unwrap().unwrap());
        let extended_enabled = LinkBits::EXTENDED.bits(LinkSpeed::Fdr | LinkSpeed::Edr);
        let change = PortInfo { extended_enabled, ..port.unchanged() };
        client.ask_one(change.set(first_leaf(), PortNum(4), &owner)).unwrap().unwrap();
        return;
    }
    let sim = need!(Ibsim::start(&fat_tree(2, 4, "4xHDR")));
    sim.route();
    let mut expected = port_info(&sim, 4);
    expected.insert("LinkSpeedExtEnabled".into(), "14.0625 Gbps or 25.78125 Gbps".into());
    expected.insert("LinkSpeedExtActive".into(), "25.78125 Gbps".into());
    run_this_test_on(&sim, "");
    assert_eq!(port_info(&sim, 4), expected);
}

#[test]
fn a_forwarding_table_equals_ibroute_s() {
    if let Some(mut client) = client() {
        let lid = client.ask_one(PortInfo::get(first_leaf(), PortNum(0))).unwrap().unwrap().lid;
        let top = client.ask_one(SwitchInfo::get(lid)).unwrap().unwrap().forwarding_top;
        for to in (1..=top.0).map(Lid) {
            let block = client.ask_one(ForwardingBlock::get(lid, ForwardingBlock::number_for(to)));
            if let Some(port) = block.unwrap().unwrap().port_for(to) {
                println!("\n{:#06x} {:03}", to.0, port.0);
            }
        }
        return;
    }
    let sim = need!(Ibsim::start(&fat_tree(2, 12, "4xHDR")));
    sim.route();
    let routes = |text: &str| {
        Vec::from_iter(
            text.lines().filter(|line| line.starts_with("0x")).map(|line| line.trim().to_owned()),
        )
    };
    let theirs = routes(&sim.run("ibroute -n -D 0,1").success().stdout);
    assert_eq!(theirs.len(), 72 + 18);
    assert_eq!(routes(&run_this_test_on(&sim, "")), theirs);
}

//! A program on the engine that answers stock tools and switches while it has queries of its own.

use std::env;
use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::time::Duration;

use fabric::{Detail, Discovery};
use lab::ibsim::{Ibsim, fat_tree};
use lab::{Ran, need};
use mad::wire::{Attribute, Method, Notice, SmInfo, Status};
use mad::{Client, Event, Registration, Settings, Transport, Umad};
use model::Guid;

use crate::wire::{ON_THE_FABRIC, this_test_on};

/// Walks the subnet again and again until it has answered both, so that one is always under way.
fn answer_while_discovering() {
    let mut port = Umad::open_for(None, None, Registration::SUBNET_MANAGER).unwrap();
    port.claim_as_manager().unwrap();
    let mut client = Client::new(port, Settings::default());
    let mut discovery = Discovery::start(&mut client.engine, Detail::Topology);
    println!("\nready");
    let (mut was_asked, mut was_told) = (false, false);
    while client.transport.now() < Duration::from_secs(120) {
        match client.poll(client.transport.now() + Duration::from_secs(1)).unwrap() {
            Some(Event::Request(request)) => {
                assert!(!client.engine.is_idle());
                let (header, mut reply) = (request.mad.header(), request.mad.response(Status::OK));
                let notice: Notice = request.mad.attribute();
                if header.attribute == SmInfo::ID {
                    let (guid, state) = (Guid(0xfeed), SmInfo::DISCOVERING);
                    let info =
                        SmInfo { guid, activity: 77, priority: 9, state, ..SmInfo::default() };
                    (reply, was_asked) = (reply.carrying(&info), true);
                } else if header.is(Method::Trap) && notice.trap == Notice::LINK_STATE_CHANGE {
                    assert_eq!(reply.header().method, Method::TrapRepress);
                    println!("trap 128 about {} from {}", notice.lid().unwrap(), request.from.lid);
                    was_told = true;
                }
                client.engine.reply(request.from, reply);
            }
            Some(Event::Completed(completion)) => assert!(discovery.take(completion).is_none()),
            None => {}
        }
        if let Some(subnet) = discovery.advance(&mut client.engine).unwrap() {
            if was_asked && was_told {
                return println!(
                    "switches {}",
                    subnet.fabric.nodes.iter().filter(|n| n.is_switch()).count()
                );
            }
            discovery = Discovery::start(&mut client.engine, Detail::Topology);
        }
    }
    panic!("asked: {was_asked}, told: {was_told}");
}

#[test]
fn sminfo_and_a_trap_are_answered_during_discovery() {
    if env::var_os(ON_THE_FABRIC).is_some() {
        return answer_while_discovering();
    }
    let sim = need!(Ibsim::start(&fat_tree(2, 8, "4xHDR")));
    sim.route();
    let switches = sim.run("ibswitches").success().stdout;
    let leaf = switches.lines().find(|line| line.contains(r#""L1""#)).unwrap();
    let lid = leaf.split(" lid ").nth(1).unwrap().split(' ').next().unwrap();

    let mut program = this_test_on(&sim, "").stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(program.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert!(lines.any(|line| line == "ready"));
    for arguments in [&[][..], &["-D", "0,1,1"]] {
        let mut sminfo = sim.command("sminfo");
        let said = Ran::of(sminfo.env("SIM_HOST", "H1").args(["-t", "5000"]).args(arguments));
        let expected = "sm guid 0xfeed, activity count 77 priority 9 state 1 SMINFO_DISCOVER";
        assert!(said.stdout.contains(expected), "{said:?}");
    }
    sim.say(r#"Unlink "L1"[2]"#);

    let said = Vec::from_iter(lines);
    assert!(program.wait().unwrap().success(), "{said:?}");
    assert!(said.contains(&format!("trap 128 about {lid} from {lid}")), "{said:?}");
    assert!(said.contains(&format!("switches {}", switches.lines().count())), "{said:?}");
}

//! Sets, and what the simulator makes of them.

use std::time::Duration;

use mad::wire::{ForwardingBlock, LinkBits, PortInfo, Status, VendorPortInfo};
use mad::{Client, DrPath, Failure};
use model::LinkSpeed::*;
use model::{Lid, PhysicalState, PortNum, PortState};
use sim::Subnet;

use crate::{client, managed};

const LEAF1: &[u8] = &[1];

fn set(
    client: &mut Client,
    port: u8,
    change: impl Fn(PortInfo) -> PortInfo,
) -> Result<(), Failure> {
    let leaf = DrPath::new(LEAF1).unwrap();
    let [owner, info] =
        [0, port].map(|n| client.ask_one(PortInfo::get(leaf, PortNum(n))).unwrap().unwrap());
    client.ask_one(change(info.unchanged()).set(leaf, PortNum(port), &owner)).unwrap().map(drop)
}

fn to_state(state: PhysicalState) -> impl Fn(PortInfo) -> PortInfo {
    move |info| PortInfo { physical_state: state as u8, ..info }
}

fn rate_once_settled(client: &mut Client<Subnet>, port: &str) -> Option<String> {
    client.transport.pass(Duration::from_secs(10));
    client.transport[port].rate().map(|rate| rate.to_string())
}

#[test]
fn new_masks_take_effect_when_the_link_retrains() {
    let mut client = client(managed());
    let edr = LinkBits::EXTENDED.bits(Fdr | Edr);
    set(&mut client, 5, |info| PortInfo { extended_enabled: edr, ..info }).unwrap();
    assert_eq!(rate_once_settled(&mut client, "spine1:1").unwrap(), "4xHDR");

    set(&mut client, 5, to_state(PhysicalState::Polling)).unwrap();
    assert_eq!(client.transport["spine1:1"].state, PortState::Down);
    assert_eq!(rate_once_settled(&mut client, "spine1:1").unwrap(), "4xEDR");
    assert_eq!(client.transport["spine1:1"].state, PortState::Active);

    let none = PortInfo::NO_EXTENDED_SPEEDS;
    let retrain = to_state(PhysicalState::Polling);
    set(&mut client, 5, |info| PortInfo { extended_enabled: none, ..retrain(info) }).unwrap();
    assert_eq!(rate_once_settled(&mut client, "spine1:1").unwrap(), "4xFDR10");

    let leaf = DrPath::new(LEAF1).unwrap();
    let vendor = client.ask_one(VendorPortInfo::get(leaf, PortNum(5))).unwrap().unwrap();
    client.ask_one(vendor.set_fdr10(leaf, PortNum(5), false)).unwrap().unwrap();
    set(&mut client, 5, retrain).unwrap();
    assert_eq!(rate_once_settled(&mut client, "spine1:1").unwrap(), "4xQDR");
}

#[test]
fn a_mask_that_the_port_does_not_support_is_refused() {
    let ndr = LinkBits::EXTENDED.bits(Ndr);
    let refused = set(&mut client(managed()), 5, |info| PortInfo { extended_enabled: ndr, ..info });
    assert_eq!(refused, Err(Failure::Refused(Status::INVALID_VALUE)));
}

#[test]
fn disabling_the_way_in_loses_the_reply() {
    let mut client = client(managed());
    assert_eq!(set(&mut client, 1, to_state(PhysicalState::Disabled)), Err(Failure::Unconfirmed));
    assert_eq!(rate_once_settled(&mut client, "node01"), None);
}

#[test]
fn routes_go_round_a_disabled_link_while_a_manager_runs() {
    let exits = |client: &mut Client| {
        let block =
            ForwardingBlock::get(DrPath::new(LEAF1).unwrap(), ForwardingBlock::number_for(Lid(2)));
        let block = client.ask_one(block).unwrap().unwrap();
        [2, 5, 6, 60].map(|lid| block.port_for(Lid(lid)).map(|port| port.0))
    };
    let mut client = client(managed());
    assert_eq!(exits(&mut client), [Some(2), Some(6), Some(5), None]);
    set(&mut client, 6, to_state(PhysicalState::Disabled)).unwrap();
    assert_eq!(exits(&mut client), [Some(2), Some(5), Some(5), None]);

    client.transport.stop_managers();
    set(&mut client, 6, to_state(PhysicalState::Polling)).unwrap();
    assert!(rate_once_settled(&mut client, "leaf1:6").is_some());
    assert_eq!(client.transport["leaf1:6"].state, PortState::Initialize);
}

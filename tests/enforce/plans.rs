//! What is changed and what is refused, over the simulator.

use fabric::change::{Action, ApplyOptions, Hazard, LinkError, Obstacle, Outcome, Plan};
use mad::{Client, MKey, Settings};
use model::LinkSpeed::*;
use model::LinkWidth::*;
use model::fabric::{Force, LinkPolicy, Matching, PortId};
use model::{Fabric, PortState};
use sim::{Subnet, up_to};

use crate::{Notes, Outcomes, discover, forced, managed, truth, up_to_edr};

pub fn tree() -> Subnet {
    Subnet::fat_tree(2, 2, 4)
}

fn port(fabric: &Fabric, name: &str) -> PortId {
    fabric.select_port(name, Matching::Strict).unwrap()
}

pub fn obstacles(plan: &Plan) -> Vec<Obstacle> {
    plan.left_out.iter().map(|(_, obstacle)| *obstacle).collect()
}

pub fn rate(client: &Client<Subnet>, port: &str) -> String {
    client.transport[port].rate().map_or("down".into(), |rate| rate.to_string())
}

pub fn on_port(
    notes: &mut Notes,
    client: &mut Client,
    name: &str,
    action: Action,
    options: ApplyOptions,
) -> Plan {
    notes.carry_out(client, options, |fabric| {
        Plan::for_port(fabric, port(fabric, name), action, options)
    })
}

#[test]
fn links_at_an_unenabled_rate_are_clean_afterwards() {
    // The masks are put right and no link drops; or the masks stand and the links follow them.
    for (policy, action, rates) in [
        (LinkPolicy::default(), Action::WriteMasks, ["4xHDR", "4xHDR"]),
        (LinkPolicy::LEAVE_ALONE, Action::Retrain, ["4xEDR", "2xHDR"]),
    ] {
        let mut subnet = tree();
        subnet["leaf2:6"].enabled.speeds -= Hdr;
        subnet["node07"].enabled.widths -= X4;
        let (mut client, mut notes) = (managed(subnet), Notes::default());
        let unenabled = |client: &mut Client| {
            let findings = checks::fabric::judge(&discover(client)).findings;
            findings.iter().filter(|finding| finding.id.ends_with("-unenabled")).count()
        };
        assert_eq!(unenabled(&mut client), 2);
        let plan = notes.enforce(&mut client, policy, ApplyOptions::default());
        notes.all_went_well();
        assert_eq!(Vec::from_iter(plan.changes().map(|change| change.action)), [action; 2]);
        assert_eq!(
            (unenabled(&mut client), ["leaf2:6", "node07"].map(|p| rate(&client, p))),
            (0, rates.map(String::from))
        );
        assert!(notes.enforce(&mut client, policy, ApplyOptions::default()).batches.is_empty());
    }
}

#[test]
fn a_link_that_its_cable_holds_down_is_not_dropped_for_nothing() {
    let mut subnet = tree();
    subnet["node02"].cable_carries = "1xHDR".parse().ok();
    subnet.retrain(subnet.port("node02"));
    let plan = Notes::default().enforce(
        &mut managed(subnet),
        LinkPolicy::default(),
        ApplyOptions::default(),
    );
    assert!(plan.batches.is_empty() && plan.left_out.is_empty());
}

#[test]
fn no_batch_separates_switches_or_exceeds_its_size() {
    for batch in [1, 3, 64] {
        let (mut client, options) =
            (managed(Subnet::fat_tree(4, 3, 2)), ApplyOptions { batch, ..ApplyOptions::default() });
        let (before, fabric) = (client.transport.clone(), discover(&mut client));
        let mut notes = Notes::default();
        let plan = notes.enforce(&mut client, up_to_edr(), options);
        notes.all_went_well();
        assert_eq!(
            (plan.changes().count(), obstacles(&plan)),
            (19, vec![Obstacle::Hazard(Hazard::OwnLink)])
        );
        assert_eq!(rate(&client, "node01"), "4xHDR");
        for links in &plan.batches {
            let mut subnet = before.clone();
            for name in links.iter().map(|change| fabric.port_name(change.near.port)) {
                subnet.unplug(subnet.port(&name));
            }
            let seen = discover(&mut crate::client(subnet));
            assert_eq!(seen.nodes.iter().filter(|node| node.is_switch()).count(), 7);
            assert!(links.len() <= batch);
        }
    }
}

#[test]
fn the_only_way_is_taken_down_only_by_force() {
    let (mut client, mut notes) = (managed(Subnet::fat_tree(2, 1, 2)), Notes::default());
    let refused = obstacles(&notes.enforce(&mut client, up_to_edr(), ApplyOptions::default()));
    assert_eq!(
        refused,
        [Hazard::OwnLink, Hazard::Separates, Hazard::Separates].map(Obstacle::Hazard)
    );
    assert_eq!(
        ["node01", "spine1:2", "node04"].map(|p| rate(&client, p)),
        ["4xHDR", "4xHDR", "4xEDR"]
    );
    notes.enforce(&mut client, up_to_edr(), forced());
    notes.all_went_well();
    assert_eq!(["node01", "spine1:1", "spine1:2"].map(|p| rate(&client, p)), ["4xEDR"; 3]);
}

#[test]
fn ends_are_never_left_with_nothing_in_common() {
    let only =
        |speed_ext| LinkPolicy { speed_ext: Force::Only(speed_ext), ..LinkPolicy::LEAVE_ALONE };
    let wide = LinkPolicy { width: Force::Only(X12.into()), ..LinkPolicy::LEAVE_ALONE };
    for policy in [only(Ndr.into()), wide] {
        let plan = Notes::default().enforce(&mut managed(tree()), policy, forced());
        assert_eq!(
            (plan.changes().count(), obstacles(&plan)),
            (0, vec![Obstacle::NothingInCommon; 12])
        );
    }
    let mut subnet = tree();
    (subnet["node02"].enabled.widths, subnet["leaf1:2"].enabled.widths) = (X1.into(), X4.into());
    let plan =
        on_port(&mut Notes::default(), &mut managed(subnet), "leaf1:2", Action::Retrain, forced());
    assert_eq!(obstacles(&plan), [Obstacle::NothingInCommon]);
}

#[test]
fn it_stops_at_the_first_link_that_stays_down_and_undo_brings_that_back() {
    let mut subnet = tree();
    for host in ["node02", "node03", "node04"] {
        subnet[host].cable_carries = "1xHDR".parse().ok();
        subnet.retrain(subnet.port(host));
    }
    let (mut client, mut notes) = (managed(subnet), Notes::default());
    let before = truth(&client.transport);
    let policy = LinkPolicy { width: Force::Only(X4.into()), ..LinkPolicy::LEAVE_ALONE };
    notes.enforce(&mut client, policy, ApplyOptions { batch: 1, ..ApplyOptions::default() });
    assert_eq!(notes.outcomes.last(), Some(&Outcome::Failed(LinkError::StayedDown)));
    assert_eq!(
        ["node02", "node03", "node04"].map(|p| rate(&client, p)),
        ["down", "1xHDR", "1xHDR"]
    );
    assert!(notes.journal.entries().all(|entry| !entry.name.starts_with("node03")));

    notes.undo(&mut client, ApplyOptions::default());
    assert_eq!((truth(&client.transport), notes.journal.is_empty()), (before, true));
}

#[test]
fn a_host_that_is_gone_stays_in_the_journal_and_holds_up_no_other() {
    let (mut client, mut notes) = (managed(tree()), Notes::default());
    let before = truth(&client.transport);
    notes.enforce(&mut client, up_to_edr(), ApplyOptions::default());
    client.transport.unplug(client.transport.port("node02"));
    notes.undo(&mut client, ApplyOptions::default());
    let left = Vec::from_iter(notes.journal.entries().map(|entry| entry.name.as_str()));
    assert_eq!(left, ["node02 mlx5_0:1", "leaf1:2"]);

    client.transport.join("node02", "leaf1:2");
    notes.undo(&mut client, ApplyOptions::default());
    assert_eq!((truth(&client.transport), notes.journal.is_empty()), (before, true));
}

#[test]
fn without_a_manager_masks_are_written_and_no_link_drops() {
    let (mut client, mut notes) = (managed(tree()), Notes::default());
    client.transport.stop_managers();
    let before = truth(&client.transport);
    notes.enforce(&mut client, up_to_edr(), ApplyOptions::default());
    assert_eq!(notes.outcomes, [Outcome::NotRetrained; 11]);
    assert_eq!(client.transport["node05"].state, PortState::Active);
    assert!(!client.transport["node05"].enabled.speeds.contains(Hdr));
    notes.undo(&mut client, ApplyOptions::default());
    assert_eq!(truth(&client.transport), before);
}

#[test]
fn a_cable_that_was_moved_after_the_plan_is_not_written_to() {
    let (mut client, mut notes) = (managed(tree()), Notes::default());
    let (fabric, options) = (discover(&mut client), ApplyOptions::default());
    let plan = Plan::enforce(
        &fabric,
        &up_to_edr(),
        |link| link.near.id == port(&fabric, "node02:1"),
        options,
    );
    client.transport.join("node03", "leaf1:2");
    let before = truth(&client.transport);
    let progress = &mut Outcomes(&mut notes.outcomes);
    fabric::change::apply(&mut client, &fabric, &plan, options, &mut notes.journal, progress)
        .unwrap();
    assert_eq!(
        (notes.outcomes, truth(&client.transport)),
        (vec![Outcome::Failed(LinkError::Changed)], before)
    );
    assert!(notes.journal.is_empty());
}

#[test]
fn keys_and_lids_stay_as_they_are_and_no_key_enters_the_journal() {
    const KEY: u64 = 0x1234_5678_9abc_def0;
    let mut subnet = tree();
    subnet.start_manager();
    subnet.node_ids().for_each(|node| subnet[node].m_key = Some(MKey::new(KEY)));
    let settings = |subnet: &Subnet| {
        Vec::from_iter(
            subnet.ports().map(|id| (subnet[id.node].m_key, subnet[id].lid, subnet[id].sm_lid)),
        )
    };
    let before = settings(&subnet);
    let mut client = Client::new(subnet, Settings { m_key: MKey::new(KEY), ..Settings::default() });
    let mut notes = Notes::default();
    notes.enforce(&mut client, up_to_edr(), forced());
    notes.all_went_well();
    assert_eq!(settings(&client.transport), before);
    let journal = serde_json::to_string(&notes.journal).unwrap();
    assert!(!journal.contains(&format!("{KEY:x}")) && !journal.contains(&KEY.to_string()));
}

#[test]
fn fdr10_is_foreseen_and_xdr_is_left_alone() {
    let mut subnet = tree();
    for (ends, masks) in
        [(["node02", "leaf1:2"], up_to("4xHDR")), (["node03", "leaf1:3"], up_to("4xXDR"))]
    {
        for end in ends {
            (subnet[end].supported, subnet[end].enabled) = (masks, masks);
        }
        subnet.retrain(subnet.port(ends[0]));
    }
    let (mut client, mut notes) = (managed(subnet), Notes::default());
    let policy =
        LinkPolicy { speed_ext: Force::Only(Default::default()), ..LinkPolicy::LEAVE_ALONE };
    let plan = notes.enforce(&mut client, policy, forced());
    notes.all_went_well();
    assert_eq!(obstacles(&plan), [Obstacle::Xdr]);
    assert_eq!(["node02", "node03"].map(|p| rate(&client, p)), ["4xFDR10", "4xXDR"]);
}

#[test]
fn only_a_switch_end_is_disabled_and_enable_or_undo_brings_it_back() {
    let (mut client, mut notes, options) =
        (managed(tree()), Notes::default(), ApplyOptions::default());
    for by_undo in [false, true] {
        on_port(&mut notes, &mut client, "node06:1", Action::Disable, options);
        assert_eq!(rate(&client, "node06"), "down");
        assert_eq!(Vec::from_iter(notes.journal.entries().map(|e| e.name.as_str())), ["leaf2:2"]);
        let retrain = on_port(&mut notes, &mut client, "leaf2:2", Action::Retrain, options);
        assert_eq!(obstacles(&retrain), [Obstacle::Disabled]);
        match by_undo {
            true => _ = notes.undo(&mut client, options),
            false => drop(on_port(&mut notes, &mut client, "leaf2:2", Action::Enable, options)),
        }
        notes.all_went_well();
        assert_eq!(
            (client.transport["node06"].state, notes.journal.is_empty()),
            (PortState::Active, true)
        );
    }
}

#[test]
fn the_only_link_between_switches_is_disabled_on_this_side_of_it() {
    let (mut client, mut notes) = (managed(Subnet::fat_tree(2, 1, 2)), Notes::default());
    on_port(&mut notes, &mut client, "leaf2:3", Action::Disable, forced());
    notes.all_went_well();
    assert_eq!(rate(&client, "leaf2:3"), "down");
    notes.undo(&mut client, ApplyOptions::default());
    assert_eq!(rate(&client, "leaf2:3"), "4xHDR");
}

#[test]
fn a_cable_between_two_adapters_is_never_disabled() {
    let mut subnet = Subnet::default();
    let [one, other] = ["one", "other"].map(|name| subnet.add_host(name));
    subnet.cable(one, other);
    let plan =
        on_port(&mut Notes::default(), &mut managed(subnet), "other:1", Action::Disable, forced());
    assert_eq!(obstacles(&plan), [Obstacle::NoSwitchEnd]);
}

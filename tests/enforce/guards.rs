//! What keeps a change from reaching the wrong port, or from being lost; over the simulator.

use std::cell::Cell;
use std::time::Duration;

use fabric::change::{
    Action, ApplyOptions, Ending, Hazard, Journal, LinkChange, LinkError, Obstacle, Outcome, Plan,
    Progress,
};
use mad::wire::{Attribute, SmInfo};
use mad::{Client, MKey, Mad, Settings, Transport};
use model::LinkSpeed::*;
use model::LinkWidth::*;
use model::fabric::{Masks, PortId};
use sim::{Subnet, up_to};

use crate::plans::{obstacles, on_port, rate, tree};
use crate::watched::{Watched, Watcher, is_set};
use crate::{Notes, client, discover, forced, managed, truth, up_to_edr};

#[test]
fn the_master_subnet_manager_s_link_goes_down_only_by_force() {
    let mut subnet = tree();
    subnet.start_manager();
    subnet["node01"].manager = Some(SmInfo::STANDBY);
    subnet["node05"].manager = Some(SmInfo::MASTER);
    subnet["node06"].manager = Some(SmInfo::STANDBY);
    let (mut client, mut notes, options) = (client(subnet), Notes::default(), Default::default());
    for (port, action) in [("node05", Action::Disable), ("leaf2:1", Action::Retrain)] {
        let plan = on_port(&mut notes, &mut client, port, action, options);
        assert_eq!(obstacles(&plan), [Obstacle::Hazard(Hazard::ManagerLink)]);
    }
    on_port(&mut notes, &mut client, "node06", Action::Disable, options);
    assert_eq!(["node05", "node06"].map(|port| rate(&client, port)), ["4xHDR", "down"]);
    on_port(&mut notes, &mut client, "node05", Action::Disable, forced());
    assert_eq!(rate(&client, "node05"), "down");
}

#[test]
fn undo_disables_the_host_that_came_up_but_not_another() {
    for is_recabled in [false, true] {
        let mut subnet = tree();
        subnet.set_disabled(subnet.port("leaf2:2"), true);
        let (mut client, mut notes, options) =
            (managed(subnet), Notes::default(), Default::default());
        on_port(&mut notes, &mut client, "leaf2:2", Action::Enable, options);
        notes.enforce(&mut client, up_to_edr(), options);
        if is_recabled {
            client.transport.join("node07", "leaf2:2");
            notes.undo(&mut client, options);
            assert_eq!(rate(&client, "node07"), "4xEDR");
            let plan = Plan::undo(&discover(&mut client), &notes.journal, options);
            assert_eq!(obstacles(&plan), [Obstacle::PeerChanged]);
        }
        notes.undo(&mut client, ApplyOptions { force: is_recabled, ..options });
        let port = &client.transport["leaf2:2"];
        assert_eq!((port.is_disabled(), port.enabled), (true, tree()["leaf2:2"].enabled));
        assert!(is_recabled || notes.journal.is_empty(), "{:?}", notes.journal);
    }
}

/// A manager that read a port before the first Set, is busy for a while, and then writes it back.
struct Sweep {
    port: PortId,
    lasts: Duration,
    stale: Option<(Duration, Masks)>,
    is_over: bool,
    activity: u32,
}

impl Watcher for Sweep {
    fn sending(&mut self, subnet: &mut Subnet, mad: &Mad) {
        match self.stale {
            None if is_set(mad) => {
                self.stale = Some((subnet.now() + self.lasts, subnet[self.port].enabled));
            }
            Some((end, masks)) if !self.is_over && subnet.now() >= end => {
                (subnet[self.port].enabled, self.is_over) = (masks, true);
            }
            _ => {}
        }
    }

    fn received(&mut self, _: &Subnet, mad: &mut Mad) {
        if mad.header().attribute == SmInfo::ID {
            self.activity += if self.is_over { 1 } else { 100 };
            SmInfo { activity: self.activity, ..mad.attribute() }.emit(mad.data_mut());
        }
    }
}

fn sweeping(subnet: Subnet, seconds: u64) -> Client<Watched<Sweep>> {
    let (port, lasts) = (subnet.port("node02"), Duration::from_secs(seconds));
    client(Watched {
        subnet,
        watcher: Sweep { port, lasts, stale: None, is_over: false, activity: 0 },
    })
}

#[test]
fn undo_writes_again_what_a_sweep_took_back() {
    for (seconds, ending) in [(50, Ending::Verified), (5000, Ending::NotQuiet)] {
        let (mut first, mut notes, options) =
            (managed(tree()), Notes::default(), Default::default());
        let before = truth(&first.transport);
        notes.enforce(&mut first, up_to_edr(), options);
        let mut client = sweeping(first.transport, seconds);
        assert_eq!(notes.undo(&mut client, options), ending);
        assert_eq!(client.transport.watcher.is_over, ending == Ending::Verified);
        assert_eq!(notes.journal.is_empty(), ending == Ending::Verified);
        assert_eq!(truth(&client.transport.subnet), before);
    }
}

#[test]
fn enforce_reports_what_a_sweep_took_back() {
    let (mut client, mut notes) = (sweeping(managed(tree()).transport, 50), Notes::default());
    notes.enforce(&mut client, up_to_edr(), ApplyOptions::default());
    let failed = notes.outcomes.iter().filter(|outcome| !matches!(outcome, Outcome::Done(_)));
    assert_eq!(Vec::from_iter(failed), [&Outcome::Failed(LinkError::Overwritten)]);
}

#[test]
fn an_interruption_finishes_its_batch_and_keeps_only_that_in_the_journal() {
    struct AfterOne(Cell<usize>);
    impl Progress for AfterOne {
        fn finished(&mut self, _: &LinkChange, _: Outcome) {
            self.0.set(self.0.get() + 1);
        }
        fn is_interrupted(&self) -> bool {
            self.0.get() > 0
        }
    }
    let (mut client, mut journal, options) =
        (managed(tree()), Journal::default(), Default::default());
    let (fabric, mut progress) = (discover(&mut client), AfterOne(0.into()));
    let plan = Plan::enforce(&fabric, &up_to_edr(), |_| true, options);
    let ending =
        fabric::change::apply(&mut client, &fabric, &plan, options, &mut journal, &mut progress);
    assert_eq!((ending.unwrap(), progress.0.get()), (Ending::Interrupted, 4));
    let rates = truth(&client.transport).into_iter().filter_map(|(_, _, rate)| rate);
    assert_eq!((rates.filter(|rate| rate.speed == Edr).count(), journal.entries().len()), (8, 8));
}

#[test]
fn the_first_set_that_lacks_the_m_key_is_the_last() {
    struct Sets(usize);
    impl Watcher for Sets {
        fn sending(&mut self, _: &mut Subnet, mad: &Mad) {
            self.0 += usize::from(is_set(mad));
        }
    }
    for (protection, given) in [(0, 0), (1, 0), (0, 8), (1, 8), (1, 7)] {
        let mut subnet = managed(tree()).transport;
        for node in subnet.node_ids() {
            (subnet[node].m_key, subnet[node].m_key_protection) = (Some(MKey::new(7)), protection);
        }
        let settings = Settings { m_key: MKey::new(given), ..Settings::default() };
        let mut client = Client::new(Watched { subnet, watcher: Sets(0) }, settings);
        let mut notes = Notes::default();
        notes.enforce(&mut client, up_to_edr(), ApplyOptions::default());
        if given == 7 {
            notes.all_went_well();
        } else {
            assert_eq!(notes.outcomes, [Outcome::Failed(LinkError::MKey)]);
            assert_eq!((client.transport.watcher.0, notes.journal.is_empty()), (1, true));
        }
    }
    assert!(LinkError::MKey.to_string().contains("--m-key"));
}

#[test]
fn a_force_link_width_with_the_2x_bit_passes_over_ports_without_2x() {
    let old = Masks { widths: X1 | X4, ..up_to("4xEDR") };
    for (value, new_port, old_port) in [(18, X2 | X4, X1 | X4), (2, X4.into(), X4.into())] {
        let mut subnet = tree();
        (subnet["node02"].supported, subnet["node02"].enabled) = (old, old);
        subnet.retrain(subnet.port("node02"));
        let mut client = managed(subnet);
        let conf = format!("force_link_width {value}\n");
        let policy = import::fabric::opensm_conf::read(conf.as_bytes()).unwrap().links;
        Notes::default().enforce(&mut client, policy, ApplyOptions::default());
        let widths = ["leaf1:2", "node02"].map(|port| client.transport[port].enabled.widths);
        assert_eq!(widths, [new_port, old_port], "{value}");
    }
}

//! A kill at any step, and a subnet that loses MADs.

use std::io;
use std::time::Duration;

use fabric::change::{ApplyOptions, Journal, JournalStore, Plan};
use mad::Mad;
use model::LinkSpeed::*;
use model::LinkWidth::*;
use model::fabric::{Force, LinkPolicy};
use sim::{Faults, Faulty, Recorded, Subnet};

use crate::watched::{Watched, Watcher, is_set};
use crate::{Notes, client, discover, forced, truth};

/// Kills right after so many Sets, since only a Set changes what a crash leaves behind. It also sees
/// that every cable's ends have something in common after each.
struct Killer {
    sets_left: usize,
}

impl Watcher for Killer {
    fn sent(&mut self, subnet: &mut Subnet, mad: &Mad) -> io::Result<()> {
        if is_set(mad) {
            for port in subnet.ports().map(|id| &subnet[id]) {
                let Some(peer) = port.peer().map(|peer| subnet[peer].enabled) else {
                    continue;
                };
                assert!(!port.enabled.widths.is_disjoint(peer.widths));
                assert!(!(port.enabled.speeds & peer.speeds).is_disjoint(Sdr | Ddr | Qdr));
            }
            self.sets_left -= 1;
        }
        if self.sets_left == 0 { Err(io::Error::other("killed")) } else { Ok(()) }
    }
}

/// With a link whose old and new masks have nothing in common, and one limited only at its far end.
fn uneven() -> Subnet {
    let mut subnet = Subnet::fat_tree(2, 2, 2);
    for end in ["node02", "leaf1:2"] {
        (subnet[end].enabled.widths, subnet[end].enabled.speeds) = (X1.into(), Ddr.into());
    }
    subnet["node03"].enabled.speeds = Sdr | Ddr | Qdr | Fdr;
    for end in ["node04", "leaf2:2"] {
        subnet[end].enabled.speeds |= Fdr10;
    }
    for host in ["node02", "node03"] {
        subnet.retrain(subnet.port(host));
    }
    subnet.start_manager();
    subnet
}

fn policy() -> LinkPolicy {
    LinkPolicy {
        width: Force::Only(X4.into()),
        speed: Force::Only(Sdr | Qdr),
        speed_ext: Force::Only(Fdr | Edr),
        fdr10: Force::Only(Default::default()),
        ..LinkPolicy::default()
    }
}

/// Gives the subnet, and whether `job` was killed.
fn killed_after<T, E>(
    subnet: Subnet,
    sets: usize,
    job: impl FnOnce(&mut mad::Client, model::Fabric) -> Result<T, E>,
) -> (Subnet, bool) {
    let mut client = client(Watched { subnet, watcher: Killer { sets_left: sets } });
    let fabric = discover(&mut client);
    let was_killed = job(&mut client, fabric).is_err();
    (client.transport.into_subnet(), was_killed)
}

fn enforce_killed_after(sets: usize, options: ApplyOptions, notes: &mut Notes) -> (Subnet, bool) {
    killed_after(uneven(), sets, |client, fabric| {
        let plan = Plan::enforce(&fabric, &policy(), |_| true, options);
        fabric::change::apply(client, &fabric, &plan, options, &mut notes.journal, &mut ())
    })
}

fn is_restored(subnet: Subnet, notes: &mut Notes, options: ApplyOptions, step: usize) {
    let (subnet, _) = killed_after(subnet, usize::MAX, |client, _| {
        notes.undo(client, options);
        Ok::<_, ()>(())
    });
    assert_eq!(truth(&subnet), truth(&uneven()), "after a kill at Set {step}");
    assert!(notes.journal.is_empty(), "after a kill at Set {step}: {:?}", notes.journal);
}

#[test]
fn undo_restores_every_mask_and_rate_after_a_kill_at_any_step() {
    // At once, while links still train; and later, when this machine's own link is back too.
    for (options, pause) in [(ApplyOptions::default(), 0), (forced(), 10)] {
        for step in 1.. {
            let mut notes = Notes::default();
            let (mut subnet, was_killed) = enforce_killed_after(step, options, &mut notes);
            assert_ne!(truth(&subnet), truth(&uneven()));
            subnet.pass(Duration::from_secs(pause));
            is_restored(subnet, &mut notes, options, step);
            if !was_killed {
                assert!(step > 20, "{step}");
                break;
            }
        }
    }
}

#[test]
fn an_undo_that_is_killed_can_be_run_again() {
    let options = ApplyOptions::default();
    for step in 1.. {
        let mut notes = Notes::default();
        let (subnet, _) = enforce_killed_after(usize::MAX, options, &mut notes);
        let (subnet, was_killed) = killed_after(subnet, step, |client, fabric| {
            fabric::change::undo(client, fabric, options, &mut notes.journal, &mut ()).map(drop)
        });
        is_restored(subnet, &mut notes, options, step);
        if !was_killed {
            return assert!(step > 20, "{step}");
        }
    }
}

#[test]
fn nothing_is_written_unless_the_journal_was_saved() {
    struct FullDisk;
    impl JournalStore for FullDisk {
        fn load(&self) -> io::Result<Journal> {
            Ok(Journal::default())
        }
        fn save(&mut self, _: &Journal) -> io::Result<()> {
            Err(io::ErrorKind::StorageFull.into())
        }
    }
    let mut client = client(Recorded::new(uneven()));
    let (fabric, options) = (discover(&mut client), ApplyOptions::default());
    let plan = Plan::enforce(&fabric, &policy(), |_| true, options);
    fabric::change::apply(&mut client, &fabric, &plan, options, &mut FullDisk, &mut ())
        .unwrap_err();
    assert!(!client.transport.sent.iter().any(|(_, _, mad)| is_set(mad)));
}

#[test]
fn lost_and_repeated_mads_change_nothing_in_the_result() {
    for seed in 0..10 {
        let faults = Faults {
            seed,
            lost_requests: 0.04,
            lost_replies: 0.04,
            busy: 0.03,
            duplicated: 0.1,
            ..Faults::default()
        };
        let (mut client, mut notes) = (client(Faulty::new(uneven(), faults)), Notes::default());
        notes.enforce(&mut client, policy(), forced());
        notes.all_went_well();
        let rates = truth(&client.transport.inner).into_iter().filter_map(|(_, _, rate)| rate);
        assert!(rates.map(|rate| rate.to_string()).all(|rate| rate == "4xEDR"));
        notes.undo(&mut client, forced());
        assert_eq!(truth(&client.transport.inner), truth(&uneven()));
    }
}

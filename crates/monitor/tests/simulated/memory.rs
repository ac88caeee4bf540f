//! Findings over a day, and across restarts.

use std::time::Duration;

use model::Counter::*;

use crate::{Rig, tree};

const HOUR: Duration = Duration::from_secs(3600);

fn standing(rig: &Rig) -> Vec<String> {
    let view = rig.0.view();
    let each = view.findings().iter().enumerate();
    each.map(|(place, it)| format!("{} {} {}", it.subject, it.summary, view.since(place))).collect()
}

#[test]
fn a_restart_changes_no_finding_and_no_since() {
    let folder = tempfile::tempdir().unwrap();
    let mut rig = Rig::in_folder(tree(), folder.path());
    rig.count("leaf1:2", SymbolErrors, 500);
    rig.count("leaf1:5", LinkDowned, 2);
    rig.at("leaf2:6", |subnet, port| subnet.unplug(port));
    for _ in 0..2 {
        rig.count("leaf1:3", XmitWait, 900_000_000);
        rig.sweep();
    }
    let before = standing(&rig);
    assert_eq!(
        rig.findings().iter().filter(|it| it.starts_with("warning")).count(),
        4,
        "{before:?}"
    );
    rig.count("leaf1:3", XmitWait, 900_000_000);
    assert_eq!(standing(&Rig::in_folder(rig.stop(), folder.path())), before);
}

#[test]
fn a_drop_each_few_hours_is_a_warning_for_a_day_but_a_host_may_restart() {
    let mut rig = Rig::new(tree(), Default::default());
    for expected in [&[][..], &[], &["warning link.flapping"]] {
        ["leaf1:5", "leaf1:2"].iter().for_each(|port| rig.count(port, LinkDowned, 1));
        rig.sweep();
        rig.sweep_after(3 * HOUR);
        assert_eq!(rig.findings(), expected);
    }
    assert_eq!(rig.0.view().findings()[0].subject, "leaf1:5 <-> spine1:1");
    rig.sweep_after(16 * HOUR);
    assert_eq!(rig.findings(), [""; 0]);
}

#[test]
fn a_burst_of_errors_is_still_a_warning_in_the_morning() {
    let mut rig = Rig::new(tree(), Default::default());
    rig.count("leaf1:5", SymbolErrors, 48_000);
    rig.sweep();
    let began = rig.0.view().since(0);
    rig.sweep_after(8 * HOUR);
    assert_eq!(
        (rig.findings(), rig.0.view().since(0)),
        (vec!["warning link.errors".into()], began)
    );
    rig.sweep_after(17 * HOUR);
    assert_eq!(rig.findings(), ["note link.errors"]);
}

#[test]
fn drops_while_no_daemon_ran_for_days_are_not_taken_for_flapping() {
    let folder = tempfile::tempdir().unwrap();
    let mut rig = Rig::in_folder(tree(), folder.path());
    rig.count("leaf1:5", LinkDowned, 4);
    rig.subnet().pass(72 * HOUR);
    assert_eq!(Rig::in_folder(rig.stop(), folder.path()).findings(), [""; 0]);
}

#[test]
fn what_a_link_counts_as_it_goes_down_is_no_fault_of_its_own() {
    let mut rig = Rig::new(tree(), Default::default());
    rig.at("leaf1:5", |subnet, port| subnet.unplug(port));
    rig.count("leaf1:5", SymbolErrors, 5000);
    for pause in [HOUR, HOUR] {
        rig.count("leaf1:5", XmitDiscards, 200);
        rig.sweep_after(pause);
    }
    rig.count("leaf1:5", XmitDiscards, 200);
    rig.subnet().join("leaf1:5", "spine1:1");
    rig.sweep();
    assert!(rig.findings().iter().all(|it| it.starts_with("note")), "{:?}", standing(&rig));
}

#[test]
fn discards_between_a_reading_and_the_links_return_are_excused_and_later_ones_are_not() {
    let mut rig = Rig::new(tree(), Default::default());
    rig.at("leaf1:5", |subnet, port| subnet.unplug(port));
    rig.sweep();
    rig.subnet().join("leaf1:5", "spine1:1");
    rig.sweep();
    for is_warned in [false, true] {
        rig.count("leaf1:5", XmitDiscards, 200);
        rig.sweep();
        let has_warning = rig.findings().contains(&"warning link.errors".into());
        assert_eq!(has_warning, is_warned, "{:?}", standing(&rig));
    }
}

#[test]
fn corrected_errors_that_climb_are_a_warning_until_they_fall() {
    let folder = tempfile::tempdir().unwrap();
    let mut subnet = tree();
    subnet.keep_correcting(subnet.port("leaf1:5"), 2_000.0);
    let mut rig = Rig::in_folder(subnet, folder.path());
    let mut after = |per_second, minutes| {
        rig.at("leaf1:5", |subnet, port| subnet.keep_correcting(port, per_second));
        (0..minutes).for_each(|_| rig.sweep_after(HOUR / 60));
        rig.findings().join(", ")
    };
    assert_eq!([after(2_000.0, 15), after(90_000.0, 1), after(6_000.0, 5)], [""; 3]);
    assert_eq!(after(90_000.0, 60), "warning cable.errors-climbing");
    let mut rig = Rig::in_folder(rig.stop(), folder.path());
    assert_eq!((rig.findings(), rig.sets()), (vec!["warning cable.errors-climbing".into()], 0));
    rig.at("leaf1:5", |subnet, port| subnet.keep_correcting(port, 2_000.0));
    rig.sweep_after(HOUR / 60);
    assert_eq!(rig.findings(), [""; 0]);
}

//! What a sweep sends, as the transport sees it.

use ibscope_monitor::Settings;
use mad::wire::{Class, ClassPortInfo, PortCounters, PortCountersExtended};
use model::Counter::*;

use crate::{Rig, tree};

const HOSTS: usize = 8;
const SWITCHES: usize = 4;
const PORTS: usize = 24;

fn with(change: impl FnOnce(&mut Settings)) -> Settings {
    let mut settings = Settings::default();
    change(&mut settings);
    settings
}

#[test]
fn a_quiet_switch_gives_its_errors_in_one_query_and_a_rise_is_still_seen_at_once() {
    let mut subnet = tree();
    subnet.count(subnet.port("leaf1:2"), LinkDowned, 3);
    let mut rig = Rig::new(subnet, Settings::default());
    rig.sweep();
    assert_eq!(rig.asked::<PortCountersExtended>(), PORTS);
    assert_eq!(rig.asked::<PortCounters>(), HOSTS + SWITCHES);
    assert_eq!((rig.asked::<ClassPortInfo>(), rig.walks()), (0, 0));

    rig.count("leaf2:5", XmitWait, 1);
    rig.sweep();
    assert_eq!(rig.asked::<PortCounters>(), HOSTS + SWITCHES + 6);
    assert_eq!(rig.total("leaf2:5", XmitWait), Some(1));
}

#[test]
fn a_port_that_goes_on_waiting_is_asked_alone_until_another_one_moves_the_sum() {
    let mut rig = Rig::new(tree(), Settings::default());
    rig.at("leaf2:5", |subnet, port| subnet.keep_counting(port, XmitWait, 1.0));
    rig.sweep();
    rig.sweep();
    assert_eq!(rig.asked::<PortCounters>(), HOSTS + SWITCHES + 1);
    assert_eq!(rig.total("leaf2:5", XmitWait), Some(60));

    for counter in [SymbolErrors, XmitWait] {
        rig.count("leaf2:1", counter, 3);
        rig.sweep();
        assert_eq!(rig.total("leaf2:1", counter), Some(3));
        rig.sweep();
    }
    assert_eq!(rig.total("leaf2:5", XmitWait), Some(180));
}

#[test]
fn a_sum_that_is_stuck_hides_nothing() {
    let mut subnet = tree();
    for port in ["leaf1:1", "leaf1:2"] {
        subnet.count(subnet.port(port), XmitWait, 3_000_000_000);
    }
    let mut rig = Rig::new(subnet, Settings::default());
    rig.sweep();
    rig.count("leaf1:3", XmitWait, 2_000_000_000);
    rig.sweep();
    assert_eq!(rig.findings(), ["warning link.congested"]);
}

#[test]
fn a_rise_that_a_clear_hides_in_the_sum_is_found_within_64_sweeps() {
    let mut rig = Rig::new(tree(), Settings::default());
    rig.count("leaf1:1", RcvErrors, 5);
    rig.sweep();
    rig.at("leaf1:1", |subnet, port| subnet.clear(port, RcvErrors.into()));
    rig.count("leaf1:2", RcvErrors, 5);
    (0..64).for_each(|_| rig.sweep());
    assert_eq!([1, 2].map(|n| rig.total(&format!("leaf1:{n}"), RcvErrors)), [Some(5); 2]);
}

#[test]
fn wide_error_counters_take_one_query_a_port() {
    let mut subnet = tree();
    subnet.node_ids().for_each(|node| subnet[node].counters.has_extended_errors = true);
    let mut rig = Rig::new(subnet, Settings::default());
    rig.count("node03", SymbolErrors, 1 << 40);
    rig.sweep();
    assert_eq!((rig.asked::<PortCountersExtended>(), rig.asked::<PortCounters>()), (PORTS, 0));
    assert_eq!(rig.total("node03", SymbolErrors), Some(1 << 40));
}

#[test]
fn without_class_port_info_only_narrow_counters_are_read() {
    let rig = Rig::new(tree(), with(|it| it.perfmgr.query_cpi = false));
    assert_eq!((rig.asked::<ClassPortInfo>(), rig.asked::<PortCountersExtended>()), (0, 0));
    assert_eq!(rig.asked::<PortCounters>(), PORTS);
}

#[test]
fn ignored_adapters_get_no_performance_mad_and_their_switch_ports_are_watched() {
    let to_adapters = |rig: &mut Rig| {
        let subnet = rig.subnet().clone();
        let adapters = subnet.ports().filter(|port| !subnet[port.node].is_switch());
        let lids = Vec::from_iter(adapters.map(|port| subnet[port].lid));
        let sent = rig.0.source.client.transport.sent.iter();
        let performance = sent.filter(|(.., mad)| mad.header().class == Class::Performance);
        performance.filter(|(_, to, _)| lids.contains(&to.lid)).count()
    };
    assert_eq!(to_adapters(&mut Rig::new(tree(), Settings::default())), 3 * HOSTS);

    let mut rig = Rig::new(tree(), with(|it| (it.perfmgr.ignore_cas, it.clear) = (true, true)));
    assert_eq!(to_adapters(&mut rig), 0);
    rig.count("node02", SymbolErrors, 60_000);
    rig.count("leaf1:2", SymbolErrors, 60_000);
    rig.at("node03", |subnet, port| subnet.unplug(port));
    for _ in 0..3 {
        rig.sweep();
        assert_eq!(to_adapters(&mut rig), 0);
    }
    assert_eq!(rig.total("leaf1:2", SymbolErrors), Some(60_000));
    assert_eq!(rig.total("node02", SymbolErrors), None);
}

#[test]
fn nothing_is_cleared_unless_asked_and_a_finding_says_what_that_would_do() {
    let mut rig = Rig::new(tree(), Settings::default());
    rig.count("leaf1:2", Vl15Dropped, 70_000);
    rig.sweep();
    assert_eq!(rig.sets(), 0);
    let (port, view) = (rig.key("leaf1:2"), rig.0.view());
    assert_eq!(view.port_totals(port).unwrap().totals.saturated(), Vl15Dropped);
    assert_eq!(rig.findings(), ["note counter.saturated"]);
    assert!(view.findings()[0].fix.contains("With --clear"));
}

#[test]
fn only_the_counter_that_nears_its_maximum_is_cleared() {
    let mut rig = Rig::new(tree(), with(|it| it.clear = true));
    rig.count("leaf1:2", LinkDowned, 7);
    for (events, sets) in [(49_151, 0), (1, 1), (50_000, 1), (10, 0)] {
        rig.count("leaf1:2", SymbolErrors, events);
        rig.sweep();
        assert_eq!(rig.sets(), sets);
    }
    let (port, view) = (rig.key("leaf1:2"), rig.0.view());
    let port_totals = view.port_totals(port).unwrap();
    assert_eq!([SymbolErrors, LinkDowned].map(|c| port_totals.shown.get(c)), [Some(10), Some(7)]);
    assert_eq!(
        [SymbolErrors, LinkDowned].map(|c| port_totals.totals.get(c)),
        [Some(99_162), Some(7)]
    );
    assert!(port_totals.totals.saturated().is_empty());
}

#[test]
fn an_agent_that_redirects_is_read_and_cleared_where_it_says() {
    for (follows, total) in [(true, Some(100_000)), (false, None)] {
        let mut subnet = tree();
        let node = subnet.node("node02");
        subnet[node].redirects_to = Some(7);
        let mut rig =
            Rig::new(subnet, with(|it| (it.clear, it.mad.follow_redirections) = (true, follows)));
        for _ in 0..2 {
            rig.count("node02", RcvErrors, 50_000);
            rig.sweep();
        }
        assert_eq!(rig.total("node02", RcvErrors), total);
    }
}

//! Each rule on a small subnet with one fault, and the healthy subnets that resemble it.

use ibscope_checks::fabric::{Review, is_quiet, judge, rules};
use ibscope_checks::{Expectations, Finding, Report, Severity};
use itertools::Itertools;
use model::Counter::{self, *};
use model::LinkSpeed::{self, *};
use model::LinkWidth::*;
use model::fabric::*;
use model::{Counters, Fabric, Gbps, Guid, Lid, PhysicalState, PortCounters, PortNum, PortState};

const HOSTS: u8 = 24;

/// Hosts `h1` to `h24` on those ports of the switch `leaf`, at 4xEDR, with a subnet manager.
struct Subnet(Fabric);

fn up_to(speed: LinkSpeed) -> Option<Masks> {
    let speeds = [Sdr, Ddr, Qdr, Fdr, Edr, Hdr].into_iter().filter(|s| *s <= speed).collect();
    Some(Masks { widths: X1 | X2 | X4, speeds })
}

fn host(n: u8) -> PortId {
    PortId { node: NodeId(n.into()), port: PortNum(1) }
}

fn leaf(n: u8) -> PortId {
    PortId { node: NodeId(0), port: PortNum(n) }
}

impl Subnet {
    fn healthy() -> Self {
        let mut fabric = Fabric::default();
        for n in 0..=HOSTS {
            let (kind, name, addressed) = match n {
                0 => (NodeKind::Switch, "leaf".to_owned(), leaf(0)),
                _ => (NodeKind::Ca, format!("h{n}"), host(n)),
            };
            let guid = Some(Guid(0x0002_c903_0000_0000 + u64::from(n)));
            fabric.add(Node {
                kind: Some(kind),
                guid,
                description: Some(name.into()),
                ..Node::default()
            });
            let port = fabric.port_mut(addressed);
            (port.guid, port.lid) = (guid, Some(Lid(4 + 4 * u16::from(n))));
        }
        (1..=HOSTS).for_each(|n| fabric.connect(host(n), leaf(n)));
        let subnet_managers = vec![SubnetManager { port: host(1), is_master: Some(true) }];
        fabric.walk = Some(Walk { subnet_managers, ..Walk::default() });
        Self(fabric).links(1..=HOSTS, |port| {
            (port.state, port.physical_state) =
                (Some(PortState::Active), Some(PhysicalState::LinkUp));
            (port.width, port.speed) = (Some(X4), Some(Edr));
            (port.enabled, port.supported) = (up_to(Edr), up_to(Edr));
        })
    }

    /// As ibnetdiscover saves it.
    fn saved() -> Self {
        let forget =
            |port: &mut Port| (port.enabled, port.supported, port.state) = (None, None, None);
        Self::healthy().links(1..=HOSTS, forget).with(|fabric| fabric.walk = None)
    }

    fn with(mut self, change: impl FnOnce(&mut Fabric)) -> Self {
        change(&mut self.0);
        self
    }

    fn port(self, id: PortId, change: impl FnOnce(&mut Port)) -> Self {
        self.with(|fabric| change(fabric.port_mut(id)))
    }

    fn links(self, hosts: impl IntoIterator<Item = u8>, change: impl Fn(&mut Port)) -> Self {
        hosts
            .into_iter()
            .fold(self, |subnet, n| subnet.port(host(n), &change).port(leaf(n), &change))
    }

    fn walk(self, change: impl FnOnce(&mut Walk)) -> Self {
        self.with(|fabric| change(fabric.walk.as_mut().unwrap()))
    }

    /// Readings ten seconds apart.
    fn counted(self, id: PortId, counter: Counter, readings: &[u64]) -> Self {
        let reading = |value: &u64| Counters::from_iter([(counter, *value)]);
        let mut counters = PortCounters::from(reading(&readings[0]));
        readings[1..].iter().for_each(|later| counters.advance(reading(later), 10.0));
        self.port(id, |port| port.counters = Some(Box::new(counters)))
    }

    fn under(&self, policy: LinkPolicy) -> String {
        let findings = Review::of(&self.0, &policy).judgement(|_| true).findings;
        assert!(findings.iter().all(|finding| rules().any(|rule| rule.id == finding.id)));
        findings.iter().map(|f| format!("{} {} {}", f.severity, f.id, f.subject)).join("; ")
    }

    fn verdict(&self) -> String {
        self.under(LinkPolicy::default())
    }

    fn finding(&self) -> Finding {
        judge(&self.0).findings.into_iter().exactly_one().unwrap()
    }
}

#[test]
fn slower_adapters_and_unused_widths_are_healthy() {
    let mixed = Subnet::healthy()
        .links([2], |port| port.speed = Some(Qdr))
        .port(host(2), |port| (port.enabled, port.supported) = (up_to(Qdr), up_to(Qdr)))
        .links(1..=HOSTS, |port| port.supported.as_mut().unwrap().widths |= X8 | X12)
        .links([3], |port| port.enabled.as_mut().unwrap().speeds -= Ddr | Qdr);
    assert_eq!(mixed.verdict(), "");
}

#[test]
fn a_fall_to_2x_is_reduced_and_has_a_cost_and_a_command() {
    let subnet = Subnet::healthy().links([7], |port| port.width = Some(X2));
    assert_eq!(subnet.verdict(), "warning link.width-reduced h7:1 <-> leaf:7");
    let finding = subnet.finding();
    assert_eq!(finding.cost_gbps, Some(Gbps(50.0)));
    assert!(finding.fix.ends_with("\n$ ibscope port leaf:7 retrain"));
    assert_eq!(
        finding.ports.iter().map(|port| (port.guid.0 & 255, port.port.0)).collect_vec(),
        [(7, 1), (0, 7)]
    );
}

#[test]
fn a_command_names_the_switch_in_a_way_that_is_safe_and_certain() {
    let command = |switch: &str, alias: Option<&str>| {
        let subnet = Subnet::healthy().links([7], |port| port.speed = Some(Qdr)).with(|fabric| {
            fabric[NodeId(0)].description = Some(switch.into());
            fabric[NodeId(0)].alias = alias.map(Into::into);
        });
        subnet.finding().fix.lines().last().unwrap().to_owned()
    };
    assert_eq!(command("a;$(b)", None), "$ ibscope port 'a;$(b):7' retrain");
    for (switch, alias) in [("H3", None), ("--apply", None), ("leaf", Some("top"))] {
        assert_eq!(command(switch, alias), "$ ibscope port 0x0002c90300000000:7 retrain");
    }
}

#[test]
fn an_unenabled_speed_says_what_a_retrain_will_do() {
    let subnet = Subnet::healthy().port(leaf(7), |port| port.enabled = up_to(Fdr));
    assert_eq!(subnet.verdict(), "warning link.speed-unenabled h7:1 <-> leaf:7");
    assert!(subnet.finding().summary.ends_with("it will run at FDR."));
    let issues = Review::of(&subnet.0, &LinkPolicy::default()).port_status(None).issues;
    assert_eq!(issues[0].ports.iter().map(|port| &port.name).collect_vec(), ["leaf"]);

    let doomed = subnet.port(host(7), |port| port.enabled.as_mut().unwrap().speeds = Edr.into());
    assert!(doomed.finding().fix.starts_with("Do not retrain"));
}

#[test]
fn held_back_is_a_note_for_the_subnet_and_a_warning_for_one_link() {
    let hold = |port: &mut Port| (port.speed, port.enabled) = (Some(Fdr), up_to(Fdr));
    let all = Subnet::healthy().links(1..=HOSTS, hold);
    assert_eq!(all.verdict(), "note link.held-back 24 links of leaf");
    assert!(all.finding().summary.contains("force_link_speed_ext"));
    assert_eq!(
        Subnet::healthy().links([7], hold).verdict(),
        "warning link.held-back h7:1 <-> leaf:7"
    );

    let intended =
        |value| LinkPolicy { speed_ext: Force::speed_ext(value).unwrap(), ..LinkPolicy::default() };
    assert_eq!(all.under(intended(1)), "");
    assert_eq!(all.under(intended(3)), "warning link.held-back 24 links of leaf");
    assert_eq!(all.under(intended(30)), "warning link.speed-unenabled 24 links of leaf");
    assert_eq!(Subnet::saved().under(intended(1)), "warning link.speed-unenabled 24 links of leaf");
}

#[test]
fn without_masks_a_link_is_judged_by_comparable_links() {
    let slow = |port: &mut Port| port.speed = Some(Fdr);
    let older = |fabric: &mut Fabric| fabric[host(7).node].device_id = Some(0x1003);
    let odd = "warning link.odd-one-out h7:1 <-> leaf:7";
    assert_eq!(Subnet::saved().links([7], slow).verdict(), odd);
    assert_eq!(Subnet::saved().links([7], slow).with(older).verdict(), "");
    assert_eq!(Subnet::saved().links([7], |port| port.width = Some(X1)).with(older).verdict(), odd);
    assert_eq!(
        Subnet::saved().links(1..=8, slow).verdict(),
        "note link.odd-one-out 8 links of leaf"
    );
    let as_fast = |port: &mut Port| (port.width, port.speed) = (Some(X2), Some(Hdr));
    assert_eq!(Subnet::saved().links([7], as_fast).verdict(), "");
}

#[test]
fn iblinkinfo_tells_a_slow_adapter_from_a_slow_link() {
    let listed = || {
        let best =
            |port: &mut Port| (port.could_be_width, port.could_be_speed) = (Some(X12), Some(Edr));
        Subnet::saved().links(1..=HOSTS, best)
    };
    let slow = |port: &mut Port| port.speed = Some(Fdr);
    assert_eq!(listed().verdict(), "");
    assert_eq!(listed().links([7], slow).verdict(), "warning link.speed-reduced h7:1 <-> leaf:7");
    assert_eq!(
        listed().links([7], slow).links([7], |p| p.could_be_speed = Some(Fdr)).verdict(),
        ""
    );
    assert_eq!(listed().links(1..=HOSTS, slow).verdict(), "note link.held-back 24 links of leaf");
    let one_lane = listed().links(1..=HOSTS, |port| port.width = Some(X1));
    assert_eq!(one_lane.verdict(), "warning link.width-reduced 24 links of leaf");
}

#[test]
fn ports_that_carry_nothing() {
    let down = |physical| {
        Subnet::healthy().port(leaf(30), |port| {
            (port.state, port.physical_state) = (Some(PortState::Down), Some(physical));
        })
    };
    assert_eq!(down(PhysicalState::Polling).verdict(), "");
    assert_eq!(down(PhysicalState::Training).verdict(), "note link.not-active leaf:30");
    assert!(down(PhysicalState::Disabled).finding().fix.ends_with("$ ibscope port leaf:30 enable"));
    let waiting = Subnet::healthy().port(host(7), |port| port.state = Some(PortState::Armed));
    assert_eq!(waiting.verdict(), "error link.not-active h7:1 <-> leaf:7");
}

#[test]
fn a_missing_subnet_manager_is_one_finding() {
    let gone = || Subnet::healthy().walk(|walk| walk.subnet_managers[0].is_master = Some(false));
    assert_eq!(gone().verdict(), "error fabric.no-subnet-manager the subnet");
    let never = gone().links(1..=HOSTS, |port| port.state = Some(PortState::Initialize));
    assert_eq!(never.verdict(), "error fabric.no-subnet-manager the subnet");

    let silent = Unreachable { port: leaf(30), silence: Silence::Peer };
    let hidden = gone().port(leaf(30), |port| port.state = Some(PortState::Active));
    let hidden = hidden.walk(|walk| walk.unreachable.push(silent));
    assert_eq!(hidden.verdict(), "warning node.unreachable leaf:30");
    assert!(judge(&hidden.0).not_checked[0].what.contains("behind"));
}

#[test]
fn a_dead_switch_is_one_finding() {
    let subnet = (30..33).fold(Subnet::healthy(), |subnet, n| {
        let silent = Unreachable { port: leaf(n), silence: Silence::Peer };
        let subnet = subnet.port(leaf(n), |port| port.state = Some(PortState::Initialize));
        subnet.walk(|walk| walk.unreachable.push(silent))
    });
    assert_eq!(subnet.verdict(), "error node.unreachable 3 ports of leaf");
}

#[test]
fn shared_addresses() {
    let overlapping = Subnet::healthy().port(host(1), |port| port.lmc = Some(3));
    assert_eq!(overlapping.verdict(), "error fabric.duplicate-lid LID 12");
    assert_eq!(Subnet::healthy().port(host(1), |port| port.lmc = Some(2)).verdict(), "");

    let met = DuplicateGuid { guid: Guid(7), behind: vec![leaf(1), leaf(2)] };
    let twins = Subnet::healthy().walk(|walk| walk.duplicate_guids.push(met));
    assert_eq!(twins.finding().evidence, ["behind leaf:1", "behind leaf:2"]);

    let mut other = Subnet::saved().0;
    for node in &mut other.nodes {
        node.guid = node.guid.map(|guid| Guid(guid.0 + 100));
        node.ports[0].guid = node.guid;
    }
    assert_eq!(Subnet::saved().with(|fabric| fabric.merge(other)).verdict(), "");
}

#[test]
fn a_count_that_rises_weighs_more_than_an_old_one() {
    for (counter, readings, expected) in [
        (SymbolErrors, &[40][..], Some((Severity::Note, "link.errors"))),
        (SymbolErrors, &[40, 90], Some((Severity::Warning, "link.errors"))),
        (LinkDowned, &[7, 7], None),
        (LinkDowned, &[7, 8], Some((Severity::Note, "link.flapping"))),
        (LinkDowned, &[200, 203], Some((Severity::Warning, "link.flapping"))),
        (XmitWait, &[1 << 40], Some((Severity::Note, "link.congested"))),
        (XmitWait, &[1 << 40, (1 << 40) + 5000], None),
        (XmitWait, &[0, 5_000_000], Some((Severity::Note, "link.congested"))),
        (XmitWait, &[0, 900_000_000], Some((Severity::Warning, "link.congested"))),
    ] {
        let expected = expected.map(|(severity, id)| format!("{severity} {id} h7:1 <-> leaf:7"));
        let subnet = Subnet::healthy().counted(leaf(7), counter, readings);
        let counters = subnet.0[leaf(7)].counters.as_ref().unwrap();
        assert_eq!(is_quiet(&counters.totals, counters.rise.as_ref()), expected.is_none());
        assert_eq!(subnet.verdict(), expected.unwrap_or_default(), "{counter:?} {readings:?}");
    }
}

#[test]
fn many_links_with_errors_share_a_finding_that_opens_with_the_worst() {
    let plant = |subnet: Subnet, n| subnet.counted(leaf(n), RcvErrors, &[0, n.into()]);
    let finding = (1..=9).fold(Subnet::healthy(), plant).finding();
    assert_eq!((finding.subject.as_str(), finding.ports.len()), ("9 links of leaf", 18));
    assert_eq!(finding.evidence[0], "leaf:9 (to h9:1): PortRcvErrors +9 in 10 s");
}

#[test]
fn errors_at_both_ends_are_one_link() {
    let subnet = Subnet::healthy().counted(leaf(7), RcvErrors, &[0, 3]);
    let finding = subnet.counted(host(7), RcvErrors, &[0, 4]).finding();
    assert_eq!(
        finding.evidence,
        ["h7:1: PortRcvErrors +4 in 10 s", "leaf:7: PortRcvErrors +3 in 10 s"]
    );
}

#[test]
fn a_folded_finding_has_each_link_and_the_cost_of_the_worst() {
    let narrow = Subnet::healthy().links(1..=6, |port| port.width = Some(X2));
    let older = |port: &mut Port| {
        (port.speed, port.enabled, port.supported) = (Some(Qdr), up_to(Qdr), up_to(Qdr));
    };
    let finding = narrow.links([1], older).finding();
    assert_eq!((finding.subjects.len(), finding.cost_gbps), (6, Some(Gbps(50.0))));
    assert!(finding.summary.starts_with("Each of these links runs at 2X"));
    assert!(finding.summary_of_one.starts_with("This link runs at 2X"));
}

#[test]
fn a_printed_enforce_names_only_the_links_of_its_finding() {
    let fix = |last| {
        let hold = |port: &mut Port| (port.speed, port.enabled) = (Some(Fdr), up_to(Fdr));
        Subnet::healthy().links(1..=last, hold).finding().fix
    };
    let enforce = "\n$ ibscope fabric enforce --speed-ext all";
    assert!(fix(1).ends_with(&format!("links.{enforce} --node leaf:1")));
    let nodes = (1..=8).map(|n| format!("--node leaf:{n}")).join(" ");
    assert!(fix(8).ends_with(&format!("links.{enforce} {nodes}")));
    assert!(fix(9).ends_with(&format!("For the first of them:{enforce} --node leaf:1")));
}

#[test]
fn a_snapshot_is_held_to_the_expected_link_policy() {
    let snapshot = model::Snapshot { fabric: Some(Subnet::healthy().0), ..Default::default() };
    let ids = |links| {
        let report = Report::new(&snapshot, &Expectations { links, ..Expectations::default() });
        report.judgement.findings.iter().map(|finding| finding.id).collect_vec()
    };
    assert!(ids(LinkPolicy::default()).is_empty());
    let fdr = LinkPolicy { speed_ext: Force::speed_ext(1).unwrap(), ..LinkPolicy::default() };
    assert_eq!(ids(fdr), ["link.speed-unenabled"]);
}

#[test]
fn drops_are_a_warning_where_they_stand_out_or_have_filled_the_counter() {
    let warned = |usual: u64, odd: u64| {
        let drops = |count| {
            let mut counters = Counters::default();
            counters.set_basic(LinkDowned, count);
            move |port: &mut Port| port.counters = Some(Box::new(counters.into()))
        };
        let subnet = Subnet::healthy().links(1..=HOSTS, drops(usual)).port(leaf(7), drops(odd));
        let findings = judge(&subnet.0).findings.into_iter();
        findings
            .filter(|it| it.severity > Severity::Note)
            .map(|it| format!("{} {}", it.id, it.subject))
            .join("; ")
    };
    assert_eq!(warned(2, 60), "link.flapping h7:1 <-> leaf:7");
    assert_eq!(warned(2, 255), "link.flapping h7:1 <-> leaf:7");
    assert_eq!(warned(40, 255), "link.errors h7:1 <-> leaf:7");
    assert_eq!([warned(0, 12), warned(40, 60)], ["", ""]);
}

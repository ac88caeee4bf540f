//! The daemon's page and the HTML report. The steps in the browser are in `web/tests`.

mod outage;

use std::process::Command;

use lab::daemon::Daemon;
use lab::ibsim::Ibsim;
use lab::{Ran, need};

const IBSCOPE: &str = env!("CARGO_BIN_EXE_ibscope");
const MARKUP: &str = "<img src=x onerror=alert(1)>";

fn ibscope(words: &str) -> Command {
    let mut command = Command::new(IBSCOPE);
    command.args(words.split(' '));
    command
}

#[test]
fn an_operator_finds_their_way_through_the_page() {
    Ran::of(need!(lab::node(IBSCOPE)).args(["--test", "demo.test.js"])).success();
}

#[test]
fn a_node_that_is_named_in_markup_appears_as_that_text() {
    let mut node = need!(lab::node(IBSCOPE));
    let topology = include_str!("../fabric/samples/ibnetdiscover.txt");
    let topology = topology.replace("node3 mlx4_0", MARKUP).replace("node1 mlx4_0", "plain");
    let mut ibsim = need!(Ibsim::start(&topology));
    ibsim.manage();
    Ran::of(ibsim.command(IBSCOPE).args(["check", "--fabric", "--html", "report.html"])).exits(1);
    let daemon =
        Daemon::start(ibsim.command(IBSCOPE).args("serve --state state --sweep-time 1".split(' ')));

    node.env("NAME", MARKUP).env("DAEMON", daemon.url() + "/");
    node.env("REPORT", format!("file://{}/report.html", ibsim.folder().display()));
    Ran::of(node.args(["--test", "names.test.js"])).success();
}

#[test]
fn every_view_works_without_a_script_and_says_what_it_cannot_find() {
    let ignores = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&ignores, "link.congested 2099-01-01T12:00 a known job").unwrap();
    let daemon = Daemon::start(ibscope("serve --demo --ignore-file").arg(ignores.path()));
    for (address, status, words) in [
        ("/", 200, "Problems found"),
        ("/map?by=nonsense", 200, "4 switches and 8 adapters"),
        ("/search?q=%22%3E%3Cb%3E", 200, "0 nodes for “&quot;&gt;&lt;b&gt;”"),
        ("/search?q=leaf2:5", 200, "leaf2:5 &lt;-&gt; spine1:2"),
        ("/search?q=LID+3", 200, "1 node for"),
        ("/search?q=node03.cluster.local", 200, "node03 mlx5_0"),
        ("/search?q=node0[1-3]", 200, "3 nodes for"),
        ("/host?host=node03", 200, "1 rail"),
        ("/host?host=%3Cb%3E", 404, "&lt;b&gt;"),
        ("/events?kind=finding_started", 200, "link?port="),
        ("/events?since=%3Cb%3E", 200, "a time such as"),
        ("/sm", 404, "No subnet manager runs here"),
        ("/no/such/page", 404, "../../assets/page.css"),
        ("/", 200, "2099-01-01"),
        ("/node?node=leaf1", 200, "Port 6"),
        ("/node?node=%3Cb%3E", 404, "&lt;b&gt;"),
        ("/link?port=leaf1:6", 200, "2xHDR"),
        ("/link?port=leaf1:99", 404, "has no port 99"),
        ("/path?from=node03&to=node05", 200, "At most 99.37 Gb/s"),
        ("/path?from=node03&to=nobody", 200, "No node has the name"),
    ] {
        let (found, page) = daemon.get(address);
        assert!(found == status && page.contains(words), "{address}: {found} {page}");
        assert!(!page.contains("<b>"), "{address}");
    }
}

#[test]
fn the_report_holds_findings_waterfalls_and_the_map_and_needs_no_other_file() {
    let folder = tempfile::tempdir().unwrap();
    let ran = Ran::of(ibscope("check --demo --html report.html").current_dir(&folder)).exits(1);
    assert!(ran.stdout.starts_with("Problems found"));
    let page = std::fs::read_to_string(folder.path().join("report.html")).unwrap();
    for words in ["pcie.width-reduced", "root port 0000:3a:02.0", "120.39 Gb/s", "! spine2"] {
        assert!(page.contains(words), "{words}");
    }
    let narrow_slot = page.split("<article").find(|it| it.contains("pcie.limits-link")).unwrap();
    assert!(narrow_slot.contains("pcie.width-reduced"), "{narrow_slot}");
    let mut addresses = page.split("href=\"").skip(1);
    assert!(addresses.all(|address| address.starts_with('#') || address.starts_with("data:")));
    assert!(!["<script", "src=", "url(", "@import"].iter().any(|outside| page.contains(outside)));

    let unwritable = Ran::of(ibscope("check --demo --html no/such.html").current_dir(&folder));
    assert!(unwritable.exits(2).stderr.contains("cannot write no/such.html"));
}

//! OpenSM's console commands.

use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::process::Stdio;

use lab::{Ran, need};

use crate::{Served, console, ibscope, small_fabric};

/// Every line with its digits, times and units taken out.
fn layout(text: &str) -> Vec<String> {
    let shape = |line: &str| match line.split_once(" : ") {
        Some((label, _)) => label.to_owned(),
        None if line.contains("\tTRUE\t") => {
            let fields = Vec::from_iter(line.split('\t'));
            let times = fields[4..7].iter().map(|time| time.len());
            format!("{:?} {:?} {} {}", &fields[..4], Vec::from_iter(times), fields[7], fields.len())
        }
        None => line.to_owned(),
    };
    text.lines().map(shape).collect()
}

#[test]
fn dumps_have_opensm_s_own_layout() {
    let sim = need!(small_fabric());
    sim.say("PerformanceSet \"H3\"[1] PortCounters.SymbolErrorCounter=41");
    let dump = sim.folder().join("dump");
    let conf = "perfmgr TRUE\nperfmgr_sweep_time_s 1\nperfmgr_max_outstanding_queries 64\n";
    fs::write(
        sim.folder().join("pm.conf"),
        format!("{conf}event_db_dump_file {}\n", dump.display()),
    )
    .unwrap();
    let served = Served::on(&sim, "--opensm-conf pm.conf");
    // OpenSM lists a switch's port 0 too. Hosts come first, and are the same for both.
    let of_hosts = |dump: String| layout(&dump[..dump.rfind("H7").unwrap()]);
    let ours = ["mach", ""].map(|kind| {
        served.say(&format!("perfmgr dump_counters {kind}"));
        of_hosts(fs::read_to_string(&dump).unwrap())
    });
    assert!(ours[0].iter().any(|line| line.contains("H3 mlx5_0") && line.ends_with(" 41 28")));

    let mut opensm = sim.daemon(need!(lab::tool("opensm")).get_program());
    opensm.args(["-F", "pm.conf", "-f", "pm.log", "--console", "local"]);
    let mut opensm = opensm.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    let mut theirs = Vec::new();
    let start = std::time::Instant::now();
    for (kind, ours) in ["mach", ""].iter().zip(&ours) {
        theirs.push(loop {
            fs::write(&dump, "").unwrap();
            writeln!(opensm.stdin.as_ref().unwrap(), "perfmgr dump_counters {kind}").unwrap();
            std::thread::sleep(std::time::Duration::from_millis(500));
            let text = fs::read_to_string(&dump).unwrap();
            let theirs = if text.contains("H7") { of_hosts(text) } else { Vec::new() };
            if theirs == *ours || start.elapsed().as_secs() > 30 {
                break theirs;
            }
        });
    }
    opensm.kill().and_then(|()| opensm.wait()).unwrap();
    assert_eq!(theirs, ours);
}

#[test]
fn nodes_that_left_are_hidden_listed_or_forgotten() {
    let sim = need!(small_fabric());
    let served = Served::on(&sim, "");
    sim.say("Unlink \"H5\"[1]");
    served.sweep();
    let is_listed = || served.say("pm pc").contains("\"H5 mlx5_0\" 0x2c9030000000a active FALSE");
    assert!(!is_listed());
    served.say("pm clear_rm_nodes");
    assert!(is_listed() && served.say("pm pc 0x2c9030000000a").contains("active FALSE"));
    served.say("pm set_rm_nodes");
    assert!(!is_listed());
    served.say("pm clear_inactive");
    served.say("pm clear_rm_nodes");
    assert!(!is_listed());
}

#[test]
fn every_other_command_does_its_job() {
    let served = Served::demo("--sweep-time 3600");
    assert!(served.say("portstatus").contains("2 with reduced width"));
    assert!(served.say("portstatus ca").contains("8 port(s) scanned on 8 nodes"));
    let ports = |words: &str| served.say(words).matches(" active TRUE port ").count();
    let printed =
        ["pc", "pc leaf1", "print_counters leaf1:6", "pc :6", "pc node01 mlx5_0", "pe leaf1"];
    assert_eq!(printed.map(|words| ports(&format!("pm {words}"))), [24, 6, 1, 2, 1, 1]);

    served.say("perfmgr disable");
    served.say("perfmgr sweep_time 0.02");
    assert_eq!(served.daemon.get("/healthz").0, 503);
    served.say("perfmgr clear_counters");
    assert_eq!((ports("pm print_errors"), served.total("leaf1:6", "port_xmit_data")), (0, 0));
    assert_eq!(served.daemon.json("status")["sweeps"], 1);
    served.say("perfmgr enable");
    served.daemon.wait_for("sweeps", || served.daemon.json("status")["sweeps"].as_u64() > Some(3));
    assert_eq!(served.total("leaf1:6", "link_downed"), 0);

    for (command, are_narrow) in [("clear_query_cpi", true), ("set_query_cpi", false)] {
        served.say(&format!("pm {command}"));
        served.sweep();
        assert_eq!(served.finding_ids().contains(&"counter.saturated".into()), are_narrow);
    }
    assert_eq!(served.say("pm dump_redir leaf1"), "\nRedirection Table\n-----------------\n");
    assert_eq!(served.say("pm clear_redir"), "");
}

#[test]
fn mistakes_are_named_and_a_session_goes_on_after_them() {
    let served = Served::demo("");
    for (words, complaint) in [
        ("loglevel", "unrecognized subcommand 'loglevel'"),
        ("resweep", "no subnet manager"),
        ("pm sweep_time 0", "expected seconds"),
        ("pm sweep_time", "<SECONDS>"),
        ("pm pc nosuch", "no node has the name"),
        ("pm pc leaf1:99", "there are no totals"),
        ("portstatus hub", "'hub'"),
    ] {
        let said = Ran::of(&mut console(served.state.path(), words)).exits(2).stderr;
        assert!(said.contains(complaint), "{words}: {said}");
    }
    let session =
        Ran::with_input(&mut console(served.state.path(), ""), "nope\r\n\nhelp\r\nquit\npm\n");
    let session = session.exits(2);
    assert!(session.stdout.contains("portstatus") && !session.stdout.contains("sweep time"));
}

#[test]
fn only_the_owner_can_use_the_socket_however_deep_its_folder() {
    const NOBODY: u32 = 65534;
    let top = tempfile::tempdir().unwrap();
    let state = top.path().join("a".repeat(120));
    let _daemon = lab::daemon::Daemon::start(ibscope("serve --demo --state").arg(&state));
    Ran::of(&mut console(&state, "perfmgr")).success();
    let mode = |path: &std::path::Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    assert_eq!((mode(&state), mode(&state.join("console.sock"))), (0o700, 0o600));

    if rustix::process::geteuid().is_root() {
        let program = top.path().join("ibscope");
        fs::copy(crate::IBSCOPE, &program).unwrap();
        for folder in [top.path(), &state] {
            fs::set_permissions(folder, fs::Permissions::from_mode(0o755)).unwrap();
        }
        let mut other = std::process::Command::new(program);
        let refused = Ran::of(other.args(["console", "--state"]).arg(&state).arg("pm").uid(NOBODY));
        assert!(refused.exits(2).stderr.contains("only the user who runs the daemon"));
    }
}

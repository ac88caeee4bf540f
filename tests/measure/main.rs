//! `measure`: its plan, and real perftest over Soft-RoCE and a real sshd in the guest.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use lab::{Ran, need};
use serde_json::Value;

const IBSCOPE: &str = env!("CARGO_BIN_EXE_ibscope");

fn ibscope(words: &str) -> Command {
    let mut command = Command::new(IBSCOPE);
    command.args(words.split(' ')).env_remove("SLURM_JOB_NODELIST");
    command
}

/// What a script of `guest/` printed under each `=== name`.
fn in_guest(script: &str) -> Result<impl Fn(&str) -> String + use<>, lab::Missing> {
    // perftest polls, so each guest takes a whole CPU.
    static ONE_AT_A_TIME: std::sync::Mutex<()> = std::sync::Mutex::new(());
    let _turn = ONE_AT_A_TIME.lock();
    lab::tool("sshd")?;
    let script =
        format!("cd {:?}; ibscope={IBSCOPE:?}; . tests/measure/guest/{script}", lab::project("."));
    let output = lab::in_guest(&script)?.success().stdout;
    Ok(move |name: &str| {
        let part =
            output.split("=== ").find_map(|part| part.strip_prefix(name)?.strip_prefix('\n'));
        part.unwrap_or_else(|| panic!("no {name} in {output}")).trim().to_owned()
    })
}

fn json(text: String) -> Value {
    serde_json::from_str(&text).unwrap_or_else(|error| panic!("{error}: {text}"))
}

#[test]
fn without_apply_it_shows_the_plan_and_starts_no_process() {
    let log = tempfile::NamedTempFile::new().unwrap();
    let mut strace = need!(lab::tool("strace"));
    strace.args(["-f", "-e", "trace=execve", "-o"]).arg(log.path()).arg(IBSCOPE);
    let plan = Ran::of(strace.args(["measure", "localhost", "node2"])).success().stdout;
    assert!(
        plan.contains("-- node2 timeout")
            && plan.contains("ib_write_bw")
            && plan.contains("--apply"),
        "{plan}"
    );
    assert_eq!(fs::read_to_string(log).unwrap().matches("execve(").count(), 1);
}

#[test]
fn a_name_is_never_an_option_or_shell_syntax() {
    for name in ["n[1-2],-oProxyCommand=x", "a;reboot", "$(id)", "root@a"] {
        let refusal = Ran::of(ibscope("measure --apply good").arg(name)).exits(2).stderr;
        assert!(refusal.contains("name"), "{refusal}");
    }
}

/// What it says of a run that must fail, given programs as a name and a line of shell.
fn failure_with(stand_ins: &[(&str, &str)], command: &mut Command) -> String {
    let folder = tempfile::tempdir().unwrap();
    for (name, line) in stand_ins {
        fs::write(folder.path().join(name), format!("#!/bin/sh\n{line}\n")).unwrap();
        fs::set_permissions(folder.path().join(name), fs::Permissions::from_mode(0o755)).unwrap();
    }
    let path = format!("{}:/usr/bin:/bin", folder.path().display());
    Ran::of(command.env("PATH", path)).exits(2).stderr.replace('\n', " ")
}

#[test]
fn a_host_that_hangs_is_named_with_the_remedy() {
    let said = failure_with(
        &[("ssh", "exec sh"), ("ib_write_bw", "exec sleep 600")],
        &mut ibscope("measure a b --apply --duration 1 --timeout 3"),
    );
    let words = ["a and b: The host stopped answering", "not ended after 4 s", "raise --timeout"];
    assert!(words.iter().all(|it| said.contains(it)), "{said}");
}

#[test]
fn inside_an_allocation_srun_reaches_its_hosts() {
    let said = failure_with(
        &[("srun", r#"echo "srun: error: no $3" >&2; exit 1"#)],
        ibscope("measure --apply").env("SLURM_JOB_NODELIST", "gpu[1-2]"),
    );
    assert!(said.contains("gpu1 and gpu2") && said.contains("--nodelist=gpu1"), "{said}");
}

#[test]
fn the_saved_run_gives_check_and_compare_the_same_answers() {
    let folder = tempfile::tempdir().unwrap();
    let run = |words: &str| Ran::of(ibscope(words).current_dir(&folder)).exits(1).json();
    let measured = run("measure --demo --apply --json -o run.json --html run.html");
    assert_eq!(run("check run.json --json")["findings"], measured["findings"]);
    let slow = measured["slow_ports"].as_array().unwrap();
    assert!(
        slow.iter().any(|port| port["host"] == "node03")
            && slow.iter().all(|port| port["host"] != "node01")
    );
    let mut compared = run("compare run.json --json");
    compared.as_object_mut().unwrap().remove("format");
    assert_eq!(compared, measured["comparison"]);
    assert!(
        fs::read_to_string(folder.path().join("run.html"))
            .unwrap()
            .contains("Results of ib_write_bw")
    );
}

#[test]
fn a_run_that_an_earlier_release_saved_still_opens() {
    let checked = Ran::of(
        ibscope("check --json").arg(lab::project("tests/samples/snapshot-format-1-measured.json")),
    )
    .exits(1);
    assert_eq!(checked.findings("measured.slow-port")[0]["host"], "node03");
}

#[test]
fn real_perftest_runs_here_and_between_hosts_of_which_one_is_slow() {
    let part = need!(in_guest("results.sh"));
    let local = json(part("local"));
    assert!(
        local["tests"][0]["program"] == "ib_write_bw"
            && local["tests"][0]["gbps"].as_f64() > Some(0.0),
        "{local}"
    );
    assert!(
        local["tests"][1]["microseconds"].as_f64() > Some(0.0) && local["perftest"][0].is_string(),
        "{local}"
    );
    assert_eq!(json(part("checked"))["findings"], local["findings"]);

    let fleet = json(part("fleet"));
    let hosts = |list: &str| {
        Vec::from_iter(
            fleet[list].as_array().unwrap().iter().map(|it| it["host"].as_str().unwrap()),
        )
    };
    assert_eq!(
        (hosts("slow_ports"), hosts("left_out")),
        (vec!["h3"], vec!["h5", "h6", "h7"]),
        "{fleet}"
    );
    let reasons = fleet["left_out"].to_string();
    assert!(
        ["no working ib_write_bw", "another version", "No shell"]
            .iter()
            .all(|it| reasons.contains(it)),
        "{reasons}"
    );
}

#[test]
fn however_it_ends_no_perftest_is_left() {
    let part = need!(in_guest("endings.sh"));
    for ending in ["end", "ctrl-c", "kill", "lost", "frozen"] {
        assert_eq!(part(ending), "2 ran, 0 left", "{ending}");
    }
}

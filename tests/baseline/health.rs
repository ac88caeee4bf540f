//! `check` for Nagios, Slurm and node_exporter.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use lab::{Ran, need};

use crate::{IBSCOPE, Site};

const SYMBOL_ERRORS: &str = "mlx5_1/ports/1/counters/symbol_error";

fn site() -> Site {
    let site = Site::with(&[]);
    site.add_host("n1");
    site
}

#[test]
fn nagios_gets_one_line_and_its_own_statuses() {
    let site = site();
    let line = |words: &str, status| {
        let printed = site.run(&format!("check --nagios {words}")).exits(status).stdout;
        assert_eq!(printed.lines().count(), 1, "{printed}");
        printed
    };
    assert!(line("n1", 0).starts_with("IBSCOPE OK - "));
    site.set("n1", "mlx5_1/ports/1/state", "1: DOWN");
    assert_eq!(
        line("n1", 1),
        "IBSCOPE WARNING - Problems found: 1 warning. port.down on mlx5_1 port 1. | errors=0 warnings=1 notes=0 ignored=0\n"
    );
    site.set("n1", "mlx5_1/ports/1/state", "2: INIT");
    assert!(line("n1", 2).starts_with("IBSCOPE CRITICAL - "));
    assert!(line("no|file", 3).starts_with("IBSCOPE UNKNOWN - cannot read no/file"));
    assert!(line("--no-such-flag", 3).contains("--no-such-flag"));
}

#[test]
fn since_last_judges_each_rise_once() {
    let site = site();
    let causes = |file: &str, count: &str| {
        site.set("n1", file, count);
        site.run("check n1 --since-last --state state --json").causes()
    };
    let timeouts = "mlx5_1/ports/1/hw_counters/local_ack_timeout_err";
    let risen = ["port.errors mlx5_1 port 1"];
    assert_eq!(causes(SYMBOL_ERRORS, "48000"), [""; 0]);
    assert_eq!(causes(SYMBOL_ERRORS, "48500"), risen);
    assert_eq!(causes(SYMBOL_ERRORS, "48500"), [""; 0]);
    assert_eq!(causes(SYMBOL_ERRORS, "300"), risen);
    assert_eq!(causes(timeouts, "900000"), risen);
    assert_eq!(causes(timeouts, "900000"), [""; 0]);
}

#[test]
fn the_textfile_holds_the_findings_or_says_that_the_check_failed() {
    let site = site();
    site.set("n1", SYMBOL_ERRORS, "48000");
    site.run("check n1 --prometheus ib.prom").exits(1);
    let series =
        r#"ibscope_finding{id="port.errors",severity="warning",subject="mlx5_1 port 1",host="n1"}"#;
    assert_eq!(lab::daemon::series(&site.read("ib.prom"))[series], 1.0);
    Ran::with_input(need!(lab::tool("promtool")).args(["check", "metrics"]), site.read("ib.prom"))
        .success();

    site.run("check gone --prometheus ib.prom").exits(2);
    assert!(
        site.read("ib.prom").contains("ibscope_check_success 0")
            && !site.read("ib.prom").contains("finding")
    );
    site.write("notes", "someone's notes");
    site.run("check n1 --prometheus notes").exits(2);
    assert_eq!(site.read("notes"), "someone's notes");
}

#[test]
fn the_recipe_for_slurm_drains_a_node_whose_errors_rose_and_no_other() {
    let site = site();
    site.write("bin/scontrol", "#!/bin/sh\nprintf '%s\\n' \"$@\"\n");
    let bin = site.0.path().join("bin");
    std::fs::set_permissions(bin.join("scontrol"), PermissionsExt::from_mode(0o755)).unwrap();
    std::os::unix::fs::symlink(IBSCOPE, bin.join("ibscope")).unwrap();
    let run = |options: &str| {
        let mut script = Command::new(lab::project("packaging/slurm-health-check"));
        script.env("PATH", &bin).env("SLURMD_NODENAME", "n1").env("IBSCOPE_CHECK_OPTIONS", options);
        Ran::of(script.current_dir(&site.0)).success().stdout
    };
    assert_eq!(run("n1 --state state"), "");
    assert_eq!(run("n1 --state state --misspelt"), "");
    site.set("n1", SYMBOL_ERRORS, "500");
    assert_eq!(
        run("n1 --state state"),
        "update\nnodename=n1\nstate=drain\nreason=IBSCOPE WARNING - Problems found: 1 warning. port.errors on mlx5_1 port 1.\n"
    );
}

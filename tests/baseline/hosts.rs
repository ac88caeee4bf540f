//! A host against a good one, and its adapters against each other.

use lab::{Ran, need};

use crate::{IBSCOPE, Site};

fn site() -> Site {
    let site = Site::with(&[]);
    ["n1", "n2"].iter().for_each(|name| site.add_host(name));
    site.run("snapshot n1 -o good.json").success();
    site
}

#[test]
fn one_good_host_stands_for_all() {
    let site = site();
    let causes = || site.run("check n2 --baseline good.json --json").causes();
    assert_eq!(causes(), [""; 0]);
    site.set("n2", "mlx5_0/fw_ver", "20.31.1014");
    site.set("n2", "mlx5_1/ports/1/rate", "100 Gb/sec (2X HDR)");
    std::fs::remove_dir_all(site.0.path().join("n2/sys/class/infiniband/mlx5_2")).unwrap();
    let [missing, firmware] = ["baseline.adapter-missing mlx5_2", "baseline.differs Firmware"];
    assert_eq!(causes(), [missing, firmware, "baseline.link-slower mlx5_1 port 1"]);
    site.set("n2", "mlx5_1/ports/1/state", "1: DOWN");
    assert_eq!(causes(), [missing, firmware, "baseline.port-down mlx5_1 port 1"]);

    std::fs::remove_dir_all(site.0.path().join("n2/sys/class/infiniband")).unwrap();
    site.write("n2/sys/class/other", "");
    assert_eq!(causes(), ["baseline.adapter-missing mlx5_0, mlx5_1 and mlx5_2"]);
}

#[test]
fn a_port_that_is_down_among_its_like_is_a_warning_unless_the_baseline_has_it_so() {
    let site = site();
    site.set("n2", "mlx5_1/ports/1/state", "1: DOWN");
    assert_eq!(site.run("check n2 --json").causes(), ["port.down mlx5_1 port 1"]);
    site.run("check n2 --baseline n2").success();

    // As the second port of the first card, it is unused.
    site.set("n2", "mlx5_1/sys_image_guid", "0002:c903:0032:0000");
    site.run("check n2").success();

    let capture = need!(lab::capture("ibstat/h100-some-down.txt"));
    let ran = Ran::of(std::process::Command::new(IBSCOPE).args(["check", "--json"]).arg(capture));
    assert_eq!(ran.causes(), ["port.down mlx5_5 port 1 and mlx5_11 port 1"]);
}

#[test]
fn many_drops_and_many_timeouts_are_warnings() {
    for (file, count, words) in [
        ("counters/link_downed", "60", "LinkDownedCounter 60, against 2"),
        ("counters/link_downed", "255", "LinkDownedCounter 255 or more"),
        ("hw_counters/local_ack_timeout_err", "900000", "InfiniBand drops packets only"),
    ] {
        let site = site();
        site.set("n2", &format!("mlx5_2/ports/1/{file}"), count);
        let ran = site.run("check n2 --json");
        assert_eq!(ran.causes(), ["port.errors mlx5_2 port 1"]);
        assert!(ran.stdout.contains(words) && !ran.stdout.contains("PFC"), "{}", ran.stdout);
    }
}

#[test]
fn a_baseline_that_nothing_is_held_to_is_refused() {
    let site = site();
    site.write("plan", &crate::racks()[0].plan());
    assert!(site.run("check n2 --baseline plan").exits(2).stderr.contains("Add --fabric"));
}

#[test]
fn slow_hosts_that_share_nothing_are_given_their_own_faults_first() {
    let site = Site::with(&[]);
    (1..=9).for_each(|number| site.add_host(&format!("n{number}")));
    site.set("n1", "mlx5_0/ports/1/counters/symbol_error", "48000");
    site.set("n2", "mlx5_1/ports/1/rate", "50 Gb/sec (1X HDR)");
    site.set("n9", "mlx5_1/ports/1/counters/symbol_error", "48000");
    let command = "compare n1 n2 n3 n4 n5 n6 n7 n8 n9 --slow n[1-4]";
    let causes = site.run(&format!("{command} --json")).exits(1).causes();
    assert_eq!(causes, ["port.errors n1 mlx5_0 port 1", "port.rate-reduced n2 mlx5_1 port 1"]);
    assert!(site.run(command).stdout.starts_with("Faults of their own: 2 of 4 slow hosts."));
}

//! `--ignore`, `--node`, and `path` between hosts of several rails.

use crate::{Site, racks};

fn site() -> Site {
    let [planned, built] = racks();
    Site::with(&[("plan", &planned.plan()), ("built", &built.topology())])
}

#[test]
fn what_is_ignored_is_counted_and_listed_and_raises_no_exit_status() {
    let site = site();
    let lines = "maintenance:gpu[02,05] 2999-01-01 new rack\nbaseline.*:leaf3\nbaseline.link-slower 2001-01-01\n";
    site.write("ignores", lines);
    let command = "check built --baseline plan --ignore-file ignores";
    assert_eq!(site.run(&format!("{command} --json")).causes().len(), 1);

    let command = format!("{command} --ignore baseline.link-slower:leaf4:7");
    let report = site.run(&format!("{command} --json")).success().json();
    assert_eq!(report["findings"], serde_json::json!([]));
    let ignored = report["ignored"].as_array().unwrap();
    assert_eq!((ignored.len(), &ignored[1]["reason"]), (4, &"new rack".into()));
    assert!(site.run(&command).stdout.lines().next().unwrap().ends_with(" 4 findings ignored."));
    assert!(site.run("check built --ignore port.dwon").exits(2).stderr.contains("no finding's id"));
}

#[test]
fn a_node_set_limits_a_report_to_its_cables_and_the_links_between() {
    let site = site();
    let causes =
        |set: &str| site.run(&format!("check built --baseline plan --json --node {set}")).causes();
    assert_eq!(causes("gpu01"), [""; 0]);
    assert_eq!(causes("gpu05"), ["baseline.cable-missing gpu05:3 <-> leaf3:5"]);
    assert!(
        causes("gpu[06-07]").contains(&"baseline.link-slower gpu07 mlx5_3:1 <-> leaf4:7".into())
    );
    assert!(causes("gpu[06-07]").iter().all(|it| !it.contains("swapped") && !it.contains("gpu05")));
    assert!(site.run("check built --host gpu[08-10]").exits(2).stderr.contains("gpu[09-10]"));
}

#[test]
fn a_path_between_hosts_goes_rail_by_rail() {
    let site = site();
    let path = site.run("path gpu05 gpu07 built --json").json();
    let rails = path["rails"].as_array().unwrap().iter().map(|rail| &rail["source"]["name"]);
    assert_eq!(Vec::from_iter(rails), ["gpu05 mlx5_0", "gpu05 mlx5_1", "gpu05 mlx5_3"]);
    assert_eq!(path["destination"]["name"], "gpu07 mlx5_3");
    let text = site.run("path gpu05 gpu07 built").stdout;
    assert!(text.contains("gpu07 mlx5_2:1: the other host has no such rail"), "{text}");
    assert!(
        text.lines().last().unwrap().starts_with("The slowest of 3 rails is that of gpu05 mlx5_3.")
    );
}

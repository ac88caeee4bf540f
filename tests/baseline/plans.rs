//! Cabling plans as people save them.

use itertools::Itertools;
use lab::need;

use crate::{Site, racks};

fn run(plan: &str) -> lab::Ran {
    Site::with(&[("plan", plan), ("built", &racks()[1].topology())])
        .run("check built --baseline plan --json")
}

/// The plan with these headings, and each row made from its name, port, name, port and rate.
fn rewritten(headings: &str, row: impl Fn([&str; 5]) -> String) -> String {
    let plan = racks()[0].plan().replace("Port ", "");
    let rows = plan.lines().skip(1).map(|line| row(line.split(',').collect_array().unwrap()));
    format!("{headings}\n{}\n", rows.format("\n"))
}

#[test]
fn every_form_of_one_plan_gives_the_same_causes() {
    let ufm = racks()[0].plan();
    let kind = |name: &str| if name.starts_with("gpu") { "MT4123" } else { "MQM8700" };
    let forms = [
        format!(
            "\u{feff}Rack 7, as built;;\r\n;;;;\r\n\r\n{}",
            ufm.replace(',', ";").replace('\n', "\r\n\r\n")
        ),
        ufm.replace(',', "\t").replace("4xHDR", "200000").to_uppercase(),
        ufm.replace("4xHDR", "2.00E+05"),
        ufm.replace("4xHDR", "\"200,000\"") + "leaf1,Port 9,,,\nTotal,64,,,\n",
        rewritten("A-Node,A-Port,Z-Node,Z-Port,Speed", |[a, b, c, d, _]| {
            format!("{a}, {b}.0, \"{c}\", P{d}, 200G")
        }),
        rewritten("Rack,U,Name,Port,Rack,U,Name,Port,Rate", |[a, b, c, d, _]| {
            format!("7,4,{c},{d},7,9,{a},{b},HDR")
        }),
        rewritten("# ibdm", |[a, b, c, d, _]| {
            format!("{} {a}\n  P{b} -4x-50G-> {} {c} P{d}\n", kind(a), kind(c))
        }),
    ];
    let ids = |plan: &str| {
        run(plan).causes().iter().map(|it| it.split(' ').next().unwrap().to_owned()).collect_vec()
    };
    assert_eq!(ids(&ufm).len(), 4);
    for form in forms {
        assert_eq!(ids(&form), ids(&ufm), "{form}");
    }
}

#[test]
fn a_plan_that_contradicts_itself_is_reported_with_its_lines() {
    let plan =
        format!("Rack 7\n\n{}gpu09,1,leaf1,1,4xHDR\nleaf1,2,gpu02,1,4xHDR\n", racks()[0].plan());
    let conflicts = run(&plan).findings("baseline.conflict");
    let [conflict] = &conflicts[..] else { panic!("{conflicts:?}") };
    let evidence = "leaf1:1: line 4 to gpu01:1 at 4xHDR and line 68 to gpu09:1 at 4xHDR";
    assert_eq!(conflict["evidence"], serde_json::json!([evidence]));
}

#[test]
fn what_cannot_be_read_is_refused_with_its_cause() {
    let plan = racks()[0].plan();
    for (plan, cause) in [
        (plan.replacen("4xHDR", "fast", 1), "line 2: \"fast\" is not a speed"),
        (plan.replace("gpu01,2", ",2"), "line 3: port \"2\" has no node's name"),
        (plan.lines().next().unwrap().into(), "no cable follows"),
        (plan.lines().skip(1).join("\n"), "with headings such as"),
    ] {
        let ran = run(&plan).exits(2);
        assert!(ran.json()["error"].as_str().unwrap().contains(cause), "{}", ran.stdout);
    }
}

#[test]
fn the_published_plans_are_read_whole() {
    let read = |name| lab::capture(name).map(|file| std::fs::read(file).unwrap());
    let ibdm = need!(read("cabling-plan/ibdm-fat-tree-128.topo"));
    let plan = import::plan::read(&ibdm).unwrap().unwrap();
    assert_eq!((plan.nodes.len(), plan.cables.len()), (17 + 128, 384));
    assert!(run(&String::from_utf8(ibdm).unwrap()).findings("baseline.conflict").is_empty());

    let sheet = need!(read("cabling-plan/hdr-spreadsheet.csv"));
    assert_eq!(import::plan::read(&sheet).unwrap().unwrap().cables.len(), 400);
    let conflict = run(&String::from_utf8(sheet).unwrap()).findings("baseline.conflict").remove(0);
    let lines = conflict["evidence"].as_array().unwrap();
    assert!(
        lines.len() == 40
            && lines.iter().all(|it| it.as_str().unwrap().starts_with("DSM07-0101-0801-02IB1:"))
    );
}

//! What holds for any input: exit statuses, limits, and what reaches the terminal.

use std::process::Stdio;

use lab::Ran;
use proptest::prelude::*;
use serde_json::Value;

use crate::{TICKET, ibscope};

#[test]
fn input_that_is_not_understood_says_what_would_be() {
    for input in ["", "hello", "\0\x01\x02", "{\"format\": 1}"] {
        let ran = Ran::with_input(&mut ibscope("check -"), input).exits(2);
        assert!(
            ran.stderr.contains("nothing in standard input was understood")
                && ran.stderr.contains("lspci")
        );
    }
    assert!(Ran::of(&mut ibscope("check no-such-file")).exits(2).stderr.contains("no-such-file"));
}

#[test]
fn one_file_that_is_not_understood_is_named_and_costs_no_more() {
    let ran = Ran::of(&mut ibscope("check LICENSE-MIT docs/examples/ticket.txt")).exits(1);
    assert!(ran.stderr.contains("LICENSE-MIT") && ran.stdout.contains("pcie.width-reduced"));
}

#[test]
fn input_above_the_limit_is_refused_unread() {
    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().set_len(1 << 40).unwrap();
    assert!(Ran::of(ibscope("check").arg(file.path())).exits(2).stderr.contains("512 MiB"));
}

#[test]
fn fail_on_moves_the_line() {
    Ran::with_input(&mut ibscope("check - --fail-on error"), TICKET).success();
    let only_a_note = TICKET.replace("Width x8", "Width x16").replace("6795.44", "11700.00");
    Ran::with_input(&mut ibscope("check -"), &only_a_note).success();
    Ran::with_input(&mut ibscope("check - --fail-on note"), &only_a_note).exits(1);
}

#[test]
fn control_characters_never_reach_the_terminal() {
    let saved = Ran::with_input(&mut ibscope("snapshot -"), TICKET).success().stdout;
    let inputs = [
        TICKET.replace("mlx5_0", "a\x1b]0;x\x07\u{9b}2J\x08b"),
        saved.replace("mlx5_0", r"a\u001b[2J\u009b\rb"),
    ];
    for input in inputs {
        for command in ["check -", "check - --json", "pcie -", "snapshot -"] {
            let shown = Ran::with_input(&mut ibscope(command), &input).stdout;
            assert!(
                shown.contains("3b:00.0") && !shown.contains(|c: char| c.is_control() && c != '\n'),
                "{shown:?}"
            );
        }
    }
    assert!(!Ran::of(ibscope("check").arg("\x1b[2J")).exits(2).stderr.contains('\x1b'));
}

#[test]
fn a_closed_pipe_is_no_error() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let ran = Ran::of(
        ibscope("pcie docs/examples/ticket.txt --fail-on error").stdout(Stdio::from(writer)),
    );
    assert_eq!(ran.success().stderr, "");
}

#[test]
fn reports_fit_100_columns_and_have_colour_only_on_request() {
    let long_name = TICKET.replace("mlx5_0", &"n".repeat(150));
    for command in ["check --demo", "pcie --demo", "check -", "pcie -", "explain"] {
        let shown = Ran::with_input(&mut ibscope(command), &long_name).stdout;
        let too_wide =
            shown.lines().find(|line| line.chars().count() > 100 || line.contains('\x1b'));
        assert!(!shown.is_empty() && too_wide.is_none(), "{command}: {too_wide:?}");
    }
    assert!(
        Ran::of(ibscope("check --demo").env("CLICOLOR_FORCE", "1").env_remove("NO_COLOR"))
            .stdout
            .contains('\x1b')
    );
}

#[test]
fn the_demo_says_that_it_is_simulated_and_shows_its_faults() {
    assert!(Ran::of(&mut ibscope("check --demo")).exits(1).stdout.contains("simulated"));
    let ran = Ran::of(&mut ibscope("check --demo --json"));
    assert_eq!(ran.findings("pcie.width-reduced")[0]["subject"], "node03 mlx5_0 (0000:3b:00.0)");
    assert!(ran.json()["simulated"] == true && ran.json()["format"] == 1);
}

/// Reads and judges whatever the bytes hold. It must end, and say nothing impossible.
/// Returns whether there was anything to judge.
fn judge(bytes: &[u8]) -> Result<bool, TestCaseError> {
    let Ok(snapshot) = import::read(bytes) else { return Ok(false) };
    for adapter in checks::Report::of(&snapshot).adapters {
        prop_assert!(
            adapter.ceiling.range().is_none_or(|range| range.conservative <= range.ceiling)
        );
    }
    Ok(!snapshot.is_empty())
}

proptest! {
    #![proptest_config(lab::seeded(400))]

    #[test]
    fn a_garbled_paste_causes_no_panic(bytes in lab::mangle::garbled(TICKET.into())) {
        judge(&bytes)?;
    }
}

/// Garbled bytes seldom get past the parser, so this changes values and keeps the JSON whole.
#[test]
fn a_garbled_snapshot_causes_no_panic() {
    let mut saved: Value =
        serde_json::from_str(include_str!("../samples/snapshot-format-1.json")).unwrap();
    let mut places = Vec::new();
    list_places(&saved["snapshot"], "/snapshot", &mut places);
    let (mut random, mut judged) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..CASES {
        let place = random.choice(&places).unwrap();
        let Some(value) = saved.pointer_mut(place) else { continue };
        let odd = odd_value(value, &mut random);
        let before = std::mem::replace(value, odd);
        let bytes = serde_json::to_vec(&saved).unwrap();
        if judge(&bytes).unwrap() {
            judged += 1;
            // Some changes stay, so that they meet later ones.
            if random.u8(..4) == 0 {
                continue;
            }
        }
        *saved.pointer_mut(place).unwrap() = before;
    }
    assert!(judged > CASES / 2, "only {judged} of {CASES} reached the rules");
}

const CASES: usize = 400;

fn list_places(value: &Value, place: &str, places: &mut Vec<String>) {
    let below: Vec<(String, &Value)> = match value {
        Value::Object(fields) => fields.iter().map(|(name, it)| (name.clone(), it)).collect(),
        Value::Array(items) => {
            items.iter().enumerate().map(|(n, it)| (n.to_string(), it)).collect()
        }
        _ => Vec::new(),
    };
    for (step, value) in below {
        let place = format!("{place}/{step}");
        list_places(value, &place, places);
        places.push(place);
    }
}

fn odd_value(value: &Value, random: &mut fastrand::Rng) -> Value {
    let numbers = [0, 0, 1, 1, 2, 255, 255, 65_535, u32::MAX.into(), u64::MAX];
    match value {
        Value::Number(_) => random.choice(numbers).into(),
        Value::Bool(set) => (!set).into(),
        Value::String(text) if random.bool() => {
            text.replace(char::is_numeric, &random.digit(10).to_string()).into()
        }
        Value::Array(items) => items.iter().cycle().take(random.usize(..4)).cloned().collect(),
        Value::Object(fields) => {
            fields.clone().into_iter().filter(|_| random.u8(..4) > 0).collect()
        }
        _ => Value::Null,
    }
}

#[test]
fn garbled_captures_cause_no_panic() {
    for kind in ["lspci", "lspci-hex", "ibstat", "ibstatus", "ibv_devinfo", "perftest"] {
        for file in lab::need!(lab::capture(kind)).read_dir().unwrap() {
            let mut clean = std::fs::read(file.unwrap().path()).unwrap();
            clean.truncate(6000);
            let mut runner = proptest::test_runner::TestRunner::new(lab::seeded(30));
            runner.run(&lab::mangle::garbled(clean), |bytes| judge(&bytes).map(drop)).unwrap();
        }
    }
}

#[test]
fn a_host_or_adapter_can_be_chosen_and_an_unknown_one_is_refused() {
    for command in ["check", "pcie"] {
        let chosen = Ran::of(&mut ibscope(&format!("{command} --demo --json --host node03")));
        assert_eq!(chosen.json()["adapters"].as_array().unwrap().len(), 1);
        for flag in ["--host", "-C", "--ca"] {
            let ran = Ran::of(&mut ibscope(&format!("{command} --demo {flag} nobody"))).exits(2);
            assert!(ran.stderr.contains("\"nobody\""), "{ran:?}");
        }
    }
}

#[test]
fn a_fragment_claims_no_more_than_it_shows() {
    let check = |paste| Ran::with_input(&mut ibscope("check -"), paste).success().stdout;
    let ports = check("State: Active\nRate: 400\nState: Active\nRate: 400\n");
    assert!(ports.matches("397.48").count() == 2 && !ports.contains("Gb/s InfiniBand"), "{ports}");
    let bare = check("3b:00.0 Ethernet controller: AMD Pensando Systems DSC Ethernet Controller\n");
    assert!(bare.starts_with("Too little was given to judge."), "{bare}");
}

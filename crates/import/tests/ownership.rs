//! Every line has one owner, and what has none is reported.

use ibscope_import::{self as import, Paste, tools};
use itertools::Itertools;
use lab::{Missing, capture, mangle, need};
use model::{Snapshot, SnapshotBuilder};
use proptest::prelude::*;
use proptest::sample::select;

const PROSE: [&str; 4] = [
    "And here is the other output, with a rate: 100 that I do not trust.",
    "Thanks for that. The port state: Down was on another host, LnkSta too.",
    "We then ran this on the second of the two machines:",
    "Is Width x4 normal for a card in this slot?\n\n-- \nJo",
];

/// The captures that are one tool's text, and this project's samples of the other tools.
fn samples() -> Result<Vec<(String, String)>, Missing> {
    let mut folders = Vec::from_iter(capture("")?.read_dir().unwrap().map(|it| it.unwrap().path()));
    folders.retain(|it| {
        it.is_dir()
            && !["sysfs", "eeprom", "cabling-plan", "opensm-conf"]
                .iter()
                .any(|name| it.ends_with(name))
    });
    folders.push(lab::project("crates/import/tests/samples"));
    let files = folders.iter().flat_map(|it| it.read_dir().unwrap().map(|it| it.unwrap().path()));
    let small =
        files.filter(|file| file.is_file() && file.metadata().unwrap().len() < 200_000).sorted();
    let texts = small.map(|file| (file.display().to_string(), std::fs::read(file).unwrap()));
    let texts = texts.filter(|(_, bytes)| import::is_text(bytes));
    Ok(texts.map(|(name, bytes)| (name, String::from_utf8_lossy(&bytes).into_owned())).collect())
}

fn claims(text: &str) -> Vec<(&'static str, [usize; 2])> {
    tools::claims(&Paste::new(text.as_bytes()))
}

/// Each line's owner.
fn owners(text: &str, offset: usize) -> Vec<(usize, &'static str)> {
    let paste = Paste::new(text.as_bytes());
    let claims = tools::claims(&paste);
    let owner =
        |number| claims.iter().find(|(_, [first, last])| (*first..=*last).contains(&number));
    paste
        .numbered_lines()
        .filter_map(|(number, _)| Some((number + offset, owner(number)?.0)))
        .collect()
}

/// Every value that was read, with the name of its field.
fn facts(snapshot: Snapshot) -> std::collections::BTreeSet<String> {
    fn leaves(key: &str, value: &serde_json::Value) -> Vec<String> {
        match value {
            serde_json::Value::Object(map) => {
                map.iter().flat_map(|(key, it)| leaves(key, it)).collect()
            }
            serde_json::Value::Array(list) => list.iter().flat_map(|it| leaves(key, it)).collect(),
            // Places in a list, and marks of what is absent.
            _ if key == "peer" || key == "node" || value.is_null() || *value == false => Vec::new(),
            _ => vec![format!("{key}={value}")],
        }
    }
    let read = Snapshot { unread: Vec::new(), ..snapshot };
    leaves("", &serde_json::to_value(read).unwrap()).into_iter().collect()
}

fn read(text: &str) -> Result<Snapshot, import::Error> {
    tools::read(&Paste::new(text.as_bytes()), |_| true)
}

#[test]
fn two_captures_with_prose_between_them_keep_their_lines_and_their_facts() {
    let samples = need!(samples());
    let pairs = (0..samples.len(), 0..samples.len(), select(&PROSE[..]));
    proptest!(lab::seeded(400), |((one, other, prose) in pairs)| {
        let [(first_name, first), (second_name, second)] = [&samples[one], &samples[other]];
        let above = format!("{}\n\n{prose}\n\n", first.trim_end());
        let both = format!("{above}{second}");
        let names = format!("{first_name} then {second_name}");

        let is_apart = claims(&both).iter().tuple_windows().all(|(above, below)| above.1[1] < below.1[0]);
        prop_assert!(is_apart, "{}", names);
        let alone = [owners(first, 0), owners(second, above.lines().count())].concat();
        prop_assert!(owners(&both, 0) == alone, "owners of {}", names);

        let mut apart = SnapshotBuilder::default();
        [first, second].into_iter().for_each(|text| apart.add(read(text).unwrap()));
        let together = read(&both).map_err(|error| TestCaseError::fail(format!("{names}: {error}")))?;
        let (together, apart) = (facts(together), facts(apart.finish()));
        let changed = together.symmetric_difference(&apart).take(9).collect_vec();
        prop_assert!(changed.is_empty(), "{}: {:?}", names, changed);
    });
}

#[test]
fn without_its_reader_a_tools_output_is_unread() {
    let samples = need!(samples());
    for tool in tools::TOOLS.iter().filter(|tool| tool.has_reader()) {
        let mut tried = 0;
        for (name, text) in &samples {
            let paste = Paste::new(text.as_bytes());
            let [with, without] = [true, false]
                .map(|is_on| tools::read(&paste, |it| is_on || it.name != tool.name).unwrap());
            let is_named =
                |snapshot: &Snapshot| snapshot.unread.iter().any(|it| *it.looks_like == *tool.name);
            if facts(with) != facts(without.clone()) {
                assert!(is_named(&without), "{name} without {}: {:?}", tool.name, without.unread);
                tried += 1;
            }
        }
        assert!(tried > 0, "no sample of {}", tool.name);
    }
}

#[test]
fn no_capture_is_passed_over_in_silence() {
    for (name, text) in need!(samples()) {
        assert_ne!(read(&text).unwrap(), Snapshot::default(), "{name}");
    }
}

#[test]
fn each_sample_gives_its_values_however_it_was_pasted() {
    for (name, expected) in [
        (
            "rdma",
            &[
                "firmware=\"20.39.1002\"",
                "lid=4",
                "netdev=\"ens1f1np1\"",
                "link_layer=\"ethernet\"",
            ][..],
        ),
        ("ibnodes", &["description=\"MF0;edge-a:MQM8700/U1\"", "port_count=41", "lid=7"]),
        ("ibnetdiscover-p", &["description=\"wren03 HCA-1\"", "speed=\"HDR\""]),
        ("lspci-t", &["address=\"0000:3b:00.1\"", "address=\"0000:3a:05.0\"", "secondary_bus=59"]),
        ("mlnx_tune", &["address=\"0000:5e:00.0\"", "width_downgraded=true", "max_payload=256"]),
        ("dmesg", &["address=\"0000:af:00.0\"", "at=\"0000:ae:00.0\""]),
        ("osu", &["message_bytes=4194304", "typical=1.13", "program=\"osu_bw\""]),
        ("ib_read_lat", &["typical=1.87", "worst=4.02", "program=\"ib_read_lat\"", "lid=28"]),
        ("perftest-json", &["rate=196.04", "queue_pairs=2", "operation=\"read\""]),
        ("errors", &["timeouts=\"LID 37\"", "why=\"the command was not found\""]),
    ] {
        let file = lab::project(&format!("crates/import/tests/samples/{name}.txt"));
        let text = std::fs::read_to_string(file).unwrap();
        let clean = read(&text).unwrap();
        assert_eq!(clean.unread, [], "{name}");
        let clean = facts(clean);
        assert!(expected.iter().all(|fact| clean.contains(*fact)), "{name}: {clean:?}");
        for (form, pasted) in mangle::as_pasted(&text) {
            assert_eq!(facts(read(&pasted).unwrap()), clean, "{name}, {form}");
        }
    }
}

#[test]
fn two_devices_at_one_address_are_in_two_hosts() {
    let row = |irq, name| format!("{irq}: 5 7 PCI-MSIX-0000:01:00.0 1-edge {name}\n");
    let [one, other] = [row(69, "virtio1-input.0"), row(99, "mlx5_comp0@pci:0000:01:00.0")];
    let found = facts(read(&format!("{one}\n{}\n\n{other}", PROSE[2])).unwrap());
    assert!(found.contains("number=99") && !found.contains("number=69"), "{found:?}");
}

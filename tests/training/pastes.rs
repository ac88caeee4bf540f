//! Every capture of these tools, quoted, wrapped and garbled.

use lab::mangle::{as_pasted, garbled};
use lab::need;
use model::Snapshot;
use proptest::prelude::*;

const FOLDERS: [&str; 15] = [
    "nvidia-smi",
    "nccl-log",
    "nccl-topo",
    "nccl-tests",
    "dmesg",
    "mlnx_qos",
    "dcb",
    "ethtool-S",
    "show_gids",
    "ibdev2netdev",
    "rdma-statistic",
    "mlxlink",
    "ethtool-m",
    "eeprom",
    "ibdiagnet",
];

fn captures() -> Result<Vec<(String, Vec<u8>)>, lab::Missing> {
    let mut all = Vec::new();
    for folder in FOLDERS {
        for file in lab::capture(folder)?.read_dir().unwrap() {
            let path = file.unwrap().path();
            all.push((
                format!("{folder}/{}", path.file_name().unwrap().display()),
                std::fs::read(path).unwrap(),
            ));
        }
    }
    all.sort();
    Ok(all)
}

fn verdict(snapshot: &Snapshot) -> String {
    let report = checks::Report::of(snapshot);
    let cables = checks::cables::Cables::of(snapshot, &model::fabric::Selection::All);
    let findings = Vec::from_iter(
        report.judgement.findings.iter().map(|it| (it.id, it.severity, &it.subject)),
    );
    format!(
        "{findings:?}\n{:?}\n{:?}\n{:?}\n{:?}",
        report.gpus, report.job, report.roce, cables.all
    )
}

#[test]
fn a_paste_gives_what_its_clean_text_gives() {
    let mut differing = Vec::new();
    for (name, bytes) in need!(captures()).into_iter().filter(|(_, bytes)| import::is_text(bytes)) {
        let read = |text: &str| {
            import::read(text.as_bytes())
                .map(|it| verdict(&it.joined()))
                .map_err(|it| it.to_string())
        };
        let clean = String::from_utf8_lossy(&bytes);
        let expected = read(&clean);
        let forms = as_pasted(&clean).into_iter().filter(|(_, text)| read(text) != expected);
        differing.extend(forms.map(|(form, _)| format!("{name}, {form}")));
    }
    assert!(differing.is_empty(), "{differing:#?}");
}

#[test]
fn a_garbled_capture_gives_a_result_or_an_error() {
    for (_, bytes) in need!(captures()) {
        let cases = (2_000_000 / bytes.len() as u32).clamp(8, 200);
        proptest!(lab::seeded(cases), |(bytes in garbled(bytes.clone()))| {
            if let Some(snapshot) = import::cables::read_image(&bytes).or_else(|| import::read(&bytes).ok()) {
                verdict(&snapshot.joined());
            }
        });
    }
}

//! GPUs, and the kernel's log.

use lab::{Ran, need};

use crate::{check, check_capture, ibscope, list, says};

fn near(gpu: &serde_json::Value) -> usize {
    list(&gpu["adapters"])
        .iter()
        .filter(|it| it["distance"] == "PIX" || it["distance"] == "PXB")
        .count()
}

#[test]
fn each_of_eight_gpus_has_its_adapters() {
    for (file, adapters) in [("nvidia-smi/topo-8gpu-8nic.txt", 8), ("nccl-topo/h100-roce.xml", 16)]
    {
        let report = need!(check_capture(file)).success().json();
        assert_eq!(list(&report["gpus"]).len(), 8, "{file}");
        assert!(
            list(&report["gpus"])
                .iter()
                .all(|gpu| near(gpu) == 2 && list(&gpu["adapters"]).len() == adapters)
        );
        assert!(list(&report["findings"]).is_empty(), "{file}");
    }
}

#[test]
fn one_adapter_for_eight_gpus_is_the_design() {
    let ran = need!(check_capture("nvidia-smi/topo-v100-one-hca.txt")).success();
    let distances = Vec::from_iter(
        list(&ran.json()["gpus"]).iter().map(|it| it["adapters"][0]["distance"].clone()),
    );
    assert_eq!(distances, ["NODE", "NODE", "PIX", "PIX", "SYS", "SYS", "SYS", "SYS"]);
    says(&ran, "gpu.far-from-adapter", &["design"]);
}

#[test]
fn an_idle_gpu_at_gen1_is_no_fault() {
    let report = need!(check_capture("nvidia-smi/q-4090-idle-gen1.txt")).success().json();
    assert_eq!((list(&report["gpus"]).len(), list(&report["findings"]).len()), (8, 0));
    assert!(
        report["gpus"][7]["pcie_link"] == "gen1 x16"
            && report["gpus"][7]["pcie_link_under_load"] == "gen4 x16"
    );
}

#[test]
fn the_demo_has_a_gpu_host_and_a_roce_host() {
    let causes =
        |host: &str| Ran::of(ibscope("check --demo --json --host").arg(host)).causes().join("; ");
    assert_eq!(
        causes("gpu01"),
        "gpu.narrow-link GPU (0000:73:00.0); gpu.no-gpudirect GPUDirect RDMA"
    );
    assert_eq!(causes("roce01"), "roce.loss mlx5_0 port 1; roce.pfc-unused mlx5_0 port 1");
    let tree = Ran::of(&mut ibscope("pcie --demo --host gpu01")).stdout;
    assert!(tree.contains("    GPU (0000:73:00.0)") && tree.contains("PIX"), "{tree}");
}

#[test]
fn a_card_that_overheats_is_one_cause() {
    let ran = need!(check_capture("dmesg/cx6dx-overheats.transcribed.txt")).exits(1);
    assert_eq!(ran.causes(), ["adapter.overheated adapter (0000:41:00.0)"]);
    says(&ran, "adapter.overheated", &["51 s after boot"]);
    says(&ran, "adapter.left-bus", &["204 s after boot", "adapter.overheated"]);

    let narrow = need!(check_capture("dmesg/cx5-pcie-limited.transcribed.txt"));
    says(&narrow, "pcie.width-reduced", &["0001:42:01.0"]);
    assert!(narrow.findings("adapter.slot-power").is_empty());
}

#[test]
fn a_logged_fault_stands_until_the_log_shows_its_end() {
    let line =
        |text: &str| format!("Mar  3 10:00:01 gpu07 kernel: mlx5_core 0000:3b:00.0: {text}\n");
    let refused = line("Port module event[error]: module 0, Cable error, Power budget exceeded");
    for (log, alarms) in [
        (
            line(
                "mlx5_pcie_event:299:(pid 8): Detected insufficient power on the PCIe slot (27W).",
            ),
            &["adapter.slot-power"][..],
        ),
        (line("mlx5_pcie_event:299:(pid 8): PCIe slot advertised sufficient power (27W)."), &[]),
        (
            line("poll_health:819:(pid 0): device's health compromised - reached miss count"),
            &["adapter.firmware-failed"],
        ),
        (refused.clone(), &["adapter.module-refused"]),
        (refused + &line("Port module event: module 0, Cable plugged"), &[]),
    ] {
        assert_eq!(check(&log).alarms(), alarms, "{log}");
    }
}

#[test]
fn the_topology_reader_follows_no_entity_and_stops_at_its_depth() {
    let folder = tempfile::tempdir().unwrap();
    let secret = folder.path().join("name");
    std::fs::write(&secret, "mlx5_99").unwrap();
    let body = r#"<system version="1"><cpu numaid="0"><pci busid="0000:10:00.0" class="0x060400">
<pci busid="0000:12:00.0" class="0x030200"><gpu dev="0" gdr="1"/></pci>
<pci busid="0000:13:00.0" class="0x020700"><nic><net name="&x;" speed="200000" gdr="1"/></nic></pci>
</pci></cpu></system>"#;
    let ran = check(&format!(
        "<!DOCTYPE system [<!ENTITY x SYSTEM \"file://{}\">]>\n{body}",
        secret.display()
    ));
    assert!(ran.stdout.contains("0000:12:00.0") && !ran.stdout.contains("mlx5_99"), "{ran:?}");
    let deep = check(&format!(
        "<system version=\"1\">\n{}",
        "<pci busid=\"0000:10:00.0\">\n".repeat(5000)
    ));
    assert!(deep.exits(2).stderr.contains("32 deep"));
}

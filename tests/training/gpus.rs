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

#[test]
fn a_gpu_and_a_sensor_are_read_from_sysfs() {
    let root = tempfile::tempdir().unwrap();
    let write = |path: &str, text: &str| {
        let path = root.path().join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, format!("{text}\n")).unwrap();
    };
    let link = |path: &str, target: &str| {
        let path = root.path().join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::os::unix::fs::symlink(target, path).unwrap();
    };
    let (port, switch) = ("0000:00:01.0", "0000:00:01.0/0000:01:00.0");
    let (gpu, adapter) = (
        format!("{switch}/0000:02:00.0/0000:03:00.0"),
        format!("{switch}/0000:02:01.0/0000:04:00.0"),
    );
    let bridges =
        [port, switch, &gpu[..38], &adapter[..38]].map(|path| (path, "0x060400", "0x8086"));
    for (path, class, vendor) in bridges
        .into_iter()
        .chain([(&*gpu, "0x030200", "0x10de"), (&*adapter, "0x020700", "0x15b3")])
    {
        let now = if path == gpu { "2.5 GT/s PCIe" } else { "16.0 GT/s PCIe" };
        let files = [
            ("class", class),
            ("vendor", vendor),
            ("device", "0x101b"),
            ("numa_node", "0"),
            ("current_link_speed", now),
            ("max_link_speed", "16.0 GT/s PCIe"),
            ("current_link_width", "16"),
            ("max_link_width", "16"),
        ];
        files
            .iter()
            .for_each(|(file, text)| write(&format!("sys/devices/pci0000:00/{path}/{file}"), text));
        link(
            &format!("sys/bus/pci/devices/{}", &path[path.len() - 12..]),
            &format!("../../../devices/pci0000:00/{path}"),
        );
    }
    link(&format!("sys/devices/pci0000:00/{gpu}/driver"), "../nvidia");
    link("sys/class/infiniband/mlx5_0/device", &format!("../../../devices/pci0000:00/{adapter}"));
    write("sys/class/infiniband/mlx5_0/ports/1/state", "4: ACTIVE");
    write("proc/sys/kernel/osrelease", "6.1.0");
    let judged = |taint, millidegrees| {
        write("sys/module/nvidia/taint", taint);
        write("sys/class/infiniband/mlx5_0/device/hwmon/hwmon3/temp1_input", millidegrees);
        write("sys/class/infiniband/mlx5_0/device/hwmon/hwmon3/temp1_crit", "105000");
        Ran::of(ibscope("check --json").arg(root.path()))
    };
    let gpu = &judged("OE", "62000").success().json()["gpus"][0];
    assert!(
        gpu["gpudirect"] == "dma_buf"
            && gpu["pcie_link_under_load"] == "gen4 x16"
            && near(gpu) == 1,
        "{gpu}"
    );
    assert_eq!(judged("POE", "106000").alarms(), ["adapter.overheated", "gpu.no-gpudirect"]);
}

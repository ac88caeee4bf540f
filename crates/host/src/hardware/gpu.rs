//! Whether adapters can reach GPU memory. It looks at the files that NCCL and RCCL look at.

use model::gpu::{GpuDirect, Gpus};
use model::pci::PciDevice;

use crate::Root;

/// RDMA learnt to register a DMA-BUF in this release. Distributions have added it to older ones.
const DMA_BUF_KERNEL: [u32; 2] = [5, 12];

pub fn read(root: &Root, pci: &[PciDevice]) -> Gpus {
    let driven_by = |driver: &str| {
        let gpu = pci.iter().find(|it| it.is_gpu() && it.driver.as_deref() == Some(driver))?;
        // A saved tree may lack the modules, and then says nothing about them.
        gpu.address.filter(|_| root.dir("sys/module").dir(driver).is_dir())
    };
    if let Some(address) = driven_by("nvidia") {
        let about = root.dir(format!("proc/driver/nvidia/gpus/{address}")).string("information");
        let model =
            about.as_deref().and_then(|it| it.lines().find_map(|it| it.strip_prefix("Model:")));
        Gpus {
            model: model.map(|model| model.trim().into()),
            driver_version: root.dir("sys/module/nvidia").text("version"),
            gpudirect: Some(of_nvidia(root)),
            ..Gpus::default()
        }
    } else if let Some(address) = driven_by("amdgpu") {
        Gpus {
            model: root.dir(format!("sys/bus/pci/devices/{address}")).text("product_name"),
            driver_version: root.dir("sys/module/amdgpu").text("version"),
            gpudirect: Some(of_amd(root)),
            ..Gpus::default()
        }
    } else {
        Gpus::default()
    }
}

fn of_nvidia(root: &Root) -> GpuDirect {
    let modules = [
        "module/nvidia_peermem",
        "kernel/mm/memory_peers/nv_mem",
        "kernel/mm/memory_peers/nv_mem_nc",
    ];
    if modules.iter().any(|module| root.dir("sys").dir(module).has("version")) {
        return GpuDirect::PeerMemory;
    }
    // Only the open driver exports a DMA-BUF. The other taints the kernel with P.
    let by_name =
        root.dir("proc/driver/nvidia").string("version").map(|it| it.contains("Open Kernel"));
    let by_taint = || root.dir("sys/module/nvidia").string("taint").map(|it| !it.contains('P'));
    let release = root.dir("proc/sys/kernel").string("osrelease").unwrap_or_default();
    let release = release.split(['.', '-']).map_while(|number| number.parse::<u32>().ok());
    match by_name.or_else(by_taint) {
        Some(false) => GpuDirect::Unavailable,
        Some(true) if release.take(2).ge(DMA_BUF_KERNEL) => GpuDirect::DmaBuf,
        _ => GpuDirect::NoPeerMemory,
    }
}

fn of_amd(root: &Root) -> GpuDirect {
    let is_registered = ["sys/kernel/mm", "sys/kernel", "sys"]
        .iter()
        .any(|folder| root.dir(folder).dir("memory_peers/amdkfd").has("version"));
    let is_offered = || {
        let symbols = root.dir("proc").string("kallsyms");
        symbols.is_some_and(|symbols| symbols.contains(" ib_register_peer_memory_client"))
    };
    if is_registered || is_offered() { GpuDirect::PeerMemory } else { GpuDirect::NoPeerMemory }
}

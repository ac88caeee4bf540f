//! Can the adapters reach GPU memory?

use model::Host;
use model::finding::Part;
use model::gpu::GpuDirect;

use super::layout::Gpu;
use crate::Case;
use crate::host::warning_if;

rules! {
    NO_GPUDIRECT = "gpu.no-gpudirect" {
        meaning: "The adapters cannot reach GPU memory, so every message is copied through the host's. That takes a peer memory module or DMA-BUF; the lack of one of them alone is no fault. It is a warning where neither works and a GPU shares a PCIe switch with an adapter.",
        fix: "Install NVIDIA's open kernel driver, which offers DMA-BUF from Linux 5.12 and CUDA 11.7 on. Or, with the RDMA drivers of DOCA or MLNX_OFED, load the peer memory module:\n$ modprobe nvidia_peermem",
    }
}

pub fn case(host: &Host, gpus: &[Gpu]) -> Option<Case> {
    let state = host.gpus.gpudirect?;
    let is_amd = gpus.first()?.function.is_some_and(|it| it.is_made_by(0x1002, "AMD/ATI"));
    let is_geforce = |gpu: &Gpu| gpu.facts.model.as_ref().is_some_and(|it| it.contains("GeForce"));
    let near = gpus.iter().filter(|gpu| gpu.nearest().is_some_and(|it| it.distance.is_near()));
    let near = near.count();
    let case = |is_sure: bool, summary: &'static str| {
        let evidence = format!("{near} of {} GPUs share a PCIe switch with an adapter", gpus.len());
        let case = NO_GPUDIRECT.case(
            warning_if(is_sure && near > 0),
            Part::Setting("GPUDirect RDMA"),
            summary,
        );
        case.evidence(gpus.iter().all(|gpu| !gpu.neighbours.is_empty()).then_some(evidence))
    };
    Some(match state {
        GpuDirect::PeerMemory | GpuDirect::DmaBuf | GpuDirect::Available => return None,
        _ if gpus.iter().all(is_geforce) => {
            case(false, "GeForce cards have no GPUDirect RDMA, so messages are copied through the host's memory.")
                .fix("None is possible with these GPUs.")
        }
        GpuDirect::Unavailable if host.gpus.topology.is_some() && host.gpus.driver_version.is_none() => {
            case(true, "NCCL's topology says that the adapters cannot reach GPU memory (gdr=\"0\"), so every message is copied through the host's memory.")
        }
        GpuDirect::Unavailable => {
            case(true, "The adapters cannot reach GPU memory: no peer memory module is loaded, and NVIDIA's proprietary driver offers no DMA-BUF. Every message is copied through the host's memory.")
        }
        GpuDirect::NoPeerMemory if is_amd => {
            case(false, "The kernel has no peer memory interface for AMD's GPUs. RCCL then copies through the host's memory, unless it uses DMA-BUF.")
                .fix("Install RDMA drivers with the peer memory interface and ROCm's amdgpu, or run the job with NCCL_DMABUF_ENABLE=1. The job's log shows whether it works.")
        }
        GpuDirect::NoPeerMemory => {
            case(false, "No peer memory module is loaded, and it is unknown whether this driver and kernel offer DMA-BUF. A job's log with NCCL_DEBUG=INFO shows whether GPUDirect RDMA works.")
        }
    })
}

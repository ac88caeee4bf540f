//! Settings of the machine as a whole.

use itertools::Itertools;
use model::finding::Part;
use model::host::{Iommu, Memlock, System};
use model::text::grouped;
use model::{Gbps, Host};

use super::warning_if;
use crate::Case;
use crate::card::Card;

rules! {
    IOMMU = "host.iommu" {
        meaning: "The IOMMU translates the address of each of the adapter's memory accesses. Its cache is small, and the misses slow a fast adapter.",
        fix: "Add iommu=pt to the kernel's command line (iommu.passthrough=1 on Arm) and reboot. Devices that are passed to virtual machines stay isolated; the host's own no longer are.",
    }
    GOVERNOR = "host.governor" {
        meaning: "The CPUs may run slowly to save power. The adapter moves large messages without them, so this shows in latency and small messages, and it upsets perftest's clock.",
        fix: "For all CPUs of the host, until the next boot:\n$ cpupower frequency-set -g performance",
    }
    MEMLOCK = "host.memlock" {
        meaning: "A process may lock little memory, and RDMA can use only locked memory. Programs fail to register their buffers, or fall back to copying. Root is exempt.",
        fix: "Put `* - memlock unlimited` in /etc/security/limits.d/rdma.conf, and LimitMEMLOCK=infinity in the unit of the service that starts jobs.",
    }
}

/// Reports of translation that costs bandwidth start at adapters of 100 Gb/s.
const FAST_ADAPTER: Gbps = Gbps(90.0);
const SMALL_MEMLOCK: u64 = 64 << 20;

pub fn judge(host: &Host, cards: &[Card]) -> Vec<Case> {
    let findings = [iommu(&host.system, cards), governor(&host.system), memlock(&host.system)];
    findings.into_iter().flatten().collect()
}

fn iommu(system: &System, cards: &[Card]) -> Option<Case> {
    let translated = cards.iter().filter(|card| {
        let domain = card.function().map(|function| function.iommu_domain.as_ref());
        domain.is_some_and(|own| {
            own.map_or(system.iommu == Some(Iommu::Translating), |own| own.starts_with("DMA"))
        })
    });
    let translated = Some(translated.collect_vec()).filter(|cards| !cards.is_empty())?;
    let is_fast = |card: &&Card| {
        !card.is_idle()
            && card
                .adapters
                .iter()
                .any(|adapter| card.ceiling_of(adapter).gbps() > Some(FAST_ADAPTER))
    };
    let matters = translated.iter().any(is_fast) && system.virtual_machine != Some(true);
    let summary = "The IOMMU translates every address that the adapter reads or writes. From about 100 Gb/s that can cost a large part of the bandwidth.";
    let evidence =
        translated.iter().map(|card| format!("{} is in a translating IOMMU domain", card.name()));
    Some(IOMMU.case(warning_if(matters), Part::Setting("IOMMU"), summary).evidence(evidence))
}

fn governor(system: &System) -> Option<Case> {
    let slow = system
        .governors
        .iter()
        .flatten()
        .filter(|(name, _)| name.as_str() != "performance")
        .collect_vec();
    // Under these two drivers `powersave` follows the load; under the others it is the lowest speed.
    let follows_load = system
        .frequency_driver
        .as_deref()
        .is_none_or(|driver| matches!(driver, "intel_pstate" | "amd-pstate-epp"));
    let pinned_low = !follows_load && slow.iter().any(|(name, _)| name.as_str() == "powersave");
    let summary = if pinned_low {
        "The CPUs are held at their lowest speed. That slows small messages and anything that is copied."
    } else {
        "The CPUs slow down when idle. That adds latency, but costs large messages nothing."
    };
    let evidence = slow.iter().map(|(name, cpus)| format!("governor {name} on CPUs {cpus}"));
    (!slow.is_empty()).then(|| {
        GOVERNOR
            .case(warning_if(pinned_low), Part::Setting("CPU frequency"), summary)
            .evidence(evidence)
    })
}

fn memlock(system: &System) -> Option<Case> {
    let Memlock::Bytes(limit @ ..=SMALL_MEMLOCK) = system.memlock? else { return None };
    let is_root = system.read_as_root == Some(true);
    let summary = if is_root {
        "This shell may lock little memory. Root is exempt, but users' jobs with the same limit cannot register their buffers."
    } else {
        "This user may lock little memory, so programs fail to register their buffers, or copy through small ones."
    };
    let evidence = format!("ulimit -l is {} KiB", grouped(limit / 1024));
    Some(
        MEMLOCK
            .case(warning_if(!is_root), Part::Setting("Locked memory"), summary)
            .evidence([evidence]),
    )
}

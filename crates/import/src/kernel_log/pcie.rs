//! The line in which a driver logs its PCIe bandwidth.
//!
//! ```text
//! mlx5_core 0000:5e:00.0: 63.008 Gb/s available PCIe bandwidth, limited by 8.0 GT/s PCIe x8 link
//!   at 0000:5d:02.0 (capable of 252.048 Gb/s with 16.0 GT/s PCIe x16 link)
//! mlx5_core 0000:5e:00.0: 252.048 Gb/s available PCIe bandwidth (16.0 GT/s PCIe x16 link)
//! ```

use std::collections::BTreeMap;
use std::sync::LazyLock;

use model::PciAddress;
use model::pci::{Generation, PciDevice, PcieLink, SlowestHop};
use regex::{Captures, Regex};

static LINE: LazyLock<Regex> = LazyLock::new(|| {
    let link =
        |name| format!(r"(?<{name}_speed>[0-9.]+) gt/s(?: pcie)? x(?<{name}_lanes>[0-9]+) link");
    let limited =
        format!(r", limited by {} at (?<at>\S+) \(capable of \S+ gb/s with ", link("slow"));
    let start =
        r"(?<driver>[a-z0-9_]+) (?<device>[0-9a-f:.]+): [0-9.]+ gb/s available pcie bandwidth";
    let line = format!(r"{start}(?:{limited}| \(){}", link("able"));
    Regex::new(&line.replace(' ', r"\s+")).expect("it is valid")
});

/// Drivers of cards that can do RDMA, though most often they do not.
const OTHER_DRIVERS: [&str; 6] = ["ice", "i40e", "bnxt_en", "cxgb4", "qede", "ionic"];

#[derive(Default)]
pub struct Devices {
    adapters: BTreeMap<Option<PciAddress>, PciDevice>,
    others: BTreeMap<Option<PciAddress>, PciDevice>,
}

impl Devices {
    pub fn take(&mut self, text: &str) {
        for line in LINE.captures_iter(&text.to_ascii_lowercase()) {
            let Some(device) = device(&line) else { continue };
            let list = match &line["driver"] {
                "mlx4_core" | "mlx5_core" | "hfi1" => &mut self.adapters,
                driver if OTHER_DRIVERS.contains(&driver) => &mut self.others,
                _ => continue,
            };
            // After a reboot the later line holds.
            list.insert(device.address, device);
        }
    }

    pub fn into_adapters(self) -> Vec<PciDevice> {
        if self.adapters.is_empty() { self.others } else { self.adapters }.into_values().collect()
    }
}

fn device(line: &Captures) -> Option<PciDevice> {
    let link = |name: &str| {
        let part = |part| line.name(&format!("{name}_{part}")).map(|found| found.as_str());
        PcieLink::new(Generation::from_printed(part("speed")?)?, part("lanes")?.parse().ok()?)
    };
    let able = link("able")?;
    let slowest_hop = match line.name("at") {
        Some(at) => Some(SlowestHop { link: link("slow")?, at: at.as_str().parse().ok()? }),
        None => None,
    };
    Some(PciDevice {
        address: Some(line["device"].parse().ok()?),
        driver: Some(line["driver"].into()),
        link_capability: Some(able),
        link: slowest_hop.is_none().then_some(able),
        slowest_hop,
        ..PciDevice::default()
    })
}

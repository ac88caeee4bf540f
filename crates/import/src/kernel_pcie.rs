//! The line in which a driver logs its PCIe bandwidth.
//!
//! ```text
//! mlx5_core 0000:5e:00.0: 63.008 Gb/s available PCIe bandwidth, limited by 8.0 GT/s PCIe x8 link
//!   at 0000:5d:02.0 (capable of 252.048 Gb/s with 16.0 GT/s PCIe x16 link)
//! mlx5_core 0000:5e:00.0: 252.048 Gb/s available PCIe bandwidth (16.0 GT/s PCIe x16 link)
//! ```

use std::collections::BTreeMap;
use std::sync::LazyLock;

use model::pci::{Generation, PciDevice, PcieLink, SlowestHop};
use model::{Host, Snapshot};
use regex::{Captures, Regex};

use crate::{Error, Paste};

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

pub fn read(paste: &Paste, found: &mut Snapshot) -> Result<(), Error> {
    let (mut adapters, mut others) = (BTreeMap::new(), BTreeMap::new());
    for line in LINE.captures_iter(paste.lower_case()) {
        let Some(device) = device(&line) else { continue };
        let list = match &line["driver"] {
            "mlx4_core" | "mlx5_core" | "hfi1" => &mut adapters,
            driver if OTHER_DRIVERS.contains(&driver) => &mut others,
            _ => continue,
        };
        // After a reboot the later line holds.
        list.insert(device.address, device);
        paste.took(line.get(0).map_or(0, |whole| whole.start()));
    }
    let pci = if adapters.is_empty() { others } else { adapters };
    crate::add_host(found, Host { pci: pci.into_values().collect(), ..Host::default() });
    Ok(())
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

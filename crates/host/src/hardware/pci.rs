//! PCI functions, from configuration space and from the files that sysfs puts beside it.

use import::pci_config;
use model::pci::{ErrorCounts, Generation, PciDevice, PcieLink};
use model::{Gap, PciAddress};

use crate::{Root, SysDir};

pub fn read(root: &Root) -> (Vec<PciDevice>, Vec<Gap>) {
    let (mut devices, mut gaps) = (Vec::new(), Vec::new());
    for (name, dir) in root.dir("sys/bus/pci/devices").children() {
        let Ok(address) = name.parse() else { continue };
        let mut device = PciDevice { address: Some(address), ..from_attributes(&dir) };
        if worth_configuration_space(&device) {
            let decoded = pci_config::decode(&dir.bytes("config").unwrap_or_default());
            gaps.extend(decoded.gap(&name));
            device.fill(decoded.device);
        }
        devices.push(device);
    }
    devices.sort_by_key(|device| device.address);
    (devices, gaps)
}

/// A processor has hundreds of internal functions with no link, and each read of 4 KiB is slow.
fn worth_configuration_space(device: &PciDevice) -> bool {
    let internal = matches!(device.class, Some(0x0880 | 0x1101));
    !internal || device.link_capability.is_some()
}

fn from_attributes(dir: &SysDir) -> PciDevice {
    let link = |speed, width| {
        PcieLink::new(Generation::from_printed(&dir.string(speed)?)?, dir.parse(width)?)
    };
    PciDevice {
        vendor_id: dir.hex("vendor"),
        device_id: dir.hex("device"),
        class: dir.hex::<u32>("class").map(|class| (class >> 8) as u16),
        driver: dir.link_name("driver"),
        virtual_function: dir.has("physfn").then_some(true),
        parent: addresses_along(dir).into_iter().rev().nth(1),
        numa_node: dir.parse("numa_node"),
        local_cpus: dir.parse("local_cpulist"),
        link_capability: link("max_link_speed", "max_link_width"),
        link: link("current_link_speed", "current_link_width"),
        errors: error_counts(dir),
        iommu_domain: dir.text("iommu_group/type"),
        ..PciDevice::default()
    }
}

/// The functions that a path in `sys/devices` leads through, from the root port down.
fn addresses_along(dir: &SysDir) -> Vec<PciAddress> {
    let real = dir.real_path().unwrap_or_default();
    real.iter().filter_map(|part| part.to_str()?.parse().ok()).collect()
}

fn error_counts(dir: &SysDir) -> Option<ErrorCounts> {
    // Probing for a function that is not there raises the kinds that are left out.
    let total_without = |file, harmless: &[&str]| {
        let counts = dir.string(file)?;
        let sum = |names: &[&str]| {
            let rows = counts.lines().filter(|row| names.iter().any(|name| row.starts_with(name)));
            let values = rows.filter_map(|row| row.rsplit(' ').next()?.parse().ok());
            values.fold(0, u64::saturating_add)
        };
        Some(sum(&["TOTAL"]).saturating_sub(sum(harmless)))
    };
    Some(ErrorCounts {
        corrected: total_without("aer_dev_correctable", &["NonFatalErr", "Advisory"])?,
        non_fatal: total_without("aer_dev_nonfatal", &["UnsupReq", "Unsupported"]),
        fatal: total_without("aer_dev_fatal", &[]),
    })
}

//! The values of a host's port that sysfs, `ibstatus` and `ibstat` spell alike.

use std::str::FromStr;

use model::host::HostPort;
use model::{Gbps, Guid};

/// Reads `4: ACTIVE`, `Active` or `PORT_ACTIVE (4)`, and physical states likewise.
pub fn state<T: FromStr>(text: &str) -> Option<T> {
    let word = text.split_whitespace().find(|word| word.starts_with(char::is_alphabetic))?;
    word.to_ascii_uppercase().trim_start_matches("PORT_").replace('_', "").parse().ok()
}

/// Reads `200 Gb/sec (4X HDR)`. Old kernels leave out the speed when it is SDR.
pub fn rate(text: &str) -> HostPort {
    let mut words = text.split([' ', '\t', '\n', '(', ')']).filter(|word| !word.is_empty());
    let nominal_rate = words.next().and_then(nominal_rate);
    let width = words.nth(1).and_then(|word| word.parse().ok());
    let speed = width.and(words.next().unwrap_or("SDR").parse().ok());
    HostPort { nominal_rate, width, speed, ..HostPort::default() }
}

pub(crate) fn nominal_rate(number: &str) -> Option<Gbps> {
    number.parse().ok().filter(|rate| (1.0..1e5).contains(rate)).map(Gbps)
}

/// The port GUID in the lower half of a GID.
pub fn guid_of_gid(gid: &str) -> Option<Guid> {
    gid.splitn(5, ':').nth(4)?.parse().ok().filter(|guid| *guid != Guid(0))
}

/// The PCI device id in a Mellanox adapter's type, such as `MT4119`.
pub fn part_id(adapter_type: &str) -> Option<u16> {
    adapter_type.split_whitespace().next()?.to_ascii_uppercase().strip_prefix("MT")?.parse().ok()
}

/// Soft-RoCE and Soft-iWARP devices are nearly always called after their drivers.
pub(crate) fn is_software(device: &str) -> Option<bool> {
    ["rxe", "siw"].iter().any(|driver| device.starts_with(driver)).then_some(true)
}

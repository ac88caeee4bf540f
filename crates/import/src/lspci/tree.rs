//! `lspci -t`, which gives each device's bridge, and with `-v` its name.
//!
//! ```text
//! -+-[0000:3a]-+-00.0-[3b]--+-00.0  Mellanox Technologies MT27800 Family [ConnectX-5]
//!  |           |            \-00.1  Mellanox Technologies MT27800 Family [ConnectX-5]
//! ```
//!
//! Mail loses the columns, so a branch is told by its marks: `+` has more siblings, and `\` is the last.

use std::sync::LazyLock;

use model::pci::PciDevice;
use model::{Host, PciAddress, Snapshot};
use regex::Regex;

use crate::{Error, Paste};

/// Each step of a line: a root bus, a device, the bus below a bridge, or the start of a list.
static STEP: LazyLock<Regex> = LazyLock::new(|| {
    let bus = r"\[(?:(?<domain>[0-9a-f]{4,8}):)?(?<bus>[0-9a-f]{2})(?:-[0-9a-f]{2})?\]";
    let device = r"(?<slot>[0-9a-f]{2}\.[0-7])";
    Regex::new(&format!(r"^-*(?:{bus}|{device}|(?<list>\+))")).expect("it is valid")
});
static BRANCH: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m)^(?:[+\\]-[\[0-9a-f]|-\+-\[|-\[)").expect("it is valid"));

/// A domain and a bus; `None` for the list of root buses, and where the tree was cut.
type Bus = Option<(u32, u8)>;

pub fn read(paste: &Paste, found: &mut Snapshot) -> Result<(), Error> {
    let (text, mut lists, mut pci) = (paste.lower_case(), Vec::<Bus>::new(), Vec::new());
    let starts = Vec::from_iter(BRANCH.find_iter(text).map(|branch| branch.start()));
    for (place, &start) in starts.iter().enumerate() {
        if paste.opens_block(start) || text[start..].starts_with('-') {
            lists.clear();
        }
        let (mut at, mut bus) = match text.as_bytes()[start] {
            b'+' => (start + 1, lists.last().copied().flatten()),
            b'\\' => (start + 1, lists.pop().flatten()),
            _ => (start, None),
        };
        // Whether the last device of `pci` is the one that this line has got to.
        let mut is_placed = false;
        while let Some(step) = STEP.captures(&text[at..]) {
            at += step[0].len();
            let hex = |name| u32::from_str_radix(step.name(name)?.as_str(), 16).ok();
            if let Some(number) = hex("bus") {
                let domain = hex("domain").or(bus.map(|(domain, _)| domain));
                bus = domain.map(|domain| (domain, number as u8));
                if let Some(PciDevice { class, secondary_bus, .. }) =
                    pci.last_mut().filter(|_| is_placed)
                {
                    (*class, *secondary_bus) = (Some(0x0604), Some(number as u8));
                }
            } else if let Some(slot) = step.name("slot") {
                let address = bus.and_then(|(domain, bus)| {
                    format!("{domain:04x}:{bus:02x}:{}", slot.as_str()).parse::<PciAddress>().ok()
                });
                is_placed = address.is_some();
                pci.extend(address.map(|_| PciDevice { address, ..PciDevice::default() }));
            } else {
                lists.push(bus);
            }
        }
        let Some(device) = pci.last_mut().filter(|_| is_placed) else { continue };
        let end = starts.get(place + 1).copied().unwrap_or(text.len());
        let lines = paste.text()[at..end].lines().take_while(|line| !line.contains("lspci"));
        let name = Vec::from_iter(lines.flat_map(str::split_ascii_whitespace)).join(" ");
        if name.starts_with(char::is_alphanumeric) {
            device.name = Some(name.into());
            device.class = device.class.or(class_of(device));
        }
        paste.took(start);
    }
    // With no name, nothing tells an adapter from any other device.
    pci.retain(|device| device.name.is_some() || device.class.is_some());
    crate::add_host(found, Host { pci, ..Host::default() });
    Ok(())
}

/// The tree gives no class, which for a known adapter goes without saying.
fn class_of(device: &PciDevice) -> Option<u16> {
    let name = device.name.as_ref()?;
    let is_adapter = name.contains("ConnectX") || name.contains("Connect-IB");
    (is_adapter && !name.contains("Bridge")).then_some(0x0280)
}

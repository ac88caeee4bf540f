//! The line that opens a device: `04:00.0 InfiniBand: Mellanox Technologies MT26428 (rev b0)`.

use itertools::Itertools;
use model::PciAddress;
use model::pci::PciDevice;

use crate::Paste;
use crate::words::Words;

/// The classes that ibscope tells apart, by the names that lspci has given them.
const CLASSES: &[(&str, u16)] = &[
    ("Ethernet controller", 0x0200),
    ("Infiniband controller", 0x0207),
    ("Fabric controller", 0x0208),
    ("Network controller", 0x0280),
    ("VGA compatible controller", 0x0300),
    ("3D controller", 0x0302),
    ("Display controller", 0x0380),
    ("Host bridge", 0x0600),
    ("PCI bridge", 0x0604),
    ("InfiniBand", 0x0c06),
    ("Processing accelerators", 0x1200),
];

/// The words that open the line after a heading.
const FIRST_FIELDS: &[&str] = &["subsystem:", "control:", "flags:", "devicename:", "00:"];

/// More than any heading has, however it was wrapped.
const MAX_WORDS: usize = 40;

/// If the line opens a device just as `lspci -v` printed it, the place after the device's lines.
pub fn end_of_device(paste: &Paste, heading: usize) -> Option<usize> {
    let origins = paste.origins();
    let is_field = |index: &usize| {
        origins[*index].is_indented && origins[*index].number == origins[index - 1].number + 1
    };
    let mut fields = (heading + 1..origins.len()).take_while(is_field);
    let first = fields.next().filter(|_| !origins[heading].is_indented)?;
    let word = |index| paste.line(index).split(' ').next().unwrap_or_default();
    word(heading).parse::<PciAddress>().ok()?;
    let mut labels = FIRST_FIELDS.iter().chain(&["physical"]);
    labels.find(|label| label.eq_ignore_ascii_case(word(first)))?;
    Some(fields.last().unwrap_or(first) + 1)
}

/// Reads a heading whose first word has been taken. `lspci -PP` puts the path before the address.
pub fn read(first: &str, words: &mut Words) -> Option<PciDevice> {
    first.as_bytes().iter().rev().nth(1).filter(|dot| **dot == b'.')?;
    let address: PciAddress = first.rsplit('/').next()?.parse().ok()?;
    let mut ahead = *words;
    let heading = unwrapped(&mut ahead);
    let (class, name) = heading.split_once(": ")?;
    class.chars().all(|c| c.is_alphanumeric() || " -/()[].".contains(c)).then_some(())?;
    *words = ahead;

    let name = name.split(" (rev ").next()?.split(" (prog-if ").next()?;
    let (name, ids) = split_number(name, ids);
    let (class_name, class) = split_number(class, hex);
    let named_class = CLASSES.iter().find(|(known, _)| known.eq_ignore_ascii_case(class_name));
    Some(PciDevice {
        address: Some(address),
        class: class.or(named_class.map(|(_, class)| *class)),
        vendor_id: ids.map(|ids| ids.0),
        device_id: ids.map(|ids| ids.1).or_else(|| hex(name.rsplit_once(" Device ")?.1)),
        virtual_function: name.contains("Virtual Function").then_some(true),
        name: (!name.is_empty()).then(|| name.into()),
        ..PciDevice::default()
    })
}

/// The rest of the heading. Later lines belong to it if the device's first field follows them, or
/// while they carry on its brackets, or if they end as a name does.
fn unwrapped(words: &mut Words) -> String {
    let mut ahead = *words;
    let mut parts = Vec::new();
    let mut own_line = None;
    let mut open_brackets = 0;
    while let Some(word) = ahead.peek().filter(|_| parts.len() < MAX_WORDS) {
        let before = ahead;
        ahead.next();
        if ahead.opened_line() {
            if FIRST_FIELDS.contains(&word) || (word, ahead.peek()) == ("physical", Some("slot:")) {
                *words = before;
                return parts.iter().join(" ");
            } else if word.parse::<PciAddress>().is_ok() {
                ahead = before;
                break;
            } else if open_brackets <= 0 && !word.starts_with(['(', '[']) || word.contains('@') {
                own_line.get_or_insert((parts.len(), before));
            }
        }
        open_brackets +=
            word.matches(['(', '[']).count() as i32 - word.matches([')', ']']).count() as i32;
        parts.push(ahead.as_written());
    }
    let ends_name = |rest: &[&str]| {
        rest.last().is_some_and(|last| last.ends_with([']', ')']))
            && !rest.iter().any(|word| word.contains([':', '@', '$', '#']))
    };
    let own_line = own_line.filter(|(length, _)| !ends_name(&parts[*length..]));
    let (length, end) = own_line.unwrap_or((parts.len(), ahead));
    *words = end;
    parts[..length].iter().join(" ")
}

/// Parts a name from the number that `-nn` puts after it in brackets, or `-n` in its place.
fn split_number<T>(text: &str, number: impl Fn(&str) -> Option<T>) -> (&str, Option<T>) {
    let bracketed = text.strip_suffix(']').and_then(|text| text.rsplit_once(" ["));
    let (name, last) =
        bracketed.unwrap_or(("", text.trim_start_matches("Class ").trim_start_matches("Device ")));
    number(last).map_or((text, None), |number| (name, Some(number)))
}

fn ids(text: &str) -> Option<(u16, u16)> {
    let (vendor, device) = text.split_once(':')?;
    hex(vendor).zip(hex(device))
}

fn hex(text: &str) -> Option<u16> {
    u16::from_str_radix(text, 16).ok().filter(|_| text.len() == 4)
}

//! `mlnx_qos` and iproute2's `dcb`, which show the same settings.
//!
//! ```text
//! Priority trust state: dscp
//!         prio:3 dscp:31,30,29,28,27,26,25,24,
//!         enabled     0   0   0   1   0   0   0   0
//!
//! prio-pfc 0:off 1:off 2:off 3:on 4:off 5:off 6:off 7:off
//! dscp-prio AF31:3 48:6
//! ```

use std::collections::{BTreeMap, HashSet};
use std::sync::LazyLock;

use itertools::Itertools;
use model::Snapshot;
use model::roce::{Buffers, Interface, Priorities};
use regex::Regex;

use super::pattern;
use crate::{Error, Paste};

static MLNX_QOS_COMMAND: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"mlnx_qos\b[^;|&]*? (?:-i\s*|--interface[=\s]\s*)([^\s;|&>]+)"));
static DCB_COMMAND: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\bdcb\b[^;|&]*? dev ([^\s;|&>]+)"));

/// Each field's name is a group's, and the group holds its value.
static MLNX_QOS: LazyLock<Regex> = LazyLock::new(|| {
    let fields = [
        r"priority trust state: (?<trust>pcp|dscp)\b",
        r"prio:(?<dscp_row>\d dscp:[\d,]+)",
        r"receive buffer size \(bytes\): (?<sizes>(?:\d+,\s*){7}\d+)",
        r"^enabled(?<enabled>(?: [01]\b){8})",
        r"^buffer(?<buffers>(?: \d\b){8})",
    ];
    pattern(&fields.join("|"))
});
static DCB: LazyLock<Regex> = LazyLock::new(|| {
    let fields = [
        r"prio-pfc(?<prio_pfc>(?: \d:o(?:n|ff)){8})",
        r"dscp-prio(?<dscp_prio>(?: \w+:\d\b)+)",
        r"prio-buffer(?<prio_buffer>(?: \d:\d){8})",
        r"buffer-size(?<buffer_size>(?: \d:[\d.]+[km]?b?){8})",
    ];
    pattern(&fields.join("|"))
});

pub fn read_mlnx_qos(paste: &Paste, found: &mut Snapshot) -> Result<(), Error> {
    super::read_interfaces(paste, found, &MLNX_QOS_COMMAND, |block| readings(block, &MLNX_QOS))
}

pub fn read_dcb(paste: &Paste, found: &mut Snapshot) -> Result<(), Error> {
    super::read_interfaces(paste, found, &DCB_COMMAND, |block| readings(block, &DCB))
}

/// A field that comes again starts the next reading.
fn readings(block: &str, fields: &Regex) -> Vec<Interface> {
    let (mut all, mut reading, mut seen) = (Vec::new(), Reading::default(), HashSet::new());
    for found in fields.captures_iter(block) {
        let mut names = fields.capture_names().flatten();
        let Some((field, value)) = names.find_map(|it| Some((it, found.name(it)?))) else {
            continue;
        };
        if field != "dscp_row" && !seen.insert(field) {
            all.push(std::mem::take(&mut reading).finish());
            seen = [field].into();
        }
        reading.take(field, &value.as_str().to_ascii_lowercase());
    }
    all.push(reading.finish());
    all.retain(|interface| *interface != Interface::default());
    all
}

#[derive(Default)]
struct Reading {
    interface: Interface,
    buffer_of_priority: Option<[u8; 8]>,
    buffer_bytes: Option<[u32; 8]>,
}

impl Reading {
    fn take(&mut self, field: &str, value: &str) {
        let words = || value.split([' ', '\t', '\n', ',']).filter(|word| !word.is_empty());
        // `3:on` and a bare `1` both stand in the order of the priorities.
        let values = || words().filter_map(|word| word.rsplit(':').next());
        match field {
            "trust" => self.interface.trust = value.parse().ok(),
            "enabled" | "prio_pfc" => {
                let enabled = values().positions(|it| it == "1" || it == "on");
                self.interface.pfc = Some(Priorities::from_iter(enabled.map(|it| it as u8)));
            }
            "buffers" | "prio_buffer" => {
                self.buffer_of_priority = values().filter_map(|it| it.parse().ok()).collect_array();
            }
            "sizes" | "buffer_size" => {
                self.buffer_bytes = values().filter_map(size).collect_array()
            }
            "dscp_row" => {
                let mut numbers = values().filter_map(|it| it.parse::<u8>().ok());
                let Some(priority) = numbers.next() else { return };
                self.map().extend(numbers.map(|dscp| (dscp, priority)));
            }
            _ => {
                let pairs = words().filter_map(|word| word.split_once(':'));
                self.map().extend(pairs.filter_map(|(name, to)| dscp(name).zip(to.parse().ok())));
            }
        }
    }

    fn map(&mut self) -> &mut BTreeMap<u8, u8> {
        self.interface.dscp_priorities.get_or_insert_default()
    }

    fn finish(self) -> Interface {
        let buffers = self.buffer_of_priority.zip(self.buffer_bytes);
        let buffers = buffers.map(|(of_priority, bytes)| Buffers { of_priority, bytes });
        Interface { buffers, ..self.interface }
    }
}

/// `896`, `896b` or `256kb`.
fn size(text: &str) -> Option<u32> {
    let number = text.trim_end_matches('b');
    let (number, unit) = match (number.strip_suffix('k'), number.strip_suffix('m')) {
        (Some(number), _) => (number, 1 << 10),
        (_, Some(number)) => (number, 1 << 20),
        _ => (number, 1),
    };
    Some((number.parse::<f64>().ok()? * f64::from(unit)) as u32)
}

/// A number, or a name of RFC 2474, 2597 or 3246.
fn dscp(name: &str) -> Option<u8> {
    match *name.as_bytes() {
        [b'c', b's', class @ b'0'..=b'7'] => Some((class - b'0') * 8),
        [b'a', b'f', class @ b'1'..=b'4', drop @ b'1'..=b'3'] => {
            Some((class - b'0') * 8 + (drop - b'0') * 2)
        }
        _ if name == "ef" => Some(46),
        _ if name == "default" => Some(0),
        _ => name.parse().ok().filter(|dscp| *dscp < 64),
    }
}

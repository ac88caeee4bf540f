//! `ethtool -S` and `ethtool -a`.
//!
//! ```text
//! NIC statistics:
//!      rx_prio3_pause: 1266552
//! ```

use std::sync::LazyLock;

use model::roce::counters::Counts;
use model::roce::{GlobalPause, Interface};
use model::{Host, Snapshot};
use regex::Regex;

use super::{Readings, pattern};
use crate::{Error, Paste};

static COMMAND: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"ethtool (?:-s|--statistics) ([^\s;|&>]+)"));
static COUNTER: LazyLock<Regex> = LazyLock::new(|| pattern(r"^((?:\[\d+\]: )?[\w.-]+): (\d+)$"));
static HEADING: LazyLock<Regex> = LazyLock::new(|| pattern("^nic statistics:"));
static PAUSE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"pause parameters for (\S+): autonegotiate: \S+ rx: (on|off) tx: (on|off)(?: rx negotiated: (on|off) tx negotiated: (on|off))?",
    )
});

pub fn read_statistics(paste: &Paste, found: &mut Snapshot) -> Result<(), Error> {
    super::read_interfaces(paste, found, &COMMAND, |block| {
        let has_headings = HEADING.is_match(block);
        let all = HEADING.split(block).flat_map(|part| readings(part, has_headings));
        all.map(|counts| Interface { statistics: Some(counts), ..Interface::default() }).collect()
    })
}

/// Where grep has cut the headings, a name that comes again starts the next reading.
fn readings(text: &str, is_one: bool) -> Vec<Counts> {
    let (mut all, mut counts) = (Vec::new(), Counts::new());
    for line in COUNTER.captures_iter(text) {
        let (name, Ok(count)) = (line[1].to_ascii_lowercase(), line[2].parse()) else { continue };
        if !is_one && counts.contains_key(name.as_str()) {
            all.push(std::mem::take(&mut counts));
        }
        counts.insert(name.into(), count);
    }
    all.extend(Some(counts).filter(|counts| !counts.is_empty()));
    all
}

pub fn read_pause(paste: &Paste, found: &mut Snapshot) -> Result<(), Error> {
    let mut readings = Readings::default();
    for listed in PAUSE.captures_iter(paste.text()) {
        paste.took(listed.get(0).map_or(0, |whole| whole.start()));
        let is_on = |negotiated: usize, asked: usize| {
            let state = listed.get(negotiated).or(listed.get(asked));
            state.is_some_and(|it| it.as_str().eq_ignore_ascii_case("on"))
        };
        let global_pause = Some(GlobalPause { rx: is_on(4, 2), tx: is_on(5, 3) });
        let interface = (listed[1].into(), Interface { global_pause, ..Interface::default() });
        readings.add(Host { interfaces: [interface].into(), ..Host::default() });
    }
    readings.add_to(found)
}

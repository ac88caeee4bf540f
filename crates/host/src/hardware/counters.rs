//! A host port's counters. A file that reads `N/A (no PMA)`, or fails, is left out.

use std::collections::BTreeMap;
use std::time::Duration;

use model::{Counter, Counters, Host, Text};

use crate::{Root, SysDir};

pub fn standard(port: &SysDir) -> Option<Counters> {
    let (basic, extended) = (port.dir("counters"), port.dir("counters_ext"));
    let mut counters = Counters::default();
    for counter in Counter::all() {
        // Old MLNX_OFED keeps 32 bits in counters/, and the 64-bit values in a folder of its own.
        if let Some(value) = extended.parse(&format!("{}_64", counter.key())).filter(|n| *n > 0) {
            counters.set(counter, value);
        } else if let Some(value) = basic.parse(counter.key()) {
            counters.set_basic(counter, value);
        }
    }
    (!counters.known().is_empty()).then_some(counters)
}

pub fn of_driver(port: &SysDir) -> Option<BTreeMap<Text, u64>> {
    let dir = port.dir("hw_counters");
    // `lifespan` is a setting that sits among the counters.
    let names = dir.children().into_iter().map(|(name, _)| name).filter(|name| name != "lifespan");
    let counters: BTreeMap<_, _> =
        names.filter_map(|name| Some((name.as_str().into(), dir.parse(&name)?))).collect();
    (!counters.is_empty()).then_some(counters)
}

/// Reads every port's counters again, `elapsed` after the last time, and records how they rose.
pub fn read_counters_again(root: &Root, host: &mut Host, elapsed: Duration) {
    for (name, device) in &mut host.devices {
        for (number, port) in &mut device.ports {
            let dir = root.dir(format!("sys/class/infiniband/{name}/ports/{number}"));
            if let (Some(counters), Some(now)) = (&mut port.counters, standard(&dir)) {
                counters.advance(now, elapsed.as_secs_f64());
            }
            if let (Some(before), Some(now)) = (&mut port.hw_counters, of_driver(&dir)) {
                port.hw_counters_rise = Some(rises(before, &now));
                port.hw_counters_seconds = Some(elapsed.as_secs_f64());
                *before = now;
            }
        }
    }
    crate::roce::read_counters_again(root, host, elapsed);
}

/// Records in `later` how its ports' counters have risen since `earlier`, a reading of the same host.
pub fn note_rises(earlier: &Host, later: &mut Host, elapsed: Duration) {
    for (name, device) in &mut later.devices {
        for (number, port) in &mut device.ports {
            let then = earlier.devices.get(name).and_then(|device| device.ports.get(number));
            let Some(then) = then else { continue };
            if let (Some(mut counters), Some(now)) = (then.counters.clone(), &mut port.counters) {
                counters.advance(now.totals, elapsed.as_secs_f64());
                *now = counters;
            }
            let both = then.hw_counters.as_ref().zip(port.hw_counters.as_ref());
            port.hw_counters_rise = both.map(|(before, now)| rises(before, now));
            port.hw_counters_seconds = both.map(|_| elapsed.as_secs_f64());
        }
    }
}

fn rises(before: &BTreeMap<Text, u64>, now: &BTreeMap<Text, u64>) -> BTreeMap<Text, u64> {
    let rises = model::roce::counters::rise(before, now).into_iter();
    rises.filter(|(_, rise)| *rise > 0).collect()
}

//! A db_csv's counters. Most have a narrow column and a wide one.

use model::{Counter, CounterClass, Counters, PortCounters, Rise};

use super::sections::Row;

/// The seconds between ibdiagnet's two readings.
pub const USUAL_PAUSE: f64 = 1.0;

/// The value of `--pm_pause_time` among ibdiagnet's arguments.
pub fn pause(arguments: &str) -> Option<f64> {
    let mut words = arguments.split([' ', '=', '\n']).filter(|word| !word.is_empty());
    words.find(|word| *word == "--pm_pause_time")?;
    words.next()?.parse::<u32>().ok().filter(|seconds| *seconds > 0).map(f64::from)
}

/// The narrow column's value, and the wide one's unless it is a negative number.
fn columns(row: &Row, counter: Counter) -> [Option<u64>; 2] {
    let name = counter.name().to_ascii_lowercase();
    let wide = ["ext", "extended"].iter().find_map(|end| row.number(&format!("{name}{end}")));
    [row.number(&name), wide].map(|value| value.filter(|value: &u64| *value < 1 << 63))
}

/// Adapters leave some wide error counters at zero, so the larger count is the true one.
fn count(row: &Row, counter: Counter) -> Option<(u64, bool)> {
    match columns(row, counter) {
        [narrow, Some(wide)] if counter.class() == CounterClass::Traffic || Some(wide) > narrow => {
            Some((wide, true))
        }
        [narrow, _] => Some((narrow?, false)),
    }
}

pub fn totals(row: &Row) -> Option<PortCounters> {
    let mut totals = Counters::default();
    for counter in Counter::all() {
        match count(row, counter) {
            Some((value, true)) => totals.set(counter, value),
            Some((value, false)) => totals.set_basic(counter, value),
            None => {}
        }
    }
    (!totals.known().is_empty()).then(|| totals.into())
}

/// A counter that is stuck shows a rise of zero, which says nothing.
pub fn add_rise(port: &mut PortCounters, row: &Row, seconds: f64) {
    let moving = (port.totals.known() - port.totals.saturated()).iter();
    let counts = moving.filter_map(|counter| Some((counter, count(row, counter)?.0)));
    port.rise = Some(Rise { seconds, counts: counts.collect() });
}

//! How much a port's error counters mean. Hosts' ports and switches' ports are judged alike.

use enumset::{EnumSet, enum_set};
use model::Counter::{self, *};
use model::text::{duration, grouped};
use model::{Counters, PortCounters, Rise};

use crate::Severity;

/// Signs of a bad cable, connector or port.
pub const DAMAGE: EnumSet<Counter> =
    enum_set!(SymbolErrors | LinkErrorRecovery | RcvErrors | LinkIntegrityErrors | BufferOverruns);

/// Counters that every reboot or routing change raises, and that matter only while they rise.
const LOSS: EnumSet<Counter> = enum_set!(LinkDowned | XmitDiscards);

/// The specification allows one bit error in 10^12, which is 120 symbol errors an hour on 4X QDR.
const SYMBOL_ERRORS_ALLOWED_PER_SECOND: f64 = 120.0 / 3600.0;

pub struct Assessment {
    pub severity: Severity,
    /// Whether the evidence is a rise between two readings, and not a count of unknown age.
    pub rising: bool,
    pub counters: EnumSet<Counter>,
}

impl Assessment {
    /// Such as `SymbolErrorCounter +120 in 10 s`, of the port that was assessed.
    pub fn evidence(&self, port: &PortCounters) -> String {
        match port.rise.as_ref().filter(|_| self.rising) {
            Some(rise) => {
                format!(
                    "{} in {}",
                    listed(&rise.counts, self.counters, "+"),
                    duration(rise.seconds)
                )
            }
            None => format!("{} since last cleared", listed(&port.totals, self.counters, "")),
        }
    }
}

/// `None` for a clean port.
///
/// Errors that rise are a warning. Totals of unknown age are a note, since plugging a cable in
/// raises them too, unless no second reading exists and they are too large for that.
pub fn assess(port: &PortCounters) -> Option<Assessment> {
    let counters = port.rise.as_ref().map(risen_too_far).unwrap_or_default();
    if !counters.is_empty() {
        return Some(Assessment { severity: Severity::Warning, rising: true, counters });
    }

    let totals = &port.totals;
    let counters = too_high(totals);
    if counters.is_empty() {
        return None;
    }
    let steady = port.rise.as_ref().map_or(EnumSet::empty(), |rise| rise.counts.known());
    let too_large = above(totals, (counters & DAMAGE) - steady, |counter| match counter {
        LinkErrorRecovery => 100,
        _ => 1000,
    });
    // No number of reboots fills LinkDowned, and once full it hides every further drop.
    let is_too_large = !too_large.is_empty() || totals.saturated().contains(LinkDowned);
    let severity = if is_too_large { Severity::Warning } else { Severity::Note };
    Some(Assessment { severity, rising: false, counters })
}

/// Whether a link has gone down so much more often than its like that reboots do not explain it.
pub fn drops_stand_out(drops: u64, usual: u64) -> bool {
    drops >= 20 && drops >= usual.saturating_mul(10)
}

/// The upper one of two in the middle.
pub fn median(mut counts: Vec<u64>) -> Option<u64> {
    let middle = counts.len() / 2;
    (!counts.is_empty()).then(|| *counts.select_nth_unstable(middle).1)
}

/// Whether [`assess`] would give nothing.
pub fn is_clean(totals: &Counters, rise: Option<&Rise>) -> bool {
    too_high(totals).is_empty() && rise.is_none_or(|rise| risen_too_far(rise).is_empty())
}

fn risen_too_far(rise: &Rise) -> EnumSet<Counter> {
    above(&rise.counts, DAMAGE | LOSS, |counter| match counter {
        SymbolErrors => (SYMBOL_ERRORS_ALLOWED_PER_SECOND * rise.seconds).ceil() as u64,
        _ => 0,
    })
}

fn too_high(totals: &Counters) -> EnumSet<Counter> {
    above(totals, DAMAGE | LOSS, |counter| match counter {
        LinkDowned => 100,
        XmitDiscards => 1000,
        _ => 0,
    })
}

pub(crate) fn above(
    counts: &Counters,
    among: EnumSet<Counter>,
    allowed: impl Fn(Counter) -> u64,
) -> EnumSet<Counter> {
    // Nearly all are zero, on 70,000 ports at every sweep.
    let is_above =
        |counter: &Counter| counts.get(*counter).is_some_and(|n| n > 0 && n > allowed(*counter));
    among.iter().filter(is_above).collect()
}

pub(crate) fn listed(counts: &Counters, shown: EnumSet<Counter>, sign: &str) -> String {
    let each = counts.iter().filter(|(counter, _)| shown.contains(*counter)).map(|(counter, n)| {
        let stuck = if counts.saturated().contains(counter) { " or more" } else { "" };
        format!("{} {sign}{}{stuck}", counter.name(), grouped(n))
    });
    each.collect::<Vec<_>>().join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn port(readings: &[&[(Counter, u64)]]) -> PortCounters {
        let reading = |values: &[(Counter, u64)]| {
            let mut counters = Counters::default();
            values.iter().for_each(|(counter, value)| counters.set_basic(*counter, *value));
            counters
        };
        let mut port = PortCounters::from(reading(readings[0]));
        readings[1..].iter().for_each(|later| port.advance(reading(later), 10.0));
        port
    }

    fn severity(readings: &[&[(Counter, u64)]]) -> Option<Severity> {
        assess(&port(readings)).map(|assessment| assessment.severity)
    }

    #[test]
    fn what_reboots_and_routing_leave_behind_is_clean() {
        let usual = [(LinkDowned, 9), (XmitDiscards, 30), (Vl15Dropped, 14), (XmitWait, 1 << 30)];
        assert_eq!(severity(&[&usual]), None);
    }

    #[test]
    fn a_total_is_weaker_evidence_than_a_rise() {
        assert_eq!(severity(&[&[(SymbolErrors, 40)]]), Some(Severity::Note));
        let port = port(&[&[(SymbolErrors, 10)], &[(SymbolErrors, 40)]]);
        let rising = assess(&port).unwrap();
        assert_eq!(rising.severity, Severity::Warning);
        assert_eq!(rising.evidence(&port), "SymbolErrorCounter +30 in 10 s");
    }

    #[test]
    fn a_large_total_is_a_warning_until_it_is_seen_to_stand_still() {
        let (large, stuck) = ([(SymbolErrors, 5000)], [(SymbolErrors, 65535)]);
        assert_eq!(severity(&[&large]), Some(Severity::Warning));
        assert_eq!(severity(&[&large, &large]), Some(Severity::Note));
        assert_eq!(severity(&[&stuck, &stuck]), Some(Severity::Warning));
    }
}

//! How much a port's error counters mean. Hosts' ports and switches' ports are judged alike.

use enumset::{EnumSet, enum_set};
use model::Counter::{self, *};
use model::text::grouped;
use model::{Counters, PortCounters};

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
    /// Such as `SymbolErrorCounter +120 in 10 s`.
    pub evidence: String,
}

/// `None` for a clean port.
///
/// Errors that rise are a warning. Totals of unknown age are a note, since plugging a cable in
/// raises them too, unless no second reading exists and they are too large for that.
pub fn assess(port: &PortCounters) -> Option<Assessment> {
    if let Some(rise) = &port.rise {
        let allowed = (SYMBOL_ERRORS_ALLOWED_PER_SECOND * rise.seconds).ceil() as u64;
        let counters = above(&rise.counts, DAMAGE | LOSS, |counter| match counter {
            SymbolErrors => allowed,
            _ => 0,
        });
        if !counters.is_empty() {
            let evidence =
                format!("{} in {:.0} s", listed(&rise.counts, counters, "+"), rise.seconds);
            return Some(Assessment {
                severity: Severity::Warning,
                rising: true,
                counters,
                evidence,
            });
        }
    }

    let totals = &port.totals;
    let counters = above(totals, DAMAGE | LOSS, |counter| match counter {
        LinkDowned => 100,
        XmitDiscards => 1000,
        _ => 0,
    });
    if counters.is_empty() {
        return None;
    }
    let steady = port.rise.map_or(EnumSet::empty(), |rise| rise.counts.known());
    let too_large = above(totals, (counters & DAMAGE) - steady, |counter| match counter {
        LinkErrorRecovery => 100,
        _ => 1000,
    });
    let severity = if too_large.is_empty() { Severity::Note } else { Severity::Warning };
    let evidence = format!("{} since last cleared", listed(totals, counters, ""));
    Some(Assessment { severity, rising: false, counters, evidence })
}

fn above(
    counts: &Counters,
    among: EnumSet<Counter>,
    allowed: impl Fn(Counter) -> u64,
) -> EnumSet<Counter> {
    among.iter().filter(|counter| counts.get(*counter) > Some(allowed(*counter))).collect()
}

fn listed(counts: &Counters, shown: EnumSet<Counter>, sign: &str) -> String {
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
        let rising = assess(&port(&[&[(SymbolErrors, 10)], &[(SymbolErrors, 40)]])).unwrap();
        assert_eq!(rising.severity, Severity::Warning);
        assert_eq!(rising.evidence, "SymbolErrorCounter +30 in 10 s");
    }

    #[test]
    fn a_large_total_is_a_warning_until_it_is_seen_to_stand_still() {
        let (large, stuck) = ([(SymbolErrors, 5000)], [(SymbolErrors, 65535)]);
        assert_eq!(severity(&[&large]), Some(Severity::Warning));
        assert_eq!(severity(&[&large, &large]), Some(Severity::Note));
        assert_eq!(severity(&[&stuck, &stuck]), Some(Severity::Warning));
    }
}

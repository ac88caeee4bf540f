//! Errors before and after FEC.

use itertools::Itertools;
use model::LinkSpeed::{Edr, Hdr, Ndr};
use model::cable::{BitErrors, Fec, FecCounts, Medium};
use model::text::grouped;

use super::fault::Strength::{self, Remark, Suspect};
use super::fault::{Fault, Side};
use super::light::LANE;

rules! {
    UNCORRECTED = "cable.fec-errors" {
        meaning: "More errors get through a link's FEC than its kind allows. A handful, or a count \
                  of unknown age, is a note.",
        fix: "Clean and reseat both ends, clear the counters and read them again under load. If \
              errors still get through, replace the cable.",
    }
    RAW = "cable.raw-errors" {
        meaning: "A link has more errors before FEC than its kind should. Some are normal from HDR \
                  on, and those that FEC corrects cost nothing, so this is a note.",
        fix: "Clean and reseat both ends at the next chance. The link has little margin left.",
    }
    CLIMBING = "cable.errors-climbing" {
        meaning: "`serve` sees FEC correct at least ten times as many errors on a link as it used \
                  to. Links often do this before they drop.",
        fix: "Drain the link's jobs, then clean and reseat both ends. If the rate stays high, \
              replace the cable.",
    }
}

/// Plugging a cable in lets a few errors through, and a rate made from them means little.
const ENOUGH_ERRORS: u64 = 10;
const MANY_OF_UNKNOWN_AGE: u32 = 1000;
/// Healthy lanes differ tenfold, and below this rate by any factor.
const LANE_FACTOR: u64 = 50;
const LEAST_RATE_TO_COMPARE: f64 = 1e-9;

struct Levels {
    raw: f64,
    effective: f64,
    symbol: f64,
}

/// NVIDIA's levels for InfiniBand, the more lenient where they go by the chip. For other links,
/// the 10⁻¹² that InfiniBand and Ethernet both specify.
fn levels(side: Side) -> Levels {
    let is_copper = side.module().and_then(|it| it.medium) == Some(Medium::PassiveCopper);
    let raw = |of_copper| if is_copper { of_copper } else { 1e-5 };
    let (raw, effective, symbol) = match (side.speed, side.phy.fec.map(Fec::retransmits)) {
        (Some(Ndr), Some(true)) => (raw(1e-6), 1e-11, 1e-14),
        (Some(Ndr), Some(false)) => (raw(1e-7), 1e-13, 1e-13),
        (Some(Ndr), None) => (raw(1e-6), 1e-11, 1e-13),
        (Some(Hdr), _) => (1e-5, 1e-13, 1e-13),
        (Some(Edr), _) => (1e-9, 1e-13, 1e-13),
        (_, Some(false)) => (1e-5, 1e-12, 1e-12),
        _ => (1e-5, 1e-11, 1e-12),
    };
    Levels { raw, effective, symbol }
}

/// `3e-9`, or `0`.
pub fn rate_in_words(rate: f64) -> String {
    if rate == 0.0 { "0".into() } else { format!("{rate:.0e}") }
}

fn over(errors: &BitErrors) -> String {
    match errors.seconds {
        Some(seconds @ ..600.0) => format!(" over {seconds:.0} s"),
        Some(seconds @ ..36_000.0) => format!(" over {:.0} min", seconds / 60.0),
        Some(seconds) => format!(" over {:.0} h", seconds / 3600.0),
        None => String::new(),
    }
}

pub fn faults(side: Side) -> Vec<Fault> {
    // Without a link the receiver counts noise.
    if side.is_up == Some(false) {
        return Vec::new();
    }
    let Some(errors) = &side.phy.bit_errors else { return Vec::from_iter(of_unknown_age(side)) };
    let levels = levels(side);
    let passed = uncorrected(errors, &levels);
    let raw = raw(errors, &levels).filter(|_| passed.is_none());
    let faults = [odd_lane(errors), passed, raw].into_iter().flatten();
    faults.map(|fault| fault.doubted_if(errors.is_uncertain == Some(true))).collect()
}

fn uncorrected(errors: &BitErrors, levels: &Levels) -> Option<Fault> {
    let rates = [
        ("symbol", errors.symbol, levels.symbol),
        ("effective", errors.effective, levels.effective),
    ];
    let rates = rates.into_iter().filter_map(|(name, rate, level)| Some((name, rate?, level)));
    let (name, rate, level) = rates.max_by(|a, b| (a.1 / a.2).total_cmp(&(b.1 / b.2)))?;
    (rate >= level / 2.0).then_some(())?;
    let is_enough = errors.effective_errors.is_none_or(|count| count >= ENOUGH_ERRORS);
    let count = errors.effective_errors.map(|count| format!(" ({} errors)", grouped(count)));
    let (rate_seen, level_seen) = (rate_in_words(rate), rate_in_words(level));
    let seen = format!(
        "{name} BER {rate_seen}{}{}; the limit is {level_seen}",
        over(errors),
        count.unwrap_or_default()
    );
    let strength = Strength::sure_if(is_enough && rate >= level);
    let fault = UNCORRECTED.fault(strength, "has errors that get through FEC", seen);
    Some(Fault { weight: (rate / level) as u64, ..fault })
}

fn raw(errors: &BitErrors, levels: &Levels) -> Option<Fault> {
    let rate = errors.raw.filter(|rate| *rate > levels.raw)?;
    let (rate_seen, level) = (rate_in_words(rate), rate_in_words(levels.raw));
    let seen = format!("raw BER {rate_seen}{}; the limit is {level}", over(errors));
    let fault =
        RAW.fault(Remark, "has more raw errors than it should, though FEC corrects them", seen);
    Some(Fault { weight: (rate / levels.raw) as u64, ..fault })
}

fn odd_lane(errors: &BitErrors) -> Option<Fault> {
    let lanes =
        errors.raw_by_lane.as_ref().filter(|_| errors.raw >= Some(LEAST_RATE_TO_COMPARE))?;
    let (worst, next) = lanes.iter().sorted().rev().next_tuple()?;
    (*worst >= next.max(&ENOUGH_ERRORS).saturating_mul(LANE_FACTOR)).then(|| {
        let seen =
            format!("raw errors by lane: {}", lanes.iter().map(|it| grouped(*it)).join("; "));
        LANE.fault(Suspect, "has a lane with many more raw errors than the others", seen)
    })
}

/// With PLR such blocks are sent again, and are usual.
fn of_unknown_age(side: Side) -> Option<Fault> {
    let blocks = side.phy.fec_counts.as_ref()?.uncorrectable_blocks;
    (blocks >= MANY_OF_UNKNOWN_AGE && side.phy.fec?.has_known_counters()).then(|| {
        let more = if blocks == FecCounts::STUCK { " or more" } else { "" };
        let seen =
            format!("{}{more} uncorrectable blocks since last cleared", grouped(blocks.into()));
        let says = "has let errors through FEC, but the count does not tell when";
        let fix = "See whether the count still rises:\n$ ibscope fabric cables --interval 60";
        Fault { fix, weight: blocks.into(), ..UNCORRECTED.fault(Remark, says, seen) }
    })
}

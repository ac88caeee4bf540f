//! Lasers that are off, and light that is missing or weak.

use itertools::Itertools;
use model::cable::{Gauge, Module};

use super::fault::Strength::{self, Remark, Sure, Suspect};
use super::fault::{Fault, Side};

rules! {
    LASER_OFF = "cable.laser-off" {
        meaning: "A module's laser draws no current and gives no light, so the fault is at this \
                  end and not in the fibre. An adapter keeps it off for a module that it refuses.",
        fix: "See whether the port is enabled, and whether the kernel's log or `mlxlink` says that \
              the module is unsupported or draws too much power. If so, use one that the adapter \
              supports. Otherwise replace it.",
    }
    NO_LIGHT = "cable.no-light" {
        meaning: "A module receives no light. It is a note on a port that may be unused, and on a \
                  link that is up, where the reading must be wrong.",
        fix: "Check that the fibre is plugged in at both ends with the right polarity, and that \
              the far port is enabled.",
    }
    WEAK_LIGHT = "cable.weak-light" {
        meaning: "A module receives less light than its own limits ask for, or far less than the \
                  other end sends. Below its alarm limit it is a warning.",
        fix: "Clean the connectors at both ends and at any patch panel, and look for a tight bend. \
              If the light stays weak, replace the fibre.",
    }
    LANE = "cable.lane-odd" {
        meaning: "One lane of a cable has much less light, or many more raw errors, than the others.",
        fix: "Clean and reseat both ends. If the lane stays so, replace the cable, and then the \
              modules one at a time.",
    }
}

/// No receiver of these modules works with less, and an unlit one reads up to about this.
pub const DARK_DBM: f64 = -30.0;
pub const OFF_MA: f64 = 0.1;
/// The standards for up to 2 km allow the fibre 5 dB at most, and readings are off by 1 or 2.
const MAX_LOSS_DB: f64 = 7.0;
const SHORT_REACH_M: f64 = 2000.0;
/// The standards allow lanes to differ by about this much.
const MAX_SPREAD_DB: f64 = 4.0;

pub fn fault(side: Side) -> Option<Fault> {
    let module = side.module().filter(|_| !side.is_disabled)?;
    if is_laser_off(module) && side.is_up != Some(true) {
        return Some(laser_off(module));
    }
    // The far end has the finding for its own laser.
    let is_far_off = side.far_module().is_some_and(is_laser_off) && side.is_up != Some(true);
    let rx = module.rx_dbm.as_ref().filter(|_| !is_far_off)?;
    if is_dark(rx) {
        // A module that does not measure light has no limits for it.
        return rx.alarm.map(|_| no_light(side, rx));
    }
    // A lane that is switched off in both directions is not part of the link.
    let is_unused = |lane: usize| {
        let tx = module.tx_dbm.as_ref().and_then(|tx| tx.values.get(lane));
        rx.values[lane] <= DARK_DBM && tx.is_some_and(|tx| *tx <= DARK_DBM)
    };
    let lanes = (0..rx.values.len()).filter(|lane| !is_unused(*lane));
    let lanes = lanes.sorted_by(|a, b| rx.values[*a].total_cmp(&rx.values[*b])).collect_vec();
    let (&weakest, others) = lanes.split_first()?;
    weak(side, rx, weakest).or_else(|| {
        let median = rx.values[*others.get(others.len() / 2)?];
        (median - rx.values[weakest] > MAX_SPREAD_DB).then(|| {
            let seen = format!("receives {}", in_words(rx));
            LANE.fault(Suspect, "has a lane with much less light than the others", seen)
        })
    })
}

fn is_dark(power: &Gauge) -> bool {
    power.highest() <= Some(DARK_DBM)
}

fn is_laser_off(module: &Module) -> bool {
    let no_current = module.bias_ma.as_ref().map(|bias| bias.highest() < Some(OFF_MA));
    let signs = [no_current, module.tx_dbm.as_ref().map(is_dark)];
    signs.contains(&Some(true)) && !signs.contains(&Some(false))
}

fn in_words(power: &Gauge) -> String {
    format!("{} dBm", power.values.iter().map(|dbm| format!("{dbm:.1}")).join(", "))
}

fn laser_off(module: &Module) -> Fault {
    let bias = module.bias_ma.as_ref().map(|_| "bias 0 mA".to_owned());
    let tx = module.tx_dbm.as_ref().map(|tx| format!("sends {}", in_words(tx)));
    let rx = module.rx_dbm.as_ref().map(|rx| format!("receives {}", in_words(rx)));
    let gauges = [&module.bias_ma, &module.tx_dbm].into_iter().flatten();
    let is_measured = gauges.into_iter().any(|gauge| gauge.alarm.is_some());
    let says = "has a module whose laser is off, so the fault is not in the fibre";
    LASER_OFF.fault(
        Strength::sure_if(is_measured),
        says,
        [bias, tx, rx].into_iter().flatten().join("; "),
    )
}

fn no_light(side: Side, rx: &Gauge) -> Fault {
    let seen = format!("receives {}{}", in_words(rx), sent(side, None));
    match side.is_up {
        Some(true) => Fault {
            fix: "Nothing, if the link counts no errors. Read the module again to be sure.",
            ..NO_LIGHT.fault(
                Remark,
                "is up, yet its module reads no light: a doubtful reading",
                seen,
            )
        },
        Some(false) => NO_LIGHT.fault(Suspect, "is down, and its module receives no light", seen),
        None => NO_LIGHT.fault(Sure, "has a module that receives no light", seen),
    }
}

/// What the far end sends on this lane, or else on its weakest.
fn far_tx<'a>(side: Side<'a>, lane: Option<usize>) -> Option<(f64, &'a Gauge)> {
    let tx = side.far_module()?.tx_dbm.as_ref().filter(|tx| !is_dark(tx))?;
    let same_lanes = side.module()?.rx_dbm.as_ref()?.values.len() == tx.values.len();
    Some((lane.filter(|_| same_lanes).map(|lane| tx.values[lane]).or(tx.lowest())?, tx))
}

fn sent(side: Side, lane: Option<usize>) -> String {
    far_tx(side, lane)
        .map(|(dbm, _)| format!("; the far end sends {dbm:.1} dBm"))
        .unwrap_or_default()
}

fn weak(side: Side, rx: &Gauge, lane: usize) -> Option<Fault> {
    let (light, far) = (rx.values[lane], far_tx(side, Some(lane)));
    let below =
        |limits: Option<model::cable::Limits>| limits.map(|it| it.low).filter(|low| light < *low);
    let is_short = side.module()?.reach_m.is_none_or(|metres| metres <= SHORT_REACH_M);
    let (strength, limit) = if light <= DARK_DBM {
        // The other legs of a breakout cable may lead nowhere.
        let dark = rx.values.iter().filter(|dbm| **dbm <= DARK_DBM).count();
        (Strength::sure_if(dark == 1 && side.is_up != Some(true)), String::new())
    } else if let Some(low) = below(rx.alarm) {
        (Sure, format!(", below its alarm limit of {low:.1}"))
    } else if let Some(low) = below(rx.warning) {
        (Suspect, format!(", below its warning limit of {low:.1}"))
    } else {
        far.filter(|(sent, _)| is_short && sent - light > MAX_LOSS_DB)?;
        (Suspect, String::new())
    };
    let which = if rx.values.len() > 1 { format!("lane {} ", lane + 1) } else { String::new() };
    let seen = format!("{which}receives {light:.1} dBm{limit}{}", sent(side, Some(lane)));
    let is_far_weak =
        |(sent, tx): (f64, &Gauge)| tx.warning.or(tx.alarm).is_some_and(|it| sent < it.low);
    let fault = match far.map(is_far_weak) {
        Some(true) => Fault {
            fix: "Replace the module at the far end.",
            ..WEAK_LIGHT.fault(strength, "has weak light, because a laser gives too little", seen)
        },
        Some(false) => WEAK_LIGHT.fault(strength, "loses too much light between its ends", seen),
        None => Fault {
            fix: "Read the far end's module. If it sends enough, clean the connectors, and then \
                  replace the fibre. If not, replace that module.",
            ..WEAK_LIGHT.fault(strength, "receives too little light", seen)
        },
    };
    Some(Fault { weight: (-light * 10.0) as u64, ..fault })
}

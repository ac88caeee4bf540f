//! A module's heat, voltage and lasers against its own limits.

use model::cable::Gauge;

use super::fault::Strength::{Sure, Suspect};
use super::fault::{Fault, Side};

rules! {
    HOT = "cable.hot" {
        meaning: "A module is hotter than its own limits. Past its alarm limit it is a warning; \
                  past its warning limit, or within 5 °C of the alarm, a note.",
        fix: "Check the fans, the direction of the airflow and the temperature of the inlet. If \
              the modules beside it are cool, replace this one.",
    }
    OUT_OF_LIMITS = "cable.out-of-limits" {
        meaning: "A module's voltage, laser current or power is past its own alarm limit.",
        fix: "Reseat the module, and replace it if the reading stays. Too much received light \
              needs an attenuator, or modules made for a shorter reach.",
    }
}

/// Where a module gives no warning limit, it is taken to be this far below the alarm.
const NEAR_ALARM: f64 = 5.0;

pub fn hot(side: Side) -> Option<Fault> {
    let heat = side.module()?.celsius.as_ref()?;
    let (celsius, alarm) = (heat.highest()?, heat.alarm?.high);
    let warning = heat.warning.map_or(alarm - NEAR_ALARM, |limits| limits.high);
    let (strength, says) = match celsius {
        _ if celsius >= alarm => (Sure, "has a module that is too hot"),
        _ if celsius >= warning => (Suspect, "has a module that is nearly too hot"),
        _ => return None,
    };
    let seen = format!("{celsius:.0} °C; its alarm limit is {alarm:.0} °C");
    Some(Fault { weight: celsius as u64, ..HOT.fault(strength, says, seen) })
}

pub fn out_of_limits(side: Side) -> Option<Fault> {
    let module = side.module().filter(|_| !side.is_disabled)?;
    // Below `off` a laser is switched off, which is another rule's.
    let past = |name: &str, gauge: &Option<Gauge>, unit: &str, off: f64| {
        let Gauge { values, alarm, .. } = gauge.as_ref()?;
        let alarm = (*alarm)?;
        let is_past = |value: &&f64| **value > alarm.high || (**value < alarm.low && **value > off);
        let (value, low, high) = (values.iter().find(is_past)?, alarm.low, alarm.high);
        Some(format!("{name} {value:.2} {unit}; its limits are {low:.2} to {high:.2}"))
    };
    let seen = past("voltage", &module.volts, "V", 0.0)
        .or_else(|| past("laser current", &module.bias_ma, "mA", super::light::OFF_MA))
        .or_else(|| past("sends", &module.tx_dbm, "dBm", super::light::DARK_DBM))
        .or_else(|| past("receives", &module.rx_dbm, "dBm", f64::INFINITY))?;
    Some(OUT_OF_LIMITS.fault(Sure, "has a module that is outside its own limits", seen))
}

//! The fields of a module that a db_csv and a `.cables` file share.

use model::cable::{Gauge, Limits, Module};

use crate::cables::fields::{self, medium, number};

/// `get` gives a field by its name in lower case and without spaces.
pub fn of<'a>(get: &dyn Fn(&str) -> Option<&'a str>) -> Module {
    let any = |keys: &[&str]| keys.iter().find_map(|key| get(key));
    let gauge = |key, quantity: &str, unit: fn(&str) -> Option<f64>| {
        let limit = |kind, side| unit(get(&format!("{kind}{quantity}{side}thresh"))?);
        let pair = |kind| Limits::new(limit(kind, "low")?, limit(kind, "high")?);
        Gauge::new(vec![unit(get(key)?)?], pair("alarm"), pair("warn"))
    };
    let volts = |value: &str| Some(number(value.strip_suffix("uV")?)? / 1e6);
    let speeds = any(&["supportedspeeddesc", "supportedspeed"]).map(|list| {
        list.split('/').filter_map(|speed| speed.trim().parse::<model::LinkSpeed>().ok()).collect()
    });
    let form = any(&["identifierstr", "identifier"]).and_then(|it| it.split(' ').next());
    Module {
        form: form.filter(|form| form.starts_with(char::is_alphabetic)).map(Into::into),
        vendor: get("vendor").map(fields::text),
        part: get("pn").map(fields::text),
        serial: get("sn").map(fields::text),
        medium: any(&["typedesc", "type"]).and_then(medium),
        length_m: any(&["lengthdesc", "length", "lengthcopperoractive"]).and_then(number),
        speeds,
        celsius: gauge("temperature", "temperature", number),
        volts: gauge("supplyvoltagereporting", "voltage", volts),
        ..Module::default()
    }
}

//! `ethtool -m`, decoded or with `hex on`.
//!
//! ```text
//! Vendor SN                                 : K2417A00731
//! Rcvr signal avg optical power(Channel 1)  : 0.7943 mW / -1.00 dBm
//! Laser rx power low alarm threshold        : 0.0501 mW / -13.00 dBm
//! ```

use std::sync::LazyLock;

use model::cable::{CableEnd, Gauge, Limits, Medium, Memory, Module, dbm};
use model::{Snapshot, Text};
use regex::Regex;

use super::fields::{self, Record};
use crate::{Error, Paste};

static COMMAND: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)\bethtool\s+(?:-m|--dump-module-eeprom|--module-info)\b\s*([\w.@-]+)?")
        .expect("it is valid")
});

pub fn read(paste: &Paste, found: &mut Snapshot) -> Result<(), Error> {
    let mut ends = Vec::new();
    for (start, block) in paste.blocks() {
        let is_command = |line: &str| COMMAND.is_match(line);
        for record in fields::records(block, is_command, &["identifier", "vendorsn", "0x0000"]) {
            let end = super::end_with(from_hex(&record).unwrap_or_else(|| module(&record)));
            if end.phy.module.is_some() {
                let name = COMMAND.captures(&record.heading).and_then(|command| command.get(1));
                ends.push(CableEnd { name: name.map(|name| name.as_str().into()), ..end });
                paste.took(start);
            }
        }
    }
    super::add_ends(found, ends);
    Ok(())
}

fn from_hex(record: &Record) -> Option<Module> {
    let row = |offset: usize| {
        let words = record.get(&format!("{offset:#06x}"))?.split_whitespace().take(16);
        let bytes = Vec::from_iter(words.map_while(|word| u8::from_str_radix(word, 16).ok()));
        <[u8; 16]>::try_from(bytes).ok()
    };
    let mut image = Vec::from_iter((0..0x1000).step_by(16).map_while(row).flatten());
    image.truncate(image.len() / 128 * 128);
    Memory::from_image(&image)?.decode()
}

fn module(record: &Record) -> Module {
    let gauge = |values, limits: &str, unit: fn(f64) -> f64| {
        let limit = |side, kind| record.number(&format!("{limits} {side} {kind} threshold"));
        let pair = |kind| Limits::new(unit(limit("low", kind)?), unit(limit("high", kind)?));
        Gauge::new(Vec::into_iter(values).map(unit).collect(), pair("alarm"), pair("warning"))
    };
    let of_module = |key| gauge(Vec::from_iter(record.number(key)), key, |value| value);
    // An SFP has one lane, and other words for it.
    let lanes = |keys: &[&str]| {
        let of_key = |key: &&str| match record.number(key) {
            Some(only) => vec![only],
            None => record.lanes(|lane| record.number(&format!("{key} (channel {lane})"))),
        };
        keys.iter().map(of_key).find(|values| !values.is_empty()).unwrap_or_default()
    };
    let rx = lanes(&[
        "rcvr signal avg optical power",
        "rcvr signal oma",
        "receiver signal average optical power",
        "receiver signal oma",
    ]);
    let tx = lanes(&["transmit avg optical power", "laser output power"]);
    let bias = lanes(&["laser tx bias current", "laser bias current"]);

    let medium = medium(record);
    let metres = |key| {
        let value = record.get(key)?;
        let unit = if value.ends_with("km") { 1000.0 } else { 1.0 };
        Some(fields::number(value)? * unit).filter(|metres| *metres > 0.0)
    };
    let is_cable = record.get("connector").is_some_and(|it| it.starts_with("0x23"))
        || medium.is_some_and(|medium| medium != Medium::Optical);
    let of_cable = ["length (copper or active cable)", "length (copper)"].into_iter();
    let of_fibre = ["length (smf,km)", "length (smf)", "length (om4)"].into_iter();
    // In a separate QSFP's memory, a cable's length means twice as much of OM4.
    let om4 = || metres("length (copper or active cable)").map(|metres| metres * 2.0);
    without_absent_lanes(Module {
        form: record.get("identifier").and_then(form),
        vendor: name(record, "vendor name"),
        part: name(record, "vendor pn"),
        serial: name(record, "vendor sn"),
        medium,
        length_m: metres("cable assembly length")
            .or(of_cable.filter(|_| is_cable).find_map(metres)),
        reach_m: (of_fibre.filter_map(metres).next())
            .or_else(om4)
            .or_else(|| metres("length (om3 50um)").or(metres("length (om3)"))),
        celsius: of_module("module temperature"),
        volts: of_module("module voltage"),
        rx_dbm: gauge(rx, "laser rx power", dbm),
        tx_dbm: gauge(tx, "laser output power", dbm),
        bias_ma: gauge(bias, "laser bias current", |value| value),
        ..Module::default()
    })
}

/// ethtool prints a NUL as `_`.
fn name(record: &Record, key: &str) -> Option<Text> {
    fields::known(record.get(key)?.trim_end_matches('_')).map(fields::text)
}

/// `QSFP28` from `0x11 (QSFP28)`.
fn form(identifier: &str) -> Option<Text> {
    let words = identifier.split_once('(')?.1.split([' ', ')']);
    words.into_iter().find(|word| word.to_ascii_uppercase().contains("SFP")).map(Text::from)
}

fn medium(record: &Record) -> Option<Medium> {
    let is_passive = || record.get("passive cu cmplnce.").map(|_| Medium::PassiveCopper);
    let has_laser = || record.get("laser bias current").map(|_| Medium::Optical);
    record
        .get("transmitter technology")
        .and_then(fields::medium)
        .or_else(is_passive)
        .or_else(has_laser)
}

/// ethtool prints all eight lanes of a CMIS module, though it may have one, two or four.
fn without_absent_lanes(mut module: Module) -> Module {
    let gauges = [&mut module.rx_dbm, &mut module.tx_dbm, &mut module.bias_ma];
    let mut gauges = Vec::from_iter(gauges.into_iter().zip([dbm(0.0), dbm(0.0), 0.0]));
    let is_blank_from = |lane: &usize| {
        gauges.iter().all(|(gauge, blank)| {
            gauge.as_ref().is_some_and(|gauge| {
                gauge.values.len() == 8 && gauge.values[*lane..].iter().all(|value| value == blank)
            })
        })
    };
    let lanes = [1, 2, 4].into_iter().find(is_blank_from).filter(|_| !is_blank_from(&0));
    for (gauge, _) in &mut gauges {
        gauge.iter_mut().zip(lanes).for_each(|(gauge, lanes)| gauge.values.truncate(lanes));
    }
    module
}

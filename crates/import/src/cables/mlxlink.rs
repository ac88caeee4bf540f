//! mlxlink and mstlink, as text or with `--json`.
//!
//! ```text
//! Speed                              : IB-HDR
//! Rx Power Current [dBm]             : -1.2,-0.9,-1.4,-1.1 [-10.4..5]
//! Raw Physical BER                   : 3E-9
//! ```

use std::sync::LazyLock;

use itertools::Itertools;
use model::bandwidth::Wire;
use model::cable::{BitErrors, CableEnd, Fec, FirmwareStatus, Gauge, Limits, Module, Phy, dbm};
use model::{Counter, Counters, LinkRate, LinkWidth, Snapshot, Text};
use regex::Regex;
use serde_json::Value;

use super::fields::{self, MAX_LANES, Record};
use crate::{Error, Paste};

static COMMAND: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i)\bm(lx|st)link\s+-").expect("it is valid"));

static JSON_START: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"\{\s*"result"\s*:"#).expect("it is valid"));

/// Where one of these comes again, another port's output has begun.
const UNIQUE: &[&str] =
    &["state", "vendorserialnumber", "rawphysicalber", "effectivephysicalber", "statusopcode"];

pub fn read(paste: &Paste, found: &mut Snapshot) -> Result<(), Error> {
    let mut ends = Vec::new();
    for (start, block) in paste.blocks() {
        let first_json = JSON_START.find(block).map_or(block.len(), |json| json.start());
        let (text, json) = block.split_at(first_json);
        let mut records = fields::records(text, |line| COMMAND.is_match(line), UNIQUE);
        // The text above the first document ends with its command.
        let mut heading = records.last().map(|last| last.heading.clone());
        records.extend(documents(json).into_iter().map(|mut record| {
            record.heading = heading.take().unwrap_or_default();
            record
        }));
        for record in records {
            let end = end(&record);
            if end != CableEnd::default() {
                ends.push(CableEnd { name: device(&record.heading), ..end });
                paste.took(start);
            }
        }
    }
    super::add_ends(found, ends);
    Ok(())
}

/// The JSON has the text's keys, with a list as `{"values": […]}`.
fn documents(json: &str) -> Vec<Record> {
    let unwrapped = json.replace('\n', " ");
    let documents = serde_json::Deserializer::from_str(&unwrapped).into_iter::<Value>();
    let record = |document: Value| {
        let mut record = Record::default();
        let sections = document["result"]["output"].as_object().into_iter().flatten();
        for (key, value) in sections.filter_map(|(_, section)| section.as_object()).flatten() {
            let list = value["values"].as_array().into_iter().flatten().filter_map(Value::as_str);
            record.insert(
                key,
                value.as_str().map_or_else(|| list.format(",").to_string(), Into::into),
            );
        }
        record
    };
    documents.map_while(Result::ok).map(record).collect()
}

/// The value of `-d`, with that of `-p` unless it is the first port.
fn device(command: &str) -> Option<Text> {
    let value_of = |flags: [&str; 2]| {
        let words = command[COMMAND.find(command)?.start()..].split([' ', '\t', '=']);
        let mut pairs = words.filter(|word| !word.is_empty()).tuple_windows();
        pairs.find(|(flag, _)| flags.contains(flag)).map(|(_, value)| value)
    };
    let device = value_of(["-d", "--device"]).filter(|name| !name.contains('$'))?;
    Some(match value_of(["-p", "--port"]).filter(|port| *port != "1") {
        Some(port) => format!("{device} port {port}").into(),
        None => device.into(),
    })
}

fn end(record: &Record) -> CableEnd {
    let state = record.get("state").map(str::to_ascii_lowercase);
    let is_up = state.as_ref().map(|state| state == "active");
    let width = record.get("width").and_then(|width| width.parse::<LinkWidth>().ok());
    let best = |keys: &[&str]| {
        let list = record.any(keys)?;
        let names = list.rsplit('(').next()?.split([',', ')']);
        names.filter_map(|name| wire(name, width)).max_by(|a, b| a.data().0.total_cmp(&b.data().0))
    };
    let status = record.get("status opcode").and_then(|opcode| opcode.parse().ok());
    let counters = [
        (Counter::LinkDowned, "link down counter"),
        (Counter::LinkErrorRecovery, "link error recovery counter"),
    ];
    let counters = Counters::from_iter(
        counters.into_iter().filter_map(|(counter, key)| Some((counter, count(record, key)?))),
    );
    let end = CableEnd {
        is_up,
        is_disabled: state.map(|state| state == "disable" || status == Some(1)),
        wire: record.get("speed").and_then(|speed| wire(speed, width)),
        lanes: width.map(LinkWidth::lanes),
        best_enabled: best(&["enabled link speed (ext.)", "enabled link speed"]),
        best_of_cable: best(&["supported cable speed (ext.)", "supported cable speed"]),
        status: status
            .map(|opcode| FirmwareStatus { opcode, recommendation: record.text("recommendation") }),
        counters: (!counters.known().is_empty()).then_some(counters),
        phy: Phy {
            module: super::module_of(module(record)),
            fec: record.get("fec").filter(|_| is_up != Some(false)).and_then(Fec::from_name),
            bit_errors: bit_errors(record),
            ..Phy::default()
        },
        ..CableEnd::default()
    };
    let firmware = record.get("firmware version").filter(|_| end != CableEnd::default());
    CableEnd { part_id: firmware.and_then(part_id), ..end }
}

/// `IB-NDR`, `NDR`, `400G_4X` or `100GbE`.
fn wire(name: &str, width: Option<LinkWidth>) -> Option<Wire> {
    let name = name.trim().to_ascii_lowercase();
    if let Ok(speed) = name.trim_start_matches("ib-").parse() {
        return Some(Wire::InfiniBand(LinkRate { width: width.unwrap_or(LinkWidth::X4), speed }));
    }
    format!("{}gbe", name.split_once('g')?.0).parse().ok()
}

/// The first number of a firmware's version is the same for all adapters with one chip.
fn part_id(firmware: &str) -> Option<u16> {
    Some(match firmware.split('.').next()? {
        "12" => 0x1013,
        "16" => 0x1017,
        "20" => 0x101b,
        "28" => 0x1021,
        "40" => 0x1023,
        _ => return None,
    })
}

fn module(record: &Record) -> Module {
    let gauge = |key, unit: fn(f64) -> f64| {
        let (values, limits) = record.get(key)?.split_once('[').unwrap_or((record.get(key)?, ""));
        let value = |text: &str| match text.trim() {
            "-inf" => Some(dbm(0.0)),
            number => fields::number(number).map(unit),
        };
        let values: Vec<f64> =
            values.split(',').take(MAX_LANES).map(value).collect::<Option<_>>()?;
        let limits = limits.trim_end_matches(']').split_once("..");
        let alarm = limits.and_then(|(low, high)| Limits::new(value(low)?, value(high)?));
        // A module that measures nothing gives `0,0,0,0 [0..0]`.
        let is_measured = alarm.is_some() || values.iter().any(|value| *value != 0.0);
        Gauge::new(values, alarm, None).filter(|_| is_measured)
    };
    let kind = |key| record.get(key).and_then(fields::medium);
    let distance = record.number("transfer distance [m]");
    let is_separate = record.get("cable type").is_some_and(|kind| kind.contains("separated"));
    Module {
        form: record.text("identifier"),
        vendor: record.text("vendor name"),
        part: record.text("vendor part number"),
        serial: record.text("vendor serial number"),
        medium: kind("cable technology").or(kind("cable type")),
        length_m: distance.filter(|_| !is_separate),
        reach_m: record.get("smf length").and_then(|length| {
            Some(fields::number(length)? * if length.ends_with("km") { 1000.0 } else { 1.0 })
        }),
        celsius: gauge("temperature [c]", |value| value),
        volts: gauge("voltage [mv]", |millivolts| millivolts / 1000.0),
        bias_ma: gauge("bias current [ma]", |value| value),
        rx_dbm: gauge("rx power current [dbm]", |value| value),
        tx_dbm: gauge("tx power current [dbm]", |value| value),
        ..Module::default()
    }
}

fn count(record: &Record, key: &str) -> Option<u64> {
    record.get(key)?.parse().ok()
}

fn bit_errors(record: &Record) -> Option<BitErrors> {
    let rate = |key| super::error_rate(record.get(key)?.parse().ok()?);
    let lanes = record.get("raw physical errors per lane").and_then(|list| {
        list.split(',').take(MAX_LANES).map(|count| count.trim().parse().ok()).collect()
    });
    let errors = BitErrors {
        raw: rate("raw physical ber"),
        effective: rate("effective physical ber"),
        symbol: rate("symbol ber"),
        effective_errors: count(record, "effective physical errors"),
        raw_by_lane: lanes,
        ..BitErrors::default()
    };
    let minutes = record.number("time since last clear [min]");
    let seconds = minutes.map(|minutes| minutes * 60.0).filter(|seconds| seconds.is_finite());
    (errors != BitErrors::default()).then_some(BitErrors { seconds, ..errors })
}

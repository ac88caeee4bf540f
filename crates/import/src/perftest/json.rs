//! What perftest writes for `--out_json`. Some versions leave out quotes and commas, so it is read
//! as a list of keys and values.

use std::collections::HashMap;
use std::sync::LazyLock;

use model::measurement::{Latency, Measurement, Operation, OtherRun, Outcome};
use model::{Host, Snapshot};
use regex::Regex;

use super::rows::{Row, Unit};
use crate::{Error, Paste};

static FIELD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"([A-Za-z_]+)"?\s*:\s*"?([^\s,"{}]*)|\}"#).expect("it is valid"));

type Fields<'a> = HashMap<String, &'a str>;

pub fn read(paste: &Paste, found: &mut Snapshot) -> Result<(), Error> {
    let (mut host, mut fields) = (Host::default(), Fields::new());
    for field in FIELD.captures_iter(paste.text()) {
        if let Some((key, value)) = field.get(1).zip(field.get(2)) {
            if key.as_str().eq_ignore_ascii_case("test_info") {
                fields.clear();
            }
            fields.insert(key.as_str().to_ascii_lowercase(), value.as_str());
        } else if add_result(&fields, &mut host).is_some() {
            paste.took(field.get(0).map_or(0, |brace| brace.start()));
            fields.remove("msgsize");
        }
    }
    crate::add_host(found, host);
    Ok(())
}

fn add_result(fields: &Fields, host: &mut Host) -> Option<()> {
    fn value<T: std::str::FromStr>(fields: &Fields, key: &str) -> Option<T> {
        fields.get(key)?.parse().ok()
    }
    let figure = |key| value(fields, key).filter(|figure: &f64| figure.is_finite());
    let size = value(fields, "msgsize")?;
    let test = fields.get("test").map_or(String::new(), |test| test.to_ascii_lowercase());
    let operations = [Operation::Write, Operation::Read, Operation::Send];
    let operation = operations.into_iter().find(|it| test.contains(&it.to_string()));
    let device = fields.get("device").map(|name| (*name).into());

    if let Some(typical) = figure("t_typical").or(figure("t_avg")) {
        let program = operation.map_or("perftest".into(), |it| format!("ib_{it}_lat")).into();
        let latency = Latency { message_bytes: size, typical, worst: figure("t_max") };
        host.other_runs.push(OtherRun {
            program,
            device,
            local: None,
            outcome: Outcome::Latency(latency),
        });
        return Some(());
    }
    let average = figure("bw_average")?;
    let unit = Unit::implied(average, figure("msgrate")?, size)?;
    let settings = Measurement {
        operation,
        both_ways: test.contains("bidirectional"),
        device,
        link_layer: value(fields, "link_type"),
        mtu: value(fields, "mtu"),
        queue_pairs: value(fields, "number_of_qps"),
        outstanding_reads: value(fields, "outstand_reads"),
        gpu_memory: fields.contains_key("cuda_device").then_some(true),
        ..Measurement::default()
    };
    host.measurements
        .push(Row::new(size, figure("bw_peak").unwrap_or(0.0), average, unit)?.with(&settings));
    Some(())
}

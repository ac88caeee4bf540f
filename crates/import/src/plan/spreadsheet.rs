//! A spreadsheet with a row for each cable, as CSV with any of the usual separators.

use std::sync::LazyLock;

use csv::{ReaderBuilder, StringRecord, Trim};
use itertools::Itertools;
use model::fabric::{CablingPlan, PlannedCable, PlannedRate};
use model::{Gbps, Guid, LinkRate, LinkWidth, ParseError};
use regex::Regex;

use super::columns::Columns;
use super::{Builder, MAX_LINES_ABOVE, is_blank};
use crate::fabric::BadLine;
use crate::paste::lines;

static GENERATION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)^(?:([0-9]+x)[ -]?)?(FDR10|[SDQFEHNX]DR)-?([0-9]+)?\b").unwrap()
});
static FIGURE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)^([0-9]+(?:[ ,.'\u{a0}\u{202f}][0-9]{3})*)(?:[.,]0{1,2})?\s*(?:$|([GM]))")
        .unwrap()
});

pub fn read(text: &str) -> Option<Result<CablingPlan, BadLine>> {
    let start = text.get(..text.len().min(1 << 16)).unwrap_or(text);
    let (separator, (heading_line, columns, headings)) =
        b",;\t|".iter().find_map(|&separator| {
            let mut above = rows(start, separator).take(MAX_LINES_ABOVE);
            Some((separator, above.find_map(|(line, row)| Some((line, Columns::of(&row)?, row)))?))
        })?;
    let below = rows(text, separator).skip_while(|(line, _)| *line <= heading_line);
    let below = below.filter(|(_, row)| *row != headings);
    Some(cables(below, columns).and_then(|plan| match plan.cables.is_empty() {
        true => {
            Err(BadLine { line: heading_line, problem: "no cable follows these headings".into() })
        }
        false => Ok(plan),
    }))
}

/// Each with the line on which it starts.
fn rows(text: &str, separator: u8) -> impl Iterator<Item = (usize, StringRecord)> {
    // The reader's own count of lines knows neither CR alone nor the empty lines above a row.
    let text = lines(text).map(|(_, line)| if line.is_empty() { " " } else { line }).join("\n");
    let mut reader = ReaderBuilder::new();
    reader.delimiter(separator).has_headers(false).flexible(true).trim(Trim::All);
    let rows = reader.from_reader(std::io::Cursor::new(text)).into_records().flatten();
    rows.map(|row| (row.position().map_or(0, |at| at.line() as usize), row))
}

fn cables(
    rows: impl Iterator<Item = (usize, StringRecord)>,
    mut columns: Columns,
) -> Result<CablingPlan, BadLine> {
    let mut plan = Builder::default();
    for (line, row) in rows {
        let is_comment = row.get(0).is_some_and(|it| it.starts_with('#') && it.len() > 1);
        // Another table may follow, with columns of its own. A cable's row always has a digit.
        let has_digit = row.as_slice().contains(|c: char| c.is_ascii_digit());
        if let Some(again) = (!has_digit).then(|| Columns::of(&row)).flatten() {
            columns = again;
        } else if !is_comment {
            let added = add_row(&mut plan, &columns, &row, line);
            added.map_err(|problem| BadLine { line, problem })?;
        }
    }
    Ok(plan.plan)
}

fn add_row(
    plan: &mut Builder,
    columns: &Columns,
    row: &StringRecord,
    line: usize,
) -> Result<(), String> {
    let cell = |column: Option<usize>| {
        let cell = column.and_then(|column| row.get(column)).unwrap_or_default();
        // After a space, the reader takes a quote for part of the value.
        let cell = cell.trim_matches(['"', ' ']);
        if is_blank(cell) { "" } else { cell }
    };
    let network = cell(columns.network).to_lowercase();
    let is_other =
        ["eth", "mgmt", "manage", "power", "console"].iter().any(|it| network.contains(it));
    let ends = columns.ends.map(|end| [end.name, end.guid, end.port].map(cell));
    let is_named = |[name, guid, _]: &[&str; 3]| !name.is_empty() || !guid.is_empty();
    if let Some([.., port]) = ends.iter().find(|end| !is_named(end) && !end[2].is_empty())
        && ends.iter().any(is_named)
    {
        return Err(format!("port {port:?} has no node's name beside it, as below a merged cell"));
    }
    // A spare port, a total or a rack's title has one end at most.
    if is_other || !ends.iter().all(is_named) {
        return Ok(());
    }
    let rate = rate(cell(columns.speed), cell(columns.width)).map_err(|error| error.to_string())?;
    let [one, other] = ends.map(|[name, guid, port]| {
        let guid = (!guid.is_empty()).then(|| guid.parse::<Guid>()).transpose();
        Ok::<_, String>(plan.end(name, guid.map_err(|error| error.to_string())?, port))
    });
    plan.plan.cables.push(PlannedCable { ends: [one?, other?], rate, line: Some(line) });
    Ok(())
}

/// `4xHDR`, `NDR`, `HDR100`, `200G`, or UFM's `200000`, which is in Mb/s.
fn rate(speed: &str, width: &str) -> Result<Option<PlannedRate>, ParseError> {
    let parse = || {
        let Some(found) = GENERATION.captures(speed) else {
            // A narrow column shows 200000 as 2.00E+05.
            let in_full = speed
                .parse::<f64>()
                .ok()
                .filter(|_| speed.contains(['e', 'E']))
                .map(|it| it.to_string());
            let found = FIGURE.captures(in_full.as_deref().unwrap_or(speed))?;
            let figure: f64 = found[1].replace(|c: char| !c.is_ascii_digit(), "").parse().ok()?;
            let unit = found.get(2).map(|unit| unit.as_str());
            let is_megabits = unit.map_or(figure > 2000.0, |unit| unit.eq_ignore_ascii_case("m"));
            return Some(PlannedRate::Nominal(Gbps(figure / if is_megabits { 1e3 } else { 1.0 })));
        };
        if let Some(figure) = found.get(3) {
            return Some(PlannedRate::Nominal(Gbps(figure.as_str().parse().ok()?)));
        }
        let width = match found.get(1).map_or(width, |it| it.as_str()).trim_matches(['x', 'X']) {
            "" => LinkWidth::X4,
            lanes => format!("{lanes}x").parse().ok()?,
        };
        Some(PlannedRate::Exact(LinkRate { width, speed: found[2].parse().ok()? }))
    };
    let wrong = || ParseError::new(speed, "a speed such as 4xHDR, NDR, 200G or 200000");
    (!speed.is_empty()).then(|| parse().ok_or_else(wrong)).transpose()
}

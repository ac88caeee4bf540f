//! ibdm's `.topo`: a line `TYPE name`, and below it `P1 -4x-5G-> TYPE name P1` for each cable.

use std::sync::LazyLock;

use model::fabric::{CablingPlan, PlannedCable, PlannedRate};
use model::{LinkRate, LinkSpeed, ParseError};
use regex::Regex;

use super::{Builder, MAX_LINES_ABOVE};
use crate::Paste;
use crate::fabric::BadLine;
use crate::paste::lines;

static CABLE: LazyLock<Regex> = LazyLock::new(|| {
    let arrow = r"-(?:([0-9]+x)-)?(?:([0-9.]+G|[a-z]DR(?:10)?)-)?>";
    Regex::new(&format!(r"(?i)^(\S+?)\s*{arrow}\s*\S+\s+(\S+)\s+(\S+)(?:\s+#.*)?$")).unwrap()
});

pub fn read(text: &str) -> Option<Result<CablingPlan, BadLine>> {
    let start = Paste::of(lines(text).take(MAX_LINES_ABOVE));
    let is_cable = |line: &str| CABLE.is_match(line) && !line.contains([',', ';']);
    start.lines().any(is_cable).then(|| cables(&Paste::of(lines(text))))
}

fn cables(paste: &Paste) -> Result<CablingPlan, BadLine> {
    let (mut plan, mut system) = (Builder::default(), None);
    for (line, text) in paste.numbered_lines().filter(|(_, text)| !text.starts_with('#')) {
        let bad = |expected| BadLine { line, problem: ParseError::new(text, expected).to_string() };
        let Some(found) = CABLE.captures(text) else {
            if text.contains("->") {
                return Err(bad("a cable such as P1 -4x-25G-> MT4119 node1 P1"));
            }
            let heading = text.split('#').next().and_then(|it| it.split("CFG").next());
            let words = Vec::from_iter(heading.unwrap_or_default().split_whitespace());
            system = if let [_, name] = words[..] { Some(name) } else { None };
            continue;
        };
        let name = system.ok_or_else(|| bad("below a line with a system's type and name"))?;
        let ends = [(name, &found[1]), (&found[4], &found[5])];
        let ends = ends.map(|(name, port)| plan.end(name, None, port));
        let rate = found.get(3).map(|speed| {
            let width = found.get(2).map_or("4x", |width| width.as_str());
            rate(width, speed.as_str()).ok_or_else(|| bad("a cable of a known width and speed"))
        });
        plan.plan.cables.push(PlannedCable { ends, rate: rate.transpose()?, line: Some(line) });
    }
    Ok(plan.plan)
}

fn rate(width: &str, speed: &str) -> Option<PlannedRate> {
    let by_lane = || LinkSpeed::from_lane_gbps(speed.trim_end_matches(['G', 'g']).parse().ok()?);
    let speed = speed.parse().ok().or_else(by_lane)?;
    Some(PlannedRate::Exact(LinkRate { width: width.parse().ok()?, speed }))
}

//! What the headings of a cabling spreadsheet mean. There is no standard for them.

use csv::StringRecord;

/// The words that tell the two ends apart, the longer before their own beginnings.
const SIDES: [&[&str]; 2] = [
    &["start", "source", "src", "from", "local", "near", "left", "a", "1"],
    &[
        "end",
        "destination",
        "dest",
        "dst",
        "to",
        "remote",
        "peer",
        "far",
        "right",
        "target",
        "z",
        "b",
        "2",
    ],
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Meaning {
    Name,
    Port,
    Guid,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct EndColumns {
    pub name: Option<usize>,
    pub port: Option<usize>,
    pub guid: Option<usize>,
}

pub struct Columns {
    pub ends: [EndColumns; 2],
    pub speed: Option<usize>,
    pub width: Option<usize>,
    /// Such as UFM's LinkType, which tells the management network's cables from the fabric's.
    pub network: Option<usize>,
}

impl Columns {
    /// `None` unless the row names two nodes and a port.
    pub fn of(row: &StringRecord) -> Option<Self> {
        let headings = Vec::from_iter(row.iter().map(plain));
        if headings.iter().any(|heading| heading.parse::<u32>().is_ok()) {
            return None;
        }
        let mut ends = [EndColumns::default(); 2];
        let meanings = Vec::from_iter(headings.iter().map(|heading| with_side(heading)));
        // Headings that say their side go first, so that a spare `Name` takes no one's place.
        for has_side in [true, false] {
            for (column, found) in meanings.iter().enumerate() {
                let Some((meaning, side)) = found.filter(|(_, it)| it.is_some() == has_side) else {
                    continue;
                };
                let mut sides = (0..2).filter(|it| side.is_none_or(|side| side == *it));
                if let Some(side) = sides.find(|side| ends[*side].slot(meaning).is_none()) {
                    *ends[side].slot(meaning) = Some(column);
                }
            }
        }
        let find = |names: &[&str]| headings.iter().position(|it| names.contains(&it.as_str()));
        let is_named = ends.iter().all(|end| end.name.or(end.guid).is_some());
        let ports = ends.map(|end| end.port);
        // A lone `Port` is that of the name before it.
        if let ([Some(port), None], Some(second)) = (ports, ends[1].name)
            && port > second
            && meanings[port].is_some_and(|(_, side)| side.is_none())
        {
            (ends[0].port, ends[1].port) = (None, Some(port));
        }
        (is_named && ports != [None, None]).then(|| Self {
            ends,
            speed: find(&["speed", "linkspeed", "rate", "linkrate", "speedgbs", "speedgbps"]),
            width: find(&["width", "linkwidth"]),
            network: find(&["linktype", "protocol", "network"]),
        })
    }
}

impl EndColumns {
    fn slot(&mut self, meaning: Meaning) -> &mut Option<usize> {
        match meaning {
            Meaning::Name => &mut self.name,
            Meaning::Port => &mut self.port,
            Meaning::Guid => &mut self.guid,
        }
    }
}

/// Letters and digits alone, in lower case, and without UFM's `#Fields:`.
fn plain(heading: &str) -> String {
    let letters = heading.to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "");
    letters.trim_start_matches("fields").replace("side", "")
}

fn with_side(heading: &str) -> Option<(Meaning, Option<usize>)> {
    // `Switch 1` can be a heading, but `leaf1` is a name.
    if heading.ends_with(['1', '2']) && ["leaf", "spine"].iter().any(|it| heading.starts_with(it)) {
        return None;
    }
    let sided = (0..2).find_map(|side| {
        SIDES[side].iter().find_map(|word| {
            let rest = heading.strip_prefix(word).or_else(|| heading.strip_suffix(word))?;
            let is_whole_heading = rest.is_empty() && word.len() > 1;
            Some((if is_whole_heading { Meaning::Name } else { meaning(rest)? }, Some(side)))
        })
    });
    meaning(heading).map(|meaning| (meaning, None)).or(sided)
}

fn meaning(heading: &str) -> Option<Meaning> {
    let nouns =
        ["device", "node", "hostname", "host", "switch", "system", "server", "leaf", "spine"];
    let rest = nouns.iter().find_map(|noun| heading.strip_prefix(noun));
    match rest.unwrap_or(heading) {
        "" if rest.is_some() => Some(Meaning::Name),
        "name" | "desc" | "description" => Some(Meaning::Name),
        "port" | "portnumber" | "portnum" | "portno" | "interface" => Some(Meaning::Port),
        "hca" | "hcaport" | "adapter" | "rail" => Some(Meaning::Port),
        "guid" => Some(Meaning::Guid),
        _ => None,
    }
}

//! How `clush`, `pdsh`, `dshbak` and `srun --label` say whose a line is, and how much that may ask for.

use model::nodeset::{self, NodeSet};

use crate::paste::Line;
use crate::{Error, tools};

/// Hosts that all the different labels of a file may name together.
const MAX_NAMED: usize = 2_000_000;
/// Adapter ports of hosts that share their text. Reports have a row for each.
const MAX_PORTS: usize = 500_000;
/// Text that is read or kept once for each of several hosts.
const MAX_BYTES: usize = 512 << 20;

/// A short label can stand for many hosts, so the size of a file does not bound the work.
#[derive(Default)]
pub struct Budget {
    named: usize,
    ports: usize,
    bytes: usize,
}

impl Budget {
    /// The set that a label names, counted. `None` if it is no set, as `log[x]` is not.
    pub fn set<'a>(&mut self, label: &'a str) -> Result<Option<NodeSet<'a>>, Error> {
        let set = match NodeSet::parse(label) {
            Ok(set) => set,
            Err(nodeset::Error::Malformed(_)) => return Ok(None),
            Err(too_large) => return Err(Error::LabelTooLarge(too_large)),
        };
        let message = "its labels name more than 2,000,000 hosts in all";
        spend(&mut self.named, set.count(), MAX_NAMED, message)?;
        Ok(Some(set))
    }

    pub fn ports(&mut self, ports: usize) -> Result<(), Error> {
        let message = "its hosts have more than 500,000 adapter ports in all";
        spend(&mut self.ports, ports, MAX_PORTS, message)
    }

    pub fn bytes(&mut self, bytes: usize) -> Result<(), Error> {
        let message = "written out for each host, it is larger than the limit of 512 MiB";
        spend(&mut self.bytes, bytes, MAX_BYTES, message)
    }
}

fn spend(spent: &mut usize, more: usize, limit: usize, message: &'static str) -> Result<(), Error> {
    *spent = spent.saturating_add(more);
    if *spent > limit { Err(Error::FleetTooLarge(message)) } else { Ok(()) }
}

/// `node7: text`, or `node7:` for an empty line.
pub fn label(line: &str) -> Option<(&str, &str)> {
    let (label, said) = line.split_once(':')?;
    let is_apart = said.is_empty() || said.starts_with(' ');
    // `Rate` and `LnkSta` are fields of some tool, not hosts.
    let is_field = || label.starts_with(char::is_uppercase) && tools::is_of_a_tool(line);
    (is_apart && is_host_set(label) && !is_field()).then_some((label, said))
}

/// The hosts between two rules, which open a block of `clush -b` or `dshbak`.
pub fn block_label<'a>(lines: &[Line<'a>]) -> Option<&'a str> {
    let is_rule = |line: &str| matches!(line.len(), 15 | 16) && line.bytes().all(|b| b == b'-');
    let [(_, above), (_, title), (_, below), ..] = lines else { return None };
    let hosts = without_count(title);
    (is_rule(above) && is_rule(below) && is_host_set(hosts)).then_some(hosts)
}

/// `clush: node3: …`, `pdsh@login: node3: …` or `srun: error: node3: …`.
pub fn complaint(line: &str) -> Option<(&str, &str)> {
    let by_pdsh = || Some(line.strip_prefix("pdsh@")?.split_once(": ")?.1);
    let by_others = ["clush: ", "srun: error: "].iter().find_map(|name| line.strip_prefix(name));
    let (hosts, said) = by_others.or_else(by_pdsh)?.split_once(": ")?;
    let hosts = without_count(hosts);
    is_host_set(hosts).then_some((hosts, said))
}

/// clush follows a set with its size: `node[1-3] (3)`.
fn without_count(hosts: &str) -> &str {
    hosts.split_once(" (").map_or(hosts, |(hosts, _)| hosts)
}

/// `srun` labels lines with the number of the task.
pub fn is_number(label: &str) -> bool {
    label.bytes().all(|byte| byte.is_ascii_digit())
}

pub fn is_host_set(word: &str) -> bool {
    let plain = word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-[],".contains(&byte));
    plain && !matches!(word, "" | "srun" | "clush" | "slurmstepd")
}

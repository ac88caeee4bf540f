//! OpenSM's `partitions.conf`. What OpenSM would warn of and pass over is an error here.

use std::mem;
use std::net::Ipv6Addr;

use model::Guid;
use model::fabric::NodeKind;

use super::opensm_conf::number;
use super::{BadLine, each_line};

pub const DEFAULT_KEY: u16 = 0x7fff;

/// A port's table has room for far fewer.
const MAX_RULES: usize = 8192;
/// There are no more multicast LIDs.
const MAX_GROUPS: usize = 16_383;

/// One rule. Several can have the same key, and then a later one overrides an earlier one.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Rule {
    pub name: String,
    /// Without the bit of full membership.
    pub key: u16,
    /// `indx0`: the key goes first in its members' tables.
    pub is_first: bool,
    pub service_level: u8,
    pub members: Vec<(Member, Membership)>,
    pub groups: Vec<Group>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Member {
    All,
    Kind(NodeKind),
    /// `SELF`: the subnet manager's port.
    Manager,
    Port(Guid),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Membership {
    Limited,
    Full,
    Both,
}

/// A multicast group that exists before anyone joins it. Its scope is in its MGID.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Group {
    pub mgid: u128,
    pub mtu: u8,
    pub rate: u8,
    pub service_level: u8,
    pub q_key: u32,
    pub traffic_class: u8,
    pub flow_label: u32,
}

/// IPoIB's broadcast group, with no P_Key in it yet.
pub const BROADCAST: u128 = 0xff12_401b_0000_0000_0000_0000_ffff_ffff;
const IPOIB_Q_KEY: u32 = 0x0b1b;

/// Whether an MGID has the signature of IPv4 or IPv6, and so holds a P_Key.
pub fn is_ipoib(mgid: u128) -> bool {
    matches!((mgid >> 96) as u16, 0x401b | 0x601b)
}

/// What OpenSM does when there is no file.
pub fn without_file() -> Vec<Rule> {
    read(b"Default=0x7fff, ipoib : ALL=full;").expect("this rule is well formed")
}

pub fn read(bytes: &[u8]) -> Result<Vec<Rule>, BadLine> {
    let mut reader = Reader::default();
    each_line(bytes, |line| reader.line(line.split('#').next().unwrap_or_default()))?;
    let line = bytes.trim_ascii_end().split(|byte| *byte == b'\n').count();
    if !reader.heading.trim().is_empty() {
        return Err(BadLine { line, problem: "the last rule has no `:`".into() });
    } else if reader.rules.is_empty() {
        return Err(BadLine { line, problem: "there is no rule in this file".into() });
    }
    Ok(reader.rules)
}

#[derive(Default)]
struct Reader {
    rules: Vec<Rule>,
    /// What has been read of the next rule, up to its `:`.
    heading: String,
    /// The defaults of the last rule, until its `;`.
    open: Option<(Membership, Flags)>,
    groups: usize,
}

/// A group's settings, and a bit for each scope in which it is made.
#[derive(Clone, Copy)]
struct Flags(Group, u16);

impl Reader {
    fn line(&mut self, line: &str) -> Result<(), String> {
        for piece in line.split_inclusive(';') {
            let (mut text, ends) = piece.strip_suffix(';').map_or((piece, false), |it| (it, true));
            if self.open.is_none() {
                let Some((heading, members)) = text.split_once(':') else {
                    self.heading += text;
                    if ends && !self.heading.trim().is_empty() {
                        return Err("a rule needs a `:` before its members".into());
                    }
                    continue;
                };
                let heading = mem::take(&mut self.heading) + heading;
                self.begin(&heading)?;
                text = members;
            }
            self.members(text)?;
            self.open.take_if(|_| ends);
        }
        Ok(())
    }

    fn begin(&mut self, heading: &str) -> Result<(), String> {
        if self.rules.len() >= MAX_RULES {
            return Err(format!("there are more than {MAX_RULES} rules"));
        }
        let (first, rest) = heading.split_once(',').unwrap_or((heading, ""));
        let (name, key) = match pair(first) {
            (key, None) if key.starts_with(|c: char| c.is_ascii_digit()) => ("", Some(key)),
            named => named,
        };
        let key = match key {
            Some(key) => {
                let key = value(key, "a P_Key from 0x1 to 0xffff", |key: u16| key << 1 != 0)?;
                key & DEFAULT_KEY
            }
            None => self.key_for(name),
        };
        let group = Group {
            mgid: BROADCAST,
            mtu: 4,
            rate: 3,
            service_level: 0,
            q_key: 0,
            traffic_class: 0,
            flow_label: 0,
        };
        let (mut flags, mut usual) = (Flags(group, 0), Membership::Limited);
        let (mut has_ipoib, mut is_first) = (false, false);
        for (flag, given) in items(rest) {
            match (&*flag.to_ascii_lowercase(), given) {
                ("ipoib", None) => has_ipoib = true,
                ("indx0", None) => is_first = true,
                ("defmember", Some(given)) => usual = membership(given)?,
                _ => flags.set(flag, given)?,
            }
        }
        let (name, service_level) = (name.to_owned(), flags.0.service_level);
        let (members, groups) = Default::default();
        self.rules.push(Rule { name, key, is_first, service_level, members, groups });
        self.open = Some((usual, flags));
        if has_ipoib { self.add_groups(flags) } else { Ok(()) }
    }

    /// For a rule that gives none: that of an earlier rule of its name, or the lowest that is free.
    fn key_for(&self, name: &str) -> u16 {
        let mut used = Vec::from_iter(self.rules.iter().map(|rule| rule.key));
        used.sort_unstable();
        match self.rules.iter().find(|rule| rule.name == name) {
            Some(earlier) if !name.is_empty() => earlier.key,
            _ if name == "Default" => DEFAULT_KEY,
            _ => used.into_iter().fold(1, |free, key| free + u16::from(key == free)),
        }
    }

    fn members(&mut self, text: &str) -> Result<(), String> {
        let (usual, mut flags) = self.open.expect("a rule has begun");
        let mut items = items(text);
        while let Some((name, given)) = items.next() {
            let member = match &*name.to_ascii_uppercase() {
                "NONE" => continue,
                "ALL" => Member::All,
                "ALL_CAS" => Member::Kind(NodeKind::Ca),
                "ALL_SWITCHES" => Member::Kind(NodeKind::Switch),
                "ALL_ROUTERS" => Member::Kind(NodeKind::Router),
                "SELF" => Member::Manager,
                // Its flags take the rest of the line.
                "MGID" => {
                    let mgid = given.and_then(|text| text.parse::<Ipv6Addr>().ok());
                    let mgid = mgid.filter(Ipv6Addr::is_multicast);
                    flags.0.mgid = mgid.ok_or("expected an MGID such as ff12:401b::1")?.to_bits();
                    items.try_for_each(|(flag, given)| flags.set(flag, given))?;
                    return self.add_groups(flags);
                }
                _ => {
                    let expected = "a port's GUID, ALL or SELF. Does the rule before lack its `;`?";
                    Member::Port(Guid(value(name, expected, |guid| guid != 0)?))
                }
            };
            let membership = given.map_or(Ok(usual), membership)?;
            self.rules.last_mut().expect("a rule has begun").members.push((member, membership));
        }
        Ok(())
    }

    fn add_groups(&mut self, Flags(mut group, scopes): Flags) -> Result<(), String> {
        let rule = self.rules.last_mut().expect("a rule has begun");
        if is_ipoib(group.mgid) {
            if ![0, rule.key].contains(&((group.mgid >> 80) as u16 & DEFAULT_KEY)) {
                return Err("this MGID holds the P_Key of another partition".into());
            }
            group.mgid |= u128::from(rule.key | !DEFAULT_KEY) << 80;
            group.q_key = if group.q_key == 0 { IPOIB_Q_KEY } else { group.q_key };
        }
        let scopes = if scopes == 0 { 1 << 2 } else { scopes };
        for scope in (0..16_u128).filter(|scope| scopes >> scope & 1 == 1) {
            rule.groups.push(Group { mgid: group.mgid & !(0xf << 112) | scope << 112, ..group });
            self.groups += 1;
        }
        if self.groups > MAX_GROUPS {
            return Err(format!("there are more than {MAX_GROUPS} groups"));
        }
        Ok(())
    }
}

impl Flags {
    fn set(&mut self, flag: &str, given: Option<&str>) -> Result<(), String> {
        let (Self(group, scopes), given) = (self, given.unwrap_or_default());
        match &*flag.to_ascii_lowercase() {
            "mtu" => group.mtu = value(given, "an MTU from 1 to 5", |n| (1..=5).contains(&n))?,
            "rate" => group.rate = value(given, "a rate from 2 to 24", |n| (2..=24).contains(&n))?,
            "sl" => group.service_level = value(given, "an SL from 0 to 15", |n| n < 16)?,
            "scope" => {
                *scopes |= 1 << value(given, "a scope from 1 to 15", |n: u8| (1..16).contains(&n))?;
            }
            "q_key" => group.q_key = value(given, "a 32-bit Q_Key", |_| true)?,
            "tclass" => group.traffic_class = value(given, "a class from 0 to 255", |_| true)?,
            "flowlabel" => group.flow_label = value(given, "a 20-bit label", |n| n < 1 << 20)?,
            _ => return Err(model::ParseError::new(flag, "a flag of a partition").to_string()),
        }
        Ok(())
    }
}

fn items(text: &str) -> impl Iterator<Item = (&str, Option<&str>)> {
    text.split(',').filter(|item| !item.trim().is_empty()).map(pair)
}

fn pair(item: &str) -> (&str, Option<&str>) {
    item.split_once('=').map_or((item.trim(), None), |(name, it)| (name.trim(), Some(it.trim())))
}

/// OpenSM takes any beginning of these words, and its manual has `limi`.
fn membership(text: &str) -> Result<Membership, String> {
    use Membership::*;
    let words = [("full", Full), ("limited", Limited), ("both", Both)];
    let lower = text.to_ascii_lowercase();
    let found = words.iter().find(|(word, _)| !text.is_empty() && word.starts_with(&lower));
    let error = || model::ParseError::new(text, "full, limited or both").to_string();
    found.map(|(_, membership)| *membership).ok_or_else(error)
}

fn value<N: TryFrom<u64> + Copy>(
    text: &str,
    expected: &'static str,
    is_valid: impl Fn(N) -> bool,
) -> Result<N, String> {
    number(text, expected, |n| is_valid(n).then_some(n)).map_err(|error| error.to_string())
}

//! The codes of MTUs and rates, and what a query's selector makes of them.

use mad::wire::{PortInfo, Selected, Selector, Status};
use model::LinkSpeed;

/// Each code with its rate in tenths of Gb/s, the slowest first.
#[rustfmt::skip]
const RATES: [(u8, u32); 23] = [
    (2, 25), (5, 50), (3, 100), (11, 140), (6, 200), (15, 250), (19, 280), (4, 300), (7, 400),
    (20, 500), (12, 560), (8, 600), (9, 800), (16, 1000), (13, 1120), (10, 1200), (14, 1680),
    (17, 2000), (18, 3000), (21, 4000), (22, 6000), (23, 8000), (24, 12_000),
];

/// Codes in the order of what they stand for.
#[derive(Debug, Clone, Copy)]
pub enum Scale {
    Mtu,
    Rate,
    LifeTime,
}

impl Scale {
    /// `None` for a code that means nothing.
    pub fn rank(self, code: u8) -> Option<usize> {
        match self {
            Self::Mtu => (1..=5).contains(&code).then(|| usize::from(code) - 1),
            Self::Rate => RATES.iter().position(|(known, _)| *known == code),
            Self::LifeTime => Some(code.into()),
        }
    }

    fn code(self, rank: usize) -> u8 {
        match self {
            Self::Mtu => rank as u8 + 1,
            Self::Rate => RATES[rank].0,
            Self::LifeTime => rank as u8,
        }
    }

    pub fn lesser(self, one: u8, other: u8) -> u8 {
        std::cmp::min_by_key(one, other, |code| self.rank(*code))
    }

    pub fn check(self, wanted: Option<Selected>) -> Result<Option<Selected>, Status> {
        let is_bad = |it: Selected| it.selector != Selector::Best && self.rank(it.code).is_none();
        if wanted.is_some_and(is_bad) { Err(Status::INVALID_REQUEST) } else { Ok(wanted) }
    }

    /// The best that is wanted, of what is possible up to `most`.
    pub fn choose(self, most: u8, wanted: Option<Selected>) -> Option<u8> {
        let Some(Selected { selector, code }) = wanted.filter(|it| it.selector != Selector::Best)
        else {
            return Some(most);
        };
        let (most, given) = (self.rank(most)?, self.rank(code)?);
        let rank = match selector {
            Selector::Above => (most > given).then_some(most),
            Selector::Below => given.checked_sub(1).map(|below| below.min(most)),
            _ => (given <= most).then_some(given),
        };
        rank.map(|rank| self.code(rank))
    }

    /// Whether a value that cannot change is what is wanted.
    pub fn fits(self, value: u8, wanted: Option<Selected>) -> bool {
        self.choose(value, wanted) == Some(value)
    }
}

/// The rate of a port's link. `owner` holds its capabilities.
pub fn rate_of([port, owner]: [&PortInfo; 2]) -> u8 {
    let lane = match port.speed(owner) {
        None | Some(LinkSpeed::Sdr) => 25,
        Some(LinkSpeed::Ddr) => 50,
        Some(LinkSpeed::Qdr | LinkSpeed::Fdr10) => 100,
        Some(LinkSpeed::Fdr) => 140,
        Some(LinkSpeed::Edr) => 250,
        Some(LinkSpeed::Hdr) => 500,
        Some(LinkSpeed::Ndr) => 1000,
        Some(LinkSpeed::Xdr) => 2000,
    };
    let rate = lane * port.width().map_or(1, |width| u32::from(width.lanes()));
    RATES[RATES.partition_point(|(_, known)| *known <= rate) - 1].0
}

/// A link that came up under another manager may have less than its ports could.
pub fn mtu_of(port: &PortInfo) -> u8 {
    let agreed = Some(port.neighbor_mtu).filter(|code| Scale::Mtu.rank(*code).is_some());
    agreed.unwrap_or(port.mtu_capability).min(port.mtu_capability)
}

/// Ports from before 2X and HDR do not know the codes for 28 and 50 Gb/s.
pub fn known_to(rate: u8, port: &PortInfo) -> u8 {
    const HAS_2X_OR_HDR: u16 = PortInfo::HAS_2X | PortInfo::HAS_HDR;
    match rate {
        19 | 20 if port.capabilities2 & HAS_2X_OR_HDR == 0 => {
            if rate == 19 {
                15
            } else {
                7
            }
        }
        _ => rate,
    }
}

//! What an InfiniBand or RoCE link carries.

use std::fmt;
use std::str::FromStr;

use enumset::EnumSet;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Range, Step, with_headers};
use crate::{Gbps, LinkRate, LinkSpeed, LinkWidth, ParseError};

const INFINIBAND_RC_HEADERS: u32 = 26;
/// RoCEv2 over IPv4, with Ethernet's preamble and gap.
const ROCE_HEADERS: u32 = 82;
/// The remote address in the first packet of an RDMA write.
const RETH: f64 = 16.0;
/// The least share of the ceiling that published results from healthy systems reach.
const HEALTHY_SHARE: f64 = 0.97;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Wire {
    InfiniBand(LinkRate),
    Ethernet(Gbps),
}

serde_as_text!(Wire);

impl Wire {
    pub fn data(self) -> Gbps {
        match self {
            Self::InfiniBand(rate) => rate.data(),
            Self::Ethernet(rate) => rate,
        }
    }
}

impl LinkRate {
    /// The slowest and the fastest rate with this nominal figure, at the most usual width for it.
    pub fn with_nominal(nominal: Gbps) -> Option<[Self; 2]> {
        [LinkWidth::X4, LinkWidth::X2, LinkWidth::X1, LinkWidth::X12].into_iter().find_map(
            |width| {
                let rates = EnumSet::<LinkSpeed>::all().iter().map(|speed| Self { width, speed });
                // ibstat drops the half of 2.5.
                let mut fitting =
                    rates.filter(|rate| rate.nominal().0.floor() == nominal.0.floor());
                let slowest = fitting.next()?;
                Some([slowest, fitting.next_back().unwrap_or(slowest)])
            },
        )
    }

    /// The round figure that `ibstat` and data sheets give.
    pub fn nominal(self) -> Gbps {
        let lane =
            if self.speed >= LinkSpeed::Edr { self.speed.data() } else { self.speed.signal() };
        Gbps(if self.speed == LinkSpeed::Sdr { lane.0 } else { lane.0.round() })
            * f64::from(self.width.lanes())
    }
}

impl fmt::Display for Wire {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::InfiniBand(rate) => rate.fmt(f),
            Self::Ethernet(rate) => write!(f, "{}GbE", rate.0),
        }
    }
}

impl FromStr for Wire {
    type Err = ParseError;

    /// `4xEDR`, `EDR` for the usual four lanes, `HDR100` and `NDR200` for two, or `100GbE`.
    fn from_str(text: &str) -> Result<Self, ParseError> {
        let plain = text.to_ascii_lowercase().replace(' ', "");
        let wire = if let Some(rate) = plain.strip_suffix("gbe").or(plain.strip_suffix("ge")) {
            rate.parse()
                .ok()
                .filter(|rate| (0.001..1e5).contains(rate))
                .map(Gbps)
                .map(Self::Ethernet)
        } else {
            let spelled_out = match plain.as_str() {
                "hdr100" => "2xhdr".to_owned(),
                "ndr200" => "2xndr".to_owned(),
                _ if plain.starts_with(char::is_alphabetic) => format!("4x{plain}"),
                _ => plain,
            };
            spelled_out.parse().ok().map(Self::InfiniBand)
        };
        wire.ok_or_else(|| ParseError::new(text, "a link such as 4xEDR (SDR to XDR) or 100GbE"))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct WireSetup {
    #[serde(rename = "rate")]
    pub wire: Wire,
    pub mtu: u16,
    /// Bytes in each packet beyond the usual headers, such as a VLAN tag.
    pub extra_headers: u32,
}

/// The rate of one link for one size of message. It is the same both ways at once.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct WireBudget {
    #[serde(flatten)]
    pub setup: WireSetup,
    pub steps: Vec<Step>,
    #[serde(flatten)]
    pub range: Range,
}

impl WireSetup {
    pub fn budget(self, size: u32) -> WireBudget {
        let step = |after: &str, gbps| Step { after: after.to_owned(), gbps };
        let (mut steps, headers) = match self.wire {
            Wire::InfiniBand(rate) => {
                let steps = vec![step("signalling", rate.signal()), step("encoding", rate.data())];
                (steps, INFINIBAND_RC_HEADERS + self.extra_headers)
            }
            Wire::Ethernet(rate) => {
                (vec![step("Ethernet's data rate", rate)], ROCE_HEADERS + self.extra_headers)
            }
        };
        let mtu = u32::from(self.mtu.max(256));
        let ceiling =
            self.wire.data() * (f64::from(size) / (with_headers(size, mtu, headers) + RETH));
        steps.push(step(
            &format!("packet headers ({headers} bytes for each {})", mtu.min(size)),
            ceiling,
        ));
        WireBudget {
            setup: self,
            steps,
            range: Range { ceiling, conservative: ceiling * HEALTHY_SHARE },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bandwidth::LARGE_MESSAGE;

    #[test]
    fn headers_come_off_each_packet() {
        let ceiling = |wire: &str, mtu| {
            let setup = WireSetup { wire: wire.parse().unwrap(), mtu, extra_headers: 0 };
            setup.budget(LARGE_MESSAGE).range.ceiling.to_string()
        };
        assert_eq!(ceiling("EDR", 4096), "99.37 Gb/s");
        assert_eq!(ceiling("hdr100", 4096), "99.37 Gb/s");
        assert_eq!(ceiling("100 GbE", 1024), "92.59 Gb/s");
    }
}

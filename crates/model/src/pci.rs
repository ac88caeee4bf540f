//! PCI functions and the links between them.

use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{CpuSet, ParseError, Text, differ};

/// `0000:3b:00.1`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PciAddress {
    pub domain: u32,
    pub bus: u8,
    pub device: u8,
    pub function: u8,
}

serde_as_text!(PciAddress, Generation);

impl fmt::Display for PciAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { domain, bus, device, function } = self;
        write!(f, "{domain:04x}:{bus:02x}:{device:02x}.{function}")
    }
}

impl FromStr for PciAddress {
    type Err = ParseError;

    /// With or without the domain, as lspci prints it.
    fn from_str(text: &str) -> Result<Self, ParseError> {
        let hex = |digits: &str, lengths: std::ops::RangeInclusive<usize>| {
            let plain = digits.bytes().all(|digit| digit.is_ascii_hexdigit());
            u32::from_str_radix(digits, 16)
                .ok()
                .filter(|_| plain && lengths.contains(&digits.len()))
        };
        let parse = || {
            let (rest, function) = text.rsplit_once('.')?;
            let (rest, device) = rest.rsplit_once(':')?;
            let (domain, bus) = rest.rsplit_once(':').unwrap_or(("0000", rest));
            Some(Self {
                domain: hex(domain, 4..=8)?,
                bus: hex(bus, 2..=2)? as u8,
                device: hex(device, 2..=2).filter(|device| *device < 32)? as u8,
                function: hex(function, 1..=1).filter(|function| *function < 8)? as u8,
            })
        };
        parse().ok_or_else(|| ParseError::new(text, "a PCI address such as 0000:3b:00.0"))
    }
}

/// A PCIe speed. The numbers are those of the link registers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(strum::Display, strum::EnumString, strum::FromRepr, strum::VariantArray)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
#[repr(u8)]
pub enum Generation {
    Gen1 = 1,
    Gen2,
    Gen3,
    Gen4,
    Gen5,
    Gen6,
}

impl Generation {
    /// Billions of transfers a second on one lane.
    pub fn gigatransfers(self) -> f64 {
        match self {
            Self::Gen1 => 2.5,
            Self::Gen2 => 5.0,
            Self::Gen3 => 8.0,
            Self::Gen4 => 16.0,
            Self::Gen5 => 32.0,
            Self::Gen6 => 64.0,
        }
    }

    /// Reads the number that opens `8GT/s`, `8.0 GT/s PCIe` or 2007's `2.5Gb/s`.
    pub fn from_printed(speed: &str) -> Option<Self> {
        let rate: f64 =
            speed.split(|c: char| c != '.' && !c.is_ascii_digit()).next()?.parse().ok()?;
        <Self as strum::VariantArray>::VARIANTS.iter().copied().find(|g| g.gigatransfers() == rate)
    }
}

/// A speed and a width, written `gen3 x8`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct PcieLink {
    pub generation: Generation,
    pub lanes: u8,
}

serde_as_text!(PcieLink);

impl PcieLink {
    /// `None` for the x0 of a link that is down or virtual, and for other widths that do not exist.
    pub fn new(generation: Generation, lanes: u8) -> Option<Self> {
        matches!(lanes, 1 | 2 | 4 | 8 | 12 | 16 | 32).then_some(Self { generation, lanes })
    }

    /// The best that both can do.
    pub fn common(self, other: Self) -> Self {
        Self {
            generation: self.generation.min(other.generation),
            lanes: self.lanes.min(other.lanes),
        }
    }
}

impl fmt::Display for PcieLink {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} x{}", self.generation, self.lanes)
    }
}

impl FromStr for PcieLink {
    type Err = ParseError;

    /// `gen3x8`, `Gen3 x8`, `3.0 x8` or `8GT/s x8`.
    fn from_str(text: &str) -> Result<Self, ParseError> {
        let parse = || {
            let plain = text.to_ascii_lowercase().replace([' ', ','], "");
            let (speed, lanes) = plain.trim_start_matches("pcie").split_once('x')?;
            let generation = if speed.ends_with("gt/s") {
                Generation::from_printed(speed)
            } else {
                let number = speed.trim_start_matches("gen").trim_end_matches(".0");
                Generation::from_repr(number.parse().ok()?)
            };
            Self::new(generation?, lanes.parse().ok()?)
        };
        let expected = "a PCIe link such as gen3x8 (gen1 to gen6; x1, x2, x4, x8, x12, x16 or x32)";
        parse().ok_or_else(|| ParseError::new(text, expected))
    }
}

/// A MaxPayload or MaxReadReq: a power of two from 128 to 4096 bytes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[derive(JsonSchema)]
#[serde(try_from = "u16")]
pub struct PacketSize(u16);

impl PacketSize {
    pub const B128: Self = Self(128);
    pub const B256: Self = Self(256);
    pub const B512: Self = Self(512);

    /// From the three bits that configuration space gives it.
    pub fn from_code(code: u32) -> Option<Self> {
        (code <= 5).then(|| Self(128 << code))
    }

    pub fn code(self) -> u32 {
        (self.0 / 128).ilog2()
    }

    pub fn bytes(self) -> u32 {
        self.0.into()
    }
}

impl TryFrom<u16> for PacketSize {
    type Error = ParseError;

    fn try_from(bytes: u16) -> Result<Self, ParseError> {
        if bytes.is_power_of_two() && (128..=4096).contains(&bytes) {
            Ok(Self(bytes))
        } else {
            Err(ParseError::new(&bytes.to_string(), PACKET_SIZES))
        }
    }
}

const PACKET_SIZES: &str = "one of 128, 256, 512, 1024, 2048 and 4096 bytes";

impl FromStr for PacketSize {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        text.parse::<u16>().map_err(|_| ParseError::new(text, PACKET_SIZES))?.try_into()
    }
}

impl fmt::Display for PacketSize {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// What a function is in the PCIe tree.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    #[strum(to_string = "endpoint")]
    Endpoint,
    #[strum(to_string = "root port")]
    RootPort,
    #[strum(to_string = "switch upstream port")]
    UpstreamPort,
    #[strum(to_string = "switch downstream port")]
    DownstreamPort,
    /// Part of the processor or chipset, or a bridge to conventional PCI.
    #[strum(to_string = "other")]
    Other,
}

impl Role {
    /// Whether this is the upper end of a link: the slot's side of it.
    pub fn faces_down(self) -> bool {
        matches!(self, Self::RootPort | Self::DownstreamPort)
    }
}

/// The power-saving states of a link that are switched on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Aspm {
    #[strum(to_string = "off")]
    Off,
    L0s,
    L1,
    #[strum(to_string = "L0s and L1")]
    L0sL1,
}

impl Aspm {
    pub fn from_states(l0s: bool, l1: bool) -> Self {
        match (l0s, l1) {
            (false, false) => Self::Off,
            (true, false) => Self::L0s,
            (false, true) => Self::L1,
            (true, true) => Self::L0sL1,
        }
    }
}

/// The kernel's counts of Advanced Error Reporting events since boot.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ErrorCounts {
    /// Corrected errors of the link itself; advisory ones say nothing about it and are left out.
    pub corrected: u64,
    pub non_fatal: Option<u64>,
    pub fatal: Option<u64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct SlowestHop {
    pub link: PcieLink,
    /// One end of it.
    pub at: PciAddress,
}

partial! {
    /// One PCI function.
    #[derive(JsonSchema)]
    pub struct PciDevice {
        /// Absent in a fragment that was cut from its heading.
        address: PciAddress,
        name: Text,
        vendor_id: u16,
        device_id: u16,
        /// Base class and subclass, such as 0x0207 for InfiniBand.
        class: u16,
        driver: Text,
        role: Role,
        virtual_function: bool,
        /// The bridge above, where the source says so.
        parent: PciAddress,
        /// On a bridge, the bus directly below it.
        secondary_bus: u8,
        numa_node: u32,
        local_cpus: CpuSet,
        /// The best link that this end can do.
        link_capability: PcieLink,
        /// The link as it runs.
        link: PcieLink,
        /// The source says that the link is below its capability, but not what that is.
        width_downgraded: bool,
        speed_downgraded: bool,
        /// The slowest link between here and the processor, by the kernel's log.
        slowest_hop: SlowestHop,
        /// Whether this is a slot that takes devices while the system runs.
        hot_plug: bool,
        /// The speed that firmware or an operator has capped this port at.
        target_speed: Generation,
        payload_capability: PacketSize,
        max_payload: PacketSize,
        max_read_request: PacketSize,
        /// The read completion boundary, in bytes.
        completion_boundary: u8,
        relaxed_ordering: bool,
        extended_tags: bool,
        aspm: Aspm,
        /// Whether packets carry an end-to-end checksum.
        ecrc: bool,
        /// Whether Access Control Services send peer-to-peer traffic up to the root complex.
        acs_redirect: bool,
        errors: ErrorCounts,
        /// The kernel's IOMMU domain type: `identity`, `DMA` or `DMA-FQ`.
        iommu_domain: Text,
    }
}

impl PciDevice {
    /// Its name, or failing that its ids.
    pub fn model(&self) -> Option<String> {
        self.name.as_ref().map(Text::to_string).or_else(|| self.ids())
    }

    /// `15b3:101b`.
    pub fn ids(&self) -> Option<String> {
        Some(format!("{:04x}:{:04x}", self.vendor_id?, self.device_id?))
    }

    /// Whether its vendor has this id or, since lspci prints no ids by default, this name.
    pub fn is_made_by(&self, id: u16, name: &str) -> bool {
        self.vendor_id == Some(id) || self.name.as_ref().is_some_and(|own| own.contains(name))
    }

    /// Whether the two cannot be one function at one time.
    pub fn conflicts_with(&self, other: &Self) -> bool {
        // Lists of ids word a model differently, and call a maker that they lack "Device".
        let maker = |device: &Self| {
            let first = device.name.as_ref()?.split(' ').next()?.to_ascii_lowercase();
            Some(first).filter(|word| word != "device" && word != "unknown")
        };
        differ(&maker(self), &maker(other))
            || differ(&self.link, &other.link)
            || differ(&self.link_capability, &other.link_capability)
            || differ(&self.max_payload, &other.max_payload)
            || differ(&self.max_read_request, &other.max_read_request)
            || differ(&self.device_id, &other.device_id)
    }
}

//! `bandwidth`: the arithmetic for a machine that the user describes.

use std::process::ExitCode;

use anyhow::Result;
use model::bandwidth::{Ceiling, PcieSetup, Wire, WireSetup};
use model::pci::{PacketSize, PcieLink};
use schema::bandwidth::{Report, Waterfall};

use crate::output::Output;

/// Work out the bandwidth of a machine that you describe
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("machine").required(true).multiple(true))]
pub struct Args {
    /// The narrowest PCIe link of the path, such as gen3x8
    #[arg(long, value_name = "LINK", group = "machine")]
    pcie: Option<PcieLink>,

    /// PCIe's MaxPayload, which is not the MTU [default: 256]
    #[arg(long, value_name = "BYTES", requires = "pcie")]
    max_payload: Option<PacketSize>,

    /// PCIe's MaxReadReq [default: 512]
    #[arg(long, value_name = "BYTES", requires = "pcie", alias = "max-read-req")]
    max_read_request: Option<PacketSize>,

    /// PCIe packets carry an end-to-end checksum
    #[arg(long, requires = "pcie")]
    ecrc: bool,

    /// The port's rate, such as 4xEDR, HDR100 or 100GbE
    #[arg(long, value_name = "RATE", group = "machine")]
    link: Option<Wire>,

    /// The RDMA MTU: 256, 512, 1024, 2048 or 4096 [default: 4096]
    #[arg(long, value_name = "BYTES", requires = "link", value_parser = mtu)]
    mtu: Option<u16>,

    /// More header bytes in each packet: 4 for a VLAN tag, 20 for IPv6, 40 for a GRH
    #[arg(long, value_name = "BYTES", requires = "link", default_value_t = 0)]
    extra_headers: u8,

    #[command(flatten)]
    size: MessageSize,

    #[command(flatten)]
    output: Output,
}

#[derive(clap::Args)]
#[group(skip)]
pub struct MessageSize {
    /// The size of each message, such as 64 or 4K [default: large]
    #[arg(long = "size", value_name = "BYTES", value_parser = message_size)]
    pub bytes: Option<u32>,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let size = Waterfall::size(self.size.bytes);
        let pcie = self.pcie.map(|link| PcieSetup {
            link,
            max_payload: self.max_payload.unwrap_or(PacketSize::B256),
            max_read_request: self.max_read_request.unwrap_or(PacketSize::B512),
            completion_boundary: 64,
            ecrc: self.ecrc,
        });
        let link = self.link.map(|wire| WireSetup {
            wire,
            mtu: self.mtu.unwrap_or(4096),
            extra_headers: self.extra_headers.into(),
        });
        let assumed = [
            pcie.filter(|_| self.max_payload.is_none())
                .map(|pcie| format!("MaxPayload {}", pcie.max_payload)),
            pcie.filter(|_| self.max_read_request.is_none())
                .map(|pcie| format!("MaxReadReq {}", pcie.max_read_request)),
            link.filter(|_| self.mtu.is_none()).map(|link| format!("MTU {}", link.mtu)),
        ];

        let (pcie, link) = (pcie.map(|pcie| pcie.budget(size)), link.map(|link| link.budget(size)));
        let ceiling = Ceiling {
            pcie: pcie.as_ref().map(|pcie| pcie.write),
            link: link.as_ref().map(|link| link.range),
        };
        let waterfall = Waterfall {
            message_bytes: self.size.bytes,
            pcie,
            links: link.into_iter().collect(),
            assumed: assumed.into_iter().flatten().collect(),
        };
        let report = Report { ceiling: ceiling.into(), waterfall };
        self.output.show(&report, |page| {
            page.ceiling(ceiling);
            page.waterfall(&report.waterfall);
        })?;
        Ok(ExitCode::SUCCESS)
    }
}

fn mtu(text: &str) -> Result<u16, &'static str> {
    let is_rdma_mtu = |mtu: &u16| mtu.is_power_of_two() && (256..=4096).contains(mtu);
    text.parse().ok().filter(is_rdma_mtu).ok_or(
        "an RDMA MTU is 256, 512, 1024, 2048 or 4096. For RoCE, an Ethernet MTU of 1500 gives 1024, and 4200 or more gives 4096",
    )
}

/// K and M are binary, as in perftest.
fn message_size(text: &str) -> Result<u32, &'static str> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let scale = match unit.to_ascii_lowercase().trim_end_matches('b').trim_end_matches('i') {
        "" => Some(1),
        "k" => Some(1 << 10),
        "m" => Some(1 << 20),
        "g" => Some(1 << 30),
        _ => None,
    };
    let bytes = number
        .trim()
        .parse::<u32>()
        .ok()
        .zip(scale)
        .and_then(|(number, scale)| number.checked_mul(scale));
    bytes
        .filter(|bytes| (1..=1 << 31).contains(bytes))
        .ok_or("expected 1 byte to 2G, such as 64 or 4K")
}

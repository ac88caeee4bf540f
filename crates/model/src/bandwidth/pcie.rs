//! What a PCIe link carries.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Range, Step, with_headers};
use crate::Gbps;
use crate::pci::{Generation, PacketSize, PcieLink};

/// Framing, sequence number, a header with a 64-bit address, and the link's checksum.
const REQUEST_HEADER: u32 = 24;
const COMPLETION_HEADER: u32 = 20;
const END_TO_END_CHECKSUM: u32 = 4;

impl PcieLink {
    pub fn signal(self) -> Gbps {
        Gbps(self.generation.gigatransfers() * f64::from(self.lanes))
    }

    /// What is left for packets after encoding.
    pub fn data(self) -> Gbps {
        self.signal() * self.encoding().0
    }

    fn encoding(self) -> (f64, &'static str) {
        match self.generation {
            Generation::Gen1 | Generation::Gen2 => (8.0 / 10.0, "8b/10b"),
            Generation::Gen3 | Generation::Gen4 | Generation::Gen5 => (128.0 / 130.0, "128b/130b"),
            Generation::Gen6 => (236.0 / 256.0, "256-byte flits"),
        }
    }

    /// The symbol times between acknowledgements that the specification recommends.
    fn acknowledgement_interval(self, max_payload: PacketSize) -> u32 {
        let factor_in_tenths = match (max_payload <= PacketSize::B256, self.lanes) {
            (true, ..=4) => 14,
            (true, 8) => 25,
            (true, _) => 30,
            (false, ..=8) => 10,
            (false, _) => 20,
        };
        let internal_delay = match self.generation {
            Generation::Gen1 => 19,
            Generation::Gen2 => 70,
            _ => 115,
        };
        (max_payload.bytes() + 28) * factor_in_tenths / (10 * u32::from(self.lanes))
            + internal_delay
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PcieSetup {
    pub link: PcieLink,
    pub max_payload: PacketSize,
    pub max_read_request: PacketSize,
    /// Where a chipset that splits its answers to reads does so, in bytes.
    pub completion_boundary: u8,
    pub ecrc: bool,
}

/// The rates of one PCIe link for one size of message, named from the adapter's side.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PcieBudget {
    #[serde(flatten)]
    pub setup: PcieSetup,
    /// The waterfall for writes. Its last step but one is the ceiling.
    pub steps: Vec<Step>,
    /// The adapter writes memory, as it does when it receives.
    pub write: Range,
    /// The adapter reads memory, as it does when it sends.
    pub read: Range,
    /// As `read`, where the chipset splits every answer at the completion boundary.
    pub read_split: Range,
    /// Each direction, while the adapter sends and receives at once.
    pub both_ways: Range,
}

impl PcieSetup {
    pub fn budget(self, size: u32) -> PcieBudget {
        let checksum = if self.ecrc { END_TO_END_CHECKSUM } else { 0 };
        let request_header = REQUEST_HEADER + checksum;
        let (payload, request) = (self.max_payload.bytes(), self.max_read_request.bytes());

        let writes = with_headers(size, payload, request_header);
        let requests = f64::from(size.div_ceil(request)) * f64::from(request_header);
        // No completion answers two requests, so a small MaxReadReq shortens them too.
        let completions =
            |most: u32| with_headers(size, most.min(request), COMPLETION_HEADER + checksum);
        let rate = |busier_direction: f64| {
            let ceiling = self.link.data() * (f64::from(size) / busier_direction);
            Range { ceiling, conservative: ceiling * (1.0 - self.link_layer_share()) }
        };

        let write = rate(writes);
        let step = |after: String, gbps| Step { after, gbps };
        let carried = payload.min(size);
        PcieBudget {
            setup: self,
            steps: vec![
                step(
                    format!("signalling, {} GT/s a lane", self.link.generation.gigatransfers()),
                    self.link.signal(),
                ),
                step(format!("encoding ({})", self.link.encoding().1), self.link.data()),
                step(
                    format!("packet headers ({request_header} bytes for each {carried})"),
                    write.ceiling,
                ),
                step("acknowledgements and flow control, at most".into(), write.conservative),
            ],
            write,
            read: rate(completions(payload).max(requests)),
            read_split: rate(completions(self.completion_boundary.max(64).into()).max(requests)),
            both_ways: rate((writes + requests).max(completions(payload))),
        }
    }

    /// An 8-byte acknowledgement and an 8-byte credit update in each interval, and the clock's
    /// SKIP sets, as Neugebauer et al. (SIGCOMM 2018) charge them.
    fn link_layer_share(self) -> f64 {
        16.0 / f64::from(self.link.acknowledgement_interval(self.max_payload)) + 4.0 / 1538.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bandwidth::LARGE_MESSAGE;

    fn setup(link: &str, max_payload: u16) -> PcieSetup {
        PcieSetup {
            link: link.parse().unwrap(),
            max_payload: max_payload.try_into().unwrap(),
            max_read_request: PacketSize::B512,
            completion_boundary: 64,
            ecrc: false,
        }
    }

    /// The figures are what pcie-bench's pcie-model gives for 4096-byte transfers.
    #[test]
    fn the_conservative_figures_are_those_of_the_published_model() {
        for (link, max_payload, published) in [
            ("gen1x4", 128, [5.24, 5.38, 4.74, 5.04]),
            ("gen1x8", 128, [10.22, 10.50, 9.25, 9.83]),
            ("gen2x8", 128, [23.22, 23.85, 21.01, 22.34]),
            ("gen2x8", 256, [26.22, 26.60, 21.85, 25.14]),
            ("gen3x8", 256, [52.92, 53.69, 44.10, 50.75]),
            ("gen3x16", 256, [103.95, 105.46, 86.63, 99.68]),
            ("gen4x16", 512, [218.98, 220.63, 174.66, 209.60]),
            ("gen5x16", 256, [415.82, 421.84, 346.51, 398.73]),
        ] {
            let budget = setup(link, max_payload).budget(4096);
            let ours = [budget.write, budget.read, budget.read_split, budget.both_ways];
            for (ours, published) in ours.into_iter().zip(published) {
                assert!((ours.conservative.0 - published).abs() < 0.006, "{link}: {ours:?}");
            }
        }
    }

    #[test]
    fn acknowledgement_intervals_are_those_of_the_specification() {
        for (link, max_payload, interval) in [
            ("gen1x1", 128, 237),
            ("gen1x32", 256, 45),
            ("gen2x2", 4096, 2132),
            ("gen3x4", 512, 250),
            ("gen3x8", 512, 182),
            ("gen5x32", 1024, 180),
        ] {
            let setup = setup(link, max_payload);
            assert_eq!(setup.link.acknowledgement_interval(setup.max_payload), interval, "{link}");
        }
    }

    #[test]
    fn headers_weigh_on_small_messages_and_small_read_requests() {
        let gen1 = setup("gen1x8", 256);
        assert_eq!(gen1.budget(8).write.ceiling, Gbps(16.0 * 8.0 / 32.0));
        assert_eq!(gen1.budget(1).write.ceiling, Gbps(16.0 / 28.0));
        let short_reads = PcieSetup { max_read_request: PacketSize::B128, ..gen1 };
        assert_eq!(short_reads.budget(LARGE_MESSAGE).read.ceiling, Gbps(16.0 * 128.0 / 148.0));
    }
}

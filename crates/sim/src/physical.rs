//! A port's FEC, and the module in it.

use std::time::Duration;

use mad::wire::{PortExtendedSpeedsCounters, Status, VendorCableInfo};
use model::fabric::PortId;

use crate::Subnet;

/// RS(544,514).
pub(crate) const FEC_CODE: u16 = 4;

/// The symbols that FEC has corrected, shared evenly among four lanes.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct FecMeter {
    corrected: f64,
    per_second: f64,
    since: Duration,
}

impl FecMeter {
    fn at(&self, now: Duration) -> f64 {
        self.corrected + self.per_second * (now - self.since).as_secs_f64()
    }
}

impl Subnet {
    /// Gives the port FEC, which corrects this many symbols a second from now on.
    pub fn keep_correcting(&mut self, port: PortId, per_second: f64) {
        let (corrected, since) = (self[port].fec.map_or(0.0, |it| it.at(self.now)), self.now);
        self[port].fec = Some(FecMeter { corrected, per_second, since });
        self[port.node].counters.has_rs_fec_counters = true;
    }

    pub(crate) fn fec_counters(&self, port: PortId) -> Result<PortExtendedSpeedsCounters, Status> {
        let meter = self[port.node].ports.get(usize::from(port.port.0)).and_then(|it| it.fec);
        let corrected = meter.ok_or(Status::UNSUPPORTED)?.at(self.now);
        Ok(PortExtendedSpeedsCounters {
            port: port.port,
            corrected_by_lane: std::array::from_fn(|lane| {
                if lane < 4 { (corrected / 4.0) as u32 } else { 0 }
            }),
            corrected_symbols: corrected as u32,
            ..PortExtendedSpeedsCounters::default()
        })
    }

    pub(crate) fn cable_info(
        &self,
        port: PortId,
        mut asked: VendorCableInfo,
    ) -> Result<VendorCableInfo, Status> {
        let start = usize::from(asked.page) * 128 + usize::from(asked.offset);
        let bytes =
            self[port].module.get(start..start + usize::from(asked.size).min(asked.data.len()));
        let bytes = bytes.ok_or(Status::INVALID_VALUE)?;
        asked.data[..bytes.len()].copy_from_slice(bytes);
        Ok(asked)
    }
}

/// The memory of a plug of a 10 m active optical cable, by SFF-8636. It sends 1 mW on each lane.
pub fn optical_module(serial: &str, received_mw: [f64; 4]) -> Vec<u8> {
    let mut memory = vec![0; 640];
    let mut words = |at: usize, values: &[f64], unit: f64| {
        let bytes = Vec::from_iter(values.iter().flat_map(|it| ((it / unit) as u16).to_be_bytes()));
        memory[at..at + bytes.len()].copy_from_slice(&bytes);
    };
    words(22, &[45.0], 1.0 / 256.0);
    words(26, &[3.3], 1e-4);
    words(34, &received_mw, 1e-4);
    words(42, &[7.0; 4], 2e-3);
    words(50, &[1.0; 4], 1e-4);
    words(512, &[80.0, 0.0, 70.0, 5.0], 1.0 / 256.0);
    words(560, &[3.5, 0.1, 2.5, 0.2], 1e-4);
    for (at, byte) in [(0, 0x11), (128, 0x11), (130, 0x23), (146, 10), (220, 0x04)] {
        memory[at] = byte;
    }
    for (at, text) in [(148, "Simulated"), (168, "AOC-200G-10"), (196, serial)] {
        memory[at..at + 16].copy_from_slice(format!("{text:16.16}").as_bytes());
    }
    for range in [128..191, 192..223] {
        memory[range.end] = memory[range.clone()].iter().copied().fold(0, u8::wrapping_add);
    }
    memory
}

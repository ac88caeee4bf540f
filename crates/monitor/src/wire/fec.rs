//! Reads the FEC counters of the ports that have them, and gives their rates.

use std::collections::BTreeMap;
use std::io;
use std::time::Duration;

use fabric::{FecPort, FecReading};
use mad::Client;
use model::cable::BitErrors;
use model::{Fabric, PortKey};

/// They move slowly, and cost a MAD for each port.
const EVERY: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct FecReader {
    pub ports: Vec<FecPort>,
    read_at: Option<Duration>,
    last: BTreeMap<PortKey, FecReading>,
    pub rates: Option<BTreeMap<PortKey, BitErrors>>,
}

impl FecReader {
    pub fn read_if_due(&mut self, client: &mut Client, fabric: &Fabric) -> io::Result<()> {
        let now = client.transport.now();
        if self.read_at.is_some_and(|at| now - at < EVERY) {
            return Ok(());
        }
        self.read_at = Some(now);
        let readings = fabric::read_fec_counts(client, &self.ports)?.into_iter();
        let readings =
            readings.filter_map(|it| Some((fabric.end(it.port.id).key()?, it))).collect();
        let before = std::mem::replace(&mut self.last, readings);
        let rates =
            self.last.iter().filter_map(|(key, now)| Some((*key, now.since(before.get(key)?))));
        self.rates = Some(rates.collect());
        Ok(())
    }
}

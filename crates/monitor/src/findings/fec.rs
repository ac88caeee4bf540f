//! Each port's usual rate of corrected errors, and whether it has climbed far above that.

use std::collections::BTreeMap;
use std::sync::Arc;

use model::PortKey;
use model::cable::BitErrors;
use serde::{Deserialize, Serialize};

/// Readings are a minute or more apart. The usual rate is a mean over about this many.
const USUAL_OVER: u16 = 360;
const ENOUGH_FOR_USUAL: u16 = 10;
const CLIMB_FACTOR: f64 = 10.0;
/// One burst, as from a cable that someone touched, is no climb.
const READINGS_IN_A_ROW: u8 = 3;
/// Below this, any factor is harmless.
const LEAST_USUAL: f64 = 1e-9;

#[serde_with::serde_as]
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct FecMemory {
    #[serde_as(as = "Vec<(_, _)>")]
    trends: BTreeMap<PortKey, Trend>,
    #[serde(skip)]
    pub latest: Arc<BTreeMap<PortKey, BitErrors>>,
}

#[derive(Default, Serialize, Deserialize)]
struct Trend {
    usual: f64,
    last: f64,
    readings: u16,
    high_in_a_row: u8,
}

impl FecMemory {
    pub fn follow(&mut self, rates: BTreeMap<PortKey, BitErrors>) {
        for (port, rate) in rates.iter().filter_map(|(port, it)| Some((*port, it.raw?))) {
            let trend = self.trends.entry(port).or_default();
            trend.last = rate;
            if trend.readings >= ENOUGH_FOR_USUAL
                && rate >= trend.usual.max(LEAST_USUAL) * CLIMB_FACTOR
            {
                // A rate that has climbed must not become the usual one by lasting.
                trend.high_in_a_row = trend.high_in_a_row.saturating_add(1);
            } else {
                (trend.readings, trend.high_in_a_row) = ((trend.readings + 1).min(USUAL_OVER), 0);
                trend.usual += (rate - trend.usual) / f64::from(trend.readings);
            }
        }
        self.latest = Arc::new(rates);
    }

    /// Each with its usual and its last rate.
    pub fn climbing(&self) -> impl Iterator<Item = (PortKey, [f64; 2])> {
        let high = self.trends.iter().filter(|(_, it)| it.high_in_a_row >= READINGS_IN_A_ROW);
        high.map(|(port, it)| (*port, [it.usual, it.last]))
    }

    /// Gives whether anything was known of it.
    pub fn forget(&mut self, port: PortKey) -> bool {
        self.trends.remove(&port).is_some()
    }
}

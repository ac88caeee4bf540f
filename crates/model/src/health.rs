//! An adapter's health: the faults that its driver has logged, and its temperature.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use crate::{PciAddress, Text};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fault {
    Overheated,
    SlotPower,
    ModuleRefused,
    FirmwareFailed,
    LeftBus,
    /// A message that reads like an error, and is none of the others.
    Unknown,
}

/// One kind of fault of one PCI function, however often the kernel logged it.
#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LoggedFault {
    pub function: PciAddress,
    pub fault: Fault,
    /// The driver's words: the first message, or a later one that gives the reason.
    pub message: Text,
    /// When it began, as the log gives the time.
    pub at: Option<Text>,
    /// The seconds from the boot to its latest message.
    pub last_seconds: Option<f64>,
    /// Whether the log goes on to show the function working, or the module replaced.
    #[serde(default)]
    pub is_over: bool,
}

/// Adds the faults of another log. Of two logs that overlap, the one that was read further counts.
pub(crate) fn merge(known: &mut Vec<LoggedFault>, more: Vec<LoggedFault>) {
    let key = |it: &LoggedFault| (it.function, it.fault, it.at.clone());
    let places: HashMap<_, usize> = known.iter().map(key).zip(0..).collect();
    for fault in more {
        match places.get(&key(&fault)) {
            Some(place) => known[*place].is_over |= fault.is_over,
            None => known.push(fault),
        }
    }
}

/// A sensor of hwmon, in degrees Celsius.
#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Sensor {
    pub name: Text,
    pub celsius: f64,
    pub highest: Option<f64>,
    /// The adapter's own limit.
    pub critical: Option<f64>,
}

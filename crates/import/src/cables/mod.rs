//! What tools print about cables and modules, and ibdiagnet's files.

pub(crate) mod ethtool;
pub(crate) mod ibdiagnet;
pub(crate) mod mlxlink;

mod fields;

use model::cable::{CableEnd, Memory, Module, Phy};
use model::{Host, Snapshot};

/// A module's memory as `ethtool -m raw on` saves it. `None` for any other file.
pub fn read_image(bytes: &[u8]) -> Option<Snapshot> {
    let mut found = Snapshot::default();
    add_ends(&mut found, [end_with(Memory::from_image(bytes)?.decode()?)]);
    Some(found)
}

fn end_with(module: Module) -> CableEnd {
    CableEnd { phy: Phy { module: module_of(module), ..Phy::default() }, ..CableEnd::default() }
}

/// `None` if nothing is known of it.
fn module_of(module: Module) -> Option<Box<Module>> {
    Some(module.settled()).filter(|module| *module != Module::default()).map(Box::new)
}

fn add_ends(found: &mut Snapshot, ends: impl IntoIterator<Item = CableEnd>) {
    let mut host = Host::default();
    ends.into_iter().for_each(|end| end.add_to(&mut host.cable_ends));
    crate::add_host(found, host);
}

/// Mellanox's registers give 15E-255 for no errors.
fn error_rate(rate: f64) -> Option<f64> {
    (0.0..=1.0).contains(&rate).then_some(if rate < 1e-100 { 0.0 } else { rate })
}

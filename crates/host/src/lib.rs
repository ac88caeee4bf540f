//! Reads a host through sysfs, procfs, RDMA netlink and kernel objects, and sets IRQ affinity.

pub mod input;
pub mod irq;
pub mod netlink;
pub mod output;

mod archive;
mod cables;
mod hardware;
mod health;
mod listing;
mod roce;
mod root;
mod save;
mod since_last;

use std::time::Duration;

use model::Host;

pub use hardware::{note_rises, read_counters_again, read_devices, read_hardware};
pub use root::{Root, SysDir};
pub use save::save_atomically;
pub use since_last::keep_rise_since_last;

/// All that can be read. With an `interval`, counters are read twice, that far apart.
pub fn read(root: &Root, interval: Option<Duration>) -> Host {
    let mut host = read_hardware(root);
    health::read(root, &mut host);
    irq::read(root, &mut host);
    roce::read(root, &mut host);
    let first_read = std::time::Instant::now();
    cables::read(root, &mut host);
    if let Some(interval) = interval {
        std::thread::sleep(interval);
        read_counters_again(root, &mut host, first_read.elapsed());
        irq::read_again(root, &mut host, first_read.elapsed());
    }
    host
}

//! Interrupts and the queue pairs behind them.

pub mod affinity;
pub mod kernel;
pub mod systemd;

mod error;
mod interrupts;
mod irqbalance;
mod journal;
mod masks;
mod netlink;
mod queue_pairs;
mod records;

use model::Host;

pub use interrupts::{function_called, read_again, read_interrupts};

use crate::Root;

/// Adds interrupts and queue pairs to a host whose hardware has been read.
pub fn read(root: &Root, host: &mut Host) {
    // Opening the netlink socket would load the kernel's RDMA modules where none are.
    let listed = (root.is_live() && !host.devices.is_empty()).then(|| queue_pairs::read(root));
    // After the queue pairs, since mlx5 asks for an IRQ when its vector is first used.
    read_interrupts(root, host, &[]);
    if let Some((mut queue_pairs, gaps)) = listed {
        let none = Default::default();
        let interrupts = host.interrupts.as_ref().unwrap_or(&none);
        queue_pairs.iter_mut().for_each(|all| model::qp::join_vectors_and_irqs(all, interrupts));
        host.queue_pairs = queue_pairs;
        host.gaps.extend(gaps);
    }
}

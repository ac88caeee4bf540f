//! Reads this host again and again.

use std::time::{Duration, Instant};

use host::Root;
use model::Host;

/// The PCI tree, the settings and the queue pairs cost far more to read than counters.
const READ_ALL_EVERY: Duration = Duration::from_secs(10);

pub struct HostReading {
    pub host: Host,
    /// Since the reading before; `None` for the first, which has no rates.
    pub seconds: Option<f64>,
}

/// A reading at once, and one after each `interval`.
pub fn readings(root: Root, interval: Duration) -> impl Iterator<Item = HostReading> {
    let mut watch: Option<Watch> = None;
    std::iter::from_fn(move || {
        let Some(watch) = &mut watch else {
            return Some(HostReading {
                host: watch.insert(Watch::start(&root)).host.clone(),
                seconds: None,
            });
        };
        if watch.started.elapsed() >= READ_ALL_EVERY || watch.ports != port_states(&root) {
            *watch = Watch::start(&root);
        }
        std::thread::sleep(interval);
        Some(watch.advance(&root))
    })
}

struct Watch {
    host: Host,
    ports: Vec<Option<String>>,
    started: Instant,
    /// When the ports' counters were last read, and when the interrupts were.
    read: [Instant; 2],
}

impl Watch {
    fn start(root: &Root) -> Self {
        let (ports, now) = (port_states(root), Instant::now());
        let mut watch = Self { host: host::read(root, None), ports, started: now, read: [now; 2] };
        // Reading everything takes a while, so it cannot mark the start of a rate.
        let mut first = watch.advance(root).host;
        forget_rates(&mut first);
        Self { host: first, ..watch }
    }

    fn advance(&mut self, root: &Root) -> HostReading {
        let lap = |read: &mut Instant| std::mem::replace(read, Instant::now()).elapsed();
        let elapsed = lap(&mut self.read[0]);
        host::read_counters_again(root, &mut self.host, elapsed);
        host::irq::read_again(root, &mut self.host, lap(&mut self.read[1]));
        HostReading { host: self.host.clone(), seconds: Some(elapsed.as_secs_f64()) }
    }
}

fn forget_rates(host: &mut Host) {
    for port in host.devices.values_mut().flat_map(|device| device.ports.values_mut()) {
        port.hw_counters_rise = None;
        port.counters.iter_mut().for_each(|counters| counters.rise = None);
    }
    host.interfaces.values_mut().for_each(|interface| interface.statistics_rise = None);
    let adapters = host.interrupts.iter_mut().flat_map(|interrupts| &mut interrupts.adapters);
    adapters.flat_map(|adapter| &mut adapter.irqs).for_each(|irq| irq.per_second = None);
}

/// Changes when a port comes, goes, or retrains.
fn port_states(root: &Root) -> Vec<Option<String>> {
    let devices = root.dir("sys/class/infiniband").children().into_iter();
    let ports = devices.flat_map(|(_, device)| device.dir("ports").children());
    ports.flat_map(|(_, port)| ["state", "rate"].map(|file| port.string(file))).collect()
}

//! A cable that drops while the subnet is walked takes the directed routes through it along.

use std::io;
use std::time::Duration;

use ibscope_monitor::{About, Monitor, Settings, Store, Wire};
use mad::{Address, Arrival, Mad, Transport};
use sim::Subnet;

use crate::{calendar, tree};

/// Unplugs a cable after so many requests.
struct Cutting {
    subnet: Subnet,
    cable: &'static str,
    after: Option<usize>,
}

impl Transport for Cutting {
    fn now(&self) -> Duration {
        self.subnet.now()
    }

    fn send(&mut self, to: &Address, mad: &Mad, timeout: Duration) -> io::Result<()> {
        if self.after == Some(0) {
            self.subnet.unplug(self.subnet.port(self.cable));
        }
        self.after = self.after.and_then(|after| after.checked_sub(1));
        self.subnet.send(to, mad, timeout)
    }

    fn receive(&mut self, deadline: Duration) -> io::Result<Option<Arrival>> {
        self.subnet.receive(deadline)
    }
}

#[test]
fn no_host_is_said_to_have_left_whenever_an_uplink_drops() {
    let settings = Settings::default();
    for cable in ["leaf1:5", "leaf2:5"] {
        for after in (0..90).step_by(3) {
            let wire = Wire::new(Cutting { subnet: tree(), cable, after: None }, &settings);
            let mut monitor =
                Monitor::new(wire, settings.clone(), Store::temporary().unwrap()).unwrap();
            // An hour makes a walk due.
            for after in [None, Some(after), None] {
                let transport = &mut monitor.source.client.transport;
                transport.subnet.pass(Duration::from_secs(3600));
                transport.after = after;
                let now = calendar(transport.now());
                monitor.sweep(now).unwrap();
            }
            let events = monitor.store().lock().unwrap().events(About::Anything, 100).unwrap();
            let said =
                Vec::from_iter(events.iter().map(|it| format!("{} {}", it.subject, it.summary)));
            let went =
                said.iter().filter(|it| it.ends_with("went down") || it.contains("left the"));
            assert!(
                matches!(Vec::from_iter(went)[..], [only] if only.contains(cable)),
                "{cable} after {after}: {said:?}"
            );
        }
    }
}

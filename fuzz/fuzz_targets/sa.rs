//! The SA of a master on a simulated subnet. An input is a series of requests from one host.

#![no_main]

use std::time::Duration;

use mad::wire::Class;
use mad::{Address, Arrival, Incoming, Mad, Transport};
use sm::{Config, Manager, Mode};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut subnet = sim::Subnet::fat_tree(1, 0, 3);
    let mut manager = Manager::new(Config::new(Mode::Stay), Box::new(|_| Ok(())), subnet.now());
    let run = |manager: &mut Manager, subnet: &mut sim::Subnet| {
        let end = subnet.now() + Duration::from_millis(100);
        while subnet.now() < end {
            manager.turn(subnet, end).unwrap();
        }
    };
    run(&mut manager, &mut subnet);
    for bytes in bytes.chunks(Mad::SIZE) {
        let mut mad = Mad::from_bytes(bytes);
        mad.set(&mad::wire::Header { class: Class::Administration, ..mad.header() });
        let from = Address::general_agent(subnet["node02"].lid);
        manager.handle(Some(Arrival::Request(Incoming { from, mad })), subnet.now());
        run(&mut manager, &mut subnet);
    }
    assert!(manager.status().is_settled && manager.problems().is_empty());
});

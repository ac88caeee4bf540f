//! A subnet, and the managers that run on it.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use ibscope_sm::{Command, Config, Event, Manager, Mode, Outcome, Refusal};
use import::fabric::guid2lid::LidRanges;
use mad::wire::Method;
use mad::{Arrival, Mad, Registration, Transmit, Transport};
use model::Lid;
use model::fabric::PortId;
use schema::sm::{State, Status, Sweep};
use sim::{Attached, Faults, Faulty, Network, Recorded, Subnet};

use crate::soundness;

pub const SECOND: Duration = Duration::from_secs(1);

pub struct Running {
    pub manager: Manager,
    pub port: Recorded<Faulty<Attached>>,
}

pub struct World {
    pub network: Network,
    pub faults: Faults,
    /// By the name of the host.
    pub running: BTreeMap<&'static str, Running>,
    /// What each host has on disk.
    pub disks: BTreeMap<&'static str, Rc<RefCell<LidRanges>>>,
    /// The ports of other programs, and what has come to them.
    pub clients: Vec<(Attached, Vec<Arrival>)>,
    lids: BTreeMap<PortId, Lid>,
}

impl World {
    pub fn new(subnet: Subnet) -> Self {
        let (running, disks, clients) = Default::default();
        let lids = soundness::lids(&subnet);
        Self {
            network: Network::new(subnet),
            faults: Faults::default(),
            running,
            disks,
            clients,
            lids,
        }
    }

    /// Four leaves with two hosts each, and two spines.
    pub fn tree() -> Self {
        Self::new(Subnet::fat_tree(4, 2, 2))
    }

    /// That tree, brought up by a manager on node01.
    pub fn managed() -> Self {
        let mut world = Self::tree();
        world.start("node01", 0);
        world.settle();
        world
    }

    pub fn start(&mut self, host: &'static str, priority: u8) {
        let mut config = Config::new(Mode::Stay);
        config.keys.sm_priority = priority;
        self.start_with(host, config);
    }

    pub fn start_with(&mut self, host: &'static str, mut config: Config) {
        self.kill(host);
        let disk = self.disks.entry(host).or_default().clone();
        config.lids = disk.borrow().clone();
        let save = Box::new(move |lids: &LidRanges| {
            disk.replace(lids.clone());
            Ok(())
        });
        self.faults.seed += 1;
        let port =
            Faulty::new(self.network.attach(host, Registration::SUBNET_MANAGER), self.faults);
        let manager = Manager::new(config, save, self.network.now());
        self.running.insert(host, Running { manager, port: Recorded::new(port) });
    }

    pub fn kill(&mut self, host: &str) {
        self.running.remove(host);
    }

    pub fn manager(&mut self, host: &str) -> &mut Manager {
        &mut self.running.get_mut(host).unwrap().manager
    }

    pub fn command(&mut self, host: &str, command: Command) {
        self.manager(host).command(command);
        self.pass(SECOND);
    }

    pub fn status(&self, host: &str) -> Status {
        self.running[host].manager.status()
    }

    pub fn masters(&self) -> Vec<&'static str> {
        self.running
            .keys()
            .copied()
            .filter(|host| self.status(host).state == State::Master)
            .collect()
    }

    /// Those since the last call.
    pub fn sweeps(&mut self, host: &str) -> Vec<Sweep> {
        let sweep = |event| if let Event::Sweep(sweep) = event { Some(sweep) } else { None };
        self.manager(host).take_events().into_iter().filter_map(sweep).collect()
    }

    /// The Sets since the last call.
    pub fn sets(&mut self, host: &str) -> Vec<Mad> {
        let sent = self.running.get_mut(host).unwrap().port.sent.drain(..).map(|(_, _, mad)| mad);
        sent.filter(|mad| mad.header().is(Method::Set)).collect()
    }

    /// Every program gets one turn, and the clock moves on to the next thing that happens.
    pub fn step(&mut self, end: Duration) {
        let now = self.network.now();
        for (host, Running { manager, port }) in &mut self.running {
            manager.turn(port, now).unwrap();
            while let Some(Transmit { to, mad, timeout }) = manager.poll_transmit(now) {
                port.send(&to, &mad, timeout).unwrap();
            }
            let (subnet, disk) = (self.network.subnet(), self.disks[host].borrow());
            soundness::watch_lids(&subnet, &mut self.lids, &disk);
        }
        for (port, arrivals) in &mut self.clients {
            arrivals.extend(port.receive(now).unwrap());
        }
        let next = self.running.values().map(|it| it.manager.poll_at()).fold(end, Duration::min);
        self.network.advance(next);
    }

    pub fn pass(&mut self, time: Duration) {
        self.wait(time, |_| false);
    }

    /// Gives whether it came true within the limit.
    pub fn wait(&mut self, limit: Duration, mut is_so: impl FnMut(&mut Self) -> bool) -> bool {
        let end = self.network.now() + limit;
        while self.network.now() < end {
            self.step(end);
            if is_so(self) {
                return true;
            }
        }
        false
    }

    /// Until every part of the subnet that has a manager is sound, and has stayed so for a while.
    #[track_caller]
    pub fn settle(&mut self) {
        let mut sound_for = 0;
        for _ in 0..900 {
            self.pass(SECOND);
            sound_for = if self.fault().is_none() { sound_for + 1 } else { 0 };
            if sound_for == 12 {
                return;
            }
        }
        let fault = self.fault();
        for (host, Running { manager, .. }) in &mut self.running {
            for event in manager.take_events() {
                match event {
                    Event::State(at, sentence) => println!("{at:.3} {host} {sentence}"),
                    Event::Sweep(sweep) => println!("{:.3} {host} {}", sweep.at, sweep.sentence()),
                }
            }
        }
        panic!("it does not settle: {fault:?}");
    }

    pub fn fault(&self) -> Option<String> {
        let subnet = self.network.subnet();
        let masters = Vec::from_iter(self.masters().into_iter().map(|host| subnet.port(host)));
        self.running
            .keys()
            .find_map(|host| soundness::check(&subnet, subnet.port(host), &masters).err())
    }

    /// Runs a manager that ends by itself.
    pub fn run(&mut self, host: &'static str, config: Config) -> Result<Outcome, Refusal> {
        self.start_with(host, config);
        let mut ending = None;
        self.wait(60 * SECOND, |world| {
            ending = world.manager(host).take_ending();
            ending.is_some()
        });
        ending.expect("it ends")
    }

    pub fn lids(&self) -> BTreeMap<PortId, Lid> {
        soundness::lids(&self.network.subnet())
    }

    pub fn tables(&self) -> Vec<Vec<u8>> {
        let subnet = self.network.subnet();
        subnet.node_ids().map(|id| subnet[id].forwarding.clone()).collect()
    }

    pub fn unplug(&self, port: &str) {
        let mut subnet = self.network.subnet();
        let port = subnet.port(port);
        subnet.unplug(port);
    }
}

//! The subnet that `serve --demo` watches: a fat tree of any size that runs in real time, with
//! moving traffic, a narrow link, a hot spot, and a link that goes bad.

use std::io;
use std::ops::RangeInclusive;
use std::time::{Duration, Instant};

use mad::{Address, Arrival, Mad, Transport};
use model::fabric::{NodeId, PortId};
use model::{Counter, LinkRate, LinkSpeed, LinkWidth, PortNum};
use sim::Subnet;

pub const HOSTS: RangeInclusive<i64> = 8..=11_664;

/// Half of a large switch's ports face down.
const HALF: usize = 18;
const UPTIME: Duration = Duration::from_secs(3600);
/// The simulation catches up with the wall clock when it is this far behind. A step as long as a
/// sweep would put two sweeps' traffic into one, but a large subnet takes long to move.
const SMALL_STEP: Duration = Duration::from_millis(20);
const LARGE_STEP: Duration = Duration::from_millis(500);
/// The bad link starts to damage packets, and later to go down, this many seconds in.
const DAMAGE_FROM: f64 = 10.0;
const DROPS_FROM: f64 = 60.0;
const BETWEEN_DROPS: f64 = 120.0;
const TICKS_PER_SECOND: f64 = 250e6;

pub fn sweep_time(hosts: u16) -> Duration {
    Duration::from_secs(if hosts > 2000 { 5 } else { 2 })
}

pub struct Live {
    subnet: Subnet,
    started: Instant,
    in_flight: usize,
    /// When the traffic last moved, since the start.
    stepped_at: Duration,
    step: Duration,
    bad: PortId,
    drops: u32,
    /// The switch port that faces a host to which too many send.
    hot: PortId,
}

impl Live {
    pub fn new(hosts: u16) -> Self {
        Self::with_manager(hosts, true)
    }

    fn with_manager(hosts: u16, has_manager: bool) -> Self {
        let (mut subnet, per_leaf) = tree(hosts.into());
        let port = |name: &str, number: usize| subnet.port(&format!("{name}:{number}"));
        let (narrow, bad) = (port("leaf1", per_leaf + 2), port("leaf2", per_leaf + 1));
        let hot = port("leaf2", 3);
        subnet[narrow].cable_carries =
            Some(LinkRate { width: LinkWidth::X2, speed: LinkSpeed::Hdr });
        subnet.retrain(narrow);
        // A dirty connector is why the bad link is bad.
        for (end, light) in
            [(bad, 0.06)].into_iter().chain(subnet[bad].peer().map(|peer| (peer, 0.92)))
        {
            subnet[end].module = sim::optical_module("SIM0001", [0.9, 0.85, light, 0.88]);
        }
        // So that PortXmitWait does not stick within a minute.
        subnet[hot.node].counters.has_extended_errors = true;
        if has_manager {
            subnet.start_manager();
        }
        let (started, stepped_at) = (Instant::now(), Duration::ZERO);
        let step = if hosts > 100 { LARGE_STEP } else { SMALL_STEP };
        let mut live = Self { subnet, started, in_flight: 0, stepped_at, step, bad, drops: 0, hot };
        live.move_traffic(0.0);
        live.subnet.pass(UPTIME);
        Self { started: Instant::now(), ..live }
    }

    fn step(&mut self, now: Duration) {
        self.stepped_at = now;
        self.subnet.pass((UPTIME + now).saturating_sub(self.subnet.now()));
        let seconds = now.as_secs_f64();
        self.move_traffic(seconds);
        if seconds >= DAMAGE_FROM {
            let worse = ((seconds - DAMAGE_FROM) / DROPS_FROM).min(1.0);
            self.subnet.keep_counting(self.bad, Counter::SymbolErrors, 2.0 + 20.0 * worse);
            self.subnet.keep_counting(self.bad, Counter::RcvErrors, 3.0 * worse);
        }
        if seconds >= DROPS_FROM + BETWEEN_DROPS * f64::from(self.drops) {
            self.drops += 1;
            self.subnet.retrain(self.bad);
        }
    }

    /// Each switch's load swells and fades at its own pace, and each port takes its own part of it.
    fn move_traffic(&mut self, seconds: f64) {
        for port in Vec::from_iter(self.subnet.ports()) {
            let (Some(peer), Some(rate)) = (self.subnet[port].peer(), self.subnet[port].rate())
            else {
                continue;
            };
            let switch =
                if self.subnet[port.node].is_switch() { port.min(peer).node } else { peer.node };
            let switch = if self.subnet[switch].is_switch() { switch } else { port.node };
            let wave = 0.5
                + 0.5
                    * (seconds / (8.0 + 12.0 * scatter(switch, 0)) + 6.3 * scatter(switch, 1))
                        .sin();
            let share = (0.05 + 0.75 * wave) * (0.6 + 0.4 * scatter(port.node, port.port.0));
            self.subnet.carry(port, rate.data() * if port == self.hot { 0.45 } else { share });
        }
        let waiting = 0.05 + 0.04 * (seconds / 15.0).sin();
        self.subnet.keep_counting(self.hot, Counter::XmitWait, TICKS_PER_SECOND * waiting);
    }
}

/// A fixed number from 0 to 1 that looks random.
fn scatter(node: NodeId, salt: u8) -> f64 {
    fastrand::Rng::with_seed(u64::from(node.0) << 8 | u64::from(salt)).f64()
}

/// A tree of two levels up to 648 hosts, and of three above that; and its hosts to a leaf.
fn tree(hosts: usize) -> (Subnet, usize) {
    let mut subnet = Subnet::default();
    let digits = hosts.to_string().len().max(2);
    let name = |n| format!("node{n:0digits$} mlx5_0");
    let hosts = Vec::from_iter((1..=hosts).map(|n| subnet.add_host(&name(n))));
    let per_leaf = hosts.len().isqrt().clamp(4, HALF).max(hosts.len().div_ceil(2 * HALF).min(HALF));
    let leaves = hosts.len().div_ceil(per_leaf);
    let mut switches = |name: &str, how_many: usize, ports: usize| {
        Vec::from_iter(
            (1..=how_many).map(|n| subnet.add_switch(&format!("{name}{n}"), ports as u8)),
        )
    };
    let mut cables = Vec::new();
    let end = |node, place: usize| PortId { node, port: PortNum(place as u8 + 1) };
    let (pods, ways_up) =
        (leaves.div_ceil(HALF), if leaves > 2 * HALF { HALF } else { per_leaf / 2 });
    let leaves = switches("leaf", leaves, per_leaf + ways_up);
    let mut join = |lower: &[NodeId], first_up: usize, upper: &[NodeId]| {
        for (place, below) in lower.iter().enumerate() {
            let ups = (first_up..).zip(upper);
            cables.extend(ups.map(|(up, above)| (end(*below, up), end(*above, place))));
        }
    };
    if leaves.len() <= 2 * HALF {
        join(&leaves, per_leaf, &switches("spine", ways_up, leaves.len()));
    } else {
        let (spines, groups) = (switches("spine", pods * HALF, 2 * HALF), pods.div_ceil(2));
        let cores = switches("core", HALF * groups, pods);
        for (leaves, spines) in leaves.chunks(HALF).zip(spines.chunks(HALF)) {
            join(leaves, per_leaf, spines);
        }
        for (place, cores) in cores.chunks(groups).enumerate() {
            join(&Vec::from_iter(spines.iter().copied().skip(place).step_by(HALF)), HALF, cores);
        }
    }
    for (leaf, hosts) in leaves.iter().zip(hosts.chunks(per_leaf)) {
        cables.extend(hosts.iter().enumerate().map(|(place, host)| (end(*leaf, place), *host)));
    }
    cables.into_iter().for_each(|(one, other)| subnet.cable(one, other));
    (subnet, per_leaf)
}

impl Transport for Live {
    /// Between sweeps the simulation's own clock stands still.
    fn now(&self) -> Duration {
        let is_behind = self.in_flight == 0 && self.started.elapsed() > self.stepped_at + self.step;
        let wall = if is_behind { UPTIME + self.started.elapsed() } else { Duration::ZERO };
        self.subnet.now().max(wall)
    }

    fn send(&mut self, to: &Address, mad: &Mad, timeout: Duration) -> io::Result<()> {
        // A jump in time would make every query in flight overdue.
        if self.in_flight == 0 && self.started.elapsed() > self.stepped_at + self.step {
            self.step(self.started.elapsed());
        }
        self.in_flight += 1;
        self.subnet.send(to, mad, timeout)
    }

    fn receive(&mut self, deadline: Duration) -> io::Result<Option<Arrival>> {
        let arrival = self.subnet.receive(deadline)?;
        self.in_flight -= usize::from(arrival.is_some());
        Ok(arrival)
    }
}

/// The same subnet just after power-on, for `sm --demo`. A manager waits between its sweeps, so its
/// clock must not run ahead of the wall's.
pub struct Unmanaged(Live);

impl Unmanaged {
    pub fn new(hosts: u16) -> Self {
        Self(Live::with_manager(hosts, false))
    }
}

impl Transport for Unmanaged {
    fn now(&self) -> Duration {
        self.0.subnet.now()
    }

    fn send(&mut self, to: &Address, mad: &Mad, timeout: Duration) -> io::Result<()> {
        self.0.subnet.send(to, mad, timeout)
    }

    fn receive(&mut self, deadline: Duration) -> io::Result<Option<Arrival>> {
        let arrival = self.0.subnet.receive(deadline)?;
        let elapsed = self.now() - UPTIME;
        std::thread::sleep(elapsed.saturating_sub(self.0.started.elapsed()));
        if elapsed > self.0.stepped_at + self.0.step {
            self.0.step(elapsed);
        }
        Ok(arrival)
    }

    fn claim_as_manager(&mut self) -> io::Result<()> {
        self.0.subnet.claim_as_manager()
    }
}

//! The transport to a real subnet, or to ibsim, through libibumad.

mod library;

use std::ffi::{CString, c_int};
use std::io::{self, ErrorKind};
use std::time::{Duration, Instant};

use zerocopy::FromZeros;

use library::{Envelope, Library, LocalPort};

use crate::wire::Class;
use crate::{Address, Arrival, Mad, Transport};

const LIBRARY: &str = "libibumad.so.3";

/// Why the subnet cannot be reached, and what to do about it.
#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error(
        "cannot load {LIBRARY} ({0}). Install it: the package is libibumad3 on Debian, Ubuntu and \
         SUSE, and libibumad on Red Hat"
    )]
    NoLibrary(String),
    #[error(
        "this machine has no InfiniBand port. Run this on a host of the fabric, give it a saved \
         file, or try --demo"
    )]
    NoPort,
    #[error("this machine has no usable InfiniBand port {0}. `ibstat` lists those for -C and -P")]
    NoSuchPort(String),
    #[error(
        "{0} is an Ethernet port, and RoCE has no subnet to query. If there is an InfiniBand port, \
         choose it with -C and -P"
    )]
    Ethernet(String),
    #[error("{0} is down. Check its cable, or choose another port with -C and -P")]
    Down(String),
    #[error(
        "no permission to send MADs through {0}. Run as root, or get access to its \
         /dev/infiniband/umad device"
    )]
    NoPermission(String),
    #[error(
        "{0} has no /dev/infiniband/umad device. Run `modprobe ib_umad`; in a container, pass \
         /dev/infiniband in"
    )]
    NoDevice(String),
    #[error(
        "{0} does not take management queries ({1}), as is usual for a virtual function. Run this \
         on the hypervisor, or choose another port with -C and -P"
    )]
    NoAgent(String, io::Error),
    #[error("cannot open {0}: {1}")]
    Other(String, io::Error),
}

pub struct Umad {
    library: Library,
    port: LocalPort,
    descriptor: c_int,
    agents: Vec<(Class, c_int)>,
    opened: Instant,
}

impl Umad {
    /// Opens a port. What is not given is chosen as infiniband-diags do: the first that is active.
    pub fn open(adapter: Option<&str>, port: Option<u8>) -> Result<Self, OpenError> {
        let library = load(LIBRARY)?;
        let port = choose(&library, adapter, port)?;
        let name = name_of(&port);
        let adapter = CString::new(&*port.adapter).expect("it came from a C string");
        let descriptor =
            library.open(&adapter, port.number).map_err(|error| why_not_open(&name, error))?;
        let mut umad =
            Self { library, port, descriptor, agents: Vec::new(), opened: Instant::now() };
        for class in Class::ALL {
            let agent = umad.library.register(descriptor, class as u8);
            umad.agents.push((class, agent.map_err(|e| OpenError::NoAgent(name.clone(), e))?));
        }
        Ok(umad)
    }

    /// Such as `mlx5_0:1`.
    pub fn port_name(&self) -> String {
        name_of(&self.port)
    }

    fn envelope(&self, to: &Address) -> Envelope {
        let mut envelope = Envelope::new_zeroed();
        envelope.lid = to.lid.0.into();
        envelope.qp = to.qp.into();
        envelope.q_key = to.q_key.into();
        envelope.service_level = to.service_level;
        envelope.p_key_index = p_key_index(&self.port.p_keys, to.p_key);
        if let Some(gid) = to.gid {
            envelope.has_gid = 1;
            envelope.gid = gid;
            envelope.hop_limit = u8::MAX;
            envelope.traffic_class = to.traffic_class;
            envelope.flow_label = to.flow_label.into();
        }
        envelope
    }
}

impl Transport for Umad {
    fn now(&self) -> Duration {
        self.opened.elapsed()
    }

    fn send(&mut self, to: &Address, mad: &Mad, timeout: Duration) -> io::Result<()> {
        let class = mad.header().class();
        let agent = self.agents.iter().find(|(registered, _)| Some(*registered) == class);
        let (_, agent) = agent.ok_or(ErrorKind::Unsupported)?;
        self.library.send((self.descriptor, *agent), self.envelope(to), mad, milliseconds(timeout))
    }

    fn receive(&mut self, deadline: Duration) -> io::Result<Option<Arrival>> {
        loop {
            let left = milliseconds(deadline.saturating_sub(self.now()));
            match self.library.receive(self.descriptor, left) {
                Ok((0, mad)) => return Ok(Some(Arrival::Reply(mad))),
                Ok((_, mad)) => return Ok(Some(Arrival::Lost(mad))),
                Err(error) if !is_nothing_yet(&error) => return Err(error),
                Err(_) if self.now() >= deadline => return Ok(None),
                Err(_) => {}
            }
        }
    }
}

impl Drop for Umad {
    fn drop(&mut self) {
        self.library.close(self.descriptor);
    }
}

fn load(name: &str) -> Result<Library, OpenError> {
    Library::load(name).map_err(|error| OpenError::NoLibrary(error.to_string()))
}

fn choose(
    library: &Library,
    adapter: Option<&str>,
    port: Option<u8>,
) -> Result<LocalPort, OpenError> {
    let missing = || match (adapter, port) {
        (None, None) => OpenError::NoPort,
        (Some(adapter), None) => OpenError::NoSuchPort(format!("on {adapter}")),
        (None, Some(port)) => OpenError::NoSuchPort(format!("numbered {port}")),
        (Some(adapter), Some(port)) => OpenError::NoSuchPort(format!("{adapter}:{port}")),
    };
    let adapter = adapter.map(CString::new).transpose().map_err(|_| missing())?;
    match library.port(adapter.as_deref(), port.unwrap_or(0)).ok_or_else(missing)? {
        port if port.is_ethernet => Err(OpenError::Ethernet(name_of(&port))),
        // Port 0 is a switch's own, which has no cable.
        port if port.is_down && port.number != 0 => Err(OpenError::Down(name_of(&port))),
        port => Ok(port),
    }
}

fn why_not_open(port: &str, error: io::Error) -> OpenError {
    match error.raw_os_error() {
        Some(libc::EACCES | libc::EPERM) => OpenError::NoPermission(port.into()),
        Some(libc::ENOENT | libc::EOPNOTSUPP | libc::EINVAL) => OpenError::NoDevice(port.into()),
        _ => OpenError::Other(port.into(), error),
    }
}

fn name_of(port: &LocalPort) -> String {
    format!("{}:{}", port.adapter, port.number)
}

/// The key's place in the port's table: as a full member if possible, else as a limited one.
fn p_key_index(table: &[u16], key: u16) -> u16 {
    const FULL_MEMBER: u16 = 0x8000;
    let place = |wanted: u16| table.iter().position(|found| *found == wanted && wanted << 1 != 0);
    place(key | FULL_MEMBER).or_else(|| place(key & !FULL_MEMBER)).unwrap_or(0) as u16
}

/// At least 1: to libibumad 0 means "expect no reply" or "do not poll".
fn milliseconds(duration: Duration) -> c_int {
    c_int::try_from(duration.as_micros().div_ceil(1000)).unwrap_or(c_int::MAX).max(1)
}

fn is_nothing_yet(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::TimedOut | ErrorKind::WouldBlock | ErrorKind::Interrupted)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_obstacle_has_its_own_remedy() {
        let refused =
            |code| why_not_open("mlx5_0:1", io::Error::from_raw_os_error(code)).to_string();
        assert!(refused(libc::EACCES).contains("Run as root"));
        assert!(refused(libc::EOPNOTSUPP).contains("modprobe ib_umad"));
        let missing = load("libibumad.so.0.absent").err().unwrap();
        assert!(missing.to_string().contains("libibumad3 on Debian"));
    }

    #[test]
    fn full_membership_of_a_partition_is_preferred() {
        assert_eq!(p_key_index(&[0x8001, 0x7fff, 0xffff], 0xffff), 2);
        assert_eq!(p_key_index(&[0x8001, 0x7fff, 0], 0xffff), 1);
        assert_eq!(p_key_index(&[0xffff, 0], 0), 0);
    }
}

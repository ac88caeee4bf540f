//! The transport to a real subnet, or to ibsim, through libibumad.

mod choice;
mod library;

use std::ffi::c_int;
use std::io::{self, ErrorKind};
use std::time::{Duration, Instant};

use model::Lid;
use zerocopy::FromZeros;

pub use choice::OpenError;
use choice::{LocalPort, choose};
use library::{Buffer, Envelope, Issm, Library};

use crate::wire::Class;
use crate::{Address, Arrival, Incoming, Mad, Registration, Transport};

const LIBRARY: &str = "libibumad.so.3";

/// ibsim counts a wait in microseconds, in 32 bits.
const LONGEST_POLL: Duration = Duration::from_secs(60);

pub struct Umad {
    library: Library,
    port: LocalPort,
    descriptor: c_int,
    agents: Vec<(Class, c_int)>,
    issm: Option<Issm>,
    buffer: Buffer,
    opened: Instant,
}

impl Umad {
    /// Opens a port for queries. What is not given is chosen as infiniband-diags choose it.
    pub fn open(adapter: Option<&str>, port: Option<u8>) -> Result<Self, OpenError> {
        Self::open_for(adapter, port, Registration::REQUESTER)
    }

    pub fn open_for(
        adapter: Option<&str>,
        port: Option<u8>,
        classes: &[Registration],
    ) -> Result<Self, OpenError> {
        let library = load(LIBRARY)?;
        let port = choose(library.ports(), adapter, port)?;
        let descriptor = library.open(&port).map_err(|error| why_not_open(&port.name(), error))?;
        let (agents, buffer, opened) = (Vec::new(), Buffer::default(), Instant::now());
        let mut umad = Self { library, port, descriptor, agents, issm: None, buffer, opened };
        for registration in classes {
            let agent = umad.library.register(descriptor, registration).map_err(|error| {
                // The kernel gives a method to one program only.
                let is_taken = error.kind() == ErrorKind::InvalidInput;
                if is_taken && !registration.methods.is_empty() {
                    OpenError::ManagerRuns(umad.port_name())
                } else {
                    OpenError::NoAgent(umad.port_name(), error)
                }
            })?;
            umad.agents.push((registration.class, agent));
        }
        Ok(umad)
    }

    /// Such as `mlx5_0:1`.
    pub fn port_name(&self) -> String {
        self.port.name()
    }

    fn envelope(&self, to: &Address) -> Envelope {
        let mut envelope = Envelope::new_zeroed();
        envelope.lid = to.lid.0.into();
        envelope.qp = to.qp.into();
        envelope.q_key = to.q_key.into();
        envelope.service_level = to.service_level;
        envelope.p_key_index =
            to.p_key_index.unwrap_or_else(|| p_key_index(&self.port.p_keys, to.p_key));
        if let Some(gid) = to.gid {
            envelope.has_gid = 1;
            envelope.gid = gid;
            envelope.hop_limit = u8::MAX;
            envelope.traffic_class = to.traffic_class;
            envelope.flow_label = to.flow_label.into();
        }
        envelope
    }

    fn sender(&self, envelope: &Envelope, class: Class) -> Address {
        let lid = Lid(envelope.lid.get());
        if class.is_smp() {
            return Address::subnet_agent(lid);
        }
        let usual = Address::general_agent(lid);
        let p_key = self.port.p_keys.get(usize::from(envelope.p_key_index));
        Address {
            qp: envelope.qp.get(),
            service_level: envelope.service_level,
            p_key: p_key.copied().unwrap_or(usual.p_key),
            p_key_index: Some(envelope.p_key_index),
            gid: (envelope.has_gid != 0).then_some(envelope.gid),
            traffic_class: envelope.traffic_class,
            flow_label: envelope.flow_label.get(),
            ..usual
        }
    }

    fn arrival(&self, envelope: &Envelope, mad: Mad) -> Arrival {
        let header = mad.header();
        if envelope.status != 0 {
            Arrival::Lost(mad)
        } else if header.method.is_response() {
            Arrival::Reply(mad)
        } else {
            Arrival::Request(Incoming { from: self.sender(envelope, header.class), mad })
        }
    }
}

impl Transport for Umad {
    fn now(&self) -> Duration {
        self.opened.elapsed()
    }

    fn claim_as_manager(&mut self) -> io::Result<()> {
        // Only one may have the file open.
        self.issm = None;
        let issm = self.library.open_issm(&self.port).map_err(|error| match error.kind() {
            ErrorKind::WouldBlock => OpenError::ManagerRuns(self.port_name()),
            _ => why_not_open(&self.port_name(), error),
        });
        self.issm = Some(issm.map_err(io::Error::other)?);
        Ok(())
    }

    fn send(&mut self, to: &Address, mad: &Mad, timeout: Duration) -> io::Result<()> {
        let header = mad.header();
        let agent = self.agents.iter().find(|(class, _)| *class == header.class);
        let agent = (self.descriptor, agent.ok_or(ErrorKind::Unsupported)?.1);
        let timeout_ms = if timeout.is_zero() { 0 } else { milliseconds(timeout) };
        match self.library.send(agent, &self.envelope(to), mad, timeout_ms, &mut self.buffer) {
            // The kernel refuses a reply while an earlier one to the same request is under way,
            // and one for which it has no memory. Whoever asked will ask again.
            Err(error)
                if matches!(error.kind(), ErrorKind::InvalidInput | ErrorKind::OutOfMemory)
                    && timeout.is_zero() =>
            {
                Ok(())
            }
            result => result,
        }
    }

    fn receive(&mut self, deadline: Duration) -> io::Result<Option<Arrival>> {
        loop {
            let left = deadline.saturating_sub(self.now()).min(LONGEST_POLL);
            match self.library.receive(self.descriptor, milliseconds(left), &mut self.buffer) {
                Ok((envelope, mad)) => return Ok(Some(self.arrival(&envelope, mad))),
                Err(error) if !is_nothing_yet(&error) => return Err(error),
                Err(_) if self.now() >= deadline => return Ok(None),
                Err(_) => {}
            }
        }
    }
}

impl Drop for Umad {
    fn drop(&mut self) {
        // IsSM goes first, so that no request comes to a closed port.
        self.issm = None;
        self.library.close(self.descriptor);
    }
}

fn load(name: &str) -> Result<Library, OpenError> {
    Library::load(name).map_err(|error| OpenError::NoLibrary(error.to_string()))
}

fn why_not_open(port: &str, error: io::Error) -> OpenError {
    match error.raw_os_error() {
        Some(libc::EACCES | libc::EPERM) => OpenError::NoPermission(port.into()),
        Some(libc::ENOENT | libc::EOPNOTSUPP | libc::EINVAL) => OpenError::NoDevice(port.into()),
        _ => OpenError::Other(port.into(), error),
    }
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

//! libibumad, loaded at run time, behind safe calls.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_char, c_int, c_long, c_uint, c_void};
use std::{io, slice};

use model::PortState;
use zerocopy::big_endian::{U16, U32};
use zerocopy::{FromBytes, FromZeros, Immutable, IntoBytes, KnownLayout};

use super::choice::LocalPort;
use crate::wire::PortInfo;
use crate::{Mad, Registration};

const MAX_ADAPTERS: usize = 1024;

type Name = [u8; 20];

/// `struct ib_user_mad`. An older form lacks the last eight bytes; see [`Library::header_size`].
#[derive(FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub struct Envelope {
    agent: u32,
    pub status: u32,
    timeout_and_retries: [u32; 2],
    length: u32,
    pub qp: U32,
    pub q_key: U32,
    pub lid: U16,
    pub service_level: u8,
    path_bits: u8,
    pub has_gid: u8,
    gid_index: u8,
    pub hop_limit: u8,
    pub traffic_class: u8,
    pub gid: [u8; 16],
    pub flow_label: U32,
    pub p_key_index: u16,
    reserved: [u8; 6],
}

/// Room for an envelope and a MAD, aligned as the envelope is.
#[derive(Default)]
pub struct Buffer(Vec<u64>);

impl Buffer {
    fn with_room(&mut self, bytes: usize) -> &mut [u8] {
        // A long table's memory is not kept for the short messages that follow.
        self.0.resize(bytes.div_ceil(8), 0);
        self.0.shrink_to(1 << 12);
        &mut self.0.as_mut_bytes()[..bytes]
    }
}

/// The open issm file, which sets IsSM.
pub struct Issm(c_int);

impl Drop for Issm {
    fn drop(&mut self) {
        // SAFETY: the descriptor is this value's own.
        unsafe { libc::close(self.0) };
    }
}

/// `umad_ca_t`.
#[repr(C)]
struct RawAdapter {
    name: Name,
    node_type: c_uint,
    port_count: c_int,
    firmware_type_and_hardware: [u8; 80],
    node_and_system_guid: [u64; 2],
    ports: [*mut RawPort; 10],
}

/// `umad_port_t`.
#[repr(C)]
struct RawPort {
    adapter: Name,
    number: c_int,
    lid_lmc_sm_lid_and_sl: [c_uint; 4],
    state: c_uint,
    physical_state_and_rate: [c_uint; 2],
    capabilities: U32,
    prefix_and_guid: [u64; 2],
    p_key_count: c_uint,
    p_keys: *mut u16,
    link_layer: Name,
}

pub struct Library {
    get_cas_names: unsafe extern "C" fn(*mut Name, c_int) -> c_int,
    get_ca: unsafe extern "C" fn(*const c_char, *mut RawAdapter) -> c_int,
    release_ca: unsafe extern "C" fn(*mut RawAdapter) -> c_int,
    get_issm_path: unsafe extern "C" fn(*const c_char, c_int, *mut c_char, c_int) -> c_int,
    open_port: unsafe extern "C" fn(*const c_char, c_int) -> c_int,
    close_port: unsafe extern "C" fn(c_int) -> c_int,
    // ibsim refuses the newer umad_register2.
    register: unsafe extern "C" fn(c_int, c_int, c_int, u8, *mut c_long) -> c_int,
    size: unsafe extern "C" fn() -> usize,
    send: unsafe extern "C" fn(c_int, c_int, *mut c_void, c_int, c_int, c_int) -> c_int,
    recv: unsafe extern "C" fn(c_int, *mut c_void, *mut c_int, c_int) -> c_int,
    _loaded: libloading::Library,
}

impl Library {
    pub fn load(name: &str) -> Result<Self, libloading::Error> {
        // SAFETY: libibumad runs nothing when loaded. The types above are those of its umad.h, which
        // the `.3` in its name fixes, and the pointers are kept no longer than the library.
        unsafe {
            let library = libloading::Library::new(name)?;
            Ok(Self {
                get_cas_names: *library.get(b"umad_get_cas_names")?,
                get_ca: *library.get(b"umad_get_ca")?,
                release_ca: *library.get(b"umad_release_ca")?,
                get_issm_path: *library.get(b"umad_get_issm_path")?,
                open_port: *library.get(b"umad_open_port")?,
                close_port: *library.get(b"umad_close_port")?,
                register: *library.get(b"umad_register")?,
                size: *library.get(b"umad_size")?,
                send: *library.get(b"umad_send")?,
                recv: *library.get(b"umad_recv")?,
                _loaded: library,
            })
        }
    }

    /// Every port of every adapter that libibumad can describe.
    pub fn ports(&self) -> Vec<LocalPort> {
        let mut names: Vec<Name> = vec![[0; 20]; MAX_ADAPTERS];
        // SAFETY: there is room for as many names as it is told.
        let found = unsafe { (self.get_cas_names)(names.as_mut_ptr(), MAX_ADAPTERS as c_int) };
        names.truncate(found.max(0) as usize);
        let names = names.iter().filter_map(|name| CStr::from_bytes_until_nul(name).ok());
        names.flat_map(|name| self.ports_of(name)).collect()
    }

    fn ports_of(&self, adapter: &CStr) -> Vec<LocalPort> {
        // SAFETY: all zeros is a valid RawAdapter. Once umad_get_ca has succeeded, each port is null
        // or valid, and its `p_keys` is null or points to `p_key_count` keys. All is copied before
        // umad_release_ca frees it.
        unsafe {
            let mut raw: RawAdapter = std::mem::zeroed();
            if (self.get_ca)(adapter.as_ptr(), &mut raw) < 0 {
                return Vec::new();
            }
            let ports = raw.ports.iter().filter_map(|port| port.as_ref()).map(|port| LocalPort {
                adapter: adapter.to_string_lossy().into_owned(),
                number: port.number as u8,
                state: PortState::from_repr(port.state as u8),
                is_ethernet: port.link_layer.starts_with(b"Ethernet"),
                has_smi: port.capabilities.get() & PortInfo::IS_SM_DISABLED == 0,
                p_keys: if port.p_keys.is_null() {
                    Vec::new()
                } else {
                    slice::from_raw_parts(port.p_keys, port.p_key_count as usize).to_vec()
                },
            });
            let ports = ports.collect();
            (self.release_ca)(&mut raw);
            ports
        }
    }

    pub fn open_issm(&self, port: &LocalPort) -> io::Result<Issm> {
        let (adapter, mut path) = (CString::new(&*port.adapter)?, [0; 256]);
        // SAFETY: the name is a C string, and the path gets one that fits the size given. It is
        // libc's open that ibsim takes over, and not that of `std::fs`.
        unsafe {
            let number = port.number.into();
            if let error @ ..0 =
                (self.get_issm_path)(adapter.as_ptr(), number, path.as_mut_ptr(), 256)
            {
                return Err(io::Error::from_raw_os_error(-error));
            }
            let flags = libc::O_RDWR | libc::O_NONBLOCK | libc::O_CLOEXEC;
            checked(libc::open(path.as_ptr(), flags)).map(Issm)
        }
    }

    pub fn open(&self, port: &LocalPort) -> io::Result<c_int> {
        let adapter = CString::new(&*port.adapter)?;
        // SAFETY: the name is a C string that outlives the call.
        match unsafe { (self.open_port)(adapter.as_ptr(), port.number.into()) } {
            // EIO stands for any failure of open(2), whose own reason is still in errno.
            result if result == -libc::EIO => Err(io::Error::last_os_error()),
            result @ ..0 => Err(io::Error::from_raw_os_error(-result)),
            descriptor => Ok(descriptor),
        }
    }

    pub fn close(&self, descriptor: c_int) {
        // SAFETY: it takes no pointer.
        unsafe { (self.close_port)(descriptor) };
    }

    /// Gives the agent's id.
    pub fn register(&self, descriptor: c_int, registration: &Registration) -> io::Result<c_int> {
        const BITS: usize = c_long::BITS as usize;
        let Registration { class, class_version, methods, rmpp } = *registration;
        let mut mask: [c_long; 128 / BITS] = [0; 128 / BITS];
        for code in methods.iter().map(|method| usize::from(u8::from(*method))) {
            mask[code / BITS] |= 1 << (code % BITS);
        }
        let (class, version) = (u8::from(class).into(), class_version.into());
        // SAFETY: the mask has the 128 bits that are read.
        checked(unsafe {
            (self.register)(descriptor, class, version, rmpp.into(), mask.as_mut_ptr())
        })
    }

    pub fn send(
        &self,
        (descriptor, agent): (c_int, c_int),
        envelope: &Envelope,
        mad: &Mad,
        timeout_ms: c_int,
        buffer: &mut Buffer,
    ) -> io::Result<()> {
        let (header, length) = (self.header_size(), mad.bytes().len());
        let packet = buffer.with_room(header + length);
        packet[..header].copy_from_slice(&envelope.as_bytes()[..header]);
        packet[header..].copy_from_slice(mad.bytes());
        let length = c_int::try_from(length).map_err(io::Error::other)?;
        // SAFETY: the packet holds a header and the length given.
        let sent = unsafe {
            (self.send)(descriptor, agent, packet.as_mut_ptr().cast(), length, timeout_ms, 0)
        };
        checked(sent).map(drop)
    }

    pub fn receive(
        &self,
        descriptor: c_int,
        timeout_ms: c_int,
        buffer: &mut Buffer,
    ) -> io::Result<(Envelope, Mad)> {
        let (header, mut room) = (self.header_size(), Mad::SIZE);
        loop {
            let (packet, mut length) = (buffer.with_room(header + room), room as c_int);
            packet.fill(0);
            // SAFETY: the packet has room for a header and the length given.
            let received = checked(unsafe {
                (self.recv)(descriptor, packet.as_mut_ptr().cast(), &mut length, timeout_ms)
            });
            let length = length.max(0) as usize;
            match received {
                // A longer message stays where it is, and its length is told.
                Err(error) if error.raw_os_error() == Some(libc::ENOSPC) && length > room => {
                    room = length;
                }
                Err(error) => return Err(error),
                Ok(_) => {
                    let mut envelope = Envelope::new_zeroed();
                    envelope.as_mut_bytes()[..header].copy_from_slice(&packet[..header]);
                    return Ok((envelope, Mad::from_bytes(&packet[header..][..length.min(room)])));
                }
            }
        }
    }

    /// Known only once a port is open: it depends on what the kernel, or ibsim, agreed to.
    fn header_size(&self) -> usize {
        // SAFETY: it takes no argument.
        let size = unsafe { (self.size)() };
        assert!(size <= size_of::<Envelope>(), "libibumad's header has grown to {size} bytes");
        size
    }
}

fn checked(result: c_int) -> io::Result<c_int> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}

//! libibumad, loaded at run time, behind safe calls.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_char, c_int, c_long, c_uint};
use std::{io, ptr, slice};

use zerocopy::big_endian::{U16, U32};
use zerocopy::{FromBytes, FromZeros, Immutable, IntoBytes, KnownLayout};

use crate::Mad;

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

#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct Packet(Envelope, [u8; Mad::SIZE]);

/// `umad_port_t`.
#[repr(C)]
struct RawPort {
    adapter: [u8; 20],
    number: c_int,
    lid_lmc_sm_lid_and_sl: [c_uint; 4],
    state: c_uint,
    physical_state_rate_and_capabilities: [c_uint; 3],
    prefix_and_guid: [u64; 2],
    p_key_count: c_uint,
    p_keys: *mut u16,
    link_layer: [u8; 20],
}

/// A port of this machine.
pub struct LocalPort {
    pub adapter: String,
    pub number: u8,
    pub is_down: bool,
    pub is_ethernet: bool,
    pub p_keys: Vec<u16>,
}

pub struct Library {
    get_port: unsafe extern "C" fn(*const c_char, c_int, *mut RawPort) -> c_int,
    release_port: unsafe extern "C" fn(*mut RawPort) -> c_int,
    open_port: unsafe extern "C" fn(*const c_char, c_int) -> c_int,
    close_port: unsafe extern "C" fn(c_int) -> c_int,
    // ibsim refuses the newer umad_register2.
    register: unsafe extern "C" fn(c_int, c_int, c_int, u8, *mut c_long) -> c_int,
    size: unsafe extern "C" fn() -> usize,
    send: unsafe extern "C" fn(c_int, c_int, *mut Packet, c_int, c_int, c_int) -> c_int,
    recv: unsafe extern "C" fn(c_int, *mut Packet, *mut c_int, c_int) -> c_int,
    _loaded: libloading::Library,
}

impl Library {
    pub fn load(name: &str) -> Result<Self, libloading::Error> {
        // SAFETY: libibumad runs nothing when loaded. The types above are those of its umad.h, which
        // the `.3` in its name fixes, and the pointers are kept no longer than the library.
        unsafe {
            let library = libloading::Library::new(name)?;
            Ok(Self {
                get_port: *library.get(b"umad_get_port")?,
                release_port: *library.get(b"umad_release_port")?,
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

    /// The port that libibumad chooses, as for infiniband-diags: 0 and `None` mean the first active.
    pub fn port(&self, adapter: Option<&CStr>, number: u8) -> Option<LocalPort> {
        let text = |bytes: &[u8]| {
            CStr::from_bytes_until_nul(bytes).unwrap_or_default().to_string_lossy().into_owned()
        };
        // SAFETY: all zeros is a valid RawPort. Once umad_get_port has succeeded, `p_keys` is null or
        // points to `p_key_count` keys, which are copied before umad_release_port frees them.
        unsafe {
            let mut raw: RawPort = std::mem::zeroed();
            if (self.get_port)(adapter.map_or(ptr::null(), CStr::as_ptr), number.into(), &mut raw)
                < 0
            {
                return None;
            }
            let p_keys = match raw.p_keys.is_null() {
                true => Vec::new(),
                false => slice::from_raw_parts(raw.p_keys, raw.p_key_count as usize).to_vec(),
            };
            (self.release_port)(&mut raw);
            Some(LocalPort {
                adapter: text(&raw.adapter),
                number: raw.number as u8,
                is_down: raw.state == model::PortState::Down as c_uint,
                is_ethernet: text(&raw.link_layer) == "Ethernet",
                p_keys,
            })
        }
    }

    pub fn open(&self, adapter: &CStr, number: u8) -> io::Result<c_int> {
        // SAFETY: the name is a C string that outlives the call.
        match unsafe { (self.open_port)(adapter.as_ptr(), number.into()) } {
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

    /// Registers to send one class of MADs and to receive only their replies. Gives the agent's id.
    pub fn register(&self, descriptor: c_int, class: u8) -> io::Result<c_int> {
        // SAFETY: a null mask of methods is allowed, and means none.
        checked(unsafe { (self.register)(descriptor, class.into(), 1, 0, ptr::null_mut()) })
    }

    pub fn send(
        &self,
        (descriptor, agent): (c_int, c_int),
        envelope: Envelope,
        mad: &Mad,
        timeout_ms: c_int,
    ) -> io::Result<()> {
        let mut packet = Packet(envelope, [0; Mad::SIZE]);
        packet.as_mut_bytes()[self.header_size()..][..Mad::SIZE].copy_from_slice(&mad.0);
        // SAFETY: the packet holds a header of either size and the length given.
        let sent = unsafe {
            (self.send)(descriptor, agent, &mut packet, Mad::SIZE as c_int, timeout_ms, 0)
        };
        checked(sent).map(drop)
    }

    /// The next packet's status and its MAD, with zeros for what a short one lacks.
    pub fn receive(&self, descriptor: c_int, timeout_ms: c_int) -> io::Result<(u32, Mad)> {
        let mut packet = Packet::new_zeroed();
        let mut length = Mad::SIZE as c_int;
        // SAFETY: the packet has room for a header of either size and the length given.
        checked(unsafe { (self.recv)(descriptor, &mut packet, &mut length, timeout_ms) })?;
        let mut mad = Mad([0; Mad::SIZE]);
        mad.0.copy_from_slice(&packet.as_bytes()[self.header_size()..][..Mad::SIZE]);
        Ok((packet.0.status, mad))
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

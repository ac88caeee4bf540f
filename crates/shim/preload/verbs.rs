//! Finds the few fields that matter in the three forms of a verbs command: an ioctl, a write, and
//! a write carried in an ioctl. The layouts are the kernel's, from `include/uapi/rdma/`.

use core::ops::RangeInclusive;

pub const IOCTL: u32 = 0xc018_1b01;

/// A command written to the device has a header and a little more.
pub const WRITE_LENGTHS: RangeInclusive<usize> = 16..=1024;

// Objects and their methods.
const INVOKE_WRITE: (u16, u16) = (0, 0);
const GET_CONTEXT: (u16, u16) = (0, 3);
const QUERY_CONTEXT: (u16, u16) = (0, 4);
const CQ_CREATE: (u16, u16) = (3, 0);
const QP_CREATE: (u16, u16) = (4, 0);
const QP_DESTROY: (u16, u16) = (4, 1);
const MLX5_DEVX_QUERY_EQN: (u16, u16) = (0x1000, 0x1002);
const DRIVER_MLX5: u32 = 1;

// Written commands.
const WRITE_GET_CONTEXT: u32 = 0;
const WRITE_CREATE_CQ: u32 = 18;
const WRITE_CREATE_QP: u32 = 24;
const WRITE_DESTROY_QP: u32 = 27;
const EXTENDED: u32 = 1 << 31;

const QP_TYPE_XRC_SEND: u8 = 9;
const QP_TYPE_XRC_RECV: u8 = 10;

#[repr(C)]
pub struct Header {
    length: u16,
    object: u16,
    method: u16,
    attributes: u16,
    reserved: u64,
    driver: u32,
    reserved_too: u32,
}

#[repr(C)]
struct Attribute {
    id: u16,
    length: u16,
    flags: u32,
    /// A handle, an input of up to eight bytes, or else an address.
    data: u64,
}

/// A number in the caller's request or response, which lasts until the wrapper returns.
#[derive(Clone, Copy)]
pub struct Field(*mut u32);

impl Field {
    fn at(base: *mut u8, offset: usize) -> Self {
        Self(base.wrapping_add(offset).cast())
    }

    pub fn get(self) -> u32 {
        // SAFETY: fields are used only on a verbs device, where the kernel uses the same memory.
        unsafe { self.0.read_unaligned() }
    }

    pub fn set(self, value: u32) {
        // SAFETY: as for `get`; libibverbs builds its requests on the stack.
        unsafe { self.0.write_unaligned(value) }
    }
}

#[derive(Clone, Copy)]
pub enum Call {
    Open {
        vectors: Field,
    },
    /// The program takes over a context that another has opened.
    Import {
        vectors: Field,
    },
    CreateCq {
        vector: Field,
        handle: Field,
    },
    /// How a DEVX program chooses the vector of a CQ that it builds itself.
    FindEventQueue {
        vector: Field,
    },
    CreateQp {
        send: Option<u32>,
        recv: Option<u32>,
        handle: Field,
        number: Field,
    },
    DestroyQp {
        handle: u32,
    },
}

impl Call {
    /// # Safety
    /// `header` is followed by as many attributes as it says.
    pub unsafe fn in_ioctl(header: *mut Header) -> Option<Self> {
        // SAFETY: the caller's promise.
        let Header { object, method, attributes, driver, .. } = unsafe { header.read() };
        // An attribute's length, its data, and where the data lies.
        let find = |id: u16| {
            let first = header.wrapping_add(1).cast::<Attribute>();
            (0..attributes.into()).map(|n| first.wrapping_add(n)).find_map(|at| {
                // SAFETY: the caller's promise.
                let (attribute, place) = unsafe { (at.read(), &raw mut (*at).data) };
                (attribute.id == id).then_some((attribute.length, attribute.data, place.cast()))
            })
        };
        let value = |id| find(id).map(|(_, data, _)| data as u32);
        let input = |id| find(id).map(|(.., place)| Field::at(place, 0));
        let output = |id| find(id).map(|(_, address, _)| Field::at(address as *mut u8, 0));
        let low_half = if cfg!(target_endian = "big") { 4 } else { 0 };
        let new_handle = || find(0).map(|(.., place)| Field::at(place, low_half));

        Some(match (object, method) {
            GET_CONTEXT => Self::Open { vectors: output(0)? },
            QUERY_CONTEXT => Self::Import { vectors: output(0)? },
            CQ_CREATE => Self::CreateCq { vector: input(4)?, handle: new_handle()? },
            QP_CREATE => Self::CreateQp {
                send: value(4),
                recv: value(5),
                handle: new_handle()?,
                number: output(14)?,
            },
            QP_DESTROY => Self::DestroyQp { handle: value(0)? },
            MLX5_DEVX_QUERY_EQN if driver == DRIVER_MLX5 => {
                Self::FindEventQueue { vector: input(0x1000)? }
            }
            INVOKE_WRITE => {
                let (length, address, place) = find(0)?;
                let body = if length <= 8 { place } else { address as *mut u8 };
                // SAFETY: the attribute gives the body and its length.
                unsafe { Self::in_body(value(2)?, body, length.into(), find(1)?.1 as *mut u8)? }
            }
            _ => return None,
        })
    }

    /// # Safety
    /// `buffer` holds `length` bytes, and `length` is among [`WRITE_LENGTHS`].
    pub unsafe fn in_write(buffer: *mut u8, length: usize) -> Option<Self> {
        // SAFETY: the caller's promise covers these 16 bytes.
        let (command, words, response) = unsafe {
            let words = usize::from(buffer.add(4).cast::<u16>().read_unaligned());
            (Field::at(buffer, 0).get(), words, buffer.add(8).cast::<u64>().read_unaligned())
        };
        let (header, stated) = match command & EXTENDED {
            0 if words * 4 == length => (8, length),
            0 => return None,
            _ => (24, 24 + words * 8),
        };
        if stated > length || response == 0 {
            return None;
        }
        // SAFETY: the body lies within `length`.
        unsafe { Self::in_body(command, buffer.add(header), stated - header, response as *mut u8) }
    }

    /// # Safety
    /// `body` holds `length` bytes.
    unsafe fn in_body(command: u32, body: *mut u8, length: usize, out: *mut u8) -> Option<Self> {
        // A plain command opens with the response's address; after it the two forms are alike.
        let start = if command & EXTENDED == 0 { 8 } else { 0 };
        let field =
            |offset: usize| (start + offset + 4 <= length).then(|| Field::at(body, start + offset));
        Some(match command & !EXTENDED {
            WRITE_GET_CONTEXT if command & EXTENDED == 0 => {
                Self::Open { vectors: Field::at(out, 4) }
            }
            WRITE_CREATE_CQ => Self::CreateCq { vector: field(12)?, handle: Field::at(out, 0) },
            WRITE_DESTROY_QP => Self::DestroyQp { handle: field(0)?.get() },
            WRITE_CREATE_QP => {
                // Here a CQ that the QP does not have is given as handle 0, which may be in use.
                let [_, kind, ..] = field(44)?.get().to_ne_bytes();
                let hashes = command & EXTENDED != 0 && field(48)?.get() & 1 != 0;
                let sends = kind != QP_TYPE_XRC_RECV && !(hashes && field(24)?.get() == 0);
                let receives = kind != QP_TYPE_XRC_RECV && kind != QP_TYPE_XRC_SEND && !hashes;
                Self::CreateQp {
                    send: sends.then_some(field(12)?.get()),
                    recv: receives.then_some(field(16)?.get()),
                    handle: Field::at(out, 0),
                    number: Field::at(out, 4),
                }
            }
            _ => return None,
        })
    }
}

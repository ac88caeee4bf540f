//! Notices a libibverbs that calls the C library directly, as after `dlopen` with `RTLD_DEEPBIND`.

use core::ffi::{CStr, c_char, c_int, c_void};
use core::sync::atomic::AtomicI32;
use core::sync::atomic::Ordering::SeqCst;

use crate::sys;

/// The start of `struct dl_phdr_info`.
#[repr(C)]
struct Library {
    base: usize,
    name: *const c_char,
    segments: *const Segment,
    segment_count: u16,
}

/// `Elf64_Phdr`.
#[repr(C)]
struct Segment {
    kind: u32,
    flags: u32,
    offset: usize,
    address: usize,
    physical_address: usize,
    file_size: usize,
    memory_size: usize,
    alignment: usize,
}

const LOADED: u32 = 1;
const WRITABLE: u32 = 2;

type Visitor = unsafe extern "C" fn(&Library, usize, *mut c_void) -> c_int;

unsafe extern "C" {
    safe fn getpid() -> c_int;
    fn dl_iterate_phdr(visit: Visitor, data: *mut c_void) -> c_int;
}

static LOADED_IN: AtomicI32 = AtomicI32::new(0);

pub fn prepare() {
    LOADED_IN.store(getpid(), SeqCst);
}

pub extern "C" fn report() {
    // After a fork the loader's lock may belong to a thread that is gone.
    let forked = LOADED_IN.load(SeqCst) != getpid();
    // SAFETY: the visitor has the type that the loader expects, and uses no data.
    if !forked && unsafe { dl_iterate_phdr(bypasses_shim, core::ptr::null_mut()) } != 0 {
        sys::tell(format_args!(
            "process {} escaped the shim, so it chose its own vectors:\n\
             it loads libibverbs in a way that passes over preloaded libraries (RTLD_DEEPBIND).",
            getpid()
        ));
    }
}

/// Whether this is libibverbs, and its table of imports holds the `ioctl` that the shim hides.
unsafe extern "C" fn bypasses_shim(library: &Library, _: usize, _: *mut c_void) -> c_int {
    // SAFETY: the loader gives a name and that many segments.
    let (path, segments) = unsafe {
        let segments = core::slice::from_raw_parts(library.segments, library.segment_count.into());
        (CStr::from_ptr(library.name).to_bytes(), segments)
    };
    let file = path.rsplit(|byte| *byte == b'/').next().unwrap_or(path);
    let data = segments.iter().filter(|part| part.kind == LOADED && part.flags & WRITABLE != 0);
    let mut words = data.flat_map(|part| {
        let start = library.base + part.address;
        (start.next_multiple_of(8)..(start + part.file_size) & !7).step_by(8)
    });
    let hidden = sys::next_ioctl() as usize;
    // SAFETY: each address is aligned, and lies in a segment that is mapped.
    let holds_it = |address| unsafe { (address as *const usize).read_volatile() } == hidden;
    (file.starts_with(b"libibverbs.so") && words.any(holds_it)).into()
}

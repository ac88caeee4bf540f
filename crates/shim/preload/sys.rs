//! The C library. All of this is in glibc 2.28, and alike on x86-64, AArch64 and POWER.

use core::ffi::{CStr, c_char, c_int, c_uint, c_ulong, c_void};
use core::fmt::{self, Write};
use core::mem::transmute;
use core::ptr::null_mut;
use core::sync::atomic::AtomicPtr;
use core::sync::atomic::Ordering::Relaxed;

const RTLD_NEXT: *mut c_void = -1_isize as _;
const EINVAL: c_int = 22;
const O_RDONLY_CLOEXEC: c_int = 0o2000000;
const MFD_CLOEXEC: c_uint = 1;
const AT_EMPTY_PATH: c_int = 0x1000;
/// Never wait for a file server.
const AT_STATX_DONT_SYNC: c_int = 0x4000;
const STATX_BASIC_STATS: c_uint = 0x7ff;
const PROT_READ_WRITE: c_int = 3;
const MAP_SHARED: c_int = 1;
const RLIMIT_FSIZE: c_int = 1;
const CLOCK_MONOTONIC: c_int = 1;

#[link(name = "dl")]
#[link(name = "c")]
unsafe extern "C" {
    safe fn __errno_location() -> *mut c_int;
    safe fn clock_gettime(clock: c_int, time: &mut [u64; 2]) -> c_int;
    safe fn getrlimit(resource: c_int, limits: &mut [u64; 2]) -> c_int;
    fn dlsym(library: *mut c_void, name: *const c_char) -> *mut c_void;
    fn getenv(name: *const c_char) -> *const c_char;
    fn strdup(text: *const c_char) -> *mut c_char;
    fn open(path: *const c_char, flags: c_int, ...) -> c_int;
    fn close(fd: c_int) -> c_int;
    fn memfd_create(name: *const c_char, flags: c_uint) -> c_int;
    fn statx(fd: c_int, path: *const c_char, flags: c_int, mask: c_uint, to: &mut Status) -> c_int;
    fn pread(fd: c_int, to: *mut c_void, length: usize, offset: u64) -> isize;
    fn pwrite(fd: c_int, from: *const c_void, length: usize, offset: u64) -> isize;
    fn mmap(at: usize, length: usize, access: c_int, kind: c_int, fd: c_int, from: u64) -> isize;
}

type IoctlFn = unsafe extern "C" fn(c_int, c_ulong, ...) -> c_int;
type WriteFn = unsafe extern "C" fn(c_int, *const c_void, usize) -> isize;

pub fn next_ioctl() -> IoctlFn {
    static FOUND: AtomicPtr<c_void> = AtomicPtr::new(null_mut());
    // SAFETY: every C library has this function, with this type.
    unsafe { transmute(next(&FOUND, c"ioctl")) }
}

pub fn next_write() -> WriteFn {
    static FOUND: AtomicPtr<c_void> = AtomicPtr::new(null_mut());
    // SAFETY: every C library has this function, with this type.
    unsafe { transmute(next(&FOUND, c"write")) }
}

/// The function that the program would have called without the shim.
fn next(found: &AtomicPtr<c_void>, name: &CStr) -> *mut c_void {
    if found.load(Relaxed).is_null() {
        // SAFETY: the name ends with a zero.
        found.store(unsafe { dlsym(RTLD_NEXT, name.as_ptr()) }, Relaxed);
    }
    found.load(Relaxed)
}

pub fn keeping_errno<T>(work: impl FnOnce() -> T) -> T {
    // SAFETY: errno belongs to this thread.
    let before = unsafe { *__errno_location() };
    let result = work();
    // SAFETY: as above.
    unsafe { *__errno_location() = before };
    result
}

pub fn fail_as_invalid() -> isize {
    // SAFETY: errno belongs to this thread.
    unsafe { *__errno_location() = EINVAL };
    -1
}

/// An environment variable, as it was when first asked for.
pub struct Variable {
    name: &'static str,
    copy: AtomicPtr<c_char>,
}

impl Variable {
    pub const fn new(name: &'static str) -> Self {
        Self { name, copy: AtomicPtr::new(null_mut()) }
    }

    pub fn get(&self) -> Option<&'static str> {
        // SAFETY: each string ends with a zero, and the copy is never freed.
        unsafe {
            if self.copy.load(Relaxed).is_null() {
                let value = getenv(Line::of(format_args!("{}", self.name)).as_ptr());
                self.copy.store((!value.is_null()).then(|| strdup(value))?, Relaxed);
            }
            let copy = self.copy.load(Relaxed);
            (!copy.is_null()).then(|| CStr::from_ptr(copy))?.to_str().ok()
        }
    }
}

/// `struct statx`.
#[repr(C)]
#[derive(Default)]
pub struct Status {
    _head: [u32; 4],
    links: u32,
    _owner: [u32; 3],
    pub inode: u64,
    _sizes_and_times: [u64; 11],
    major: u32,
    minor: u32,
    _rest: [u64; 15],
}

const _: () = assert!(size_of::<Status>() == 256);

impl Status {
    /// The major number above the minor; zero unless this is a device.
    pub fn device(&self) -> u64 {
        u64::from(self.major) << 32 | u64::from(self.minor)
    }
}

pub fn status(fd: c_int) -> Option<Status> {
    let mut status = Status::default();
    let flags = AT_EMPTY_PATH | AT_STATX_DONT_SYNC;
    // SAFETY: the path ends with a zero, and `Status` is as large as the kernel's.
    (unsafe { statx(fd, c"".as_ptr(), flags, STATX_BASIC_STATS, &mut status) } == 0)
        .then_some(status)
}

/// A descriptor, or -1, on which every later call fails harmlessly.
pub fn anonymous_file(name: &Line) -> c_int {
    // SAFETY: the name ends with a zero.
    unsafe { memfd_create(name.as_ptr(), MFD_CLOEXEC) }
}

pub fn is_anonymous_file(fd: c_int, inode: u64) -> bool {
    status(fd).is_some_and(|file| file.inode == inode && file.links == 0)
}

/// `fd` is one that the shim opened.
pub fn close_own(fd: c_int) {
    // SAFETY: nothing else uses the descriptor.
    unsafe { close(fd) };
}

pub fn read_at<const N: usize>(fd: c_int, offset: u64) -> Option<[u8; N]> {
    let mut bytes = [0; N];
    // SAFETY: the buffer has that length.
    (unsafe { pread(fd, bytes.as_mut_ptr().cast(), N, offset) } > 0).then_some(bytes)
}

pub fn write_at(fd: c_int, bytes: &[u8], offset: u64) {
    let mut limits = [0; 2];
    // A write past `ulimit -f` would kill the program.
    if getrlimit(RLIMIT_FSIZE, &mut limits) == 0 && offset + bytes.len() as u64 <= limits[0] {
        // SAFETY: the buffer has that length.
        unsafe { pwrite(fd, bytes.as_ptr().cast(), bytes.len(), offset) };
    }
}

pub fn map_shared(fd: c_int, length: usize) -> Option<*mut c_void> {
    // SAFETY: the kernel chooses the address, so nothing is replaced.
    let address = unsafe { mmap(0, length, PROT_READ_WRITE, MAP_SHARED, fd, 0) };
    (address != -1).then_some(address as _)
}

pub fn now() -> u64 {
    let mut time = [0; 2];
    clock_gettime(CLOCK_MONOTONIC, &mut time);
    time[0] * 1_000_000_000 + time[1]
}

/// Says something on standard error.
pub fn tell(message: fmt::Arguments) {
    let line = Line::of(format_args!("ibscope: {message}\n"));
    // SAFETY: the buffer has that length.
    unsafe { next_write()(2, line.as_ptr().cast(), line.length) };
}

/// Short text on the stack, with a zero after it.
pub struct Line {
    bytes: [u8; 256],
    length: usize,
}

impl Line {
    /// Pieces that do not fit are left out.
    pub fn of(text: fmt::Arguments) -> Self {
        let mut line = Self { bytes: [0; 256], length: 0 };
        let _ = line.write_fmt(text);
        line
    }

    /// The first line of a file.
    pub fn read(path: &Self) -> Option<Self> {
        // SAFETY: the path ends with a zero.
        let fd = Some(unsafe { open(path.as_ptr(), O_RDONLY_CLOEXEC) }).filter(|fd| *fd >= 0)?;
        let content = read_at::<128>(fd, 0);
        close_own(fd);
        let content = content?;
        let (line, _) = str::from_utf8(&content).ok()?.split_once('\n')?;
        Some(Self::of(format_args!("{line}")))
    }

    pub fn as_str(&self) -> &str {
        str::from_utf8(&self.bytes[..self.length]).unwrap_or_default()
    }

    fn as_ptr(&self) -> *const c_char {
        self.bytes.as_ptr().cast()
    }
}

impl Write for Line {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let end = self.length + text.len();
        let room = self.bytes[..255].get_mut(self.length..end).ok_or(fmt::Error)?;
        room.copy_from_slice(text.as_bytes());
        self.length = end;
        Ok(())
    }
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

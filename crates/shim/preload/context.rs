//! The devices that the program has open, each with its file of records.

use core::ffi::c_int;
use core::sync::atomic::Ordering::SeqCst;
use core::sync::atomic::{AtomicI32, AtomicU32, AtomicU64, AtomicUsize};

use crate::record::{Cq, FILE_PREFIX, MAX_HANDLES, Record};
use crate::sys::{self, Line};
use crate::verbs::Field;

const MAX_CONTEXTS: usize = 4096;

static CONTEXTS: [Context; MAX_CONTEXTS] = [const { Context::free() }; MAX_CONTEXTS];
/// No entry at or past this has ever been used.
static USED: AtomicUsize = AtomicUsize::new(0);
static GENERATION: AtomicU32 = AtomicU32::new(1);

const FREE: u64 = 0;
const CHANGING: u64 = u64::MAX;

pub struct Context {
    /// [`FREE`], [`CHANGING`], or a generation above the descriptor. The generation keeps a thread
    /// that saw a closed context from freeing its successor.
    key: AtomicU64,
    device: AtomicU64,
    vectors: AtomicU32,
    records: AtomicI32,
    records_inode: AtomicU64,
}

impl Context {
    const fn free() -> Self {
        Self {
            key: AtomicU64::new(FREE),
            device: AtomicU64::new(0),
            vectors: AtomicU32::new(0),
            records: AtomicI32::new(0),
            records_inode: AtomicU64::new(0),
        }
    }

    fn used() -> impl Iterator<Item = &'static Self> {
        CONTEXTS.iter().take(USED.load(SeqCst))
    }

    fn descriptor(key: u64) -> Option<c_int> {
        (key != FREE && key != CHANGING).then_some(key as c_int)
    }

    fn last_at(fd: c_int) -> Option<&'static Self> {
        Self::used().find(|context| Self::descriptor(context.key.load(SeqCst)) == Some(fd))
    }

    /// Makes no system call, so it cannot know whether the descriptor has been closed and reused.
    pub fn may_be(fd: c_int) -> bool {
        Self::last_at(fd).is_some()
    }

    pub fn of(fd: c_int) -> Option<&'static Self> {
        Self::last_at(fd).filter(|context| context.is_open_at(fd))
    }

    fn is_open_at(&self, fd: c_int) -> bool {
        sys::status(fd).is_some_and(|status| status.device() == self.device.load(SeqCst))
    }

    /// Starts to follow `fd`, if it is a verbs device.
    pub fn open(fd: c_int, vectors: Field) {
        let Some(device) = sys::status(fd).map(|status| status.device()) else { return };
        let Some(name) = device_name(device) else { return };
        Self::used().for_each(|context| context.free_if_closed(fd));

        let Some(index) = CONTEXTS.iter().position(|context| context.claim(FREE)) else {
            return sys::tell(format_args!(
                "more than {MAX_CONTEXTS} devices are open; the CQs of this one are left alone."
            ));
        };
        let context = &CONTEXTS[index];
        let records = sys::anonymous_file(&Line::of(format_args!("{FILE_PREFIX}{name}")));
        context.records.store(records, SeqCst);
        context.records_inode.store(sys::status(records).map_or(0, |file| file.inode), SeqCst);
        context.device.store(device, SeqCst);
        context.vectors.store(vectors.get(), SeqCst);
        let generation = u64::from(GENERATION.fetch_add(1, SeqCst));
        context.key.store(generation << 32 | fd as u64, SeqCst);
        USED.fetch_max(index + 1, SeqCst);
    }

    fn claim(&self, key: u64) -> bool {
        self.key.compare_exchange(key, CHANGING, SeqCst, SeqCst).is_ok()
    }

    fn free_if_closed(&self, reopened: c_int) {
        let key = self.key.load(SeqCst);
        let closed = Self::descriptor(key).is_some_and(|fd| fd == reopened || !self.is_open_at(fd));
        if closed && self.claim(key) {
            self.records().into_iter().for_each(sys::close_own);
            self.key.store(FREE, SeqCst);
        }
    }

    /// `None` if the program has closed the file, whose descriptor may now be one of its own.
    fn records(&self) -> Option<c_int> {
        let fd = self.records.load(SeqCst);
        sys::is_anonymous_file(fd, self.records_inode.load(SeqCst)).then_some(fd)
    }

    pub fn store(&self, handle: u32, record: Record) {
        if let Some(file) = self.records().filter(|_| handle < MAX_HANDLES) {
            sys::write_at(file, &record.emit(), place_of(handle));
        }
    }

    fn load(&self, handle: u32) -> Option<Record> {
        Record::parse(&sys::read_at(self.records()?, place_of(handle))?)
    }

    pub fn take(&self, handle: u32) -> Option<Record> {
        let record = self.load(handle)?;
        sys::write_at(self.records()?, &[0; Record::SIZE], place_of(handle));
        Some(record)
    }

    pub fn cq(&self, handle: u32) -> Option<Cq> {
        match self.load(handle)? {
            Record::Cq(cq) => Some(cq),
            Record::Qp(_) => None,
        }
    }

    pub fn vectors(&self) -> u32 {
        self.vectors.load(SeqCst)
    }

    pub fn minor_number(&self) -> u32 {
        self.device.load(SeqCst) as u32
    }

    pub fn name(&self) -> Option<Line> {
        device_name(self.device.load(SeqCst))
    }
}

fn place_of(handle: u32) -> u64 {
    u64::from(handle) * Record::SIZE as u64
}

fn device_name(device: u64) -> Option<Line> {
    let (major, minor) = (device >> 32, device as u32);
    Line::read(&Line::of(format_args!("/sys/dev/char/{major}:{minor}/ibdev")))
}

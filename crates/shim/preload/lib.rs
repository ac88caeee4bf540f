//! The library that `ibscope run` preloads. It chooses the completion vector of each new CQ, and
//! records which CQs each QP has.
//!
//! It wraps `ioctl` and `write`, by which libibverbs speaks to the kernel, since wrapping `ibv_*`
//! would miss programs that use `dlopen`. It takes no lock, so threads, signal handlers and `fork`
//! cannot make it hang.
#![cfg_attr(embedded, no_std)]
#![allow(unsafe_code)]

#[path = "../src/record.rs"]
pub mod record;
#[path = "../src/settings.rs"]
pub mod settings;

mod context;
mod escape;
mod steer;
mod sys;
mod verbs;

use core::ffi::{c_int, c_ulong, c_void};

use context::Context;
use record::{Cq, Qp, Record};
use verbs::{Call, Field};

#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = {
    // Done now, since later the program may have changed its environment or be in a signal handler.
    extern "C" fn prepare() {
        sys::next_ioctl();
        sys::next_write();
        steer::prepare();
        escape::prepare();
    }
    prepare
};

#[used]
#[unsafe(link_section = ".fini_array")]
static ON_EXIT: extern "C" fn() = escape::report;

/// # Safety
/// As for the C library's `ioctl`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ioctl(fd: c_int, request: c_ulong, argument: *mut c_void) -> c_int {
    // SAFETY: the caller's own arguments go to the function that it meant.
    let forward = || unsafe { sys::next_ioctl()(fd, request, argument) as isize };
    if request as u32 != verbs::IOCTL || argument.is_null() {
        return forward() as c_int;
    }
    // SAFETY: this request's argument is a header and its attributes.
    match unsafe { Call::in_ioctl(argument.cast()) } {
        Some(call) => follow(fd, call, forward) as c_int,
        None => forward() as c_int,
    }
}

/// # Safety
/// As for the C library's `write`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn write(fd: c_int, buffer: *const c_void, length: usize) -> isize {
    // SAFETY: the caller's own arguments go to the function that it meant.
    let forward = || unsafe { sys::next_write()(fd, buffer, length) };
    if !verbs::WRITE_LENGTHS.contains(&length) || buffer.is_null() {
        return forward();
    }
    // SAFETY: the caller gave `length` bytes, and they are looked at only if they go to a known
    // context or the kernel has taken them.
    let call = || unsafe { Call::in_write(buffer.cast_mut().cast(), length) };
    if Context::may_be(fd)
        && let Some(call) = call()
    {
        return follow(fd, call, forward);
    }
    // On kernels without the ioctl, a write is the first that is seen of a context.
    let written = forward();
    if written == length as isize
        && let Some(call @ Call::Open { .. }) = call()
    {
        follow(fd, call, || written);
    }
    written
}

/// Steers the call, lets `forward` make it, and records what it made.
fn follow(fd: c_int, call: Call, forward: impl FnOnce() -> isize) -> isize {
    let context = sys::keeping_errno(|| Context::of(fd));
    let result = match (context, call) {
        (Some(context), Call::CreateCq { vector, .. } | Call::FindEventQueue { vector }) => {
            steered(context, vector, forward)
        }
        (Some(context), Call::DestroyQp { handle }) => forgetting(context, handle, forward),
        _ => forward(),
    };
    if result >= 0 {
        sys::keeping_errno(|| note(fd, context, call));
    }
    result
}

fn steered(context: &Context, vector: Field, forward: impl FnOnce() -> isize) -> isize {
    let turn = match sys::keeping_errno(|| steer::take_turn(context)) {
        Ok(Some(turn)) => turn,
        Ok(None) => return forward(),
        Err(steer::OutOfRange) => return sys::fail_as_invalid(),
    };
    vector.set(turn.vector);
    let result = forward();
    if result < 0 {
        // libibverbs tries again in an older form when the kernel lacks the newer.
        turn.give_back();
    }
    result
}

/// The record goes first, since afterwards another thread may be given the handle.
fn forgetting(context: &Context, handle: u32, forward: impl FnOnce() -> isize) -> isize {
    let record = sys::keeping_errno(|| context.take(handle));
    let result = forward();
    if let (..0, Some(record)) = (result, record) {
        sys::keeping_errno(|| context.store(handle, record));
    }
    result
}

fn note(fd: c_int, context: Option<&Context>, call: Call) {
    match (call, context) {
        (Call::Open { vectors }, _) => Context::open(fd, vectors),
        (Call::Import { vectors }, None) => Context::open(fd, vectors),
        (Call::CreateCq { vector, handle }, Some(context)) => {
            let cq = Cq { handle: handle.get(), vector: vector.get() };
            context.store(cq.handle, Record::Cq(cq));
        }
        (Call::CreateQp { send, recv, handle, number }, Some(context)) => {
            let [send, recv] = [send, recv].map(|handle| context.cq(handle?));
            let qp = Qp { number: number.get(), created: sys::now(), send, recv };
            context.store(handle.get(), Record::Qp(qp));
        }
        _ => {}
    }
}

#[cfg(embedded)]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    unsafe extern "C" {
        safe fn abort() -> !;
    }
    abort()
}

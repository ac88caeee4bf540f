//! Why IRQs could not be moved.

use std::io;
use std::path::PathBuf;

/// Each of these but a failure to save after an undo comes before any IRQ is moved.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot keep the old masks in {0}")]
    Journal(PathBuf, #[source] io::Error),
    #[error("cannot use the old masks in {0}: {1}. Move the file away to start again")]
    Unreadable(PathBuf, String),
    #[error("cannot read the kernel's boot_id, without which old masks cannot be told from stale")]
    NoBootId,
    #[error("cannot read /proc/interrupts")]
    NoInterrupts,
}

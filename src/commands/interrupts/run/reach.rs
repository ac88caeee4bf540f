//! Whether the dynamic loader will preload anything into a program.

use std::ffi::OsStr;
use std::fs::File;
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::process::{getegid, geteuid};

const SET_USER: u32 = 0o4000;
const SET_GROUP: u32 = 0o2000;
const NAMES_LOADER: u32 = 3;

/// Why the shim cannot get into this program, if that shows before it starts.
pub fn obstacle(program: &OsStr) -> Option<&'static str> {
    let path = find(program)?;
    let file = path.metadata().ok()?;
    let changes_identity = (file.mode() & SET_USER != 0 && file.uid() != geteuid().as_raw())
        || (file.mode() & SET_GROUP != 0 && file.gid() != getegid().as_raw());
    let has_capabilities = rustix::fs::getxattr(&path, "security.capability", &mut [0; 64]).is_ok();
    if changes_identity || (has_capabilities && !geteuid().is_root()) {
        return Some("it gains privileges as it starts, so the loader ignores LD_PRELOAD");
    }

    let mut start = Vec::new();
    File::open(&path).ok()?.take(64 << 10).read_to_end(&mut start).ok()?;
    start.starts_with(b"\x7fELF").then_some(())?;
    // The word size and byte order, then the kind of processor.
    if [4..6, 18..20].into_iter().any(|at| start.get(at.clone()) != shim::LIBRARY.get(at)) {
        return Some("it is built for another kind of processor");
    }
    (!names_loader(&start)?).then_some("it is linked statically")
}

fn find(program: &OsStr) -> Option<PathBuf> {
    let is_program =
        |path: &PathBuf| path.metadata().is_ok_and(|it| it.is_file() && it.mode() & 0o111 != 0);
    if program.as_encoded_bytes().contains(&b'/') {
        return Some(Path::new(program).to_owned()).filter(is_program);
    }
    std::env::split_paths(&std::env::var_os("PATH")?)
        .map(|folder| folder.join(program))
        .find(is_program)
}

fn names_loader(elf: &[u8]) -> Option<bool> {
    let table = u64::from_ne_bytes(*elf.get(32..)?.first_chunk()?);
    let count = u16::from_ne_bytes(*elf.get(56..)?.first_chunk()?);
    let segments = elf.get(table as usize..)?.get(..usize::from(count) * 56)?;
    Some(segments.chunks(56).any(|segment| segment.starts_with(&NAMES_LOADER.to_ne_bytes())))
}

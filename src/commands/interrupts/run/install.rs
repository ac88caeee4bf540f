//! Puts the shim on disk, where the dynamic loader finds it for as long as programs are started.
//!
//! Whoever can replace it runs code as this user, so no other user may be able to write to it or
//! to any folder above it. That rules out `/tmp`, where a cleaned-up name can be taken by anyone.

use std::fs::{self, DirBuilder, Metadata, Permissions};
use std::hash::{DefaultHasher, Hasher};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use rustix::fs::StatVfsMountFlags;
use rustix::process::geteuid;

/// The shim's path, in the first folder that is safe.
pub fn shim() -> Result<PathBuf> {
    let named =
        |variable| std::env::var_os(variable).map(PathBuf::from).filter(|it| it.is_absolute());
    let folders = [
        named("XDG_CACHE_HOME"),
        // Programs that root starts may go on as another user, who could not read root's home.
        geteuid().is_root().then(|| "/var/cache".into()),
        named("HOME").map(|home| home.join(".cache")),
        named("XDG_RUNTIME_DIR"),
    ];
    let mut refusals = String::new();
    for folder in folders.into_iter().flatten() {
        match install_in(&folder.join("ibscope")) {
            Ok(path) => return Ok(path),
            Err(why) => refusals += &format!("\n{}: {why:#}", folder.display()),
        }
    }
    bail!(
        "no folder is safe for the shim. Set XDG_CACHE_HOME to one that only you can write to.{refusals}"
    )
}

fn install_in(folder: &Path) -> Result<PathBuf> {
    // Checked first too, so that nothing is made in another user's home, as under sudo.
    require_private(folder.ancestors().find(|above| above.exists()).unwrap_or(folder))?;
    DirBuilder::new().recursive(true).mode(0o755).create(folder)?;
    let folder = require_private(folder)?;
    let splits_list = |byte: &u8| b": $".contains(byte);
    let is_one_word = !folder.as_os_str().as_encoded_bytes().iter().any(splits_list);
    ensure!(is_one_word, "LD_PRELOAD cannot hold a space, a colon or a $");
    let no_programs = rustix::fs::statvfs(&folder)?.f_flag.contains(StatVfsMountFlags::NOEXEC);
    ensure!(!no_programs, "it is mounted noexec");

    // Each build has its own name, since a running program goes on starting others with its own.
    let mut hasher = DefaultHasher::new();
    hasher.write(shim::LIBRARY);
    let path = folder.join(format!("libibscope-{:016x}.so", hasher.finish()));
    let is_in_place = path.symlink_metadata().is_ok_and(|file| file.is_file() && is_private(&file))
        && fs::read(&path)? == shim::LIBRARY;
    if !is_in_place {
        let draft = tempfile::NamedTempFile::new_in(&folder)?;
        fs::write(&draft, shim::LIBRARY)?;
        draft.as_file().set_permissions(Permissions::from_mode(0o444))?;
        draft.as_file().sync_all()?;
        draft.persist(&path).context("cannot replace the shim")?;
    }
    Ok(path)
}

/// The path with no link in it, if only this user and root can change what it leads to.
fn require_private(path: &Path) -> Result<PathBuf> {
    let real = path.canonicalize()?;
    for folder in real.ancestors() {
        ensure!(is_private(&folder.metadata()?), "another user can write to {}", folder.display());
    }
    Ok(real)
}

fn is_private(found: &Metadata) -> bool {
    [0, geteuid().as_raw()].contains(&found.uid()) && found.mode() & 0o022 == 0
}

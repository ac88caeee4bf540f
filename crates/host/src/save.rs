//! Writes a file so that a crash leaves the old content or the new, and never a mix.

use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::Path;

/// The content is on the disk when this returns. A file that exists keeps its owner and mode.
pub fn save_atomically(path: &Path, content: &[u8]) -> io::Result<()> {
    // Renaming over /dev/null or a pipe would replace it.
    if fs::metadata(path).is_ok_and(|found| !found.is_file()) {
        return fs::write(path, content);
    }
    replace(path, &|out| out.write_all(content))
}

/// Writes a file's content, which need not fit in memory.
pub type Content<'a> = &'a dyn Fn(&mut BufWriter<&mut dyn Write>) -> io::Result<()>;

pub fn write_buffered(mut out: impl Write, content: Content) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(64 << 10, &mut out as &mut dyn Write);
    content(&mut out)?;
    out.flush()
}

/// `path` is a regular file, or none yet.
pub fn replace(path: &Path, content: Content) -> io::Result<()> {
    let existing = fs::metadata(path).ok();
    let path = if existing.is_some() { path.canonicalize()? } else { std::path::absolute(path)? };
    let folder = path.parent().unwrap_or(&path);
    let mode = if existing.is_some() { 0o600 } else { 0o644 };

    // The error's kind alone is kept, since its text names the temporary file.
    let draft =
        tempfile::Builder::new().permissions(Permissions::from_mode(mode)).tempfile_in(folder);
    let draft = draft.map_err(|error| error.kind())?;
    if let Some(old) = existing {
        let new = draft.as_file().metadata()?;
        if (new.uid(), new.gid()) != (old.uid(), old.gid()) {
            fchown(&draft, Some(old.uid()), Some(old.gid()))?;
        }
        // Set apart from the creation, where the umask would take bits away.
        draft.as_file().set_permissions(old.permissions())?;
    }
    write_buffered(draft.as_file(), content)?;
    draft.as_file().sync_all()?;
    draft.persist(&path)?;
    File::open(folder)?.sync_all()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_is_followed_and_no_draft_is_left() {
        let folder = tempfile::tempdir().unwrap();
        let (file, link) = (folder.path().join("file"), folder.path().join("link"));
        fs::write(&file, "old").unwrap();
        std::os::unix::fs::symlink(&file, &link).unwrap();

        save_atomically(&link, b"new").unwrap();
        assert_eq!(fs::read_to_string(&file).unwrap(), "new");
        assert!(link.is_symlink());
        assert_eq!(folder.path().read_dir().unwrap().count(), 2);
    }
}

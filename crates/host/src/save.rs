//! Writes a file so that a crash leaves the old content or the new, and never a mix.

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

/// The content is on the disk when this returns.
pub fn save_atomically(path: &Path, content: &[u8]) -> io::Result<()> {
    let existing = fs::metadata(path).ok();
    // Renaming over /dev/null or a pipe would replace it.
    if existing.as_ref().is_some_and(|found| !found.is_file()) {
        return fs::write(path, content);
    }
    let path = if existing.is_some() { path.canonicalize()? } else { std::path::absolute(path)? };
    let folder = path.parent().unwrap_or(&path);
    let permissions = existing.map_or(Permissions::from_mode(0o644), |found| found.permissions());

    // The error's kind alone is kept, since its text names the temporary file.
    let draft = tempfile::Builder::new().permissions(permissions).tempfile_in(folder);
    let mut draft = draft.map_err(|error| error.kind())?;
    draft.as_file_mut().write_all(content)?;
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

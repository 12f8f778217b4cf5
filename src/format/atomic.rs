//! Replacing a file so that a crash or a full disk leaves the old one whole.

use std::fs::{self, File, Metadata, TryLockError};
use std::io::{self, BufWriter, ErrorKind, Seek, Write};
#[cfg(unix)]
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, fchown};
use std::path::{Path, PathBuf};

use crate::error::{Result, in_file};

/// The file being written.
pub trait Output: Write + Seek {}

impl Output for BufWriter<&File> {}

/// A draft's name is random between these.
const DRAFT: (&str, &str) = (".feedforward-", ".draft");

/// Has `fill` write a draft beside `path`, syncs it, and renames it to `path`.
///
/// A symbolic link is followed, and a file that is replaced keeps its permissions.
pub fn write(path: &Path, fill: impl FnOnce(&mut dyn Output) -> Result<()>) -> Result<()> {
    in_file(path, || {
        let path = target(path)?;
        let folder = path.parent().unwrap_or(&path);
        let old = fs::metadata(&path).ok();
        if let Some(old) = &old {
            // A rename asks only the folder's permission, so it would replace any file at all.
            if !old.is_file() || old.permissions().readonly() {
                let message = "it exists, and is not a regular file that may be written";
                return Err(io::Error::new(ErrorKind::PermissionDenied, message).into());
            }
            File::options().write(true).open(&path)?;
        }

        clear_dead_drafts(folder);
        let mut builder = tempfile::Builder::new();
        let draft = builder
            .prefix(DRAFT.0)
            .suffix(DRAFT.1)
            .make_in(folder, |at| claim(at, old.as_ref()))?;
        let mut out = BufWriter::new(draft.as_file());
        fill(&mut out)?;
        out.into_inner().map_err(io::IntoInnerError::into_error)?.sync_all()?;
        draft.persist(&path).map_err(|failure| failure.error)?;
        // Syncing the folder makes the rename outlast a power cut. Windows, a write-only folder and
        // some file systems do not allow it, and the file is saved all the same.
        _ = File::open(folder).and_then(|folder| folder.sync_all());
        Ok(())
    })
}

/// Makes a draft with the access of the `old` file, or else that of any new one. It stays locked
/// until it is closed or its process ends, which is how other saves know that it is in use.
fn claim(at: &Path, old: Option<&Metadata>) -> io::Result<File> {
    let mut options = File::options();
    // Whoever opened it while it was open to all could read it ever after.
    #[cfg(unix)]
    options.mode(if old.is_some() { 0o600 } else { 0o666 });
    let draft = options.write(true).create_new(true).open(at)?;
    // Another save may have cleared it before it was locked. This error asks for another name.
    if matches!(draft.try_lock(), Err(TryLockError::WouldBlock)) || !at.exists() {
        return Err(ErrorKind::AlreadyExists.into());
    }
    if let Some(old) = old {
        // Only root may give a file away, but any member of the group may keep that.
        #[cfg(unix)]
        let _ = fchown(&draft, Some(old.uid()), Some(old.gid()))
            .or_else(|_| fchown(&draft, None, Some(old.gid())));
        draft.set_permissions(old.permissions()).inspect_err(|_| _ = fs::remove_file(at))?;
    }
    Ok(draft)
}

/// Removes the drafts of saves that were killed. One that cannot be shown to be dead is left.
#[inline]
fn clear_dead_drafts(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let is_draft = |name: &str| name.starts_with(DRAFT.0) && name.ends_with(DRAFT.1);
        if entry.file_name().to_str().is_some_and(is_draft)
            && entry.file_type().is_ok_and(|kind| kind.is_file())
            && let Ok(draft) = File::open(entry.path())
            && draft.try_lock_shared().is_ok()
        {
            _ = fs::remove_file(entry.path());
        }
    }
}

/// Where `path` leads. Unlike `canonicalize`, this follows a link to a file that is yet to be made.
fn target(path: &Path) -> io::Result<PathBuf> {
    const MOST_LINKS: usize = 40;
    let mut path = std::path::absolute(path)?;
    for _ in 0..MOST_LINKS {
        let Ok(next) = fs::read_link(&path) else { return Ok(path) };
        path.pop();
        path.push(next);
    }
    Err(io::Error::new(ErrorKind::InvalidInput, "its symbolic links go round in a circle"))
}

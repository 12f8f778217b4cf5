//! Replacing a file so that a crash or a full disk leaves the old one whole.

use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Seek, Write};
use std::path::{Path, PathBuf};

use crate::Result;
use crate::error::in_file;

/// The file being written.
pub trait Output: Write + Seek {}

impl Output for BufWriter<&File> {}

/// Has `fill` write a temporary file beside `path`, syncs it, and renames it to `path`.
///
/// A symbolic link is followed, and a file that is replaced keeps its permissions.
pub fn write(path: &Path, fill: impl FnOnce(&mut dyn Output) -> Result<()>) -> Result<()> {
    in_file(path, || {
        let path = target(path)?;
        let folder = path.parent().unwrap_or(&path);
        let old = fs::metadata(&path).ok();
        // A rename would replace these too, though opening them to write would not.
        if old.as_ref().is_some_and(|old| !old.is_file() || old.permissions().readonly()) {
            let message = "it exists, and is not a regular file that may be written";
            return Err(io::Error::new(ErrorKind::PermissionDenied, message).into());
        }

        // Made with `create_new`, it has a normal file's permissions and not a private one's.
        let mut builder = tempfile::Builder::new();
        let draft = builder.prefix(".feedforward-").make_in(folder, |at| File::create_new(at))?;
        old.map_or(Ok(()), |old| draft.as_file().set_permissions(old.permissions()))?;
        let mut out = BufWriter::new(draft.as_file());
        fill(&mut out)?;
        out.into_inner().map_err(io::IntoInnerError::into_error)?.sync_all()?;
        draft.persist(&path).map_err(|failure| failure.error)?;
        // The rename lasts only once its folder is synced, which Windows does not offer.
        #[cfg(unix)]
        File::open(folder)?.sync_all()?;
        Ok(())
    })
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

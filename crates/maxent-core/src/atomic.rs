//! Replacing a file so that a crash or a full disk leaves the old contents or the new, never a mix.

use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, IntoInnerError};
use std::path::{Path, PathBuf};

/// Replaces the file at `path` with what `write` writes, all at once or not at all.
///
/// The bytes go to `<path>.tmp` first. The name is fixed so that the next write reuses what a killed
/// process left behind; it follows that only one writer at a time may use a path.
///
/// # Errors
///
/// The error of `write` or of the file system. The temporary file is removed, and the error does not
/// name `path`: the caller knows best what to call it.
pub fn write_atomically<E: From<io::Error>>(
    path: impl AsRef<Path>,
    write: impl FnOnce(&mut BufWriter<File>) -> Result<(), E>,
) -> Result<(), E> {
    let path = path.as_ref();
    let mut temporary = PathBuf::from(path);
    temporary.as_mut_os_string().push(".tmp");

    let mut writer = BufWriter::new(File::create(&temporary)?);
    let outcome = write(&mut writer).and_then(|()| {
        let file = writer.into_inner().map_err(IntoInnerError::into_error)?;
        sync_if_supported(&file)?;
        drop(file);
        Ok(fs::rename(&temporary, path)?)
    });
    if outcome.is_err() {
        // The first error is the one worth reporting.
        let _ = fs::remove_file(&temporary);
    }
    outcome?;
    Ok(sync_directory_of(path)?)
}

/// Waits until `file` would survive a power cut. False if its file system cannot promise that, as
/// some network shares cannot.
pub fn sync_if_supported(file: &File) -> io::Result<bool> {
    // What a full sync gives on Apple's systems, where ENOTSUP and ENOTTY have no `ErrorKind`.
    let on_apple = |code| cfg!(target_vendor = "apple") && matches!(code, Some(25 | 45));
    match file.sync_all() {
        Err(error)
            if matches!(error.kind(), ErrorKind::Unsupported | ErrorKind::InvalidInput)
                || on_apple(error.raw_os_error()) =>
        {
            Ok(false)
        }
        outcome => outcome.map(|()| true),
    }
}

/// Makes a rename survive a power cut. Only Unix can open a directory to do so.
fn sync_directory_of(path: &Path) -> io::Result<()> {
    if cfg!(unix) {
        let parent = path.parent().filter(|parent| !parent.as_os_str().is_empty());
        sync_if_supported(&File::open(parent.unwrap_or(Path::new(".")))?)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn a_failed_write_keeps_the_old_file_and_no_temporary_one() {
        let dir = std::env::temp_dir().join(format!("maxent-atomic-{}", std::process::id()));
        fs::create_dir_all(&dir).unwrap();
        let path = dir.join("file");
        write_atomically(&path, |out| out.write_all(b"first")).unwrap();
        write_atomically(&path, |out| out.write_all(b"second")).unwrap();

        let failed = write_atomically(&path, |out| {
            out.write_all(b"third")?;
            Err(io::Error::from(io::ErrorKind::StorageFull))
        });

        assert_eq!(failed.unwrap_err().kind(), io::ErrorKind::StorageFull);
        assert_eq!(fs::read(&path).unwrap(), b"second");
        assert_eq!(fs::read_dir(&dir).unwrap().count(), 1);
        fs::remove_dir_all(&dir).unwrap();
    }
}

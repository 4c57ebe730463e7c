//! Locks on local files. The operating system releases them when their process ends, however it ends.

use std::fs::{File, TryLockError};
use std::io::{self, ErrorKind};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::time::{Duration, Instant};

use skep_model::{Error, Escaped, IoContext, Result};
use url::Url;

use crate::UrlExt;

/// The sole right to something, until it is dropped.
pub struct Lock(#[expect(dead_code, reason = "closing it is what unlocks")] File);

impl Lock {
    /// Locks the file at `path`, which is created if need be. After `patience`, the error names `what` and the holder.
    pub async fn acquire(path: &Path, what: &str, patience: Duration) -> Result<Self> {
        const POLL: Duration = Duration::from_millis(2);
        const NOTE_BYTES: usize = 20;
        let action = || format!("lock {}", path.display());
        let file = File::options().read(true).write(true).create(true).truncate(false).open(path).or_cannot(action)?;
        let started = Instant::now();
        while !try_lock(&file).or_cannot(action)? {
            if started.elapsed() >= patience {
                let mut note = [b' '; NOTE_BYTES];
                file.read_at(&mut note, 0).or_cannot(action)?;
                let (holder, seconds) = (Escaped(note.trim_ascii()), patience.as_secs());
                return Err(Error::Unavailable(format!("{what} is locked by process {holder}; waited {seconds} s")));
            }
            tokio::time::sleep(POLL).await;
        }
        // The note only serves the message above, and a full disk must not keep anyone from deleting.
        let _ = file.write_all_at(format!("{:NOTE_BYTES$}", std::process::id()).as_bytes(), 0);
        Ok(Self(file))
    }
}

/// A reader's claim on a file, shared with other readers. Taking one writes nothing.
pub struct Pin(#[expect(dead_code, reason = "closing it is what unlocks")] File);

impl Pin {
    /// None if `url` is not a local file.
    pub fn take(url: &Url) -> Result<Option<Self>> {
        let pin = |file: File| file.lock_shared().map(|()| Self(file));
        open(url).and_then(|file| file.map(pin).transpose()).or_cannot(|| format!("pin {}", url.to_hadoop()))
    }

    /// Whether any process has `url` pinned.
    pub fn is_held(url: &Url) -> Result<bool> {
        let held = |file: Option<File>| file.map_or(Ok(false), |file| try_lock(&file).map(|free| !free));
        open(url).and_then(held).or_cannot(|| format!("look for readers of {}", url.to_hadoop()))
    }
}

fn open(url: &Url) -> io::Result<Option<File>> {
    match url.local_path().map(File::open).transpose() {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        file => file,
    }
}

fn try_lock(file: &File) -> io::Result<bool> {
    match file.try_lock() {
        Ok(()) => Ok(true),
        Err(TryLockError::WouldBlock) => Ok(false),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

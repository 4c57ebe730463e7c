//! The local disk. Calls that the page cache answers run in the poll; only syncs and deletes leave the thread.

use std::fs::{self, DirBuilder, File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::ops::Range;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use futures::future::BoxFuture;
use rustix::fs::{CWD, Mode, OFlags, RenameFlags};
use skep_model::{Error, Result};
use tokio::task::spawn_blocking;
use url::Url;

use crate::driver::{Driver, Sink, Stat};
use crate::path::append;
use crate::read::{cut_short, read_within};
use crate::{RandomRead, UrlExt};

/// The disk starts on written bytes once this many have gathered.
const WRITEBACK_BYTES: u64 = 4 << 20;

pub(crate) struct Local;

#[async_trait]
impl Driver for Local {
    async fn stat(&self, url: &Url) -> Result<Stat> {
        let path = path_of(url)?;
        stat(&path, url.clone()).map_err(failed("look up", &path))
    }

    async fn list(&self, dir: &Url) -> Result<Vec<Stat>> {
        let path = path_of(dir)?;
        let mut entries = Vec::new();
        for entry in fs::read_dir(&path).map_err(failed("list", &path))? {
            let entry = entry.map_err(failed("list", &path))?;
            match stat(&entry.path(), append(dir, entry.file_name().as_encoded_bytes())) {
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                stat => entries.push(stat.map_err(failed("look up", &entry.path()))?),
            }
        }
        Ok(entries)
    }

    async fn open(&self, url: &Url) -> Result<Arc<dyn RandomRead>> {
        let path = path_of(url)?;
        // Without NONBLOCK, opening a named pipe would wait for a writer.
        let flags = OFlags::RDONLY | OFlags::CLOEXEC | OFlags::NONBLOCK;
        let file = rustix::fs::open(&path, flags, Mode::empty()).map_err(io::Error::from);
        let file = File::from(file.map_err(failed("open", &path))?);
        let metadata = file.metadata().map_err(failed("open", &path))?;
        if !metadata.is_file() {
            return Err(Error::Invalid(format!("{} is not a regular file", path.display())));
        }
        Ok(Arc::new(LocalFile { shared: Arc::new((file, path.display().to_string())), len: metadata.len() }))
    }

    async fn create(&self, url: &Url) -> Result<Box<dyn Sink>> {
        let path = path_of(url)?;
        let file = Arc::new(File::create_new(&path).map_err(failed("create", &path))?);
        Ok(Box::new(LocalSink { file, path, unsent: 0..0, finished: false }))
    }

    async fn mkdirs(&self, dir: &Url, mode: u32) -> Result<()> {
        let path = path_of(dir)?;
        let missing = path.ancestors().take_while(|dir| !dir.is_dir()).collect::<Vec<_>>();
        for dir in missing.into_iter().rev() {
            match DirBuilder::new().mode(mode).create(dir) {
                Err(_) if dir.is_dir() => {}
                // The umask has taken bits away.
                made => made
                    .and_then(|()| fs::set_permissions(dir, Permissions::from_mode(mode)))
                    .map_err(failed("create the directory", dir))?,
            }
        }
        Ok(())
    }

    async fn rename(&self, from: &Url, to: &Url) -> Result<()> {
        let (from, to) = (path_of(from)?, path_of(to)?);
        let renamed = match rustix::fs::renameat_with(CWD, &from, CWD, &to, RenameFlags::NOREPLACE) {
            // NFS and some other file systems lack the flag.
            Err(rustix::io::Errno::INVAL) if to.symlink_metadata().is_err() => fs::rename(&from, &to),
            renamed => renamed.map_err(io::Error::from),
        };
        renamed.map_err(failed_between("rename", &from, &to))
    }

    async fn delete(&self, url: &Url) -> Result<()> {
        let path = path_of(url)?;
        spawn_blocking(move || {
            let delete =
                |entry: fs::Metadata| if entry.is_dir() { fs::remove_dir_all(&path) } else { fs::remove_file(&path) };
            path.symlink_metadata().and_then(delete).map_err(failed("delete", &path))
        })
        .await?
    }

    async fn delete_if_empty(&self, dir: &Url) -> Result<bool> {
        let path = path_of(dir)?;
        match fs::remove_dir(&path) {
            Err(error) if error.kind() == ErrorKind::DirectoryNotEmpty => Ok(false),
            removed => removed.map(|()| true).map_err(failed("delete", &path)),
        }
    }

    async fn set_mode(&self, url: &Url, mode: u32) -> Result<()> {
        let path = path_of(url)?;
        fs::set_permissions(&path, Permissions::from_mode(mode)).map_err(failed("set the mode of", &path))
    }

    async fn sync_dir(&self, dir: &Url) -> Result<()> {
        let path = path_of(dir)?;
        spawn_blocking(move || File::open(&path).and_then(|dir| dir.sync_all()).map_err(failed("sync", &path))).await?
    }

    async fn hard_link(&self, from: &Url, to: &Url) -> Result<bool> {
        use ErrorKind::{CrossesDevices, PermissionDenied, TooManyLinks, Unsupported};
        let (from, to) = (path_of(from)?, path_of(to)?);
        match rustix::fs::linkat(CWD, &from, CWD, &to, rustix::fs::AtFlags::SYMLINK_FOLLOW).map_err(io::Error::from) {
            Err(error) if matches!(error.kind(), CrossesDevices | PermissionDenied | TooManyLinks | Unsupported) => {
                Ok(false)
            }
            linked => linked.map(|()| true).map_err(failed_between("link", &from, &to)),
        }
    }

    fn free_space(&self, url: &Url) -> Result<Option<u64>> {
        let path = path_of(url)?;
        let existing = path.ancestors().find(|dir| dir.exists()).unwrap_or(&path);
        let disk = rustix::fs::statvfs(existing).map_err(io::Error::from).map_err(failed("measure", existing))?;
        Ok(Some(disk.f_bavail.saturating_mul(disk.f_frsize)))
    }
}

fn path_of(url: &Url) -> Result<PathBuf> {
    url.local_path().ok_or_else(|| Error::Invalid(format!("{} is not a path on this machine", url.to_hadoop())))
}

fn stat(path: &Path, url: Url) -> io::Result<Stat> {
    let own = path.symlink_metadata()?;
    let is_symlink = own.is_symlink();
    let target = if is_symlink { path.metadata().unwrap_or(own) } else { own };
    let size = if target.is_file() { target.len() } else { 0 };
    let modified = target.mtime().saturating_mul(1000).saturating_add(target.mtime_nsec() / 1_000_000);
    Ok(Stat { url, size, modified, is_dir: target.is_dir(), is_symlink })
}

fn failed(verb: &str, path: &Path) -> impl FnOnce(io::Error) -> Error {
    move |source| match source.kind() {
        ErrorKind::NotFound => Error::NotFound(path.display().to_string()),
        ErrorKind::AlreadyExists => Error::AlreadyExists(path.display().to_string()),
        _ => Error::Io { action: format!("{verb} {}", path.display()), source },
    }
}

fn failed_between(verb: &str, from: &Path, to: &Path) -> impl FnOnce(io::Error) -> Error {
    move |source| match source.kind() {
        ErrorKind::NotFound if from.symlink_metadata().is_err() => failed(verb, from)(source),
        ErrorKind::AlreadyExists => failed(verb, to)(source),
        _ => Error::Io { action: format!("{verb} {} to {}", from.display(), to.display()), source },
    }
}

struct LocalFile {
    /// The file and its name.
    shared: Arc<(File, String)>,
    len: u64,
}

impl RandomRead for LocalFile {
    fn name(&self) -> &str {
        &self.shared.1
    }

    fn len(&self) -> u64 {
        self.len
    }

    fn is_remote(&self) -> bool {
        false
    }

    fn read_range(&self, range: Range<u64>) -> BoxFuture<'static, Result<Bytes>> {
        let shared = self.shared.clone();
        read_within(self, range, |range| Box::pin(async move { read_exactly(&shared.0, &shared.1, range) }))
    }
}

fn read_exactly(file: &File, name: &str, range: Range<u64>) -> Result<Bytes> {
    let len = (range.end - range.start) as usize;
    let mut buffer = Vec::with_capacity(len);
    while buffer.len() < len {
        let offset = range.start + buffer.len() as u64;
        match rustix::io::pread(file, rustix::buffer::spare_capacity(&mut buffer), offset) {
            Ok(0) => return Err(cut_short(name, &range, offset)),
            Ok(_) | Err(rustix::io::Errno::INTR) => {}
            Err(error) => return Err(failed("read", Path::new(name))(error.into())),
        }
    }
    buffer.truncate(len);
    Ok(buffer.into())
}

struct LocalSink {
    file: Arc<File>,
    path: PathBuf,
    /// Written, and not yet on its way to the disk.
    unsent: Range<u64>,
    finished: bool,
}

#[async_trait]
impl Sink for LocalSink {
    async fn write(&mut self, bytes: Bytes) -> Result<()> {
        (&*self.file).write_all(&bytes).map_err(failed("write", &self.path))?;
        self.unsent.end += bytes.len() as u64;
        // Whole steps only: a page that is on its way may not be written to.
        let end = self.unsent.end / WRITEBACK_BYTES * WRITEBACK_BYTES;
        if end > self.unsent.start {
            let (file, range) = (self.file.clone(), self.unsent.start..end);
            spawn_blocking(move || start_writeback(&file, range));
            self.unsent.start = end;
        }
        Ok(())
    }

    async fn finish(&mut self) -> Result<()> {
        let file = self.file.clone();
        spawn_blocking(move || file.sync_data()).await?.map_err(failed("sync", &self.path))?;
        self.finished = true;
        Ok(())
    }
}

impl Drop for LocalSink {
    fn drop(&mut self) {
        if !self.finished {
            let _ = fs::remove_file(&self.path);
        }
    }
}

/// A hint that keeps the last sync short. That sync reports any failure.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
fn start_writeback(file: &File, range: Range<u64>) {
    use std::os::fd::AsRawFd;
    let (offset, len) = (range.start as _, (range.end - range.start) as _);
    // SAFETY: the call takes no pointer, and `file` keeps the descriptor open.
    unsafe { libc::sync_file_range(file.as_raw_fd(), offset, len, libc::SYNC_FILE_RANGE_WRITE) };
}

#[cfg(not(target_os = "linux"))]
fn start_writeback(_: &File, _: Range<u64>) {}

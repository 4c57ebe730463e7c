//! Failures on demand, to test what callers leave behind.

use std::io;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use bytes::Bytes;
use futures::future::{self, BoxFuture};
use skep_model::{Error, Result};
use url::Url;

use crate::{RandomRead, UrlExt};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    Stat,
    List,
    Open,
    Read,
    Create,
    Write,
    Finish,
    Mkdirs,
    SetMode,
    SyncDir,
    Rename,
    Link,
    Delete,
}

type Rule = dyn Fn(u64, Operation, &Url) -> bool + Send + Sync;

/// Chooses the calls that fail, without effect, in a [`crate::FileSystems::with_faults`]. Calls count from 1.
pub struct FaultyDisk {
    calls: AtomicU64,
    failures: AtomicU64,
    fails: Box<Rule>,
}

impl FaultyDisk {
    /// `fails` sees each call's number, kind and path before it is made.
    pub fn new(fails: impl Fn(u64, Operation, &Url) -> bool + Send + Sync + 'static) -> Arc<Self> {
        Arc::new(Self { calls: AtomicU64::new(0), failures: AtomicU64::new(0), fails: Box::new(fails) })
    }

    /// Fails one call.
    pub fn fail_nth(n: u64) -> Arc<Self> {
        Self::new(move |call, _, _| call == n)
    }

    /// Fails one call and all that follow, which is how a crash looks to the disk.
    pub fn fail_from(n: u64) -> Arc<Self> {
        Self::new(move |call, _, _| call >= n)
    }

    pub fn calls(&self) -> u64 {
        self.calls.load(Ordering::Relaxed)
    }

    pub fn failures(&self) -> u64 {
        self.failures.load(Ordering::Relaxed)
    }
}

pub(crate) fn check(disk: &Option<Arc<FaultyDisk>>, operation: Operation, url: &Url) -> Result<()> {
    let Some(disk) = disk else { return Ok(()) };
    if !(disk.fails)(disk.calls.fetch_add(1, Ordering::Relaxed) + 1, operation, url) {
        return Ok(());
    }
    disk.failures.fetch_add(1, Ordering::Relaxed);
    let action = format!("{} {}", format!("{operation:?}").to_lowercase(), url.to_hadoop());
    Err(Error::Io { action, source: io::Error::other("injected fault") })
}

pub(crate) struct FaultyFile {
    pub file: Arc<dyn RandomRead>,
    pub url: Url,
    pub faults: Option<Arc<FaultyDisk>>,
}

impl RandomRead for FaultyFile {
    fn name(&self) -> &str {
        self.file.name()
    }

    fn len(&self) -> u64 {
        self.file.len()
    }

    fn is_remote(&self) -> bool {
        self.file.is_remote()
    }

    fn read_range(&self, range: Range<u64>) -> BoxFuture<'static, Result<Bytes>> {
        match check(&self.faults, Operation::Read, &self.url) {
            Ok(()) => self.file.read_range(range),
            Err(error) => Box::pin(future::err(error)),
        }
    }
}

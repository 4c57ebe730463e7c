//! Reading parts of a file.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use futures::future::{self, BoxFuture};
use skep_model::{Error, Result};

/// An open file, shared by any number of readers.
pub trait RandomRead: Send + Sync {
    /// The path, for messages.
    fn name(&self) -> &str;

    /// The size when it was opened.
    fn len(&self) -> u64;

    fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether each read waits on the network, so that large reads, asked for ahead of need, pay off.
    fn is_remote(&self) -> bool;

    /// Exactly the bytes of `range`; a range past the end is `Error::Corrupt`.
    ///
    /// A remote read starts at this call and goes on while the caller computes. A local one happens in the first poll.
    fn read_range(&self, range: Range<u64>) -> BoxFuture<'static, Result<Bytes>>;
}

/// The bytes of each range. All are asked for at once, and those that closely follow one another in one read.
pub async fn read_ranges(file: &dyn RandomRead, ranges: &[Range<u64>]) -> Result<Vec<Bytes>> {
    const MAX_GAP: u64 = 64 << 10;
    let is_close = |a: &Range<u64>, b: &Range<u64>| b.start.checked_sub(a.end).is_some_and(|gap| gap <= MAX_GAP);
    let reads = ranges.chunk_by(is_close).map(|group| async move {
        let start = group[0].start;
        let bytes = file.read_range(start..group[group.len() - 1].end).await?;
        let part = |range: &Range<u64>| bytes.slice((range.start - start) as usize..(range.end - start) as usize);
        Ok::<_, Error>(Vec::from_iter(group.iter().map(part)))
    });
    Ok(future::try_join_all(Vec::from_iter(reads)).await?.concat())
}

/// Bytes in memory as a file.
pub struct MemoryFile {
    name: String,
    bytes: Bytes,
}

impl MemoryFile {
    pub fn open(name: impl Into<String>, bytes: impl Into<Bytes>) -> Arc<dyn RandomRead> {
        Arc::new(Self { name: name.into(), bytes: bytes.into() })
    }
}

impl RandomRead for MemoryFile {
    fn name(&self) -> &str {
        &self.name
    }

    fn len(&self) -> u64 {
        self.bytes.len() as u64
    }

    fn is_remote(&self) -> bool {
        false
    }

    fn read_range(&self, range: Range<u64>) -> BoxFuture<'static, Result<Bytes>> {
        read_within(self, range, |range| {
            Box::pin(future::ok(self.bytes.slice(range.start as usize..range.end as usize)))
        })
    }
}

/// Calls `read` if `range` lies in `file` and is not empty.
pub(crate) fn read_within(
    file: &dyn RandomRead,
    range: Range<u64>,
    read: impl FnOnce(Range<u64>) -> BoxFuture<'static, Result<Bytes>>,
) -> BoxFuture<'static, Result<Bytes>> {
    if range.start > range.end || range.end > file.len() {
        Box::pin(future::err(cut_short(file.name(), &range, file.len())))
    } else if range.is_empty() {
        Box::pin(future::ok(Bytes::new()))
    } else {
        read(range)
    }
}

pub(crate) fn cut_short(name: &str, wanted: &Range<u64>, end: u64) -> Error {
    Error::corrupt(name, wanted.start, format_args!("bytes up to {} are needed, but it ends at {end}", wanted.end))
}

//! Reads the data blocks of some key ranges, in few reads and ahead of need.

use std::collections::VecDeque;
use std::sync::Arc;

use bytes::Bytes;
use futures::future::BoxFuture;
use skep_model::{KeyRange, Result};

use super::walk::{Entry, Walk};
use crate::frame::Frame;
use crate::{Block, BlockCache, HFile};

/// Reads start at this size and double, so that a scan which ends early has wasted little.
const FIRST_READ_BYTES: u64 = 64 << 10;

/// How a file system likes to be read.
struct Pace {
    read_bytes: u64,
    /// Unwanted bytes that cost less than a second read.
    gap_bytes: u64,
    reads_in_flight: usize,
}

/// A small read stays in the cache until it is used, and the kernel reads ahead.
const LOCAL: Pace = Pace { read_bytes: 128 << 10, gap_bytes: 4 << 10, reads_in_flight: 1 };
const REMOTE: Pace = Pace { read_bytes: 4 << 20, gap_bytes: 256 << 10, reads_in_flight: 8 };

/// Neighbouring data blocks, as they are stored.
pub(super) struct Stretch {
    pub entries: VecDeque<Entry>,
    offset: u64,
    bytes: Bytes,
}

impl Stretch {
    pub fn unpack(&self, file: &HFile, entry: &Entry) -> Result<Frame> {
        let handle = entry.handle();
        let start = (handle.offset - self.offset) as usize;
        file.unpack(handle, &self.bytes.slice(start..start + handle.size as usize))
    }
}

/// Gives the stretches that hold some ranges.
pub(super) struct Fetcher {
    file: Arc<HFile>,
    walk: Walk,
    pace: Pace,
    read_ahead_bytes: u64,
    /// An entry that did not fit the last read.
    left_over: Option<Entry>,
    /// No lower row is wanted any more.
    floor: Vec<u8>,
    in_flight: VecDeque<(Stretch, u64, BoxFuture<'static, Result<Bytes>>)>,
    bytes_in_flight: u64,
    bytes_given: u64,
}

impl Fetcher {
    pub fn new(file: Arc<HFile>, ranges: Arc<[KeyRange]>, read_ahead_bytes: u64) -> Self {
        Self {
            walk: Walk::new(file.clone(), ranges, 0),
            pace: if file.source.is_remote() { REMOTE } else { LOCAL },
            file,
            read_ahead_bytes,
            left_over: None,
            floor: Vec::new(),
            in_flight: VecDeque::new(),
            bytes_in_flight: 0,
            bytes_given: 0,
        }
    }

    pub async fn next(&mut self) -> Result<Option<Stretch>> {
        let window = self.read_ahead_bytes.min(8 * self.bytes_given).max(FIRST_READ_BYTES);
        let read_bytes = (window / 3).clamp(FIRST_READ_BYTES, self.pace.read_bytes);
        while self.bytes_in_flight < window && self.in_flight.len() < self.pace.reads_in_flight {
            if !self.start_read(read_bytes).await? {
                break;
            }
        }
        let Some((stretch, size, read)) = self.in_flight.pop_front() else { return Ok(None) };
        self.bytes_in_flight -= size;
        self.bytes_given += size;
        Ok(Some(Stretch { bytes: read.await?, ..stretch }))
    }

    /// `false` at the end.
    async fn start_read(&mut self, read_bytes: u64) -> Result<bool> {
        let Some(first) = self.next_entry().await? else { return Ok(false) };
        let mut range = first.handle().range();
        let mut entries = VecDeque::from([first]);
        while range.end - range.start < read_bytes
            && let Some(entry) = self.next_entry().await?
        {
            if entry.handle().offset - range.end > self.pace.gap_bytes {
                self.left_over = Some(entry);
                break;
            }
            range.end = entry.handle().range().end;
            entries.push_back(entry);
        }
        let (stretch, size) = (Stretch { entries, offset: range.start, bytes: Bytes::new() }, range.end - range.start);
        self.bytes_in_flight += size;
        self.in_flight.push_back((stretch, size, self.file.source.read_range(range)));
        Ok(true)
    }

    async fn next_entry(&mut self) -> Result<Option<Entry>> {
        if let Some(entry) = self.left_over.take() {
            return Ok(Some(entry));
        }
        while let Some((entry, _)) = self.walk.next().await? {
            if !entry.lies_below(&self.floor) {
                return Ok(Some(entry));
            }
        }
        Ok(None)
    }
}

/// Data blocks in key order.
pub struct BlockReader {
    fetcher: Fetcher,
    stretch: Option<Stretch>,
    cache: Option<Arc<BlockCache>>,
}

impl HFile {
    /// The blocks that can hold rows of the ascending `ranges`. They may hold others too.
    /// On a remote file system, about `read_ahead_bytes` are asked for before they are needed.
    pub fn blocks_in(self: &Arc<Self>, ranges: Arc<[KeyRange]>, read_ahead_bytes: u64) -> Result<BlockReader> {
        self.require_cell_order()?;
        Ok(BlockReader { fetcher: Fetcher::new(self.clone(), ranges, read_ahead_bytes), stretch: None, cache: None })
    }

    /// All blocks, whatever the file is sorted by.
    pub fn blocks(self: &Arc<Self>) -> BlockReader {
        BlockReader { fetcher: self.fetch_all(), stretch: None, cache: None }
    }

    pub(super) fn fetch_all(self: &Arc<Self>) -> Fetcher {
        Fetcher::new(self.clone(), Arc::new([KeyRange::ALL]), 3 * REMOTE.read_bytes)
    }
}

impl BlockReader {
    pub fn with_cache(self, cache: Option<Arc<BlockCache>>) -> Self {
        Self { cache, ..self }
    }

    /// Lets the reader pass over blocks that hold only rows below `row`.
    pub fn skip_to(&mut self, row: &[u8]) {
        row.clone_into(&mut self.fetcher.floor);
    }

    pub async fn next(&mut self) -> Result<Option<Block>> {
        // Local reads never wait, so nothing else would let the task be cancelled.
        tokio::task::coop::consume_budget().await;
        loop {
            if let Some(stretch) = &mut self.stretch
                && let Some(entry) = stretch.entries.pop_front()
            {
                if entry.lies_below(&self.fetcher.floor) {
                    continue;
                }
                let file = &self.fetcher.file;
                let decode = || file.decode(entry.handle(), &stretch.unpack(file, &entry)?);
                return match &self.cache {
                    Some(cache) => cache.get_or(file.name(), entry.handle().offset, decode).map(Some),
                    None => decode().map(Some),
                };
            }
            // Freed first, so that the next read can have its memory.
            self.stretch = None;
            self.stretch = self.fetcher.next().await?;
            if self.stretch.is_none() {
                return Ok(None);
            }
        }
    }
}

//! Walks the parts of the index that some key ranges touch.

use std::sync::Arc;

use bytes::Bytes;
use skep_model::{Key, KeyRange, Result};

use crate::HFile;
use crate::frame::Handle;
use crate::index::IndexBlock;

/// A stretch of a file, for planning. It ends where the next one starts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Extent {
    /// From an index key, so it need not be a row of the file. That row may start in the extent before.
    pub row: Bytes,
    /// An estimate.
    pub bytes: u64,
}

impl HFile {
    /// The stretches that hold the ascending `ranges`. None is larger than `grain` bytes, unless it is one block.
    pub async fn extents(self: &Arc<Self>, ranges: Arc<[KeyRange]>, grain: u64) -> Result<Vec<Extent>> {
        self.require_cell_order()?;
        let (mut walk, mut extents) = (Walk::new(self.clone(), ranges, grain), Vec::new());
        while let Some((entry, bytes)) = walk.next().await? {
            extents.push(Extent { row: Bytes::copy_from_slice(entry.key().row), bytes });
        }
        Ok(extents)
    }
}

/// An entry of the index.
#[derive(Clone)]
pub(super) struct Entry {
    block: Arc<IndexBlock>,
    position: usize,
}

impl Entry {
    pub fn key(&self) -> Key<'_> {
        self.block.key(self.position)
    }

    pub fn handle(&self) -> Handle {
        self.block.handle(self.position)
    }

    /// Whether its index block shows that all its rows are below `row`.
    pub fn lies_below(&self, row: &[u8]) -> bool {
        let next = self.position + 1;
        !row.is_empty() && next < self.block.len() && self.block.key(next) <= Key::first_on_row(row)
    }
}

/// An index block on the way down.
struct Level {
    block: Arc<IndexBlock>,
    next: usize,
    /// The entry that follows this block, on the level above or higher.
    upper: Option<Entry>,
    /// The stored data under each byte of a child, since an index block's size follows its number of entries.
    data_per_byte: f64,
}

impl Level {
    fn new(block: Arc<IndexBlock>, upper: Option<Entry>, data_bytes: u64) -> Self {
        let child_bytes: f64 = block.handles().map(|child| f64::from(child.size)).sum();
        Self { block, next: 0, upper, data_per_byte: data_bytes as f64 / child_bytes }
    }
}

pub(super) struct Walk {
    file: Arc<HFile>,
    ranges: Arc<[KeyRange]>,
    /// The ranges before this one lie behind.
    range: usize,
    /// An entry with less data than this, and wholly in a range, is not descended into.
    grain: u64,
    path: Vec<Level>,
    /// Where the last block on each level ended. Offsets must rise, or a damaged index could repeat without end.
    level_ends: Vec<u64>,
}

impl Walk {
    pub fn new(file: Arc<HFile>, ranges: Arc<[KeyRange]>, grain: u64) -> Self {
        let path = vec![Level::new(file.root.clone(), None, file.trailer.load_on_open_offset)];
        Self { level_ends: vec![0; file.trailer.index_levels as usize], file, ranges, range: 0, grain, path }
    }

    /// The next entry that a range touches, with the size of the data under it.
    pub async fn next(&mut self) -> Result<Option<(Entry, u64)>> {
        while let Some(depth) = self.path.len().checked_sub(1) {
            let level = &mut self.path[depth];
            if level.next == level.block.len() {
                self.path.pop();
                continue;
            }
            let row = level.block.key(level.next).row;
            self.range += self.ranges[self.range..].iter().take_while(|range| range.ends_by(row)).count();
            let Some(range) = self.ranges.get(self.range) else { break };
            if *row < *range.start {
                let start = Key::first_on_row(&range.start);
                if level.upper.as_ref().is_some_and(|upper| upper.key() <= start) {
                    self.path.pop();
                    continue;
                }
                level.next = level.next.max(level.block.seek(start).unwrap_or(0));
            }

            let entry = Entry { block: level.block.clone(), position: level.next };
            level.next += 1;
            let handle = entry.handle();
            self.file.check_handle(handle)?;
            if handle.offset < std::mem::replace(&mut self.level_ends[depth], handle.range().end) {
                return Err(self.file.damaged(handle.offset, "the index lists a block out of order"));
            }
            let Some(levels_below) = self.level_ends.len().checked_sub(depth + 2) else {
                return Ok(Some((entry, handle.size.into())));
            };

            let bytes = (f64::from(handle.size) * level.data_per_byte).ceil() as u64;
            let upper = match level.next < level.block.len() {
                true => Some(Entry { position: level.next, ..entry.clone() }),
                false => level.upper.clone(),
            };
            let last = upper.as_ref().map(Entry::key).or(self.file.info().last_key());
            let is_inside = *range.start <= *entry.key().row && last.is_some_and(|last| range.contains(last.row));
            if is_inside && bytes < self.grain {
                return Ok(Some((entry, bytes)));
            }
            self.path.push(Level::new(self.file.read_index(handle, levels_below as u32).await?, upper, bytes));
        }
        Ok(None)
    }
}

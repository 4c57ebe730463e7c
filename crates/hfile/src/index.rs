//! Index blocks (`HFileBlockIndex`). An entry's key is above every cell before its block, and at most its first.
//!
//! ```text
//! root  = (i64 offset, i32 size, vlong length, key)*, and above other levels the place of the middle key
//! other = i32 count, (i32 where an entry starts) * (count + 1), (i64 offset, i32 size, key)*
//! ```

use std::ops::Range;

use bytes::Bytes;
use skep_model::Key;

use crate::frame::Handle;
use crate::input::{Input, put_sized};

const HANDLE_BYTES: usize = 12;
/// The middle key is at an i64 leaf offset, an i32 leaf size and an i32 entry.
pub(crate) const MIDDLE_KEY_BYTES: usize = 16;
pub(crate) const MAX_LEVELS: u32 = 16;

pub(crate) struct IndexBlock {
    payload: Bytes,
    entries: Vec<(Handle, Range<u32>)>,
}

impl IndexBlock {
    /// Exactly `spare` bytes must follow the entries, which shows that the unchecked trailer has their count right.
    pub fn parse_root(payload: Bytes, count: u32, spare: usize) -> Option<Self> {
        let mut input = Input(&payload);
        let entry = |_| {
            let (handle, key) = (parse_handle(&mut input)?, input.sized()?);
            let end = (payload.len() - input.0.len()) as u32;
            Some((handle, end - key.len() as u32..end))
        };
        let entries = (0..count).map(entry).collect::<Option<_>>()?;
        (input.0.len() == spare).then_some(Self { payload, entries })
    }

    pub fn parse(payload: Bytes) -> Option<Self> {
        let mut input = Input(&payload);
        let count = input.u32().filter(|&count| count > 0)? as usize;
        let starts = input.take(4 * (count + 1))?.as_chunks().0;
        let base = (payload.len() - input.0.len()) as u32;
        let mut entries = Vec::with_capacity(count);
        for bounds in starts.array_windows() {
            let [start, end] = bounds.map(u32::from_be_bytes);
            let handle = parse_handle(&mut Input(input.0.get(start as usize..end as usize)?))?;
            entries.push((handle, base + start + HANDLE_BYTES as u32..base + end));
        }
        Some(Self { payload, entries })
    }

    /// Checks that the keys are those of cells, as in the index of data blocks.
    pub fn with_cell_keys(self) -> Option<Self> {
        (0..self.len()).all(|entry| Key::parse(self.key_bytes(entry)).is_some()).then_some(self)
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn handle(&self, entry: usize) -> Handle {
        self.entries[entry].0
    }

    pub fn handles(&self) -> impl Iterator<Item = Handle> {
        self.entries.iter().map(|(handle, _)| *handle)
    }

    #[inline]
    pub fn key_bytes(&self, entry: usize) -> &[u8] {
        self.slice(&self.entries[entry].1)
    }

    pub fn key(&self, entry: usize) -> Key<'_> {
        Key::parse(self.key_bytes(entry)).expect("checked by with_cell_keys")
    }

    /// The last entry whose key passes, where those that pass come first.
    pub fn last_where(&self, passes: impl Fn(&[u8]) -> bool) -> Option<usize> {
        self.entries.partition_point(|(_, key)| passes(self.slice(key))).checked_sub(1)
    }

    /// The entry whose block would hold `key`.
    pub fn seek(&self, key: Key) -> Option<usize> {
        self.last_where(|entry| Key::parse(entry) <= Some(key))
    }

    #[inline]
    fn slice(&self, range: &Range<u32>) -> &[u8] {
        &self.payload[range.start as usize..range.end as usize]
    }
}

fn parse_handle(input: &mut Input) -> Option<Handle> {
    Some(Handle { offset: input.u64()?, size: input.u32()? })
}

/// The entries of an index block that is being written.
#[derive(Default)]
pub(crate) struct Entries {
    entries: Vec<(Handle, Vec<u8>)>,
    bytes: usize,
}

impl Entries {
    pub fn push(&mut self, handle: Handle, key: Vec<u8>) {
        self.bytes += 4 + HANDLE_BYTES + key.len();
        self.entries.push((handle, key));
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// About the size of the block.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn into_vec(self) -> Vec<(Handle, Vec<u8>)> {
        self.entries
    }

    pub fn put_root(&self, out: &mut Vec<u8>) {
        for (handle, key) in &self.entries {
            put_handle(out, *handle);
            put_sized(out, key);
        }
    }

    /// As a leaf or an intermediate block.
    pub fn encode(&self) -> Vec<u8> {
        let mut out = Vec::with_capacity(self.bytes + 8);
        out.extend((self.len() as u32).to_be_bytes());
        let mut start = 0;
        for (_, key) in &self.entries {
            out.extend(u32::to_be_bytes(start));
            start += (HANDLE_BYTES + key.len()) as u32;
        }
        out.extend(start.to_be_bytes());
        for (handle, key) in &self.entries {
            put_handle(&mut out, *handle);
            out.extend_from_slice(key);
        }
        out
    }
}

pub(crate) fn put_handle(out: &mut Vec<u8>, handle: Handle) {
    out.extend(handle.offset.to_be_bytes());
    out.extend(handle.size.to_be_bytes());
}

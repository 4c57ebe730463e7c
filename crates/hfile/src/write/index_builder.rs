//! Builds the index of the data blocks, from the leaves up.

use std::mem::take;

use skep_model::Result;

use super::output::Output;
use crate::frame::{Handle, Kind};
use crate::index::{Entries, put_handle};

/// However long the keys, a block above the leaves holds so many, which bounds the depth.
const MIN_FAN_OUT: usize = 16;

pub(super) struct IndexBuilder {
    block_bytes: usize,
    leaf: Entries,
    leaves: Entries,
    /// Each written leaf, with the number of data blocks before it.
    leaf_starts: Vec<(Handle, usize)>,
    blocks_in_leaves: usize,
    payload_bytes: u64,
}

/// What the trailer says of the index.
pub(super) struct Root {
    pub offset: u64,
    pub entries: u32,
    pub levels: u32,
    pub payload_bytes: u64,
}

impl IndexBuilder {
    pub fn new(block_bytes: usize) -> Self {
        let (leaf, leaves) = Default::default();
        Self { block_bytes, leaf, leaves, leaf_starts: Vec::new(), blocks_in_leaves: 0, payload_bytes: 0 }
    }

    pub fn push(&mut self, block: Handle, key: Vec<u8>, out: &mut Output) -> Result<()> {
        if self.leaf.bytes() >= self.block_bytes {
            self.close_leaf(out)?;
        }
        self.leaf.push(block, key);
        Ok(())
    }

    /// Writes the last leaf, the intermediate levels and the root.
    pub fn finish(mut self, out: &mut Output) -> Result<Root> {
        let (mut top, mut levels) =
            (if self.leaf_starts.is_empty() { take(&mut self.leaf) } else { Entries::default() }, 1);
        if !self.leaf_starts.is_empty() {
            self.close_leaf(out)?;
            (top, levels) = (take(&mut self.leaves), 2);
            while self.is_full(&top) {
                (top, levels) = (self.write_level(top, out)?, levels + 1);
            }
        }
        let mut payload = Vec::new();
        top.put_root(&mut payload);
        // HBase splits a region at the middle key.
        let middle = self.blocks_in_leaves.saturating_sub(1) / 2;
        if let Some(&(leaf, start)) = self.leaf_starts.iter().rfind(|(_, start)| *start <= middle) {
            put_handle(&mut payload, leaf);
            payload.extend(((middle - start) as u32).to_be_bytes());
        }
        let offset = out.write(Kind::ROOT_INDEX, &payload)?.offset;
        Ok(Root { offset, entries: top.len() as u32, levels, payload_bytes: self.payload_bytes + payload.len() as u64 })
    }

    fn is_full(&self, entries: &Entries) -> bool {
        entries.bytes() >= self.block_bytes && entries.len() >= MIN_FAN_OUT
    }

    fn close_leaf(&mut self, out: &mut Output) -> Result<()> {
        let leaf = take(&mut self.leaf);
        let blocks = leaf.len();
        let (handle, key) = self.write(Kind::LEAF_INDEX, leaf, out)?;
        self.leaves.push(handle, key);
        self.leaf_starts.push((handle, self.blocks_in_leaves));
        self.blocks_in_leaves += blocks;
        Ok(())
    }

    /// Writes `entries` as intermediate blocks, and gives the entries for those.
    fn write_level(&mut self, entries: Entries, out: &mut Output) -> Result<Entries> {
        let (mut parents, mut block) = (Entries::default(), Entries::default());
        let mut entries = entries.into_vec().into_iter().peekable();
        while let Some((handle, key)) = entries.next() {
            block.push(handle, key);
            if self.is_full(&block) || entries.peek().is_none() {
                let (handle, key) = self.write(Kind::INTERMEDIATE_INDEX, take(&mut block), out)?;
                parents.push(handle, key);
            }
        }
        Ok(parents)
    }

    /// Gives the block's entry in its parent.
    fn write(&mut self, kind: Kind, entries: Entries, out: &mut Output) -> Result<(Handle, Vec<u8>)> {
        let payload = entries.encode();
        self.payload_bytes += payload.len() as u64;
        Ok((out.write(kind, &payload)?, entries.into_vec().swap_remove(0).1))
    }
}

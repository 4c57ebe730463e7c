//! Decoded blocks that lookups have used, kept for the next.

use std::collections::{BTreeMap, HashMap};

use parking_lot::Mutex;
use skep_model::Result;

use crate::Block;

/// A file's name and an offset in it.
type Place = (String, u64);

/// Drops the least recently used blocks to stay within its size. A name must never be given to another file.
pub struct BlockCache {
    capacity_bytes: usize,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    blocks: HashMap<Place, (u64, Block)>,
    by_last_use: BTreeMap<u64, Place>,
    usage: CacheUsage,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CacheUsage {
    pub bytes: usize,
    pub hits: u64,
    pub misses: u64,
}

impl BlockCache {
    pub fn new(capacity_bytes: usize) -> Self {
        Self { capacity_bytes, state: Mutex::default() }
    }

    pub fn usage(&self) -> CacheUsage {
        self.state.lock().usage
    }

    pub(crate) fn get_or(&self, file: &str, offset: u64, decode: impl FnOnce() -> Result<Block>) -> Result<Block> {
        let place = (file.to_owned(), offset);
        if let Some(block) = self.state.lock().get(&place) {
            return Ok(block);
        }
        let block = decode()?;
        let (kept, mut state) = (block.detached(), self.state.lock());
        state.usage.misses += 1;
        if !state.blocks.contains_key(&place) {
            let now = state.now();
            state.usage.bytes += kept.memory_bytes();
            state.by_last_use.insert(now, place.clone());
            state.blocks.insert(place, (now, kept));
        }
        while state.usage.bytes > self.capacity_bytes
            && let Some((_, oldest)) = state.by_last_use.pop_first()
        {
            state.usage.bytes -= state.blocks.remove(&oldest).map_or(0, |(_, block)| block.memory_bytes());
        }
        Ok(block)
    }
}

impl State {
    fn now(&self) -> u64 {
        self.usage.hits + self.usage.misses
    }

    fn get(&mut self, place: &Place) -> Option<Block> {
        let now = self.now() + 1;
        let (last_use, block) = self.blocks.get_mut(place)?;
        let place = self.by_last_use.remove(&std::mem::replace(last_use, now))?;
        self.by_last_use.insert(now, place);
        self.usage.hits += 1;
        Some(block.clone())
    }
}

//! Memory for decompressed and decoded blocks. It is recycled, so it is still in the cache and needs no zeroing.

use std::cell::RefCell;

use bytes::Bytes;

use crate::MAX_BLOCK_BYTES;
use crate::input::Input;

/// Spare bytes past the end, so that a short copy can move a fixed amount in a few instructions.
const SLACK: usize = 64;
/// Blocks run a little over their target size. Rounding up lets one allocation serve them all.
const SIZE_STEP: usize = 16 << 10;
const MAX_POOLED: usize = 16;
const MAX_POOLED_BYTES: usize = 512 << 10;

thread_local! {
    static POOL: RefCell<Vec<Vec<u8>>> = const { RefCell::new(Vec::new()) };
}

/// Bytes that grow up to the size limit of a block. Past it, each method gives `None`.
pub(crate) struct Buffer {
    memory: Vec<u8>,
    len: usize,
}

impl Buffer {
    pub fn new() -> Self {
        Self { memory: POOL.with_borrow_mut(Vec::pop).unwrap_or_default(), len: 0 }
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline(always)]
    pub fn reserve(&mut self, count: usize) -> Option<()> {
        if self.len + count + SLACK > self.memory.len() { self.grow(count) } else { Some(()) }
    }

    #[cold]
    fn grow(&mut self, count: usize) -> Option<()> {
        let needed = Some(self.len + count).filter(|&needed| needed <= MAX_BLOCK_BYTES)?;
        let mut memory = vec![0; (needed.max(2 * self.len).min(MAX_BLOCK_BYTES) + SLACK).next_multiple_of(SIZE_STEP)];
        memory[..self.len].copy_from_slice(self.as_ref());
        self.memory = memory;
        Some(())
    }

    /// Adds `count` stale bytes, which the caller must overwrite.
    #[inline(always)]
    pub fn extend(&mut self, count: usize) -> Option<&mut [u8]> {
        self.reserve(count)?;
        let start = self.len;
        self.len += count;
        Some(&mut self.memory[start..self.len])
    }

    #[inline(always)]
    pub fn put(&mut self, bytes: &[u8]) -> Option<()> {
        self.extend(bytes.len()).map(|room| room.copy_from_slice(bytes))
    }

    /// Moves `count` bytes over from `input`.
    #[inline(always)]
    pub fn transfer(&mut self, input: &mut Input, count: usize) -> Option<()> {
        const SHORT: usize = 32;
        match input.0.first_chunk::<SHORT>() {
            Some(chunk) if count <= SHORT => {
                self.reserve(count)?;
                self.memory[self.len..][..SHORT].copy_from_slice(chunk);
                self.len += count;
                input.take(count).map(drop)
            }
            _ => self.put(input.take(count)?),
        }
    }

    /// Adds a copy of `count` earlier bytes, which start at `from`.
    #[inline(always)]
    pub fn repeat(&mut self, from: usize, count: usize) -> Option<()> {
        debug_assert!(from + count <= self.len);
        self.reserve(count)?;
        if count <= SLACK {
            self.memory.copy_within(from..from + SLACK, self.len);
        } else {
            self.memory.copy_within(from..from + count, self.len);
        }
        self.len += count;
        Some(())
    }

    pub fn freeze(self) -> Bytes {
        Bytes::from_owner(self)
    }
}

impl AsRef<[u8]> for Buffer {
    #[inline(always)]
    fn as_ref(&self) -> &[u8] {
        &self.memory[..self.len]
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        if self.memory.len() <= MAX_POOLED_BYTES {
            // The pool is gone if the thread is ending.
            let _ = POOL.try_with(|pool| {
                let mut pool = pool.borrow_mut();
                if pool.len() < MAX_POOLED {
                    pool.push(std::mem::take(&mut self.memory));
                }
            });
        }
    }
}

//! Holds waiting rows back to back. The allocator rounds each buffer up to a size class, and touching fresh memory costs
//! several times more than copying into it.

use bytes::{Bytes, BytesMut};
use parking_lot::Mutex;

const MAX_CHUNK_BYTES: usize = 32 << 20;
/// A chunk is at most this share of the sort's memory, and a batch of a chunk, so that little is left unused.
const SHARES: usize = 16;

pub struct Arena {
    chunk_bytes: usize,
    free: Mutex<BytesMut>,
}

impl Arena {
    pub fn new(memory_bytes: usize) -> Self {
        Self { chunk_bytes: (memory_bytes / SHARES).min(MAX_CHUNK_BYTES), free: Mutex::default() }
    }

    /// The first `length` of `bytes`. A chunk is freed with the last batch in it.
    pub fn keep(&self, mut bytes: Vec<u8>, length: usize) -> Bytes {
        bytes.truncate(length);
        if length > self.chunk_bytes / SHARES {
            return bytes.into_boxed_slice().into();
        }
        let mut room = {
            let mut free = self.free.lock();
            if free.capacity() < length {
                *free = BytesMut::with_capacity(self.chunk_bytes);
            }
            let rest = free.split_off(length);
            std::mem::replace(&mut *free, rest)
        };
        room.extend_from_slice(&bytes);
        room.freeze()
    }
}

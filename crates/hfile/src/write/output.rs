//! Gives blocks their places in a file.

use std::collections::HashMap;

use bytes::Bytes;
use skep_model::Result;

use crate::codec::Compressor;
use crate::frame::{self, Handle, Kind, NO_BLOCK, Packed};

pub(super) struct Output {
    /// The bytes that have not been taken yet.
    pub pending: Vec<u8>,
    pub uncompressed_bytes: u64,
    taken: u64,
    last_of_kind: HashMap<Kind, u64>,
    compressor: Compressor,
}

impl Output {
    pub fn new(compressor: Compressor) -> Self {
        Self { pending: Vec::new(), uncompressed_bytes: 0, taken: 0, last_of_kind: HashMap::new(), compressor }
    }

    pub fn len(&self) -> u64 {
        self.taken + self.pending.len() as u64
    }

    /// Completes a block that lies in the pending bytes.
    pub fn place(&mut self, block: Packed) -> Handle {
        let offset = self.taken + block.start as u64;
        frame::seal(&mut self.pending, block, self.last_of_kind.insert(block.kind, offset).unwrap_or(NO_BLOCK));
        self.uncompressed_bytes += block.uncompressed_size as u64;
        Handle { offset, size: block.size as u32 }
    }

    pub fn write(&mut self, kind: Kind, payload: &[u8]) -> Result<Handle> {
        let block = frame::pack(&mut self.pending, kind, payload, &mut self.compressor)?;
        Ok(self.place(block))
    }

    pub fn take(&mut self) -> Bytes {
        self.taken = self.len();
        std::mem::take(&mut self.pending).into()
    }
}

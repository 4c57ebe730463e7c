//! The bytes of one stream, decompressed a chunk at a time.

use bytes::Bytes;

use crate::{Compression, Damage};

const MAX_MESSAGE_BYTES: usize = 256 << 20;

#[derive(Clone, Copy)]
pub struct Framing {
    pub compression: Compression,
    pub block_size: usize,
}

impl Framing {
    pub fn message<M: prost::Message + Default>(self, mut stored: Bytes) -> Result<M, Damage> {
        let mut bytes = Vec::new();
        while !stored.is_empty() {
            self.compression.read_chunk(&mut stored, self.block_size, &mut bytes)?;
            if bytes.len() > MAX_MESSAGE_BYTES {
                return Err("a footer is larger than 256 MiB");
            }
        }
        M::decode(&bytes[..]).map_err(|_| "a footer does not parse")
    }
}

pub struct Input {
    framing: Framing,
    stored: Bytes,
    buffer: Vec<u8>,
    position: usize,
}

impl Input {
    pub fn new(stored: Bytes, framing: Framing) -> Self {
        Self { framing, stored, buffer: Vec::new(), position: 0 }
    }

    /// The next `length` bytes. Memory grows only as they turn up, so a damaged length does no harm.
    #[inline]
    pub fn take(&mut self, length: usize) -> Result<&[u8], Damage> {
        if self.buffer.len() - self.position < length {
            self.fill(length)?;
        }
        self.position += length;
        Ok(&self.buffer[self.position - length..self.position])
    }

    #[cold]
    fn fill(&mut self, length: usize) -> Result<(), Damage> {
        self.buffer.drain(..self.position);
        self.position = 0;
        while self.buffer.len() < length {
            if self.stored.is_empty() {
                return Err("a stream ends before its last value");
            }
            self.framing.compression.read_chunk(&mut self.stored, self.framing.block_size, &mut self.buffer)?;
        }
        Ok(())
    }

    #[inline]
    pub fn byte(&mut self) -> Result<u8, Damage> {
        Ok(self.take(1)?[0])
    }

    pub fn big_endian(&mut self, length: usize) -> Result<u64, Damage> {
        Ok(self.take(length)?.iter().fold(0, |value, &byte| value << 8 | u64::from(byte)))
    }

    pub fn varint(&mut self) -> Result<u128, Damage> {
        let mut value = 0;
        for shift in (0..u128::BITS).step_by(7) {
            let byte = self.byte()?;
            value |= u128::from(byte & 0x7F) << shift;
            if byte < 0x80 {
                return Ok(value);
            }
        }
        Err("a number is too long")
    }
}

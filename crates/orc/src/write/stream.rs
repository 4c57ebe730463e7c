//! One stream of a stripe that is being written.

use std::mem;

use arrow::array::BooleanBufferBuilder;
use bytes::Bytes;

use super::runs;
use crate::compression::Compressor;
use crate::proto::StreamKind;

/// How a stream holds its values, which decides what a position in it is made of.
#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
    Plain,
    Runs,
    Bits,
}

pub struct Stream {
    kind: StreamKind,
    layout: Layout,
    /// Encoded bytes that follow `chunks`.
    pub bytes: Vec<u8>,
    /// Bits that follow `bytes`.
    pub bits: BooleanBufferBuilder,
    /// Each made from one full block.
    chunks: Vec<Bytes>,
    chunk_bytes: usize,
    /// Where each row group starts: the offset before compression, and the bit in the first byte of the run there.
    marks: Vec<(usize, usize)>,
}

/// A stream as it goes into the file.
pub struct Finished {
    pub kind: StreamKind,
    pub chunks: Vec<Bytes>,
    /// For each row group, this stream's part of the row index entry.
    pub positions: Vec<Vec<u64>>,
}

impl Stream {
    pub fn new(kind: StreamKind, layout: Layout) -> Self {
        let bits = BooleanBufferBuilder::new(0);
        Self { kind, layout, bytes: Vec::new(), bits, chunks: Vec::new(), chunk_bytes: 0, marks: Vec::new() }
    }

    pub fn put_signed(&mut self, values: &[i64]) {
        runs::put_integers(values, true, &mut self.bytes);
    }

    pub fn put_unsigned(&mut self, values: &[i64]) {
        runs::put_integers(values, false, &mut self.bytes);
    }

    /// Notes that a row group starts here. No run spans a mark.
    pub fn mark(&mut self) {
        self.encode_bits(self.bits.len() / 8);
        self.marks.push((self.chunks.len() * Compressor::BLOCK_SIZE + self.bytes.len(), self.bits.len()));
    }

    fn encode_bits(&mut self, byte_count: usize) {
        let bits = self.bits.finish();
        // Arrow numbers a byte's bits from the low end, and ORC from the high end.
        let bytes: Vec<u8> = bits.values()[..byte_count].iter().map(|byte| byte.reverse_bits()).collect();
        runs::put_bytes(&bytes, &mut self.bytes);
        bits.iter().skip(byte_count * 8).for_each(|bit| self.bits.append(bit));
    }

    pub fn compress_full_blocks(&mut self, compressor: &mut Compressor) {
        let blocks = self.bytes.chunks_exact(Compressor::BLOCK_SIZE);
        let done = self.bytes.len() - blocks.remainder().len();
        for block in blocks {
            let chunk = compressor.chunk(block);
            self.chunk_bytes += chunk.len();
            self.chunks.push(chunk);
        }
        self.bytes.drain(..done);
    }

    pub fn buffered_bytes(&self) -> usize {
        self.chunk_bytes + self.bytes.capacity() + self.bits.capacity() / 8
    }

    /// Leaves the stream empty, for the next stripe.
    pub fn finish(&mut self, compressor: &mut Compressor) -> Finished {
        self.encode_bits(self.bits.len().div_ceil(8));
        let Self { kind, layout, bytes, mut chunks, marks, .. } = mem::replace(self, Self::new(self.kind, self.layout));
        chunks.extend(bytes.chunks(Compressor::BLOCK_SIZE).map(|block| compressor.chunk(block)));
        let mut chunk_starts = vec![0];
        chunks.iter().for_each(|chunk| chunk_starts.push(chunk_starts[chunk_starts.len() - 1] + chunk.len()));
        let position = |(offset, bit): (usize, usize)| {
            let mut position = match compressor.is_active() {
                true => vec![chunk_starts[offset / Compressor::BLOCK_SIZE], offset % Compressor::BLOCK_SIZE],
                false => vec![offset],
            };
            // Then come the values to skip in the run, and the bits to skip in the value.
            match layout {
                Layout::Plain => {}
                Layout::Runs => position.push(0),
                Layout::Bits => position.extend([0, bit]),
            }
            position.into_iter().map(|part| part as u64).collect()
        };
        Finished { kind, chunks, positions: marks.into_iter().map(position).collect() }
    }
}

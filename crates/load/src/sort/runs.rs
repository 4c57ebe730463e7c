//! Sorted runs on disk. However many there are, they take two unlinked files and no memory but their extents.
//!
//! ```text
//! data   = block*                 block  = LZ4 of record*
//! record = u32 input, u32 length, packed row
//! index  = entry*                 one for each block; a run is a stretch of them
//! entry  = u64 offset, u32 stored size, u32 raw size, u32 CRC, u16 length, u16 length, first key, last key
//! ```

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::pin::pin;
use std::sync::Arc;

use bytes::{Buf, BufMut, Bytes};
use futures::TryStreamExt;
use skep_model::{Error, IoContext, KeyRange, PackedRow, Result};

use super::InputRow;
use super::piece::Piece;
use crate::parallel::{blocking, map_in_order};

const MIN_FREE_BYTES: u64 = 256 << 20;
const ENTRY_HEADER_BYTES: usize = 24;
const INDEX_BUFFER_BYTES: usize = 2048;

/// Blocks order by their first key.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Block {
    pub first_key: Bytes,
    pub last_key: Bytes,
    pub raw_bytes: u32,
    offset: u64,
    stored_bytes: u32,
    checksum: u32,
}

pub struct SpillFiles {
    dir: PathBuf,
    data: File,
    index: File,
}

pub struct Runs {
    pub files: Arc<SpillFiles>,
    /// Each run's stretch of the index, oldest first.
    pub extents: Vec<Range<u64>>,
    pub raw_bytes: u64,
    pub stored_bytes: u64,
}

impl Runs {
    pub fn create(dir: &Path) -> Result<Self> {
        let action = || format!("create a spill file in {}", dir.display());
        std::fs::create_dir_all(dir).or_cannot(action)?;
        let create = || tempfile::tempfile_in(dir).or_cannot(action);
        let files = Arc::new(SpillFiles { dir: dir.into(), data: create()?, index: create()? });
        Ok(Self { files, extents: Vec::new(), raw_bytes: 0, stored_bytes: 0 })
    }

    /// Writes ascending pieces as one more run.
    pub async fn append(
        &mut self,
        pieces: impl Iterator<Item = Result<Piece>>,
        block_bytes: usize,
        window: usize,
    ) -> Result<()> {
        let start = self.extents.last().map_or(0, |extent| extent.end);
        let mut end = start;
        let mut encoded = pin!(map_in_order(pieces, window, move |piece| Encoder::encode(&piece?, block_bytes)));
        while let Some(Encoder { data, blocks, .. }) = encoded.try_next().await? {
            let (files, data_offset, index_offset) = (self.files.clone(), self.stored_bytes, end);
            let mut index = Vec::new();
            blocks.iter().for_each(|block| block.encode(data_offset, &mut index));
            self.raw_bytes += blocks.iter().map(|block| u64::from(block.raw_bytes)).sum::<u64>();
            self.stored_bytes += data.len() as u64;
            end += index.len() as u64;
            blocking(move || files.write(&data, data_offset, &index, index_offset)).await?;
        }
        self.extents.push(start..end);
        Ok(())
    }

    /// The blocks of some runs, by first key.
    pub fn blocks(&self, runs: Range<usize>) -> Result<Blocks> {
        let open = |extent: &Range<u64>| {
            BufReader::with_capacity(
                INDEX_BUFFER_BYTES,
                IndexExtent { files: self.files.clone(), left: extent.clone() },
            )
        };
        let indexes: Vec<_> = self.extents[runs].iter().map(open).collect();
        let mut blocks = Blocks { files: self.files.clone(), indexes, heads: BinaryHeap::new() };
        (0..blocks.indexes.len()).try_for_each(|run| blocks.advance(run))?;
        Ok(blocks)
    }
}

impl SpillFiles {
    fn write(&self, data: &[u8], data_offset: u64, index: &[u8], index_offset: u64) -> Result<()> {
        let action = || format!("write a spill file in {}", self.dir.display());
        let space = rustix::fs::fstatvfs(&self.data).map_err(io::Error::from).or_cannot(action)?;
        if space.f_bavail.saturating_mul(space.f_frsize) < MIN_FREE_BYTES + (data.len() + index.len()) as u64 {
            return Err(Error::Limit(format!(
                "the sort would leave under {} MiB free in {}: free some space or raise skep.memory.limit",
                MIN_FREE_BYTES >> 20,
                self.dir.display()
            )));
        }
        self.data.write_all_at(data, data_offset).or_cannot(action)?;
        self.index.write_all_at(index, index_offset).or_cannot(action)
    }

    /// The records of the blocks, end to end.
    pub fn read_blocks(&self, blocks: &[Block]) -> Result<Vec<u8>> {
        let mut records = vec![0; blocks.iter().map(|block| block.raw_bytes as usize).sum()];
        let (mut unfilled, mut stored) = (&mut records[..], Vec::new());
        for adjacent in blocks.chunk_by(|a, b| a.offset + u64::from(a.stored_bytes) == b.offset) {
            stored.resize(adjacent.iter().map(|block| block.stored_bytes as usize).sum(), 0);
            self.data.read_exact_at(&mut stored, adjacent[0].offset).or_cannot(|| self.reading())?;
            for block in adjacent {
                let bytes = &stored[(block.offset - adjacent[0].offset) as usize..][..block.stored_bytes as usize];
                let raw = unfilled.split_off_mut(..block.raw_bytes as usize).unwrap_or_default();
                if crc32fast::hash(bytes) != block.checksum
                    || lz4_flex::block::decompress_into(bytes, raw).ok() != Some(block.raw_bytes as usize)
                {
                    let file = format!("a spill file in {}", self.dir.display());
                    return Err(Error::corrupt(file, block.offset, "the block is not what was written"));
                }
            }
        }
        Ok(records)
    }

    fn reading(&self) -> String {
        format!("read a spill file in {}", self.dir.display())
    }
}

pub fn parse_records(mut bytes: &[u8]) -> impl Iterator<Item = InputRow<'_>> {
    std::iter::from_fn(move || {
        let (input, length) = (bytes.try_get_u32_le().ok()?, bytes.try_get_u32_le().ok()?);
        Some(InputRow { packed: PackedRow(bytes.split_off(..length as usize)?), input })
    })
}

/// Turns a piece into blocks, whose offsets count from the start of `data`.
#[derive(Default)]
struct Encoder {
    data: Vec<u8>,
    blocks: Vec<Block>,
    records: Vec<u8>,
    last_record: usize,
    compressed: Vec<u8>,
}

impl Encoder {
    /// Leaves out the rows that later ones hide, which bounds what one key can take in a piece.
    fn encode(piece: &Piece, block_bytes: usize) -> Result<Self> {
        let mut encoder = Self::default();
        piece.for_each_key(None, |merged| {
            merged.for_each_surviving_row(|row| {
                // A large row has its block to itself, so no other piece reads it.
                if encoder.records.len() + row.packed.0.len() > block_bytes {
                    encoder.end_block();
                }
                encoder.last_record = encoder.records.len();
                encoder.records.extend_from_slice(&row.input.to_le_bytes());
                encoder.records.extend_from_slice(&(row.packed.0.len() as u32).to_le_bytes());
                encoder.records.extend_from_slice(row.packed.0);
            });
            Ok(())
        })?;
        encoder.end_block();
        Ok(encoder)
    }

    fn end_block(&mut self) {
        let key_at = |at| parse_records(&self.records[at..]).next().map(|row| Bytes::copy_from_slice(row.packed.key()));
        let Some(first_key) = key_at(0) else { return };
        let last_key = key_at(self.last_record).expect("a block that has a first record has a last one");
        self.compressed.resize(lz4_flex::block::get_maximum_output_size(self.records.len()), 0);
        let length = lz4_flex::block::compress_into(&self.records, &mut self.compressed).expect("the worst case fits");
        let stored = &self.compressed[..length];
        self.blocks.push(Block {
            first_key,
            last_key,
            raw_bytes: self.records.len() as u32,
            offset: self.data.len() as u64,
            stored_bytes: length as u32,
            checksum: crc32fast::hash(stored),
        });
        self.data.extend_from_slice(stored);
        self.records.clear();
    }
}

impl Block {
    fn encode(&self, base_offset: u64, out: &mut Vec<u8>) {
        out.put_u64_le(base_offset + self.offset);
        [self.stored_bytes, self.raw_bytes, self.checksum].into_iter().for_each(|number| out.put_u32_le(number));
        out.put_u16_le(self.first_key.len() as u16);
        out.put_u16_le(self.last_key.len() as u16);
        out.put_slice(&self.first_key);
        out.put_slice(&self.last_key);
    }

    fn read(index: &mut impl BufRead) -> io::Result<Option<Self>> {
        if index.fill_buf()?.is_empty() {
            return Ok(None);
        }
        let mut header = [0; ENTRY_HEADER_BYTES];
        index.read_exact(&mut header)?;
        let mut header = &header[..];
        let offset = header.get_u64_le();
        let [stored_bytes, raw_bytes, checksum] = [(); 3].map(|()| header.get_u32_le());
        let [first_length, last_length] = [(); 2].map(|()| usize::from(header.get_u16_le()));
        let mut keys = vec![0; first_length + last_length];
        index.read_exact(&mut keys)?;
        let mut last_key = Bytes::from(keys);
        Ok(Some(Self {
            first_key: last_key.split_to(first_length),
            last_key,
            raw_bytes,
            offset,
            stored_bytes,
            checksum,
        }))
    }
}

struct IndexExtent {
    files: Arc<SpillFiles>,
    left: Range<u64>,
}

impl Read for IndexExtent {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = (self.left.end - self.left.start).min(buffer.len() as u64);
        self.files.index.read_exact_at(&mut buffer[..length as usize], self.left.start)?;
        self.left.start += length;
        Ok(length as usize)
    }
}

/// A merge of the runs' indexes.
pub struct Blocks {
    files: Arc<SpillFiles>,
    indexes: Vec<BufReader<IndexExtent>>,
    heads: BinaryHeap<Reverse<(Block, usize)>>,
}

impl Blocks {
    pub fn next_block(&mut self) -> Result<Option<Block>> {
        let Some(Reverse((block, run))) = self.heads.pop() else { return Ok(None) };
        self.advance(run)?;
        Ok(Some(block))
    }

    /// Takes the blocks of the next piece off the front of `left`, and returns the piece's range. `open` holds the
    /// blocks of the piece before, and then those of this one.
    pub fn next_piece(&mut self, left: &KeyRange, bytes: usize, open: &mut Vec<Block>) -> Result<KeyRange> {
        open.retain(|block| block.last_key >= left.start);
        let (mut taken, mut last_taken) = (0, left.start.clone());
        let end = loop {
            match self.heads.peek().map(|Reverse((block, _))| &block.first_key) {
                Some(key) if left.ends_by(key) => break left.end.clone(),
                Some(key) if taken >= bytes && *key > last_taken => break Some(key.clone()),
                None => break left.end.clone(),
                Some(_) => {}
            }
            if let Some(block) = self.next_block()?.filter(|block| block.last_key >= left.start) {
                taken += block.raw_bytes as usize;
                last_taken = last_taken.max(block.first_key.clone());
                open.push(block);
            }
        };
        open.sort_unstable_by_key(|block| block.offset);
        Ok(KeyRange { start: left.start.clone(), end })
    }

    fn advance(&mut self, run: usize) -> Result<()> {
        let block = Block::read(&mut self.indexes[run]).or_cannot(|| self.files.reading())?;
        self.heads.extend(block.map(|block| Reverse((block, run))));
        Ok(())
    }
}

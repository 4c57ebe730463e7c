//! The costly part of writing: cells into compressed blocks and bloom chunks, apart from any place in a file.

use std::cmp::{Ordering, Reverse};
use std::mem::take;
use std::ops::Range;

use skep_model::{Cell, CellKind, Error, Excerpt, Key, MAX_ROW_KEY_BYTES, Result, SERVER_TIME};

use crate::bloom::build_chunk;
use crate::cell::KEY_TAIL;
use crate::codec::Compressor;
use crate::frame::{self, Kind, Packed};
use crate::hash::Hash;
use crate::{BloomKind, Encoding, StoredCell, Tags, WriteOptions, encoding};

/// A chunk of about 64 KiB.
const BLOOM_CHUNK_KEYS: usize = 50_000;

/// Consecutive blocks of a file, for the [`Assembler`](crate::Assembler).
#[derive(Default)]
pub struct Segment {
    pub(super) bytes: Vec<u8>,
    /// Data blocks with their index keys, and bloom chunks with their first keys. The first block has its own first key.
    pub(super) blocks: Vec<(Packed, Vec<u8>)>,
    pub(super) last_key: Vec<u8>,
    pub(super) totals: Totals,
}

impl Segment {
    pub fn byte_count(&self) -> usize {
        self.bytes.len()
    }

    pub fn cell_count(&self) -> u64 {
        self.totals.cells
    }
}

/// What the file info and the bloom metadata say of the cells.
#[derive(Clone, Copy)]
pub(super) struct Totals {
    pub cells: u64,
    pub key_bytes: u64,
    pub value_bytes: u64,
    pub oldest_put: i64,
    /// The oldest timestamp that a marker hides.
    pub oldest_hidden: i64,
    pub newest: i64,
    pub family_markers: u64,
    pub max_tags_length: usize,
    pub max_sequence_id: i64,
    pub bloom_keys: u64,
    pub bloom_bytes: u64,
}

impl Default for Totals {
    fn default() -> Self {
        Self {
            cells: 0,
            key_bytes: 0,
            value_bytes: 0,
            oldest_put: i64::MAX,
            oldest_hidden: i64::MAX,
            newest: 0,
            family_markers: 0,
            max_tags_length: 0,
            max_sequence_id: 0,
            bloom_keys: 0,
            bloom_bytes: 0,
        }
    }
}

impl Totals {
    pub fn add(&mut self, other: Self) {
        self.cells += other.cells;
        self.key_bytes += other.key_bytes;
        self.value_bytes += other.value_bytes;
        self.oldest_put = self.oldest_put.min(other.oldest_put);
        self.oldest_hidden = self.oldest_hidden.min(other.oldest_hidden);
        self.newest = self.newest.max(other.newest);
        self.family_markers += other.family_markers;
        self.max_tags_length = self.max_tags_length.max(other.max_tags_length);
        self.max_sequence_id = self.max_sequence_id.max(other.max_sequence_id);
        self.bloom_keys += other.bloom_keys;
        self.bloom_bytes += other.bloom_bytes;
    }
}

/// Takes the cells of one family in key order. After an error it is of no further use.
pub struct SegmentBuilder {
    options: WriteOptions,
    compressor: Compressor,
    segment: Segment,
    /// The plain cells of the open block.
    block: Vec<u8>,
    /// How every key of the open row starts: row length, row, family length, family.
    row_prefix: Vec<u8>,
    row_has_cells: bool,
    /// Where the last key is in `block`.
    last_key: Range<usize>,
    bloom_hashes: Vec<[u32; 2]>,
    bloom_first_key: Vec<u8>,
    bloom_last_prefix: Vec<u8>,
    scratch: Vec<u8>,
}

impl SegmentBuilder {
    pub fn new(options: &WriteOptions) -> Result<Self> {
        Ok(Self {
            options: options.clone(),
            compressor: options.compressor()?,
            segment: Segment::default(),
            block: Vec::new(),
            row_prefix: Vec::new(),
            row_has_cells: false,
            last_key: 0..0,
            bloom_hashes: Vec::new(),
            bloom_first_key: Vec::new(),
            bloom_last_prefix: Vec::new(),
            scratch: Vec::new(),
        })
    }

    /// About the size that the segment would have if it ended now.
    pub fn byte_count(&self) -> usize {
        self.segment.bytes.len() + self.block.len()
    }

    pub fn is_empty(&self) -> bool {
        self.segment.totals.cells == 0
    }

    /// Opens a row, which must sort after those before it. It may stay without cells.
    #[inline]
    pub fn begin_row(&mut self, row: &[u8]) -> Result<()> {
        if !(1..=MAX_ROW_KEY_BYTES).contains(&row.len()) {
            let row = Excerpt(row);
            return Err(Error::Invalid(format!("the row key {row} must have 1 to {MAX_ROW_KEY_BYTES} bytes")));
        }
        if row <= self.row() && !self.is_empty() {
            return Err(out_of_order(row));
        }
        self.row_prefix.clear();
        self.row_prefix.extend_from_slice(&(row.len() as u16).to_be_bytes());
        self.row_prefix.extend_from_slice(row);
        self.row_prefix.push(self.options.family.len() as u8);
        self.row_prefix.extend_from_slice(self.options.family.as_bytes());
        self.row_has_cells = false;
        Ok(())
    }

    /// Adds a put or a marker to the open row.
    #[inline]
    pub fn push(&mut self, qualifier: &[u8], timestamp: i64, kind: CellKind, value: &[u8]) -> Result<()> {
        self.push_key_and_value(qualifier, timestamp, kind, value)?;
        self.options.layout().put_extras(&mut self.block, Tags::default(), 0);
        Ok(())
    }

    /// Adds a cell, and opens its row if need be. The family is that of the options.
    pub fn push_cell(&mut self, stored: StoredCell) -> Result<()> {
        let StoredCell { cell: Cell { key, value }, tags, sequence_id } = stored;
        if tags.0.len() > if self.options.tags { u16::MAX.into() } else { 0 } {
            return Err(Error::internal("an HFile has no room for the tags of a cell"));
        }
        if key.row != self.row() || key.row.is_empty() {
            self.begin_row(key.row)?;
        }
        self.push_key_and_value(key.qualifier, key.timestamp, key.kind, value)?;
        self.options.layout().put_extras(&mut self.block, tags, sequence_id);
        let totals = &mut self.segment.totals;
        totals.max_tags_length = totals.max_tags_length.max(tags.0.len());
        totals.max_sequence_id = totals.max_sequence_id.max(sequence_id);
        Ok(())
    }

    /// Ends the segment, which may be in mid-row. The builder can then start another, at any key.
    pub fn finish(&mut self) -> Result<Segment> {
        self.close_block()?;
        self.close_bloom_chunk()?;
        self.row_has_cells = false;
        Ok(take(&mut self.segment))
    }

    #[inline(always)]
    fn row(&self) -> &[u8] {
        row_in(&self.row_prefix, &self.options)
    }

    #[inline(always)]
    fn push_key_and_value(&mut self, qualifier: &[u8], timestamp: i64, kind: CellKind, value: &[u8]) -> Result<()> {
        if !(0..SERVER_TIME).contains(&timestamp) {
            return Err(bad_timestamp(self.row(), timestamp));
        }
        if self.row_has_cells {
            let last = &self.block[self.last_key.start + self.row_prefix.len()..self.last_key.end];
            let (last_qualifier, &[last_timestamp @ .., last_kind]) =
                last.split_last_chunk::<KEY_TAIL>().expect("a key ends with its timestamp and kind");
            let by_column = qualifier.iter().cmp(last_qualifier);
            let last_version = Reverse((i64::from_be_bytes(last_timestamp), CellKind(last_kind)));
            match by_column.then_with(|| Reverse((timestamp, kind)).cmp(&last_version)) {
                Ordering::Less => return Err(out_of_order(self.row())),
                // Blocks end between rows where they can, so that a lookup reads one. Equal keys never part.
                Ordering::Greater if self.block.len() >= 2 * self.options.block_bytes => self.close_block()?,
                _ => {}
            }
            if self.options.bloom == Some(BloomKind::RowColumn) && by_column.is_ne() {
                self.add_to_bloom(qualifier);
            }
        } else {
            if self.row_prefix.is_empty() {
                return Err(Error::internal("a cell for an HFile has no row"));
            }
            if self.block.len() >= self.options.block_bytes {
                self.close_block()?;
            }
            self.add_to_bloom(qualifier);
            self.row_has_cells = true;
        }

        let key_length = self.row_prefix.len() + qualifier.len() + KEY_TAIL;
        self.block.extend_from_slice(&((key_length as u64) << 32 | value.len() as u64).to_be_bytes());
        self.last_key = self.block.len()..self.block.len() + key_length;
        self.block.extend_from_slice(&self.row_prefix);
        self.block.extend_from_slice(qualifier);
        self.block.extend_from_slice(&timestamp.to_be_bytes());
        self.block.push(kind.0);
        self.block.extend_from_slice(value);

        let totals = &mut self.segment.totals;
        totals.cells += 1;
        totals.key_bytes += key_length as u64;
        totals.value_bytes += value.len() as u64;
        totals.newest = totals.newest.max(timestamp);
        if kind == CellKind::PUT {
            totals.oldest_put = totals.oldest_put.min(timestamp);
        } else {
            let hides_older = matches!(kind, CellKind::DELETE_COLUMN | CellKind::DELETE_FAMILY);
            totals.oldest_hidden = totals.oldest_hidden.min(if hides_older { 0 } else { timestamp });
            totals.family_markers +=
                u64::from(matches!(kind, CellKind::DELETE_FAMILY | CellKind::DELETE_FAMILY_VERSION));
        }
        Ok(())
    }

    #[inline]
    fn add_to_bloom(&mut self, qualifier: &[u8]) {
        let Some(kind) = self.options.bloom else { return };
        let key = kind.key(row_in(&self.row_prefix, &self.options), qualifier, &mut self.scratch);
        if let BloomKind::RowPrefix(_) = kind {
            if self.bloom_last_prefix == key && !self.bloom_hashes.is_empty() {
                return;
            }
            key.clone_into(&mut self.bloom_last_prefix);
        }
        if self.bloom_hashes.is_empty() {
            self.bloom_first_key = key.to_vec();
        }
        self.bloom_hashes.push(Hash::Murmur2.pair(key));
    }

    #[inline(never)]
    fn close_block(&mut self) -> Result<()> {
        if self.block.is_empty() {
            return Ok(());
        }
        let (kind, payload) = match self.options.encoding {
            Encoding::None => (Kind::DATA, &self.block),
            encoding => {
                self.scratch.clear();
                encoding::encode(encoding, self.options.layout(), &self.block, &mut self.scratch);
                (Kind::ENCODED_DATA, &self.scratch)
            }
        };
        if self.block.len() > crate::MAX_BLOCK_BYTES {
            return Err(Error::Limit(format!("cannot write row {}: {}", Excerpt(self.row()), frame::too_large())));
        }
        let packed = frame::pack(&mut self.segment.bytes, kind, payload, &mut self.compressor)?;
        let (first, _) = Cell::parse(&self.block).expect("the block starts with a whole cell");
        self.segment.blocks.push((packed, index_key(Key::parse(&self.segment.last_key), first.key)));
        self.block[self.last_key.clone()].clone_into(&mut self.segment.last_key);
        self.block.clear();
        if self.bloom_hashes.len() >= BLOOM_CHUNK_KEYS { self.close_bloom_chunk() } else { Ok(()) }
    }

    fn close_bloom_chunk(&mut self) -> Result<()> {
        if !self.bloom_hashes.is_empty() {
            let bits = build_chunk(&self.bloom_hashes);
            let packed = frame::pack(&mut self.segment.bytes, Kind::BLOOM_CHUNK, &bits, &mut self.compressor)?;
            self.segment.blocks.push((packed, take(&mut self.bloom_first_key)));
            self.segment.totals.bloom_keys += self.bloom_hashes.len() as u64;
            self.segment.totals.bloom_bytes += bits.len() as u64;
            self.bloom_hashes.clear();
        }
        Ok(())
    }
}

#[inline(always)]
fn row_in<'a>(row_prefix: &'a [u8], options: &WriteOptions) -> &'a [u8] {
    row_prefix.get(2..row_prefix.len().saturating_sub(1 + options.family.len())).unwrap_or_default()
}

/// A short key above `last`, which ends one block, and at most `first`, which starts the next.
pub(super) fn index_key(last: Option<Key>, first: Key) -> Vec<u8> {
    let key = match last {
        Some(last) if last.row != first.row => {
            let shared = last.row.iter().zip(first.row).take_while(|(a, b)| a == b).count();
            Key::first_on_row(&first.row[..=shared])
        }
        _ => first,
    };
    let mut bytes = Vec::with_capacity(key.encoded_len());
    key.encode(&mut bytes);
    bytes
}

#[cold]
pub(super) fn out_of_order(row: &[u8]) -> Error {
    Error::Internal(format!("the cells for an HFile are out of order at row {}", Excerpt(row)))
}

#[cold]
fn bad_timestamp(row: &[u8], timestamp: i64) -> Error {
    Error::Invalid(format!("row {} has the timestamp {timestamp}, which an HFile must not hold", Excerpt(row)))
}

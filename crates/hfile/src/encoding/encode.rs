//! From plain cells to an encoded block. Tags are never compressed.

use skep_model::Cell;

use super::{Encoding, diff, fast_diff};
use crate::StoredCell;
use crate::cell::{KEY_TAIL, Layout};
use crate::input::{Input, put_leb, put_vlong};

/// `plain` is whole cells of one family, whose timestamps are not negative.
pub(crate) fn encode(encoding: Encoding, layout: Layout, plain: &[u8], out: &mut Vec<u8>) {
    out.extend((encoding as u16).to_be_bytes());
    match encoding {
        Encoding::None => unreachable!("plain blocks are written as they are"),
        Encoding::Prefix => encode_deltas(layout, plain, out, put_prefix),
        Encoding::Diff => encode_deltas(layout, plain, out, put_diff),
        Encoding::FastDiff => encode_deltas(layout, plain, out, put_fast_diff),
        Encoding::RowIndexV1 => encode_row_index(layout, plain, out),
    }
}

/// A cell with the bytes of its key.
#[derive(Clone, Copy)]
struct Flat<'a> {
    key: &'a [u8],
    cell: Cell<'a>,
}

/// Each cell with its offset.
fn cells(layout: Layout, plain: &[u8]) -> impl Iterator<Item = (usize, StoredCell<'_>)> {
    let mut input = Input(plain);
    std::iter::from_fn(move || Some((plain.len() - input.0.len(), layout.parse(&mut input)?)))
}

fn encode_row_index(layout: Layout, plain: &[u8], out: &mut Vec<u8>) {
    let mut row = None;
    let row_starts = cells(layout, plain).filter(|(_, stored)| row.replace(stored.cell.key.row) != row);
    let offsets: Vec<_> = row_starts.map(|(offset, _)| (offset as u32).to_be_bytes()).collect();
    out.extend_from_slice(plain);
    out.extend((offsets.len() as u32).to_be_bytes());
    out.extend_from_slice(offsets.as_flattened());
    out.extend((plain.len() as u32).to_be_bytes());
}

fn encode_deltas(layout: Layout, plain: &[u8], out: &mut Vec<u8>, put: impl Fn(&mut Vec<u8>, Flat, Option<Flat>)) {
    out.extend((plain.len() as u32).to_be_bytes());
    let mut previous = None;
    for (offset, StoredCell { cell, tags, sequence_id }) in cells(layout, plain) {
        let flat = Flat { key: &plain[offset + 8..][..cell.key.encoded_len()], cell };
        put(out, flat, previous.replace(flat));
        if layout.tags {
            put_leb(out, tags.0.len());
            out.extend_from_slice(tags.0);
        }
        if layout.sequence_ids {
            put_vlong(out, sequence_id);
        }
    }
}

fn put_prefix(out: &mut Vec<u8>, this: Flat, previous: Option<Flat>) {
    let shared = previous.map_or(0, |previous| shared_bytes(this, previous));
    put_leb(out, this.key.len() - shared);
    put_leb(out, this.cell.value.len());
    put_leb(out, shared);
    out.extend_from_slice(&this.key[shared..]);
    out.extend_from_slice(this.cell.value);
}

fn put_diff(out: &mut Vec<u8>, this: Flat, previous: Option<Flat>) {
    let key = this.cell.key;
    if previous.is_none() {
        out.push(key.family.len() as u8);
        out.extend_from_slice(key.family);
    }
    let width = |number: i64| (8 - number.unsigned_abs().leading_zeros() as usize / 8).max(1);
    let delta = previous.map(|previous| previous.cell.key.timestamp.wrapping_sub(key.timestamp));
    let delta = delta.filter(|&delta| width(delta) < width(key.timestamp));
    let number = delta.unwrap_or(key.timestamp);

    let same = Same::between(this, previous);
    out.push(
        flag(same.key_length, diff::SAME_KEY_LENGTH)
            | flag(same.value_length, diff::SAME_VALUE_LENGTH)
            | flag(same.kind, diff::SAME_KIND)
            | flag(delta.is_some(), diff::TIMESTAMP_IS_DELTA)
            | (width(number) as u8 - 1) << diff::TIMESTAMP_WIDTH_SHIFT
            | flag(number < 0, diff::TIMESTAMP_IS_NEGATIVE),
    );
    same.put_lengths(out, this);
    put_row_and_qualifier(out, this, same.bytes);
    out.extend_from_slice(&number.unsigned_abs().to_le_bytes()[..width(number)]);
    same.put_kind(out, this);
    out.extend_from_slice(this.cell.value);
}

fn put_fast_diff(out: &mut Vec<u8>, this: Flat, previous: Option<Flat>) {
    let (same, timestamp) = (Same::between(this, previous), this.cell.key.timestamp);
    let Some(previous) = previous else {
        out.push(0);
        same.put_lengths(out, this);
        out.extend_from_slice(this.key);
        return out.extend_from_slice(this.cell.value);
    };
    let timestamp_shared = ((timestamp ^ previous.cell.key.timestamp | 1).leading_zeros() / 8) as u8;
    let same_value = this.cell.value == previous.cell.value;
    out.push(
        timestamp_shared
            | flag(same.key_length, fast_diff::SAME_KEY_LENGTH)
            | flag(same.value_length, fast_diff::SAME_VALUE_LENGTH)
            | flag(same.kind, fast_diff::SAME_KIND)
            | flag(same_value, fast_diff::SAME_VALUE),
    );
    same.put_lengths(out, this);
    put_row_and_qualifier(out, this, same.bytes);
    out.extend_from_slice(&timestamp.to_be_bytes()[timestamp_shared.into()..]);
    same.put_kind(out, this);
    if !same_value {
        out.extend_from_slice(this.cell.value);
    }
}

/// What a cell has in common with the one before it.
#[derive(Default)]
struct Same {
    key_length: bool,
    value_length: bool,
    kind: bool,
    bytes: usize,
}

impl Same {
    #[inline]
    fn between(this: Flat, previous: Option<Flat>) -> Self {
        previous.map_or_else(Self::default, |previous| Self {
            key_length: this.key.len() == previous.key.len(),
            value_length: this.cell.value.len() == previous.cell.value.len(),
            kind: this.cell.key.kind == previous.cell.key.kind,
            bytes: shared_bytes(this, previous),
        })
    }

    #[inline]
    fn put_lengths(&self, out: &mut Vec<u8>, this: Flat) {
        if !self.key_length {
            put_leb(out, this.key.len());
        }
        if !self.value_length {
            put_leb(out, this.cell.value.len());
        }
        put_leb(out, self.bytes);
    }

    #[inline]
    fn put_kind(&self, out: &mut Vec<u8>, this: Flat) {
        if !self.kind {
            out.push(this.cell.key.kind.0);
        }
    }
}

#[inline]
fn flag(is_set: bool, flag: u8) -> u8 {
    if is_set { flag } else { 0 }
}

#[inline]
fn put_row_and_qualifier(out: &mut Vec<u8>, this: Flat, shared: usize) {
    let row_end = 2 + this.cell.key.row.len();
    if shared < row_end {
        out.extend_from_slice(&this.key[shared..row_end]);
        out.extend_from_slice(this.cell.key.qualifier);
    } else {
        out.extend_from_slice(&this.key[shared..this.key.len() - KEY_TAIL]);
    }
}

/// The leading bytes that two keys have in common, short of their timestamps.
#[inline]
fn shared_bytes(a: Flat, b: Flat) -> usize {
    let limit = a.key.len().min(b.key.len()) - KEY_TAIL;
    // The keys' tails keep every word that starts below the limit whole.
    let words = a.key.as_chunks().0.iter().zip(b.key.as_chunks().0);
    let mut differences = words.map(|(&a, &b)| u64::from_le_bytes(a) ^ u64::from_le_bytes(b)).enumerate();
    let first = differences.find(|&(_, difference)| difference != 0);
    first.map_or(limit, |(word, difference)| limit.min(8 * word + difference.trailing_zeros() as usize / 8))
}

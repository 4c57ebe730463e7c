//! Sorts rows by key without moving them.
//!
//! Entries are integers that hold some bytes of a key, so most comparisons touch no row. Those that tie are loaded
//! with the next bytes in which their keys differ, and sorted again.
//!
//! ```text
//! entry = 11 bytes of the key, padded with zeros; u8 bytes left in the key, up to 12; 1 bit repeat; u31 row index
//! ```

use super::InputRow;

const PREFIX_BYTES: usize = 11;
const INDEX_BITS: u32 = 32;
const REPEAT: u128 = 1 << (INDEX_BITS - 1);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Entry(u128);

impl Entry {
    #[inline]
    pub fn index(self) -> usize {
        (self.0 & (REPEAT - 1)) as usize
    }

    /// Whether the entry before has the same key.
    #[inline]
    pub fn repeats(self) -> bool {
        self.0 & REPEAT != 0
    }

    /// `rest` is the row from some point in its key on, and `left` how much of that is key.
    #[inline]
    fn new(rest: &[u8], left: usize, index: usize) -> Self {
        let loaded = match rest.first_chunk() {
            Some(bytes) => u128::from_be_bytes(*bytes),
            None => rest.iter().zip((0..16).rev()).fold(0, |all, (&byte, at)| all | u128::from(byte) << (8 * at)),
        };
        let prefix = loaded & !(u128::MAX >> (8 * left.min(PREFIX_BYTES)));
        Self(prefix | (left.min(PREFIX_BYTES + 1) as u128) << INDEX_BITS | index as u128)
    }

    #[inline]
    fn ties_with(self, other: Self) -> bool {
        (self.0 ^ other.0) >> INDEX_BITS == 0
    }

    #[inline]
    fn holds_end_of_key(self) -> bool {
        usize::from((self.0 >> INDEX_BITS) as u8) <= PREFIX_BYTES
    }
}

/// The rows in key order, and in their own order where keys are equal. All keys share their first `shared` bytes.
pub fn sort(rows: &[InputRow<'_>], shared: usize) -> Vec<Entry> {
    let load = |index: usize, depth: usize| {
        let row = rows[index].packed;
        Entry::new(&row.0[2 + depth..], row.key().len() - depth, index)
    };
    let mut entries: Vec<_> = (0..rows.len()).map(|index| load(index, shared)).collect();
    let mut unsorted = vec![(0..entries.len(), shared)];
    while let Some((span, depth)) = unsorted.pop() {
        let mut start = span.start;
        let span = &mut entries[span];
        span.sort_unstable();
        for tie in span.chunk_by_mut(|a, b| a.ties_with(*b)) {
            if tie.len() > 1 && tie[0].holds_end_of_key() {
                tie[1..].iter_mut().for_each(|entry| entry.0 |= REPEAT);
            } else if tie.len() > 1 {
                let depth = depth + PREFIX_BYTES;
                let rest = |entry: &Entry| &rows[entry.index()].packed.key()[depth..];
                let common = tie[1..].iter().fold(rest(&tie[0]), |common, entry| common_prefix(common, rest(entry)));
                tie.iter_mut().for_each(|entry| *entry = load(entry.index(), depth + common.len()));
                unsorted.push((start..start + tie.len(), depth + common.len()));
            }
            start += tie.len();
        }
    }
    entries
}

#[inline]
pub fn common_prefix<'a>(a: &'a [u8], b: &[u8]) -> &'a [u8] {
    let mut length = 0;
    for (x, y) in a.as_chunks().0.iter().zip(b.as_chunks().0) {
        let difference = u64::from_be_bytes(*x) ^ u64::from_be_bytes(*y);
        if difference != 0 {
            return &a[..length + difference.leading_zeros() as usize / 8];
        }
        length += 8;
    }
    &a[..length + a[length..].iter().zip(&b[length..]).take_while(|(x, y)| x == y).count()]
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;
    use skep_model::RowBatch;

    use super::*;

    #[test]
    fn keys_with_long_ties_and_trailing_zeros_sort_stably() {
        for seed in 0..50 {
            let mut random = StdRng::seed_from_u64(seed);
            let mut keys = vec![vec![0]];
            for _ in 0..300 {
                let mut key = keys.choose(&mut random).unwrap().clone();
                key.truncate(random.random_range(1..60));
                key.extend((0..random.random_range(0..14)).map(|_| *[0, 0, 0, 1, 255].choose(&mut random).unwrap()));
                keys.push(key);
            }
            let mut batch = RowBatch::default();
            for key in &keys {
                batch.begin_row(key, Some(random.random_range(0..100)));
                batch.end_row();
            }
            let rows: Vec<_> = batch.rows().map(|packed| InputRow { packed, input: 0 }).collect();
            let mut order: Vec<_> = (0..keys.len()).collect();
            order.sort_by_key(|&index| &keys[index]);
            let repeats = |at: usize| at > 0 && keys[order[at]] == keys[order[at - 1]];
            let expected: Vec<_> = (0..order.len()).map(|at| (order[at], repeats(at))).collect();
            let sorted: Vec<_> = sort(&rows, 1).iter().map(|entry| (entry.index(), entry.repeats())).collect();
            assert_eq!(sorted, expected, "seed {seed}");
        }
    }
}

//! Searches over ranges of indexes.

use std::ops::Range;

/// The first index that fails, where all that pass come first.
#[inline]
pub(crate) fn bisect(Range { mut start, mut end }: Range<usize>, passes: impl Fn(usize) -> bool) -> usize {
    while start < end {
        let middle = start.midpoint(end);
        if passes(middle) { start = middle + 1 } else { end = middle }
    }
    start
}

/// As [`bisect`], for an answer that is likely near the start.
#[inline]
pub(crate) fn gallop(Range { mut start, end }: Range<usize>, passes: impl Fn(usize) -> bool) -> usize {
    let mut stride = 1;
    while start + stride <= end && passes(start + stride - 1) {
        start += stride;
        stride *= 2;
    }
    bisect(start..end.min(start + stride - 1), passes)
}

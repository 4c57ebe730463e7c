//! Encodes runs of bytes and of integers. `read/runs.rs` gives the layouts.

use crate::varint::{self, width_code, zigzag};

const MIN_REPEAT: usize = 3;
const MAX_BYTE_REPEAT: usize = 130;
const MAX_BYTE_LITERALS: usize = 128;
const MAX_INTEGER_RUN: usize = 512;
const MAX_SHORT_REPEAT: usize = 10;
/// A shorter progression is not worth breaking a packed run for.
const MIN_PROGRESSION: usize = 16;

const DIRECT: u8 = 0x40;
const DELTA: u8 = 0xC0;

pub fn put_bytes(bytes: &[u8], out: &mut Vec<u8>) {
    let put_literals = |literals: &[u8], out: &mut Vec<u8>| {
        for run in literals.chunks(MAX_BYTE_LITERALS) {
            out.push((run.len() as u8).wrapping_neg());
            out.extend_from_slice(run);
        }
    };
    let (mut done, mut at) = (0, 0);
    while let Some(&byte) = bytes.get(at) {
        let repeat = bytes[at..].iter().take(MAX_BYTE_REPEAT).take_while(|&&next| next == byte).count();
        if repeat >= MIN_REPEAT {
            put_literals(&bytes[done..at], out);
            out.extend([(repeat - MIN_REPEAT) as u8, byte]);
            done = at + repeat;
        }
        at += repeat;
    }
    put_literals(&bytes[done..], out);
}

/// Version 2 runs. Values with a few outliers are packed wide and left to the compressor, not patched.
pub fn put_integers(values: &[i64], signed: bool, out: &mut Vec<u8>) {
    let mut writer = IntegerWriter { signed, out };
    for block in values.chunks(MAX_INTEGER_RUN) {
        let (mut done, mut at) = (0, 0);
        while let [first, second, ..] = block[at..] {
            let step = second.checked_sub(first);
            let steps = block[at..].windows(2).take_while(|pair| pair[1].checked_sub(pair[0]) == step).count();
            match step {
                Some(step) if steps >= MIN_PROGRESSION => {
                    // The progression may have begun among the values that the stride passed over.
                    let before = block[done..=at].windows(2).rev();
                    let start = at - before.take_while(|pair| pair[1].checked_sub(pair[0]) == Some(step)).count();
                    writer.literals(&block[done..start]);
                    done = at + steps + 1;
                    writer.delta_header(0, done - start, block[start], step);
                    at = done;
                }
                _ => at = block.len().min(at + MIN_PROGRESSION),
            }
        }
        writer.literals(&block[done..]);
    }
}

struct IntegerWriter<'a> {
    signed: bool,
    out: &'a mut Vec<u8>,
}

impl IntegerWriter<'_> {
    fn stored(&self, value: i64) -> u64 {
        if self.signed { zigzag(value) } else { value as u64 }
    }

    fn literals(&mut self, values: &[i64]) {
        let Some(&first) = values.first() else { return };
        if (MIN_REPEAT..=MAX_SHORT_REPEAT).contains(&values.len()) && values.iter().all(|&value| value == first) {
            let bytes = aligned_width(self.stored(first)).div_ceil(8);
            self.out.push((bytes - 1) << 3 | (values.len() - MIN_REPEAT) as u8);
            self.out.extend_from_slice(&self.stored(first).to_be_bytes()[8 - usize::from(bytes)..]);
        } else if let Some(first_step) = first_step_if_monotonic(values) {
            let steps = values[1..].windows(2).map(|pair| pair[1].abs_diff(pair[0]));
            // The code of one bit means a fixed step here.
            let width = aligned_width(steps.clone().fold(0, |all, step| all | step)).max(2);
            self.delta_header(width_code(width), values.len(), first, first_step);
            pack(steps, width, self.out);
        } else {
            let signed = self.signed;
            let stored = values.iter().map(|&value| if signed { zigzag(value) } else { value as u64 });
            let width = aligned_width(stored.clone().fold(0, |all, value| all | value));
            self.header(DIRECT, width_code(width), values.len());
            pack(stored, width, self.out);
        }
    }

    fn header(&mut self, form: u8, width_code: u8, length: usize) {
        self.out.extend([form | width_code << 1 | ((length - 1) >> 8) as u8, (length - 1) as u8]);
    }

    fn delta_header(&mut self, width_code: u8, length: usize, first: i64, first_step: i64) {
        self.header(DELTA, width_code, length);
        varint::put(self.stored(first).into(), self.out);
        varint::put(zigzag(first_step).into(), self.out);
    }
}

/// The sign of the first step gives the direction of all, so it must not be zero.
fn first_step_if_monotonic(values: &[i64]) -> Option<i64> {
    let &[first, second, .., last] = values else { return None };
    last.checked_sub(first)?.checked_neg()?;
    let is_monotonic = first < second && values.is_sorted() || first > second && values.iter().rev().is_sorted();
    is_monotonic.then(|| second - first)
}

/// Widths that divide or fill bytes are fast to pack, and compress well.
fn aligned_width(all_bits: u64) -> u8 {
    let bits = (u64::BITS - all_bits.leading_zeros()) as u8;
    if bits <= 8 { bits.next_power_of_two() } else { bits.next_multiple_of(8) }
}

/// Big-endian, the last byte filled with zeros.
fn pack(values: impl ExactSizeIterator<Item = u64>, width: u8, out: &mut Vec<u8>) {
    let (start, width) = (out.len(), usize::from(width));
    let length = (values.len() * width).div_ceil(8);
    // Room to store eight bytes at a time.
    out.resize(start + length + 8, 0);
    let packed = &mut out[start..];
    for (index, value) in values.enumerate() {
        let bit = index * width;
        if width < 8 {
            packed[bit / 8] |= (value as u8) << (8 - width - bit % 8);
        } else {
            packed[bit / 8..][..8].copy_from_slice(&(value << (64 - width)).to_be_bytes());
        }
    }
    out.truncate(start + length);
}

//! Decodes runs of bytes, bits and integers.
//!
//! ```text
//! bytes, and integers of version 1 (varints):
//!   0 to 127      that many + 3 repeats of the next value; for integers a step: i8 comes first
//!   -1 to -128    that many values
//! bits: bytes, high bit first
//! integers of version 2, by the top two bits; w is a width code, and lengths are stored less one:
//!   00 repeat     bytes:3 count-3:3 | value, big-endian
//!   01 direct     w:5 length:9 | packed values
//!   10 patched    w:5 length:9 base_bytes:3 patch_w:5 gap_bits:3 patches:5 | base | packed values | packed patches
//!   11 delta      w:5 length:9 | first: varint | step: zigzag varint | packed sizes of later steps, unless w is 0
//! ```

use arrow::array::BooleanBufferBuilder;
use arrow::buffer::BooleanBuffer;

use super::input::Input;
use crate::Damage;
use crate::varint::{BIT_WIDTHS, unzigzag, width_code};

const MIN_REPEAT: usize = 3;

pub struct ByteRuns {
    input: Input,
    /// The rest of the last run.
    decoded: Vec<u8>,
}

impl ByteRuns {
    pub fn new(input: Input) -> Self {
        Self { input, decoded: Vec::new() }
    }

    pub fn take(&mut self, count: usize) -> Result<Vec<u8>, Damage> {
        while self.decoded.len() < count {
            match self.input.byte()? as i8 {
                repeat @ 0.. => {
                    self.decoded.resize(self.decoded.len() + repeat as usize + MIN_REPEAT, self.input.byte()?)
                }
                literals => self.decoded.extend_from_slice(self.input.take(literals.unsigned_abs().into())?),
            }
        }
        Ok(take_front(&mut self.decoded, count))
    }
}

pub struct BitRuns {
    bytes: ByteRuns,
    /// The rest of the last byte.
    spare: BooleanBuffer,
}

impl BitRuns {
    pub fn new(input: Input) -> Self {
        Self { bytes: ByteRuns::new(input), spare: BooleanBuffer::new_unset(0) }
    }

    pub fn take(&mut self, count: usize) -> Result<BooleanBuffer, Damage> {
        let mut bytes = self.bytes.take(count.saturating_sub(self.spare.len()).div_ceil(8))?;
        bytes.iter_mut().for_each(|byte| *byte = byte.reverse_bits());
        let mut bits = BooleanBufferBuilder::new(count + 8);
        bits.append_buffer(&self.spare);
        bits.append_packed_range(0..bytes.len() * 8, &bytes);
        let bits = bits.finish();
        self.spare = bits.slice(count, bits.len() - count);
        Ok(bits.slice(0, count))
    }
}

pub struct IntegerRuns {
    input: Input,
    is_signed: bool,
    is_version_2: bool,
    /// The rest of the last run.
    decoded: Vec<i64>,
}

impl IntegerRuns {
    pub fn new(input: Input, is_signed: bool, is_version_2: bool) -> Self {
        Self { input, is_signed, is_version_2, decoded: Vec::new() }
    }

    pub fn take(&mut self, count: usize) -> Result<Vec<i64>, Damage> {
        while self.decoded.len() < count {
            let header = self.input.byte()?;
            match header >> 6 {
                _ if !self.is_version_2 => self.version_1(header as i8)?,
                0 => self.repeat(header)?,
                1 => self.direct(header)?,
                2 => self.patched(header)?,
                _ => self.delta(header)?,
            }
        }
        Ok(take_front(&mut self.decoded, count))
    }

    fn value(&self, stored: u64) -> i64 {
        if self.is_signed { unzigzag(stored) } else { stored as i64 }
    }

    fn varint(&mut self) -> Result<i64, Damage> {
        let stored = self.input.varint()? as u64;
        Ok(self.value(stored))
    }

    fn progression(&mut self, first: i64, step: i64, length: usize) {
        self.decoded.extend((0..length as i64).map(|index| first.wrapping_add(step.wrapping_mul(index))));
    }

    fn version_1(&mut self, header: i8) -> Result<(), Damage> {
        if header >= 0 {
            let (step, first) = (self.input.byte()? as i8, self.varint()?);
            self.progression(first, step.into(), header as usize + MIN_REPEAT);
        }
        for _ in header..0 {
            let value = self.varint()?;
            self.decoded.push(value);
        }
        Ok(())
    }

    fn repeat(&mut self, header: u8) -> Result<(), Damage> {
        let stored = self.input.big_endian(usize::from(header >> 3) + 1)?;
        self.progression(self.value(stored), 0, usize::from(header & 7) + MIN_REPEAT);
        Ok(())
    }

    fn width_and_length(&mut self, header: u8) -> Result<(u8, usize), Damage> {
        let length = usize::from(header & 1) << 8 | usize::from(self.input.byte()?);
        Ok((BIT_WIDTHS[usize::from(header >> 1 & 31)], length + 1))
    }

    fn direct(&mut self, header: u8) -> Result<(), Damage> {
        let (width, length) = self.width_and_length(header)?;
        let values = unpack(&mut self.input, width, length, &mut self.decoded)?;
        if self.is_signed {
            values.iter_mut().for_each(|value| *value = unzigzag(*value as u64));
        }
        Ok(())
    }

    fn patched(&mut self, header: u8) -> Result<(), Damage> {
        const MALFORMED: Damage = "a patched run is malformed";
        let (width, length) = self.width_and_length(header)?;
        let (third, fourth) = (self.input.byte()?, self.input.byte()?);
        let (base_bytes, patch_width) = (usize::from(third >> 5) + 1, BIT_WIDTHS[usize::from(third & 31)]);
        let (gap_width, patch_count) = ((fourth >> 5) + 1, usize::from(fourth & 31));
        let entry_width = *BIT_WIDTHS.get(usize::from(width_code(patch_width + gap_width))).ok_or(MALFORMED)?;

        // The base is a sign bit and a magnitude.
        let (base, sign) = (self.input.big_endian(base_bytes)?, 1 << (base_bytes * 8 - 1));
        let base = if base & sign == 0 { base as i64 } else { -((base ^ sign) as i64) };
        let start = self.decoded.len();
        unpack(&mut self.input, width, length, &mut self.decoded)?;
        unpack(&mut self.input, entry_width, patch_count, &mut self.decoded)?;
        let (values, patches) = self.decoded[start..].split_at_mut(length);
        let mut index = 0;
        for &mut entry in patches {
            index += (entry as u64 >> patch_width) as usize;
            let high_bits = (entry & !(-1 << patch_width)).checked_shl(width.into()).ok_or(MALFORMED)?;
            *values.get_mut(index).ok_or(MALFORMED)? |= high_bits;
        }
        values.iter_mut().for_each(|value| *value = value.wrapping_add(base));
        self.decoded.truncate(start + length);
        Ok(())
    }

    fn delta(&mut self, header: u8) -> Result<(), Damage> {
        let (width, length) = self.width_and_length(header)?;
        let (first, step) = (self.varint()?, unzigzag(self.input.varint()? as u64));
        if width == BIT_WIDTHS[0] {
            self.progression(first, step, length);
            return Ok(());
        }
        self.progression(first, step, 2);
        let later = length.checked_sub(2).ok_or("a delta run is malformed")?;
        let mut last = first.wrapping_add(step);
        for value in unpack(&mut self.input, width, later, &mut self.decoded)? {
            last = if step < 0 { last.wrapping_sub(*value) } else { last.wrapping_add(*value) };
            *value = last;
        }
        Ok(())
    }
}

/// Appends `count` big-endian values of `width` bits to `out`, and returns them.
fn unpack<'a>(input: &mut Input, width: u8, count: usize, out: &'a mut Vec<i64>) -> Result<&'a mut [i64], Damage> {
    let (start, width) = (out.len(), usize::from(width));
    let packed = input.take((count * width).div_ceil(8))?;
    // No width puts a value across more than eight bytes.
    out.extend((0..count).map(|index| {
        let rest = &packed[index * width / 8..];
        let word = rest.first_chunk().copied().unwrap_or_else(|| std::array::from_fn(|at| *rest.get(at).unwrap_or(&0)));
        (u64::from_be_bytes(word) << (index * width % 8) >> (64 - width)) as i64
    }));
    Ok(&mut out[start..])
}

fn take_front<T>(values: &mut Vec<T>, count: usize) -> Vec<T> {
    let rest = values.split_off(count);
    std::mem::replace(values, rest)
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;
    use crate::Compression;
    use crate::read::input::Framing;
    use crate::write::runs::{put_bytes, put_integers};

    fn input(bytes: &[u8]) -> Input {
        Input::new(bytes.to_vec().into(), Framing { compression: Compression::None, block_size: 7 })
    }

    #[test]
    fn a_patched_run_gets_its_high_bits_back() {
        // Base -5, four values of 4 bits, and 0x12 patched onto the third.
        let run = [0x86, 0x03, 0x07, 0x21, 0x85, 0x01, 0x23, 0b1000_0100, 0b1000_0000];
        assert_eq!(IntegerRuns::new(input(&run), true, true).take(4).unwrap(), [-5, -4, 0x122 - 5, -2]);
    }

    #[test]
    fn integers_of_every_shape_come_back() {
        let mut random = StdRng::seed_from_u64(1);
        let mut values = vec![i64::MIN, i64::MAX, i64::MIN, 0, i64::MAX];
        for _ in 0..600 {
            let (shape, shift) = (random.random_range(0..5), random.random_range(0..64));
            let (mut value, step) = (random.random::<i64>() >> shift, random.random::<i64>() >> shift);
            let longest = 1 << random.random_range(1..10);
            for _ in 0..random.random_range(1..longest) {
                let any = random.random::<i64>() >> shift;
                value = match shape {
                    0 => value,
                    1 => value.wrapping_add(step),
                    2 => value.wrapping_add(any.wrapping_abs()),
                    3 => value.wrapping_sub(any.wrapping_abs()),
                    _ => any,
                };
                values.push(value);
            }
        }
        for (signed, batch) in [(true, 5), (false, 700), (true, 10_000)] {
            let mut encoded = Vec::new();
            values.chunks(batch).for_each(|batch| put_integers(batch, signed, &mut encoded));
            let mut runs = IntegerRuns::new(input(&encoded), signed, true);
            values.chunks(333).for_each(|expected| assert_eq!(runs.take(expected.len()).unwrap(), expected));
            assert!(runs.take(1).is_err());
        }
    }

    #[test]
    fn a_progression_takes_a_few_bytes() {
        let mut encoded = Vec::new();
        put_integers(&Vec::from_iter(1..=512), false, &mut encoded);
        assert_eq!(encoded, [0xC1, 0xFF, 1, 2]);
    }

    #[test]
    fn bytes_come_back() {
        let bytes = [vec![7; 300], (0..=255).collect(), vec![1, 1, 2, 2, 2]].concat();
        let mut encoded = Vec::new();
        put_bytes(&bytes, &mut encoded);
        assert_eq!(ByteRuns::new(input(&encoded)).take(bytes.len()).unwrap(), bytes);
    }
}

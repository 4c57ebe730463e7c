//! `hash` and `murmur_hash`, with Hive's very numbers, since salts and buckets depend on them.

use arrow::array::{Array, AsArray};
use arrow::datatypes::ArrowNativeType;
use skep_model::Result;
use skep_types::HiveType;
use skep_types::datetime::{NANOS_PER_SECOND, split_seconds};
use skep_types::decimal::normalize;

use crate::Bound;
use crate::batch::{bytes_of, integers_of, numbers_of};
use crate::build::span;
use crate::call::{Call, Functions, INT};

pub(crate) const FUNCTIONS: Functions =
    &[("hash", |call| hash(call, Scheme::Java)), ("murmur_hash", |call| hash(call, Scheme::Murmur))];

#[derive(Clone, Copy, PartialEq)]
enum Scheme {
    /// Each value's `hashCode`.
    Java,
    /// Murmur3 over each value's big-endian bytes.
    Murmur,
}

fn hash(call: &Call, scheme: Scheme) -> Result<Bound> {
    let types = call.types();
    call.takes_unchanged(..)?.gives(INT, move |batch| {
        let mut sums = vec![0; batch.rows];
        for (index, ty) in types.iter().enumerate() {
            scheme.add_column(&mut sums, &batch.array(index)?, ty);
        }
        batch.seeing_nulls().fill(|row| Some(sums[row]))
    })
}

#[inline]
fn combine(sum: i32, next: i32) -> i32 {
    sum.wrapping_mul(31).wrapping_add(next)
}

/// Four bytes a step, since each step must wait for the last one's product.
#[inline]
fn combine_bytes(start: i32, bytes: &[u8]) -> i32 {
    let fold = |start, bytes: &[u8]| bytes.iter().fold(start, |sum, &byte| combine(sum, (byte as i8).into()));
    let (words, tail) = bytes.as_chunks::<4>();
    fold(words.iter().fold(start, |sum: i32, word| sum.wrapping_mul(31i32.pow(4)).wrapping_add(fold(0, word))), tail)
}

fn fold_long(value: i64) -> i32 {
    (value ^ (value >> 32)) as i32
}

impl Scheme {
    fn add_column(self, sums: &mut [i32], column: &dyn Array, ty: &HiveType) {
        sums.iter_mut().zip(self.column(column, ty)).for_each(|(sum, next)| *sum = combine(*sum, next));
    }

    /// NULL counts as 0.
    fn column(self, column: &dyn Array, ty: &HiveType) -> Vec<i32> {
        let mut hashes = self.ignoring_nulls(column, ty);
        if let Some(nulls) = column.nulls() {
            hashes.iter_mut().zip(nulls).filter(|(_, is_valid)| !is_valid).for_each(|(hash, _)| *hash = 0);
        }
        hashes
    }

    fn ignoring_nulls(self, column: &dyn Array, ty: &HiveType) -> Vec<i32> {
        fn each<T: ArrowNativeType>(column: &dyn Array, hash: impl Fn(T) -> i32) -> Vec<i32> {
            numbers_of::<T>(column).iter().copied().map(hash).collect()
        }
        let rows = 0..column.len();
        match ty {
            HiveType::Void => vec![0; column.len()],
            HiveType::Boolean | HiveType::TinyInt => integers_of(column).iter().map(|&value| value as i32).collect(),
            HiveType::SmallInt => each(column, |value: i16| self.either(value.into(), &value.to_be_bytes())),
            HiveType::Int | HiveType::Date | HiveType::IntervalYearMonth => each(column, |value| self.int(value)),
            HiveType::BigInt => each(column, |value| self.either(fold_long(value), &value.to_be_bytes())),
            // Murmur gets a float's bits as a number, converted to a float again.
            HiveType::Float => each(column, |x: f32| {
                let bits = if x.is_nan() { f32::NAN } else { x }.to_bits().cast_signed();
                self.either(bits, &(bits as f32).to_be_bytes())
            }),
            HiveType::Double => each(column, |x: f64| {
                let bits = if x.is_nan() { f64::NAN } else { x }.to_bits().cast_signed();
                self.either(fold_long(bits), &(bits as f64).to_be_bytes())
            }),
            HiveType::Decimal { scale, .. } => each(column, |value| {
                let (value, scale) = normalize(value, *scale);
                let sign_bytes = ((value ^ value >> 127).leading_zeros() - 1) as usize / 8;
                self.either(big_decimal_hash(value, scale), &value.to_be_bytes()[sign_bytes..])
            }),

            HiveType::Timestamp if self == Self::Murmur => {
                let mut stored = Vec::new();
                let hash = |&moment| {
                    stored.clear();
                    write_stored_timestamp(moment, &mut stored);
                    murmur3(&stored)
                };
                numbers_of::<i128>(column).iter().map(hash).collect()
            }
            HiveType::Timestamp => each(column, |moment| {
                let (seconds, nanos) = split_seconds(moment);
                fold_long(seconds << 30 | i64::from(nanos))
            }),
            HiveType::IntervalDayTime => each(column, |nanos: i128| {
                let parts = [fold_long((nanos / NANOS_PER_SECOND) as i64), (nanos % NANOS_PER_SECOND) as i32];
                self.int(parts.iter().fold(17, |sum: i32, &part| sum.wrapping_mul(37).wrapping_add(part)))
            }),
            HiveType::String | HiveType::Varchar(_) | HiveType::Char(_) | HiveType::Binary => {
                let (values, start) = (bytes_of(column), i32::from(*ty != HiveType::String));
                let hash = |bytes: &[u8]| match self {
                    Self::Java => combine_bytes(start, bytes),
                    Self::Murmur => murmur3(bytes),
                };
                rows.map(|row| hash(values.value(row))).collect()
            }
            HiveType::Array(element) => {
                let lists = column.as_list::<i32>();
                let items = self.column(lists.values(), element);
                rows.map(|row| items[span(lists.offsets(), row)].iter().copied().fold(0, combine)).collect()
            }
            HiveType::Map(key, value) => {
                let maps = column.as_map();
                let (keys, values) = (self.column(maps.keys(), key), Self::Java.column(maps.values(), value));
                let entries = |row| span(maps.offsets(), row).map(|entry| keys[entry] ^ values[entry]);
                rows.map(|row| entries(row).fold(0, i32::wrapping_add)).collect()
            }
            HiveType::Struct(fields) => {
                let mut sums = vec![0; column.len()];
                for (field, part) in fields.iter().zip(column.as_struct().columns()) {
                    self.add_column(&mut sums, part, &field.ty);
                }
                sums
            }
        }
    }

    #[inline]
    fn either(self, java: i32, bytes: &[u8]) -> i32 {
        if self == Self::Java { java } else { murmur3(bytes) }
    }

    fn int(self, value: i32) -> i32 {
        self.either(value, &value.to_be_bytes())
    }
}

/// Of Java's `BigDecimal` with no trailing fraction zeros: its magnitude's 32-bit words, then its scale.
fn big_decimal_hash(value: i128, scale: u8) -> i32 {
    let words = [96, 64, 32, 0].map(|shift| (value.unsigned_abs() >> shift) as i32);
    combine(words.into_iter().fold(0, combine).wrapping_mul(value.signum() as i32), scale.into())
}

/// As Hive's `TimestampWritableV2`: 31 bits of the seconds under a flag that more follows; the nanoseconds' digits
/// in reverse, inverted if yet more follows; and the seconds' other bits.
fn write_stored_timestamp(moment: i128, out: &mut Vec<u8>) {
    let (seconds, nanos) = split_seconds(moment);
    let reversed = (0..9).fold(0, |sum, place| sum * 10 + i64::from(nanos / 10u32.pow(place) % 10));
    let rest: &[i64] = match (seconds >> 31, reversed) {
        (0, 0) => &[],
        (0, _) => &[reversed],
        (high, _) => &[!reversed, high],
    };
    out.extend((seconds as u32 & u32::MAX >> 1 | u32::from(!rest.is_empty()) << 31).to_be_bytes());
    for &value in rest {
        // Hadoop's VLong: a small value is one byte; otherwise a byte gives the sign and the length.
        if (-112..128).contains(&value) {
            out.push(value as u8);
        } else {
            let magnitude = value ^ value >> 63;
            let bytes = &magnitude.to_be_bytes()[magnitude.leading_zeros() as usize / 8..];
            out.push((if value < 0 { -120 } else { -112 } - bytes.len() as i32) as u8);
            out.extend_from_slice(bytes);
        }
    }
}

/// The 32-bit hash with Hive's seed. Hive takes the last bytes as signed, unlike the original.
fn murmur3(bytes: &[u8]) -> i32 {
    let scramble = |word: u32| word.wrapping_mul(0xCC9E_2D51).rotate_left(15).wrapping_mul(0x1B87_3593);
    let (words, tail) = bytes.as_chunks();
    let mut hash = words.iter().fold(104_729, |hash: u32, &word| {
        (hash ^ scramble(u32::from_le_bytes(word))).rotate_left(13).wrapping_mul(5).wrapping_add(0xE654_6B64)
    });
    hash ^= scramble(tail.iter().enumerate().fold(0, |word, (at, &byte)| word ^ (byte as i8 as u32) << (8 * at)));
    hash ^= bytes.len() as u32;
    hash = (hash ^ hash >> 16).wrapping_mul(0x85EB_CA6B);
    hash = (hash ^ hash >> 13).wrapping_mul(0xC2B2_AE35);
    (hash ^ hash >> 16).cast_signed()
}

//! The statistics by which readers skip files, stripes and row groups.
//!
//! Hive takes a missing minimum to mean that all values are NULL, so a bound is widened and never left out.

use arrow::datatypes::{Decimal128Type, DecimalType};
use skep_types::HiveType;
use skep_types::datetime::NANOS_PER_MILLI;

use crate::proto;

const MAX_STRING_BOUND: usize = 1024;

#[derive(Clone, Default)]
pub struct Statistics {
    /// Not counting NULLs.
    pub values: u64,
    pub has_null: bool,
    integers: Option<(i128, i128)>,
    doubles: Option<(f64, f64)>,
    strings: Option<(Vec<u8>, Vec<u8>)>,
    /// Of integers, of lengths, or of true values. It sticks at the ends of its range.
    sum: i128,
    double_sum: f64,
}

impl Statistics {
    pub fn add_integers<T: Copy + Ord + Into<i128>>(&mut self, values: &[T]) {
        let Some(&first) = values.first() else { return };
        let (min, max) = values.iter().fold((first, first), |(min, max), &value| (min.min(value), max.max(value)));
        widen(&mut self.integers, (min.into(), max.into()));
        self.add_to_sum(
            values.iter().try_fold(0i128, |sum, &value| sum.checked_add(value.into())).unwrap_or(i128::MAX),
        );
    }

    pub fn add_doubles(&mut self, values: impl Iterator<Item = f64>) {
        for value in values {
            widen_doubles(&mut self.doubles, (value, value));
            self.double_sum += value;
        }
    }

    pub fn add_strings<'a>(&mut self, mut values: impl Iterator<Item = &'a [u8]>) {
        let Some(first) = values.next() else { return };
        let (min, max) = values.fold((first, first), |(min, max), value| match value > max {
            true => (min, value),
            false => (min.min(value), max),
        });
        // One byte past the limit shows that the value was longer.
        let cut = |bound: &[u8]| bound[..bound.len().min(MAX_STRING_BOUND + 1)].to_vec();
        widen(&mut self.strings, (cut(min), cut(max)));
    }

    pub fn add_to_sum(&mut self, amount: i128) {
        if self.sum != i128::MAX {
            self.sum = self.sum.checked_add(amount).filter(|_| amount != i128::MAX).unwrap_or(i128::MAX);
        }
    }

    pub fn merge(&mut self, other: Self) {
        self.values += other.values;
        self.has_null |= other.has_null;
        other.integers.into_iter().for_each(|bounds| widen(&mut self.integers, bounds));
        other.doubles.into_iter().for_each(|bounds| widen_doubles(&mut self.doubles, bounds));
        other.strings.into_iter().for_each(|bounds| widen(&mut self.strings, bounds));
        self.add_to_sum(other.sum);
        self.double_sum += other.double_sum;
    }

    pub fn to_proto(&self, ty: &HiveType) -> proto::Statistics {
        let mut stored = proto::Statistics { values: self.values, has_null: self.has_null, ..Default::default() };
        let (min, max) = self.integers.unzip();
        let integers =
            |sum| proto::IntegerStatistics { min: min.map(|min| min as i64), max: max.map(|max| max as i64), sum };
        match ty {
            HiveType::Boolean => stored.booleans = Some(proto::BooleanStatistics { true_count: vec![self.sum as u64] }),
            ty if ty.is_integer() => stored.integers = Some(integers(self.sum.try_into().ok())),
            HiveType::Date => stored.dates = Some(integers(None)),
            HiveType::Float | HiveType::Double => {
                // Java compares these with -0.0 below 0.0 and NaN above all.
                let min = self.doubles.map(|(min, _)| if min == 0.0 { -0.0 } else { min });
                let max = self.doubles.map(|(_, max)| max + 0.0);
                stored.doubles = Some(proto::DoubleStatistics { min, max, sum: Some(self.double_sum) });
            }
            &HiveType::Decimal { scale, .. } => {
                const PRECISION: u8 = Decimal128Type::MAX_PRECISION;
                let text = |value| Decimal128Type::format_decimal(value, PRECISION, scale as i8);
                let sum = Decimal128Type::is_valid_decimal_precision(self.sum, PRECISION).then(|| text(self.sum));
                stored.decimals = Some(proto::DecimalStatistics { min: min.map(text), max: max.map(text), sum });
            }
            HiveType::Timestamp => {
                let min = min.map(|min| min.div_euclid(NANOS_PER_MILLI) as i64);
                let max = max.map(|max| (max + NANOS_PER_MILLI - 1).div_euclid(NANOS_PER_MILLI) as i64);
                stored.timestamps = Some(proto::TimestampStatistics { min, max });
            }
            ty if ty.is_text() => {
                let bounds = self.strings.as_ref().map(|(min, max)| (text_prefix(min).into(), upper_bound(max).into()));
                let (min, max) = bounds.unzip();
                stored.strings = Some(proto::StringStatistics { min, max, total_length: self.sum as i64 });
            }
            HiveType::Binary => stored.binaries = Some(proto::BinaryStatistics { total_length: self.sum as i64 }),
            _ => {}
        }
        stored
    }
}

fn widen<T: Ord>(bounds: &mut Option<(T, T)>, (min, max): (T, T)) {
    *bounds = Some(match bounds.take() {
        Some((old_min, old_max)) => (old_min.min(min), old_max.max(max)),
        None => (min, max),
    });
}

fn widen_doubles(bounds: &mut Option<(f64, f64)>, (min, max): (f64, f64)) {
    let (old_min, old_max) = bounds.unwrap_or((f64::INFINITY, f64::NEG_INFINITY));
    *bounds = Some((old_min.min(min), if old_max.is_nan() || max.is_nan() { f64::NAN } else { old_max.max(max) }));
}

/// As much of `value` as may stand in a bound, which is UTF-8 and short.
fn text_prefix(value: &[u8]) -> &str {
    value[..value.len().min(MAX_STRING_BOUND)].utf8_chunks().next().map_or("", |chunk| chunk.valid())
}

fn upper_bound(value: &[u8]) -> String {
    let mut bound = text_prefix(value).to_owned();
    if bound.len() == value.len() {
        return bound;
    }
    // Below the surrogates, Java's order of characters is that of their bytes.
    while let Some(last) = bound.pop() {
        if let Some(next) = (last..'\u{D7FF}').nth(1) {
            bound.push(next);
            return bound;
        }
    }
    '\u{FFFF}'.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_and_binary_strings_get_wider_bounds() {
        let mut statistics = Statistics::default();
        statistics.add_strings([&b"ab\xFF"[..], &[b'x'; 5000]].into_iter());
        let strings = statistics.to_proto(&HiveType::String).strings.unwrap();
        assert_eq!(strings.min(), b"ab");
        assert_eq!(strings.max(), [&[b'x'; 1023][..], b"y"].concat());
    }

    #[test]
    fn nan_is_the_greatest_double_and_hides_no_minimum() {
        let mut statistics = Statistics::default();
        statistics.add_doubles([f64::NAN, 0.0, 2.0].into_iter());
        let doubles = statistics.to_proto(&HiveType::Double).doubles.unwrap();
        assert!(doubles.min() == 0.0 && doubles.min().is_sign_negative() && doubles.max().is_nan());
    }

    #[test]
    fn a_sum_that_overflows_is_left_out() {
        let mut statistics = Statistics::default();
        statistics.add_integers(&[i64::MAX, 1]);
        let integers = statistics.to_proto(&HiveType::BigInt).integers.unwrap();
        assert_eq!((integers.min, integers.max, integers.sum), (Some(1), Some(i64::MAX), None));
    }
}

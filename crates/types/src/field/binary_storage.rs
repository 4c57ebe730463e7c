//! Cells mapped with `#b`. There is no null sequence here: it could be a number.
//!
//! ```text
//! BOOLEAN            one byte; zero is false
//! integers, floats   big-endian two's complement or IEEE 754
//! BINARY             the bytes
//! DECIMAL            u8 scale, u8 length, the unscaled value as for an integer (two Hadoop VInts, always short)
//! ```

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BinaryArray};
use arrow::buffer::OffsetBuffer;
use arrow::datatypes::{
    ArrowPrimitiveType, Decimal128Type, Float32Type, Float64Type, Int8Type, Int16Type, Int32Type, Int64Type,
};
use skep_model::Result;

use super::decode::{Decoder, Fields, ScalarReader, gather};
use super::encode::write_each;
use crate::{HiveType, decimal};

pub fn takes(ty: &HiveType) -> bool {
    ty.is_numeric() || matches!(ty, HiveType::Boolean | HiveType::Binary)
}

impl<'a> Decoder<'a> {
    /// The type is one that binary storage [`takes`].
    pub fn binary_column(&mut self, ty: &'a HiveType, fields: Fields<'_, 'a>) -> Result<ArrayRef> {
        let reader = ScalarReader { ty, fields, misfits: &mut self.misfits };
        Ok(match *ty {
            HiveType::Boolean => reader.booleans(sized(|[byte]| byte != 0)),
            HiveType::TinyInt => reader.primitives::<Int8Type>(sized(i8::from_be_bytes)),
            HiveType::SmallInt => reader.primitives::<Int16Type>(sized(i16::from_be_bytes)),
            HiveType::Int => reader.primitives::<Int32Type>(sized(i32::from_be_bytes)),
            HiveType::BigInt => reader.primitives::<Int64Type>(sized(i64::from_be_bytes)),
            HiveType::Float => reader.primitives::<Float32Type>(sized(f32::from_be_bytes)),
            HiveType::Double => reader.primitives::<Float64Type>(sized(f64::from_be_bytes)),
            // Hive reads such a cell as text. No scale is as high as a digit or a sign, so both forms can be taken.
            HiveType::Decimal { precision, scale } => reader.primitives::<Decimal128Type>(|bytes| {
                let value = read_decimal(bytes, scale).filter(|&value| decimal::fits(value, precision));
                value.or_else(|| decimal::parse(bytes, precision, scale)).map(Some).ok_or(None)
            }),
            _ => Arc::new(gather(fields, |_| false, |_, field, out| out.extend_from_slice(field))?),
        })
    }
}

/// Any other length is a misfit, for which Hive reads the first bytes if there are enough.
#[inline]
fn sized<T, const N: usize>(read: impl Fn([u8; N]) -> T) -> impl Fn(&[u8]) -> Result<Option<T>, Option<T>> {
    move |bytes| match bytes.try_into() {
        Ok(exact) => Ok(Some(read(exact))),
        Err(_) => Err(bytes.first_chunk().map(|first| read(*first))),
    }
}

fn read_decimal(bytes: &[u8], scale: u8) -> Option<i128> {
    let [stored_scale @ 0..=decimal::MAX_PRECISION, length @ 1..=16, unscaled @ ..] = bytes else { return None };
    let (&first, rest) = unscaled.split_first().filter(|_| unscaled.len() == usize::from(*length))?;
    let value = rest.iter().fold(i128::from(first as i8), |value, &byte| value << 8 | i128::from(byte));
    decimal::rescale(value, (*stored_scale).into(), scale.into())
}

fn write_decimal(value: i128, scale: u8, out: &mut Vec<u8>) {
    let (value, scale) = decimal::normalize(value, scale);
    let length = (128 - (value ^ (value >> 127)).leading_zeros() as usize) / 8 + 1;
    out.extend_from_slice(&[scale, length as u8]);
    out.extend_from_slice(&value.to_be_bytes()[16 - length..]);
}

/// The type is one that binary storage [`takes`].
pub fn encode(ty: &HiveType, array: &dyn Array) -> Result<BinaryArray> {
    Ok(match *ty {
        HiveType::Boolean => {
            let booleans = array.as_boolean();
            write_each(array, |index, out| out.push(booleans.value(index).into()))?
        }
        HiveType::TinyInt => write_sized::<Int8Type, _>(array, i8::to_be_bytes),
        HiveType::SmallInt => write_sized::<Int16Type, _>(array, i16::to_be_bytes),
        HiveType::Int => write_sized::<Int32Type, _>(array, i32::to_be_bytes),
        HiveType::BigInt => write_sized::<Int64Type, _>(array, i64::to_be_bytes),
        // Java writes one NaN, whatever the processor made.
        HiveType::Float => {
            write_sized::<Float32Type, _>(array, |x| if x.is_nan() { f32::NAN } else { x }.to_be_bytes())
        }
        HiveType::Double => {
            write_sized::<Float64Type, _>(array, |x| if x.is_nan() { f64::NAN } else { x }.to_be_bytes())
        }
        HiveType::Decimal { scale, .. } => {
            let values = array.as_primitive::<Decimal128Type>();
            write_each(array, |index, out| write_decimal(values.value(index), scale, out))?
        }
        _ => array.as_binary().clone(),
    })
}

fn write_sized<T: ArrowPrimitiveType, const N: usize>(
    array: &dyn Array,
    write: impl Fn(T::Native) -> [u8; N],
) -> BinaryArray {
    let values: Vec<_> = array.as_primitive::<T>().values().iter().map(|&value| write(value)).collect();
    let offsets = OffsetBuffer::from_repeated_length(N, array.len());
    BinaryArray::new(offsets, values.into_flattened().into(), array.nulls().cloned())
}

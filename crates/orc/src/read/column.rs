//! Decodes one column of a stripe, with the columns inside it, into arrays.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, BinaryArray, BooleanArray, Decimal128Array, Float32Array, Float64Array, Int8Array, Int64Array,
    ListArray, MapArray, PrimitiveArray, StructArray, UInt32Array, new_null_array,
};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::compute::{TakeOptions, take};
use arrow::datatypes::{ArrowPrimitiveType, DataType, Date32Type, Field, Fields, Int16Type, Int32Type};
use bytes::Bytes;
use chrono_tz::Tz;
use skep_types::{HiveType, decimal};

use super::input::{Framing, Input};
use super::runs::{BitRuns, ByteRuns, IntegerRuns};
use crate::proto::{self, EncodingKind, StreamKind};
use crate::varint::unzigzag_wide;
use crate::{Damage, schema, timestamp};

const OUT_OF_RANGE: Damage = "a number is too large for its type";

/// The streams of the columns that are wanted from a stripe.
pub struct StripeStreams {
    pub streams: HashMap<(u32, StreamKind), Bytes>,
    pub encodings: Vec<proto::Encoding>,
    pub framing: Framing,
    pub zone: Tz,
}

pub struct ColumnReader {
    ty: HiveType,
    present: Option<BitRuns>,
    values: Values,
    children: Vec<ColumnReader>,
}

enum Values {
    Bits(BitRuns),
    Bytes(ByteRuns),
    Integers(IntegerRuns),
    Floats(Input),
    Decimals { digits: Input, scales: IntegerRuns, scale: u8 },
    Timestamps { seconds: IntegerRuns, nanos: IntegerRuns, decoder: timestamp::Decoder },
    Strings { text: Input, lengths: IntegerRuns },
    Dictionary { entries: BinaryArray, keys: IntegerRuns },
    Lengths(IntegerRuns),
    Struct,
}

impl ColumnReader {
    /// `next_id` is this column's id, and is moved past those of the columns inside it.
    pub fn new(ty: &HiveType, next_id: &mut u32, stripe: &StripeStreams) -> Result<Self, Damage> {
        use StreamKind::*;
        let id = *next_id;
        *next_id += 1;
        let encoding = stripe.encodings.get(id as usize).ok_or("it has no encoding")?;
        let kind = EncodingKind::try_from(encoding.kind).map_err(|_| "its encoding is unknown")?;
        let is_version_2 = matches!(kind, EncodingKind::DirectV2 | EncodingKind::DictionaryV2);
        // A stream with no values may be left out.
        let input = |kind| Input::new(stripe.streams.get(&(id, kind)).cloned().unwrap_or_default(), stripe.framing);
        let signed = |kind| IntegerRuns::new(input(kind), true, is_version_2);
        let unsigned = |kind| IntegerRuns::new(input(kind), false, is_version_2);

        let values = match ty {
            _ if matches!(kind, EncodingKind::Dictionary | EncodingKind::DictionaryV2) => {
                let size = Some(encoding.dictionary_size()).filter(|_| ty.is_text() || *ty == HiveType::Binary);
                let size = size.ok_or("its type cannot have a dictionary")? as usize;
                let entries = strings(&mut input(DictionaryData), &mut unsigned(Length), size)?;
                Values::Dictionary { entries, keys: unsigned(Data) }
            }
            HiveType::Boolean => Values::Bits(BitRuns::new(input(Data))),
            HiveType::TinyInt => Values::Bytes(ByteRuns::new(input(Data))),
            HiveType::SmallInt | HiveType::Int | HiveType::BigInt | HiveType::Date => Values::Integers(signed(Data)),
            HiveType::Float | HiveType::Double => Values::Floats(input(Data)),
            &HiveType::Decimal { scale, .. } => {
                Values::Decimals { digits: input(Data), scales: signed(Secondary), scale }
            }
            HiveType::Timestamp => {
                let decoder = timestamp::Decoder::new(stripe.zone);
                Values::Timestamps { seconds: signed(Data), nanos: unsigned(Secondary), decoder }
            }
            HiveType::Array(_) | HiveType::Map(..) => Values::Lengths(unsigned(Length)),
            HiveType::Struct(_) => Values::Struct,
            _ => Values::Strings { text: input(Data), lengths: unsigned(Length) },
        };
        let has_nulls = stripe.streams.get(&(id, Present)).is_some_and(|bits| !bits.is_empty());
        let children = schema::children(ty).into_iter().map(|child| Self::new(child, next_id, stripe));
        Ok(Self {
            ty: ty.clone(),
            present: has_nulls.then(|| BitRuns::new(input(Present))),
            values,
            children: children.collect::<Result<_, _>>()?,
        })
    }

    pub fn read(&mut self, count: usize) -> Result<ArrayRef, Damage> {
        let present = self.present.as_mut().map(|present| present.take(count)).transpose()?;
        let Some(nulls) = present.map(NullBuffer::new).filter(|nulls| nulls.null_count() > 0) else {
            return self.read_values(count);
        };
        let values = self.read_values(count - nulls.null_count())?;
        if values.is_empty() {
            return Ok(new_null_array(values.data_type(), count));
        }
        let mut places = vec![0; count];
        nulls.valid_indices().zip(0..).for_each(|(row, place)| places[row] = place);
        take(&values, &UInt32Array::new(places.into(), Some(nulls)), None)
            .map_err(|_| "its NULLs do not fit its values")
    }

    /// The next values that are not NULL.
    fn read_values(&mut self, count: usize) -> Result<ArrayRef, Damage> {
        Ok(match &mut self.values {
            Values::Bits(bits) => Arc::new(BooleanArray::new(bits.take(count)?, None)),
            Values::Bytes(bytes) => Arc::new(Int8Array::from_iter_values(bytes.take(count)?.iter().map(|&b| b as i8))),
            Values::Integers(integers) => match self.ty {
                HiveType::SmallInt => narrow::<Int16Type>(integers.take(count)?)?,
                HiveType::Int => narrow::<Int32Type>(integers.take(count)?)?,
                HiveType::Date => narrow::<Date32Type>(integers.take(count)?)?,
                _ => Arc::new(Int64Array::from(integers.take(count)?)),
            },
            Values::Floats(input) if self.ty == HiveType::Float => {
                let values = input.take(count * size_of::<f32>())?.as_chunks().0;
                Arc::new(Float32Array::from_iter_values(values.iter().copied().map(f32::from_le_bytes)))
            }
            Values::Floats(input) => {
                let values = input.take(count * size_of::<f64>())?.as_chunks().0;
                Arc::new(Float64Array::from_iter_values(values.iter().copied().map(f64::from_le_bytes)))
            }
            Values::Decimals { digits, scales, scale } => {
                let value = |own_scale| rescale(unzigzag_wide(digits.varint()?), own_scale, *scale).ok_or(OUT_OF_RANGE);
                decimals(scales.take(count)?.into_iter().map(value), &self.ty)?
            }
            Values::Timestamps { seconds, nanos, decoder } => {
                let parts = seconds.take(count)?.into_iter().zip(nanos.take(count)?);
                decimals(parts.map(|(seconds, nanos)| decoder.decode(seconds, nanos)), &self.ty)?
            }
            Values::Strings { text, lengths } => Arc::new(strings(text, lengths, count)?),
            Values::Dictionary { entries, keys } => {
                take(entries, &Int64Array::from(keys.take(count)?), Some(TakeOptions { check_bounds: true }))
                    .map_err(|_| "a key is not in the dictionary")?
            }
            Values::Lengths(lengths) => {
                let offsets = offsets(lengths, count)?;
                let inner = self.read_children(offsets[count] as usize)?;
                let item = |name, array: &ArrayRef| Arc::new(Field::new(name, array.data_type().clone(), true));
                if let [elements] = &inner[..] {
                    return Ok(Arc::new(ListArray::new(item("item", elements), offsets, elements.clone(), None)));
                }
                let key = Field::new("key", inner[0].data_type().clone(), false);
                let fields = Fields::from([Arc::new(key), item("value", &inner[1])]);
                let entries = StructArray::try_new(fields.clone(), inner, None).map_err(|_| "a map has a NULL key")?;
                let field = Arc::new(Field::new("entries", DataType::Struct(fields), false));
                Arc::new(MapArray::new(field, offsets, entries, None, false))
            }
            Values::Struct => {
                let inner = self.read_children(count)?;
                let names = if let HiveType::Struct(fields) = &self.ty { &fields[..] } else { &[] };
                let fields =
                    names.iter().zip(&inner).map(|(f, array)| Field::new(&f.name, array.data_type().clone(), true));
                let fields = fields.collect();
                Arc::new(StructArray::try_new_with_length(fields, inner, None, count).map_err(|_| "its fields differ")?)
            }
        })
    }

    fn read_children(&mut self, count: usize) -> Result<Vec<ArrayRef>, Damage> {
        self.children.iter_mut().map(|child| child.read(count)).collect()
    }
}

fn narrow<T: ArrowPrimitiveType<Native: TryFrom<i64>>>(values: Vec<i64>) -> Result<ArrayRef, Damage> {
    let narrowed: PrimitiveArray<T> = Int64Array::from(values).try_unary(|v| v.try_into().map_err(|_| OUT_OF_RANGE))?;
    Ok(Arc::new(narrowed))
}

fn decimals(values: impl Iterator<Item = Result<i128, Damage>>, ty: &HiveType) -> Result<ArrayRef, Damage> {
    Ok(Arc::new(Decimal128Array::from(values.collect::<Result<Vec<_>, _>>()?).with_data_type(ty.to_arrow())))
}

/// Each decimal is stored with a scale of its own.
fn rescale(digits: i128, from: i64, to: u8) -> Option<i128> {
    decimal::rescale(digits, i8::try_from(from).ok()?.into(), to.into())
}

fn offsets(lengths: &mut IntegerRuns, count: usize) -> Result<OffsetBuffer<i32>, Damage> {
    let lengths = lengths.take(count)?;
    let total = lengths.iter().try_fold(0i32, |total, &length| total.checked_add_unsigned(length.try_into().ok()?));
    total.ok_or("its lengths add up to more than 2 GiB")?;
    Ok(OffsetBuffer::from_lengths(lengths.into_iter().map(|length| length as usize)))
}

fn strings(text: &mut Input, lengths: &mut IntegerRuns, count: usize) -> Result<BinaryArray, Damage> {
    let offsets = offsets(lengths, count)?;
    let bytes = text.take(offsets[count] as usize)?;
    Ok(BinaryArray::new(offsets, bytes.into(), None))
}

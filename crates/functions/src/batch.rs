//! What a kernel works with: typed readers of its arguments, and loops that collect its answers.
//!
//! The loops skip each row that has a NULL argument, and give NULL for it, unless told [`Batch::seeing_nulls`].

use std::ops::Range;

use arrow::array::{
    Array, ArrayData, ArrayRef, AsArray, BinaryArray, BooleanArray, BooleanBufferBuilder, StringArray, make_array,
};
use arrow::buffer::{Buffer, NullBuffer, ScalarBuffer};
use arrow::datatypes::{ArrowNativeType, DataType};
use skep_model::{Error, Result};
use skep_types::{HiveType, string};

use crate::Value;
use crate::build::{ByteColumn, Offsets, list_array, span};

#[derive(Clone)]
pub(crate) struct Batch<'a> {
    pub values: &'a [Value],
    pub rows: usize,
    pub result: &'a HiveType,
    /// The rows to skip.
    pub nulls: Option<NullBuffer>,
}

impl<'a> Batch<'a> {
    pub fn new(values: &'a [Value], rows: usize, result: &'a HiveType) -> Self {
        Self { values, rows, result, nulls: None }.skipping_nulls_of(values.len())
    }

    /// Skips a row only for a NULL among the first `count` arguments.
    pub fn skipping_nulls_of(self, count: usize) -> Self {
        let nulls =
            self.values[..count].iter().fold(None, |nulls, value| match (value, value.inner().logical_nulls()) {
                (Value::Scalar(_), Some(one)) if one.is_null(0) => Some(NullBuffer::new_null(self.rows)),
                (Value::Array(_), Some(own)) if own.null_count() > 0 => NullBuffer::union(nulls.as_ref(), Some(&own)),
                _ => nulls,
            });
        Self { nulls, ..self }
    }

    pub fn seeing_nulls(self) -> Self {
        Self { nulls: None, ..self }
    }

    /// An argument with one element for each row.
    pub fn array(&self, index: usize) -> Result<ArrayRef> {
        self.values[index].expand(self.rows)
    }

    pub fn texts(&self, index: usize) -> Texts<'a> {
        let array = self.values[index].inner().as_string();
        Texts { array, offsets: array.value_offsets(), data: array.value_data(), mask: self.values[index].mask() }
    }

    /// A BINARY, or the bytes that text stands for.
    pub fn bytes(&self, index: usize) -> Bytes {
        Bytes { array: bytes_of(self.values[index].inner()), mask: self.values[index].mask() }
    }

    pub fn numbers<T: ArrowNativeType>(&self, index: usize) -> Numbers<T> {
        Numbers { values: numbers_of(self.values[index].inner()), mask: self.values[index].mask() }
    }

    /// An argument that may have been left out.
    pub fn numbers_or<T: ArrowNativeType>(&self, index: usize, default: T) -> Numbers<T> {
        if index < self.values.len() { self.numbers(index) } else { Numbers { values: vec![default].into(), mask: 0 } }
    }

    /// An integer of any width, or a BOOLEAN.
    pub fn integers(&self, index: usize) -> Numbers<i64> {
        Numbers { values: integers_of(self.values[index].inner()), mask: self.values[index].mask() }
    }

    #[inline]
    pub fn skips(&self, row: usize) -> bool {
        self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row))
    }

    /// Collects numbers of the result's native type.
    pub fn fill<T: ArrowNativeType>(&self, mut answer: impl FnMut(usize) -> Option<T>) -> Result<ArrayRef> {
        self.try_fill(|row| Ok(answer(row)))
    }

    pub fn try_fill<T: ArrowNativeType>(&self, answer: impl FnMut(usize) -> Result<Option<T>>) -> Result<ArrayRef> {
        let (values, nulls) = self.collect(answer)?;
        self.number_array(Buffer::from_vec(values), nulls)
    }

    /// Collects integers and wraps them to the result's width, as Java's casts do.
    pub fn fill_integers(&self, mut answer: impl FnMut(usize) -> Option<i64>) -> Result<ArrayRef> {
        let (values, nulls) = self.collect(|row| Ok(answer(row)))?;
        self.number_array(narrow(values, self.result), nulls)
    }

    /// Collects a FLOAT or a DOUBLE.
    pub fn fill_floats(&self, mut answer: impl FnMut(usize) -> Option<f64>) -> Result<ArrayRef> {
        match self.result {
            HiveType::Float => self.fill(|row| Some(answer(row)? as f32)),
            _ => self.fill(answer),
        }
    }

    pub fn test(&self, mut answer: impl FnMut(usize) -> Option<bool>) -> Result<ArrayRef> {
        self.try_test(|row| Ok(answer(row)))
    }

    pub fn try_test(&self, answer: impl FnMut(usize) -> Result<Option<bool>>) -> Result<ArrayRef> {
        let (values, nulls) = self.collect(answer)?;
        Ok(std::sync::Arc::new(BooleanArray::new(values.into(), nulls)))
    }

    /// Collects the text or bytes that `write` appends.
    pub fn write(&self, mut write: impl FnMut(usize, &mut Vec<u8>)) -> Result<ArrayRef> {
        self.try_write(|row, out| {
            write(row, out);
            Ok(Some(()))
        })
    }

    /// `None` gives NULL, and drops what was appended.
    pub fn write_some(&self, mut write: impl FnMut(usize, &mut Vec<u8>) -> Option<()>) -> Result<ArrayRef> {
        self.try_write(|row, out| Ok(write(row, out)))
    }

    /// Collects copies of the text that `answer` returns.
    pub fn copy<'t>(&self, mut answer: impl FnMut(usize) -> Option<&'t str>) -> Result<ArrayRef> {
        self.write_some(|row, out| answer(row).map(|text| out.extend_from_slice(text.as_bytes())))
    }

    pub fn try_write(&self, mut write: impl FnMut(usize, &mut Vec<u8>) -> Result<Option<()>>) -> Result<ArrayRef> {
        let mut column = ByteColumn::new(self.rows, self.expected_bytes());
        for row in 0..self.rows {
            let is_valid = !self.skips(row) && write(row, &mut column.data)?.is_some();
            column.end(is_valid)?;
        }
        column.finish(self.result)
    }

    /// Collects an `ARRAY<STRING>` of the items that `write` pushes.
    pub fn write_lists(&self, mut write: impl FnMut(usize, &mut ByteColumn) -> Result<()>) -> Result<ArrayRef> {
        let (mut items, mut offsets) = (ByteColumn::new(self.rows, self.expected_bytes()), Offsets::new(self.rows));
        for row in 0..self.rows {
            if !self.skips(row) {
                write(row, &mut items)?;
            }
            offsets.end(items.len())?;
        }
        list_array(offsets.finish(), items.finish(&HiveType::String)?, self.nulls.clone())
    }

    /// Room for an answer about as long as its arguments. Pages that stay untouched cost nothing.
    fn expected_bytes(&self) -> usize {
        let arrays = self.values.iter().filter_map(|value| value.inner().as_string_opt());
        self.rows * 16 + arrays.map(|array| string::used_bytes(array).len()).sum::<usize>()
    }

    #[inline]
    fn collect<T: Default + Clone>(
        &self,
        mut answer: impl FnMut(usize) -> Result<Option<T>>,
    ) -> Result<(Vec<T>, Option<NullBuffer>)> {
        let mut values = vec![T::default(); self.rows];
        let mut valid = BooleanBufferBuilder::new(self.rows);
        valid.append_n(self.rows, true);
        for (row, slot) in values.iter_mut().enumerate() {
            match if self.skips(row) { None } else { answer(row)? } {
                Some(value) => *slot = value,
                None => valid.set_bit(row, false),
            }
        }
        Ok((values, Some(NullBuffer::new(valid.finish())).filter(|nulls| nulls.null_count() > 0)))
    }

    fn number_array(&self, values: Buffer, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
        let data = ArrayData::builder(self.result.to_arrow()).len(self.rows).add_buffer(values).nulls(nulls);
        data.build().map(make_array).map_err(Error::internal)
    }
}

fn narrow(values: Vec<i64>, to: &HiveType) -> Buffer {
    match to {
        HiveType::TinyInt => values.iter().map(|&value| value as i8).collect::<Vec<_>>().into(),
        HiveType::SmallInt => values.iter().map(|&value| value as i16).collect::<Vec<_>>().into(),
        HiveType::BigInt => values.into(),
        _ => values.iter().map(|&value| value as i32).collect::<Vec<_>>().into(),
    }
}

/// The native values of a primitive array.
pub(crate) fn numbers_of<T: ArrowNativeType>(array: &dyn Array) -> ScalarBuffer<T> {
    let data = array.to_data();
    ScalarBuffer::new(data.buffers()[0].clone(), data.offset(), data.len())
}

pub(crate) fn integers_of(array: &dyn Array) -> ScalarBuffer<i64> {
    fn widen<T: ArrowNativeType + Into<i64>>(array: &dyn Array) -> ScalarBuffer<i64> {
        numbers_of::<T>(array).iter().map(|&value| value.into()).collect()
    }
    match array.data_type() {
        DataType::Boolean => array.as_boolean().values().iter().map(i64::from).collect(),
        DataType::Int8 => widen::<i8>(array),
        DataType::Int16 => widen::<i16>(array),
        DataType::Int64 => numbers_of(array),
        _ => widen::<i32>(array),
    }
}

pub(crate) fn bytes_of(array: &dyn Array) -> BinaryArray {
    array.as_string_opt().map_or_else(|| array.as_binary().clone(), string::array_to_bytes)
}

#[derive(Clone, Copy)]
pub(crate) struct Texts<'a> {
    array: &'a StringArray,
    offsets: &'a [i32],
    data: &'a [u8],
    mask: usize,
}

impl<'a> Texts<'a> {
    #[inline(always)]
    pub fn at(&self, row: usize) -> &'a str {
        self.array.value(row & self.mask)
    }

    #[inline]
    pub fn get(&self, row: usize) -> Option<&'a str> {
        self.array.is_valid(row & self.mask).then(|| self.at(row))
    }

    #[inline(always)]
    pub fn append(&self, row: usize, out: &mut Vec<u8>) {
        self.append_bytes(span(self.offsets, row & self.mask), out);
    }

    /// Appends a range of the row's bytes.
    #[inline(always)]
    pub fn append_part(&self, row: usize, part: Range<usize>, out: &mut Vec<u8>) {
        let start = self.offsets[row & self.mask] as usize;
        self.append_bytes(start + part.start..start + part.end, out);
    }

    /// Copying a fixed size and giving back the excess saves a call and its mispredicted branches.
    #[inline(always)]
    fn append_bytes(&self, range: Range<usize>, out: &mut Vec<u8>) {
        let (rest, end) = (&self.data[range.start..], out.len() + range.len());
        match (rest.first_chunk::<48>(), rest) {
            (Some(chunk), _) if range.len() <= chunk.len() => {
                out.extend_from_slice(chunk);
                out.truncate(end);
            }
            (_, [byte, ..]) if range.len() == 1 => out.push(*byte),
            _ => out.extend_from_slice(&rest[..range.len()]),
        }
    }

    /// Whether every character is one byte.
    pub fn is_ascii(&self) -> bool {
        string::used_bytes(self.array).is_ascii()
    }
}

pub(crate) struct Bytes {
    array: BinaryArray,
    mask: usize,
}

impl Bytes {
    #[inline]
    pub fn at(&self, row: usize) -> &[u8] {
        self.array.value(row & self.mask)
    }
}

pub(crate) struct Numbers<T: ArrowNativeType> {
    values: ScalarBuffer<T>,
    mask: usize,
}

impl<T: ArrowNativeType> Numbers<T> {
    #[inline]
    pub fn at(&self, row: usize) -> T {
        self.values[row & self.mask]
    }
}

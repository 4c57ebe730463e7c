//! Builds arrays of exactly the Arrow types that [`HiveType::to_arrow`] names.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, BinaryArray, ListArray, NullBufferBuilder, StringArray, StructArray, UInt32Array};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::datatypes::Field as ArrowField;
use arrow::row::{RowConverter, SortField};
use skep_model::{Error, Result};
use skep_types::{Field, HiveType, build_map};

/// The most bytes or elements that a function makes for one batch.
const MAX_OUTPUT: usize = 1 << 30;

/// Ask before appending an amount that the data chooses.
#[inline]
pub(crate) fn check_size(size: usize) -> Result<()> {
    if size > MAX_OUTPUT { Err(too_large()) } else { Ok(()) }
}

#[cold]
fn too_large() -> Error {
    Error::Limit("a function's answers for one batch of rows are above 1 GiB".into())
}

/// Where each value of a variable length ends.
pub(crate) struct Offsets(Vec<i32>);

impl Offsets {
    pub fn new(rows: usize) -> Self {
        let mut offsets = Vec::with_capacity(rows + 1);
        offsets.push(0);
        Self(offsets)
    }

    /// For rows of `width` elements each.
    pub fn even(rows: usize, width: usize) -> Result<OffsetBuffer<i32>> {
        check_size(rows.saturating_mul(width))?;
        Ok(OffsetBuffer::from_repeated_length(width, rows))
    }

    #[inline(always)]
    pub fn end(&mut self, at: usize) -> Result<()> {
        check_size(at).map(|()| self.0.push(at as i32))
    }

    pub fn finish(self) -> OffsetBuffer<i32> {
        OffsetBuffer::new(self.0.into())
    }
}

/// The elements of one list or map.
#[inline]
pub(crate) fn span(offsets: &[i32], index: usize) -> Range<usize> {
    offsets[index] as usize..offsets[index + 1] as usize
}

/// Text or bytes: append a value to `data`, then [`end`](Self::end) it.
pub(crate) struct ByteColumn {
    pub data: Vec<u8>,
    offsets: Offsets,
    nulls: NullBufferBuilder,
}

impl ByteColumn {
    pub fn new(rows: usize, bytes: usize) -> Self {
        Self { data: Vec::with_capacity(bytes), offsets: Offsets::new(rows), nulls: NullBufferBuilder::new(rows) }
    }

    pub fn len(&self) -> usize {
        self.offsets.0.len() - 1
    }

    #[inline(always)]
    pub fn end(&mut self, is_valid: bool) -> Result<()> {
        if !is_valid {
            self.mark_null();
        }
        self.offsets.end(self.data.len())
    }

    fn mark_null(&mut self) {
        self.data.truncate(self.offsets.0[self.len()] as usize);
        self.catch_up();
        self.nulls.append_null();
    }

    /// Valid values are recorded late and in runs, which keeps that work out of the loop.
    fn catch_up(&mut self) {
        self.nulls.append_n_non_nulls(self.len() - self.nulls.len());
    }

    #[inline(always)]
    pub fn push(&mut self, text: Option<&str>) -> Result<()> {
        self.data.extend_from_slice(text.unwrap_or_default().as_bytes());
        self.end(text.is_some())
    }

    pub fn finish(mut self, ty: &HiveType) -> Result<ArrayRef> {
        self.catch_up();
        // Operators that hold batches are charged for capacity.
        if self.data.len() < self.data.capacity() / 2 {
            self.data.shrink_to_fit();
        }
        let (offsets, data, nulls) = (self.offsets.finish(), self.data.into(), self.nulls.finish());
        Ok(match ty {
            HiveType::Binary => Arc::new(BinaryArray::try_new(offsets, data, nulls).map_err(Error::internal)?),
            _ => Arc::new(StringArray::try_new(offsets, data, nulls).map_err(Error::internal)?),
        })
    }
}

pub(crate) fn take(values: &dyn Array, indices: &dyn Array) -> Result<ArrayRef> {
    arrow::compute::take(values, indices, None).map_err(Error::internal)
}

pub(crate) fn list_array(offsets: OffsetBuffer<i32>, items: ArrayRef, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
    let field = Arc::new(ArrowField::new_list_field(items.data_type().clone(), true));
    Ok(Arc::new(ListArray::try_new(field, offsets, items, nulls).map_err(Error::internal)?))
}

pub(crate) fn struct_array(fields: &[Field], columns: Vec<ArrayRef>, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
    let fields = fields.iter().map(Field::to_arrow).collect();
    Ok(Arc::new(StructArray::try_new(fields, columns, nulls).map_err(Error::internal)?))
}

/// As in Java's `LinkedHashMap`, a repeated key keeps its first place and its last value.
/// Arrow cannot hold a NULL key, so such an entry is left out.
pub(crate) fn map_array(
    ty: &HiveType,
    offsets: &[i32],
    keys: &ArrayRef,
    values: &ArrayRef,
    nulls: Option<NullBuffer>,
) -> Result<ArrayRef> {
    let converter = RowConverter::new(vec![SortField::new(keys.data_type().clone())]).map_err(Error::internal)?;
    let comparable = converter.convert_columns(std::slice::from_ref(keys)).map_err(Error::internal)?;
    let missing = keys.logical_nulls();
    let (mut key_places, mut value_places) = (Vec::with_capacity(keys.len()), Vec::with_capacity(keys.len()));
    let (mut kept, mut seen) = (Offsets::new(offsets.len()), HashMap::new());
    for row in 0..offsets.len() - 1 {
        seen.clear();
        for entry in span(offsets, row).filter(|&entry| missing.as_ref().is_none_or(|nulls| nulls.is_valid(entry))) {
            match seen.entry(comparable.row(entry)) {
                Entry::Occupied(first) => value_places[*first.get()] = entry as u32,
                Entry::Vacant(first) => {
                    first.insert(key_places.len());
                    key_places.push(entry as u32);
                    value_places.push(entry as u32);
                }
            }
        }
        kept.end(key_places.len())?;
    }
    let columns = [take(keys, &UInt32Array::from(key_places))?, take(values, &UInt32Array::from(value_places))?];
    build_map(ty, kept.finish(), columns, nulls, false)
}

/// A struct's column, NULL wherever the struct is.
pub(crate) fn struct_column(parent: &StructArray, index: usize) -> Result<ArrayRef> {
    let column = parent.column(index);
    let Some(nulls) = parent.nulls().filter(|_| !column.data_type().is_null()) else { return Ok(column.clone()) };
    let is_null = arrow::array::BooleanArray::new(!nulls.inner(), None);
    arrow::compute::nullif(column, &is_null).map_err(Error::internal)
}

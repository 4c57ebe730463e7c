//! Builds MAP arrays whose keys are neither NULL nor repeated.

use std::collections::HashSet;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BinaryArray, BooleanArray, MapArray, StructArray};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::compute::filter;
use arrow::datatypes::DataType;
use arrow::row::{RowConverter, SortField};
use skep_model::{Error, Result};

use crate::HiveType;

/// Up to this many entries, comparing all pairs beats hashing.
const SMALL_MAP: usize = 16;

/// Drops entries with a NULL key and, if keys `may_repeat` within a map, all but the first of each.
pub fn build_map(
    ty: &HiveType,
    mut offsets: OffsetBuffer<i32>,
    mut columns: [ArrayRef; 2],
    nulls: Option<NullBuffer>,
    may_repeat: bool,
) -> Result<ArrayRef> {
    let DataType::Map(entry, _) = ty.to_arrow() else { return Err(Error::internal(format_args!("{ty} is no map"))) };
    let DataType::Struct(members) = entry.data_type() else { unreachable!("a map's entries are structs") };
    let keys = &columns[0];
    if may_repeat || keys.logical_null_count() > 0 {
        let mut kept = keys.logical_nulls().map_or_else(|| vec![true; keys.len()], |valid| valid.iter().collect());
        if may_repeat {
            drop_repeats(&comparable(keys)?, &offsets, &mut kept);
        }
        if kept.contains(&false) {
            let count = |ends: &[i32]| kept[ends[0] as usize..ends[1] as usize].iter().filter(|&&kept| kept).count();
            offsets = OffsetBuffer::from_lengths(offsets.windows(2).map(count));
            let kept = BooleanArray::from(kept);
            for column in &mut columns {
                *column = filter(column, &kept).map_err(Error::internal)?;
            }
        }
    }
    let entries = StructArray::try_new(members.clone(), columns.into(), None).map_err(Error::internal)?;
    Ok(Arc::new(MapArray::try_new(entry, offsets, entries, nulls, false).map_err(Error::internal)?))
}

/// Bytes that are equal where the keys are.
fn comparable(keys: &ArrayRef) -> Result<BinaryArray> {
    if let Some(strings) = keys.as_string_opt::<i32>() {
        return Ok(strings.clone().into());
    }
    let converter = RowConverter::new(vec![SortField::new(keys.data_type().clone())]).map_err(Error::internal)?;
    converter
        .convert_columns(std::slice::from_ref(keys))
        .and_then(|rows| rows.try_into_binary())
        .map_err(Error::internal)
}

fn drop_repeats(keys: &BinaryArray, offsets: &[i32], kept: &mut [bool]) {
    let mut seen = HashSet::new();
    for ends in offsets.windows(2) {
        let entries = ends[0] as usize..ends[1] as usize;
        if entries.len() <= SMALL_MAP {
            for index in entries.clone() {
                let repeats = (entries.start..index).any(|other| kept[other] && keys.value(other) == keys.value(index));
                kept[index] &= !repeats;
            }
        } else {
            seen.clear();
            // Clearing takes time by capacity, so one huge map must not tax all that follow.
            seen.shrink_to(entries.len() * 4);
            entries.for_each(|index| kept[index] = kept[index] && seen.insert(keys.value(index)));
        }
    }
}

//! Converts arrays, maps and structs part by part.

use arrow::array::{Array, ArrayRef, AsArray, UInt32Array};
use arrow::buffer::OffsetBuffer;
use skep_model::Result;
use skep_types::HiveType;

use super::ConvertScalar;
use crate::batch::Batch;
use crate::build::{Offsets, list_array, map_array, span, struct_array, struct_column, take};
use crate::{Bound, Value};

pub(super) fn convert(from: &HiveType, to: &HiveType, scalar: ConvertScalar) -> Option<Bound> {
    let (types, result) = (vec![from.clone()], to.clone());
    Some(match (from, to) {
        _ if from == to => Bound::new(types, result, |batch| batch.array(0)),
        (HiveType::Void, _) => Bound::always_null(types, result),
        (HiveType::Array(from), HiveType::Array(to)) => {
            let items = convert(from, to, scalar)?;
            Bound::new(types, result, move |batch| {
                let lists = batch.values[0].inner().as_list::<i32>();
                let (offsets, used) = used_elements(&batch, lists.offsets())?;
                list_array(offsets, apply(&items, take(lists.values(), &used)?)?, batch.nulls)
            })
        }
        (HiveType::Map(from_key, from), HiveType::Map(to_key, to)) => {
            let (keys, values) = (convert(from_key, to_key, scalar)?, convert(from, to, scalar)?);
            Bound::new(types, result, move |batch| {
                let maps = batch.values[0].inner().as_map();
                let (offsets, used) = used_elements(&batch, maps.offsets())?;
                let keys = apply(&keys, take(maps.keys(), &used)?)?;
                map_array(batch.result, &offsets, &keys, &apply(&values, take(maps.values(), &used)?)?, batch.nulls)
            })
        }
        (HiveType::Struct(from), HiveType::Struct(to)) if from.len() == to.len() => {
            let parts = from.iter().zip(to).map(|(from, to)| convert(&from.ty, &to.ty, scalar));
            let (parts, fields) = (parts.collect::<Option<Vec<_>>>()?, to.clone());
            Bound::new(types, result, move |batch| {
                let structs = batch.values[0].inner().as_struct();
                let columns = parts.iter().enumerate().map(|(index, part)| apply(part, struct_column(structs, index)?));
                struct_array(&fields, columns.collect::<Result<_>>()?, batch.nulls)
            })
        }
        _ if from.is_primitive() && to.is_primitive() => scalar(from, to)?,
        _ => return None,
    })
}

fn apply(part: &Bound, values: ArrayRef) -> Result<ArrayRef> {
    let rows = values.len();
    part.evaluate(&[Value::Array(values)], rows)
}

/// A slice, or a NULL row, may keep elements that belong to no value. Those must not count as bad ones.
fn used_elements(batch: &Batch, offsets: &[i32]) -> Result<(OffsetBuffer<i32>, UInt32Array)> {
    let (mut used, mut ends) = (Vec::new(), Offsets::new(batch.rows));
    for row in 0..batch.rows {
        if !batch.skips(row) {
            used.extend(span(offsets, row).map(|element| element as u32));
        }
        ends.end(used.len())?;
    }
    Ok((ends.finish(), used.into()))
}

//! Making arrays, maps and structs, and looking inside them.

use std::cmp::Ordering;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, DynComparator, UInt32Array, make_comparator, new_empty_array};
use arrow::compute::{SortOptions, interleave};
use skep_model::{Error, Excerpt, Result};
use skep_types::{Field, HiveType};

use crate::batch::Batch;
use crate::build::{Offsets, list_array, map_array, span, struct_array, struct_column, take};
use crate::call::{BOOLEAN, Call, Functions, INT, STRING, Signature};
use crate::{Bound, common_type, comparison_type};

pub(crate) const FUNCTIONS: Functions = &[
    ("array", array),
    ("map", map),
    ("struct", |call| make_struct(call, (0..call.len()).map(|index| (format!("col{}", index + 1), index)).collect())),
    ("named_struct", named_struct),
    ("index", index),
    (".", field),
    ("size", size),
    ("array_contains", array_contains),
    ("map_keys", |call| map_column(call, 0)),
    ("map_values", |call| map_column(call, 1)),
    ("sort_array", sort_array),
    ("sort_array_by", sort_array_by),
];

/// The type that some arguments share. NULLs alone make it STRING.
pub(crate) fn element_type(call: &Call, mut indices: impl Iterator<Item = usize>) -> Result<HiveType> {
    let common = indices.try_fold(HiveType::Void, |common, index| {
        common_type(&common, call.ty(index)).ok_or_else(|| call.wrong_type(index, format_args!("like {common}")))
    })?;
    Ok(if common == HiveType::Void { STRING } else { common })
}

/// The values of some arguments, one row after another.
pub(crate) fn row_by_row(batch: &Batch, indices: impl Iterator<Item = usize>, ty: &HiveType) -> Result<ArrayRef> {
    let values: Vec<_> = indices.map(|index| &batch.values[index]).collect();
    if values.is_empty() {
        return Ok(new_empty_array(&ty.to_arrow()));
    }
    let arrays: Vec<&dyn Array> = values.iter().map(|value| value.inner().as_ref()).collect();
    let places = |row: usize| values.iter().enumerate().map(move |(array, value)| (array, row & value.mask()));
    interleave(&arrays, &(0..batch.rows).flat_map(places).collect::<Vec<_>>()).map_err(Error::internal)
}

fn array(call: &Call) -> Result<Bound> {
    let (count, element) = (call.len(), element_type(call, 0..call.len())?);
    Signature(vec![element.clone(); count]).gives(HiveType::array(element.clone()), move |batch| {
        list_array(Offsets::even(batch.rows, count)?, row_by_row(&batch, 0..count, &element)?, None)
    })
}

fn expect_pairs(call: &Call) -> Result<()> {
    if call.len().is_multiple_of(2) { Ok(()) } else { Err(call.invalid("its arguments must come in pairs")) }
}

fn map(call: &Call) -> Result<Bound> {
    expect_pairs(call)?;
    let count = call.len();
    let every_other = move |first| (first..count).step_by(2);
    let (key, value) = (element_type(call, every_other(0))?, element_type(call, every_other(1))?);
    if !key.is_primitive() {
        return Err(call.wrong_type(0, "of a primitive type"));
    }
    let types = [key.clone(), value.clone()].into_iter().cycle().take(count).collect();
    Signature(types).gives(HiveType::map(key.clone(), value.clone()), move |batch| {
        let offsets = Offsets::even(batch.rows, count / 2)?;
        map_array(
            batch.result,
            &offsets,
            &row_by_row(&batch, every_other(0), &key)?,
            &row_by_row(&batch, every_other(1), &value)?,
            None,
        )
    })
}

fn named_struct(call: &Call) -> Result<Bound> {
    expect_pairs(call)?;
    let parts = (0..call.len()).step_by(2).map(|index| Ok((call.required_text(index)?.to_lowercase(), index + 1)));
    make_struct(call, parts.collect::<Result<_>>()?)
}

/// Each part is a field's name and its argument's index.
fn make_struct(call: &Call, parts: Vec<(String, usize)>) -> Result<Bound> {
    let fields: Vec<_> = parts.iter().map(|(name, index)| Field::new(name, call.ty(*index).clone())).collect();
    call.takes_unchanged(1..)?.gives(HiveType::Struct(fields.clone()), move |batch| {
        struct_array(&fields, parts.iter().map(|(_, index)| batch.array(*index)).collect::<Result<_>>()?, None)
    })
}

/// The first argument, an array or a map. A constant one is not copied for each row.
struct Containers<'a> {
    offsets: &'a [i32],
    mask: usize,
    /// An array's items, or a map's keys.
    keys: &'a ArrayRef,
    /// An array's items, or a map's values.
    values: &'a ArrayRef,
}

impl<'a> Containers<'a> {
    fn read(batch: &Batch<'a>) -> Self {
        let (array, mask) = (batch.values[0].inner(), batch.values[0].mask());
        match array.as_map_opt() {
            Some(maps) => Self { offsets: maps.offsets(), mask, keys: maps.keys(), values: maps.values() },
            None => {
                let lists = array.as_list();
                Self { offsets: lists.offsets(), mask, keys: lists.values(), values: lists.values() }
            }
        }
    }

    #[inline]
    fn at(&self, row: usize) -> Range<usize> {
        span(self.offsets, row & self.mask)
    }

    /// For each row, the element whose key is the second argument.
    fn search(&self, batch: &Batch) -> Result<UInt32Array> {
        if let Some(keys) = self.keys.as_string_opt::<i32>() {
            let wanted = batch.texts(1);
            return Ok(places(batch, |row| {
                self.at(row).find(|&at| keys.value(at) == wanted.at(row) && keys.is_valid(at))
            }));
        }
        let (compare, mask) = (comparator(self.keys, batch.values[1].inner())?, batch.values[1].mask());
        Ok(places(batch, |row| self.at(row).find(|&at| compare(at, row & mask).is_eq())))
    }
}

fn places(batch: &Batch, place: impl Fn(usize) -> Option<usize>) -> UInt32Array {
    (0..batch.rows).map(|row| if batch.skips(row) { None } else { place(row).map(|at| at as u32) }).collect()
}

/// NULL comes first.
fn comparator(a: &dyn Array, b: &dyn Array) -> Result<DynComparator> {
    make_comparator(a, b, SortOptions::default()).map_err(Error::internal)
}

fn index(call: &Call) -> Result<Bound> {
    call.expect_count(2..=2)?;
    match call.ty(0) {
        HiveType::Array(item) => call.takes(&[call.ty(0).clone(), INT])?.gives((**item).clone(), |batch| {
            let (lists, indices) = (Containers::read(&batch), batch.numbers::<i32>(1));
            take(lists.values, &places(&batch, |row| lists.at(row).nth(indices.at(row).try_into().ok()?)))
        }),
        HiveType::Map(key, value) => {
            // Text looks up a number as a number, and a number looks up text by its digits.
            let common = if key.is_text() { common_type(key, call.ty(1)) } else { comparison_type(key, call.ty(1)) };
            let key = common.ok_or_else(|| call.wrong_type(1, key))?;
            let types = vec![HiveType::map(key.clone(), (**value).clone()), key];
            Signature(types).gives((**value).clone(), |batch| {
                let maps = Containers::read(&batch);
                take(maps.values, &maps.search(&batch)?)
            })
        }
        _ => Err(call.wrong_type(0, "an array or a map")),
    }
}

fn find_field<'a>(call: &Call, fields: &'a [Field], name: &str) -> Result<(usize, &'a HiveType)> {
    let found = fields.iter().position(|field| field.name.eq_ignore_ascii_case(name));
    let index = found.ok_or_else(|| call.invalid(format_args!("there is no field {}", Excerpt(name.as_bytes()))))?;
    Ok((index, &fields[index].ty))
}

/// The field of an array of structs is an array.
fn field(call: &Call) -> Result<Bound> {
    let (signature, name) = (call.takes_unchanged(2..=2)?, call.required_text(1)?);
    match call.ty(0) {
        HiveType::Struct(fields) => {
            let (index, ty) = find_field(call, fields, &name)?;
            signature.gives(ty.clone(), move |batch| struct_column(batch.array(0)?.as_struct(), index))
        }
        HiveType::Array(item) if let HiveType::Struct(fields) = &**item => {
            let (index, ty) = find_field(call, fields, &name)?;
            signature.gives(HiveType::array(ty.clone()), move |batch| {
                let (_, offsets, items, nulls) = batch.array(0)?.as_list().clone().into_parts();
                list_array(offsets, struct_column(items.as_struct(), index)?, nulls)
            })
        }
        _ => Err(call.wrong_type(0, "a struct")),
    }
}

/// NULL has the size -1.
fn size(call: &Call) -> Result<Bound> {
    let signature = call.takes_unchanged(1..=1)?;
    match call.ty(0) {
        HiveType::Void => signature.gives(INT, |batch| batch.seeing_nulls().fill(|_| Some(-1))),
        HiveType::Array(_) | HiveType::Map(..) => signature.gives(INT, |batch| {
            let containers = Containers::read(&batch);
            batch
                .clone()
                .seeing_nulls()
                .fill(|row| Some(if batch.skips(row) { -1 } else { containers.at(row).len() as i32 }))
        }),
        _ => Err(call.wrong_type(0, "an array or a map")),
    }
}

pub(crate) fn item_type<'a>(call: &'a Call) -> Result<&'a HiveType> {
    if let HiveType::Array(item) = call.ty(0) { Ok(item) } else { Err(call.wrong_type(0, "an array")) }
}

/// Never NULL.
fn array_contains(call: &Call) -> Result<Bound> {
    call.expect_count(2..=2)?;
    let item = item_type(call)?;
    let item = comparison_type(item, call.ty(1)).ok_or_else(|| call.wrong_type(1, item))?;
    Signature(vec![HiveType::array(item.clone()), item]).gives(BOOLEAN, |batch| {
        let found = Containers::read(&batch).search(&batch)?;
        Ok(Arc::new(arrow::compute::is_not_null(&found).map_err(Error::internal)?))
    })
}

/// NULL gives an empty array.
fn map_column(call: &Call, column: usize) -> Result<Bound> {
    let HiveType::Map(key, value) = call.ty(0) else { return Err(call.wrong_type(0, "a map")) };
    call.takes_unchanged(1..=1)?.gives(HiveType::Array([key, value][column].clone()), move |batch| {
        let items = batch.values[0].inner().as_map().entries().column(column);
        let (offsets, places) = reorder(&batch, |_| {})?;
        list_array(offsets.finish(), take(items, &places)?, None)
    })
}

/// The places of each row's elements, after `arrange` has had them.
fn reorder(batch: &Batch, arrange: impl Fn(&mut [u32])) -> Result<(Offsets, UInt32Array)> {
    let (containers, mut offsets, mut places) = (Containers::read(batch), Offsets::new(batch.rows), Vec::new());
    for row in 0..batch.rows {
        let start = places.len();
        if !batch.skips(row) {
            places.extend(containers.at(row).map(|at| at as u32));
        }
        arrange(&mut places[start..]);
        offsets.end(places.len())?;
    }
    Ok((offsets, places.into()))
}

fn sort(batch: Batch, compare: impl Fn(usize, usize) -> Ordering) -> Result<ArrayRef> {
    let (offsets, places) = reorder(&batch, |places| places.sort_by(|&a, &b| compare(a as usize, b as usize)))?;
    list_array(offsets.finish(), take(Containers::read(&batch).values, &places)?, batch.nulls)
}

fn sort_array(call: &Call) -> Result<Bound> {
    item_type(call)?;
    call.takes_unchanged(1..=1)?.gives(call.ty(0).clone(), |batch| {
        let items = Containers::read(&batch).values;
        sort(batch, comparator(items, items)?)
    })
}

/// After the array come the names of fields, and then perhaps `ASC` or `DESC`.
fn sort_array_by(call: &Call) -> Result<Bound> {
    let signature = call.takes_unchanged(2..)?;
    let HiveType::Struct(fields) = item_type(call)? else { return Err(call.wrong_type(0, "an array of structs")) };
    let mut names = (1..call.len()).map(|index| call.required_text(index)).collect::<Result<Vec<_>>>()?;
    let order = names.pop_if(|last| call.len() > 2 && ["asc", "desc"].contains(&last.to_lowercase().as_str()));
    let descends = order.is_some_and(|order| order.eq_ignore_ascii_case("desc"));
    let keys = names.iter().map(|name| Ok(find_field(call, fields, name)?.0)).collect::<Result<Vec<_>>>()?;
    signature.gives(call.ty(0).clone(), move |batch| {
        let items = Containers::read(&batch).values.as_struct();
        let by_key = |&key: &usize| struct_column(items, key).and_then(|column| comparator(&column, &column));
        let comparators = keys.iter().map(by_key).collect::<Result<Vec<_>>>()?;
        sort(batch, |a, b| {
            let order = comparators.iter().fold(Ordering::Equal, |order, compare| order.then_with(|| compare(a, b)));
            if descends { order.reverse() } else { order }
        })
    })
}

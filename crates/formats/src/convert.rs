//! Between a table's arrays and those of a file, in which text is `Binary` and types may differ from the table's.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, BinaryArray, BinaryBuilder, ListArray, MapArray, StructArray, new_null_array,
};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Date32Type, Decimal128Type, FieldRef, Fields};
use skep_model::{Error, Result};
use skep_types::print::ValuePrinter;
pub use skep_types::string::typed_from_bytes as text;
use skep_types::{BadValues, Field, FieldCodec, HiveType, Place, TextOptions, build_map, datetime, decimal, string};

/// The primitive types in `ty`, in the order of [`map_leaves`].
pub fn leaf_types(ty: &HiveType) -> Vec<&HiveType> {
    match ty {
        HiveType::Array(element) => leaf_types(element),
        HiveType::Map(key, value) => [leaf_types(key), leaf_types(value)].concat(),
        HiveType::Struct(fields) => fields.iter().flat_map(|field| leaf_types(&field.ty)).collect(),
        _ => vec![ty],
    }
}

/// The same nesting, with each primitive array in it replaced, depth first.
pub fn map_leaves(array: &ArrayRef, change: &mut impl FnMut(&ArrayRef) -> Result<ArrayRef>) -> Result<ArrayRef> {
    let retyped = |field: &FieldRef, array: &ArrayRef| -> FieldRef {
        Arc::new((**field).clone().with_data_type(array.data_type().clone()))
    };
    let nulls = array.nulls().cloned();
    Ok(match array.data_type() {
        DataType::List(item) => {
            let (offsets, values) = (array.as_list().offsets().clone(), array.as_list::<i32>().values());
            let values = map_leaves(values, change)?;
            Arc::new(ListArray::try_new(retyped(item, &values), offsets, values, nulls).map_err(Error::internal)?)
        }
        DataType::Map(entry, _) => {
            let entries = map_leaves(&(Arc::new(array.as_map().entries().clone()) as ArrayRef), change)?;
            let (field, offsets) = (retyped(entry, &entries), array.as_map().offsets().clone());
            Arc::new(
                MapArray::try_new(field, offsets, entries.as_struct().clone(), nulls, false)
                    .map_err(Error::internal)?,
            )
        }
        DataType::Struct(fields) => {
            let children = array.as_struct().columns().iter().map(|child| map_leaves(child, change));
            let children: Vec<_> = children.collect::<Result<_>>()?;
            let fields = Fields::from_iter(fields.iter().zip(&children).map(|(field, child)| retyped(field, child)));
            Arc::new(StructArray::try_new_with_length(fields, children, nulls, array.len()).map_err(Error::internal)?)
        }
        _ => change(array)?,
    })
}

/// Whether the names are the `_col0`, `_col1`… that Hive gives where it knows none.
fn are_placeholders<'a>(mut names: impl Iterator<Item = &'a str>) -> bool {
    names.all(|name| name.strip_prefix("_col").is_some_and(|number| number.parse::<u32>().is_ok()))
}

/// Reads values that were quoted or typed in their file, so that no text among them stands for NULL.
pub fn parse(
    values: &BinaryArray,
    ty: &HiveType,
    options: &TextOptions,
    bad_values: &BadValues,
    place: Place<'_>,
) -> Result<ArrayRef> {
    if ty.is_text() {
        return text(values, ty);
    }
    FieldCodec::for_file(ty, options)?.decode(&Vec::from_iter(values), bad_values, place)
}

/// Each value as Hive prints it, but text and BINARY byte for byte.
pub fn print(array: &ArrayRef, ty: &HiveType) -> Result<BinaryArray> {
    match array.data_type() {
        DataType::Binary => return Ok(array.as_binary().clone()),
        DataType::Utf8 => return Ok(string::array_to_bytes(array.as_string())),
        _ => {}
    }
    let (printer, mut printed, mut text) = (ValuePrinter::new(array, ty)?, BinaryBuilder::new(), Vec::new());
    for index in 0..array.len() {
        text.clear();
        printer.write(index, &mut text);
        printed.append_option((!printer.is_null(index)).then_some(&text));
    }
    Ok(printed.finish())
}

/// Turns the arrays of a Parquet or ORC file into those of the table.
pub struct Conformer {
    /// Whether the fields of a struct are matched by position, and not by name.
    pub by_position: bool,
    pub bad_values: BadValues,
}

impl Conformer {
    /// Whether values of one type can be read as another. Single ones may still not fit.
    pub fn can_convert(&self, from: &HiveType, to: &HiveType) -> bool {
        match (from, to) {
            (HiveType::Void, _) => true,
            (HiveType::Array(from), HiveType::Array(to)) => self.can_convert(from, to),
            (HiveType::Map(from_key, from), HiveType::Map(to_key, to)) => {
                self.can_convert(from_key, to_key) && self.can_convert(from, to)
            }
            (HiveType::Struct(from), HiveType::Struct(to)) => to.iter().enumerate().all(|(position, field)| {
                self.find_member(from, position, field).is_none_or(|found| self.can_convert(&from[found].ty, &field.ty))
            }),
            (HiveType::Date | HiveType::Timestamp, HiveType::Date | HiveType::Timestamp) => true,
            _ if from.is_text() || to.is_text() => from.is_primitive() && to.is_primitive(),
            _ => from == to || (from.is_numeric() && to.is_numeric()),
        }
    }

    fn find_member(&self, members: &[Field], position: usize, wanted: &Field) -> Option<usize> {
        self.find(&Vec::from_iter(members.iter().map(|member| member.name.as_str())), position, wanted)
    }

    /// Which of a file's `names` is the table's column or field at `position`.
    pub fn find(&self, names: &[&str], position: usize, wanted: &Field) -> Option<usize> {
        if self.by_position || are_placeholders(names.iter().copied()) {
            return (position < names.len()).then_some(position);
        }
        let exact = names.iter().position(|name| *name == wanted.name);
        exact.or_else(|| names.iter().position(|name| name.to_lowercase() == wanted.name.to_lowercase()))
    }

    /// The types must pass [`Self::can_convert`].
    pub fn convert(&self, array: &ArrayRef, from: &HiveType, to: &HiveType, place: Place<'_>) -> Result<ArrayRef> {
        let nulls = array.nulls().cloned();
        let items = |items, offsets: &[i32], from, to| {
            self.convert(items, from, to, &|item| place(offsets.partition_point(|&at| at as usize <= item) - 1))
        };
        Ok(match (from, to) {
            (HiveType::Void, _) => new_null_array(&to.to_arrow(), array.len()),
            (HiveType::Array(from), HiveType::Array(to)) => {
                let lists = array.as_list::<i32>();
                let values = items(lists.values(), lists.offsets(), from, to)?;
                let item = Field::new("item", (**to).clone()).to_arrow();
                Arc::new(ListArray::try_new(item, lists.offsets().clone(), values, nulls).map_err(Error::internal)?)
            }
            (HiveType::Map(from_key, from_value), HiveType::Map(key, value)) => {
                let maps = array.as_map();
                let keys = items(maps.keys(), maps.offsets(), from_key, key)?;
                let values = items(maps.values(), maps.offsets(), from_value, value)?;
                build_map(to, maps.offsets().clone(), [keys, values], nulls, from_key != key)?
            }
            (HiveType::Struct(from), HiveType::Struct(to)) => {
                let child = |(position, field): (usize, &Field)| match self.find_member(from, position, field) {
                    Some(found) => self.convert(array.as_struct().column(found), &from[found].ty, &field.ty, place),
                    None => Ok(new_null_array(&field.ty.to_arrow(), array.len())),
                };
                let children = to.iter().enumerate().map(child).collect::<Result<_>>()?;
                let fields = to.iter().map(Field::to_arrow).collect();
                Arc::new(
                    StructArray::try_new_with_length(fields, children, nulls, array.len()).map_err(Error::internal)?,
                )
            }
            _ => self.primitives(array, from, to, place)?,
        })
    }

    fn primitives(&self, array: &ArrayRef, from: &HiveType, to: &HiveType, place: Place<'_>) -> Result<ArrayRef> {
        let width = |ty: &HiveType| ty.to_arrow().primitive_width();
        let widens = from.is_integer() && to.is_integer() && width(from) <= width(to);
        let becomes_double = (from.is_integer() || *from == HiveType::Float) && *to == HiveType::Double;
        let all_fit = |precision| {
            array.as_primitive::<Decimal128Type>().values().iter().all(|&value| decimal::fits(value, precision))
        };
        match (from, to) {
            (&HiveType::Char(length), HiveType::String | HiveType::Varchar(_)) => {
                text(&print(&text(array.as_binary(), &HiveType::Char(length))?, from)?, to)
            }
            (_, HiveType::Binary) => Ok(array.clone()),
            (&HiveType::Decimal { scale: own_scale, .. }, &HiveType::Decimal { precision, scale })
                if own_scale == scale && all_fit(precision) =>
            {
                Ok(Arc::new(array.as_primitive::<Decimal128Type>().clone().with_data_type(to.to_arrow())))
            }
            (HiveType::Date, HiveType::Timestamp) => {
                let midnight = |day| i128::from(day) * datetime::NANOS_PER_DAY;
                let times = array.as_primitive::<Date32Type>().unary::<_, Decimal128Type>(midnight);
                Ok(Arc::new(times.with_data_type(to.to_arrow())))
            }
            _ if from == to && !to.is_text() && !matches!(to, HiveType::Decimal { .. }) => Ok(array.clone()),
            _ if widens || becomes_double => cast(array, &to.to_arrow()).map_err(Error::internal),
            // The rare rest goes through text, whose reader knows what fits.
            _ => parse(&print(array, from)?, to, &TextOptions::default(), &self.bad_values, place),
        }
    }
}

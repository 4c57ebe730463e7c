//! Blocks to arrays, resolved from the writer's schema to the reader's.

use std::io::Cursor;
use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, Decimal128Array, ListArray, RecordBatch, StringArray, StructArray, UInt32Array,
    new_null_array,
};
use arrow::compute::{CastOptions, cast, cast_with_options, concat_batches, take};
use arrow::datatypes::{DataType, Int32Type, Int64Type};
use arrow_avro::reader::ReaderBuilder;
use chrono::{DateTime, Offset, TimeZone};
use chrono_tz::Tz;
use skep_model::{Error, Excerpt, Result};
use skep_types::datetime::{self, DATES, NANOS_PER_SECOND, TIMESTAMPS};
use skep_types::{Field, HiveType, build_map, string};

use crate::schema::{Kind, Member, Schema};
use crate::schema_json::plain_name;
use crate::{Block, Header};

/// An array for each `wanted` field of `reader`, with a value for each record.
pub fn decode(header: &Header, blocks: &[Block<'_>], reader: &Schema, wanted: &[usize]) -> Result<Vec<ArrayRef>> {
    let writer = Schema::parse(&header.schema)?;
    let sources = Vec::from_iter(reader.members().iter().enumerate().map(|(at, member)| find(&writer, at, member)));
    if sources.iter().all(Option::is_none) {
        return Err(Error::BadValue(format!("it has none of the table's fields, but {}", writer.hive_type())));
    }
    let mut projection = Vec::from_iter(wanted.iter().filter_map(|&index| sources[index]));
    projection.sort_unstable();
    projection.dedup();
    let rows = blocks.iter().map(|block| block.records).sum();
    let batch = (!projection.is_empty()).then(|| plain_records(header, &writer, blocks, projection)).transpose()?;
    if batch.as_ref().is_some_and(|batch| batch.num_rows() != rows) {
        return Err(Error::BadValue("an Avro block does not hold as many records as it says".into()));
    }
    let unknown = |name: &str| Error::Unsupported(format!("the Avro writer's time zone {}", Excerpt(name.as_bytes())));
    let zone = header.time_zone.as_deref().map_or(Ok(Tz::UTC), |name| name.parse().map_err(|_| unknown(name)))?;
    let column = |source| batch.as_ref()?.column_by_name(&plain_name(source));
    let member = |&index: &usize| {
        let source = sources[index].and_then(|source| Some((column(source)?, &writer.members()[source].schema)));
        resolve_member(source, &reader.members()[index], rows, zone)
    };
    wanted.iter().map(member).collect()
}

fn plain_records(header: &Header, writer: &Schema, blocks: &[Block<'_>], fields: Vec<usize>) -> Result<RecordBatch> {
    let (plain, mut batches) = (Header::new(writer.plain_json(), header.codec), Vec::new());
    let mut schema = Arc::new(arrow::datatypes::Schema::empty());
    for alike in blocks.chunk_by(|a, b| a.records == b.records).filter(|alike| alike[0].records > 0) {
        // The library never ends on bytes past a block's last record. So each block is one batch and claims more
        // records, and such bytes give an error or a batch too many.
        let (records, most_batches, mut container) = (alike[0].records, alike.len() + 1, Vec::new());
        plain.write(&mut container);
        for &block in alike {
            plain.write_block(Block { records: records * most_batches, ..block }, &mut container);
        }
        let builder = ReaderBuilder::new().with_batch_size(records).with_projection(fields.clone());
        let reader = builder.build(Cursor::new(container)).map_err(bad_value)?;
        schema = reader.schema();
        batches.extend(reader.take(most_batches).collect::<Result<Vec<_>, _>>().map_err(bad_value)?);
    }
    concat_batches(&schema, &batches).map_err(bad_value)
}

/// By name in any case, or by position among the `_col0`, `_col1`… of a directory that Hive wrote.
fn find(writer: &Schema, position: usize, wanted: &Member) -> Option<usize> {
    let by = |is_same: &dyn Fn(&str) -> bool| writer.members().iter().position(|member| is_same(&member.names[0]));
    let by_name = |name: &String| by(&|own| own == name).or_else(|| by(&|own| own.eq_ignore_ascii_case(name)));
    wanted.names.iter().find_map(by_name).or_else(|| by(&|own| own == format!("_col{position}")))
}

fn resolve_member(source: Option<(&ArrayRef, &Schema)>, member: &Member, rows: usize, zone: Tz) -> Result<ArrayRef> {
    let resolved = match (source, &member.default) {
        (Some((array, writer)), _) => resolve(array, writer, &member.schema, zone),
        (None, Some(default)) => repeat_default(default, &member.schema.hive_type(), rows),
        (None, None) => Ok(new_null_array(&member.schema.hive_type().to_arrow(), rows)),
    };
    resolved.map_err(|cause| Error::BadValue(format!("field {}: {cause}", member.label)))
}

fn repeat_default(json: &str, ty: &HiveType, rows: usize) -> Result<ArrayRef> {
    let offsets = || arrow::buffer::OffsetBuffer::new_zeroed(rows);
    let empty = |ty: &HiveType| new_null_array(&ty.to_arrow(), 0);
    match ty {
        HiveType::Array(element) if json == "[]" => {
            let item = Field::new("item", (**element).clone()).to_arrow();
            Ok(Arc::new(ListArray::new(item, offsets(), empty(element), None)))
        }
        HiveType::Map(key, value) if json == "{}" => build_map(ty, offsets(), [empty(key), empty(value)], None, false),
        _ if ty.is_text()
            || ty.is_integer()
            || matches!(ty, HiveType::Boolean | HiveType::Float | HiveType::Double) =>
        {
            let text = serde_json::from_str::<String>(json).unwrap_or_else(|_| json.into());
            let one = strict_cast(&StringArray::from(vec![text]), &ty.to_arrow())?;
            take(&one, &UInt32Array::from(vec![0; rows]), None).map_err(Error::internal)
        }
        _ => Err(Error::Unsupported(format!("the default {} of an Avro {ty}", Excerpt(json.as_bytes())))),
    }
}

fn resolve(array: &ArrayRef, writer: &Schema, reader: &Schema, zone: Tz) -> Result<ArrayRef> {
    let (nulls, to) = (array.nulls().cloned(), reader.hive_type());
    Ok(match (&writer.kind, &reader.kind) {
        (Kind::Array(from), Kind::Array(element)) => {
            let (lists, item) = (array.as_list::<i32>(), Field::new("item", element.hive_type()).to_arrow());
            let values = resolve(lists.values(), from, element, zone)?;
            Arc::new(ListArray::try_new(item, lists.offsets().clone(), values, nulls).map_err(Error::internal)?)
        }
        (Kind::Map(from), Kind::Map(value)) => {
            let maps = array.as_map();
            let keys = text(&cast(maps.keys(), &DataType::Binary).map_err(Error::internal)?, &HiveType::String)?;
            build_map(&to, maps.offsets().clone(), [keys, resolve(maps.values(), from, value, zone)?], nulls, true)?
        }
        (Kind::Record(own), Kind::Record(members)) => {
            let child = |(position, member)| {
                let source = find(writer, position, member).map(|at| (array.as_struct().column(at), &own[at].schema));
                resolve_member(source, member, array.len(), zone)
            };
            let children = members.iter().enumerate().map(child).collect::<Result<_>>()?;
            let fields = reader.columns().iter().map(Field::to_arrow).collect();
            Arc::new(StructArray::try_new(fields, children, nulls).map_err(Error::internal)?)
        }
        (Kind::Enum(symbols), _) if to.is_text() => {
            let symbols: ArrayRef = Arc::new(arrow::array::BinaryArray::from_iter_values(symbols));
            let indexes = array.as_primitive::<Int32Type>();
            if indexes.iter().flatten().any(|index| index as usize >= symbols.len()) {
                return Err(Error::BadValue("a value is none of its enum's symbols".into()));
            }
            text(&take(&symbols, indexes, None).map_err(bad_value)?, &to)?
        }
        (&Kind::Timestamp { unit_nanos }, Kind::Timestamp { .. })
        | (Kind::Simple(HiveType::BigInt), &Kind::Timestamp { unit_nanos }) => timestamps(array, unit_nanos, zone)?,
        (Kind::Simple(HiveType::Date | HiveType::Int), Kind::Simple(HiveType::Date)) => {
            if array.as_primitive::<Int32Type>().iter().flatten().any(|day| !DATES.contains(&day)) {
                return Err(Error::BadValue("a date is outside the years 0 to 9999".into()));
            }
            strict_cast(array, &DataType::Date32)?
        }
        _ => promote(array, &writer.hive_type(), &to)?,
    })
}

/// As Avro's rules allow, and between decimals where the value fits.
fn promote(array: &ArrayRef, from: &HiveType, to: &HiveType) -> Result<ArrayRef> {
    use HiveType::{BigInt, Binary, Decimal, Double, Float, Int};
    let is_bytes = |ty: &HiveType| ty.is_text() || *ty == Binary;
    match (from, to) {
        _ if is_bytes(from) && to.is_text() => text(&strict_cast(array, &DataType::Binary)?, to),
        (Int, BigInt) | (Int | BigInt, Float | Double) | (Float, Double) | (Decimal { .. }, Decimal { .. }) => {
            strict_cast(array, &to.to_arrow())
        }
        _ if from == to || (is_bytes(from) && is_bytes(to)) => strict_cast(array, &to.to_arrow()),
        _ => Err(Error::BadValue(format!("it was written as {from}, which cannot be read as {to}"))),
    }
}

fn text(bytes: &ArrayRef, ty: &HiveType) -> Result<ArrayRef> {
    string::typed_from_bytes(bytes.as_binary(), ty)
}

fn timestamps(units: &ArrayRef, unit_nanos: i64, zone: Tz) -> Result<ArrayRef> {
    let local = |units: i64| {
        let nanos = Some(i128::from(units) * i128::from(unit_nanos)).filter(|nanos| TIMESTAMPS.contains(nanos))?;
        let utc = DateTime::from_timestamp(datetime::split_seconds(nanos).0, 0)?.naive_utc();
        let offset = zone.offset_from_utc_datetime(&utc).fix().local_minus_utc();
        Some(nanos + i128::from(offset) * NANOS_PER_SECOND).filter(|nanos| TIMESTAMPS.contains(nanos))
    };
    let outside = || Error::BadValue("a time is outside the years 0 to 9999".into());
    let times: Decimal128Array =
        units.as_primitive::<Int64Type>().try_unary(|units| local(units).ok_or_else(outside))?;
    Ok(Arc::new(times.with_data_type(HiveType::Timestamp.to_arrow())))
}

pub(crate) fn strict_cast(array: &dyn Array, to: &DataType) -> Result<ArrayRef> {
    cast_with_options(array, to, &CastOptions { safe: false, ..Default::default() }).map_err(bad_value)
}

pub(crate) fn bad_value(cause: impl ToString) -> Error {
    Error::BadValue(cause.to_string())
}

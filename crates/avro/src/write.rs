//! Arrays to records.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Int32Array, Int64Array, ListArray, MapArray, RecordBatch, StructArray};
use arrow::buffer::NullBuffer;
use arrow::datatypes::{self, DataType, Decimal128Type, Field, FieldRef};
use arrow_avro::writer::WriterBuilder;
use arrow_avro::writer::format::AvroOcfFormat;
use skep_model::{Error, Excerpt, Result};
use skep_types::{HiveType, string};

use crate::Header;
use crate::read::{bad_value, strict_cast};
use crate::schema::{Kind, Member, Schema};
use crate::schema_json::plain_name;

/// Appends a block that holds the rows, for the container that starts with `header`.
pub fn encode(header: &Header, schema: &Schema, rows: &StructArray, out: &mut Vec<u8>) -> Result<()> {
    let batch = plain_batch(schema, rows)?;
    let builder = WriterBuilder::new((*batch.schema()).clone()).with_compression(header.codec);
    let mut writer = builder.build::<_, AvroOcfFormat>(Vec::new()).map_err(Error::internal)?;
    writer.write(&batch).and_then(|()| writer.finish()).map_err(bad_value)?;
    let container = writer.into_inner();
    let mut rest = &container[..];
    let own = Header::read(&mut rest)?.ok_or_else(|| Error::internal("a new container has no header"))?;
    while let Some(block) = own.read_block(&mut rest)? {
        header.write_block(block, out);
    }
    Ok(())
}

/// The rows, none of which is NULL, in the types of [`Schema::plain_json`].
pub(crate) fn plain_batch(schema: &Schema, rows: &StructArray) -> Result<RecordBatch> {
    let (fields, columns, _) = plain_record(schema.members(), rows, None)?.into_parts();
    let metadata = HashMap::from([("avro.schema".into(), schema.plain_json())]);
    RecordBatch::try_new(Arc::new(datatypes::Schema::new_with_metadata(fields, metadata)), columns)
        .map_err(Error::internal)
}

/// `live` tells the records that are written, since no record around them is NULL.
fn plain_record(members: &[Member], records: &StructArray, live: Option<&NullBuffer>) -> Result<StructArray> {
    let live = NullBuffer::union(live, records.nulls());
    let child = |(member, array): (&Member, _)| {
        plain(&member.schema, array, live.as_ref())
            .map_err(|cause| Error::BadValue(format!("{}: {cause}", member.label)))
    };
    let children: Vec<_> = members.iter().zip(records.columns()).map(child).collect::<Result<_>>()?;
    let fields = children.iter().enumerate().map(|(index, child)| field(&plain_name(index), child)).collect();
    StructArray::try_new(fields, children, records.nulls().cloned()).map_err(Error::internal)
}

fn plain(schema: &Schema, array: &ArrayRef, live: Option<&NullBuffer>) -> Result<ArrayRef> {
    let nulls = array.nulls().cloned();
    let absent = NullBuffer::union(live, nulls.as_ref()).map_or(0, |both| both.null_count());
    if schema.null_branch.is_none() && absent > live.map_or(0, NullBuffer::null_count) {
        return Err(Error::BadValue("a value is NULL, which the Avro schema does not allow".into()));
    }
    Ok(match &schema.kind {
        Kind::Record(members) => Arc::new(plain_record(members, array.as_struct(), live)?),
        Kind::Array(element) => {
            let (offsets, values) = (array.as_list::<i32>().offsets().clone(), array.as_list::<i32>().values());
            let values = plain(element, values, None)?;
            Arc::new(ListArray::try_new(field("item", &values), offsets, values, nulls).map_err(Error::internal)?)
        }
        Kind::Map(value) => {
            let maps = array.as_map();
            let keys = strict_cast(&string::array_to_bytes(maps.keys().as_string()), &DataType::Utf8)?;
            let values = plain(value, maps.values(), None)?;
            let fields = vec![Arc::new(Field::new("key", DataType::Utf8, false)), field("value", &values)];
            let entries = StructArray::try_new(fields.into(), vec![keys, values], None).map_err(Error::internal)?;
            let entry = Arc::new(Field::new("entries", entries.data_type().clone(), false));
            Arc::new(MapArray::try_new(entry, maps.offsets().clone(), entries, nulls, false).map_err(Error::internal)?)
        }
        Kind::Enum(symbols) => {
            let index = |text: &str| {
                let unknown = || Error::BadValue(format!("{} is none of the enum's symbols", Excerpt(text.as_bytes())));
                symbols.iter().position(|symbol| symbol == text).map(|index| index as i32).ok_or_else(unknown)
            };
            Arc::new(
                array
                    .as_string::<i32>()
                    .iter()
                    .map(|text| text.map(index).transpose())
                    .collect::<Result<Int32Array>>()?,
            )
        }
        &Kind::Timestamp { unit_nanos } => {
            let units = |nanos: i128| {
                let units =
                    i64::try_from(nanos / i128::from(unit_nanos)).ok().filter(|_| nanos % i128::from(unit_nanos) == 0);
                units.ok_or_else(|| {
                    Error::BadValue(format!("a time does not fit Avro's unit of {unit_nanos} ns; round it"))
                })
            };
            let times: Int64Array = array.as_primitive::<Decimal128Type>().try_unary(units)?;
            Arc::new(times)
        }
        &Kind::Fixed(size) => strict_cast(array, &DataType::FixedSizeBinary(size as i32))?,
        Kind::Simple(HiveType::Date | HiveType::Int) => strict_cast(array, &DataType::Int32)?,
        Kind::Simple(ty) if ty.is_text() => Arc::new(string::array_to_bytes(array.as_string())),
        Kind::Simple(_) | Kind::Decimal { .. } => array.clone(),
    })
}

fn field(name: &str, array: &ArrayRef) -> FieldRef {
    Arc::new(Field::new(name, array.data_type().clone(), true))
}

//! Gives the primitive columns of a Parquet file Hive's types.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Decimal128Array};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::{DataType, Int64Type, TimeUnit};
use arrow::error::ArrowError;
use parquet::basic::Type as Physical;
use parquet::file::metadata::FileMetaData;
use parquet::schema::types::ColumnDescPtr;
use skep_functions::Zone;
use skep_model::{Error, Excerpt, Result};
use skep_types::datetime::{NANOS_PER_MILLI, NANOS_PER_SECOND, split_seconds};
use skep_types::{Field, HiveType, decimal};

use super::{WRITER_ZONE_KEY, int96, schema};

/// The type of a column, or the part of it that Hive's types lack. `leaves` are its primitive columns.
pub fn hive_type<'a>(
    data_type: &DataType,
    leaves: &mut impl Iterator<Item = &'a ColumnDescPtr>,
) -> Result<HiveType, DataType> {
    match data_type {
        DataType::List(item) => Ok(HiveType::array(hive_type(item.data_type(), leaves)?)),
        DataType::Map(entry, _) => match hive_type(entry.data_type(), leaves)? {
            HiveType::Struct(pair) if pair.len() == 2 => Ok(HiveType::map(pair[0].ty.clone(), pair[1].ty.clone())),
            _ => Err(data_type.clone()),
        },
        DataType::Struct(fields) => {
            let fields = fields.iter().map(|field| Ok(Field::new(field.name(), hive_type(field.data_type(), leaves)?)));
            fields.collect::<Result<_, _>>().map(HiveType::Struct)
        }
        _ => leaves.next().and_then(|leaf| primitive_type(data_type, leaf)).ok_or_else(|| data_type.clone()),
    }
}

fn primitive_type(data_type: &DataType, leaf: &ColumnDescPtr) -> Option<HiveType> {
    Some(match *data_type {
        _ if leaf.physical_type() == Physical::INT96 => HiveType::Timestamp,
        DataType::Null => HiveType::Void,
        DataType::Boolean => HiveType::Boolean,
        DataType::Int8 => HiveType::TinyInt,
        DataType::Int16 | DataType::UInt8 => HiveType::SmallInt,
        DataType::Int32 | DataType::UInt16 => HiveType::Int,
        DataType::Int64 | DataType::UInt32 => HiveType::BigInt,
        DataType::UInt64 => HiveType::Decimal { precision: 20, scale: 0 },
        DataType::Float16 | DataType::Float32 => HiveType::Float,
        DataType::Float64 => HiveType::Double,
        DataType::Decimal128(precision, scale) | DataType::Decimal256(precision, scale)
            if precision <= decimal::MAX_PRECISION =>
        {
            HiveType::Decimal { precision, scale: scale.try_into().ok()? }
        }
        DataType::Binary if schema::is_string(leaf.self_type()) => HiveType::String,
        DataType::Binary | DataType::FixedSizeBinary(_) => HiveType::Binary,
        DataType::Date32 => HiveType::Date,
        DataType::Timestamp(..) => HiveType::Timestamp,
        _ => return None,
    })
}

/// How a file's writer turned the times on its clock into what it stored.
pub struct Clock {
    /// For INT96. Java's writers convert to UTC, and the others store the time as it is.
    int96_zone: Option<String>,
    /// For times that are marked as instants.
    instant_zone: String,
}

impl Clock {
    pub fn of(metadata: &FileMetaData, own_zone: &str) -> Self {
        let is_java = metadata.created_by().is_some_and(|writer| writer.starts_with("parquet-mr"));
        let mut notes = metadata.key_value_metadata().into_iter().flatten();
        let writer_zone = notes.find(|note| note.key == WRITER_ZONE_KEY).and_then(|note| note.value.clone());
        Self {
            instant_zone: writer_zone.clone().unwrap_or_else(|| own_zone.into()),
            int96_zone: writer_zone.or_else(|| is_java.then(|| own_zone.into())),
        }
    }

    /// A primitive column as the type that [`hive_type`] gave it, with text left as bytes.
    pub fn normalize(&self, array: &ArrayRef, ty: &HiveType) -> Result<ArrayRef> {
        let misfit = |error: ArrowError| Error::BadValue(error.to_string());
        let cast =
            |to| cast_with_options(array, &to, &CastOptions { safe: false, ..Default::default() }).map_err(misfit);
        let (times, zone) = match (ty, array.data_type()) {
            (HiveType::Timestamp, DataType::Timestamp(unit, zone)) => {
                let factor = match unit {
                    TimeUnit::Second => NANOS_PER_SECOND,
                    TimeUnit::Millisecond => NANOS_PER_MILLI,
                    TimeUnit::Microsecond => 1000,
                    TimeUnit::Nanosecond => 1,
                };
                let times = cast(DataType::Int64)?.as_primitive::<Int64Type>().unary(|time| i128::from(time) * factor);
                (times, zone.as_ref().map(|_| &self.instant_zone))
            }
            (HiveType::Timestamp, _) => {
                let values = array.as_fixed_size_binary().value_data().as_chunks().0;
                let times = values.iter().take(array.len()).map(int96::decode);
                (Decimal128Array::new(times.collect(), array.nulls().cloned()), self.int96_zone.as_ref())
            }
            (HiveType::String, _) => return Ok(array.clone()),
            _ => return cast(ty.to_arrow()),
        };
        let times = match zone.filter(|zone| !matches!(zone.as_str(), "UTC" | "Etc/UTC" | "GMT" | "Z")) {
            Some(zone) => on_the_clock(&times, zone)?,
            None => times,
        };
        Ok(Arc::new(times.with_data_type(ty.to_arrow())))
    }
}

fn on_the_clock(instants: &Decimal128Array, zone: &str) -> Result<Decimal128Array> {
    let unknown = || Error::Unsupported(format!("the time zone {}", Excerpt(zone.as_bytes())));
    let zone = Zone::find(zone).ok_or_else(unknown)?;
    let offset = |instant| i128::from(zone.offset_at(split_seconds(instant).0)) * NANOS_PER_SECOND;
    Ok(instants.unary(|instant| instant + offset(instant)))
}

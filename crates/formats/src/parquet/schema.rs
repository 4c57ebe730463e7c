//! Parquet's schemas: the one that Hive gives a table, and the one that the `parquet` crate is shown.

use std::sync::Arc;

use parquet::basic::{ConvertedType, LogicalType, Repetition, Type as Physical};
use parquet::errors::{ParquetError, Result};
use parquet::schema::types::{Type, TypePtr};
use skep_types::{Field, HiveType};

use super::int96;

pub fn of_table(columns: &[Field]) -> Result<TypePtr> {
    Ok(Arc::new(Type::group_type_builder("hive_schema").with_fields(of_fields(columns)?).build()?))
}

fn of_fields(fields: &[Field]) -> Result<Vec<TypePtr>> {
    fields.iter().map(|field| of_type(&field.name, &field.ty, Repetition::OPTIONAL)).collect()
}

fn of_type(name: &str, ty: &HiveType, repetition: Repetition) -> Result<TypePtr> {
    let primitive = |physical| Type::primitive_type_builder(name, physical).with_repetition(repetition);
    let group = |fields| Type::group_type_builder(name).with_repetition(repetition).with_fields(fields);
    let repeated = |name, fields| {
        let items = Type::group_type_builder(name).with_repetition(Repetition::REPEATED).with_fields(fields);
        items.build().map(|items| vec![Arc::new(items)])
    };
    let built = match ty {
        HiveType::Boolean => primitive(Physical::BOOLEAN).build(),
        HiveType::TinyInt => primitive(Physical::INT32).with_converted_type(ConvertedType::INT_8).build(),
        HiveType::SmallInt => primitive(Physical::INT32).with_converted_type(ConvertedType::INT_16).build(),
        HiveType::Int => primitive(Physical::INT32).build(),
        HiveType::BigInt => primitive(Physical::INT64).build(),
        HiveType::Float => primitive(Physical::FLOAT).build(),
        HiveType::Double => primitive(Physical::DOUBLE).build(),
        // Hive 3 reads decimals only as bytes, even those that an integer would hold.
        &HiveType::Decimal { precision, scale } => primitive(Physical::FIXED_LEN_BYTE_ARRAY)
            .with_converted_type(ConvertedType::DECIMAL)
            .with_length((10u128.pow(precision.into()).ilog2() as i32 + 1) / 8 + 1)
            .with_precision(precision.into())
            .with_scale(scale.into())
            .build(),
        HiveType::String | HiveType::Varchar(_) | HiveType::Char(_) => {
            primitive(Physical::BYTE_ARRAY).with_logical_type(Some(LogicalType::String)).build()
        }
        HiveType::Binary => primitive(Physical::BYTE_ARRAY).build(),
        HiveType::Date => primitive(Physical::INT32).with_logical_type(Some(LogicalType::Date)).build(),
        HiveType::Timestamp => primitive(Physical::INT96).build(),
        HiveType::Array(element) => {
            let elements = repeated("list", vec![of_type("element", element, Repetition::OPTIONAL)?])?;
            group(elements).with_logical_type(Some(LogicalType::List)).build()
        }
        HiveType::Map(key, value) => {
            let entry =
                vec![of_type("key", key, Repetition::REQUIRED)?, of_type("value", value, Repetition::OPTIONAL)?];
            group(repeated("key_value", entry)?).with_logical_type(Some(LogicalType::Map)).build()
        }
        HiveType::Struct(fields) => group(of_fields(fields)?).build(),
        HiveType::Void | HiveType::IntervalYearMonth | HiveType::IntervalDayTime => {
            Err(ParquetError::NYI(ty.to_string()))
        }
    };
    built.map(Arc::new)
}

/// The same schema with each INT96 as twelve bytes, and with `strings_as_bytes` each string as plain bytes.
pub fn disguise(ty: &TypePtr, strings_as_bytes: bool) -> Result<TypePtr> {
    let info = ty.get_basic_info();
    let primitive = |physical| Type::primitive_type_builder(ty.name(), physical).with_repetition(info.repetition());
    let disguised = match &**ty {
        Type::GroupType { fields, .. } => {
            let fields = fields.iter().map(|field| disguise(field, strings_as_bytes)).collect::<Result<_>>()?;
            Type::GroupType { basic_info: info.clone(), fields }
        }
        Type::PrimitiveType { physical_type: Physical::INT96, .. } => {
            primitive(Physical::FIXED_LEN_BYTE_ARRAY).with_length(int96::BYTES as i32).build()?
        }
        _ if strings_as_bytes && is_string(ty) => primitive(Physical::BYTE_ARRAY).build()?,
        _ => return Ok(ty.clone()),
    };
    Ok(Arc::new(disguised))
}

pub fn is_string(ty: &Type) -> bool {
    matches!(ty.get_basic_info().converted_type(), ConvertedType::UTF8 | ConvertedType::JSON | ConvertedType::ENUM)
}

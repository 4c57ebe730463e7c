use std::fmt;
use std::sync::Arc;

use arrow::datatypes::{self as arrow_types, DataType, FieldRef, Fields, Schema, SchemaRef};
use serde::{Deserialize, Serialize};

/// A type of Hive's. Several share one Arrow type, so it travels beside the arrays and is never inferred from them.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HiveType {
    /// The type of a bare NULL.
    Void,
    Boolean,
    TinyInt,
    SmallInt,
    Int,
    BigInt,
    Float,
    Double,
    Decimal {
        precision: u8,
        scale: u8,
    },
    /// Any bytes. Arrow wants UTF-8, so each byte that is not is held as a private character and restored on the
    /// way out.
    String,
    Varchar(u16),
    /// Held without its trailing spaces, which comparisons ignore; padded when stored or printed.
    Char(u8),
    Binary,
    Date,
    /// No zone. Held as decimal seconds since 1970 with nine places: Arrow's own timestamps cannot hold both
    /// nanoseconds and the year 9999.
    Timestamp,
    /// Held as months.
    IntervalYearMonth,
    /// Held as a timestamp is.
    IntervalDayTime,
    Array(Box<HiveType>),
    Map(Box<HiveType>, Box<HiveType>),
    Struct(Vec<Field>),
}

/// A column, or a field of a struct.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Field {
    pub name: String,
    #[serde(rename = "type")]
    pub ty: HiveType,
}

impl Field {
    pub fn new(name: impl Into<String>, ty: HiveType) -> Self {
        Self { name: name.into(), ty }
    }

    pub fn to_arrow(&self) -> FieldRef {
        Arc::new(arrow_types::Field::new(&self.name, self.ty.to_arrow(), true))
    }
}

pub fn arrow_schema(columns: &[Field]) -> SchemaRef {
    Arc::new(Schema::new(columns.iter().map(Field::to_arrow).collect::<Fields>()))
}

impl HiveType {
    pub fn array(element: Self) -> Self {
        Self::Array(Box::new(element))
    }

    pub fn map(key: Self, value: Self) -> Self {
        Self::Map(Box::new(key), Box::new(value))
    }

    pub fn is_integer(&self) -> bool {
        matches!(self, Self::TinyInt | Self::SmallInt | Self::Int | Self::BigInt)
    }

    pub fn is_numeric(&self) -> bool {
        self.is_integer() || matches!(self, Self::Float | Self::Double | Self::Decimal { .. })
    }

    pub fn is_text(&self) -> bool {
        matches!(self, Self::String | Self::Varchar(_) | Self::Char(_))
    }

    pub fn is_primitive(&self) -> bool {
        !matches!(self, Self::Array(_) | Self::Map(..) | Self::Struct(_))
    }

    /// The one Arrow type that holds this type everywhere in skep, down to field names and nullability.
    pub fn to_arrow(&self) -> DataType {
        match self {
            Self::Void => DataType::Null,
            Self::Boolean => DataType::Boolean,
            Self::TinyInt => DataType::Int8,
            Self::SmallInt => DataType::Int16,
            Self::Int | Self::IntervalYearMonth => DataType::Int32,
            Self::BigInt => DataType::Int64,
            Self::Float => DataType::Float32,
            Self::Double => DataType::Float64,
            Self::Decimal { precision, scale } => DataType::Decimal128(*precision, *scale as i8),
            Self::String | Self::Varchar(_) | Self::Char(_) => DataType::Utf8,
            Self::Binary => DataType::Binary,
            Self::Date => DataType::Date32,
            Self::Timestamp | Self::IntervalDayTime => DataType::Decimal128(28, 9),
            Self::Array(element) => DataType::new_list(element.to_arrow(), true),
            Self::Map(key, value) => {
                let key = arrow_types::Field::new("key", key.to_arrow(), false);
                let value = arrow_types::Field::new("value", value.to_arrow(), true);
                DataType::Map(Arc::new(arrow_types::Field::new_struct("entries", vec![key, value], false)), false)
            }
            Self::Struct(fields) => DataType::Struct(fields.iter().map(Field::to_arrow).collect()),
        }
    }
}

/// As Hive's DESCRIBE prints it.
impl fmt::Display for HiveType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Void => f.write_str("void"),
            Self::Boolean => f.write_str("boolean"),
            Self::TinyInt => f.write_str("tinyint"),
            Self::SmallInt => f.write_str("smallint"),
            Self::Int => f.write_str("int"),
            Self::BigInt => f.write_str("bigint"),
            Self::Float => f.write_str("float"),
            Self::Double => f.write_str("double"),
            Self::Decimal { precision, scale } => write!(f, "decimal({precision},{scale})"),
            Self::String => f.write_str("string"),
            Self::Varchar(length) => write!(f, "varchar({length})"),
            Self::Char(length) => write!(f, "char({length})"),
            Self::Binary => f.write_str("binary"),
            Self::Date => f.write_str("date"),
            Self::Timestamp => f.write_str("timestamp"),
            Self::IntervalYearMonth => f.write_str("interval_year_month"),
            Self::IntervalDayTime => f.write_str("interval_day_time"),
            Self::Array(element) => write!(f, "array<{element}>"),
            Self::Map(key, value) => write!(f, "map<{key},{value}>"),
            Self::Struct(fields) => {
                let fields: Vec<_> = fields.iter().map(|field| format!("{}:{}", field.name, field.ty)).collect();
                write!(f, "struct<{}>", fields.join(","))
            }
        }
    }
}

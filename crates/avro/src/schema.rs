//! An Avro schema, and the Hive type that it stands for.

use serde::{Deserialize, Serialize};
use skep_model::{Error, Result};
use skep_types::datetime::NANOS_PER_MILLI;
use skep_types::{Field, HiveType};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Schema {
    pub(crate) kind: Kind,
    /// Which of its two branches is "null", if the value is a union.
    pub(crate) null_branch: Option<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Kind {
    /// A boolean, number, date, text or bytes.
    Simple(HiveType),
    Fixed(usize),
    Enum(Vec<String>),
    /// Held in a fixed of `size` bytes, or else in bytes.
    Decimal {
        precision: u8,
        scale: u8,
        size: Option<usize>,
    },
    Timestamp {
        unit_nanos: i64,
    },
    Array(Box<Schema>),
    Map(Box<Schema>),
    Record(Vec<Member>),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Member {
    /// Avro's name, and then its aliases.
    pub names: Vec<String>,
    /// Hive's name.
    pub label: String,
    /// As JSON.
    pub default: Option<String>,
    pub schema: Schema,
}

impl Schema {
    /// The record that Hive makes of a table's columns. Every part of it may be null.
    pub fn of_columns(columns: &[Field]) -> Result<Self> {
        let member = |Field { name, ty }: &Field| {
            let is_valid = !name.starts_with(|c: char| c.is_ascii_digit())
                && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
            if !is_valid {
                return Err(Error::Invalid(format!("`{name}` cannot name a field of Avro")));
            }
            Ok(Member { names: vec![name.clone()], label: name.clone(), default: None, schema: Self::of_type(ty)? })
        };
        Ok(Self { kind: Kind::Record(columns.iter().map(member).collect::<Result<_>>()?), null_branch: None })
    }

    fn of_type(ty: &HiveType) -> Result<Self> {
        let kind = match ty {
            HiveType::TinyInt | HiveType::SmallInt => Kind::Simple(HiveType::Int),
            &HiveType::Decimal { precision, scale } => Kind::Decimal { precision, scale, size: None },
            HiveType::Timestamp => Kind::Timestamp { unit_nanos: NANOS_PER_MILLI as i64 },
            HiveType::Array(element) => Kind::Array(Box::new(Self::of_type(element)?)),
            HiveType::Map(key, value) if **key == HiveType::String => Kind::Map(Box::new(Self::of_type(value)?)),
            HiveType::Struct(fields) => Self::of_columns(fields)?.kind,
            HiveType::Map(..) | HiveType::Void | HiveType::IntervalYearMonth | HiveType::IntervalDayTime => {
                return Err(Error::Unsupported(format!("the type {ty} in Avro")));
            }
            simple => Kind::Simple(simple.clone()),
        };
        Ok(Self { kind, null_branch: Some(0) })
    }

    pub fn hive_type(&self) -> HiveType {
        match &self.kind {
            Kind::Simple(ty) => ty.clone(),
            Kind::Fixed(_) => HiveType::Binary,
            Kind::Enum(_) => HiveType::String,
            &Kind::Decimal { precision, scale, .. } => HiveType::Decimal { precision, scale },
            Kind::Timestamp { .. } => HiveType::Timestamp,
            Kind::Array(element) => HiveType::array(element.hive_type()),
            Kind::Map(value) => HiveType::map(HiveType::String, value.hive_type()),
            Kind::Record(_) => HiveType::Struct(self.columns()),
        }
    }

    /// A record's fields.
    pub fn columns(&self) -> Vec<Field> {
        self.members().iter().map(|member| Field::new(&member.label, member.schema.hive_type())).collect()
    }

    /// Takes the names of the fields from `ty`, by position. The types must agree.
    pub fn declared_as(mut self, ty: &HiveType) -> Result<Self> {
        self.relabel(ty);
        match self.hive_type() {
            own if own == *ty => Ok(self),
            own => Err(Error::Invalid(format!("the Avro schema gives {own}, not {ty}"))),
        }
    }

    fn relabel(&mut self, ty: &HiveType) {
        match (&mut self.kind, ty) {
            (Kind::Array(inner), HiveType::Array(ty)) | (Kind::Map(inner), HiveType::Map(_, ty)) => inner.relabel(ty),
            (Kind::Record(members), HiveType::Struct(fields)) => {
                for (member, field) in members.iter_mut().zip(fields) {
                    member.label.clone_from(&field.name);
                    member.schema.relabel(&field.ty);
                }
            }
            _ => {}
        }
    }

    pub(crate) fn members(&self) -> &[Member] {
        match &self.kind {
            Kind::Record(members) => members,
            _ => &[],
        }
    }
}

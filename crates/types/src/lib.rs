//! Hive's types and their text forms, on Arrow arrays.
//!
//! The scalar modules parse one value from bytes and append its text to a buffer. A [`FieldCodec`] turns a column of
//! cells or of a text file's fields into an array and back, as `LazySimpleSerDe` does. [`print`] writes result rows.

mod bad_values;
pub mod binary;
pub mod boolean;
pub mod datetime;
pub mod decimal;
mod field;
pub mod float;
mod hive_type;
pub mod integer;
pub mod interval;
pub mod print;
pub mod string;

pub use bad_values::BadValues;
pub use field::{FieldCodec, Place, Storage, TextOptions, build_map};
pub use hive_type::{Field, HiveType, arrow_schema};

/// A table's serde properties, overlaid with its table properties.
pub type Properties = std::collections::BTreeMap<String, String>;

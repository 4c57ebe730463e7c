//! Hive's types and their text forms, on Arrow arrays.

mod hive_type;

pub use hive_type::{Field, HiveType, arrow_schema};

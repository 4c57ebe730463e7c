//! Hive's types and their text forms, on Arrow arrays.
//!
//! The scalar modules parse one value from bytes and append its text to a buffer.

pub mod binary;
pub mod boolean;
pub mod datetime;
pub mod decimal;
pub mod float;
mod hive_type;
pub mod integer;
pub mod interval;
pub mod string;

pub use hive_type::{Field, HiveType, arrow_schema};

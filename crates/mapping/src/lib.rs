//! The column mapping of Hive's HBase storage handler, and skep's key templates.
//!
//! A [`Mapping`] is a table's columns and properties, checked. It says what to scan for a projection, makes the
//! [`Decoder`] from cells to Arrow and the [`Encoder`] from Arrow to rows, and turns a [`Predicate`] into key ranges.
//!
//! ```
//! use skep_mapping::Mapping;
//! use skep_types::{Field, HiveType};
//!
//! let columns = [Field::new("page", HiveType::String), Field::new("views", HiveType::BigInt)];
//! let properties = [("hbase.columns.mapping".into(), ":key,f:views#b".into())].into();
//! let mapping = Mapping::new("pages", &columns, &properties)?;
//! assert_eq!(mapping.families(), ["f"]);
//! # Ok::<(), skep_model::Error>(())
//! ```

mod avro;
mod decode;
mod encode;
mod entry;
mod key;
mod mapping;
mod pushdown;

pub use avro::generated_columns;
pub use decode::Decoder;
pub use encode::{Change, ChangeEncoder, Encoded, Encoder};
pub use key::{KeyExpression, KeyExpressions};
pub use mapping::Mapping;
pub use pushdown::{Comparison, Operand, Predicate, Pushdown};

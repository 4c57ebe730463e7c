//! Hive's text, Parquet, ORC and Avro files, read to and written from Arrow.
//!
//! A [`Format`] cuts a file into [`FileSplit`]s, a [`FileScan`] reads one of those, and a [`BatchWriter`] writes one file.

mod avro;
mod columnar;
mod convert;
mod format;
mod orc;
mod parquet;
mod scan;
mod storage;
mod text;
mod writer;

pub use format::Format;
pub use scan::{FileScan, FileSplit, ScanContext};
pub use storage::Storage;
pub use text::{LineCounts, text_of};
pub use writer::{BatchWriter, Written};

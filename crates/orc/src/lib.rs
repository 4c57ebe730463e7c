//! Reads and writes ORC files with every type of Hive.
//!
//! ```text
//! "ORC" | stripe… | stripe statistics | footer | postscript | postscript length: u8
//! stripe = row index of each column | streams of each column | stripe footer
//! ```
//!
//! Arrays are of [`skep_types::HiveType::to_arrow`]'s types, except that text is `Binary` at every depth: ORC's strings
//! are any bytes. That, and lengths checked before memory is taken, is why the reader is not `orc-rust`'s.

mod compression;
mod proto;
mod read;
mod schema;
mod timestamp;
mod varint;
mod write;

pub use compression::Compression;
pub use read::{OrcFile, StripeReader};
pub use write::OrcWriter;

/// What is wrong with some stored bytes. The reader adds the file, the offset and the column.
type Damage = &'static str;

const MAGIC: &str = "ORC";

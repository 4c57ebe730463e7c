//! Parquet files as a table's rows.
//!
//! The `parquet` crate's Arrow layer insists on UTF-8 and has no INT96 of full range. So it is shown a schema in which
//! strings are plain bytes and an INT96 is twelve bytes, whose pages are the same.

mod int96;
mod leaf;
mod quiet;
mod read;
mod schema;
mod write;

use skep_model::Result;

pub use self::read::read;
pub use self::write::encoder;
use crate::columnar::{Columnar, OptionNames};
use crate::format::Settings;

/// Where Hive notes the zone from which it converted a file's times to UTC.
const WRITER_ZONE_KEY: &str = "writer.time.zone";

pub fn options(settings: &Settings<'_>) -> Result<Columnar> {
    let names = OptionNames {
        compression: (&["parquet.compression"], "SNAPPY"),
        block_bytes: ("parquet.block.size", 128 << 20),
        by_position: "parquet.column.index.access",
    };
    Columnar::new(settings, &names)
}

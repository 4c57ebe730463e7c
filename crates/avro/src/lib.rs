//! Avro schemas, containers and records as Hive's types, on Arrow arrays.
//!
//! `arrow-avro` turns records into arrays and back, under a schema that is cut down to what decides the bytes. This
//! crate gives those arrays Hive's types, and frames the blocks itself, since files are split and cells are joined.

mod cells;
mod container;
mod read;
mod schema;
mod schema_json;
mod write;

pub use cells::{decode_cells, encode_cells};
pub use container::{Block, Codec, Header, SYNC_BYTES};
pub use read::decode;
pub use schema::Schema;
pub use write::encode;

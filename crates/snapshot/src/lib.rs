//! Reads HBase snapshots straight from their files, and writes ones that HBase can clone.
//!
//! A [`Root`] is an `hbase.rootdir` or the target of an export. Reading needs no server and writes nothing.

mod export;
mod file_name;
mod layouts;
mod manifest;
mod moving_file;
mod removal;
mod root;
mod source;
mod wire;

pub use export::{ExportFile, ExportRegion};
pub use file_name::{Location, region_name};
pub use manifest::{Manifest, ManifestFile, ManifestRegion};
pub use root::Root;
pub use source::ReadOptions;

//! The directories of file tables, on the local disk, HDFS and S3. Nothing here looks inside a file.
//!
//! Readers list through [`Warehouse::list`]. Writers fill the hidden directory of a [`Transaction`] and commit the
//! files by name. Whenever a statement fails or is killed, a table lists as all old or all new.

mod glob;
mod guard;
mod journal;
mod listing;
mod load_data;
mod lock;
mod names;
mod partition;
mod plan;
mod transaction;
mod warehouse;

pub use load_data::LoadData;
pub use partition::{
    DEFAULT_PARTITION, Discovered, Partition, parse_partition_name, partition_location, partition_name,
};
pub use transaction::{Change, Committed, Staging, Transaction};
pub use warehouse::{TableDir, Warehouse};

//! Bulk loads: rows become HFiles beside the table, which then takes them in.
//!
//! | Step | Does | The table |
//! |---|---|---|
//! | [`BulkLoad::begin`] | refuses what is unsafe, makes the staging directories, fixes the timestamp | is unchanged |
//! | [`BulkLoad::stage`] | writes the files, copies them to each target, and reads all back | is unchanged |
//! | [`StagedLoad::commit`] | cuts files to the regions of the moment, loads them, reads sampled keys | changes |
//!
//! Each step is noted in a [`Journal`](crate::Journal) first, so that another process can [`StagedLoad::resume`] or
//! [`abort`] the load.

mod adopt;
mod clean_up;
mod commit;
mod copy;
mod cut;
mod file_set;
mod foreign;
mod holds;
mod load;
mod outlet;
mod read_back;
mod safety;
mod segments;
mod settle;
mod spec;
mod stamp;
mod target;
mod throttle;
mod verify;
mod write;

pub use clean_up::{abort, give_up};
pub use commit::{BulkReport, StagedLoad};
pub use foreign::ForeignFiles;
pub use load::{BulkLoad, BulkOptions};
pub use read_back::ReadBack;
pub(crate) use read_back::Sample;
pub use spec::FileSpec;
pub(crate) use stamp::Stamp;
pub use target::{Access, Target};
pub use write::{StagedFiles, write_files};

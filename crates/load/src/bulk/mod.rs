//! Bulk loads: rows become HFiles beside the table, which then takes them in.
//!
//! | Step | Does | The table |
//! |---|---|---|
//! | [`BulkLoad::begin`] | refuses what is unsafe, makes the staging directory, fixes the timestamp | is unchanged |
//! | [`BulkLoad::stage`] | writes the files and reads them back | is unchanged |
//! | [`StagedLoad::commit`] | cuts files to the regions of the moment, loads them, reads sampled keys | changes |

mod adopt;
mod cut;
mod file_set;
mod load;
mod read_back;
mod safety;
mod segments;
mod spec;
mod stamp;
mod verify;
mod write;

pub use load::{BulkLoad, BulkOptions, BulkReport, StagedLoad};
pub use read_back::ReadBack;
pub use spec::FileSpec;
pub use write::{StagedFiles, write_files};

//! Writes rows into an HBase table.
//!
//! Every write goes through the [`Sorter`] first. So rows with one key merge in one place, a bad value stops the
//! statement before anything is written, and a statement never reads its own writes. The [`Sorted`] rows then leave
//! as Puts, through [`put()`], or as HFiles, through a [`BulkLoad`].

mod bulk;
mod parallel;
mod put;
mod report;
mod sort;

pub use bulk::{BulkLoad, BulkOptions, BulkReport, FileSpec, ReadBack, StagedFiles, StagedLoad, write_files};
pub use put::{PutOptions, put};
pub use report::Counts;
pub use sort::{SortInput, SortOptions, Sorted, Sorter};

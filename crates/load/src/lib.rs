//! Writes rows into an HBase table.
//!
//! Every write goes through the [`Sorter`] first. So rows with one key merge in one place, a bad value stops the
//! statement before anything is written, and a statement never reads its own writes. The [`Sorted`] rows then leave
//! as Puts, through [`put()`], or as HFiles, through a [`BulkLoad`]. A load's [`Journal`] lets it outlive its process.

mod bulk;
mod change;
mod journal;
mod observe;
mod parallel;
mod put;
mod report;
mod sort;

pub use bulk::{
    Access, BulkLoad, BulkOptions, BulkReport, FileSpec, ForeignFiles, ReadBack, StagedFiles, StagedLoad, Target,
    abort, give_up, write_files,
};
pub use change::{Skipped, change};
pub use journal::{Journal, Journals, Site, State};
pub use observe::{Alerts, Event, LoadReport, RegionShare, TargetReport, metrics};
pub use put::{PutOptions, put};
pub use report::Counts;
pub use sort::{SortInput, SortOptions, Sorted, Sorter};

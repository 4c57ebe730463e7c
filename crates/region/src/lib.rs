//! A table read straight from its store files, with the view that a RegionServer would give.
//!
//! Snapshots, the embedded store and its compactions all read through a [`FileSource`]. A scan has three layers:
//!
//! 1. a *cursor* walks the blocks of one file, within the scan's key ranges;
//! 2. the *merge* orders a region's cursors, and hands on *runs* of cells that lie together in one block;
//! 3. the *visibility* rules apply markers, versions and expiry. A run that none can touch is passed on whole.

mod batcher;
mod compaction;
mod cursor;
mod files;
mod merge;
mod mob;
mod reverse;
mod scan;
mod search;
mod selection;
mod source;
mod splits;
mod store;
mod table;
mod visibility;

pub use compaction::{CompactingScan, Compaction};
pub use files::{Half, Opener, RegionFiles, StoreFile};
pub use mob::MobFiles;
pub use source::{FileSource, ReadOptions, check_family};

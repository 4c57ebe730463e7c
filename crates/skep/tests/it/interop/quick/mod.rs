pub mod changes;
mod clusters;
mod compaction;
mod loads;
mod pushdown;
mod scripts;
mod snapshots;

mod clusters;
mod compaction;
mod loads;
mod scripts;
mod snapshots;

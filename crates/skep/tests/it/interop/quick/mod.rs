mod clusters;
mod compaction;
mod scripts;
mod snapshots;

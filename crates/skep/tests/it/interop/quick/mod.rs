mod clusters;
mod scripts;
mod snapshots;

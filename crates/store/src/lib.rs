//! The embedded store: HBase's storage model on one machine, shared by any number of processes, with no daemon.
//!
//! Cells live in HFiles. SQLite lists those files and logs the cells that are not yet in one, so each change is one
//! transaction, made after its files are durable. `docs/store.md` has the layout and the guarantees.

mod admin;
mod change;
mod compaction;
mod creation;
mod draft;
mod manifest;
mod options;
mod pending;
mod rewrite;
mod selector;
mod sieve;
mod snapshots;
mod store;
mod sweep;
mod table;
mod view;
mod writer;

pub use compaction::CompactionPolicy;
pub use options::Options;
pub use store::Store;

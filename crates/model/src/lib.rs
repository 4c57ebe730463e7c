//! What every part of skep shares: cells, key ranges, table schemas, errors, and the two seams.
//!
//! A [`Source`] is something to read: a live table, a snapshot or an embedded table. A [`Backend`] holds tables:
//! a cluster or the embedded store. Nothing here knows of SQL or Arrow.

mod admin;
mod backend;
mod batch;
mod cell;
mod change;
mod changed;
mod compare;
mod config;
mod error;
mod escape;
mod filter;
mod hints;
mod in_order;
mod key_tail;
pub mod network;
mod progress;
pub mod proto;
mod range;
mod reads;
mod rows;
mod safety;
mod scan;
mod schema;
mod secret;

pub use admin::{Admin, CellEdit, EditKind, Selection, Selector};
pub use backend::{Adopted, Announce, Backend, Durability, LoadCall, Region, SnapshotInfo, Staged, Writer};
pub use batch::{CellBatch, CellBatchBuilder, CellRef, Row};
pub use cell::{Cell, CellKind, Key, MAX_ROW_KEY_BYTES, SERVER_TIME};
pub use change::{CellChange, Expected};
pub use compare::same_bytes;
pub use config::Config;
pub use error::{Error, IoContext, Result};
pub use escape::{Escaped, Excerpt, unescape};
pub use filter::{CellPart, ColumnName, Comparator, Comparison, Filter, Operator};
pub use hints::{Hints, ValueForm, ValueTest};
pub use in_order::in_order;
pub use key_tail::{KeyTail, Stride};
pub use progress::Progress;
pub use range::{KeyRange, KeyRanges};
pub use reads::{ReadMeter, Reads};
pub use rows::{PackedCell, PackedRow, RowBatch, WriteColumn};
pub use safety::{SAFETY_SNAPSHOT_LIFE, disable_behind_snapshot};
pub use scan::{Column, LiveTuning, Qualifiers, Scan, Source, Split, TimeRange};
pub use schema::{ANY_FAMILY, FamilySchema, TableName, TableSchema, check_name};
pub use secret::{SECRET_WORDS, is_secret_name};

/// Milliseconds since the epoch, the unit of HBase's timestamps.
pub fn now_millis() -> i64 {
    std::time::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_millis() as i64)
}

//! What a table is made of.

use std::sync::Arc;

use bytes::Bytes;
use futures::future::BoxFuture;
use skep_fs::RandomRead;
use skep_model::{CellBatch, KeyRange, Result};

#[derive(Clone, Default)]
pub struct RegionFiles {
    pub range: KeyRange,
    /// Of all families, in any order.
    pub files: Vec<StoreFile>,
    /// Puts and markers in key order, newer than any file. Of two with one key, the first counts.
    pub memory: CellBatch,
}

/// Opens a file when a scan first needs it, and perhaps again later.
pub type Opener = Arc<dyn Fn() -> BoxFuture<'static, Result<Arc<dyn RandomRead>>> + Send + Sync>;

#[derive(Clone)]
pub struct StoreFile {
    pub family: String,
    /// Its name in the store, even if that is a link or a reference. With `_SeqId_<n>_` in it, every cell takes the
    /// sequence id n, so of two such files the higher wins every tie.
    pub name: String,
    /// Of the whole file. Only estimates use it.
    pub size: u64,
    pub half: Option<Half>,
    pub open: Opener,
}

/// The part of a file that a split or a merge refers to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Half {
    /// This row and those above it.
    Top(Bytes),
    /// The rows below this one.
    Bottom(Bytes),
}

impl StoreFile {
    pub(crate) fn rows(&self) -> KeyRange {
        match &self.half {
            None => KeyRange::ALL,
            Some(Half::Top(row)) => KeyRange { start: row.clone(), end: None },
            Some(Half::Bottom(row)) => KeyRange { start: Bytes::new(), end: Some(row.clone()) },
        }
    }

    /// An estimate of the bytes that belong to its region.
    pub(crate) fn share(&self) -> u64 {
        if self.half.is_some() { self.size.div_ceil(2) } else { self.size }
    }

    /// The sequence id that a bulk load has put into the name.
    pub(crate) fn loaded_sequence_id(&self) -> Option<i64> {
        self.name.rsplit_once("SeqId_")?.1.split_once('_')?.0.parse().ok()
    }
}

//! Reading a part of a file as a table's rows.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::RecordBatch;
use futures::stream::{self, BoxStream, StreamExt};
use serde::{Deserialize, Serialize};
use skep_fs::{FileSystems, Url};
use skep_model::{Error, Progress, Result};
use skep_types::Field;

use crate::Format;

/// The lines, row groups or stripes that start in a range of a file's bytes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileSplit {
    pub url: Url,
    pub range: Range<u64>,
}

/// What to read from each file of a table.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileScan {
    pub format: Format,
    /// All the columns that the files hold, so no partition columns.
    pub columns: Vec<Field>,
    /// Indexes into `columns`, in any order. With none, batches have only a row count.
    pub projection: Vec<usize>,
}

/// What a running statement lends to its scans.
#[derive(Clone)]
pub struct ScanContext {
    pub file_systems: FileSystems,
    /// Advanced by rows read and by bytes of the split's range.
    pub progress: Arc<Progress>,
}

impl FileScan {
    /// Batches of the projected columns, in the file's order. Decoding happens in the poll.
    pub fn read(&self, _split: FileSplit, _context: ScanContext) -> BoxStream<'static, Result<RecordBatch>> {
        stream::iter([Err(Error::Unsupported(format!("reading {}", self.format.storage().name())))]).boxed()
    }
}

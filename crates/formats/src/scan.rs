//! Reading a part of a file as a table's rows.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions};
use arrow::datatypes::SchemaRef;
use futures::TryFutureExt;
use futures::stream::{self, BoxStream, StreamExt, TryStreamExt};
use serde::{Deserialize, Serialize};
use skep_fs::{FileSystems, RandomRead, Url};
use skep_model::{Error, Progress, Result};
use skep_types::{BadValues, Field, arrow_schema};

use crate::format::Layout;
use crate::{Format, LineCounts, orc, parquet};

pub(crate) const MAX_BATCH_ROWS: usize = 8192;
const MAX_BATCH_BYTES: usize = 16 << 20;
/// What a reader aims a batch at, leaving room for rows that are larger than it expects.
pub(crate) const TARGET_BATCH_BYTES: usize = MAX_BATCH_BYTES / 4;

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
    pub bad_values: BadValues,
    /// Start each statement with the default, and afterwards report [`LineCounts::blank`].
    pub lines: Arc<LineCounts>,
}

/// One split, as a format's reader is given it.
pub(crate) struct Request {
    pub file: Arc<dyn RandomRead>,
    pub split: FileSplit,
    pub columns: Vec<Field>,
    /// Ascending indexes into `columns`.
    pub wanted: Vec<usize>,
    pub context: ScanContext,
}

impl Request {
    pub fn wanted_columns(&self) -> impl Iterator<Item = &Field> {
        self.wanted.iter().map(|&index| &self.columns[index])
    }
}

/// What a format's reader gives back.
pub(crate) struct Rows {
    pub count: usize,
    /// One for each wanted column.
    pub arrays: Vec<ArrayRef>,
    /// How far into the file the reader has come.
    pub offset: u64,
}

pub(crate) type RowStream = BoxStream<'static, Result<Rows>>;

impl FileScan {
    /// Batches of the projected columns, in the file's order. Decoding happens in the poll.
    pub fn read(&self, split: FileSplit, context: ScanContext) -> BoxStream<'static, Result<RecordBatch>> {
        let mut wanted = self.projection.clone();
        wanted.sort_unstable();
        wanted.dedup();
        let order = Vec::from_iter(self.projection.iter().map(|index| wanted.partition_point(|other| other < index)));
        let schema = arrow_schema(&Vec::from_iter(self.projection.iter().map(|&index| self.columns[index].clone())));

        let (progress, Range { start: mut counted, end }) = (context.progress.clone(), split.range.clone());
        let last = stream::iter([Ok(Rows { count: 0, arrays: Vec::new(), offset: end })]);
        let rows = self.clone().open(split, wanted, context).try_flatten_stream().chain(last);
        let batches = rows.map(move |rows| {
            let rows = rows?;
            let offset = rows.offset.clamp(counted, end);
            progress.advance(rows.count as u64, offset - std::mem::replace(&mut counted, offset));
            Ok::<_, Error>(stream::iter(into_batches(&rows, &schema, &order)?).map(Ok))
        });
        batches.try_flatten().boxed()
    }

    async fn open(self, split: FileSplit, wanted: Vec<usize>, context: ScanContext) -> Result<RowStream> {
        let file = context.file_systems.open(&split.url).await?;
        if file.len() < split.range.end {
            return Err(Error::corrupt(file.name(), file.len(), "it has become shorter since it was listed"));
        }
        let request = Request { file, split, columns: self.columns, wanted, context };
        match self.format.layout {
            Layout::Text(text) => text.read(request).await,
            Layout::Avro(avro) => avro.read(request).await,
            Layout::Parquet(options) => parquet::read(options, request).await,
            Layout::Orc(options) => orc::read(options, request).await,
        }
    }
}

fn into_batches(rows: &Rows, schema: &SchemaRef, order: &[usize]) -> Result<Vec<RecordBatch>> {
    if rows.count == 0 {
        return Ok(Vec::new());
    }
    let arrays = order.iter().map(|&index| rows.arrays[index].clone()).collect();
    let options = RecordBatchOptions::new().with_row_count(Some(rows.count));
    let batch = RecordBatch::try_new_with_options(schema.clone(), arrays, &options).map_err(Error::internal)?;
    let step = (rows.count / batch.get_array_memory_size().div_ceil(MAX_BATCH_BYTES).max(1)).max(1);
    Ok((0..rows.count).step_by(step).map(|start| batch.slice(start, step.min(rows.count - start))).collect())
}

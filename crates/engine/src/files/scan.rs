//! Reads splits of a table's files, and adds the columns that come from their paths.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, StringArray, UInt32Array};
use arrow::datatypes::SchemaRef;
use arrow::record_batch::{RecordBatch, RecordBatchOptions};
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use serde::{Deserialize, Serialize};
use skep_formats::{FileSplit, ScanContext};
use skep_fs::UrlExt;
use skep_model::{Error, Progress, Result};
use skep_types::{Field, arrow_schema};

use super::partition_values;
use crate::context::StatementContext;
use crate::exec::Meter;

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct FileScan {
    pub table: String,
    pub files: skep_formats::FileScan,
    /// The table's own `skep.bad.values`.
    pub bad_values: Option<String>,
    /// Each with its index among the files' columns, the partition columns and the file's name, in that order.
    pub output: Vec<(usize, Field)>,
    pub splits: Vec<PartitionSplit>,
    /// The values of the partitions that are read.
    pub partitions: Vec<Vec<Option<String>>>,
    /// For each of those, its format if it has one of its own.
    pub formats: Vec<Option<skep_formats::Format>>,
    /// How many the table has, if it is partitioned.
    pub all_partitions: Option<usize>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct PartitionSplit {
    pub partition: usize,
    pub split: FileSplit,
}

impl FileScan {
    pub fn schema(&self) -> SchemaRef {
        arrow_schema(&self.output.iter().map(|(_, field)| field.clone()).collect::<Vec<_>>())
    }

    pub fn split_bytes(&self) -> Vec<u64> {
        self.splits.iter().map(|it| it.split.range.end - it.split.range.start).collect()
    }

    pub fn read(
        &self,
        splits: Range<usize>,
        statement: &StatementContext,
        meter: Meter,
    ) -> Result<BoxStream<'static, Result<RecordBatch>>> {
        let bad_values = statement.bad_values.with_mode(self.bad_values.as_deref())?;
        let schema = self.schema();
        let read = |PartitionSplit { partition, split }: &PartitionSplit| {
            let mut constants = self.constants(&self.partitions[*partition], split)?;
            let (progress, mut counted_bytes) = (Arc::new(Progress::default()), 0);
            let (file_systems, lines) = (statement.files.clone(), statement.lines.clone());
            let context =
                ScanContext { file_systems, progress: progress.clone(), bad_values: bad_values.clone(), lines };
            let (schema, meter) = (schema.clone(), meter.clone());
            let own =
                self.formats[*partition].clone().map(|format| skep_formats::FileScan { format, ..self.files.clone() });
            Ok(own.as_ref().unwrap_or(&self.files).read(split.clone(), context).map(move |batch| {
                let batch = batch?;
                meter.add_rows(batch.num_rows());
                meter.add_bytes(progress.bytes() - std::mem::replace(&mut counted_bytes, progress.bytes()));
                widen(&batch, &mut constants, &schema)
            }))
        };
        let streams: Vec<Result<_>> = self.splits[splits].iter().map(read).collect();
        Ok(stream::iter(streams).try_flatten().boxed())
    }

    /// For each output column: its one value in this split, or `None` if the file holds it.
    fn constants(&self, partition: &[Option<String>], split: &FileSplit) -> Result<Vec<Option<ArrayRef>>> {
        let constant = |(index, field): &(usize, Field)| {
            let index = index.checked_sub(self.files.columns.len())?;
            Some(match partition.get(index) {
                Some(value) => partition_values(field, [value.as_deref()]),
                None => Ok(Arc::new(StringArray::from(vec![split.url.to_hadoop()])) as ArrayRef),
            })
        };
        self.output.iter().map(|column| constant(column).transpose()).collect()
    }
}

/// Each constant grows to the longest batch so far, and is then only sliced.
fn widen(batch: &RecordBatch, constants: &mut [Option<ArrayRef>], schema: &SchemaRef) -> Result<RecordBatch> {
    let rows = batch.num_rows();
    let mut stored = batch.columns().iter();
    let column = |constant: &mut Option<ArrayRef>| match constant {
        None => Ok(stored.next().expect("the files give each projected column").clone()),
        Some(values) => {
            if values.len() < rows {
                *values = arrow::compute::take(values, &UInt32Array::from_value(0, rows), None)?;
            }
            Ok(values.slice(0, rows))
        }
    };
    let options = RecordBatchOptions::new().with_row_count(Some(rows));
    let columns: Result<_, arrow::error::ArrowError> = constants.iter_mut().map(column).collect();
    columns
        .and_then(|columns| RecordBatch::try_new_with_options(schema.clone(), columns, &options))
        .map_err(Error::internal)
}

impl fmt::Display for FileScan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let columns: Vec<_> = self.output.iter().map(|(_, field)| field.name.as_str()).collect();
        write!(
            f,
            "table={}, format={}, columns=[{}]",
            self.table,
            self.files.format.storage().name(),
            columns.join(", ")
        )?;
        if let Some(all) = self.all_partitions {
            write!(f, ", partitions={} of {all}", self.partitions.len())?;
        }
        write!(f, ", splits={}", self.splits.len())
    }
}

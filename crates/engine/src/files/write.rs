//! Writes one stream of rows into staged files, one or more for each partition that the rows name.

use std::collections::HashMap;

use arrow::array::UInt32Array;
use arrow::compute::take_record_batch;
use arrow::record_batch::RecordBatch;
use arrow::row::{RowConverter, SortField};
use futures::TryStreamExt;
use futures::stream::BoxStream;
use serde::{Deserialize, Serialize};
use skep_formats::{BatchWriter, Format};
use skep_fs::{FileSystems, Url};
use skep_model::{Error, Result};
use skep_types::Field;
use skep_warehouse::Staging;

use super::partition_text;

/// The rows hold the files' columns and then the dynamic partition columns.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct FileWrite {
    pub format: Format,
    pub columns: Vec<Field>,
    pub dynamic_columns: Vec<Field>,
    pub staging: Staging,
    /// These three are for one stream.
    pub memory_bytes: usize,
    pub max_open_files: usize,
    pub max_partitions: usize,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct WrittenFile {
    /// The values of the dynamic partition columns.
    pub partition: Vec<Option<String>>,
    pub url: Url,
    pub rows: u64,
    pub bytes: u64,
}

#[derive(Default)]
struct Output {
    partition: Vec<Option<String>>,
    file: Option<(Url, BatchWriter)>,
    /// Rows that found too many files open. They gather here, so that interleaved partitions still make few files.
    waiting: Vec<RecordBatch>,
    waiting_bytes: usize,
}

impl Output {
    fn memory(&self) -> usize {
        self.waiting_bytes + self.file.as_ref().map_or(0, |(_, writer)| writer.buffered_bytes())
    }
}

struct Outputs<'a> {
    spec: &'a FileWrite,
    files: &'a FileSystems,
    converter: RowConverter,
    /// From the encoded values of the dynamic columns to an index in `outputs`.
    index: HashMap<Box<[u8]>, usize>,
    outputs: Vec<Output>,
    open_files: usize,
    written: Vec<WrittenFile>,
}

impl FileWrite {
    /// The files of each partition come in row order.
    pub async fn run(
        &self,
        mut batches: BoxStream<'static, Result<RecordBatch>>,
        files: &FileSystems,
    ) -> Result<Vec<WrittenFile>> {
        let sort_fields = self.dynamic_columns.iter().map(|field| SortField::new(field.ty.to_arrow())).collect();
        let converter = RowConverter::new(sort_fields).map_err(Error::internal)?;
        let mut outputs = Outputs {
            spec: self,
            files,
            converter,
            index: HashMap::new(),
            outputs: Vec::new(),
            open_files: 0,
            written: Vec::new(),
        };
        while let Some(batch) = batches.try_next().await? {
            for (output, rows) in outputs.route(&batch)? {
                outputs.append(output, rows).await?;
            }
            outputs.keep_within_memory().await?;
        }
        for output in 0..outputs.outputs.len() {
            outputs.finish(output).await?;
        }
        Ok(outputs.written)
    }

    pub fn too_many_partitions(&self) -> Error {
        Error::Limit(format!(
            "the statement writes more than {} partitions; raise hive.exec.max.dynamic.partitions if it should",
            self.max_partitions
        ))
    }
}

impl Outputs<'_> {
    /// Cuts a batch by partition.
    fn route(&mut self, batch: &RecordBatch) -> Result<Vec<(usize, RecordBatch)>> {
        let stored = batch.project(&Vec::from_iter(0..self.spec.columns.len())).map_err(Error::internal)?;
        let dynamic = &batch.columns()[self.spec.columns.len()..];
        if batch.num_rows() == 0 {
            return Ok(Vec::new());
        }
        if dynamic.is_empty() {
            return Ok(vec![(self.output_of(&[], batch, 0)?, stored)]);
        }
        let keys = self.converter.convert_columns(dynamic).map_err(Error::internal)?;
        let mut rows_of: HashMap<usize, Vec<u32>> = HashMap::new();
        let mut start = 0;
        while start < keys.num_rows() {
            let key = keys.row(start);
            let end = (start + 1..keys.num_rows()).find(|&row| keys.row(row) != key).unwrap_or(keys.num_rows());
            rows_of.entry(self.output_of(key.data(), batch, start)?).or_default().extend(start as u32..end as u32);
            start = end;
        }
        let part = |(output, rows): (usize, Vec<u32>)| match rows.len() == stored.num_rows() {
            true => Ok((output, stored.clone())),
            false => Ok((output, take_record_batch(&stored, &UInt32Array::from(rows)).map_err(Error::internal)?)),
        };
        rows_of.into_iter().map(part).collect()
    }

    fn output_of(&mut self, key: &[u8], batch: &RecordBatch, row: usize) -> Result<usize> {
        if let Some(&output) = self.index.get(key) {
            return Ok(output);
        }
        let columns = self.spec.dynamic_columns.iter().zip(&batch.columns()[self.spec.columns.len()..]);
        let partition: Vec<_> =
            columns.map(|(field, values)| partition_text(field, values, row)).collect::<Result<_>>()?;
        // NULL and the empty string are two keys and one partition.
        let known = self.outputs.iter().position(|output| output.partition == partition);
        if known.is_none() {
            if self.outputs.len() == self.spec.max_partitions {
                return Err(self.spec.too_many_partitions());
            }
            self.outputs.push(Output { partition, ..Output::default() });
        }
        Ok(*self.index.entry(key.into()).or_insert(known.unwrap_or(self.outputs.len() - 1)))
    }

    async fn append(&mut self, output: usize, rows: RecordBatch) -> Result<()> {
        let entry = &mut self.outputs[output];
        entry.waiting_bytes += rows.get_array_memory_size();
        entry.waiting.push(rows);
        if entry.file.is_some() || self.open_files < self.spec.max_open_files {
            self.write_waiting(output).await?;
        }
        Ok(())
    }

    async fn write_waiting(&mut self, output: usize) -> Result<()> {
        let Self { spec, files, .. } = *self;
        let output = &mut self.outputs[output];
        for rows in std::mem::take(&mut output.waiting) {
            let (_, writer) = match &mut output.file {
                Some(file) => file,
                None => {
                    let url = spec.staging.new_file(spec.format.extension())?;
                    let writer =
                        BatchWriter::new(&spec.format, &spec.columns, files.create(&url).await?, spec.memory_bytes)?;
                    self.open_files += 1;
                    output.file.insert((url, writer))
                }
            };
            writer.write(&rows).await?;
        }
        output.waiting_bytes = 0;
        Ok(())
    }

    async fn keep_within_memory(&mut self) -> Result<()> {
        let mut total: usize = self.outputs.iter().map(Output::memory).sum();
        if total <= self.spec.memory_bytes {
            return Ok(());
        }
        let mut largest_first = Vec::from_iter(0..self.outputs.len());
        largest_first.sort_by_key(|&output| std::cmp::Reverse(self.outputs[output].memory()));
        for output in largest_first {
            total -= self.outputs[output].memory();
            match &mut self.outputs[output].file {
                Some((_, writer)) => writer.flush().await?,
                None => self.finish(output).await?,
            }
            if total <= self.spec.memory_bytes * 3 / 4 {
                break;
            }
        }
        Ok(())
    }

    async fn finish(&mut self, output: usize) -> Result<()> {
        self.write_waiting(output).await?;
        let output = &mut self.outputs[output];
        if let Some((url, writer)) = output.file.take() {
            let written = writer.finish().await?;
            self.open_files -= 1;
            self.written.push(WrittenFile {
                partition: output.partition.clone(),
                url,
                rows: written.rows,
                bytes: written.bytes,
            });
        }
        Ok(())
    }
}

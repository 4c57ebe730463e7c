//! Reads the row groups that start in a split.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::RecordBatch;
use futures::stream::{self, StreamExt};
use parquet::DecodeResult;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};
use parquet::arrow::push_decoder::{ParquetPushDecoder, ParquetPushDecoderBuilder};
use parquet::errors::ParquetError;
use parquet::file::metadata::{FileMetaData, FooterTail, ParquetMetaData, ParquetMetaDataReader, RowGroupMetaData};
use parquet::schema::types::SchemaDescriptor;
use skep_fs::{RandomRead, read_ranges};
use skep_model::{Error, Result};
use skep_types::HiveType;

use super::leaf::{self, Clock};
use super::schema;
use crate::columnar::{ColumnMatch, Columnar};
use crate::convert::{leaf_types, map_leaves};
use crate::scan::{MAX_BATCH_ROWS, Request, RowStream, Rows, TARGET_BATCH_BYTES};

/// The footer's length and the magic.
const TAIL_BYTES: u64 = 8;

struct RowGroup {
    number: usize,
    offset: u64,
    /// The file's rows that are still to be read from it.
    rows: Range<u64>,
}

struct SplitReader {
    file: Arc<dyn RandomRead>,
    metadata: ArrowReaderMetadata,
    columns: ColumnMatch,
    /// Of the primitive columns that are read.
    leaves: Vec<HiveType>,
    clock: Clock,
    row_groups: VecDeque<RowGroup>,
    /// For the first of `row_groups`.
    decoder: Option<ParquetPushDecoder>,
}

/// Calls the `parquet` crate, which panics on some damaged files.
fn guarded<T>(file: &dyn RandomRead, offset: u64, call: impl FnOnce() -> Result<T, ParquetError>) -> Result<T> {
    match super::quiet::catch_panic(call) {
        Ok(Ok(value)) => Ok(value),
        Ok(Err(ParquetError::NYI(feature))) => Err(Error::Unsupported(format!("{}: {feature}", file.name()))),
        Ok(Err(error)) => Err(Error::corrupt(file.name(), offset, error)),
        Err(_) => Err(Error::corrupt(file.name(), offset, "it does not decode")),
    }
}

async fn read_footer(file: &dyn RandomRead) -> Result<ParquetMetaData> {
    let end = file.len().saturating_sub(TAIL_BYTES);
    let tail = FooterTail::try_from(&file.read_range(end..file.len()).await?[..])
        .map_err(|_| Error::corrupt(file.name(), end, "it is cut short, or it is not a Parquet file"))?;
    if tail.is_encrypted_footer() {
        return Err(Error::Unsupported(format!("Parquet encryption, which {} has,", file.name())));
    }
    let start = end.checked_sub(tail.metadata_length() as u64);
    let start = start.ok_or_else(|| Error::corrupt(file.name(), end, "its footer is longer than the file"))?;
    let footer = file.read_range(start..end).await?;
    guarded(file, start, || ParquetMetaDataReader::decode_metadata(&footer))
}

/// All the row groups, checked so that each falls in exactly one split.
fn row_groups(footer: &ParquetMetaData, file_length: u64) -> Result<Vec<RowGroup>, ParquetError> {
    let malformed = || ParquetError::General("its row groups do not agree with the file".into());
    let (mut row_groups, mut rows_before) = (Vec::new(), 0u64);
    for (number, row_group) in footer.row_groups().iter().enumerate().filter(|(_, group)| group.num_rows() != 0) {
        let offset = row_group.columns().first().map(|column| column.data_page_offset() as u64);
        let offset = offset.filter(|&offset| offset < file_length).ok_or_else(malformed)?;
        let end = rows_before.checked_add(row_group.num_rows().try_into()?).ok_or_else(malformed)?;
        row_groups.push(RowGroup { number, offset, rows: std::mem::replace(&mut rows_before, end)..end });
    }
    // Some writers leave the total at zero.
    let total = footer.file_metadata().num_rows() as u64;
    if total == rows_before || total == 0 { Ok(row_groups) } else { Err(malformed()) }
}

fn disguise(footer: &ParquetMetaData) -> Result<ArrowReaderMetadata, ParquetError> {
    let own = footer.file_metadata();
    let schema = Arc::new(SchemaDescriptor::new(schema::disguise(&own.schema_descr().root_schema_ptr(), true)?));
    let metadata = FileMetaData::new(own.version(), own.num_rows(), None, None, schema, None);
    let footer = ParquetMetaData::new(metadata, footer.row_groups().to_vec());
    ArrowReaderMetadata::try_new(Arc::new(footer), ArrowReaderOptions::new())
}

pub async fn read(options: Columnar, request: Request) -> Result<RowStream> {
    let file = request.file.clone();
    let footer = read_footer(&*file).await?;
    let (row_groups, metadata) =
        guarded(&*file, file.len(), || Ok((row_groups(&footer, file.len())?, disguise(&footer)?)))?;
    let (schema, fields) = (footer.file_metadata().schema_descr(), metadata.schema().fields());
    if fields.len() != schema.root_schema().get_fields().len() {
        return Err(Error::Unsupported(format!("a struct with no fields, which {} has,", file.name())));
    }
    let type_of = |column: usize| {
        let own = (0..schema.num_columns()).filter(|&leaf| schema.get_column_root_idx(leaf) == column);
        leaf::hive_type(fields[column].data_type(), &mut own.map(|leaf| &schema.columns()[leaf])).map_err(|ty| {
            Error::Unsupported(format!(
                "the type {ty}, which the column {} of {} has,",
                fields[column].name(),
                file.name()
            ))
        })
    };
    let names = Vec::from_iter(fields.iter().map(|field| field.name().as_str()));
    let columns = ColumnMatch::new(&options, &request, &names, type_of)?;
    let types: Vec<_> = columns.sources().iter().map(|&column| type_of(column)).collect::<Result<_>>()?;
    let split = SplitReader {
        leaves: types.iter().flat_map(leaf_types).cloned().collect(),
        clock: Clock::of(footer.file_metadata(), options.time_zone()),
        row_groups: row_groups.into_iter().filter(|group| request.split.range.contains(&group.offset)).collect(),
        decoder: None,
        file,
        metadata,
        columns,
    };
    Ok(stream::try_unfold(split, async |mut split| Ok(split.next().await?.map(|rows| (rows, split)))).boxed())
}

impl SplitReader {
    async fn next(&mut self) -> Result<Option<Rows>> {
        let Some(mut group) = self.row_groups.pop_front() else { return Ok(None) };
        let left = group.rows.end - group.rows.start;
        let mut rows =
            Rows { count: left.min(MAX_BATCH_ROWS as u64) as usize, arrays: Vec::new(), offset: group.offset };
        if !self.leaves.is_empty() {
            let batch = self.decode(&group).await?.filter(|batch| batch.num_rows() as u64 <= left);
            let miscounted =
                || Error::corrupt(self.file.name(), group.offset, "a row group has the wrong number of rows");
            let batch = batch.ok_or_else(miscounted)?;
            let mut types = self.leaves.iter();
            let mut normalize = |array: &_| self.clock.normalize(array, types.next().unwrap_or(&HiveType::Void));
            let arrays = batch.columns().iter().map(|array| map_leaves(array, &mut normalize)).collect::<Result<_>>();
            rows.count = batch.num_rows();
            rows.arrays = arrays.map_err(|error| match error {
                Error::Unsupported(feature) => {
                    Error::Unsupported(format!("{feature}, which {} needs,", self.file.name()))
                }
                error => Error::corrupt(self.file.name(), group.offset, error),
            })?;
        }
        let rows = self.columns.conform(rows, group.rows.start)?;
        group.rows.start += rows.count as u64;
        if group.rows.is_empty() {
            self.decoder = None;
        } else {
            self.row_groups.push_front(group);
        }
        Ok(Some(rows))
    }

    async fn decode(&mut self, group: &RowGroup) -> Result<Option<RecordBatch>> {
        let file = &*self.file;
        let decoder = match &mut self.decoder {
            Some(decoder) => decoder,
            vacant => vacant.insert(guarded(file, group.offset, || {
                let mask =
                    ProjectionMask::roots(self.metadata.parquet_schema(), self.columns.sources().iter().copied());
                ParquetPushDecoderBuilder::new_with_metadata(self.metadata.clone())
                    .with_batch_size(batch_rows(self.metadata.metadata().row_group(group.number), &mask))
                    .with_projection(mask)
                    .with_row_groups(vec![group.number])
                    .build()
            })?),
        };
        loop {
            match guarded(file, group.offset, || decoder.try_decode())? {
                DecodeResult::NeedsData(ranges) => {
                    let bytes = read_ranges(file, &ranges).await?;
                    guarded(file, group.offset, || decoder.push_ranges(ranges, bytes))?;
                }
                DecodeResult::Data(batch) => return Ok(Some(batch)),
                DecodeResult::Finished => return Ok(None),
            }
        }
    }
}

fn batch_rows(group: &RowGroupMetaData, mask: &ProjectionMask) -> usize {
    let columns = group.columns().iter().enumerate().filter(|(leaf, _)| mask.leaf_included(*leaf));
    let sizes = columns.map(|(_, column)| {
        let text = column.unencoded_byte_array_data_bytes().unwrap_or(column.uncompressed_size());
        text as f64 + column.num_values() as f64 * size_of::<u64>() as f64
    });
    let row_bytes = sizes.sum::<f64>() / group.num_rows() as f64;
    ((TARGET_BATCH_BYTES as f64 / row_bytes) as usize).clamp(1, MAX_BATCH_ROWS)
}

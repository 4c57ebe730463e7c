//! Writes Parquet as Hive 3 lays it out.

use std::collections::HashSet;
use std::sync::Arc;
use std::{io, mem};

use arrow::array::{Array, ArrayRef, AsArray, FixedSizeBinaryArray, RecordBatch};
use arrow::datatypes::{DataType, Decimal128Type, Field as ArrowField, Schema};
use bytes::Bytes;
use parquet::arrow::arrow_writer::{ArrowColumnWriter, ArrowRowGroupWriterFactory, compute_leaves};
use parquet::basic::{Compression, Type as Physical};
use parquet::errors::ParquetError;
use parquet::file::metadata::{ColumnChunkMetaData, KeyValue};
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::ColumnDescPtr;
use skep_model::{Error, Result};
use skep_types::{Field, HiveType, string};

use super::{WRITER_ZONE_KEY, int96, schema};
use crate::Storage;
use crate::columnar::{self, Columnar};
use crate::convert::{leaf_types, map_leaves};
use crate::writer::Encoder;

/// Small enough to be compressed while it is in the cache.
const PAGE_BYTES: usize = 256 << 10;
const DICTIONARY_SAMPLE: usize = 4096;
const MAX_DISTINCT_PERCENT: usize = 90;

/// The bytes of the file that have not yet been taken.
#[derive(Default)]
struct Pieces(Vec<Bytes>);

impl io::Write for Pieces {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.push(Bytes::copy_from_slice(bytes));
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

struct ParquetEncoder {
    columns: Vec<Field>,
    file: SerializedFileWriter<Pieces>,
    /// One for each primitive column of the open row group, or none.
    writers: Vec<ArrowColumnWriter>,
    block_bytes: usize,
}

pub fn encoder(options: &Columnar, columns: &[Field]) -> Result<Box<dyn Encoder>> {
    columnar::check_columns(Storage::Parquet, columns)?;
    let compression = match options.compression.as_str() {
        "UNCOMPRESSED" | "NONE" => Compression::UNCOMPRESSED,
        "SNAPPY" => Compression::SNAPPY,
        "GZIP" => Compression::GZIP(Default::default()),
        "ZSTD" => Compression::ZSTD(Default::default()),
        "LZ4" => Compression::LZ4,
        "LZ4_RAW" => Compression::LZ4_RAW,
        other => return Err(Error::Unsupported(format!("writing with parquet.compression={other}"))),
    };
    let properties = WriterProperties::builder()
        .set_compression(compression)
        .set_statistics_enabled(EnabledStatistics::Chunk)
        .set_data_page_size_limit(PAGE_BYTES)
        // Times are stored as they are, and this keeps every reader of Hive's from shifting them.
        .set_key_value_metadata(Some(vec![KeyValue::new(WRITER_ZONE_KEY.into(), "UTC".to_owned())]));
    let schema = schema::of_table(columns).map_err(Error::internal)?;
    let file = SerializedFileWriter::new(Pieces::default(), schema, Arc::new(properties.build()));
    let (file, block_bytes) = (file.map_err(Error::internal)?, options.block_bytes);
    Ok(Box::new(ParquetEncoder { columns: columns.to_vec(), file, writers: Vec::new(), block_bytes }))
}

impl ParquetEncoder {
    /// `leaves` are the first values of each primitive column. They decide which get a dictionary.
    fn open_row_group(&mut self, fields: &[ArrowField], leaves: &[ArrayRef]) -> Result<(), ParquetError> {
        let mut properties = (**self.file.properties()).clone().into_builder();
        for (column, _) in
            self.file.schema_descr().columns().iter().zip(leaves).filter(|(_, leaf)| is_mostly_unique(leaf))
        {
            properties = properties.set_column_dictionary_enabled(column.path().clone(), false);
        }
        let disguised = schema::disguise(&self.file.schema_descr().root_schema_ptr(), false)?;
        let stand_in = SerializedFileWriter::new(io::sink(), disguised, Arc::new(properties.build()))?;
        self.writers = ArrowRowGroupWriterFactory::new(&stand_in, Arc::new(Schema::new(fields.to_vec())))
            .create_column_writers(0)?;
        Ok(())
    }

    fn write_arrays(&mut self, arrays: &[ArrayRef], leaves: &[ArrayRef]) -> Result<(), ParquetError> {
        let field =
            |(column, array): (&Field, &ArrayRef)| ArrowField::new(&column.name, array.data_type().clone(), true);
        let fields = Vec::from_iter(self.columns.iter().zip(arrays).map(field));
        if self.writers.is_empty() {
            self.open_row_group(&fields, leaves)?;
        }
        let mut writers = self.writers.iter_mut();
        for (field, array) in fields.iter().zip(arrays) {
            compute_leaves(field, array)?.iter().zip(&mut writers).try_for_each(|(leaf, writer)| writer.write(leaf))?;
        }
        Ok(())
    }

    fn close_row_group(&mut self) -> Result<(), ParquetError> {
        if self.writers.is_empty() {
            return Ok(());
        }
        let columns = self.file.schema_descr().columns().to_vec();
        let mut row_group = self.file.next_row_group()?;
        for (writer, column) in mem::take(&mut self.writers).into_iter().zip(columns) {
            let mut chunk = writer.close()?;
            if column.physical_type() == Physical::INT96 {
                let closed = chunk.close_mut();
                (closed.metadata, closed.column_index) = (as_int96(&closed.metadata, column)?, None);
            }
            chunk.append_to_row_group(&mut row_group)?;
        }
        row_group.close()?;
        Ok(self.file.flush()?)
    }
}

impl Encoder for ParquetEncoder {
    fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        let (mut arrays, mut leaves) = (Vec::new(), Vec::new());
        for (column, array) in self.columns.iter().zip(batch.columns()) {
            let mut types = leaf_types(&column.ty).into_iter();
            arrays.push(map_leaves(array, &mut |array| {
                let stored = match types.next() {
                    Some(HiveType::Timestamp) => encode_times(array),
                    Some(ty) if ty.is_text() => Arc::new(string::array_to_bytes(array.as_string())),
                    _ => array.clone(),
                };
                leaves.push(stored.clone());
                Ok(stored)
            })?);
        }
        self.write_arrays(&arrays, &leaves).map_err(Error::internal)
    }

    fn buffered_bytes(&self) -> usize {
        self.writers.iter().map(ArrowColumnWriter::memory_size).sum()
    }

    fn block_bytes(&self) -> usize {
        self.block_bytes
    }

    fn flush(&mut self) -> Result<Vec<Bytes>> {
        self.close_row_group().map_err(Error::internal)?;
        Ok(mem::take(&mut self.file.inner_mut().0))
    }

    fn finish(&mut self) -> Result<Vec<Bytes>> {
        self.close_row_group().and_then(|()| self.file.finish()).map_err(Error::internal)?;
        Ok(mem::take(&mut self.file.inner_mut().0))
    }
}

fn encode_times(times: &ArrayRef) -> ArrayRef {
    let values = Vec::from_iter(times.as_primitive::<Decimal128Type>().values().iter().copied().map(int96::encode));
    Arc::new(FixedSizeBinaryArray::new(int96::BYTES as i32, values.into_flattened().into(), times.nulls().cloned()))
}

/// Building a dictionary only to give it up costs more than writing the values.
fn is_mostly_unique(values: &ArrayRef) -> bool {
    let sample = values.slice(0, values.len().min(DICTIONARY_SAMPLE));
    let data = sample.to_data();
    let distinct: HashSet<&[u8]> = match (sample.data_type(), sample.data_type().primitive_width()) {
        (DataType::Binary, _) => sample.as_binary::<i32>().iter().flatten().collect(),
        (_, Some(width)) => data.buffers()[0].chunks(width).skip(data.offset()).take(sample.len()).collect(),
        _ => return false,
    };
    sample.len() >= DICTIONARY_SAMPLE / 8
        && distinct.len() * 100 > (sample.len() - sample.null_count()) * MAX_DISTINCT_PERCENT
}

/// Without its statistics, since the order of those bytes is not that of the times.
fn as_int96(chunk: &ColumnChunkMetaData, column: ColumnDescPtr) -> Result<ColumnChunkMetaData, ParquetError> {
    ColumnChunkMetaData::builder(column)
        .set_compression_codec(chunk.compression_codec())
        .set_encodings_mask(*chunk.encodings_mask())
        .set_num_values(chunk.num_values())
        .set_total_compressed_size(chunk.compressed_size())
        .set_total_uncompressed_size(chunk.uncompressed_size())
        .set_data_page_offset(chunk.data_page_offset())
        .set_dictionary_page_offset(chunk.dictionary_page_offset())
        .build()
}

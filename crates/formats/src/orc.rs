//! ORC files as a table's rows.

use std::collections::VecDeque;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BinaryArray, RecordBatch, StructArray};
use bytes::Bytes;
use chrono_tz::Tz;
use futures::stream::{self, StreamExt};
use skep_model::{Error, Result};
use skep_orc::{Compression, OrcFile, OrcWriter, StripeReader};
use skep_types::{Field, HiveType, string};

use crate::columnar::{ColumnMatch, Columnar, OptionNames};
use crate::convert::{leaf_types, map_leaves};
use crate::format::Settings;
use crate::scan::{MAX_BATCH_ROWS, Request, RowStream, Rows, TARGET_BATCH_BYTES};
use crate::writer::Encoder;

/// The first batch is short, since it is the one that shows how large rows are.
const FIRST_BATCH_ROWS: usize = 64;

pub fn options(settings: &Settings<'_>) -> Result<Columnar> {
    let names = OptionNames {
        compression: (&["orc.compress", "hive.exec.orc.default.compress"], "ZLIB"),
        block_bytes: ("orc.stripe.size", 64 << 20),
        by_position: "orc.force.positional.evolution",
    };
    Columnar::new(settings, &names)
}

struct Stripe {
    number: usize,
    offset: u64,
    /// The file's rows that are still to be read from it.
    rows: std::ops::Range<u64>,
}

struct SplitReader {
    file: OrcFile,
    columns: ColumnMatch,
    zone: Tz,
    stripes: VecDeque<Stripe>,
    /// For the first of `stripes`.
    reader: Option<StripeReader>,
    batch_rows: usize,
}

pub async fn read(options: Columnar, request: Request) -> Result<RowStream> {
    let file = OrcFile::open(request.file.clone()).await?;
    let names = Vec::from_iter(file.column_names().iter().map(String::as_str));
    let columns = ColumnMatch::new(&options, &request, &names, |column| file.column_type(column))?;
    let (mut stripes, mut rows_before) = (VecDeque::new(), 0);
    for (number, (offset, rows)) in file.stripes().enumerate() {
        if request.split.range.contains(&offset) && rows > 0 {
            stripes.push_back(Stripe { number, offset, rows: rows_before..rows_before + rows });
        }
        rows_before += rows;
    }
    let zone = options.named_zone();
    let split = SplitReader { file, columns, zone, stripes, reader: None, batch_rows: FIRST_BATCH_ROWS };
    Ok(stream::try_unfold(split, async |mut split| Ok(split.next().await?.map(|rows| (rows, split)))).boxed())
}

impl SplitReader {
    async fn next(&mut self) -> Result<Option<Rows>> {
        let Some(stripe) = self.stripes.front_mut() else { return Ok(None) };
        let mut reader = match self.reader.take() {
            Some(reader) => reader,
            None => self.file.read_stripe(stripe.number, self.columns.sources(), self.zone).await?,
        };
        let count = (stripe.rows.end - stripe.rows.start).min(self.batch_rows as u64) as usize;
        let rows = Rows { count, arrays: reader.read(count)?, offset: stripe.offset };
        let rows = self.columns.conform(rows, stripe.rows.start)?;
        let size: usize = rows.arrays.iter().filter_map(|array| array.to_data().get_slice_memory_size().ok()).sum();
        self.batch_rows = (TARGET_BATCH_BYTES * count / size.max(1)).clamp(1, MAX_BATCH_ROWS);
        stripe.rows.start += count as u64;
        if stripe.rows.is_empty() {
            self.stripes.pop_front();
        } else {
            self.reader = Some(reader);
        }
        Ok(Some(rows))
    }
}

struct OrcEncoder {
    writer: OrcWriter,
    leaves: Vec<HiveType>,
    block_bytes: usize,
}

pub fn encoder(options: &Columnar, columns: &[Field]) -> Result<Box<dyn Encoder>> {
    let compression = match options.compression.as_str() {
        "NONE" => Compression::None,
        "ZLIB" => Compression::Zlib,
        "SNAPPY" => Compression::Snappy,
        "LZ4" => Compression::Lz4,
        "ZSTD" => Compression::Zstd,
        other => return Err(Error::Unsupported(format!("writing with orc.compress={other}"))),
    };
    let leaves = columns.iter().flat_map(|column| leaf_types(&column.ty)).cloned().collect();
    Ok(Box::new(OrcEncoder { writer: OrcWriter::new(columns, compression)?, leaves, block_bytes: options.block_bytes }))
}

impl Encoder for OrcEncoder {
    fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        let (rows, mut types): (ArrayRef, _) = (Arc::new(StructArray::from(batch.clone())), self.leaves.iter());
        let stored = map_leaves(&rows, &mut |array| {
            Ok(match types.next() {
                Some(&HiveType::Char(length)) => Arc::new(padded(array, length)),
                Some(ty) if ty.is_text() => Arc::new(string::array_to_bytes(array.as_string())),
                _ => array.clone(),
            })
        })?;
        self.writer.write(stored.as_struct().clone())
    }

    fn buffered_bytes(&self) -> usize {
        self.writer.buffered_bytes()
    }

    fn block_bytes(&self) -> usize {
        self.block_bytes
    }

    fn flush(&mut self) -> Result<Vec<Bytes>> {
        Ok(self.writer.finish_stripe())
    }

    fn finish(&mut self) -> Result<Vec<Bytes>> {
        Ok(self.writer.finish())
    }
}

fn padded(chars: &ArrayRef, length: u8) -> BinaryArray {
    let (mut padded, mut bytes) = (arrow::array::BinaryBuilder::new(), Vec::new());
    for text in chars.as_string::<i32>() {
        bytes.clear();
        padded.append_option(text.map(|text| {
            string::write_bytes(text, &mut bytes);
            string::write_padding(text, length.into(), &mut bytes);
            &bytes
        }));
    }
    padded.finish()
}

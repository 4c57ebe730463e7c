//! Assembles stripes and the file's tail. It does no I/O: the caller takes the bytes and decides when a stripe ends.

mod column;
mod dictionary;
pub(crate) mod runs;
mod statistics;
mod stream;

use std::mem;
use std::sync::Arc;

use arrow::array::{ArrayRef, StructArray};
use bytes::Bytes;
use prost::Message;
use skep_model::Result;
use skep_types::{Field, HiveType};

use self::column::ColumnWriter;
use crate::compression::Compressor;
use crate::proto::{self, StreamKind};
use crate::{Compression, MAGIC, schema};

const ROWS_PER_ROW_GROUP: usize = 10_000;
const FORMAT_VERSION: [u32; 2] = [0, 12];
/// Tells readers that all statistics can be trusted, with those of timestamps in UTC.
const WRITER_VERSION: u32 = 6;
/// None of the registered implementations, so that no reader works round another's bugs.
const WRITER_ID: u32 = u32::MAX;
const PROLEPTIC_CALENDAR: i32 = 2;

pub struct OrcWriter {
    root: ColumnWriter,
    compression: Compression,
    compressor: Compressor,
    stripe_rows: usize,
    footer: proto::Footer,
    metadata: proto::Metadata,
    /// Bytes of the file that the caller has not yet taken.
    output: Vec<Bytes>,
    file_length: u64,
}

impl OrcWriter {
    pub fn new(columns: &[Field], compression: Compression) -> Result<Self> {
        let row = HiveType::Struct(columns.to_vec());
        let mut footer = proto::Footer {
            header_length: MAGIC.len() as u64,
            row_index_stride: ROWS_PER_ROW_GROUP as u32,
            writer: WRITER_ID,
            calendar: PROLEPTIC_CALENDAR,
            software_version: concat!("skep ", env!("CARGO_PKG_VERSION")).into(),
            ..Default::default()
        };
        schema::flatten(&row, &mut footer.types)?;
        Ok(Self {
            root: ColumnWriter::new(&row),
            compression,
            compressor: Compressor::new(compression)?,
            stripe_rows: 0,
            footer,
            metadata: proto::Metadata::default(),
            output: vec![Bytes::from(MAGIC)],
            file_length: MAGIC.len() as u64,
        })
    }

    /// Adds rows to the open stripe. A CHAR must come padded.
    pub fn write(&mut self, rows: StructArray) -> Result<()> {
        let mut rows: ArrayRef = Arc::new(rows);
        while !rows.is_empty() {
            let filled = self.stripe_rows % ROWS_PER_ROW_GROUP;
            if filled == 0 {
                self.root.for_each(&mut ColumnWriter::start_row_group);
            }
            let count = rows.len().min(ROWS_PER_ROW_GROUP - filled);
            self.root.write(&rows.slice(0, count), &mut self.compressor)?;
            self.stripe_rows += count;
            rows = rows.slice(count, rows.len() - count);
        }
        Ok(())
    }

    /// The memory that the open stripe takes.
    pub fn buffered_bytes(&self) -> usize {
        self.root.buffered_bytes()
    }

    /// Ends the open stripe, if it has rows, and returns the next bytes of the file.
    pub fn finish_stripe(&mut self) -> Vec<Bytes> {
        if self.stripe_rows > 0 {
            self.put_stripe();
        }
        mem::take(&mut self.output)
    }

    /// Returns the last bytes of the file.
    pub fn finish(&mut self) -> Vec<Bytes> {
        self.output = self.finish_stripe();
        self.footer.content_length = self.file_length;
        self.root.for_each(&mut |column| self.footer.statistics.push(column.file_statistics()));
        let metadata = self.compressor.message(&self.metadata);
        let footer = self.compressor.message(&self.footer);
        let postscript = proto::PostScript {
            metadata_length: self.put(metadata),
            footer_length: self.put(footer),
            compression: self.compression as i32,
            block_size: Some(Compressor::BLOCK_SIZE as u64),
            version: FORMAT_VERSION.into(),
            writer_version: WRITER_VERSION,
            magic: Some(MAGIC.into()),
        };
        let mut tail = postscript.encode_to_vec();
        tail.push(tail.len() as u8);
        self.put(vec![tail.into()]);
        mem::take(&mut self.output)
    }

    fn put_stripe(&mut self) {
        let mut columns = Vec::new();
        self.root.for_each(&mut |column| columns.push(column.finish_stripe(&mut self.compressor)));
        let mut footer = proto::StripeFooter { time_zone: Some("UTC".into()), ..Default::default() };
        let mut statistics = proto::StripeStatistics::default();
        let rows = mem::take(&mut self.stripe_rows) as u64;
        let mut stripe = proto::Stripe { offset: self.file_length, rows, ..Default::default() };

        for (id, column) in (0..).zip(&columns) {
            let index = self.compressor.message(&column.index);
            let length = self.put(index);
            footer.streams.push(proto::Stream { kind: StreamKind::RowIndex as i32, column: id, length });
            stripe.index_length += length;
        }
        for (id, column) in (0..).zip(columns) {
            for stream in column.streams {
                let length = self.put(stream.chunks);
                footer.streams.push(proto::Stream { kind: stream.kind as i32, column: id, length });
                stripe.data_length += length;
            }
            footer.encodings.push(column.encoding);
            statistics.columns.push(column.statistics);
        }
        let footer = self.compressor.message(&footer);
        stripe.footer_length = self.put(footer);
        self.footer.stripes.push(stripe);
        self.footer.rows += rows;
        self.metadata.stripes.push(statistics);
    }

    /// Appends to the file and returns the number of bytes.
    fn put(&mut self, chunks: Vec<Bytes>) -> u64 {
        let length = chunks.iter().map(|chunk| chunk.len() as u64).sum();
        self.output.extend(chunks);
        self.file_length += length;
        length
    }
}

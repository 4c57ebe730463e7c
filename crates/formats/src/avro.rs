//! Avro container files as a table's rows.

use arrow::array::{RecordBatch, StructArray};
use bytes::Bytes;
use futures::stream::{self, StreamExt};
use serde::{Deserialize, Serialize};
use skep_avro::{Header, SYNC_BYTES, Schema};
use skep_model::{Error, Result};
use skep_types::Field;

use crate::format::Settings;
use crate::scan::{MAX_BATCH_ROWS, Request, RowStream, Rows};
use crate::writer::Encoder;

const WINDOW_BYTES: u64 = 512 << 10;
const MAX_BLOCK_BYTES: u64 = 256 << 20;
const BLOCK_ROWS: usize = 1024;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AvroFormat {
    /// Without one, the columns give the schema.
    literal: Option<String>,
    codec: String,
}

impl AvroFormat {
    pub fn new(settings: &Settings<'_>) -> Self {
        let literal = settings.properties.get("avro.schema.literal").filter(|text| *text != "none").cloned();
        let is_compressed =
            settings.is_on(&["hive.exec.compress.output"]) || settings.properties.contains_key("avro.output.codec");
        let codec = settings.any(&["avro.output.codec"]).unwrap_or_else(|| "deflate".into());
        Self { literal, codec: if is_compressed { codec } else { "null".into() } }
    }

    pub fn schema(&self, columns: &[Field]) -> Result<Schema> {
        self.literal.as_ref().map_or_else(|| Schema::of_columns(columns), |text| Schema::parse(text.as_bytes()))
    }

    pub async fn read(self, request: Request) -> Result<RowStream> {
        let (schema, start) = (self.schema(&request.columns)?, request.split.range.start);
        let read_header = |mut bytes: &[u8]| {
            let length = bytes.len();
            Ok(Header::read(&mut bytes)?.map(|header| (header, (length - bytes.len()) as u64)))
        };
        let (header, mut offset) = read_at(&request, 0, read_header).await?;
        if start > offset {
            // A block belongs to the split in which it starts, and each but the first follows a marker.
            let from = start - SYNC_BYTES as u64;
            let find = |bytes: &[u8]| Ok(memchr::memmem::find(bytes, &header.sync));
            offset = start + read_at(&request, from, find).await? as u64;
        }
        let split = SplitReader { request, schema, header, offset };
        Ok(stream::try_unfold(split, async |mut split| Ok(split.next().await?.map(|rows| (rows, split)))).boxed())
    }

    pub fn encoder(&self, columns: &[Field]) -> Result<Box<dyn Encoder>> {
        let (schema, mut pending) = (self.schema(columns)?, Vec::new());
        let json = self.literal.clone().unwrap_or_else(|| schema.to_json());
        let header = Header::new(json, Header::codec_named(self.codec.as_bytes())?);
        header.write(&mut pending);
        Ok(Box::new(AvroEncoder { schema, header, pending }))
    }
}

/// Shows `take` more and more of the file from `offset`, until it finds what it needs.
async fn read_at<T>(request: &Request, offset: u64, take: impl Fn(&[u8]) -> Result<Option<T>>) -> Result<T> {
    let (file, mut length) = (&request.file, WINDOW_BYTES);
    loop {
        let end = file.len().min(offset + length);
        match take(&file.read_range(offset..end).await?) {
            Ok(Some(found)) => return Ok(found),
            Ok(None) if end < file.len() && length < MAX_BLOCK_BYTES => length *= 2,
            Ok(None) => {
                return Err(Error::corrupt(file.name(), offset, "an Avro block is cut short, or above 256 MiB"));
            }
            Err(cause) => return Err(Error::Invalid(format!("{}, from offset {offset}: {cause}", file.name()))),
        }
    }
}

struct SplitReader {
    request: Request,
    schema: Schema,
    header: Header,
    /// Of the next block.
    offset: u64,
}

impl SplitReader {
    async fn next(&mut self) -> Result<Option<Rows>> {
        let Self { request, schema, header, offset: start } = &*self;
        if *start >= request.split.range.end {
            return Ok(None);
        }
        let decode = |window: &[u8]| {
            let (mut rest, mut blocks, mut count, mut offset) = (window, Vec::new(), 0, *start);
            while offset < request.split.range.end
                && count < MAX_BATCH_ROWS
                && let Some(block) = header.read_block(&mut rest)?
            {
                (count, offset) = (count + block.records, start + (window.len() - rest.len()) as u64);
                blocks.push(block);
            }
            let rows =
                || Ok(Rows { count, arrays: skep_avro::decode(header, &blocks, schema, &request.wanted)?, offset });
            (!blocks.is_empty()).then(rows).transpose()
        };
        let rows = read_at(request, *start, decode).await?;
        self.offset = rows.offset;
        Ok(Some(rows))
    }
}

struct AvroEncoder {
    schema: Schema,
    header: Header,
    pending: Vec<u8>,
}

impl Encoder for AvroEncoder {
    fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        let rows = StructArray::from(batch.clone());
        (0..batch.num_rows()).step_by(BLOCK_ROWS).try_for_each(|start| {
            let block = rows.slice(start, BLOCK_ROWS.min(batch.num_rows() - start));
            skep_avro::encode(&self.header, &self.schema, &block, &mut self.pending)
        })
    }

    fn buffered_bytes(&self) -> usize {
        self.pending.len()
    }

    fn block_bytes(&self) -> usize {
        WINDOW_BYTES as usize
    }

    fn flush(&mut self) -> Result<Vec<Bytes>> {
        Ok(vec![std::mem::take(&mut self.pending).into()])
    }

    fn finish(&mut self) -> Result<Vec<Bytes>> {
        self.flush()
    }
}

//! Writing one file of a table.

use arrow::array::RecordBatch;
use bytes::Bytes;
use serde::{Deserialize, Serialize};
use skep_fs::{FileWriter, UrlExt};
use skep_model::{Error, Result};
use skep_types::Field;

use crate::format::Layout;
use crate::{Format, orc, parquet};

/// Small pieces are joined up to this size before they go to the file system.
const WRITE_BYTES: usize = 256 << 10;

/// Turns batches into a file's bytes.
pub(crate) trait Encoder: Send {
    /// A value that the format cannot hold is an `Error::BadValue` that starts with its column.
    fn write(&mut self, batch: &RecordBatch) -> Result<()>;
    fn buffered_bytes(&self) -> usize;
    /// The buffered size at which the format would rather be flushed.
    fn block_bytes(&self) -> usize;
    /// The next bytes of the file, which hold all rows so far.
    fn flush(&mut self) -> Result<Vec<Bytes>>;
    /// The last bytes of the file.
    fn finish(&mut self) -> Result<Vec<Bytes>>;
}

/// The size of a finished file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Written {
    pub rows: u64,
    pub bytes: u64,
}

/// Encodes batches into a new file. Dropped before [`Self::finish`] succeeds, it removes the file.
pub struct BatchWriter {
    encoder: Box<dyn Encoder>,
    columns: Vec<Field>,
    file: FileWriter,
    flush_at: usize,
    rows: u64,
}

impl BatchWriter {
    /// The name of `file` must end with [`Format::extension`]. Between calls the writer holds at most `memory_budget` bytes.
    pub fn new(format: &Format, columns: &[Field], file: FileWriter, memory_budget: usize) -> Result<Self> {
        if !file.url().file_name().ends_with(format.extension()) {
            return Err(Error::internal(format_args!("{} lacks its extension", file.url().to_hadoop())));
        }
        let encoder = match &format.layout {
            Layout::Text(text) => text.encoder(columns)?,
            Layout::Avro(avro) => avro.encoder(columns)?,
            Layout::Parquet(options) => parquet::encoder(options, columns)?,
            Layout::Orc(options) => orc::encoder(options, columns)?,
        };
        let flush_at = encoder.block_bytes().min(memory_budget);
        Ok(Self { encoder, columns: columns.to_vec(), file, flush_at, rows: 0 })
    }

    /// The batch's arrays must be of the columns' types; their names do not matter.
    pub async fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        let types = batch.columns().iter().map(|array| array.data_type().clone());
        if !types.eq(self.columns.iter().map(|column| column.ty.to_arrow())) {
            return Err(Error::internal(format_args!("a batch for a file has the wrong types: {}", batch.schema())));
        }
        if batch.num_rows() == 0 {
            return Ok(());
        }
        self.encoder.write(batch)?;
        self.rows += batch.num_rows() as u64;
        if self.encoder.buffered_bytes() >= self.flush_at { self.flush().await } else { Ok(()) }
    }

    /// The memory that holds rows not yet in the file.
    pub fn buffered_bytes(&self) -> usize {
        self.encoder.buffered_bytes()
    }

    /// Ends the stripe or row group early, to free what is buffered.
    pub async fn flush(&mut self) -> Result<()> {
        let pieces = self.encoder.flush()?;
        self.put(pieces).await
    }

    /// Completes the file and makes it durable.
    pub async fn finish(mut self) -> Result<Written> {
        let pieces = self.encoder.finish()?;
        self.put(pieces).await?;
        Ok(Written { rows: self.rows, bytes: self.file.finish().await? })
    }

    async fn put(&mut self, pieces: Vec<Bytes>) -> Result<()> {
        let (mut pieces, mut group, mut length) = (pieces.into_iter().peekable(), Vec::new(), 0);
        while let Some(piece) = pieces.next() {
            length += piece.len();
            group.push(piece);
            if pieces.peek().is_none_or(|next| length + next.len() > WRITE_BYTES) {
                self.file.write(if let [only] = &group[..] { only.clone() } else { group.concat().into() }).await?;
                group.clear();
                length = 0;
            }
        }
        Ok(())
    }
}

//! Writing one file of a table.

use arrow::array::RecordBatch;
use serde::{Deserialize, Serialize};
use skep_fs::FileWriter;
use skep_model::{Error, Result};
use skep_types::Field;

use crate::Format;

/// The size of a finished file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Written {
    pub rows: u64,
    pub bytes: u64,
}

/// Encodes batches into a new file. Dropped before [`Self::finish`] succeeds, it removes the file.
pub struct BatchWriter {
    file: FileWriter,
    rows: u64,
}

impl BatchWriter {
    /// The name of `file` must end with [`Format::extension`]. Between calls the writer holds at most `memory_budget` bytes.
    pub fn new(format: &Format, _columns: &[Field], _file: FileWriter, _memory_budget: usize) -> Result<Self> {
        Err(Error::Unsupported(format!("writing {}", format.storage().name())))
    }

    /// The batch's arrays must be of the columns' types; their names do not matter.
    pub async fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        self.rows += batch.num_rows() as u64;
        Ok(())
    }

    /// The memory that holds rows not yet in the file.
    pub fn buffered_bytes(&self) -> usize {
        0
    }

    /// Ends the stripe or row group early, to free what is buffered.
    pub async fn flush(&mut self) -> Result<()> {
        Ok(())
    }

    /// Completes the file and makes it durable.
    pub async fn finish(self) -> Result<Written> {
        Ok(Written { rows: self.rows, bytes: self.file.finish().await? })
    }
}

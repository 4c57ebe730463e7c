//! Writing a file from start to end.

use std::sync::Arc;

use bytes::Bytes;
use skep_model::Result;
use url::Url;

use crate::driver::Sink;
use crate::faulty::{self, FaultyDisk, Operation};

/// A new file. Dropped before [`Self::finish`] succeeds, it removes what it wrote.
pub struct FileWriter {
    pub(crate) url: Url,
    pub(crate) sink: Box<dyn Sink>,
    pub(crate) written: u64,
    pub(crate) faults: Option<Arc<FaultyDisk>>,
}

impl FileWriter {
    pub fn url(&self) -> &Url {
        &self.url
    }

    /// Bytes so far.
    pub fn written(&self) -> u64 {
        self.written
    }

    /// Appends. Each call may be a system call, so pass 64 KiB or more at a time.
    pub async fn write(&mut self, bytes: Bytes) -> Result<()> {
        faulty::check(&self.faults, Operation::Write, &self.url)?;
        let len = bytes.len() as u64;
        self.sink.write(bytes).await?;
        self.written += len;
        Ok(())
    }

    /// Makes the bytes durable and returns their number. The name is durable once its directory is synced.
    pub async fn finish(mut self) -> Result<u64> {
        faulty::check(&self.faults, Operation::Finish, &self.url)?;
        self.sink.finish().await?;
        Ok(self.written)
    }
}

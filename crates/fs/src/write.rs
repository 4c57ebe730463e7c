//! Writing a file from start to end.

use std::sync::Arc;

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use skep_model::Result;
use url::Url;

use crate::RandomRead;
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

    /// Writes all of `source`, and finishes.
    pub(crate) async fn fill_from(mut self, source: Arc<dyn RandomRead>) -> Result<u64> {
        const CHUNK_BYTES: u64 = 4 << 20;
        const CHUNKS_AHEAD: usize = 4;
        let (len, ahead) = (source.len(), if source.is_remote() { CHUNKS_AHEAD } else { 1 });
        let mut chunks = stream::iter(0..len.div_ceil(CHUNK_BYTES))
            .map(move |chunk| source.read_range(chunk * CHUNK_BYTES..len.min((chunk + 1) * CHUNK_BYTES)))
            .buffered(ahead)
            .boxed();
        while let Some(chunk) = chunks.try_next().await? {
            self.write(chunk).await?;
            // Local reads and writes never wait, and a long copy must stay open to cancelling.
            tokio::task::yield_now().await;
        }
        self.finish().await
    }
}

//! What HDFS and S3 share: calls on the network runtime, deadlines, and uploads that run beside the caller.

use std::ops::Range;
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use futures::future::BoxFuture;
use parking_lot::Mutex;
use skep_model::{Error, Result, network};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use crate::driver::Sink;
use crate::read::cut_short;

pub(crate) const FIRST_CONTACT: Duration = Duration::from_secs(15);
pub(crate) const CONNECT: Duration = Duration::from_secs(10);
pub(crate) const CALL: Duration = Duration::from_secs(60);
/// For work that the library retries by itself.
pub(crate) const WITH_RETRIES: Duration = Duration::from_secs(300);
/// How long a dropped upload may take to clear up, so that Ctrl-C stays prompt.
const ABORT: Duration = Duration::from_secs(2);

/// Starts `work` on the network runtime now. Dropping the result stops it.
pub(crate) fn spawn<T: Send + 'static>(
    work: impl Future<Output = Result<T>> + Send + 'static,
) -> BoxFuture<'static, Result<T>> {
    let task = AbortOnDropHandle::new(network::runtime().spawn(work));
    Box::pin(async move { task.await? })
}

/// `peer` names whom `work` waits for.
pub(crate) async fn within<T>(limit: Duration, peer: &str, work: impl Future<Output = Result<T>>) -> Result<T> {
    let late = |_| Err(Error::Unavailable(format!("no answer from {peer} within {} s", limit.as_secs())));
    tokio::time::timeout(limit, work).await.unwrap_or_else(late)
}

/// Refuses a reply that is not all of `range`.
pub(crate) fn whole(name: &str, range: &Range<u64>, bytes: Bytes) -> Result<Bytes> {
    let end = range.start + bytes.len() as u64;
    if end == range.end { Ok(bytes) } else { Err(cut_short(name, range, end)) }
}

/// A file on its way to a server. Its calls are made on the network runtime.
#[async_trait]
pub(crate) trait Upload: Send + 'static {
    async fn write(&mut self, bytes: Bytes) -> Result<()>;
    async fn finish(&mut self) -> Result<()>;
    /// Removes what has arrived, as far as the server can be reached.
    async fn abort(&mut self);
}

pub(crate) struct UploadSink {
    /// None marks the end of the file.
    queue: mpsc::Sender<Option<Bytes>>,
    task: Option<JoinHandle<Result<()>>>,
    cancel: CancellationToken,
    /// Disconnects when the task ends.
    ended: Mutex<Receiver<()>>,
}

impl UploadSink {
    pub fn start(mut upload: impl Upload) -> Box<dyn Sink> {
        const QUEUED_WRITES: usize = 2;
        let (queue, mut writes) = mpsc::channel(QUEUED_WRITES);
        let (running, ended) = channel();
        let cancel = CancellationToken::new();
        let cancelled = cancel.clone();
        let task = network::runtime().spawn(async move {
            let _running = running;
            let send_all = async {
                while let Some(bytes) = writes.recv().await.ok_or(Error::Cancelled)? {
                    upload.write(bytes).await?;
                }
                upload.finish().await
            };
            let result = cancelled.run_until_cancelled(send_all).await.unwrap_or(Err(Error::Cancelled));
            if result.is_err() {
                upload.abort().await;
            }
            result
        });
        Box::new(Self { queue, task: Some(task), cancel, ended: Mutex::new(ended) })
    }

    async fn outcome(&mut self) -> Result<()> {
        self.task.take().ok_or_else(|| Error::internal("a file was written to after it failed"))?.await?
    }
}

#[async_trait]
impl Sink for UploadSink {
    async fn write(&mut self, bytes: Bytes) -> Result<()> {
        match self.queue.send(Some(bytes)).await {
            Ok(()) => Ok(()),
            Err(_) => self.outcome().await,
        }
    }

    async fn finish(&mut self) -> Result<()> {
        // A task that is gone has failed, and its outcome says why.
        let _ = self.queue.send(None).await;
        self.outcome().await
    }
}

impl Drop for UploadSink {
    /// Waits, because the process may be about to exit, and an open upload on S3 is billed until it is aborted.
    fn drop(&mut self) {
        self.cancel.cancel();
        let _ = self.ended.get_mut().recv_timeout(ABORT);
    }
}

//! Sends the sorted changes of an UPDATE or a DELETE as mutations.

use std::time::Duration;

use bytes::Bytes;
use parking_lot::Mutex;
use skep_model::{Durability, Progress, Result, SERVER_TIME, Writer};

use crate::put::Sender;
use crate::sort::Sorted;

/// A marker hides a put of its own millisecond, even one that comes after it.
const MARKER_AGE: Duration = Duration::from_millis(2);

/// The rows that were left alone, because they no longer held what the statement had read.
#[derive(Debug, Default)]
pub struct Skipped {
    pub rows: u64,
    pub least_key: Option<Bytes>,
}

impl Skipped {
    pub(crate) fn add(&mut self, keys: Vec<Bytes>) {
        self.rows += keys.len() as u64;
        self.least_key = self.least_key.take().into_iter().chain(keys).min();
    }
}

/// As [`put`](crate::put()), for rows whose cells each carry a [`CellChange`](skep_model::CellChange).
pub async fn change(
    sorted: &Sorted,
    writer: &dyn Writer,
    durability: Durability,
    progress: &Progress,
) -> Result<Skipped> {
    let skipped = Mutex::default();
    Sender { sorted, writer, timestamp: SERVER_TIME, durability, progress, skipped: Some(&skipped) }.run().await?;
    if writer.stamp().is_none() {
        tokio::time::sleep(MARKER_AGE).await;
    }
    Ok(skipped.into_inner())
}

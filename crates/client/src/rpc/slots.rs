//! The cap on calls to one server, across the processes that share a directory.
//!
//! A call holds the lock of one of the server's slot files. The system lets go of it when the process ends.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use crate::{Endpoint, clock};

/// Only the first in the queue watches the slots, so it can look often.
const SLOT_POLL: Duration = Duration::from_millis(1);
const QUEUE_POLL_MILLIS: std::ops::Range<u64> = 1..8;

/// One process's view of a server's slots.
#[derive(Default)]
pub struct Slots {
    /// No call may last as long as we have waited, so the holders are suspended and have nothing in flight.
    are_abandoned: AtomicBool,
}

impl Slots {
    /// Waits for one of `count` slots, which is held until the file is dropped.
    pub async fn take(
        &self,
        directory: &Path,
        server: &Endpoint,
        count: u32,
        longest_call: Duration,
    ) -> io::Result<Option<File>> {
        let stem = format!("{}-{}", utf8_percent_encode(&server.host, NON_ALPHANUMERIC), server.port);
        let lock = |suffix: &str| try_lock(directory, &format!("{stem}.{suffix}"));
        let (began, mut queue) = (Instant::now(), None);
        loop {
            // Without the queue, a process that calls again at once would never let another in.
            if queue.is_none() {
                queue = lock("queue")?;
            }
            if queue.is_some()
                && let Some(slot) = (0..count).find_map(|slot| lock(&slot.to_string()).transpose())
            {
                self.are_abandoned.store(false, Relaxed);
                return slot.map(Some);
            }
            if self.are_abandoned.load(Relaxed) || began.elapsed() > longest_call {
                self.are_abandoned.store(true, Relaxed);
                return Ok(None);
            }
            let in_queue = Duration::from_millis(rand::random_range(QUEUE_POLL_MILLIS));
            clock::sleep(if queue.is_some() { SLOT_POLL } else { in_queue }).await;
        }
    }
}

fn try_lock(directory: &Path, name: &str) -> io::Result<Option<File>> {
    let open = || File::options().append(true).create(true).open(directory.join(name));
    let file = match open() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => fs::create_dir_all(directory).and_then(|()| open())?,
        opened => opened?,
    };
    match file.try_lock() {
        Ok(()) => Ok(Some(file)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    #[tokio::test]
    async fn slots_are_shared_and_go_to_whoever_waited() {
        let (directory, server) = (tempfile::tempdir().unwrap(), Endpoint { host: "::1".into(), port: 1 });
        let (directory, [busy, other]) = (directory.path().join("calls"), [Slots::default(), Slots::default()]);
        let take = |slots| Slots::take(slots, &directory, &server, 2, Duration::MAX).map(Result::unwrap);
        let (first, _second) = (take(&busy).await.unwrap(), take(&busy).await.unwrap());
        let mut waiting = Box::pin(take(&other));
        assert!(waiting.as_mut().now_or_never().is_none());
        drop(first);
        assert!(take(&busy).now_or_never().is_none());
        let _third = waiting.await.unwrap();

        assert!(other.take(&directory, &server, 2, Duration::ZERO).await.unwrap().is_none());
        assert!(take(&other).now_or_never().is_some_and(|slot| slot.is_none()));
    }
}

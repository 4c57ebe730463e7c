//! One cap on the bytes a second that any number of writers send.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use parking_lot::Mutex;
use skep_fs::{FileWriter, Url};
use skep_model::Result;
use tokio::time::{Instant, sleep_until};

const DEFAULT_NETWORK_BYTES_PER_SECOND: u64 = 100_000_000;
/// Writers that were held up may catch up on this much time.
const SLACK: Duration = Duration::from_millis(100);
const WRITES_PER_SECOND: u64 = 50;

/// Clones share the cap. The default has none.
#[derive(Clone, Default)]
pub struct Throttle {
    /// 0 is no cap.
    bytes_per_second: u64,
    spares_local_disks: bool,
    /// When the bytes granted so far will have been paid for.
    paid_at: Arc<Mutex<Option<Instant>>>,
}

impl Throttle {
    /// A cap that the user did not choose holds only for what crosses a network.
    pub fn new(bytes_per_second: Option<u64>) -> Self {
        Self {
            bytes_per_second: bytes_per_second.unwrap_or(DEFAULT_NETWORK_BYTES_PER_SECOND),
            spares_local_disks: bytes_per_second.is_none(),
            paid_at: Arc::default(),
        }
    }

    /// For a copy that reads from `source`.
    pub fn reading(&self, source: &Url) -> Self {
        Self { spares_local_disks: self.spares_local_disks && is_local(source), ..self.clone() }
    }

    pub async fn write(&self, writer: &mut FileWriter, mut bytes: Bytes) -> Result<()> {
        if self.bytes_per_second == 0 || (self.spares_local_disks && is_local(writer.url())) {
            return writer.write(bytes).await;
        }
        let step = self.bytes_per_second.div_ceil(WRITES_PER_SECOND) as usize;
        while !bytes.is_empty() {
            let part = bytes.split_to(step.min(bytes.len()));
            let turn = self.grant(part.len(), Instant::now());
            if turn > Instant::now() {
                sleep_until(turn).await;
            }
            writer.write(part).await?;
        }
        Ok(())
    }

    /// When `bytes` more may go.
    fn grant(&self, bytes: usize, now: Instant) -> Instant {
        let mut paid_at = self.paid_at.lock();
        let start = paid_at.map_or(now, |paid_at| paid_at.max(now.checked_sub(SLACK).unwrap_or(now)));
        *paid_at.insert(start + Duration::from_secs_f64(bytes as f64 / self.bytes_per_second as f64))
    }
}

fn is_local(url: &Url) -> bool {
    url.scheme() == "file"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn writers_share_the_cap_and_cannot_save_up_for_a_burst() {
        let (one, start) = (Throttle::new(Some(1000)), Instant::now());
        let (other, seconds) = (one.clone(), Duration::from_secs);
        assert_eq!(one.grant(1000, start), start + seconds(1));
        assert_eq!(other.grant(2000, start), start + seconds(3));
        assert_eq!(one.grant(1000, start + seconds(60)), start + seconds(61) - SLACK);
    }
}

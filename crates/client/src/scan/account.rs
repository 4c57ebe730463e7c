//! Counts what the scans of one table read, and holds them to their rate.

use std::time::{Duration, Instant};

use parking_lot::Mutex;
use skep_model::{ReadMeter, Reads};

use crate::clock;

#[derive(Default)]
pub struct Account {
    pub meter: ReadMeter,
    /// When the bytes read so far will have been earned.
    paid_at: Mutex<Option<Instant>>,
}

impl Account {
    /// For a call that `began` then.
    pub fn charge(&self, reads: Reads, began: Instant, bytes_per_second: Option<u64>) {
        self.meter.add(reads);
        if let Some(rate) = bytes_per_second.filter(|&rate| rate > 0) {
            let cost = Duration::from_secs_f64((reads.bytes as f64 / rate as f64).min(u32::MAX.into()));
            let mut paid_at = self.paid_at.lock();
            *paid_at = Some(paid_at.map_or(began, |paid_at| paid_at.max(began)) + cost);
        }
    }

    pub fn debt(&self) -> Duration {
        self.paid_at.lock().map_or(Duration::ZERO, |paid_at| paid_at.saturating_duration_since(Instant::now()))
    }

    /// Waits out the debt as it stands. Later charges are for later calls to wait for, so no scan starves.
    pub async fn settle(&self) {
        let debt = self.debt();
        if !debt.is_zero() {
            clock::sleep(debt).await;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn calls_side_by_side_add_to_one_debt() {
        let (account, began) = (Account::default(), Instant::now());
        (0..3).for_each(|_| account.charge(Reads { rows: 1, bytes: 2000 }, began, Some(100)));
        assert_eq!(*account.paid_at.lock(), Some(began + Duration::from_secs(60)));
        assert_eq!(account.meter.total(), Reads { rows: 3, bytes: 6000 });
    }
}

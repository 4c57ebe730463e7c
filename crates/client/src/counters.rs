//! What a client has asked of its cluster.

use parking_lot::Mutex;

/// Totals since the client was made. Subtract two readings to measure one piece of work.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counters {
    /// Calls to HBase's servers, of any kind.
    pub calls: u64,
    pub bytes_sent: u64,
    pub bytes_received: u64,
    /// Rows that scanners went through, by the servers' own metrics, and rows that batched gets found.
    pub rows_scanned: u64,
    /// Those of them that a filter then dropped.
    pub rows_filtered: u64,
    pub rows_written: u64,
    /// Failures after which the client tried again.
    pub retries: u64,
}

#[derive(Default)]
pub(crate) struct Meter(Mutex<Counters>);

impl Meter {
    pub fn add(&self, update: impl FnOnce(&mut Counters)) {
        update(&mut self.0.lock());
    }

    pub fn read(&self) -> Counters {
        *self.0.lock()
    }
}

//! How much a source has read.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// What was read to find the rows that scans returned, which may be much more than those rows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Reads {
    /// Those that servers went through, by their own metrics, or that a reader of files did not seek past.
    pub rows: u64,
    /// Of uncompressed blocks. A server before HBase 2.6 does not tell, and the bytes that it sent stand in.
    pub bytes: u64,
}

/// Sums the reads of scans that run side by side.
#[derive(Debug, Default)]
pub struct ReadMeter {
    rows: AtomicU64,
    bytes: AtomicU64,
}

impl ReadMeter {
    pub fn add(&self, reads: Reads) {
        self.rows.fetch_add(reads.rows, Relaxed);
        self.bytes.fetch_add(reads.bytes, Relaxed);
    }

    pub fn total(&self) -> Reads {
        Reads { rows: self.rows.load(Relaxed), bytes: self.bytes.load(Relaxed) }
    }
}

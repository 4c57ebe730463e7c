use std::sync::Arc;
use std::time::Duration;

use skep_model::{Config, Result, now_millis};

use crate::CompactionPolicy;

#[derive(Clone)]
pub struct Options {
    /// A table's log is flushed to files rather than grow past this. Every reader loads it whole, so it is small.
    pub flush_bytes: u64,
    pub compaction: CompactionPolicy,
    /// For the decoded blocks that lookups have used.
    pub cache_bytes: u64,
    /// How long to wait for another writer.
    pub lock_patience: Duration,
    /// Milliseconds since the epoch.
    pub clock: Arc<dyn Fn() -> i64 + Send + Sync>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            flush_bytes: 256 << 10,
            compaction: CompactionPolicy::default(),
            cache_bytes: 32 << 20,
            lock_patience: Duration::from_secs(30),
            clock: Arc::new(now_millis),
        }
    }
}

impl Options {
    /// Applies HBase's `hbase.hstore.compaction.*`, and its flush size where that is below ours.
    pub fn from_config(config: &Config) -> Result<Self> {
        let default = Self::default();
        let flush_bytes =
            config.parse("hbase.hregion.memstore.flush.size")?.unwrap_or(u64::MAX).min(default.flush_bytes);
        Ok(Self { flush_bytes, compaction: default.compaction.with(config)?, ..default })
    }
}

//! How a statement shares out the cores and `skep.memory.limit`.

use sysinfo::{MemoryRefreshKind, RefreshKind, System};

const MIB: u64 = 1 << 20;

/// Where the system does not tell.
const ASSUMED_MEMORY: u64 = 2048 * MIB;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Budget {
    pub cores: usize,
    pub memory: u64,
}

fn machine_memory() -> Option<u64> {
    let system =
        System::new_with_specifics(RefreshKind::nothing().with_memory(MemoryRefreshKind::nothing().with_ram())).ok()?;
    Some(system.cgroup_limits().map_or(u64::MAX, |limits| limits.total_memory).min(system.total_memory()))
        .filter(|&bytes| bytes > 0)
}

impl Budget {
    /// Without a limit: half of the machine's memory or of the container's, whichever is less.
    pub fn new(memory: Option<u64>) -> Self {
        let memory = memory.unwrap_or_else(|| machine_memory().unwrap_or(ASSUMED_MEMORY) / 2);
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        // Each busy core holds read buffers and a batch or two.
        Self { cores: cores.min((memory / (32 * MIB)).max(1) as usize), memory }
    }

    /// For DataFusion's sorts, joins and aggregates. A statement that writes leaves room for its writers.
    pub fn query_bytes(&self, writes: bool) -> u64 {
        if writes { self.memory * 3 / 8 } else { self.memory * 5 / 8 }
    }

    /// For the sort before an HBase write.
    pub fn write_bytes(&self) -> u64 {
        self.memory / 2
    }

    /// For the open files of an export. Larger stripes and row groups would gain little.
    pub fn export_bytes(&self) -> u64 {
        (self.memory / 4).min(self.cores as u64 * 24 * MIB)
    }

    pub fn max_row_bytes(&self) -> u64 {
        (self.memory / 4).min(1 << 30)
    }

    /// How many splits are read at once.
    pub fn scan_width(&self, waits_on_servers: bool) -> usize {
        if waits_on_servers { self.cores.max((self.memory / (64 * MIB)).min(32) as usize) } else { self.cores }
    }

    /// How much output each of `partitions` may hold while it waits for its turn.
    pub fn lookahead_bytes(&self, partitions: usize) -> u32 {
        (self.memory / 8 / partitions as u64).clamp(MIB, 64 * MIB) as u32
    }
}

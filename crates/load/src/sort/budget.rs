//! How a sort divides its memory.

use crate::parallel::cores;

/// Rows, their references and the blocks made of them stay in a core's cache.
const RESIDENT_PIECE_BYTES: usize = 1 << 20;
/// A spilled piece also reads a part of a block from each run, so it pays to be larger.
const SPILLED_PIECE_BYTES: usize = 8 << 20;
const SPILL_BLOCK_BYTES: usize = 16 << 10;
const MIN_PIECE_BYTES: usize = 1 << 10;
const MIN_MEMORY_PER_PIECE: usize = 8 << 20;
/// A row's reference and sort entry, while its piece is read.
const SORT_BYTES_PER_ROW: u64 = 40;

/// The size of the input.
#[derive(Clone, Copy, Debug, Default)]
pub struct Size {
    pub rows: u64,
    pub packed_bytes: u64,
    /// An estimate of the rows as cells, each of which repeats its key.
    pub cell_bytes: u64,
}

#[derive(Clone, Copy, Debug)]
pub struct Budget {
    memory: usize,
}

/// How the rows are cut up for reading.
#[derive(Clone, Copy, Debug)]
pub struct Pacing {
    /// Of packed rows.
    pub piece_bytes: usize,
    /// How many pieces may be in work at once.
    pub max_pieces: usize,
}

impl Budget {
    pub fn new(memory: usize) -> Self {
        Self { memory }
    }

    /// What waiting rows may take. The rest is for the pieces in work.
    pub fn resident_bytes(self) -> usize {
        self.memory / 4 * 3
    }

    /// How many pieces to begin at once: two for each core, so that none idles behind a slow piece.
    pub fn window(self) -> usize {
        (2 * cores()).min(self.memory / MIN_MEMORY_PER_PIECE).max(2)
    }

    pub fn resident_pacing(self, size: Size) -> Pacing {
        self.pacing(size, self.memory - self.resident_bytes(), RESIDENT_PIECE_BYTES)
    }

    pub fn spilled_pacing(self, size: Size) -> Pacing {
        self.pacing(size, self.memory / 3, SPILLED_PIECE_BYTES)
    }

    pub fn spill_block_bytes(self) -> usize {
        (self.memory / 256).clamp(MIN_PIECE_BYTES / 4, SPILL_BLOCK_BYTES)
    }

    /// With more runs than this, their blocks at the edges of a piece would outweigh it.
    pub fn max_runs(self, size: Size) -> usize {
        (self.spilled_pacing(size).piece_bytes / self.spill_block_bytes()).max(4)
    }

    fn pacing(self, size: Size, memory: usize, largest: usize) -> Pacing {
        let in_work = size.packed_bytes + size.rows * SORT_BYTES_PER_ROW + size.cell_bytes;
        let growth = in_work.div_ceil(size.packed_bytes.max(1)).max(1) as usize;
        let piece_bytes = (memory / self.window() / growth).clamp(MIN_PIECE_BYTES, largest);
        Pacing { piece_bytes, max_pieces: (memory / growth / piece_bytes).max(self.window()) }
    }
}

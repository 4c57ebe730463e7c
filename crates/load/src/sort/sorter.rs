//! Takes in batches, and spills them when they pass the budget.

use std::path::PathBuf;
use std::sync::Arc;

use skep_model::{Error, Excerpt, KeyRange, Result, RowBatch, WriteColumn};
use tokio::sync::Mutex;

use super::buckets::{Batch, Buckets};
use super::budget::{Budget, Size};
use super::columns::Columns;
use super::runs::Runs;
use super::sorted::{Rows, Sorted, resident_pieces, spilled_pieces};

/// The default of `hbase.server.keyvalue.maxsize`. A server counts four bytes more than the cell's own.
const MAX_PUT_CELL_BYTES: usize = 10 << 20;
const SAMPLED_ROWS_PER_BATCH: usize = 16;

#[derive(Clone, Debug)]
pub struct SortOptions {
    /// Bounds the rows held, and the work of writing them out.
    pub memory_bytes: usize,
    /// Created when first needed. The files in it are unlinked, so they end with the process.
    pub spill_dir: PathBuf,
}

/// Sorts one statement's rows by key. Rows with one key merge cell by cell, and the later row wins: the one from
/// the input with the higher number, or else the one pushed later. Cells with different timestamps are all kept.
pub struct Sorter(Arc<Shared>);

/// One ordered stream of rows into a [`Sorter`].
pub struct SortInput {
    shared: Arc<Shared>,
    number: u32,
}

struct Shared {
    columns: Arc<Columns>,
    budget: Budget,
    spill_dir: PathBuf,
    /// Or why the sort is over. A spill that fails or is dropped has lost rows, so the state is taken out for it.
    held: Mutex<Result<Held, String>>,
}

#[derive(Default)]
struct Held {
    batches: Vec<Batch>,
    memory: usize,
    runs: Option<Runs>,
    size: Size,
    oversized_cell: Option<String>,
}

impl Sorter {
    pub fn new(columns: Vec<WriteColumn>, options: SortOptions) -> Self {
        Self(Arc::new(Shared {
            columns: Arc::new(Columns::new(columns)),
            budget: Budget::new(options.memory_bytes),
            spill_dir: options.spill_dir,
            held: Mutex::new(Ok(Held::default())),
        }))
    }

    pub fn input(&self, number: u32) -> SortInput {
        SortInput { shared: self.0.clone(), number }
    }

    /// Ends the input.
    pub async fn finish(self) -> Result<Sorted> {
        let Shared { columns, budget, held, .. } = &*self.0;
        let mut held = take(&mut *held.lock().await)?;
        if held.runs.is_some() && !held.batches.is_empty() {
            self.0.spill(&mut held).await?;
        }
        let Held { batches, runs, size, oversized_cell, .. } = held;
        let (rows, pacing) = match runs {
            Some(runs) => (Rows::Spilled(self.0.reduce(runs, size).await?), budget.spilled_pacing(size)),
            None => (Rows::Resident(self.0.deal(batches, size).await?), budget.resident_pacing(size)),
        };
        Ok(Sorted {
            columns: columns.clone(),
            rows,
            size,
            pacing,
            window: budget.window(),
            oversized_cell,
            blank_rows: 0,
        })
    }
}

impl SortInput {
    /// Keeps the batch's own buffer. All inputs wait while a spill has the cores.
    pub async fn push(&mut self, batch: RowBatch) -> Result<()> {
        let (mut bytes, row_ends) = batch.into_parts();
        let Some(&end) = row_ends.last() else { return Ok(()) };
        bytes.truncate(end as usize);
        if bytes.len() < bytes.capacity() / 2 {
            bytes.shrink_to_fit();
        }
        let batch = Batch { input: self.number, bytes, row_ends };
        let shared = &*self.shared;
        let cell_bytes = estimate_cell_bytes(&batch, &shared.columns);
        let oversized_cell = find_oversized_cell(&batch, &shared.columns);

        let mut slot = shared.held.lock().await;
        let mut held = take(&mut slot)?;
        held.size.rows += batch.row_ends.len() as u64;
        held.size.packed_bytes += batch.bytes.len() as u64;
        held.size.cell_bytes += cell_bytes;
        held.oversized_cell = held.oversized_cell.or(oversized_cell);
        held.memory += batch.memory();
        held.batches.push(batch);
        if held.memory > shared.budget.resident_bytes() {
            shared.spill(&mut held).await.inspect_err(|error| *slot = Err(error.to_string()))?;
        }
        *slot = Ok(held);
        Ok(())
    }
}

fn take(slot: &mut Result<Held, String>) -> Result<Held> {
    let reason = slot.as_ref().err().cloned().unwrap_or_else(|| "the sort has ended".into());
    std::mem::replace(slot, Err(reason)).map_err(Error::Unavailable)
}

impl Shared {
    async fn deal(&self, batches: Vec<Batch>, size: Size) -> Result<Arc<Buckets>> {
        let bucket_bytes = self.budget.resident_pacing(size).piece_bytes;
        Ok(Arc::new(Buckets::deal(batches, bucket_bytes, self.budget.window()).await?))
    }

    async fn spill(&self, held: &mut Held) -> Result<()> {
        let runs = match &mut held.runs {
            Some(runs) => runs,
            none => none.insert(Runs::create(&self.spill_dir)?),
        };
        let buckets = self.deal(std::mem::take(&mut held.batches), held.size).await?;
        held.memory = 0;
        let pieces = resident_pieces(&self.columns, buckets, KeyRange::ALL);
        runs.append(pieces, self.budget.spill_block_bytes(), self.budget.window()).await
    }

    /// Merges neighbouring runs, which keeps the order of each input, until few enough are left to read at once.
    async fn reduce(&self, mut runs: Runs, size: Size) -> Result<Runs> {
        let (max_runs, pacing) = (self.budget.max_runs(size), self.budget.spilled_pacing(size));
        while runs.extents.len() > max_runs {
            let count = runs.extents.len();
            let group = count.div_ceil(max_runs).min(max_runs);
            let mut merged = Runs::create(&self.spill_dir)?;
            for first in (0..count).step_by(group) {
                let which = first..count.min(first + group);
                let pieces = spilled_pieces(&self.columns, &runs, which, pacing, KeyRange::ALL);
                merged.append(pieces, self.budget.spill_block_bytes(), self.budget.window()).await?;
            }
            runs = merged;
        }
        Ok(runs)
    }
}

/// Scales the batch's size by how much a few of its rows grow as cells.
fn estimate_cell_bytes(batch: &Batch, columns: &Columns) -> u64 {
    let (mut packed, mut unpacked) = (0, 0);
    for index in (0..batch.row_ends.len()).step_by(batch.row_ends.len().div_ceil(SAMPLED_ROWS_PER_BATCH)) {
        let row = batch.row(index);
        packed += row.0.len();
        unpacked += row.cells(&columns.list).map(|cell| columns.cell_bytes(row.key(), &cell)).sum::<usize>();
    }
    (batch.bytes.len() as u128 * unpacked as u128 / packed as u128) as u64
}

fn find_oversized_cell(batch: &Batch, columns: &Columns) -> Option<String> {
    // The rest of a cell is its family and its qualifier's fixed part, which are short.
    let suspect_bytes = MAX_PUT_CELL_BYTES / 2;
    if batch.bytes.len() < suspect_bytes {
        return None;
    }
    batch.rows().filter(|row| row.0.len() >= suspect_bytes).find_map(|row| {
        let size = |cell: &_| columns.cell_bytes(row.key(), cell) + 4;
        let cell = row.cells(&columns.list).find(|cell| size(cell) > MAX_PUT_CELL_BYTES)?;
        let WriteColumn { family, qualifier, .. } = &columns.list[cell.column];
        let name = [family.as_bytes(), b":", qualifier, cell.qualifier_rest].concat();
        Some(format!(
            "row {}, column {}: the cell has {} bytes, and a Put allows {} MiB; nothing was written",
            Excerpt(row.key()),
            Excerpt(&name),
            size(&cell),
            MAX_PUT_CELL_BYTES >> 20
        ))
    })
}

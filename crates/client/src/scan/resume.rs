//! Goes on inside a row. A new scanner starts the row again, so the cells that the consumer has had are dropped.

use skep_model::{CellBatch, Key};

/// The key of the last cell that was handed on.
#[derive(Default)]
pub struct LastCell(Vec<u8>);

impl LastCell {
    pub fn pass(&mut self, mut batch: CellBatch) -> CellBatch {
        if let Some(last) = Key::parse(&self.0)
            && batch.cells().next().is_some_and(|first| first.key <= last)
        {
            batch = batch.cells().skip_while(|cell| cell.key <= last).collect();
        }
        if let Some(cell) = batch.rows().next_back().and_then(|row| row.cells().last()) {
            self.0.clear();
            cell.key.encode(&mut self.0);
        }
        batch
    }
}

//! Reads a few rows from each part of a table, and keeps only what they show.

use std::collections::BTreeMap;

use futures::TryStreamExt;
use skep_model::{CellBatch, Error, Result, Scan, Source, Split};

use super::values::Evidence;
use crate::context::StatementContext;
use crate::hbase::table::tuning;

const ROWS: usize = 4096;
const MAX_PLACES: usize = 64;
const PLACE_BYTES: u64 = 256 << 10;
/// Wide rows end the reading of a place early.
const CELL_BYTES: usize = 64 << 20;
/// A family with more qualifiers is surely a map.
const MAX_QUALIFIERS: usize = 20_000;

pub(super) struct Sample {
    /// Ascending.
    pub keys: Vec<Vec<u8>>,
    pub families: BTreeMap<String, FamilySample>,
    /// Whether it is all of the table.
    pub is_whole: bool,
}

#[derive(Default)]
pub(super) struct FamilySample {
    pub columns: BTreeMap<Vec<u8>, Evidence>,
    /// The qualifiers and the values of the cells for which `columns` had no room.
    pub further: Option<(Evidence, Evidence)>,
}

impl Sample {
    pub async fn draw(context: &StatementContext, source: &dyn Source) -> Result<Self> {
        source.schema().check_described("INFER TABLE")?;
        let families = source.schema().families.iter().map(|family| (family.name.clone(), FamilySample::default()));
        let mut sample = Self { keys: Vec::new(), families: families.collect(), is_whole: true };
        let (max_row_bytes, tuning) = (context.budget.max_row_bytes(), tuning(&context.config)?);
        let scan = Scan { cuts_rows: true, max_row_bytes, tuning, ..Scan::whole(source.schema()) };
        let splits = source.splits(&scan, PLACE_BYTES).await?;
        let places = splits.len().min(MAX_PLACES);
        sample.is_whole = places == splits.len();
        for place in 0..places {
            let split = &splits[place * (splits.len() - 1) / (places - 1).max(1)];
            if sample.read(source, &scan, split, places).await? {
                continue;
            }
            sample.is_whole = false;
            // With few places, their first rows alone would all be much alike.
            if places < MAX_PLACES / 4 {
                let backwards = Scan { reverse: true, cuts_rows: false, ..scan.clone() };
                match sample.read(source, &backwards, split, places * 2).await {
                    Ok(_) | Err(Error::Limit(_)) => {}
                    Err(error) => return Err(error),
                }
            }
        }
        sample.keys.sort();
        sample.keys.dedup();
        Ok(sample)
    }

    /// Takes one of so many `shares` of the sample. Says whether the split had no more.
    async fn read(&mut self, source: &dyn Source, scan: &Scan, split: &Split, shares: usize) -> Result<bool> {
        let (mut rows_left, mut bytes_left) = (ROWS / shares, CELL_BYTES / shares);
        let mut batches = source.scan(&Scan { limit: Some(rows_left as u64), ..scan.clone() }, split.clone());
        while let Some(mut batch) = batches.try_next().await? {
            batch.truncate(rows_left);
            rows_left -= batch.row_count();
            bytes_left = bytes_left.saturating_sub(self.add(&batch));
            if rows_left == 0 || bytes_left == 0 {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Gives the size of the cells.
    fn add(&mut self, batch: &CellBatch) -> usize {
        self.keys.extend(batch.rows().map(|row| row.key().to_vec()));
        for cell in batch.cells() {
            let Some(family) = self.families.get_mut(&*String::from_utf8_lossy(cell.key.family)) else { continue };
            if let Some(values) = family.columns.get_mut(cell.key.qualifier) {
                values.add(cell.value);
            } else if family.columns.len() < MAX_QUALIFIERS {
                family.columns.entry(cell.key.qualifier.into()).or_default().add(cell.value);
            } else {
                let (qualifiers, values) = family.further.get_or_insert_default();
                qualifiers.add(cell.key.qualifier);
                values.add(cell.value);
            }
        }
        batch.cells().map(|cell| cell.encoded_len()).sum()
    }
}

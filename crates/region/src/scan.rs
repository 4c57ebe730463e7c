//! The rows of a split, region after region.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use futures::stream::{self, BoxStream, StreamExt};
use skep_hfile::{Block, StoredCell};
use skep_model::{Cell, CellBatch, Error, Excerpt, KeyRanges, KeyTail, Reads, Result, Scan};

use crate::batcher::Batcher;
use crate::merge::{Merge, Run};
use crate::mob::{self, MobReader};
use crate::selection::Selection;
use crate::store::{self, Wanted};
use crate::table::Table;
use crate::visibility::{RowPart, Rules, Tracker};

/// A batch ends once so much has been read for it, which leaves its blocks in the processor's cache for its reader.
const BATCH_BYTES: usize = 160 << 10;
/// With so many cells in a row for each decoded column, bisecting for those beats handing all on.
const CELLS_PER_PICK: usize = 12;
/// So many rows with the same columns repay finding the places of the wanted ones.
const MIN_UNIFORM_ROWS: usize = 8;

/// What a scan asks of one family.
pub(crate) struct FamilyScan {
    pub rules: Rules,
    columns: Selection,
    decoded: Selection,
    qualifiers: Option<Vec<Bytes>>,
    is_mob: bool,
}

impl FamilyScan {
    /// One for each family of the table, or `None` for a family that is not read.
    pub fn plan(table: &Table, scan: &Scan) -> Result<Vec<Option<Self>>> {
        scan.columns.iter().try_for_each(|column| table.schema.family(&column.family).map(drop))?;
        let plans = table.schema.families.iter().map(|family| {
            let columns = Selection::new(&scan.columns, &family.name);
            if columns.is_empty() {
                return Ok(None);
            }
            let rules = Rules::for_scan(family, table.options.now_millis, scan.time_range, scan.max_versions)?;
            Ok(Some(Self {
                rules: if scan.raw { rules.raw(scan.max_versions) } else { rules },
                decoded: Selection::new(&scan.decoded, &family.name),
                qualifiers: columns.names(),
                columns,
                is_mob: family.flag("IS_MOB"),
            }))
        });
        plans.collect()
    }

    /// Finds the decoded ones among some cells of a row, or else one that proves that the row exists.
    fn pick(&self, block: &Block, cells: Range<usize>, mut take: impl FnMut(Range<usize>)) {
        let mut found = false;
        self.decoded.pick(block, cells.clone(), |picked| {
            found |= !picked.is_empty();
            take(picked);
        });
        if !found && let Some(proof) = self.columns.first_in(block, cells) {
            take(proof..proof + 1);
        }
    }

    /// Where the picked cells stand within a row.
    fn places_in(&self, block: &Block, row: usize) -> Vec<usize> {
        let (cells, mut places) = (block.cells_of(row), Vec::new());
        self.pick(block, cells.clone(), |picked| places.extend(picked.map(|cell| cell - cells.start)));
        places
    }
}

pub(crate) struct RowScan {
    table: Arc<Table>,
    families: Vec<Option<FamilyScan>>,
    ranges: KeyRanges,
    tails: Vec<KeyTail>,
    regions: std::vec::IntoIter<usize>,
    merge: Merge,
    rows: Rows,
    mob: Option<MobReader>,
    rows_wanted: u64,
    cuts_rows: bool,
}

impl RowScan {
    /// Reads forwards, and acts on no hint but the key's tails.
    pub fn read(table: Arc<Table>, scan: Scan) -> BoxStream<'static, Result<CellBatch>> {
        match Self::new(table, scan) {
            Ok(rows) => {
                let step = |mut rows: Box<Self>| async { Ok(rows.next_batch().await?.map(|batch| (batch, rows))) };
                stream::try_unfold(Box::new(rows), step).boxed()
            }
            Err(error) => stream::iter([Err(error)]).boxed(),
        }
    }

    fn new(table: Arc<Table>, scan: Scan) -> Result<Self> {
        let families = FamilyScan::plan(&table, &scan)?;
        let has_mob = families.iter().flatten().any(|family| family.is_mob);
        Ok(Self {
            families,
            regions: table.regions_in(&scan.ranges).into_iter(),
            ranges: scan.ranges,
            tails: scan.hints.key_tails,
            merge: Merge::default(),
            rows: Rows {
                max_row_bytes: scan.max_row_bytes,
                ignore_labels: table.options.ignore_labels,
                ..Rows::default()
            },
            mob: has_mob.then(|| MobReader::new(table.clone())),
            rows_wanted: scan.limit.unwrap_or(u64::MAX),
            cuts_rows: scan.cuts_rows,
            table,
        })
    }

    async fn next_batch(&mut self) -> Result<Option<CellBatch>> {
        let max_rows = self.rows_wanted.min(CellBatch::MAX_ROWS as u64) as usize;
        let mut bytes_read = 0;
        loop {
            if self.cuts_rows && bytes_read >= BATCH_BYTES {
                self.rows.batch.end_row();
                self.rows.row_bytes = 0;
            }
            // One place is kept for the open row.
            let room = max_rows.saturating_sub(self.rows.batch.row_count());
            let is_full = self.rows.batch.row_count() + 1 >= CellBatch::MAX_ROWS || room == 0;
            if is_full || (bytes_read >= BATCH_BYTES && self.rows.batch.row_count() > 0) {
                break;
            }
            if !self.merge.refill().await? {
                self.rows.batch.end_row();
                // Lets go of the region's files before the next one's are opened.
                self.merge = Merge::default();
                match self.regions.next() {
                    Some(region) => self.merge = self.open_region(region).await?,
                    None => break,
                }
                continue;
            }
            // A block of references can stand for gigabytes, so they are resolved a row at a time.
            let room =
                if self.mob.is_some() { 1 } else { room.min(CellBatch::MAX_ROWS - 1 - self.rows.batch.row_count()) };
            let family = |run: &Run| self.families[run.standing.family].as_ref().expect("only these have cursors");
            bytes_read += self.merge.drain(room, |run| self.rows.take(run, family(run)))?;
            bytes_read += self.resolve_mob().await?;
        }
        self.table.meter.add(Reads { rows: std::mem::take(&mut self.rows.begun), bytes: 0 });
        let batch = self.rows.batch.take();
        self.rows_wanted = self.rows_wanted.saturating_sub(batch.row_count() as u64);
        Ok(Some(batch).filter(|batch| !batch.is_empty()))
    }

    async fn open_region(&mut self, region: usize) -> Result<Merge> {
        let wanted = self.families.iter().enumerate().filter_map(|(family, scan)| {
            scan.as_ref().map(|scan| Wanted { family, rules: &scan.rules, qualifiers: scan.qualifiers.as_deref() })
        });
        let (wanted, ranges) = (wanted.collect::<Vec<_>>(), self.ranges.within(&self.table.regions[region].range));
        store::cursors(&self.table, region, &ranges, &wanted, &self.tails).await.map(Merge::new)
    }

    /// Gives the bytes that it has read.
    async fn resolve_mob(&mut self) -> Result<usize> {
        let Some(mob) = &mut self.mob else { return Ok(0) };
        let mut bytes = 0;
        for Reference { position, block, cell, family } in self.rows.references.drain(..) {
            let reference = block.cell(cell);
            let value = mob.value(family, reference).await?;
            self.rows.batch.replace(position, Cell { value: &value, ..reference.cell });
            bytes += value.len();
        }
        Ok(bytes)
    }
}

/// A cell of the batch whose value is yet to be read from a MOB file.
struct Reference {
    position: usize,
    block: Arc<Block>,
    cell: usize,
    family: usize,
}

/// Turns runs into the visible rows.
#[derive(Default)]
struct Rows {
    batch: Batcher,
    tracker: Tracker,
    references: Vec<Reference>,
    /// Rows, visible or not, that the meter has yet to hear of.
    begun: u64,
    /// Of the open row.
    row_bytes: u64,
    max_row_bytes: u64,
    ignore_labels: bool,
}

impl Rows {
    #[inline]
    fn take(&mut self, run: &Run, family: &FamilyScan) -> Result<()> {
        let mut rows = run.rows.clone();
        if run.resumes_row {
            self.take_cells(run, family, run.part(rows.start))?;
            rows.start += 1;
        }
        self.begun += rows.len() as u64;
        if rows.is_empty() {
        } else if family.rules.shows_all(run.block) && run.block.bytes().len() as u64 <= self.max_row_bytes {
            self.take_visible_rows(run, family, rows)?;
        } else {
            for row in rows {
                self.batch.end_row();
                self.row_bytes = 0;
                self.take_cells(run, family, run.part(row))?;
            }
        }
        if !run.is_open {
            self.batch.end_row();
        }
        Ok(())
    }

    /// Judges each cell. A row gets its decoded cells, and one that proves that it exists.
    fn take_cells(&mut self, run: &Run, family: &FamilyScan, part: RowPart) -> Result<()> {
        let mut next_decoded = 0;
        self.tracker.visit(&family.rules, run.block, part, |index, stored: StoredCell, is_visible| {
            let has_tags = !stored.tags.0.is_empty();
            if has_tags && !self.ignore_labels {
                stored.refuse_labels()?;
            }
            if !is_visible {
                return Ok(());
            }
            let Cell { key, value } = stored.cell;
            let is_decoded = family.decoded.contains_next(&mut next_decoded, key.qualifier);
            if !is_decoded && (self.batch.row_has_cells() || !family.columns.contains(key.qualifier)) {
                return Ok(());
            }

            let position = self.batch.cell_count();
            self.batch.push(run, index);
            self.row_bytes += stored.cell.encoded_len() as u64;
            if has_tags && family.is_mob && stored.tags.is_mob_reference() {
                if is_decoded {
                    self.row_bytes += mob::parse_reference(value).map_or(0, |(length, _)| length as u64);
                    let (block, family) = (run.block.clone(), run.standing.family);
                    self.references.push(Reference { position, block, cell: index, family });
                } else {
                    self.batch.replace(position, Cell { key, value: &[] });
                }
            }
            if self.row_bytes > self.max_row_bytes { Err(too_large(key.row, self.max_row_bytes)) } else { Ok(()) }
        })
    }

    /// Takes new rows of which every cell is visible, looking at as few as it can.
    #[inline]
    fn take_visible_rows(&mut self, run: &Run, family: &FamilyScan, rows: Range<usize>) -> Result<()> {
        let (block, last) = (&**run.block, run.part(rows.end - 1));
        // The run may hold only a part of its last row.
        let uniform = block.uniform_rows().start.max(rows.start)..block.uniform_rows().end.min(rows.end - 1);
        if family.decoded.is_whole_family() {
            self.batch.extend_rows(run, rows);
        } else if uniform.len() >= MIN_UNIFORM_ROWS {
            self.take_varied_rows(run, family, rows.start..uniform.start);
            self.batch.extend_uniform_rows(run, uniform.clone(), &family.places_in(block, uniform.start));
            self.take_varied_rows(run, family, uniform.end..rows.end);
        } else {
            self.take_varied_rows(run, family, rows);
        }

        if last.is_open {
            self.row_bytes = (block.offsets()[last.cells.end] - block.offsets()[last.cells.start]).into();
            // With no markers about, only the last column bears on what follows.
            let last_column = RowPart { cells: last.cells.end - 1..last.cells.end, ..last };
            self.tracker.visit(&family.rules, block, last_column, |_, _, _| Ok(()))?;
        }
        Ok(())
    }

    #[inline(always)]
    fn take_varied_rows(&mut self, run: &Run, family: &FamilyScan, rows: Range<usize>) {
        let (block, FamilyScan { columns, decoded, .. }) = (&**run.block, family);
        if block.cell_count() > CELLS_PER_PICK * decoded.len().max(1) * block.row_count() {
            for cells in rows.map(|row| run.cells_of(row..row + 1)) {
                self.batch.end_row();
                family.pick(block, cells, |picked| self.batch.extend(run, picked));
            }
        } else {
            let mut start = rows.start;
            for row in rows.clone() {
                if columns.first_in(block, run.cells_of(row..row + 1)).is_none() {
                    self.batch.extend_rows(run, start..row);
                    self.batch.end_row();
                    start = row + 1;
                }
            }
            self.batch.extend_rows(run, start..rows.end);
        }
    }
}

#[cold]
fn too_large(row: &[u8], limit: u64) -> Error {
    Error::Limit(format!("row {} is larger than {limit} bytes, the most that one row may take in memory", Excerpt(row)))
}

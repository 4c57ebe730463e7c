//! Reads a whole file, on every core, and tests that its parts agree.

use std::fmt;
use std::sync::Arc;

use futures::{TryStreamExt, stream};
use skep_model::{CellKind, Excerpt, Key, Result};

use super::blocks::Stretch;
use super::filter::Probe;
use crate::bloom::Bloom;
use crate::frame::{Kind, NO_BLOCK};
use crate::info::name;
use crate::{Block, BloomKind, HFile};

/// The stored bytes that one task checks.
const TASK_BYTES: u64 = 2 << 20;
const SAMPLED_BLOOM_STEP: usize = 64;

/// What a sound file holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Checked {
    pub cells: u64,
    pub data_blocks: u64,
    /// `false` for a file that is sorted by a comparator that skep lacks.
    pub order_checked: bool,
}

impl fmt::Display for Checked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "OK: {} cells in {} data blocks", self.cells, self.data_blocks)?;
        if self.order_checked { Ok(()) } else { f.write_str("; their order is another program's and was not checked") }
    }
}

/// Verifies every checksum, the order of the cells, and all that readers take on trust: the index, the bloom filters,
/// the first and last keys, the time range and the counts.
pub async fn check(file: &Arc<HFile>) -> Result<Checked> {
    check_with(file, 1).await
}

/// As [`check`] in half the time, by asking the bloom filter only for some keys of each block.
pub async fn check_with_bloom_sample(file: &Arc<HFile>) -> Result<Checked> {
    check_with(file, SAMPLED_BLOOM_STEP).await
}

async fn check_with(file: &Arc<HFile>, bloom_step: usize) -> Result<Checked> {
    let shares = stream::try_unfold(file.fetch_all(), |mut fetcher| async move {
        let (mut share, mut bytes) = (Vec::new(), 0);
        while bytes < TASK_BYTES
            && let Some(stretch) = fetcher.next().await?
        {
            bytes += stretch.entries.iter().map(|entry| u64::from(entry.handle().size)).sum::<u64>();
            share.push(stretch);
        }
        Ok((!share.is_empty()).then_some((share, fetcher)))
    });
    let tasks = shares.map_ok(|share| {
        let task = tokio::spawn(check_share(file.clone(), share, bloom_step));
        async { task.await? }
    });
    let mut shares =
        std::pin::pin!(tasks.try_buffered(std::thread::available_parallelism().map_or(1, usize::from) + 1));

    let mut whole = Whole { last_offset: NO_BLOCK, ..Whole::default() };
    while let Some(blocks) = shares.try_next().await? {
        blocks.into_iter().try_for_each(|block| whole.add(file, block))?;
    }
    whole.compare_with_tail(file)?;

    for handle in file.meta_blocks.handles() {
        file.read_payload(handle, Kind::META).await?;
    }
    for bloom in [&file.bloom, &file.family_marker_bloom].into_iter().flatten() {
        for chunk in 0..bloom.chunks.len() {
            file.read_bloom_chunk(bloom, chunk).await?;
        }
    }
    Ok(Checked { cells: whole.cells, data_blocks: whole.blocks, order_checked: file.trailer.has_cell_order() })
}

/// What must be known of a block to check it against the others.
struct Outline {
    offset: u64,
    previous_offset: u64,
    index_key: Vec<u8>,
    first_key: Vec<u8>,
    last_key: Vec<u8>,
    cells: u64,
    family_markers: u64,
}

async fn check_share(file: Arc<HFile>, share: Vec<Stretch>, bloom_step: usize) -> Result<Vec<Outline>> {
    let probe = |bloom| (bloom, Probe::new(&file, bloom));
    let (mut general, mut of_markers) = (file.bloom.as_ref().map(probe), file.family_marker_bloom.as_ref().map(probe));
    let mut outlines = Vec::new();
    for (stretch, entry) in share.iter().flat_map(entries_of) {
        let (offset, frame) = (entry.handle().offset, stretch.unpack(&file, entry)?);
        let block = file.decode(entry.handle(), &frame)?;
        let at = |problem: &str, key: Key| file.damaged(offset, format_args!("{problem} at row {}", Excerpt(key.row)));
        let markers: Vec<_> = match block.is_simple() {
            true => Vec::new(),
            false => (0..block.cell_count()).filter(|&cell| is_family_marker(block.cell(cell).cell.key)).collect(),
        };

        if file.trailer.has_cell_order() {
            if let Some(key) = first_out_of_order(&block) {
                return Err(at("cells are out of order", key));
            }
            if let Some((bloom, probe)) = &mut general {
                let cells: Vec<_> = match bloom.kind {
                    BloomKind::RowColumn => (0..block.cell_count()).step_by(bloom_step).collect(),
                    _ => (0..block.row_count()).step_by(bloom_step).map(|row| block.cells_of(row).start).collect(),
                };
                if let Some(key) = first_missing(bloom, probe, &block, &cells).await? {
                    return Err(at("the bloom filter lacks a key", key));
                }
            }
            if let Some((bloom, probe)) = &mut of_markers
                && let Some(key) = first_missing(bloom, probe, &block, &markers).await?
            {
                return Err(at("the bloom filter of family markers lacks a key", key));
            }
        }
        if let Some(range) = file.info().time_range()
            && !(range.contains(block.timestamps().start()) && range.contains(block.timestamps().end()))
        {
            return Err(file.damaged(offset, "a cell lies outside the file's time range"));
        }
        outlines.push(Outline {
            offset,
            previous_offset: frame.previous,
            index_key: encoded(entry.key()),
            first_key: encoded(block.cell(0).cell.key),
            last_key: encoded(block.cell(block.cell_count() - 1).cell.key),
            cells: block.cell_count() as u64,
            family_markers: markers.len() as u64,
        });
    }
    Ok(outlines)
}

fn entries_of(stretch: &Stretch) -> impl Iterator<Item = (&Stretch, &super::walk::Entry)> {
    std::iter::repeat(stretch).zip(&stretch.entries)
}

fn is_family_marker(key: Key) -> bool {
    matches!(key.kind, CellKind::DELETE_FAMILY | CellKind::DELETE_FAMILY_VERSION)
}

fn encoded(key: Key) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(key.encoded_len());
    key.encode(&mut bytes);
    bytes
}

fn first_out_of_order(block: &Block) -> Option<Key<'_>> {
    let key = |cell| block.cell(cell).cell.key;
    let is_below_last = |&cell: &usize| {
        let (key, last) = (key(cell), key(cell - 1));
        let by_column = key.family.iter().cmp(last.family).then_with(|| key.qualifier.iter().cmp(last.qualifier));
        by_column.then_with(|| (last.timestamp, last.kind).cmp(&(key.timestamp, key.kind))).is_lt()
    };
    // Rows that have the same distinct columns are in order within if one of them is.
    let implied = if block.is_simple() { block.uniform_rows().start + 1..block.uniform_rows().end } else { 0..0 };
    let misplaced = |row: usize| match block.cells_of(row) {
        cells if row > 0 && block.row_key(row) < block.row_key(row - 1) => Some(cells.start),
        _ if implied.contains(&row) => None,
        cells => cells.skip(1).find(is_below_last),
    };
    (0..block.row_count()).find_map(misplaced).map(key)
}

async fn first_missing<'a>(
    bloom: &Bloom,
    probe: &mut Probe<'_>,
    block: &'a Block,
    cells: &[usize],
) -> Result<Option<Key<'a>>> {
    let mut scratch = Vec::new();
    for &cell in cells {
        let key = block.cell(cell).cell.key;
        let bloom_key = bloom.kind.key(key.row, key.qualifier, &mut scratch);
        let is_held = match probe.may_hold_next(bloom_key) {
            Some(is_held) => is_held,
            None => probe.may_hold(bloom_key).await?,
        };
        if !is_held {
            return Ok(Some(key));
        }
    }
    Ok(None)
}

/// The blocks so far.
#[derive(Default)]
struct Whole {
    blocks: u64,
    cells: u64,
    family_markers: u64,
    last_offset: u64,
    last_key: Vec<u8>,
}

impl Whole {
    fn add(&mut self, file: &HFile, block: Outline) -> Result<()> {
        let [last, index, first] = [&self.last_key, &block.index_key, &block.first_key].map(|key| Key::parse(key));
        let is_first = self.blocks == 0;
        let problem = if block.previous_offset != self.last_offset {
            "the index and a block disagree on the block before it"
        } else if is_first && block.offset != file.trailer.first_data_offset {
            "the index and the trailer disagree on the first block"
        } else if is_first && file.first_key() != first {
            "the index does not start with the first key"
        } else if file.trailer.has_cell_order() && last > first {
            "a block starts below the end of the one before it"
        } else if file.trailer.has_cell_order() && !(last <= index && index <= first) {
            "the key of a block in the index does not lie between it and the block before"
        } else {
            self.blocks += 1;
            self.cells += block.cells;
            self.family_markers += block.family_markers;
            (self.last_offset, self.last_key) = (block.offset, block.last_key);
            return Ok(());
        };
        Err(file.damaged(block.offset, problem))
    }

    fn compare_with_tail(&self, file: &HFile) -> Result<()> {
        let (trailer, info, last) = (&file.trailer, file.info(), Key::parse(&self.last_key));
        let trailer_offset = file.byte_count() - file.version.trailer_bytes() as u64;
        let is_above_bloom = |(bloom, (last, last_in_bloom)): (&Bloom, (Key, &[u8]))| {
            bloom.kind.compare(bloom.kind.key(last.row, last.qualifier, &mut Vec::new()), last_in_bloom).is_gt()
        };
        let (offset, problem) = if self.cells != trailer.cells {
            (trailer_offset, format!("the trailer counts {} cells, and there are {}", trailer.cells, self.cells))
        } else if self.last_offset != trailer.last_data_offset {
            (trailer_offset, "the index and the trailer disagree on the last block".into())
        } else if info.last_key() != last {
            (trailer.file_info_offset, "the file info has the wrong last key".into())
        } else if info.long(name::FAMILY_MARKERS) == Some(0) && self.family_markers > 0 {
            (trailer.file_info_offset, "the file info says that there are no family markers".into())
        } else if file.bloom.as_ref().zip(last.zip(info.get(name::LAST_BLOOM_KEY))).is_some_and(is_above_bloom) {
            (trailer.file_info_offset, "the file info has the wrong last key of the bloom filter".into())
        } else {
            return Ok(());
        };
        Err(file.damaged(offset, problem))
    }
}

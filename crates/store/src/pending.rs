//! The entries of the log. Each is the cells of one statement, end to end, as [`Cell::encode`] writes them.

use bytes::Bytes;
use skep_model::{Cell, CellBatch, CellKind, CellRef, Error, Excerpt, Key, Result, SERVER_TIME, TableSchema};

use crate::table::Table;

const KINDS: [CellKind; 5] = [
    CellKind::PUT,
    CellKind::DELETE,
    CellKind::DELETE_FAMILY_VERSION,
    CellKind::DELETE_COLUMN,
    CellKind::DELETE_FAMILY,
];

/// Checks the cells, and gives `stamp` to those that ask for the server's time.
pub(crate) fn encode(cells: &CellBatch, schema: &TableSchema, stamp: i64) -> Result<Bytes> {
    let size: usize = cells.cells().map(|cell| cell.encoded_len()).sum();
    if u32::try_from(size).is_err() {
        return Err(Error::Limit("the embedded store takes 4 GiB of cells at a time; use a bulk load".into()));
    }
    let mut entry = Vec::with_capacity(size);
    for Cell { key, value } in cells.cells() {
        if !schema.families.iter().any(|family| family.name.as_bytes() == key.family) {
            return Err(Error::NotFound(format!("family {} of HBase table {}", Excerpt(key.family), schema.name)));
        }
        if key.row.is_empty() || key.timestamp < 0 || !KINDS.contains(&key.kind) {
            let (row, Key { timestamp, kind, .. }) = (Excerpt(key.row), key);
            return Err(Error::BadValue(format!("HBase takes no {kind} with the row key {row} at time {timestamp}")));
        }
        let timestamp = if key.timestamp == SERVER_TIME { stamp } else { key.timestamp };
        Cell { key: Key { timestamp, ..key }, value }.encode(&mut entry);
    }
    Ok(entry.into())
}

/// For each region, its cells in key order. Of two with one key, only the later is kept.
pub(crate) fn by_region(entries: &[Bytes], table: &Table) -> Result<Vec<CellBatch>> {
    let mut cells = Vec::new();
    for (buffer, entry) in entries.iter().enumerate() {
        let mut rest = &entry[..];
        while !rest.is_empty() {
            let place = CellRef { buffer: buffer as u32, offset: (entry.len() - rest.len()) as u32 };
            let (cell, after) = Cell::parse(rest).ok_or_else(|| Error::internal("a logged cell is cut short"))?;
            cells.push((cell.key, place));
            rest = after;
        }
    }
    // Stable, and quick on entries that are each in order.
    cells.sort_by_key(|&(key, _)| key);
    cells.dedup_by(|later, kept| {
        let same = later.0 == kept.0;
        if same {
            kept.1 = later.1;
        }
        same
    });

    let mut batches = vec![CellBatch::default(); table.regions.len()];
    let mut rest = &cells[..];
    while let [(first, _), ..] = rest {
        let region = table.region_of(first.row);
        let range = table.range(region);
        let own;
        (own, rest) = rest.split_at(rest.partition_point(|(key, _)| !range.ends_by(key.row)));
        let row_ends = own.chunk_by(|(a, _), (b, _)| a.row == b.row).scan(0, |end, row| {
            *end += row.len() as u32;
            Some(*end)
        });
        let places = own.iter().map(|&(_, place)| place).collect();
        batches[region] = CellBatch::from_parts(entries.to_vec(), places, row_ends.collect());
    }
    Ok(batches)
}

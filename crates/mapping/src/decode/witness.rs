//! What an UPDATE or a DELETE keeps of each row that it reads, as one BINARY value that passes through the plan.
//!
//! ```text
//! witness = u16 key length, key, cell*
//! ```
//!
//! Each cell has an empty row key and carries the [`CellChange`] that would set the changed columns to NULL.

use arrow::array::BinaryArray;
use arrow::buffer::OffsetBuffer;
use skep_model::{Cell, CellChange, CellKind, Column, Error, Expected, Key, Result, Row};

use super::cells::{CellPicker, PrefixPicker};
use super::chunk::Chunk;
use super::name::NamedCell;
use crate::mapping::Target;
use crate::{Change, Mapping};

pub struct WitnessPicker {
    changed: Picker,
    /// For a guarded change: the other columns that the statement reads.
    read: Option<Picker>,
    mapped: Vec<Column>,
}

struct Picker {
    cells: CellPicker,
    /// Each with its family.
    maps: Vec<(String, PrefixPicker)>,
}

impl Picker {
    fn new(mapping: &Mapping, columns: &[usize]) -> Self {
        let targets = || columns.iter().filter_map(|&column| mapping.targets.get(column));
        let map = |target: &Target| match target {
            Target::Family(map) => Some((map.family.clone(), PrefixPicker::new(map))),
            _ => None,
        };
        Self { cells: CellPicker::new(targets()), maps: targets().filter_map(map).collect() }
    }

    /// Calls `visit` with the family and qualifier of each single column and of each entry of a map.
    #[inline]
    fn walk<'a>(&'a self, row: Row<'a>, mut visit: impl FnMut((&[u8], &[u8]), Option<NamedCell<'a>>)) {
        let mut next = 0;
        self.cells.walk(row, |slot, cell| {
            (next..slot).for_each(|absent| visit(self.cells.name(absent), None));
            visit(self.cells.name(slot), Some(cell));
            next = slot + 1;
        });
        (next..self.cells.width()).for_each(|absent| visit(self.cells.name(absent), None));
        for (family, map) in &self.maps {
            map.walk(row, |cell| visit((family.as_bytes(), cell.qualifier()), Some(cell)));
        }
    }
}

impl WitnessPicker {
    pub fn new(mapping: &Mapping, change: &Change, projection: &[usize]) -> Self {
        let reads_all = projection.iter().any(|&column| mapping.is_timestamp(column));
        let is_read = |column: &usize| (reads_all || projection.contains(column)) && !change.columns.contains(column);
        let read = Vec::from_iter((0..mapping.columns.len()).filter(is_read));
        Self {
            changed: Picker::new(mapping, &change.columns),
            read: change.is_guarded.then(|| Picker::new(mapping, &read)),
            mapped: mapping.cells_in(0..mapping.columns.len()),
        }
    }

    pub fn pick(&self, chunk: &Chunk<'_>) -> Result<BinaryArray> {
        let (mut bytes, mut scratch) = (Vec::new(), Vec::new());
        let lengths = chunk.map(|row| {
            let start = bytes.len();
            bytes.extend_from_slice(&(row.key().len() as u16).to_le_bytes());
            bytes.extend_from_slice(row.key());
            self.describe(row, |(family, qualifier), change| {
                scratch.clear();
                change.encode(&mut scratch);
                let key = Key { row: &[], family, qualifier, timestamp: change.timestamp, kind: CellKind::PUT };
                Cell { key, value: &scratch }.encode(&mut bytes);
            });
            bytes.len() - start
        });
        i32::try_from(bytes.len()).map_err(|_| Error::Limit("a batch of changed rows is above 2 GiB".into()))?;
        Ok(BinaryArray::new(OffsetBuffer::from_lengths(lengths), bytes.into(), None))
    }

    #[inline]
    fn describe(&self, row: Row<'_>, mut emit: impl FnMut((&[u8], &[u8]), CellChange<'_>)) {
        let only = |expected| CellChange { expected, kind: None, timestamp: 0, value: &[] };
        let mut has_cell = false;
        for (picker, kind) in [(Some(&self.changed), Some(CellKind::DELETE_COLUMN)), (self.read.as_ref(), None)] {
            let Some(picker) = picker else { continue };
            picker.walk(row, |name, cell| match cell {
                Some(cell) => {
                    let (timestamp, value) = (cell.timestamp(), cell.value());
                    let expected =
                        self.read.as_ref().map_or(Expected::Anything, |_| Expected::Version { timestamp, value });
                    emit(name, CellChange { expected, kind, timestamp, value: &[] });
                    has_cell = true;
                }
                None if self.read.is_some() => emit(name, only(Expected::Absent)),
                None => {}
            });
        }
        // A write must not bring back a row that was deleted meanwhile.
        let is_mapped = |key: &Key<'_>| self.mapped.iter().any(|column| column.matches(key.family, key.qualifier));
        if self.read.is_some()
            && !has_cell
            && let Some(proof) = row.cells().map(|cell| cell.key).find(is_mapped)
        {
            emit((proof.family, proof.qualifier), only(Expected::Present));
        }
    }
}

/// The stored key of a witness, and its cells.
pub fn parse(witness: &[u8]) -> (&[u8], impl Iterator<Item = Cell<'_>>) {
    let (key, mut rest) = witness[2..].split_at(u16::from_le_bytes([witness[0], witness[1]]).into());
    let cells = std::iter::from_fn(move || {
        let cell;
        (cell, rest) = Cell::parse(rest)?;
        Some(cell)
    });
    (key, cells)
}

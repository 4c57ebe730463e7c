//! The rows of an UPDATE or a DELETE, as changes to the cells that were read.

use std::sync::Arc;

use arrow::array::{Array, AsArray, BinaryArray, RecordBatch};
use bytes::Bytes;
use serde::{Deserialize, Serialize};
use skep_model::{
    CellChange, CellKind, Error, Excerpt, Expected, Result, RowBatch, SERVER_TIME, TableSchema, WriteColumn,
};
use skep_types::{Field, HiveType};

use super::{Cells, encode_column, packed_size};
use crate::Mapping;
use crate::decode::witness;
use crate::mapping::Target;

/// A server holds the row's lock while it tests each expected cell against each stored one.
const MAX_GUARDED_CELLS: usize = 4096;

/// What a statement does to each row that it chooses.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    /// Those whose cells are replaced or removed.
    pub columns: Vec<usize>,
    /// Whether a row is written only if it still holds the cells that the statement read.
    pub is_guarded: bool,
}

impl Mapping {
    /// No table can have a column of this name.
    pub const WITNESS: &str = ":stored";

    /// Adds a last column, [`Self::WITNESS`], which says where and how a row is stored.
    pub fn with_witness(mut self, change: Change) -> Self {
        self.columns.push(Field::new(Self::WITNESS, HiveType::Binary));
        self.targets.push(Target::Witness(change));
        self
    }

    pub(crate) fn change_in(&self, projection: &[usize]) -> Option<&Change> {
        projection.iter().find_map(|&column| match self.targets.get(column)? {
            Target::Witness(change) => Some(change),
            _ => None,
        })
    }
}

impl Change {
    /// What the encoded cells name by index: whole families, in name order.
    pub fn write_columns(&self, mapping: &Mapping) -> Vec<WriteColumn> {
        let changed = mapping.cells_in(self.columns.iter().copied());
        let is_named = |family: &String| self.is_guarded || changed.iter().any(|cells| cells.family == *family);
        let whole = |family| WriteColumn { family, qualifier: Bytes::new(), open: true };
        mapping.families().into_iter().filter(is_named).map(whole).collect()
    }
}

/// Makes rows whose cells each carry a [`CellChange`]. They have the key as it is stored, and never one built anew.
pub struct ChangeEncoder {
    mapping: Arc<Mapping>,
    change: Change,
    families: Vec<Family>,
    now: i64,
}

struct Family {
    name: String,
    keeps_deleted: bool,
    is_mob: bool,
}

/// A change, under the index of its family and its qualifier.
type Entry<'a> = ((usize, &'a [u8]), CellChange<'a>);

impl ChangeEncoder {
    /// `now` is the time that a cell without one is expected to get.
    pub fn new(mapping: Arc<Mapping>, change: Change, schema: &TableSchema, now: i64) -> Result<Self> {
        let family = |WriteColumn { family: name, .. }| {
            let family = schema.family(&name)?;
            Ok(Family { keeps_deleted: family.keeps_deleted_cells(), is_mob: family.flag("IS_MOB"), name })
        };
        let families = change.write_columns(&mapping).into_iter().map(family).collect::<Result<_>>()?;
        Ok(Self { mapping, change, families, now })
    }

    /// The batch has the witness and, unless the rows are deleted, a new value for each of the change's columns.
    pub fn encode(&self, batch: &RecordBatch) -> Result<RowBatch> {
        let witnesses = batch.column(0).as_binary::<i32>();
        let mut columns = Vec::new();
        for (&column, array) in self.change.columns.iter().zip(&batch.columns()[1..]) {
            self.mapping.check_usable([column].into_iter())?;
            let place = |row| self.mapping.place(Some(witness::parse(witnesses.value(row)).0), column);
            let target = &self.mapping.targets[column];
            columns.extend(encode_column(target, array, &place)?.map(|cells| (target, with_prefixes(target, cells))));
        }
        let bytes = packed_size(witnesses) + columns.iter().map(|(_, cells)| cells.packed_size()).sum::<usize>();
        i32::try_from(bytes).map_err(|_| Error::Limit("a batch of changed rows is above 2 GiB".into()))?;

        let mut rows = RowBatch::with_capacity(witnesses.len(), bytes);
        let (mut entries, mut scratch) = (Vec::<Entry<'_>>::new(), Vec::new());
        for row in 0..witnesses.len() {
            let (key, read) = witness::parse(witnesses.value(row));
            entries.clear();
            entries.extend(read.map(|cell| ((self.family(cell.key.family), cell.key.qualifier), CellChange::of(cell))));
            columns.iter().for_each(|(target, cells)| self.add_puts(target, cells, row, &mut entries));
            entries.sort_by_key(|&(name, _)| name);
            // Deleting what is not there writes nothing.
            if entries.iter().all(|(_, change)| change.kind.is_none()) {
                continue;
            }
            rows.begin_row(key, None);
            for (count, same) in entries.chunk_by(|a, b| a.0 == b.0).enumerate() {
                if self.change.is_guarded && count == MAX_GUARDED_CELLS {
                    return Err(self.too_wide(key));
                }
                let (family, qualifier) = same[0].0;
                scratch.clear();
                self.combine(&self.families[family], same).encode(&mut scratch);
                rows.push_open_cell(family, qualifier, &scratch);
            }
            rows.end_row();
        }
        Ok(rows)
    }

    #[inline]
    fn family(&self, name: &[u8]) -> usize {
        self.families.partition_point(|family| family.name.as_bytes() < name)
    }

    #[inline]
    fn add_puts<'a>(&self, target: &'a Target, cells: &'a Cells, row: usize, entries: &mut Vec<Entry<'a>>) {
        let expected = if self.change.is_guarded { Expected::Absent } else { Expected::Anything };
        let put = |value| CellChange { expected, kind: Some(CellKind::PUT), timestamp: SERVER_TIME, value };
        match (target, cells) {
            (Target::Cell(cell), Cells::Single(values)) if values.is_valid(row) => {
                entries.push(((self.family(cell.family.as_bytes()), &cell.qualifier), put(values.value(row))));
            }
            (Target::Family(map), Cells::Map { offsets, qualifiers, values, .. }) => {
                let family = self.family(map.family.as_bytes());
                let entry = |entry| ((family, qualifiers.value(entry)), put(values.value(entry)));
                entries.extend((offsets[row]..offsets[row + 1]).map(entry));
            }
            _ => {}
        }
    }

    /// One column's change, from what was read of it and then what is put into it.
    #[inline]
    fn combine<'a>(&self, family: &Family, same: &[Entry<'a>]) -> CellChange<'a> {
        let (first, last) = (same[0].1, same[same.len() - 1].1);
        let expected = match first.expected {
            // A server's filter sees only the reference to the value.
            Expected::Version { .. } if family.is_mob => Expected::Present,
            expected => expected,
        };
        let old = (first.kind == Some(CellKind::DELETE_COLUMN)).then_some(first.timestamp);
        let change = if last.kind == Some(CellKind::PUT) { last } else { first };
        let timestamp = match (change.kind == Some(CellKind::PUT), old, self.mapping.put_timestamp) {
            // A later marker would also hide what is written after the statement's read.
            (false, Some(old), _) if !family.keeps_deleted => old,
            (_, old, Some(fixed)) => old.map_or(fixed, |old| old.max(fixed)),
            // The present would not cover a cell from the future.
            (is_put, Some(old), None) if old >= self.now => old.saturating_add(is_put.into()).min(SERVER_TIME - 1),
            _ => SERVER_TIME,
        };
        CellChange { expected, timestamp, ..change }
    }

    #[cold]
    fn too_wide(&self, key: &[u8]) -> Error {
        Error::Limit(format!(
            "table {}, row {}: an UPDATE by mutations reads and writes at most {MAX_GUARDED_CELLS} cells of a row; \
             SET skep.write.mode=bulk",
            self.mapping.table,
            Excerpt(key)
        ))
    }
}

/// The cells of a map, with whole qualifiers.
fn with_prefixes(target: &Target, mut cells: Cells) -> Cells {
    if let (Target::Family(map), Cells::Map { qualifiers, .. }) = (target, &mut cells)
        && map.hides_prefix
    {
        let whole = |rest: Option<&[u8]>| [&map.prefix[..], rest.unwrap_or_default()].concat();
        *qualifiers = BinaryArray::from_iter_values(qualifiers.iter().map(whole));
    }
    cells
}

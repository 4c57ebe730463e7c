//! Picks the mapped cells out of rows.
//!
//! A row's cells are sorted, and so are the wanted names, so the two are walked side by side. The next wanted name
//! is nearly always the next cell's; unmapped cells and older versions sort before it and are passed over.

use std::cmp::Ordering;

use arrow::buffer::OffsetBuffer;
use skep_model::{Excerpt, Row};

use super::chunk::Chunk;
use super::name::{Name, NamedCell};
use crate::Mapping;
use crate::mapping::{CellTarget, FamilyTarget, Target};

/// Finds single cells.
pub struct CellPicker {
    /// Sorted and distinct.
    wanted: Vec<Name>,
}

/// A field for each wanted cell in each row.
pub struct Fields<'a> {
    picker: &'a CellPicker,
    /// One column after another.
    fields: Vec<Option<&'a [u8]>>,
    rows: usize,
}

impl CellPicker {
    pub fn new<'a>(targets: impl Iterator<Item = &'a Target>) -> Self {
        let names = |target: &Target| match target {
            Target::Cell(cell) => Some(Name::new(&cell.family, &cell.qualifier)),
            _ => None,
        };
        let mut wanted: Vec<_> = targets.filter_map(names).collect();
        wanted.sort_by(|a, b| a.parts().cmp(&b.parts()));
        wanted.dedup();
        Self { wanted }
    }

    pub fn width(&self) -> usize {
        self.wanted.len()
    }

    /// The family and the qualifier.
    pub fn name(&self, slot: usize) -> (&[u8], &[u8]) {
        self.wanted[slot].parts()
    }

    #[inline(never)]
    pub fn pick<'a>(&'a self, chunk: &Chunk<'a>) -> Fields<'a> {
        let rows = chunk.len();
        let mut fields = vec![None; rows * self.width()];
        if !fields.is_empty() {
            chunk.for_each(|index, row| self.walk(row, |slot, cell| fields[slot * rows + index] = Some(cell.value())));
        }
        Fields { picker: self, fields, rows }
    }

    /// Calls `found` with the newest version of each wanted cell, and the index of its name.
    #[inline(always)]
    pub fn walk<'a>(&self, row: Row<'a>, mut found: impl FnMut(usize, NamedCell<'a>)) {
        let mut slot = 0;
        for cell in row.encoded_cells().map(NamedCell::new) {
            while let Some(name) = self.wanted.get(slot) {
                match name.order(cell) {
                    Ordering::Less => slot += 1,
                    Ordering::Equal => {
                        found(slot, cell);
                        slot += 1;
                        break;
                    }
                    Ordering::Greater => break,
                }
            }
            if slot == self.wanted.len() {
                return;
            }
        }
    }
}

impl<'a> Fields<'a> {
    pub fn of(&self, cell: &CellTarget) -> &[Option<&'a [u8]>] {
        let slot = self.picker.wanted.partition_point(|name| name.parts() < (cell.family.as_bytes(), &cell.qualifier));
        &self.fields[slot * self.rows..][..self.rows]
    }
}

/// Finds the cells of a map.
pub struct PrefixPicker {
    prefix: Name,
    hidden: usize,
}

pub struct Entries<'a> {
    pub qualifiers: Vec<Option<&'a [u8]>>,
    pub values: Vec<Option<&'a [u8]>>,
    pub offsets: OffsetBuffer<i32>,
}

impl PrefixPicker {
    pub fn new(map: &FamilyTarget) -> Self {
        let hidden = if map.hides_prefix { map.prefix.len() } else { 0 };
        Self { prefix: Name::new(&map.family, &map.prefix), hidden }
    }

    #[inline(never)]
    pub fn pick<'a>(&self, chunk: &Chunk<'a>) -> Entries<'a> {
        let (mut qualifiers, mut values) = (Vec::with_capacity(chunk.len()), Vec::with_capacity(chunk.len()));
        let lengths = chunk.map(|row| {
            let (start, mut last) = (values.len(), None);
            self.walk(row, |cell| {
                let name = cell.qualifier();
                // Neighbours tend to differ at the end.
                if last.replace(name).is_none_or(|last| last.last() != name.last() || last != name) {
                    qualifiers.push(Some(&name[self.hidden..]));
                    values.push(Some(cell.value()));
                }
            });
            values.len() - start
        });
        Entries { qualifiers, values, offsets: OffsetBuffer::from_lengths(lengths) }
    }

    /// Calls `found` with every version of each cell.
    #[inline(always)]
    pub fn walk<'a>(&self, row: Row<'a>, mut found: impl FnMut(NamedCell<'a>)) {
        for cell in row.encoded_cells().map(NamedCell::new) {
            match self.prefix.order_as_prefix(cell) {
                Ordering::Less => return,
                Ordering::Equal => found(cell),
                Ordering::Greater => {}
            }
        }
    }
}

impl Entries<'_> {
    pub fn row_of(&self, entry: usize) -> usize {
        self.offsets.partition_point(|&start| start as usize <= entry) - 1
    }

    pub fn qualifier(&self, entry: usize) -> Excerpt<'_> {
        Excerpt(self.qualifiers[entry].unwrap_or_default())
    }
}

/// Finds the newest timestamp among all of a row's mapped cells.
pub struct StampPicker {
    cells: CellPicker,
    maps: Vec<PrefixPicker>,
}

impl StampPicker {
    pub fn new(mapping: &Mapping) -> Self {
        let map = |target: &Target| if let Target::Family(map) = target { Some(PrefixPicker::new(map)) } else { None };
        Self { cells: CellPicker::new(mapping.targets.iter()), maps: mapping.targets.iter().filter_map(map).collect() }
    }

    #[inline]
    pub fn newest(&self, row: Row<'_>) -> i64 {
        let mut newest = i64::MIN;
        self.cells.walk(row, |_, cell| newest = newest.max(cell.timestamp()));
        self.maps.iter().for_each(|map| map.walk(row, |cell| newest = newest.max(cell.timestamp())));
        newest
    }
}

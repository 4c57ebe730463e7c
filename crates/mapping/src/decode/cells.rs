//! Picks the mapped cells out of rows.
//!
//! A row's cells are sorted, and so are the wanted names, so the two are walked side by side. The next wanted name
//! is nearly always the next cell's; unmapped cells and older versions sort before it and are passed over.

use std::cmp::Ordering;

use arrow::buffer::OffsetBuffer;
use bytes::Bytes;
use skep_model::{Cell, Excerpt, Row};

use super::chunk::Chunk;
use crate::Mapping;
use crate::mapping::{CellTarget, FamilyTarget, Target};

/// A family or qualifier that compares as one number, since a call to compare would cost more than the whole cell.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Name {
    head: u64,
    bytes: Bytes,
}

/// The first eight bytes, big-endian and padded with zeros.
#[inline(always)]
fn head(bytes: &[u8]) -> u64 {
    let length = bytes.len();
    if let Some(all) = bytes.first_chunk() {
        u64::from_be_bytes(*all)
    } else if let (Some(first), Some(last)) = (bytes.first_chunk(), bytes.last_chunk()) {
        u64::from(u32::from_be_bytes(*first)) << 32 | u64::from(u32::from_be_bytes(*last)) << (64 - 8 * length)
    } else {
        match *bytes {
            [a] => u64::from(a) << 56,
            [a, b] => u64::from(u16::from_be_bytes([a, b])) << 48,
            [a, b, c] => u64::from(u32::from_be_bytes([a, b, c, 0])) << 32,
            _ => 0,
        }
    }
}

impl Name {
    fn new(bytes: &[u8]) -> Self {
        Self { head: head(bytes), bytes: Bytes::copy_from_slice(bytes) }
    }

    /// How this name sorts against `other`.
    #[inline(always)]
    fn order(&self, other: &[u8]) -> Ordering {
        let other_head = head(other);
        if self.head != other_head {
            return self.head.cmp(&other_head);
        }
        if other.len() <= 8 || self.bytes.len() <= 8 {
            return self.bytes.len().cmp(&other.len());
        }
        if other.len() == self.bytes.len() && other.len() <= 16 && other.last_chunk::<8>() == self.bytes.last_chunk() {
            return Ordering::Equal;
        }
        self.bytes[8..].cmp(&other[8..])
    }
}

/// Finds single cells.
pub struct CellPicker {
    /// Families and qualifiers, sorted and distinct.
    wanted: Vec<(Name, Name)>,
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
            Target::Cell(cell) => Some((Name::new(cell.family.as_bytes()), Name::new(&cell.qualifier))),
            _ => None,
        };
        let mut wanted: Vec<_> = targets.filter_map(names).collect();
        wanted.sort();
        wanted.dedup();
        Self { wanted }
    }

    pub fn width(&self) -> usize {
        self.wanted.len()
    }

    #[inline(never)]
    pub fn pick<'a>(&'a self, chunk: &Chunk<'a>) -> Fields<'a> {
        let rows = chunk.len();
        let mut fields = vec![None; rows * self.width()];
        if !fields.is_empty() {
            chunk.for_each(|index, row| self.walk(row, |slot, cell| fields[slot * rows + index] = Some(cell.value)));
        }
        Fields { picker: self, fields, rows }
    }

    /// Calls `found` with the newest version of each wanted cell, and the index of its name.
    #[inline(always)]
    fn walk<'a>(&self, row: Row<'a>, mut found: impl FnMut(usize, Cell<'a>)) {
        let mut slot = 0;
        for cell in row.cells() {
            while let Some((family, qualifier)) = self.wanted.get(slot) {
                match family.order(cell.key.family).then_with(|| qualifier.order(cell.key.qualifier)) {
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
        let slot = self.picker.wanted.partition_point(|(family, qualifier)| {
            family.order(cell.family.as_bytes()).then_with(|| qualifier.order(&cell.qualifier)).is_lt()
        });
        &self.fields[slot * self.rows..][..self.rows]
    }
}

/// Finds the cells of a map.
pub struct PrefixPicker {
    family: Name,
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
        Self { family: Name::new(map.family.as_bytes()), prefix: Name::new(&map.prefix), hidden }
    }

    #[inline(never)]
    pub fn pick<'a>(&self, chunk: &Chunk<'a>) -> Entries<'a> {
        let (mut qualifiers, mut values) = (Vec::with_capacity(chunk.len()), Vec::with_capacity(chunk.len()));
        let lengths = chunk.map(|row| {
            let (start, mut last) = (values.len(), None);
            self.walk(row, |cell| {
                let name = cell.key.qualifier;
                // Neighbours tend to differ at the end.
                if last.replace(name).is_none_or(|last| last.last() != name.last() || last != name) {
                    qualifiers.push(Some(&name[self.hidden..]));
                    values.push(Some(cell.value));
                }
            });
            values.len() - start
        });
        Entries { qualifiers, values, offsets: OffsetBuffer::from_lengths(lengths) }
    }

    /// Calls `found` with every version of each cell.
    #[inline(always)]
    fn walk<'a>(&self, row: Row<'a>, mut found: impl FnMut(Cell<'a>)) {
        for cell in row.cells() {
            let start = &cell.key.qualifier[..cell.key.qualifier.len().min(self.prefix.bytes.len())];
            match self.family.order(cell.key.family).then_with(|| self.prefix.order(start)) {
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
        self.cells.walk(row, |_, cell| newest = newest.max(cell.key.timestamp));
        self.maps.iter().for_each(|map| map.walk(row, |cell| newest = newest.max(cell.key.timestamp)));
        newest
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_order_as_their_bytes_do() {
        let names: Vec<Vec<u8>> =
            (0..20).flat_map(|length| [0, 1, 0xFF].map(|last| [vec![1; length], vec![last]].concat())).collect();
        for a in names.iter().chain([&Vec::new()]) {
            for b in &names {
                assert_eq!((Name::new(a).order(b), Name::new(a).cmp(&Name::new(b))), (a.cmp(b), a.cmp(b)));
            }
        }
    }
}

//! The places that packed cells name, in HBase's order.

use std::cmp::Ordering;

use skep_model::{Cell, CellKind, Key, PackedCell, WriteColumn};

pub struct Columns {
    pub list: Vec<WriteColumn>,
    /// In name order.
    pub families: Vec<String>,
    /// By column: its index in `families`.
    pub family_of: Vec<usize>,
    /// By column: its position in HBase's order. Equal columns share one.
    pub rank_of: Vec<usize>,
    /// By rank: a column that has it.
    pub ranked: Vec<usize>,
    pub any_open: bool,
}

impl Columns {
    pub fn new(list: Vec<WriteColumn>) -> Self {
        let mut families: Vec<_> = list.iter().map(|column| column.family.clone()).collect();
        families.sort();
        families.dedup();
        let family_of = list.iter().map(|column| families.partition_point(|name| *name < column.family)).collect();

        let place = |column: usize| (&list[column].family, &list[column].qualifier);
        let mut ranked: Vec<_> = (0..list.len()).collect();
        ranked.sort_by_key(|&column| place(column));
        ranked.dedup_by_key(|column| place(*column));
        let rank_of = (0..list.len()).map(|column| ranked.partition_point(|&at| place(at) < place(column))).collect();

        let any_open = list.iter().any(|column| column.open);
        Self { list, families, family_of, rank_of, ranked, any_open }
    }

    /// By family and whole qualifier. An open column may overlap any other.
    #[inline]
    pub fn compare(&self, a: &PackedCell<'_>, b: &PackedCell<'_>) -> Ordering {
        if a.column == b.column {
            return a.qualifier_rest.cmp(b.qualifier_rest);
        }
        if !self.any_open || self.family_of[a.column] != self.family_of[b.column] {
            return self.rank_of[a.column].cmp(&self.rank_of[b.column]);
        }
        let [prefix_a, prefix_b] = [a, b].map(|cell| self.list[cell.column].qualifier.iter());
        prefix_a.chain(a.qualifier_rest).cmp(prefix_b.chain(b.qualifier_rest))
    }

    /// The size of a packed cell as a [`Cell`].
    pub fn cell_bytes(&self, row: &[u8], cell: &PackedCell<'_>) -> usize {
        let WriteColumn { family, qualifier, .. } = &self.list[cell.column];
        let key = Key { row, family: family.as_bytes(), qualifier, timestamp: 0, kind: CellKind::PUT };
        Cell { key, value: cell.value }.encoded_len() + cell.qualifier_rest.len()
    }
}

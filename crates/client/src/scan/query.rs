//! Turns a scan into the least that a server can be asked for.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use bytes::Bytes;
use skep_model::{
    ANY_FAMILY, Cell, CellBatch, Column, Hints, KeyRange, MAX_ROW_KEY_BYTES, Qualifiers, Scan, Selection, TableSchema,
    TimeRange, ValueForm, ValueTest,
};

use super::regex;
use super::rows::Taken;
use super::skip::{Gait, KeyFilters};
use crate::proto::data::{self, READ_ADAPTIVELY, READ_BY_POSITION};
use crate::proto::filter::{self, RowRange};
use crate::proto::{Object, filter_tree};

const REPLY_BYTES: u64 = 2 << 20;
/// Under a cap on the rate, a reply takes about so large a share of a second.
const REPLIES_PER_SECOND: u64 = 16;
/// The most that Java's `int` holds.
const MAX_COUNT: u32 = i32::MAX as u32;

/// How the columns of a scan are named to the server.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Projection {
    /// One by one. The server then seeks from each to the next.
    Columns,
    /// By family. That is less work for the server, as long as the families hold little else.
    Families,
}

pub struct Query {
    pub scan: Scan,
    columns: Arc<[Column]>,
    has_prefix: bool,
    by_column: Vec<data::Column>,
    by_family: Vec<data::Column>,
    cell_filters: Vec<Object>,
    pub value_filters: Vec<Object>,
    pub selection: Selection,
}

impl Query {
    pub fn new(scan: Scan) -> Self {
        let mut families = BTreeMap::<&str, Option<BTreeSet<Bytes>>>::new();
        let mut prefixes = Vec::new();
        let mut has_prefix = false;
        for column in &scan.columns {
            let named = families.entry(&column.family).or_insert_with(|| Some(BTreeSet::new()));
            match &column.qualifiers {
                // A raw scan cannot name columns.
                Qualifiers::One(qualifier) if scan.raw => {
                    (*named, has_prefix) = (None, true);
                    prefixes.push(qualifier.clone());
                }
                Qualifiers::One(qualifier) => {
                    named.iter_mut().for_each(|named| _ = named.insert(qualifier.clone()));
                    prefixes.push(qualifier.clone());
                }
                Qualifiers::Prefix(prefix) => {
                    *named = None;
                    has_prefix |= !prefix.is_empty();
                    prefixes.push(prefix.clone());
                }
            }
        }
        if families.contains_key(ANY_FAMILY) {
            families.clear();
        }
        let column = |family: &str, qualifiers| data::Column { family: family.to_owned().into(), qualifiers };
        let by_family = families.keys().map(|family| column(family, Vec::new())).collect();
        let by_column =
            families.into_iter().map(|(family, named)| column(family, named.into_iter().flatten().collect())).collect();

        let mut cell_filters = Vec::new();
        if has_prefix && !prefixes.iter().any(Bytes::is_empty) {
            cell_filters.push(filter::qualifier_prefixes(prefixes));
        }
        if scan.decoded.is_empty() {
            // With prefixes the server sends more than is wanted, so its first cell would prove nothing.
            cell_filters.extend((!has_prefix).then(filter::first_key_only));
        }
        if scan.decoded.is_empty() || scan.ignores_values {
            cell_filters.push(filter::key_only());
        }
        let value_filters = scan.hints.values.iter().map(value_filter).collect();
        Self {
            columns: scan.columns.as_slice().into(),
            has_prefix,
            by_column,
            by_family,
            cell_filters,
            value_filters,
            selection: Selection::default(),
            scan,
        }
    }

    /// No cell can match. To HBase, no columns would mean all, and such a time range an error.
    pub fn is_void(&self) -> bool {
        let TimeRange { start, end } = self.scan.time_range;
        self.columns.is_empty() || start.max(0) >= end
    }

    /// A long scan tries whole families first, at the risk of one wasted reply.
    pub fn first_projection(&self) -> Projection {
        let is_long = self.scan.limit.is_none_or(|rows| rows > CellBatch::MAX_ROWS as u64);
        let fits_any_reply = self.scan.max_row_bytes >= CellBatch::MAX_BYTES as u64;
        let is_unfiltered = self.cell_filters.is_empty() && self.scan.hints.is_empty();
        let is_worth_it = is_long && fits_any_reply && is_unfiltered && self.by_family != self.by_column;
        if is_worth_it { Projection::Families } else { Projection::Columns }
    }

    /// Judges a reply to [`Projection::Families`] by a sample of its rows.
    pub fn is_wasteful(&self, taken: &Taken) -> bool {
        const SAMPLE_ROWS: usize = 16;
        const SAMPLE_CELLS: usize = 256;
        // Sending this much with each row costs the server about what seeking past it does.
        const CHEAP_ROW_BYTES: usize = 192;
        let rows = taken.batch.row_count();
        let sample = taken.batch.rows().step_by(rows / SAMPLE_ROWS + 1).flat_map(|row| row.cells().take(SAMPLE_CELLS));
        let sampled_rows = rows.div_ceil(rows / SAMPLE_ROWS + 1);
        let is_wanted =
            |cell: &Cell| self.columns.iter().any(|column| column.matches(cell.key.family, cell.key.qualifier));
        let (unwanted, all) = sample.fold((0, 0), |(unwanted, all), cell| {
            (unwanted + if is_wanted(&cell) { 0 } else { cell.encoded_len() }, all + cell.encoded_len())
        });
        let has_wide_rows = taken.batch.cell_count() > rows * SAMPLE_CELLS;
        rows == 0
            || has_wide_rows
            || taken.dropped_rows > rows / 4
            || unwanted > (all / 4).max(sampled_rows * CHEAP_ROW_BYTES)
    }

    /// The columns that must prove each row, if the server sends others too.
    pub fn recheck(&self, projection: Projection) -> Option<Arc<[Column]>> {
        (self.has_prefix || projection == Projection::Families).then(|| self.columns.clone())
    }

    /// `ranges` ascend, lie in one region, and are not none. A reverse scan, or one with `keys`, has only one.
    pub fn over(&self, ranges: &[KeyRange], projection: Projection, keys: KeyFilters) -> data::Scan {
        let span = KeyRange { start: ranges[0].start.clone(), end: ranges[ranges.len() - 1].end.clone() };
        let point = span.as_point().filter(|key| is_row_key(key));
        let bounds = match point {
            // In this form the server treats it as a get, and consults bloom filters.
            Some(key) => RowRange { start: key.clone(), include_start: true, stop: key.clone(), include_stop: true },
            None if self.scan.reverse => {
                let RowRange { start, include_start, stop, include_stop } = row_range(&span);
                RowRange {
                    include_start: include_stop || stop.is_empty(),
                    start: stop,
                    stop: start,
                    include_stop: include_start,
                }
            }
            None => row_range(&span),
        };
        let skipping = (ranges.len() > 1).then(|| filter::row_ranges(ranges.iter().map(row_range).collect()));
        let seeks = skipping.is_some() || matches!(keys.gait, Gait::Seeking | Gait::Guarded);
        // HBase refuses to cut rows for a filter that judges them whole.
        let may_cut_rows = self.value_filters.is_empty() && keys.gait != Gait::Guarded;
        let selected = self.selection.filter.as_ref().map(filter_tree::encode);
        let later_filters = self.value_filters.iter().chain(&selected).chain(&self.cell_filters).cloned();
        data::Scan {
            columns: if projection == Projection::Families { &self.by_family } else { &self.by_column }.clone(),
            attributes: Vec::from_iter(self.scan.raw.then(raw_attribute)),
            start_row: bounds.start,
            include_start_row: bounds.include_start,
            stop_row: bounds.stop,
            include_stop_row: bounds.include_stop,
            reversed: self.scan.reverse && point.is_none(),
            read_type: if seeks { READ_BY_POSITION } else { READ_ADAPTIVELY },
            filter: filter::all_of(skipping.into_iter().chain(keys.filters).chain(later_filters).collect()),
            time_range: self.time_range(),
            max_versions: self.max_versions(),
            cache_blocks: self.scan.tuning.cache_blocks,
            cells_per_result: self
                .scan
                .tuning
                .cells_per_result
                .filter(|cells| may_cut_rows && (1..MAX_COUNT).contains(cells)),
            max_reply_bytes: Some(self.reply_bytes()),
        }
    }

    pub fn at(&self, key: Bytes) -> data::Lookup {
        data::Lookup {
            row: key,
            columns: self.by_column.clone(),
            filter: filter::all_of(self.cell_filters.clone()),
            time_range: self.time_range(),
            max_versions: self.max_versions(),
            cache_blocks: self.scan.tuning.cache_blocks,
        }
    }

    pub fn reply_bytes(&self) -> u64 {
        let rate = self.scan.tuning.bytes_per_second.filter(|&rate| rate > 0);
        rate.map_or(REPLY_BYTES, |rate| rate.div_ceil(REPLIES_PER_SECOND).min(REPLY_BYTES))
    }

    pub fn rows_per_call(&self) -> u32 {
        self.scan.tuning.rows_per_call.filter(|&rows| rows > 0).unwrap_or(u32::MAX).min(CellBatch::MAX_ROWS as u32)
    }

    fn time_range(&self) -> Option<data::TimeRange> {
        let range = self.scan.time_range;
        (range != TimeRange::ALL).then_some(data::TimeRange { from: range.start.max(0), to: range.end })
    }

    fn max_versions(&self) -> Option<u32> {
        Some(self.scan.max_versions.clamp(1, MAX_COUNT))
    }
}

fn raw_attribute() -> Object {
    Object { class: "_raw_".into(), state: Some(vec![0xFF].into()) }
}

/// The hints that a server can be trusted with.
pub fn usable_hints(scan: &Scan, schema: &TableSchema) -> Hints {
    // A filter would see a MOB cell's reference, and would miss a cell that is blanked or not asked for.
    let is_usable = |test: &&ValueTest| {
        has_narrow_rows(scan)
            && scan.decoded.contains(&Column::one(&test.family, test.qualifier.clone()))
            && schema.is_described()
            && schema.family(&test.family).is_ok_and(|family| !family.flag("IS_MOB"))
    };
    Hints { values: scan.hints.values.iter().filter(is_usable).cloned().collect(), ..scan.hints.clone() }
}

/// Whether a server may build each row whole, as it must for some filters.
pub fn has_narrow_rows(scan: &Scan) -> bool {
    let is_narrow = |column: &Column| match &column.qualifiers {
        Qualifiers::One(_) => true,
        Qualifiers::Prefix(prefix) => prefix.is_empty() && scan.decoded.is_empty(),
    };
    scan.max_versions == 1 && !scan.raw && !scan.cuts_rows && scan.columns.iter().all(is_narrow)
}

fn value_filter(test: &ValueTest) -> Object {
    let comparator = match (&test.values[..], test.usual) {
        ([only], ValueForm::Any) if only.as_point().is_some() => filter::equal_to(only.start.clone()),
        _ => filter::matching(regex::value(test)),
    };
    filter::cell_value(test.family.clone(), test.qualifier.clone(), comparator)
}

pub fn is_row_key(key: &[u8]) -> bool {
    (1..=MAX_ROW_KEY_BYTES).contains(&key.len())
}

/// HBase refuses a bound that is longer than any key. The key that it starts with divides all keys just as well.
fn row_range(range: &KeyRange) -> RowRange {
    let cut = |bound: &Bytes| (bound.slice(..bound.len().min(MAX_ROW_KEY_BYTES)), bound.len() > MAX_ROW_KEY_BYTES);
    let (start, start_was_cut) = cut(&range.start);
    let (stop, stop_was_cut) = range.end.as_ref().map(cut).unwrap_or_default();
    RowRange { start, include_start: !start_was_cut, stop, include_stop: stop_was_cut }
}

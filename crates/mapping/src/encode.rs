//! Arrow to packed rows. Each column is encoded in a typed loop, and the fields are then laid out row by row.

mod change;

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BinaryArray, BooleanArray, RecordBatch};
use arrow::buffer::BooleanBuffer;
use arrow::compute::{filter, filter_record_batch};
use arrow::datatypes::{Decimal128Type, Int64Type};
use skep_model::{Error, Excerpt, MAX_ROW_KEY_BYTES, Result, RowBatch, WriteColumn};
use skep_types::datetime::NANOS_PER_MILLI;
use skep_types::{BadValues, HiveType, Storage};

pub use self::change::{Change, ChangeEncoder};
use crate::key::KeyLayout;
use crate::mapping::{CellTarget, FamilyTarget, Target};
use crate::{KeyExpressions, Mapping};

pub struct Encoder {
    mapping: Arc<Mapping>,
    write_columns: Vec<WriteColumn>,
    bad_values: BadValues,
    expressions: KeyExpressions,
    skips_rows_without_cells: bool,
}

pub struct Encoded {
    pub rows: RowBatch,
    /// Rows that were left out because they held nothing to write, such as a file's blank lines.
    pub blank_rows: usize,
}

/// The fields of one [`WriteColumn`].
enum Cells {
    Single(BinaryArray),
    /// The entries of row `i` are from `offsets[i]` to `offsets[i + 1]`. `shown` bytes of each qualifier are the prefix.
    Map {
        offsets: Vec<usize>,
        qualifiers: BinaryArray,
        shown: usize,
        values: BinaryArray,
    },
}

impl Encoder {
    pub fn new(mapping: Arc<Mapping>, bad_values: BadValues, expressions: KeyExpressions) -> Result<Self> {
        let write_column = |target: &Target| match target {
            Target::Key | Target::Timestamp | Target::Witness(_) => None,
            Target::Cell(cell) => {
                Some(WriteColumn { family: cell.family.clone(), qualifier: cell.qualifier.clone(), open: false })
            }
            Target::Family(map) => {
                Some(WriteColumn { family: map.family.clone(), qualifier: map.prefix.clone(), open: true })
            }
        };
        mapping.check_usable(0..mapping.columns.len())?;
        let write_columns = mapping.targets.iter().filter_map(write_column).collect();
        Ok(Self { mapping, write_columns, bad_values, expressions, skips_rows_without_cells: false })
    }

    /// Counts a row that has a key and no cell as blank, as under `hive.hbase.generatehfiles`. Otherwise it is a
    /// bad value.
    pub fn skipping_rows_without_cells(self) -> Self {
        Self { skips_rows_without_cells: true, ..self }
    }

    /// What the rows' cells name by index. Entries may overlap, as the mapping's do.
    pub fn write_columns(&self) -> &[WriteColumn] {
        &self.write_columns
    }

    /// The batch has every column of the table, in order and of its type.
    pub fn encode(&self, batch: &RecordBatch) -> Result<Encoded> {
        let (kept, blank_rows) = self.drop_rows_without_cells(batch)?;
        let keys = self.keys(&kept)?;
        let timestamps = self.timestamps(&kept, &keys)?;
        let mut columns = Vec::with_capacity(self.write_columns.len());
        for (column, (target, array)) in self.mapping.targets.iter().zip(kept.columns()).enumerate() {
            let place = |row| self.mapping.place(Some(keys.value(row)), column);
            columns.extend(encode_column(target, array, &place)?);
        }

        let bytes = packed_size(&keys) + keys.len() * 8 + columns.iter().map(Cells::packed_size).sum::<usize>();
        u32::try_from(bytes).map_err(|_| Error::Limit("a batch of rows is above 4 GiB".into()))?;
        let mut rows = RowBatch::with_capacity(keys.len(), bytes);
        for row in 0..keys.len() {
            rows.begin_row(keys.value(row), timestamps.get(row).copied().or(self.mapping.put_timestamp));
            for (column, cells) in columns.iter().enumerate() {
                match cells {
                    Cells::Single(values) if values.is_null(row) => {}
                    Cells::Single(values) => rows.push_cell(column, values.value(row)),
                    Cells::Map { offsets, qualifiers, shown, values } => {
                        for entry in offsets[row]..offsets[row + 1] {
                            rows.push_open_cell(column, &qualifiers.value(entry)[*shown..], values.value(entry));
                        }
                    }
                }
            }
            rows.end_row();
        }
        Ok(Encoded { rows, blank_rows })
    }

    /// HBase cannot hold a row with no cell. Returns the other rows, and how many were blank.
    fn drop_rows_without_cells(&self, batch: &RecordBatch) -> Result<(RecordBatch, usize)> {
        let columns = || self.mapping.targets.iter().zip(batch.columns());
        let mut has_cell = BooleanBuffer::new_unset(batch.num_rows());
        for (target, array) in columns() {
            match (target, array.logical_nulls()) {
                (Target::Key | Target::Timestamp | Target::Witness(_), _) => {}
                (Target::Cell(_), None) => return Ok((batch.clone(), 0)),
                (Target::Cell(_), Some(valid)) => has_cell = &has_cell | valid.inner(),
                (Target::Family(_), _) => {
                    let has_entry = |row| array.is_valid(row) && array.as_map().value_length(row) > 0;
                    has_cell = &has_cell | &BooleanBuffer::collect_bool(array.len(), has_entry);
                }
            }
        }
        let is_keyed = |&row: &usize| columns().any(|(target, array)| *target == Target::Key && !is_blank(array, row));
        let without_cell = !&has_cell;
        let mut blank_rows = without_cell.count_set_bits();
        for row in without_cell.set_indices().filter(|_| !self.skips_rows_without_cells).filter(is_keyed) {
            let keys = self.keys(&batch.slice(row, 1))?;
            self.bad_values.report(|| {
                let (table, key) = (&self.mapping.table, Excerpt(keys.value(0)));
                format!(
                    "table {table}, row {key}: every column but the key is NULL, and HBase keeps no row without a cell"
                )
            })?;
            blank_rows -= 1;
        }
        Ok((filter_record_batch(batch, &BooleanArray::new(has_cell, None)).map_err(Error::internal)?, blank_rows))
    }

    fn keys(&self, batch: &RecordBatch) -> Result<BinaryArray> {
        let Mapping { table, key: layout, .. } = &*self.mapping;
        let (keys, null_sequence) = match layout {
            KeyLayout::Template(template) => (template.build(table, batch, &self.expressions)?, None),
            KeyLayout::Column { column, codec } => (
                codec.encode(batch.column(*column), &|_| self.mapping.place(None, *column))?,
                (codec.storage() == Storage::Text).then_some(codec.options()),
            ),
        };
        for key in &keys {
            let problem = match key {
                None => "is NULL".into(),
                Some([]) => "is empty".into(),
                Some(key) if key.len() > MAX_ROW_KEY_BYTES => {
                    format!("is above HBase's limit of {MAX_ROW_KEY_BYTES} bytes: {}", Excerpt(key))
                }
                Some(key) if null_sequence.is_some_and(|options| options.is_null(key)) => {
                    format!("is {}, which would be read back as NULL", Excerpt(key))
                }
                Some(_) => continue,
            };
            return Err(Error::BadValue(format!("table {table}: a row key {problem}")));
        }
        Ok(keys)
    }

    /// One for each row, or none if the rows have no timestamps of their own.
    fn timestamps(&self, batch: &RecordBatch, keys: &BinaryArray) -> Result<Vec<i64>> {
        let column = self.mapping.targets.iter().position(|target| *target == Target::Timestamp);
        let Some(column) = column.filter(|_| self.mapping.put_timestamp.is_none()) else { return Ok(Vec::new()) };
        let array = batch.column(column);
        let millis: Vec<i64> = if self.mapping.columns[column].ty == HiveType::BigInt {
            array.as_primitive::<Int64Type>().values().to_vec()
        } else {
            let times = array.as_primitive::<Decimal128Type>().values();
            times.iter().map(|time| time.div_euclid(NANOS_PER_MILLI) as i64).collect()
        };
        let nulls = array.nulls();
        let is_null = |row| nulls.is_some_and(|nulls| nulls.is_null(row));
        let Some(row) = (0..millis.len()).find(|&row| is_null(row) || !(0..i64::MAX).contains(&millis[row])) else {
            return Ok(millis);
        };
        let value = if is_null(row) { "NULL".into() } else { format!("{} ms", millis[row]) };
        let place = self.mapping.place(Some(keys.value(row)), column);
        Err(Error::BadValue(format!("{place}: {value} cannot stamp a cell, which needs a time from 1970 on")))
    }
}

/// `None` for a column that has no cells of its own.
fn encode_column(target: &Target, array: &ArrayRef, place: &dyn Fn(usize) -> String) -> Result<Option<Cells>> {
    Ok(Some(match target {
        Target::Key | Target::Timestamp | Target::Witness(_) => return Ok(None),
        Target::Cell(CellTarget { avro: Some(avro), .. }) => Cells::Single(avro.encode(array, place)?),
        Target::Cell(cell) => Cells::Single(cell.codec.encode(array, place)?),
        Target::Family(map) => encode_family(map, array, place)?,
    }))
}

fn encode_family(map: &FamilyTarget, array: &dyn Array, place: &dyn Fn(usize) -> String) -> Result<Cells> {
    let maps = array.as_map();
    // Only the entries of rows that are in this slice, and not NULL, are written.
    let (first, mut offsets) = (maps.offsets()[0] as usize, vec![0]);
    let mut is_written = Vec::new();
    for row in 0..maps.len() {
        let length = maps.value_length(row) as usize;
        is_written.resize(is_written.len() + length, maps.is_valid(row));
        offsets.push(offsets[row] + if maps.is_valid(row) { length } else { 0 });
    }
    let is_written = BooleanArray::from(is_written);
    let written =
        |entries: &dyn Array| filter(&entries.slice(first, is_written.len()), &is_written).map_err(Error::internal);
    let place = |entry| place(offsets.partition_point(|&start| start <= entry) - 1);
    let qualifiers = map.keys.encode(&written(maps.keys())?, &place)?;
    let values = match &map.avro {
        Some(avro) => avro.encode(&written(maps.values())?, &place),
        None => map.values.encode(&written(maps.values())?, &place),
    }?;

    let shown = if map.hides_prefix { &[][..] } else { &map.prefix };
    for (entry, qualifier) in qualifiers.iter().map(Option::unwrap_or_default).enumerate() {
        let problem = if !shown.is_empty() && !qualifier.starts_with(shown) {
            format!("does not start with the prefix {}, so it would not be read back", Excerpt(shown))
        } else if map.keys.storage() == Storage::Text && map.keys.options().is_null(qualifier) {
            "would be read back as NULL".into()
        } else if values.is_null(entry) {
            "has a NULL value, which no cell can hold; leave the entry out".into()
        } else {
            continue;
        };
        return Err(Error::BadValue(format!("{}: the map's key {} {problem}", place(entry), Excerpt(qualifier))));
    }
    Ok(Cells::Map { offsets, qualifiers, shown: shown.len(), values })
}

impl Cells {
    fn packed_size(&self) -> usize {
        match self {
            Self::Single(values) => packed_size(values),
            Self::Map { qualifiers, values, .. } => packed_size(qualifiers) + packed_size(values),
        }
    }
}

/// The fields, each with the two bytes that usually lead it.
fn packed_size(fields: &BinaryArray) -> usize {
    (fields.value_offsets()[fields.len()] - fields.value_offsets()[0]) as usize + 2 * fields.len()
}

/// Whether the value is what a blank line is read as.
fn is_blank(array: &dyn Array, row: usize) -> bool {
    array.is_null(row)
        || array.as_string_opt::<i32>().is_some_and(|strings| strings.value(row).is_empty())
        || array.as_binary_opt::<i32>().is_some_and(|values| values.value(row).is_empty())
        || array.as_struct_opt().is_some_and(|structs| structs.columns().iter().all(|member| is_blank(member, row)))
}

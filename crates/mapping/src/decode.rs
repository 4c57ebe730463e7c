//! Cells to Arrow.
//!
//! Rows are taken in chunks that stay in the processor's cache. One walk sorts a chunk's cells into columns of
//! fields, each column is decoded in a typed loop, and the chunks' arrays are joined into batches.

mod cells;
mod chunk;
mod key;
mod name;
pub mod witness;

use std::sync::Arc;

use arrow::array::{ArrayRef, BinaryArray, Decimal128Array, Int64Array, RecordBatch, RecordBatchOptions};
use arrow::compute::concat_batches;
use arrow::datatypes::SchemaRef;
use skep_model::{CellBatch, Error, Result};
use skep_types::datetime::{NANOS_PER_MILLI, TIMESTAMPS};
use skep_types::{BadValues, Field, HiveType, arrow_schema, build_map};

use self::cells::{CellPicker, PrefixPicker, StampPicker};
use self::chunk::Chunk;
use self::key::KeyReader;
use self::witness::WitnessPicker;
use crate::mapping::{CellTarget, FamilyTarget, Target};
use crate::{KeyExpressions, Mapping};

/// About so many cells, or fields for absent ones, make a chunk.
const CHUNK_CELLS: usize = 16 << 10;
/// Fewer cells for each column would not repay what its array costs.
const MIN_COLUMN_CELLS: usize = 256;
/// Waiting batches keep alive no more than this, unless there is only one.
const MAX_WAITING_BYTES: usize = 4 << 20;

/// Turns the batches of one split into record batches of up to 8,192 rows or about 16 MiB, in the same order.
pub struct Decoder {
    mapping: Arc<Mapping>,
    projection: Vec<usize>,
    schema: SchemaRef,
    bad_values: BadValues,
    cells: CellPicker,
    stamps: Option<StampPicker>,
    witnesses: Option<WitnessPicker>,
    keys: KeyReader,
    waiting: Pile<CellBatch>,
    decoded: Pile<RecordBatch>,
}

/// Batches that are gathered until they are worth working on.
struct Pile<T> {
    batches: Vec<T>,
    rows: usize,
    bytes: usize,
}

impl<T> Pile<T> {
    const EMPTY: Self = Self { batches: Vec::new(), rows: 0, bytes: 0 };

    fn has_room(&self, rows: usize, bytes: usize, max_bytes: usize) -> bool {
        self.rows + rows <= CellBatch::MAX_ROWS && self.bytes + bytes <= max_bytes
    }

    fn add(&mut self, batch: T, rows: usize, bytes: usize) {
        self.batches.push(batch);
        self.rows += rows;
        self.bytes += bytes;
    }

    fn take(&mut self) -> Self {
        std::mem::replace(self, Self::EMPTY)
    }
}

impl Decoder {
    /// For the batches of [`Mapping::scan`] with the same projection.
    pub fn new(
        mapping: Arc<Mapping>,
        projection: &[usize],
        bad_values: BadValues,
        expressions: KeyExpressions,
    ) -> Result<Self> {
        mapping.check_usable(projection.iter().copied())?;
        let field = |&column: &usize| match column {
            Mapping::STORED_KEY => Field::new(":key", HiveType::Binary),
            _ => mapping.columns[column].clone(),
        };
        Ok(Self {
            projection: projection.into(),
            schema: arrow_schema(&projection.iter().map(field).collect::<Vec<_>>()),
            bad_values,
            cells: CellPicker::new(projection.iter().filter_map(|&column| mapping.targets.get(column))),
            stamps: projection.iter().any(|&column| mapping.is_timestamp(column)).then(|| StampPicker::new(&mapping)),
            witnesses: mapping.change_in(projection).map(|change| WitnessPicker::new(&mapping, change, projection)),
            keys: KeyReader::new(expressions),
            waiting: Pile::EMPTY,
            decoded: Pile::EMPTY,
            mapping,
        })
    }

    pub fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    /// Returns the batches that have become full: often none.
    pub fn push(&mut self, batch: CellBatch) -> Result<Vec<RecordBatch>> {
        let (rows, bytes, mut full) = (batch.row_count(), batch.buffer_bytes(), Vec::new());
        if !self.waiting.has_room(rows, bytes, MAX_WAITING_BYTES) {
            self.decode_waiting(&mut full)?;
        }
        if rows > 0 {
            self.waiting.add(batch, rows, bytes);
        }
        if !self.waiting.has_room(rows, bytes, MAX_WAITING_BYTES) {
            self.decode_waiting(&mut full)?;
        }
        if !self.decoded.has_room(rows, 0, CellBatch::MAX_BYTES) {
            self.join_decoded(&mut full)?;
        }
        Ok(full)
    }

    /// Returns every row still held. Call it at the end, and whenever rows should not wait, as under a LIMIT.
    pub fn flush(&mut self) -> Result<Vec<RecordBatch>> {
        let mut rest = Vec::new();
        self.decode_waiting(&mut rest)?;
        self.join_decoded(&mut rest)?;
        Ok(rest)
    }

    fn decode_waiting(&mut self, full: &mut Vec<RecordBatch>) -> Result<()> {
        let Pile { batches, rows, .. } = self.waiting.take();
        let cells = batches.iter().map(CellBatch::cell_count).sum::<usize>().max(rows * self.cells.width());
        let chunk_cells = CHUNK_CELLS.max(MIN_COLUMN_CELLS * self.projection.len());
        let chunks = if self.projection.is_empty() { 1 } else { cells.div_ceil(chunk_cells).max(1) };
        for chunk in Chunk::cut(&batches, rows.div_ceil(chunks).min(CellBatch::MAX_ROWS)) {
            let batch = self.decode(&chunk)?;
            let bytes = batch.get_array_memory_size();
            if !self.decoded.has_room(chunk.len(), bytes, CellBatch::MAX_BYTES) {
                self.join_decoded(full)?;
            }
            self.decoded.add(batch, chunk.len(), bytes);
        }
        Ok(())
    }

    fn join_decoded(&mut self, full: &mut Vec<RecordBatch>) -> Result<()> {
        match self.decoded.take().batches {
            several if several.len() > 1 => full.push(concat_batches(&self.schema, &several).map_err(Error::internal)?),
            at_most_one => full.extend(at_most_one),
        }
        Ok(())
    }

    fn decode(&mut self, chunk: &Chunk<'_>) -> Result<RecordBatch> {
        let mapping = &*self.mapping;
        let fields = self.cells.pick(chunk);
        let reads_keys = self.projection.iter().any(|&column| self.keys.reads_key_for(mapping, column));
        let keys = reads_keys.then(|| self.keys.split(mapping, chunk, &self.bad_values)).transpose()?;

        let column = |&column: &usize| {
            let place = |row| mapping.place(Some(chunk.key(row)), column);
            match (mapping.targets.get(column), &keys) {
                (Some(Target::Cell(cell @ CellTarget { avro: Some(avro), .. })), _) => {
                    avro.decode(fields.of(cell), &self.bad_values, &place)
                }
                (Some(Target::Cell(cell)), _) => cell.codec.decode(fields.of(cell), &self.bad_values, &place),
                (Some(Target::Family(map)), _) => self.decode_family(chunk, column, map),
                (Some(Target::Timestamp), _) => self.decode_timestamps(chunk, column),
                (Some(Target::Witness(_)), _) => {
                    Ok(Arc::new(self.witnesses.as_ref().expect("a witness has its picker").pick(chunk)?) as ArrayRef)
                }
                (Some(Target::Key), Some(keys)) => keys.decode(column, &self.bad_values, &place),
                _ => Ok(Arc::new(BinaryArray::from_iter_values(chunk.map(|row| row.key()))) as ArrayRef),
            }
        };
        let columns = self.projection.iter().map(column).collect::<Result<Vec<_>>>()?;
        if let Some(keys) = &keys {
            let projected = |column| Some(&columns[self.projection.iter().position(|&other| other == column)?]);
            self.keys.check_salts(mapping, chunk, keys, projected, &self.bad_values)?;
        }
        let options = RecordBatchOptions::new().with_row_count(Some(chunk.len()));
        RecordBatch::try_new_with_options(self.schema.clone(), columns, &options).map_err(Error::internal)
    }

    fn decode_family(&self, chunk: &Chunk<'_>, column: usize, map: &FamilyTarget) -> Result<ArrayRef> {
        let entries = PrefixPicker::new(map).pick(chunk);
        let place = |entry| self.mapping.place(Some(chunk.key(entries.row_of(entry))), column);
        let keys = map.keys.decode(&entries.qualifiers, &self.bad_values, &|entry| place(entry) + ", a qualifier")?;
        let cell = |entry| format!("{}, qualifier {}", place(entry), entries.qualifier(entry));
        let values = match &map.avro {
            Some(avro) => avro.decode(&entries.values, &self.bad_values, &cell),
            None => map.values.decode(&entries.values, &self.bad_values, &cell),
        }?;
        // A map cannot hold a NULL key, so these entries are lost. Other misfits have been reported already.
        for entry in (0..keys.len()).filter(|&entry| keys.is_null(entry)).take(keys.null_count()) {
            if entries.qualifiers[entry].is_some_and(|name| name.is_empty() || map.keys.options().is_null(name)) {
                let describe = || format!("{}: the qualifier {} reads as NULL", place(entry), entries.qualifier(entry));
                self.bad_values.report(describe)?;
            }
        }
        // Other keys have several spellings, as 7 has.
        let may_repeat = *map.keys.ty() != HiveType::String || map.keys.options().escape().is_some();
        build_map(&self.mapping.columns[column].ty, entries.offsets, [keys, values], None, may_repeat)
    }

    fn decode_timestamps(&self, chunk: &Chunk<'_>, column: usize) -> Result<ArrayRef> {
        let stamps = self.stamps.as_ref().expect("a projected :timestamp has its picker");
        let millis = chunk.map(|row| stamps.newest(row));
        if self.mapping.columns[column].ty == HiveType::BigInt {
            return Ok(Arc::new(Int64Array::from(millis)));
        }
        let time = |(row, &millis): (usize, &i64)| {
            let time = Some(i128::from(millis) * NANOS_PER_MILLI).filter(|time| TIMESTAMPS.contains(time));
            if time.is_none() {
                self.bad_values.report(|| {
                    let place = self.mapping.place(Some(chunk.key(row)), column);
                    format!("{place}: {millis} ms is outside the years 0 to 9999; map :timestamp as bigint")
                })?;
            }
            Ok(time)
        };
        let times = millis.iter().enumerate().map(time).collect::<Result<Decimal128Array>>()?;
        Ok(Arc::new(times.with_data_type(HiveType::Timestamp.to_arrow())))
    }
}

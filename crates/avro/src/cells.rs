//! HBase cells that each hold a whole container, of which the first record counts.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BinaryArray, BinaryBuilder, StructArray, new_null_array};
use arrow::compute::{filter, interleave, is_not_null};
use arrow_avro::writer::WriterBuilder;
use arrow_avro::writer::format::AvroBinaryFormat;
use skep_model::{Error, Result};
use skep_types::{BadValues, Field, Place};

use crate::read::bad_value;
use crate::write::plain_batch;
use crate::{Block, Header, SYNC_BYTES, Schema, decode};

/// The cells of one writer's schema, which are decoded together.
struct Group<'a> {
    /// The header without its marker.
    prefix: &'a [u8],
    header: Header,
    rows: Vec<usize>,
    blocks: Vec<Block<'a>>,
}

/// An absent or empty cell is NULL, and a damaged one is a bad value.
pub fn decode_cells(
    schema: &Schema,
    cells: &[Option<&[u8]>],
    bad_values: &BadValues,
    place: Place<'_>,
) -> Result<ArrayRef> {
    let report = |row, cause: Error| bad_values.report(|| format!("{}: {cause}", place(row)));
    let mut groups = Vec::new();
    for (row, cell) in cells.iter().enumerate() {
        if let Some(cell) = cell.filter(|cell| !cell.is_empty()) {
            sort_in(row, cell, &mut groups).or_else(|cause| report(row, cause))?;
        }
    }
    let mut arrays = vec![new_null_array(&schema.hive_type().to_arrow(), 1)];
    let mut places = vec![(0, 0); cells.len()];
    for Group { header, rows, blocks, .. } in &groups {
        // A failure is halved until it is down to the cells at fault.
        let mut pending = vec![(&rows[..], &blocks[..])];
        while let Some((rows, blocks)) = pending.pop() {
            match records(header, blocks, schema) {
                Ok(array) => {
                    let mut first = 0;
                    for (&row, block) in rows.iter().zip(blocks) {
                        places[row] = (arrays.len(), first);
                        first += block.records;
                    }
                    arrays.push(array);
                }
                Err(cause) if rows.len() == 1 => report(rows[0], cause)?,
                Err(_) => {
                    let half = rows.len() / 2;
                    pending.extend([(&rows[half..], &blocks[half..]), (&rows[..half], &blocks[..half])]);
                }
            }
        }
    }
    interleave(&Vec::from_iter(arrays.iter().map(|array| &**array)), &places).map_err(Error::internal)
}

fn sort_in<'a>(row: usize, cell: &'a [u8], groups: &mut Vec<Group<'a>>) -> Result<()> {
    let cut = || Error::BadValue("the Avro container is cut short, or holds no record".into());
    let index = match groups.iter().rposition(|group| cell.starts_with(group.prefix)) {
        Some(index) => index,
        None => {
            let mut rest = cell;
            let header = Header::read(&mut rest)?.ok_or_else(cut)?;
            let prefix = &cell[..cell.len() - rest.len() - SYNC_BYTES];
            groups.push(Group { prefix, header, rows: Vec::new(), blocks: Vec::new() });
            groups.len() - 1
        }
    };
    let group = &mut groups[index];
    let (sync, mut rest) = cell[group.prefix.len()..].split_first_chunk().ok_or_else(cut)?;
    group.header.sync = *sync;
    group.blocks.push(group.header.read_block(&mut rest)?.filter(|block| block.records > 0).ok_or_else(cut)?);
    group.rows.push(row);
    Ok(())
}

fn records(header: &Header, blocks: &[Block<'_>], schema: &Schema) -> Result<ArrayRef> {
    let columns = schema.columns();
    let arrays = if blocks.is_empty() {
        columns.iter().map(|column| new_null_array(&column.ty.to_arrow(), 0)).collect()
    } else {
        decode(header, blocks, schema, &Vec::from_iter(0..columns.len()))?
    };
    let fields = columns.iter().map(Field::to_arrow).collect();
    Ok(Arc::new(StructArray::try_new(fields, arrays, None).map_err(Error::internal)?))
}

/// A container of one record for each STRUCT that is not NULL. `json` is the schema's own text.
pub fn encode_cells(schema: &Schema, json: &str, structs: &dyn Array, place: Place<'_>) -> Result<BinaryArray> {
    let encode = |structs: &dyn Array| {
        let present = is_not_null(structs).and_then(|valid| filter(structs, &valid)).map_err(Error::internal)?;
        let batch = plain_batch(schema, present.as_struct())?;
        let builder = WriterBuilder::new((*batch.schema()).clone());
        let mut encoder = builder.build_encoder::<AvroBinaryFormat>().map_err(Error::internal)?;
        encoder.encode(&batch).map_err(bad_value)?;
        Ok::<_, Error>(encoder.flush())
    };
    let placed =
        |row: usize| Some(Error::BadValue(format!("{}, {}", place(row), encode(&structs.slice(row, 1)).err()?)));
    let records = encode(structs).map_err(|cause| (0..structs.len()).find_map(placed).unwrap_or(cause))?;
    // With a fixed marker, equal values make equal cells.
    let header = Header { sync: *b"skep avro cell 1", ..Header::new(json.into(), None) };
    let (mut cells, mut cell, mut records) = (BinaryBuilder::new(), Vec::new(), records.iter());
    header.write(&mut cell);
    let header_bytes = cell.len();
    for row in 0..structs.len() {
        let record = structs.is_valid(row).then(|| records.next()).flatten();
        cell.truncate(header_bytes);
        record.iter().for_each(|bytes| header.write_block(Block { records: 1, bytes }, &mut cell));
        if cells.values_slice().len() + cell.len() > i32::MAX as usize {
            return Err(Error::Limit("the Avro cells of one batch are above 2 GiB".into()));
        }
        cells.append_option(record.map(|_| &cell));
    }
    Ok(cells.finish())
}

//! Writing files, with no I/O of its own.

mod assembler;
mod index_builder;
mod options;
mod output;
mod segment;

pub use assembler::{Assembler, Provenance, Written};
use bytes::Bytes;
pub use options::WriteOptions;
pub use segment::{Segment, SegmentBuilder};
use skep_model::Result;

use crate::StoredCell;

/// A whole small file, from cells in key order.
pub fn write_file<'a>(
    options: &WriteOptions,
    cells: impl IntoIterator<Item = impl Into<StoredCell<'a>>>,
    provenance: &Provenance,
) -> Result<(Bytes, Written)> {
    let (mut builder, mut assembler) = (SegmentBuilder::new(options)?, Assembler::new(options)?);
    cells.into_iter().try_for_each(|cell| builder.push_cell(cell.into()))?;
    let body = assembler.append(builder.finish()?)?;
    let (tail, written) = assembler.finish(provenance)?;
    Ok(([body, tail].concat().into(), written))
}

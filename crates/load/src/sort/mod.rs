//! A stable sort of packed rows, in bounded memory.
//!
//! Rows stay in the batches that they came in. A sample cuts the keys into [`Piece`]s that fit a core's cache, and
//! each piece is sorted only when it is read, so its rows are fetched from memory once. Over the budget, all pieces
//! are written out as one sorted run; a piece of a spilled sort is then the blocks of each run that hold its keys.

mod buckets;
mod budget;
mod columns;
mod merge;
mod order;
mod piece;
mod runs;
mod sorted;
mod sorter;

pub(crate) use piece::Piece;
pub use sorted::Sorted;
pub use sorter::{SortInput, SortOptions, Sorter};

use skep_model::PackedRow;

/// A row, and the number of the input that it came from.
#[derive(Clone, Copy)]
struct InputRow<'a> {
    packed: PackedRow<'a>,
    input: u32,
}

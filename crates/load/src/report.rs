//! What a write reports.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};
use skep_model::Error;

/// What became of the input rows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    /// Distinct keys that have a cell.
    pub rows: u64,
    pub cells: u64,
    /// Input rows that merged into another with their key.
    pub repeated_rows: u64,
    /// Distinct keys that wrote nothing, because all their values were NULL.
    pub empty_rows: u64,
}

impl Counts {
    /// Counts one key, after merging.
    #[inline]
    pub(crate) fn add_key(&mut self, cells: u64) {
        self.cells += cells;
        if cells == 0 { self.empty_rows += 1 } else { self.rows += 1 }
    }

    pub(crate) fn out_of(self, input_rows: u64) -> Self {
        Self { repeated_rows: input_rows - self.rows - self.empty_rows, ..self }
    }
}

impl AddAssign for Counts {
    fn add_assign(&mut self, other: Self) {
        self.rows += other.rows;
        self.cells += other.cells;
        self.repeated_rows += other.repeated_rows;
        self.empty_rows += other.empty_rows;
    }
}

/// Adds to an error the state that it leaves the table in.
pub(crate) fn with_outcome(error: Error, outcome: &str) -> Error {
    let message = format!("{error}; {outcome}");
    match error {
        Error::Invalid(_) => Error::Invalid(message),
        Error::Denied(_) => Error::Denied(message),
        Error::Limit(_) => Error::Limit(message),
        Error::Unavailable(_) => Error::Unavailable(message),
        _ => Error::Remote(message),
    }
}

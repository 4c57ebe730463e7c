//! Predicates to key ranges and hints.
//!
//! A predicate becomes terms, each a set of values for some columns (`terms`, `values`). Each set is spelled as the
//! bytes that may be read as its values (`spelling`), and the spellings are chained along the key's parts (`chain`).
//! The same spellings give the tails of skip-scans and the tests of values (`cells`).
//! Every step may widen and none may narrow.

mod cells;
mod chain;
mod number_spelling;
mod spelling;
mod terms;
mod values;

use arrow::array::ArrayRef;
use skep_model::{Hints, KeyRanges, Result, TimeRange};
use skep_types::BadValues;

use self::chain::Chain;
use crate::{KeyExpressions, Mapping};

/// Multiplying the values of several columns makes at most about so many ranges. Beyond it, they are widened.
const MAX_PRODUCT: usize = 65_536;

/// A filter on a table's rows, under SQL's three-valued logic.
///
/// A constant is an array of one element, of the operand's own Arrow type or, for an integer, of any width.
/// Text compares with a date as it does once it is cast to DATE. A constant of another type says nothing.
#[derive(Clone, Debug)]
pub enum Predicate {
    And(Vec<Predicate>),
    Or(Vec<Predicate>),
    Not(Box<Predicate>),
    Compare(Operand, Comparison, ArrayRef),
    /// Here the arrays may have any length.
    In(Operand, Vec<ArrayRef>),
    /// The text starts with this, as in `LIKE 'p%'`. For a pattern that asks more, join it by AND to `Unknown`.
    Prefix(Operand, String),
    /// Anything else.
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Eq,
    NotEq,
    Lt,
    LtEq,
    Gt,
    GtEq,
}

/// Any column may be named. Fields of cells, and maps, say nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operand {
    pub column: usize,
    /// The position of a struct's field.
    pub field: Option<usize>,
    /// Only so many characters of the text, as in `substr(key, 1, n)`.
    pub leading: Option<usize>,
}

impl Operand {
    pub fn column(column: usize) -> Self {
        Self { column, field: None, leading: None }
    }
}

/// For the fields of the same names in a [`Scan`](skep_model::Scan).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pushdown {
    pub ranges: KeyRanges,
    pub hints: Hints,
}

impl Mapping {
    /// Admits every row that passes the predicate, and maybe others: the caller filters again, so it must decode
    /// each column that the predicate names.
    pub fn push_down(
        &self,
        predicate: &Predicate,
        bad_values: &BadValues,
        expressions: &KeyExpressions,
    ) -> Result<Pushdown> {
        let chain = Chain::new(self, bad_values.is_lenient(), expressions)?;
        let terms = terms::of(predicate, false, &chain.slots());
        let ranges = chain.ranges(&terms)?;
        // Hints would only slow lookups down.
        if ranges.iter().all(|range| range.as_point().is_some()) {
            return Ok(Pushdown { ranges, hints: Hints::default() });
        }
        let key_tails = chain.tails(&terms::hull(&terms));
        Ok(Pushdown { ranges, hints: Hints { key_tails, ..cells::hints(self, predicate, bad_values.is_lenient()) } })
    }

    /// Holds the `:timestamp` of every row that passes the predicate. `None` if that may be any.
    pub fn time_window(&self, predicate: &Predicate) -> Option<TimeRange> {
        cells::hints(self, predicate, false).changed
    }

    /// Holds the key of every row that passes the predicate, and maybe others: the caller filters again.
    pub fn key_ranges(
        &self,
        predicate: &Predicate,
        bad_values: &BadValues,
        expressions: &KeyExpressions,
    ) -> Result<KeyRanges> {
        let chain = Chain::new(self, bad_values.is_lenient(), expressions)?;
        chain.ranges(&terms::of(predicate, false, &chain.slots()))
    }
}

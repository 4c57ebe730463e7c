//! The conversion of an inserted value, which may not become NULL or another number in silence.

use arrow::array::{Array, AsArray};
use skep_model::{Excerpt, Result};
use skep_types::print::ValuePrinter;
use skep_types::{BadValues, HiveType, string};

use super::{Fit, scalar};
use crate::Bound;

/// Binds the conversion of a value for the column that `place` names, such as "column n of table t".
///
/// A value that does not fit is reported to `bad_values`, and is NULL if that lets it pass. Empty text is NULL.
/// A number may lose its fraction and text its tail, as in Hive.
pub fn strict_cast(from: &HiveType, to: &HiveType, place: &str, bad_values: &BadValues) -> Result<Bound> {
    super::convert(from, to, &|from, to| {
        let exact = scalar::convert(from, to, Fit::Exact)?;
        Some(reporting_nulls(exact, place.to_owned(), bad_values.clone()))
    })
}

fn reporting_nulls(exact: Bound, place: String, bad_values: BadValues) -> Bound {
    Bound::new(exact.argument_types.clone(), exact.result.clone(), move |batch| {
        let (before, after) = (batch.array(0)?, exact.evaluate(batch.values, batch.rows)?);
        if after.null_count() == before.null_count() {
            return Ok(after);
        }
        let printer = ValuePrinter::new(&before, &exact.argument_types[0])?;
        let is_empty = |row| before.as_string_opt::<i32>().is_some_and(|texts| texts.value(row).is_empty());
        for row in (0..batch.rows).filter(|&row| after.is_null(row) && before.is_valid(row) && !is_empty(row)) {
            bad_values.report(|| {
                let mut shown = Vec::new();
                match before.as_string_opt::<i32>() {
                    Some(texts) => string::write_bytes(texts.value(row), &mut shown),
                    None => printer.write(row, &mut shown),
                }
                format!("{place}: {} does not fit the type {}", Excerpt(&shown), exact.result)
            })?;
        }
        Ok(after)
    })
}

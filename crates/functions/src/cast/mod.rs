//! CAST, and its strict form for INSERT.

mod nested;
mod scalar;
mod strict;
pub(crate) mod text;

use skep_model::{Error, Result};
use skep_types::HiveType;

pub use self::strict::strict_cast;
use crate::call::{BIGINT, BINARY, BOOLEAN, Call, DATE, DOUBLE, Functions, INT, STRING, TIMESTAMP};
use crate::{Bound, Context};

pub(crate) const FUNCTIONS: Functions = &[
    ("boolean", |call| cast_to(call, &BOOLEAN)),
    ("tinyint", |call| cast_to(call, &HiveType::TinyInt)),
    ("smallint", |call| cast_to(call, &HiveType::SmallInt)),
    ("int", |call| cast_to(call, &INT)),
    ("bigint", |call| cast_to(call, &BIGINT)),
    ("float", |call| cast_to(call, &HiveType::Float)),
    ("double", |call| cast_to(call, &DOUBLE)),
    ("decimal", |call| cast_to(call, &HiveType::Decimal { precision: 10, scale: 0 })),
    ("string", |call| cast_to(call, &STRING)),
    ("binary", |call| cast_to(call, &BINARY)),
    ("date", |call| cast_to(call, &DATE)),
    ("timestamp", |call| cast_to(call, &TIMESTAMP)),
    ("udftoboolean", |call| cast_to(call, &BOOLEAN)),
    ("udftobyte", |call| cast_to(call, &HiveType::TinyInt)),
    ("udftoshort", |call| cast_to(call, &HiveType::SmallInt)),
    ("udftointeger", |call| cast_to(call, &INT)),
    ("udftolong", |call| cast_to(call, &BIGINT)),
    ("udftofloat", |call| cast_to(call, &HiveType::Float)),
    ("udftodouble", |call| cast_to(call, &DOUBLE)),
    ("udftostring", |call| cast_to(call, &STRING)),
    ("interval_year_month", |call| cast_to(call, &HiveType::IntervalYearMonth)),
    ("interval_day_time", |call| cast_to(call, &HiveType::IntervalDayTime)),
];

fn cast_to(call: &Call, to: &HiveType) -> Result<Bound> {
    call.expect_count(1..=1)?;
    cast(call.ty(0), to, call.context)
}

/// Binds `CAST(from AS to)`, a function of one argument. A value that cannot be converted gives NULL.
pub fn cast(from: &HiveType, to: &HiveType, _context: &Context) -> Result<Bound> {
    convert(from, to, &|from, to| scalar::convert(from, to, Fit::Loose))
}

/// What becomes of a value that the new type cannot hold as it is.
#[derive(Clone, Copy, PartialEq)]
enum Fit {
    /// As in Hive: an integer wraps, a double saturates, and text is read as far as it makes sense.
    Loose,
    /// It gives NULL.
    Exact,
}

/// Binds the conversion between two different primitive types, if there is one.
type ConvertScalar<'a> = &'a dyn Fn(&HiveType, &HiveType) -> Option<Bound>;

fn convert(from: &HiveType, to: &HiveType, scalar: ConvertScalar) -> Result<Bound> {
    nested::convert(from, to, scalar).ok_or_else(|| Error::Invalid(format!("cannot convert {from} to {to}")))
}

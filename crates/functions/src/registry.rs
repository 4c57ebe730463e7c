//! Every function by name.

use skep_model::{Error, Result};

use crate::call::{Call, Functions};
use crate::{
    Argument, Bound, Context, cast, collections, digest, hash, json, math, operators, reflect, regex, rounding,
    session, tables, text, time, url, xpath,
};

const FAMILIES: [Functions; 23] = [
    operators::FUNCTIONS,
    text::compose::FUNCTIONS,
    text::search::FUNCTIONS,
    text::words::FUNCTIONS,
    text::codec::FUNCTIONS,
    text::mask::FUNCTIONS,
    text::number_format::FUNCTIONS,
    text::printf::FUNCTIONS,
    regex::FUNCTIONS,
    math::FUNCTIONS,
    rounding::FUNCTIONS,
    time::FUNCTIONS,
    time::epoch::FUNCTIONS,
    collections::FUNCTIONS,
    tables::FUNCTIONS,
    hash::FUNCTIONS,
    digest::FUNCTIONS,
    json::FUNCTIONS,
    url::FUNCTIONS,
    xpath::FUNCTIONS,
    reflect::FUNCTIONS,
    session::FUNCTIONS,
    cast::FUNCTIONS,
];

/// Hive's built-ins that serve its own machinery, or need Java or a type that skep lacks.
const REFUSED: [&str; 26] = [
    "$sum0",
    "assert_true_oom",
    "bloom_filter",
    "cardinality_violation",
    "compute_stats",
    "context_ngrams",
    "create_union",
    "current_authorizer",
    "current_groups",
    "datetime_legacy_hybrid_calendar",
    "extract_union",
    "get_splits",
    "in_bloom_filter",
    "in_file",
    "internal_interval",
    "matchpath",
    "ngrams",
    "noop",
    "noopstreaming",
    "noopwithmap",
    "noopwithmapstreaming",
    "reflect2",
    "restrict_information_schema",
    "sq_count_check",
    "to_epoch_milli",
    "windowingtablefunction",
];

/// Binds a function by its lower-case name, or an operator.
///
/// The operators are `+`, `-` (also unary), `*`, `/`, `%`, `div`, `&`, `|`, `^`, `~`, `||`, `rlike`, `index` for
/// `a[i]`, and `.` for a struct's field, whose name is a constant STRING in second place.
/// A table function gives an ARRAY of STRUCTs, one for each row that it makes.
pub fn bind(name: &str, arguments: &[Argument], context: &Context) -> Result<Bound> {
    match FAMILIES.into_iter().flatten().find(|(known, _)| *known == name) {
        Some((_, binder)) => binder(&Call { name, arguments, context }),
        None if REFUSED.contains(&name) => Err(Error::Unsupported(format!("the function {name}"))),
        None => Err(Error::NotFound(format!("function {name}"))),
    }
}

pub fn is_table_function(name: &str) -> bool {
    tables::FUNCTIONS.iter().any(|(known, _)| *known == name)
}

/// The names that [`bind`] implements and SHOW FUNCTIONS lists, sorted.
pub fn function_names() -> Vec<&'static str> {
    let is_type = |name: &str| cast::FUNCTIONS.iter().any(|(cast, _)| *cast == name) && !name.starts_with("udfto");
    let is_listed = |name: &&str| ![".", "||"].contains(name) && !is_type(name);
    let mut names: Vec<_> = FAMILIES.into_iter().flatten().map(|(name, _)| *name).filter(is_listed).collect();
    names.sort_unstable();
    names
}

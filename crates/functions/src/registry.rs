use skep_model::{Error, Result};

use crate::{Argument, Bound, Context};

/// Binds a function by its lower-case name, or an operator.
///
/// The operators are `+`, `-` (also unary), `*`, `/`, `%`, `div`, `&`, `|`, `^`, `~`, `||`, `rlike`, `index` for
/// `a[i]`, and `.` for a struct's field, whose name is a constant STRING in second place.
/// A table function gives an ARRAY of STRUCTs, one for each row that it makes.
pub fn bind(name: &str, _arguments: &[Argument], _context: &Context) -> Result<Bound> {
    Err(Error::NotFound(format!("function {name}")))
}

pub fn is_table_function(name: &str) -> bool {
    matches!(name, "explode" | "posexplode" | "inline" | "stack" | "json_tuple" | "parse_url_tuple" | "replicate_rows")
}

/// The names that [`bind`] implements, sorted.
pub fn function_names() -> Vec<&'static str> {
    Vec::new()
}

//! Hive's conversions, operators and built-in functions as Arrow kernels.
//!
//! [`bind`] checks a call against its argument types and returns a [`Bound`] kernel. Binding is deterministic, so a
//! name, its arguments and a [`Context`] describe a function fully, on any machine.

mod bound;
mod cast;
mod coerce;
mod registry;

pub use bound::{Argument, Bound, Context, Value};
pub use cast::cast;
pub use coerce::{common_type, comparison_type, converts_implicitly, union_type};
pub use registry::{bind, function_names, is_table_function};

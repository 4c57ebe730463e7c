//! Hive's conversions, operators and built-in functions as Arrow kernels.
//!
//! [`bind`] checks a call against its argument types and returns a [`Bound`] kernel. Binding is deterministic, so a
//! name, its arguments and a [`Context`] describe a function fully, on any machine.
//!
//! Each family of functions is a module with a `FUNCTIONS` table. A function states its parameters through `call`,
//! then reads its arguments and collects its answers through `batch`.

mod batch;
mod bound;
mod build;
mod call;
mod cast;
mod coerce;
mod collections;
mod digest;
mod digits;
mod hash;
mod json;
mod math;
mod operators;
mod pattern;
mod reflect;
mod regex;
mod registry;
mod rounding;
mod session;
mod tables;
mod text;
mod time;
mod url;
mod xpath;

pub use bound::{Argument, Bound, Context, Value};
pub use cast::{cast, strict_cast};
pub use coerce::{common_type, comparison_type, union_type};
pub use regex::JavaRegex;
pub use registry::{bind, function_names, is_table_function};
pub use text::codec::Charset;
pub use time::zone::{Zone, session_zone};

//! HiveQL as text: scripts, variables, and a parser for the grammar of Hive 3.1 with skep's additions.
//!
//! A script is cut by [`split_script`]. Each statement then goes through [`substitute`] and [`parse_statement`],
//! and any [`SqlError`] is rendered against the substituted text.

pub mod ast;
mod error;
mod lexer;
mod parser;
mod script;
mod secrets;
mod variables;

pub use error::{At, Position, Span, SqlError, SqlResult};
pub use parser::{parse_expr, parse_query, parse_statement, parse_type};
pub use script::{ScriptStatement, split_script};
pub use secrets::{hide_known_secrets, mask_secrets, remember_secret};
pub use skep_model::is_secret_name;
pub use variables::substitute;

const MAX_STATEMENT_BYTES: usize = 16 << 20;

fn too_long() -> skep_model::Error {
    skep_model::Error::Limit(format!("the statement is longer than {} MiB", MAX_STATEMENT_BYTES >> 20))
}

/// Runs one level of a recursive walk over a syntax tree, on more stack if this thread's is running out.
pub fn with_stack<T>(level: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(1 << 20, 16 << 20, level)
}

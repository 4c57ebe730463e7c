//! The statements of HBase's shell, run on any [`Admin`](skep_model::Admin) and printed as that shell prints them.
//!
//! `ruby` reads the little Ruby that such statements are made of, `commands` runs them, and `filters` is HBase's
//! filter language. `docs/shell.md` is the manual.

mod arguments;
mod cells;
mod commands;
mod descriptors;
mod filters;
mod output;
mod query;
mod ruby;
mod shell;
mod splits;

pub use commands::command_names;
pub use output::Output;
pub use ruby::{Lines, Script, Statement};
pub use shell::{Flow, Host, Settings, Shell};

use skep_model::Error;

fn invalid(message: impl Into<String>) -> Error {
    Error::Invalid(message.into())
}

/// Scripts come from outside, so a deeper one is refused before it can use up the stack.
const MAX_DEPTH: usize = 64;

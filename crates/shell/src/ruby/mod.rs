//! The Ruby of shell statements: calls, literals, variables, and the few Java classes that HBase's help shows.

mod java;
mod lexer;
mod parser;
mod value;

pub use lexer::Lines;
pub(crate) use parser::{Action, Variables};
pub use parser::{Script, Statement};
pub(crate) use value::{Pairs, Value, show_float};

/// Ruby that a statement may hold and that only a real interpreter could run.
fn refuse(what: impl std::fmt::Display) -> skep_model::Error {
    skep_model::Error::Unsupported(format!("Ruby's {what}, in skep shell,"))
}

//! The syntax tree. Names are in lower case, strings are unescaped, and spans point into the parsed text.

mod ddl;
mod expr;
mod query;
mod statement;

use std::fmt;

pub use ddl::*;
pub use expr::*;
pub use query::*;
pub use statement::*;

use crate::Span;

#[derive(Clone, Debug)]
pub struct Ident {
    pub name: String,
    pub span: Span,
}

/// The name of a table, view or function.
#[derive(Clone, Debug)]
pub struct ObjectName {
    pub database: Option<String>,
    pub name: String,
    pub span: Span,
}

impl fmt::Display for ObjectName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.database {
            Some(database) => write!(f, "{database}.{}", self.name),
            None => f.write_str(&self.name),
        }
    }
}

/// A string literal.
#[derive(Clone, Debug)]
pub struct Text {
    pub value: String,
    pub span: Span,
}

/// `'key' = 'value'`. Both keep their case.
#[derive(Clone, Debug)]
pub struct Property {
    pub key: String,
    pub value: String,
    pub span: Span,
}

/// One column of `PARTITION (a = 1, b)`. A column with no value is dynamic.
#[derive(Clone, Debug)]
pub struct PartitionValue {
    pub column: Ident,
    /// Always [`Comparison::Eq`] outside DROP PARTITION.
    pub comparison: Comparison,
    pub value: Option<Expr>,
}

/// Empty when the statement has no PARTITION clause.
pub type PartitionSpec = Vec<PartitionValue>;

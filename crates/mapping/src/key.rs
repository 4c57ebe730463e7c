//! How columns make a row key.

mod lead;
mod parse;
mod salt;
mod template;

use serde::{Deserialize, Serialize};
use skep_types::FieldCodec;

pub use self::salt::{KeyExpression, KeyExpressions, Salt};
pub use self::template::{ColumnPart, Part, Template};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum KeyLayout {
    /// Hive's own: one column, written as a cell would be.
    Column { column: usize, codec: FieldCodec },
    /// `skep.key`
    Template(Template),
}

//! Holds back a table's compactions for the time of a load.
//!
//! The change that turns them off also notes, on the table, what the setting was. So a second hold never takes the
//! first one's "off" for the owner's choice, and a hold that no journal came to know of can still be found. Holds that
//! overlap are one hold: the first to be restored ends it.

use serde::{Deserialize, Serialize};
use skep_fs::found;
use skep_model::{Backend, Result, TableName, TableSchema};

const ENABLED: &str = "COMPACTION_ENABLED";
/// The attribute that marks a held table. Its value is that of [`ENABLED`] before, or [`UNSET`].
const NOTE: &str = "skep.compaction.enabled.before";
const UNSET: &str = "unset";

/// What [`restore`] needs, for a journal to keep.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hold {
    pub table: TableName,
    /// The table's `COMPACTION_ENABLED`.
    pub previous: Option<String>,
}

impl Hold {
    /// The hold that a table is under, if any.
    pub fn on(schema: &TableSchema) -> Option<Self> {
        let previous = Some(schema.attributes.get(NOTE)?.clone()).filter(|value| value != UNSET);
        Some(Self { table: schema.name.clone(), previous })
    }
}

/// Turns the table's compactions off, which reopens its regions. A table that has them off is left as it is.
pub async fn hold(backend: &dyn Backend, table: &TableName) -> Result<Hold> {
    let mut schema = backend.describe(table).await?;
    let previous = schema.attributes.get(ENABLED).cloned();
    let hold = Hold::on(&schema).unwrap_or(Hold { table: table.clone(), previous });
    if is_compaction_enabled(&schema) {
        schema.attributes.insert(NOTE.into(), hold.previous.as_deref().unwrap_or(UNSET).into());
        schema.attributes.insert(ENABLED.into(), "false".into());
        backend.alter_table(&schema).await?;
    }
    Ok(hold)
}

/// Puts the setting back. It does nothing if the hold has already ended, or the table is gone.
pub async fn restore(backend: &dyn Backend, hold: &Hold) -> Result<()> {
    let Some(mut schema) = found(backend.describe(&hold.table).await)? else { return Ok(()) };
    // The table's note outranks `hold`, which may have ended and been followed by another.
    let Some(current) = Hold::on(&schema) else { return Ok(()) };
    schema.attributes.remove(NOTE);
    schema.attributes.remove(ENABLED);
    schema.attributes.extend(current.previous.map(|value| (ENABLED.into(), value)));
    backend.alter_table(&schema).await
}

pub(crate) fn is_compaction_enabled(schema: &TableSchema) -> bool {
    schema.attributes.get(ENABLED).is_none_or(|value| value.eq_ignore_ascii_case("true"))
}

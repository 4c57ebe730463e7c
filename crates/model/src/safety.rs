//! The snapshot that is taken before a table is dropped or truncated.

use std::time::Duration;

use crate::{Backend, Error, Result, TableName};

pub const SAFETY_SNAPSHOT_LIFE: Duration = Duration::from_secs(7 * 24 * 3600);

/// Disables first, so that the snapshot holds every acknowledged write. If it fails, the table is as it was.
pub async fn disable_behind_snapshot(backend: &dyn Backend, table: &TableName, snapshot: &str) -> Result<()> {
    let was_enabled = backend.is_enabled(table).await?;
    backend.set_enabled(table, false).await?;
    if let Err(cause) = backend.snapshot(table, snapshot, Some(SAFETY_SNAPSHOT_LIFE)).await {
        backend.set_enabled(table, was_enabled).await?;
        return Err(Error::Remote(format!("HBase table {table} is unchanged: its safety snapshot failed: {cause}")));
    }
    Ok(())
}

//! SHOW REGIONS.

use skep_model::{Error, Escaped, Result};

use super::Place;
use crate::catalog::{Storage, Table};
use crate::context::StatementContext;
use crate::rows::Rows;

pub(crate) async fn show_regions(context: &StatementContext, table: &Table) -> Result<Rows> {
    let Storage::Hbase(hbase) = &table.storage else {
        return Err(Error::Invalid(format!("{} is not an HBase table", table.name)));
    };
    let regions = Place::bound(context, table, hbase).await?.backend(context)?.regions(&hbase.table).await?;
    let row = |region: skep_model::Region| {
        let (start, end) = (region.range.start, region.range.end.unwrap_or_default());
        [region.name, Escaped(&start).to_string(), Escaped(&end).to_string(), region.server.unwrap_or_default()]
    };
    Rows::text(["region", "start_key", "end_key", "server"], regions.into_iter().map(row))
}

//! SHOW REGIONS.

use indicatif::HumanBytes;
use skep_model::{Backend, Error, Escaped, Region, Result, Scan, TableName};

use super::Place;
use crate::catalog::{Storage, Table};
use crate::context::StatementContext;
use crate::rows::Rows;

const BAR_WIDTH: u128 = 20;

struct Line {
    region: Region,
    group: Option<String>,
    bytes: u64,
    /// Reads and writes. The embedded store does not count them.
    requests: Option<u64>,
}

pub(crate) async fn show_regions(context: &StatementContext, table: &Table) -> Result<Rows> {
    let Storage::Hbase(hbase) = &table.storage else {
        return Err(Error::Invalid(format!("{} is not an HBase table", table.name)));
    };
    let lines = match Place::bound(context, table, hbase).await? {
        Place::Cluster(settings) => {
            served(&context.resources.cluster(&settings.iter().collect())?, &hbase.table).await?
        }
        place => stored(&*place.backend(context)?, &hbase.table).await?,
    };
    let most_bytes = lines.iter().map(|line| line.bytes).max().unwrap_or(0);
    let most_requests = lines.iter().filter_map(|line| line.requests).max().unwrap_or(0);
    let row = |Line { region, group, bytes, requests }| {
        [
            region.name,
            Escaped(&region.range.start).to_string(),
            Escaped(&region.range.end.unwrap_or_default()).to_string(),
            region.server.unwrap_or_default(),
            group.unwrap_or_default(),
            HumanBytes(bytes).to_string(),
            bar(bytes, most_bytes),
            requests.map(|count| count.to_string()).unwrap_or_default(),
            bar(requests.unwrap_or(0), most_requests),
        ]
    };
    let names = ["region", "start_key", "end_key", "server", "group", "size", "size_bar", "requests", "requests_bar"];
    Rows::text(names, lines.into_iter().map(row))
}

async fn served(cluster: &skep_client::Cluster, table: &TableName) -> Result<Vec<Line>> {
    let (loads, groups) = tokio::join!(cluster.region_loads(table), cluster.server_groups());
    // Listing the groups takes an administrator's rights, and the rest is of use without them.
    let groups = groups.ok().flatten().unwrap_or_default();
    let line = |load: skep_client::RegionLoad| Line {
        group: load.region.server.as_ref().and_then(|server| groups.get(server)).cloned(),
        bytes: load.store_file_bytes + load.memstore_bytes,
        requests: Some(load.reads + load.writes),
        region: load.region,
    };
    Ok(loads?.into_iter().map(line).collect())
}

async fn stored(backend: &dyn Backend, table: &TableName) -> Result<Vec<Line>> {
    let (source, mut lines) = (backend.open(table).await?, Vec::new());
    for region in backend.regions(table).await? {
        let scan = Scan { ranges: region.range.clone().into(), ..Scan::whole(source.schema()) };
        let bytes = source.splits(&scan, u64::from(u32::MAX)).await?.iter().map(|split| split.bytes).sum();
        lines.push(Line { region, group: None, bytes, requests: None });
    }
    Ok(lines)
}

fn bar(amount: u64, most: u64) -> String {
    "█".repeat((u128::from(amount) * BAR_WIDTH).div_ceil(most.max(1).into()) as usize)
}

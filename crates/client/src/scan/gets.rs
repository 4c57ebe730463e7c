//! Many single rows of one region in one call.

use bytes::Bytes;
use skep_model::CellBatch;

use super::query::{Projection, Query};
use super::rows::{Pieces, RowAssembler};
use crate::Cluster;
use crate::failure::{Attempt, Failure};
use crate::proto::data::{GET_MANY, Get, MultiRequest, RegionActions};
use crate::region_cache::Location;
use crate::rpc::Reply;

/// Returns the rows among the first keys, and how many keys that settles: at least one. A server stops short when
/// its reply grows too large.
pub async fn get_rows(
    cluster: &Cluster,
    query: &Query,
    region: &Location,
    keys: &[Bytes],
) -> Attempt<(CellBatch, usize)> {
    let actions = keys.iter().zip(0..).map(|(key, index)| Get { index, lookup: query.at(key.clone()) }).collect();
    let request = MultiRequest { regions: vec![RegionActions { region: region.specifier(), actions }] };
    let Reply { message, cells } = cluster.call_region(region, &GET_MANY, &request).await?;

    let server = region.server()?;
    let unanswered = || Failure::garbled(server, "a get has no result");
    let outcome = message.regions.into_iter().next().ok_or_else(unanswered)?;
    let first_exception =
        outcome.exception.as_ref().or(outcome.actions.first().and_then(|first| first.exception.as_ref()));
    if let Some(exception) = first_exception {
        let failure = Failure::carried(server, exception);
        cluster.learn_from(region, &failure);
        return Err(failure);
    }
    let in_order = outcome.actions.into_iter().zip(0..keys.len() as u32);
    let results = in_order.map_while(|(action, index)| action.result.filter(|_| action.index == Some(index)));
    let results: Vec<_> = results.collect();
    if results.is_empty() {
        return Err(unanswered());
    }

    let mut rows = RowAssembler::new(server.clone(), query.scan.max_row_bytes, query.recheck(Projection::Columns));
    rows.push(Pieces::of_results(&results, cells))?;
    rows.end_row();
    let taken = rows.take();
    cluster.meter().add(|counters| counters.rows_scanned += (taken.batch.row_count() + taken.dropped_rows) as u64);
    Ok((taken.batch, results.len()))
}

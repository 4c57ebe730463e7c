//! Sends puts and delete markers to their regions, and keeps account of every row.

mod guard;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use bytes::Bytes;
use futures::future::join_all;
use futures::{StreamExt, stream};
use skep_model::{
    CellBatch, CellChange, CellKind, Durability, Error, Excerpt, Expected, MAX_ROW_KEY_BYTES, Result, Row, SERVER_TIME,
    TableSchema,
};

use crate::failure::{Attempt, Failure, Remedy, Task};
use crate::proto::data::{self, MUTATE_MANY, MultiRequest, Mutate, Mutation, RegionActions, RegionOutcome};
use crate::region_cache::Location;
use crate::retry::Retry;
use crate::{Cluster, Endpoint, cell_block, rpc};

const CALL_ROWS: usize = 1000;
const CALL_BYTES: usize = 2 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Fate {
    Unwritten,
    InDoubt,
    Written,
    /// It no longer holds what its statement read.
    Refused,
}

/// What one call carries: for each region, the indexes of its rows.
#[derive(Default)]
struct Call {
    parts: Vec<(Arc<Location>, Vec<usize>)>,
    rows: usize,
    bytes: usize,
}

/// What came of a call or of a whole round of them.
#[derive(Default)]
struct Outcome {
    fates: Vec<(usize, Fate)>,
    failure: Option<Failure>,
}

impl Outcome {
    /// Keeps the failure whose remedy matters most.
    fn note(&mut self, failure: Failure) {
        let rank = |failure: &Failure| match failure.remedy {
            Remedy::Fail | Remedy::Divide => 3,
            Remedy::FindRegion => 2,
            Remedy::Yield(_) => 1,
            Remedy::Relocate | Remedy::Repeat => 0,
        };
        if self.failure.as_ref().is_none_or(|kept| rank(kept) < rank(&failure)) {
            self.failure = Some(failure);
        }
    }
}

struct Write<'a> {
    cluster: &'a Cluster,
    schema: &'a TableSchema,
    cells: &'a CellBatch,
    /// If the rows have conditions: for each row of `cells`, the changes that it came from.
    changes: Option<&'a CellBatch>,
    row_bytes: Vec<usize>,
    durability: i32,
}

impl Cluster {
    /// A row whose reply was lost is sent again, so with the server's time it may get two equal versions.
    pub(crate) async fn write(&self, schema: &TableSchema, cells: &CellBatch, durability: Durability) -> Result<()> {
        self.write_rows(schema, cells, None, durability).await.map(drop)
    }

    /// Gives the keys of the rows that were refused.
    pub(crate) async fn change(
        &self,
        schema: &TableSchema,
        changes: &CellBatch,
        durability: Durability,
    ) -> Result<Vec<Bytes>> {
        let cells = CellChange::all_written(changes);
        if cells.row_count() != changes.row_count() {
            return Err(Error::internal("a changed row writes nothing"));
        }
        let is_guarded = changes.cells().any(|cell| CellChange::of(cell).expected != Expected::Anything);
        let fates = self.write_rows(schema, &cells, is_guarded.then_some(changes), durability).await?;
        let refused = cells.rows().zip(fates).filter(|&(_, fate)| fate == Fate::Refused);
        Ok(refused.map(|(row, _)| Bytes::copy_from_slice(row.key())).collect())
    }

    async fn write_rows(
        &self,
        schema: &TableSchema,
        cells: &CellBatch,
        changes: Option<&CellBatch>,
        durability: Durability,
    ) -> Result<Vec<Fate>> {
        let demands_fsync = schema.attributes.get("DURABILITY").is_some_and(|level| level == "FSYNC_WAL");
        let durability = match durability {
            Durability::SkipWal => data::SKIP_WAL,
            // Ours might be less than the table demands.
            Durability::SyncWal if !schema.is_described() => data::TABLES_DURABILITY,
            Durability::SyncWal if demands_fsync => data::FSYNC_WAL,
            Durability::SyncWal => data::SYNC_WAL,
        };
        let max_cell_bytes = self.settings().max_cell_bytes;
        let row_bytes = cells.rows().map(|row| checked_size(schema, row, max_cell_bytes)).collect::<Result<_>>()?;
        Write { cluster: self, schema, cells, changes, row_bytes, durability }.run().await
    }
}

impl Write<'_> {
    async fn run(&self) -> Result<Vec<Fate>> {
        let task = Task::on_table("write to", &self.schema.name);
        let mut retry = Retry::new(self.cluster, &task);
        let mut fates = vec![Fate::Unwritten; self.cells.row_count()];
        let mut doubted = Vec::new();
        loop {
            let round = self.round(&fates).await;
            let is_new_doubt = |&&(row, fate): &&(usize, Fate)| fate == Fate::InDoubt && fates[row] != fate;
            doubted.extend(round.fates.iter().filter(is_new_doubt).map(|&(row, _)| row));
            let written = round.fates.iter().filter(|&&(_, fate)| fate == Fate::Written).count();
            round.fates.into_iter().for_each(|(row, fate)| fates[row] = fate);
            self.cluster.meter().add(|counters| counters.rows_written += written as u64);
            if written > 0 {
                retry.note_progress();
            }
            let is_done = round.failure.is_none();
            if let Some(failure) = round.failure {
                retry.after(failure).await.map_err(|error| with_account(error, &fates))?;
            }
            // Also at the end: a lost call may have landed late, and be why its row was refused.
            self.settle_doubts(&doubted, &mut fates).await.map_err(|error| with_account(error, &fates))?;
            if is_done {
                return Ok(fates);
            }
        }
    }

    /// Offers every row that is not yet written once. Without a failure, all are.
    async fn round(&self, fates: &[Fate]) -> Outcome {
        let calls = match self.plan_calls(fates).await {
            Ok(calls) => calls,
            Err(failure) => return Outcome { fates: Vec::new(), failure: Some(failure) },
        };
        let mut round = Outcome::default();
        for outcome in
            join_all(calls.iter().map(|(server, calls)| self.send_all(server, calls))).await.into_iter().flatten()
        {
            round.fates.extend(outcome.fates);
            outcome.failure.into_iter().for_each(|failure| round.note(failure));
        }
        round
    }

    async fn plan_calls(&self, fates: &[Fate]) -> Attempt<BTreeMap<Endpoint, Vec<Call>>> {
        let mut calls = BTreeMap::<_, Vec<Call>>::new();
        let mut pending =
            (0..fates.len()).filter(|&row| matches!(fates[row], Fate::Unwritten | Fate::InDoubt)).peekable();
        let max_rows = if self.changes.is_some() { guard::CALL_ROWS } else { CALL_ROWS };
        while let Some(&first) = pending.peek() {
            let region = self.cluster.locate(&self.schema.name, self.cells.row(first).key()).await?;
            let of_server = calls.entry(region.server()?.clone()).or_default();
            while let Some(row) = pending.next_if(|&row| region.range.contains(self.cells.row(row).key())) {
                let has_room = |call: &mut Call| call.rows < max_rows && call.bytes + self.row_bytes[row] <= CALL_BYTES;
                let mut call = of_server.pop_if(has_room).unwrap_or_default();
                match call.parts.iter_mut().rev().find(|(part, _)| Arc::ptr_eq(part, &region)) {
                    Some((_, rows)) => rows.push(row),
                    None => call.parts.push((region.clone(), vec![row])),
                }
                (call.rows, call.bytes) = (call.rows + 1, call.bytes + self.row_bytes[row]);
                of_server.push(call);
            }
        }
        Ok(calls)
    }

    /// After a failure, the server gets no more calls in this round.
    async fn send_all(&self, server: &Endpoint, calls: &[Call]) -> Vec<Outcome> {
        let has_failed = &AtomicBool::new(false);
        let send = |call| async move {
            if has_failed.load(Relaxed) {
                return Outcome::default();
            }
            let outcome = match self.changes {
                Some(changes) => self.send_guarded(server, call, changes).await,
                None => self.send(server, call).await,
            };
            has_failed.fetch_or(outcome.failure.is_some(), Relaxed);
            outcome
        };
        // One more than may fly, so that the next is encoded when its turn comes.
        let at_once = self.cluster.settings().writes_per_server as usize + 1;
        stream::iter(calls.iter().map(send).collect::<Vec<_>>()).buffer_unordered(at_once).collect().await
    }

    async fn send(&self, server: &Endpoint, call: &Call) -> Outcome {
        let (request, block) = self.encode(call);
        let reply = self.cluster.transport().call(server, &MUTATE_MANY, &request, block).await;
        let mut outcome = Outcome { fates: Vec::with_capacity(call.rows), failure: None };
        let mut first_index = 0;
        for (part, (region, rows)) in call.parts.iter().enumerate() {
            let answer = reply.as_ref().map(|reply| reply.message.regions.get(part));
            let settled = settle(server, answer, first_index, rows);
            settled.failure.iter().for_each(|failure| self.cluster.learn_from(region, failure));
            outcome.fates.extend(settled.fates);
            settled.failure.into_iter().for_each(|failure| outcome.note(failure));
            first_index += rows.len();
        }
        if let (Ok(_), Some(Failure { remedy: Remedy::Yield(_), .. })) = (&reply, &outcome.failure) {
            rpc::note_busy(server);
        }
        outcome
    }

    /// Actions are numbered through the whole call, and take their cells from the block in that order.
    fn encode(&self, call: &Call) -> (MultiRequest<Mutate>, Bytes) {
        let mut block = Vec::with_capacity(call.bytes);
        let rows = call.parts.iter().flat_map(|(_, rows)| rows);
        rows.flat_map(|&row| self.cells.row(row).cells()).for_each(|cell| cell_block::push(cell, &mut block));
        let block = Bytes::from(block);

        let (mut indexes, mut offset) = (0.., 0);
        let mut action = |&row: &usize| {
            let (cells, key_start) = (self.cells.row(row), offset + cell_block::ROW_KEY_OFFSET);
            offset += self.row_bytes[row];
            let mutation = Mutation {
                row: block.slice(key_start..key_start + cells.key().len()),
                // A put may carry markers too, which keeps a mixed row atomic.
                kind: if cells.cells().any(|cell| cell.key.kind == CellKind::PUT) { data::PUT } else { data::DELETE },
                durability: self.durability,
                cells_in_block: cells.cells().len() as u32,
            };
            Mutate { index: indexes.next().unwrap_or_default(), mutation }
        };
        let regions = call.parts.iter().map(|(region, rows)| RegionActions {
            region: region.specifier(),
            actions: rows.iter().map(&mut action).collect(),
        });
        (MultiRequest { regions: regions.collect() }, block)
    }
}

/// The fates of one region's rows. A call can fail whole, for a region or for a row, and only a result is success.
fn settle(
    server: &Endpoint,
    answer: Result<Option<&RegionOutcome>, &Failure>,
    first_index: usize,
    rows: &[usize],
) -> Outcome {
    let unanswered = || Failure::lost(server, "its reply leaves out a row");
    let all_failed = |failure: Failure| Outcome {
        fates: rows.iter().filter(|_| failure.in_doubt).map(|&row| (row, Fate::InDoubt)).collect(),
        failure: Some(failure),
    };
    let actions = match answer {
        Err(failure) => return all_failed(failure.clone()),
        Ok(None) => return all_failed(unanswered()),
        Ok(Some(RegionOutcome { exception: Some(exception), .. })) => {
            return all_failed(Failure::carried(server, exception));
        }
        Ok(Some(RegionOutcome { actions, .. })) => actions,
    };
    let mut by_row = vec![None; rows.len()];
    for action in actions {
        let place = action.index.and_then(|index| by_row.get_mut((index as usize).checked_sub(first_index)?));
        place.into_iter().for_each(|place| *place = Some(action));
    }
    let mut outcome = Outcome { fates: Vec::with_capacity(rows.len()), failure: None };
    for (&row, action) in rows.iter().zip(by_row) {
        let failure = match action.map(|action| (&action.exception, &action.result)) {
            Some((Some(exception), _)) => Failure::carried(server, exception),
            Some((None, Some(_))) => {
                outcome.fates.push((row, Fate::Written));
                continue;
            }
            _ => unanswered(),
        };
        outcome.fates.extend(failure.in_doubt.then_some((row, Fate::InDoubt)));
        outcome.note(failure);
    }
    outcome
}

/// The size of a row in a cell block, if a server would take it.
fn checked_size(schema: &TableSchema, row: Row<'_>, max_cell_bytes: usize) -> Result<usize> {
    let (table, key) = (&schema.name, Excerpt(row.key()));
    if !(1..=MAX_ROW_KEY_BYTES).contains(&row.key().len()) {
        return Err(Error::Invalid(format!(
            "row key {key} for HBase table {table} is not 1 to {MAX_ROW_KEY_BYTES} bytes"
        )));
    }
    row.cells().try_fold(0, |bytes, cell| {
        let family = || String::from_utf8_lossy(cell.key.family);
        if cell.key.family.is_empty() {
            schema.check_described("deleting a whole row")?;
        }
        if !schema.families.iter().any(|known| known.name.as_bytes() == cell.key.family) {
            schema.family(&family())?;
        }
        let place =
            || format!("column {}:{} of row {key} in HBase table {table}", family(), Excerpt(cell.key.qualifier));
        if cell.encoded_len() > max_cell_bytes {
            let (place, bytes) = (place(), cell.encoded_len());
            let limit = format!("the limit of {max_cell_bytes} (hbase.client.keyvalue.maxsize)");
            return Err(Error::Limit(format!("{place} has {bytes} bytes, above {limit}")));
        }
        // Each retry would remove one more version.
        if cell.key.kind == CellKind::DELETE && cell.key.timestamp == SERVER_TIME {
            return Err(Error::Invalid(format!("deleting one version of {} needs its timestamp", place())));
        }
        Ok(bytes + cell_block::CELL_OFFSET + cell.encoded_len())
    })
}

/// Adds what became of the rows.
fn with_account(error: Error, fates: &[Fate]) -> Error {
    let [written, in_doubt] = [Fate::Written, Fate::InDoubt].map(|fate| fates.iter().filter(|&&is| is == fate).count());
    let rows = fates.len();
    let told = format!("{error}; of a batch of {rows} rows, {written} were written and {in_doubt} are in doubt");
    match error {
        Error::Denied(_) => Error::Denied(told),
        Error::Limit(_) => Error::Limit(told),
        Error::Unavailable(_) => Error::Unavailable(told),
        Error::Remote(_) => Error::Remote(told),
        // Such as a table that is gone, and its rows with it.
        error => error,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::proto::Object;
    use crate::proto::data::{ActionOutcome, RowResult};

    #[test]
    fn only_a_result_is_success() {
        let done = |index| ActionOutcome { index: Some(index), result: Some(RowResult::default()), exception: None };
        let busy = Some(Object { class: "RegionTooBusyException".into(), state: None });
        let empty = ActionOutcome { result: None, ..done(13) };
        let actions = vec![done(14), ActionOutcome { exception: busy, ..done(11) }, done(10), empty, done(3), done(99)];
        let answer = RegionOutcome { actions, ..RegionOutcome::default() };
        let outcome = settle(&Endpoint { host: "rs".into(), port: 1 }, Ok(Some(&answer)), 10, &[0, 1, 2, 3, 4]);
        assert!(outcome.fates == [(0, Fate::Written), (2, Fate::InDoubt), (3, Fate::InDoubt), (4, Fate::Written)]);
        assert!(outcome.failure.unwrap().is("RegionTooBusyException"));
    }
}

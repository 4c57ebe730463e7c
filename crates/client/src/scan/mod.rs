//! Reads key ranges through whatever happens to their regions.
//!
//! A task on the network runtime makes the calls, a little ahead of the consumer. All it knows for sure is which
//! keys are still to be read. Each whole row moves that bound, and any failure starts a new scanner from it.

mod gets;
mod markers;
mod query;
pub mod rows;
mod scanner;
mod splits;

use std::collections::VecDeque;
use std::sync::Arc;

use bytes::Bytes;
use futures::stream::{self, BoxStream, StreamExt};
use skep_model::network::runtime;
use skep_model::{CellBatch, Error, KeyRange, Result, Scan, TableName};
use tokio::sync::mpsc;
use tokio_util::task::{AbortOnDropHandle, TaskTracker};

use self::query::{Projection, Query, REPLY_BYTES, is_row_key};
use self::scanner::Scanner;
use crate::failure::{Attempt, Remedy, Task};
use crate::region_cache::Location;
use crate::retry::Retry;
use crate::{Cluster, clock};

/// Batches that are fetched, or being fetched, beyond the one that the consumer has.
const READ_AHEAD: usize = 2;
const MAX_RANGES_PER_SCANNER: usize = 4096;
/// A reply to gets has no size limit of ours, so the first is small and later ones follow the rows' size.
const FIRST_GETS: usize = 64;
const MAX_GETS: usize = 1000;

impl Cluster {
    pub(crate) fn read(&self, table: TableName, scan: Scan) -> BoxStream<'static, Result<CellBatch>> {
        let cluster = self.clone();
        let start = async move {
            let scans = cluster.scans();
            let (batches, mut received) = mpsc::channel(READ_AHEAD);
            let reader = Reader::new(cluster, scans.tasks.clone(), table, scan);
            let reading = scans.stop.run_until_cancelled_owned(reader.run(batches));
            let reading = AbortOnDropHandle::new(scans.tasks.spawn_on(reading, runtime()));
            let ending = async { reading.await?.unwrap_or(Err(Error::Cancelled)) };
            let error = stream::once(ending).filter_map(|ended| async { ended.err().map(Err) });
            stream::poll_fn(move |context| received.poll_recv(context)).map(Ok).chain(error)
        };
        stream::once(start).flatten().boxed()
    }
}

struct Reader {
    cluster: Cluster,
    tasks: TaskTracker,
    table: TableName,
    query: Query,
    unread: VecDeque<KeyRange>,
    rows_left: Option<u64>,
    projection: Projection,
    /// Zero once gets have proved too large.
    gets_per_call: usize,
    scanner: Option<Scanner>,
}

impl Reader {
    fn new(cluster: Cluster, tasks: TaskTracker, table: TableName, mut scan: Scan) -> Self {
        let ranges = std::mem::take(&mut scan.ranges);
        let query = Query::new(scan);
        let can_hold_a_row = |range: &KeyRange| !query.is_void() && range.as_point().is_none_or(|key| is_row_key(key));
        Self {
            unread: ranges.into_iter().filter(can_hold_a_row).collect(),
            rows_left: query.scan.limit,
            projection: query.first_projection(),
            gets_per_call: FIRST_GETS,
            scanner: None,
            cluster,
            tasks,
            table,
            query,
        }
    }

    async fn run(mut self, batches: mpsc::Sender<CellBatch>) -> Result<()> {
        let (cluster, task) = (self.cluster.clone(), Task::on_table("read", &self.table));
        let mut retry = Retry::new(&cluster, &task);
        while self.rows_left != Some(0)
            && let Some(position) = self.position().cloned()
        {
            // A scanner that nobody waits for would pin old files, and then lose its lease anyway.
            if let Some(lease) = self.scanner.as_ref().and_then(Scanner::lease)
                && clock::timeout(lease / 2, batches.reserve()).await.is_err()
            {
                self.scanner = None;
            }
            let Ok(slot) = batches.reserve().await else { break };
            match self.fetch(&position).await {
                Ok(batch) if batch.is_empty() => {}
                Ok(batch) => {
                    self.rows_left = self.rows_left.map(|rows| rows.saturating_sub(batch.row_count() as u64));
                    slot.send(batch);
                }
                Err(failure) => retry.after(failure).await?,
            }
            if self.position() != Some(&position) {
                retry.note_progress();
            }
        }
        Ok(())
    }

    /// The lowest key that is still to be read.
    fn position(&self) -> Option<&Bytes> {
        self.unread.front().map(|range| &range.start)
    }

    /// Notes that every key below `key` has been read. `None` is above them all.
    fn advance_to(&mut self, key: Option<Bytes>) {
        let Some(key) = key else { return self.unread.clear() };
        self.unread.drain(..self.unread.partition_point(|range| range.ends_by(&key)));
        if let Some(first) = self.unread.front_mut().filter(|first| first.start < key) {
            first.start = key;
        }
    }

    /// Makes one call for rows.
    async fn fetch(&mut self, position: &Bytes) -> Attempt<CellBatch> {
        if let Some(scanner) = self.scanner.take() {
            return self.scan(scanner).await;
        }
        let region = self.cluster.locate(&self.table, position).await?;
        let ranges = self.unread.iter().map_while(|range| range.intersect(&region.range));
        let most_gets = self.gets_per_call.min(self.query.rows_per_call() as usize);
        let keys: Option<Vec<_>> = ranges.clone().take(most_gets).map(|range| range.as_point().cloned()).collect();
        // A scanner is as quick for one row, and can fetch it in parts.
        if let Some(keys) = keys.filter(|keys| keys.len() > 1 && keys.iter().all(|key| is_row_key(key))) {
            return self.get(&region, &keys).await;
        }
        let ranges: Vec<_> = ranges.take(MAX_RANGES_PER_SCANNER).collect();
        let projection =
            if ranges.iter().all(|range| range.as_point().is_some()) { Projection::Columns } else { self.projection };
        self.scan(Scanner::new(&self.query, region, &ranges, projection)?).await
    }

    async fn scan(&mut self, mut scanner: Scanner) -> Attempt<CellBatch> {
        let taken = scanner.next(&self.cluster, &self.tasks, self.rows_left).await;
        let taken = taken.inspect_err(|failure| self.cluster.learn_from(&scanner.location, failure))?;
        if scanner.is_finished() {
            self.advance_to(scanner.end);
            return Ok(taken.batch);
        }
        if let Some(key) = &taken.last_key {
            self.advance_to(Some(KeyRange::successor(key)));
        }
        if scanner.projection == Projection::Families && self.query.is_wasteful(&taken) {
            self.projection = Projection::Columns;
        } else {
            self.scanner = Some(scanner);
        }
        Ok(taken.batch)
    }

    async fn get(&mut self, region: &Arc<Location>, keys: &[Bytes]) -> Attempt<CellBatch> {
        let (batch, settled) = match gets::get_rows(&self.cluster, &self.query, region, keys).await {
            Err(failure) if failure.remedy == Remedy::Divide => {
                self.gets_per_call = 0;
                return Ok(CellBatch::default());
            }
            outcome => outcome?,
        };
        self.advance_to(Some(KeyRange::successor(&keys[settled - 1])));
        let row_bytes = batch.buffer_bytes() / batch.row_count().max(1);
        self.gets_per_call = (REPLY_BYTES as usize / row_bytes.max(1)).min(MAX_GETS);
        Ok(batch)
    }
}

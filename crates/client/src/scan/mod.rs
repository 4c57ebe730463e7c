//! Reads key ranges through whatever happens to their regions.
//!
//! A task on the network runtime makes the calls, a little ahead of the consumer. All it knows for sure is which
//! keys are still to be read. Each whole row moves that bound, and any failure starts a new scanner from it.

mod account;
mod gets;
mod markers;
mod prefixes;
mod query;
mod regex;
mod resume;
pub mod rows;
mod scanner;
mod skip;
mod splits;

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Instant;

use bytes::Bytes;
use futures::stream::{self, BoxStream, StreamExt};
use skep_model::network::runtime;
use skep_model::{CellBatch, Error, KeyRange, Reads, Result, Scan, Selection, TableName};
use tokio::sync::mpsc;
use tokio_util::task::{AbortOnDropHandle, TaskTracker};

pub(crate) use self::account::Account;
pub(crate) use self::query::usable_hints;
use self::query::{Projection, Query, has_narrow_rows, is_row_key};
use self::resume::LastCell;
use self::scanner::Scanner;
use self::skip::{Gait, KeyFilters, Skipper};
use crate::failure::{Attempt, Remedy, Task};
use crate::region_cache::Location;
use crate::retry::Retry;
use crate::{Cluster, clock};

/// Batches that are fetched, or being fetched, beyond the one that the consumer has.
const READ_AHEAD: usize = 2;
const MAX_RANGES_PER_SCANNER: usize = 4096;
/// Filters on keys do not mix with one on ranges. With no more ranges than this, each gets a scanner of its own.
const MAX_SKIPPED_RANGES: usize = 256;
/// A reply to gets has no size limit of ours, so the first is small and later ones follow the rows' size.
const FIRST_GETS: usize = 64;
const MAX_GETS: usize = 1000;

impl Cluster {
    pub(crate) fn read(
        &self,
        table: TableName,
        scan: Scan,
        account: Arc<Account>,
    ) -> BoxStream<'static, Result<CellBatch>> {
        self.read_selected(table, scan, None, account)
    }

    /// With a selection, the server is asked for exactly the scan's columns, and applies it.
    pub(crate) fn read_selected(
        &self,
        table: TableName,
        scan: Scan,
        selection: Option<Selection>,
        account: Arc<Account>,
    ) -> BoxStream<'static, Result<CellBatch>> {
        let cluster = self.clone();
        let start = async move {
            let scans = cluster.scans();
            let (batches, mut received) = mpsc::channel(READ_AHEAD);
            let mut reader = Reader::new(cluster, scans.tasks.clone(), table, scan, account);
            if let Some(selection) = selection {
                (reader.query.selection, reader.projection, reader.gets_per_call) = (selection, Projection::Columns, 0);
            }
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
    account: Arc<Account>,
    query: Query,
    skipper: Option<Skipper>,
    unread: VecDeque<KeyRange>,
    rows_left: Option<u64>,
    projection: Projection,
    /// Zero once gets have proved too large.
    gets_per_call: usize,
    scanner: Option<Scanner>,
    /// If rows may be cut.
    last_cell: Option<LastCell>,
}

impl Reader {
    fn new(cluster: Cluster, tasks: TaskTracker, table: TableName, mut scan: Scan, account: Arc<Account>) -> Self {
        let ranges = std::mem::take(&mut scan.ranges);
        let skipper = Skipper::new(&scan.hints.key_tails, has_narrow_rows(&scan), !scan.reverse);
        let query = Query::new(scan);
        let can_hold_a_row = |range: &KeyRange| !query.is_void() && range.as_point().is_none_or(|key| is_row_key(key));
        Self {
            unread: ranges.into_iter().filter(can_hold_a_row).collect(),
            rows_left: query.scan.limit,
            projection: query.first_projection(),
            // A get is never raw, and brings its row whole.
            gets_per_call: if query.scan.raw || query.scan.cuts_rows { 0 } else { FIRST_GETS },
            last_cell: query.scan.cuts_rows.then(LastCell::default),
            scanner: None,
            cluster,
            tasks,
            table,
            account,
            query,
            skipper,
        }
    }

    async fn run(mut self, batches: mpsc::Sender<CellBatch>) -> Result<()> {
        let (cluster, task) = (self.cluster.clone(), Task::on_table("read", &self.table));
        let mut retry = Retry::new(&cluster, &task);
        let mut lost_replies = 0;
        while self.rows_left != Some(0)
            && let Some(position) = self.position().cloned()
        {
            // A scanner that nobody waits for would pin old files, and then lose its lease anyway.
            if let Some(lease) = self.scanner.as_ref().and_then(Scanner::lease)
                && (self.account.debt() > lease / 4 || clock::timeout(lease / 2, batches.reserve()).await.is_err())
            {
                self.scanner = None;
            }
            let Ok(slot) = batches.reserve().await else { break };
            self.account.settle().await;
            match self.fetch(&position).await {
                Ok(batch) if batch.is_empty() => {}
                Ok(batch) => {
                    self.rows_left = self.rows_left.map(|rows| rows.saturating_sub(batch.row_count() as u64));
                    slot.send(batch);
                    retry.note_progress();
                }
                Err(failure) => {
                    // An old server sends no heartbeats while a filter drops row after row.
                    lost_replies += usize::from(failure.in_doubt);
                    if lost_replies > 1 {
                        (self.skipper, self.query.value_filters) = (None, Vec::new());
                    }
                    retry.after(failure).await?;
                }
            }
            if self.position() != Some(&position) {
                retry.note_progress();
                lost_replies = 0;
            }
        }
        Ok(())
    }

    /// The range that is to be read next.
    fn position(&self) -> Option<&KeyRange> {
        if self.query.scan.reverse { self.unread.back() } else { self.unread.front() }
    }

    /// Notes that the keys of `read`, and all that the scan meets before them, have been read.
    fn pass(&mut self, read: KeyRange) {
        if self.query.scan.reverse {
            self.unread.truncate(self.unread.partition_point(|range| range.start < read.start));
            if let Some(last) = self.unread.back_mut().filter(|last| !last.ends_by(&read.start)) {
                last.end = Some(read.start);
            }
            return;
        }
        let Some(key) = read.end else { return self.unread.clear() };
        self.unread.drain(..self.unread.partition_point(|range| range.ends_by(&key)));
        if let Some(first) = self.unread.front_mut().filter(|first| first.start < key) {
            first.start = key;
        }
    }

    /// The region in which the scan enters `range`.
    async fn locate(&self, range: &KeyRange) -> Attempt<Arc<Location>> {
        let mut region = self.cluster.locate(&self.table, &range.start).await?;
        while let Some(end) = region.range.end.clone().filter(|end| self.query.scan.reverse && !range.ends_by(end)) {
            region = self.cluster.locate(&self.table, &end).await?;
        }
        Ok(region)
    }

    /// The next unread ranges of a region, in the scan's order.
    fn unread_in(&self, region: &Location, most: usize) -> Vec<KeyRange> {
        let (count, reverse) = (self.unread.len(), self.query.scan.reverse);
        let ranges = (0..count.min(most)).map(|index| &self.unread[if reverse { count - 1 - index } else { index }]);
        ranges.map_while(|range| range.intersect(&region.range)).collect()
    }

    /// Makes one call for rows.
    async fn fetch(&mut self, position: &KeyRange) -> Attempt<CellBatch> {
        if let Some(scanner) = self.scanner.take() {
            return self.scan(scanner).await;
        }
        let region = self.locate(position).await?;
        let most_gets = self.gets_per_call.min(self.query.rows_per_call() as usize);
        let keys: Option<Vec<_>> =
            self.unread_in(&region, most_gets).iter().map(|range| range.as_point().cloned()).collect();
        // A scanner is as quick for one row, and can fetch it in parts.
        if let Some(keys) = keys.filter(|keys| keys.len() > 1 && keys.iter().all(|key| is_row_key(key))) {
            return self.get(&region, &keys).await;
        }
        let mut ranges = self.unread_in(&region, if self.query.scan.reverse { 1 } else { MAX_RANGES_PER_SCANNER });
        let are_points = ranges.iter().all(|range| range.as_point().is_some());
        let keys = match &self.skipper {
            Some(skipper) if !are_points && ranges.len() <= MAX_SKIPPED_RANGES => {
                ranges.truncate(1);
                skipper.filters()
            }
            _ => KeyFilters::default(),
        };
        let projection = if are_points { Projection::Columns } else { self.projection };
        self.scan(Scanner::new(&self.query, region, &ranges, projection, keys)?).await
    }

    async fn scan(&mut self, mut scanner: Scanner) -> Attempt<CellBatch> {
        let began = Instant::now();
        let taken = scanner.next(&self.cluster, &self.tasks, self.rows_left).await;
        let (taken, reads) = taken.inspect_err(|failure| self.cluster.learn_from(&scanner.location, failure))?;
        self.account.charge(reads, began, self.query.scan.tuning.bytes_per_second);
        if let Some(key) = &taken.last_key {
            self.pass(KeyRange::point(key));
        }
        let learnt =
            scanner.gait == Gait::Learning && self.skipper.as_mut().is_some_and(|skipper| skipper.learn(&taken.batch));
        if scanner.is_finished() {
            match (scanner.gait, &taken.last_key, &mut self.skipper) {
                // A reply with rows does not tell whether the guard ended the scan, so another scanner goes on.
                (Gait::Guarded, Some(_), _) => {}
                (Gait::Guarded, None, Some(skipper)) if scanner.was_stopped => skipper.note_stopped(),
                // As with HBase's own client, a user's filter that is done ends the whole scan.
                _ if scanner.was_stopped && self.query.selection.filter.is_some() => self.unread.clear(),
                _ => self.pass(scanner.span),
            }
        } else if scanner.projection == Projection::Families && self.query.is_wasteful(&taken) {
            self.projection = Projection::Columns;
        } else if !learnt {
            self.scanner = Some(scanner);
        }
        Ok(match &mut self.last_cell {
            Some(last_cell) => last_cell.pass(taken.batch),
            None => taken.batch,
        })
    }

    async fn get(&mut self, region: &Arc<Location>, keys: &[Bytes]) -> Attempt<CellBatch> {
        let began = Instant::now();
        let (batch, settled) = match gets::get_rows(&self.cluster, &self.query, region, keys).await {
            Err(failure) if failure.remedy == Remedy::Divide => {
                self.gets_per_call = 0;
                return Ok(CellBatch::default());
            }
            outcome => outcome?,
        };
        let reads = Reads { rows: batch.row_count() as u64, bytes: batch.buffer_bytes() as u64 };
        self.account.charge(reads, began, self.query.scan.tuning.bytes_per_second);
        self.pass(KeyRange::point(&keys[settled - 1]));
        let row_bytes = batch.buffer_bytes() / batch.row_count().max(1);
        self.gets_per_call = (self.query.reply_bytes() as usize / row_bytes.max(1)).min(MAX_GETS);
        Ok(batch)
    }
}

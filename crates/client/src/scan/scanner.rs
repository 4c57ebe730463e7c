//! One scanner on a server.

use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use skep_model::network::runtime;
use skep_model::{KeyRange, Reads};
use tokio_util::task::TaskTracker;
use tokio_util::task::task_tracker::TaskTrackerToken;

use super::query::{Projection, Query};
use super::rows::{Pieces, RowAssembler, Taken};
use super::skip::{Gait, KeyFilters};
use crate::failure::{Attempt, Failure, Remedy};
use crate::proto::data::{self, SCAN, ScanRequest, ScanResponse};
use crate::region_cache::Location;
use crate::rpc::{Reply, Transport};
use crate::{Cluster, Endpoint};

/// With a limit that the server cannot apply, it is asked for at least this many rows at a time.
const MIN_RECHECKED_ROWS: u32 = 256;

const FLOWING_CALL: Duration = Duration::from_millis(500);

/// Reads some ranges of one region. After a failure it is dropped, and a new one starts after the last whole row.
pub struct Scanner {
    pub location: Arc<Location>,
    pub projection: Projection,
    pub gait: Gait,
    /// From the start of its first range to the end of its last.
    pub span: KeyRange,
    /// Whether a filter or a limit ended it. Servers tell this only in a reply without rows.
    pub was_stopped: bool,
    /// Until the first call.
    opening: Option<data::Scan>,
    lease: Option<Lease>,
    sequence: u64,
    rows: RowAssembler,
    rechecks_rows: bool,
    cuts_rows: bool,
    rows_per_call: u32,
    is_filtered: bool,
    /// The last call filled its reply in good time, with rows that no filter chose. Heartbeats and metrics then tell
    /// nothing, and cost the server a tenth of its work. If such a call does time out, the next scanner starts with both.
    is_flowing: bool,
}

impl Scanner {
    pub fn new(
        query: &Query,
        location: Arc<Location>,
        ranges: &[KeyRange],
        projection: Projection,
        keys: KeyFilters,
    ) -> Attempt<Self> {
        let gait = keys.gait;
        let mut opening = query.over(ranges, projection, keys);
        if opening.reversed && ranges[0].end == location.range.end {
            // That key belongs to the next region.
            (opening.start_row, opening.include_start_row) = (Bytes::new(), true);
        }
        let recheck = query.recheck(projection);
        // A part of a row is no larger than its reply.
        let max_row_bytes = if query.scan.cuts_rows { u64::MAX } else { query.scan.max_row_bytes };
        Ok(Self {
            projection,
            gait,
            span: KeyRange { start: ranges[0].start.clone(), end: ranges[ranges.len() - 1].end.clone() },
            was_stopped: false,
            is_filtered: opening.filter.is_some() || opening.time_range.is_some(),
            is_flowing: false,
            opening: Some(opening),
            lease: None,
            sequence: 0,
            rechecks_rows: recheck.is_some() || gait == Gait::Guarded,
            cuts_rows: query.scan.cuts_rows,
            rows: RowAssembler::new(location.server()?.clone(), max_row_bytes, recheck),
            rows_per_call: query.rows_per_call(),
            location,
        })
    }

    pub fn is_finished(&self) -> bool {
        self.opening.is_none() && self.lease.is_none()
    }

    /// How long the server keeps it between calls.
    pub fn lease(&self) -> Option<Duration> {
        self.lease.as_ref().map(|lease| lease.duration)
    }

    /// Makes one call. It may complete no row.
    pub async fn next(
        &mut self,
        cluster: &Cluster,
        tasks: &TaskTracker,
        rows_left: Option<u64>,
    ) -> Attempt<(Taken, Reads)> {
        let request = self.request(rows_left);
        let (transport, server) = (cluster.transport().clone(), self.location.server()?.clone());
        let reply = transport.send(&server, &SCAN, &request, Bytes::new()).await?;

        // The call outlives a scan that is dropped: the scanner cannot be closed before its reply.
        let (mut lease, pending) = (self.lease.take(), tasks.token());
        let call = runtime().spawn(async move {
            let sent = Instant::now();
            let reply: Reply<ScanResponse> = reply.await?;
            let ScanResponse { scanner_id, lease_millis, more_results, more_in_region, .. } = reply.message;
            if more_results == Some(false) || more_in_region == Some(false) {
                lease.take().into_iter().for_each(Lease::lapse);
            } else if more_results.is_none() && more_in_region.is_none() {
                return Err(Failure::new(Remedy::Repeat, format!("{server} has closed the scanner")));
            } else if lease.is_none() {
                let id = Some(scanner_id.ok_or_else(|| Failure::garbled(&server, "it names no scanner"))?);
                let duration =
                    Duration::from_millis(lease_millis.filter(|&millis| millis > 0).unwrap_or(60_000).into());
                lease = Some(Lease { id, duration, transport, server, pending });
            }
            Ok((reply, lease, sent.elapsed()))
        });
        let (reply, lease, took) = call.await??;
        self.lease = lease;

        self.was_stopped = reply.message.more_results == Some(false);
        let reads = count_reads(cluster, &reply);
        self.is_flowing = !self.is_filtered && !reply.message.heartbeat() && took < FLOWING_CALL;
        self.rows.push(Pieces::of_scan(reply))?;
        if self.is_finished() {
            self.rows.end_row();
        }
        Ok((if self.cuts_rows { self.rows.take_with_open_row() } else { self.rows.take() }, reads))
    }

    fn request(&mut self, rows_left: Option<u64>) -> ScanRequest {
        let rows_left = rows_left.and_then(|rows| i32::try_from(rows).ok()).map(|rows| rows as u32);
        let mut request = ScanRequest {
            max_results: self.rows_per_call,
            handles_partials: true,
            handles_heartbeats: !self.is_flowing,
            track_metrics: !self.is_flowing,
            ..ScanRequest::default()
        };
        match rows_left {
            Some(rows) if self.rechecks_rows => {
                request.max_results = rows.max(MIN_RECHECKED_ROWS).min(self.rows_per_call)
            }
            _ => request.rows_left = rows_left,
        }
        if self.gait == Gait::Learning {
            // The server reads on until it has as many rows as were asked for, and one may be enough.
            let calls = if self.lease.is_some() { self.sequence + 1 } else { 0 };
            request.max_results = request.max_results.min(1 << calls.min(16));
        }
        match &self.lease {
            Some(lease) => {
                (request.scanner_id, request.sequence) = (lease.id, Some(self.sequence));
                self.sequence += 1;
            }
            None => (request.region, request.scan) = (Some(self.location.specifier()), self.opening.take()),
        }
        request
    }
}

fn count_reads(cluster: &Cluster, reply: &Reply<ScanResponse>) -> Reads {
    let metrics = reply.message.metrics.iter().flat_map(|metrics| &metrics.metrics);
    let metric = |name| metrics.clone().find(|metric| metric.name() == name).map_or(0, |metric| metric.value());
    let whole_rows = || reply.message.partial_flags.iter().filter(|&&is_partial| !is_partial).count() as u64;
    let rows = if reply.message.metrics.is_some() { metric("ROWS_SCANNED") } else { whole_rows() };
    cluster.meter().add(|counters| {
        counters.rows_scanned = counters.rows_scanned.saturating_add(rows);
        counters.rows_filtered = counters.rows_filtered.saturating_add(metric("ROWS_FILTERED"));
    });
    Reads { rows, bytes: metric("BLOCK_BYTES_SCANNED").max(reply.cells.len() as u64) }
}

/// A scanner that the server holds open. Dropping it closes the scanner in the background.
struct Lease {
    id: Option<u64>,
    duration: Duration,
    transport: Arc<Transport>,
    server: Endpoint,
    pending: TaskTrackerToken,
}

impl Lease {
    /// The server has closed the scanner by itself.
    fn lapse(mut self) {
        self.id = None;
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if self.id.is_some() {
            let request = ScanRequest { scanner_id: self.id, close: true, ..ScanRequest::default() };
            let (transport, server) = (self.transport.clone(), self.server.clone());
            // If this fails, the lease runs out.
            let close = async move { transport.call(&server, &SCAN, &request, Bytes::new()).await.is_ok() };
            self.pending.task_tracker().spawn_on(close, runtime());
        }
    }
}

//! Reads the rows that changed in a window of time.
//!
//! A time range finds their keys and passes over old files, but it would hide their older cells. So the rows are
//! then read again without it.

use bytes::Bytes;
use futures::stream::{self, BoxStream, StreamExt, TryStreamExt};

use crate::{CellBatch, Error, KeyRange, KeyRanges, Result, Scan, TimeRange};

/// Fewer keys are looked up without asking how close together they lie.
const MANY_KEYS: usize = 512;
const SAMPLE_ROWS: usize = 128;
/// Looking a row up costs about as much as scanning so many.
const ROWS_PER_LOOKUP: usize = 4;

type Batches = BoxStream<'static, Result<CellBatch>>;

impl Scan {
    /// Acts on [`Hints::changed`](crate::Hints::changed), by scans without that hint which it gives to `read`.
    pub fn read_changed(mut self, read: impl Fn(Scan) -> Batches + Clone + Send + Sync + 'static) -> Batches {
        let Some(mut window) = self.hints.changed.take() else { return read(self) };
        if self.time_range != TimeRange::ALL {
            window =
                TimeRange { start: window.start.max(self.time_range.start), end: window.end.min(self.time_range.end) };
        }
        let keys_only =
            move |scan: Scan| Scan { decoded: Vec::new(), max_versions: 1, cuts_rows: false, limit: None, ..scan };
        let found = read(Scan { time_range: window, ..keys_only(self.clone()) });
        let fetch = move |batch: CellBatch| {
            let points: KeyRanges = batch.rows().map(|row| KeyRange::point(row.key())).collect();
            let span = points.first().zip(points.last());
            let span = span.map(|(first, last)| KeyRange { start: first.start.clone(), end: last.end.clone() });
            let (mut scan, read) =
                (self.over(span.map(|span| self.ranges.within(&span)).unwrap_or_default()), read.clone());
            async move {
                let sample = Scan { limit: Some(SAMPLE_ROWS as u64), ..keys_only(scan.clone()) };
                if points.len() < MANY_KEYS || !are_dense(&points, read(sample)).await? {
                    scan.ranges = points;
                }
                Ok(read(scan))
            }
        };
        found.and_then(fetch).try_flatten().boxed()
    }
}

async fn are_dense(changed: &KeyRanges, sample: Batches) -> Result<bool> {
    let keys = |batch: CellBatch| {
        stream::iter(Vec::from_iter(batch.rows().map(|row| Ok::<_, Error>(Bytes::copy_from_slice(row.key())))))
    };
    let keys: Vec<Bytes> = sample.map_ok(keys).try_flatten().take(SAMPLE_ROWS).try_collect().await?;
    Ok(keys.iter().filter(|key| changed.contains(key)).count() * ROWS_PER_LOOKUP >= keys.len())
}

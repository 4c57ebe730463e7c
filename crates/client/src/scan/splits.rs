//! Cuts a scan into shares and estimates their size.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::{StreamExt, stream};
use skep_model::{KeyRange, KeyRanges, Result, Scan, Split, TableName};

use super::regex::shared_length;
use super::rows::{single_call, whole_rows};
use crate::failure::{Attempt, Remedy, Task};
use crate::proto::data::{self, READ_BY_POSITION, SCAN};
use crate::proto::filter;
use crate::region_cache::Location;
use crate::{Cluster, clock};

/// A finer estimate is not worth a longer wait.
const PATIENCE: Duration = Duration::from_secs(2);
/// The guess for one row.
const ROW_BYTES: u64 = 256;
/// Servers round sizes down to whole MiB.
const ROUNDING_BYTES: u64 = 512 << 10;
/// A smaller share of a region does not repay its scanner.
const MIN_SHARE_BYTES: u64 = 8 << 20;
const MAX_SHARES: u64 = 64;
const REGIONS_AT_ONCE: usize = 16;
/// Bounds that share so many bytes are taken to ask for some rows of one user, device or the like.
const LOOKUP_PREFIX_BYTES: usize = 16;

impl Cluster {
    pub(crate) async fn plan_splits(&self, table: &TableName, scan: &Scan, target_bytes: u64) -> Result<Vec<Split>> {
        let task = Task::on_table("read", table);
        let span = match &scan.ranges[..] {
            [] => return Ok(Vec::new()),
            [only] if self.is_lookup(table, only) => {
                return Ok(vec![Split { ranges: scan.ranges.clone(), bytes: ROW_BYTES }]);
            }
            [first @ last] | [first, .., last] => KeyRange { start: first.start.clone(), end: last.end.clone() },
        };
        let regions = self.retrying(&task, || self.sized_regions(table, &scan.ranges, &span)).await?;

        // Enough regions keep the servers as busy as they may be.
        let wants_shares = regions.len() < self.settings().calls_per_server as usize && scan.limit.is_none();
        let share_bytes = Some(target_bytes.max(MIN_SHARE_BYTES)).filter(|_| wants_shares);
        let cutting: Vec<_> =
            regions.iter().map(|(region, size)| self.cut(region, *size, &scan.ranges, share_bytes)).collect();
        let mut splits = stream::iter(cutting).buffered(REGIONS_AT_ONCE).concat().await;
        if scan.reverse {
            splits.reverse();
        }
        Ok(splits)
    }

    /// Whether measuring the range would likely take longer than reading it.
    fn is_lookup(&self, table: &TableName, range: &KeyRange) -> bool {
        let lies_in_one_region = || {
            let region = self.region_cache().get(table, &range.start);
            region.zip(range.end.as_ref()).is_some_and(|(region, end)| region.range.contains(end))
        };
        range.as_point().is_some() || shared_length(range) >= LOOKUP_PREFIX_BYTES && lies_in_one_region()
    }

    /// The regions that hold any of `ranges`. A limit on scans rests on their sizes, so a slow server is waited for.
    async fn sized_regions(
        &self,
        table: &TableName,
        ranges: &KeyRanges,
        span: &KeyRange,
    ) -> Attempt<Vec<(Arc<Location>, u64)>> {
        let mut regions = self.list_regions(table, span).await?;
        regions.retain(|region| !ranges.within(&region.range).is_empty());
        let mut sizes = vec![ROUNDING_BYTES; regions.len()];
        if ranges.iter().any(|range| range.as_point().is_none()) {
            match self.try_loads(table, &regions).await {
                Ok(loads) => {
                    sizes = loads.iter().map(|it| it.store_file_bytes + it.memstore_bytes + ROUNDING_BYTES).collect()
                }
                // The right to read a table need not include this.
                Err(failure) if failure.remedy == Remedy::Fail => {}
                Err(failure) => return Err(failure),
            }
        }
        Ok(regions.into_iter().zip(sizes).collect())
    }

    /// The part of `ranges` in one region, whole or in shares of about `share_bytes`.
    async fn cut(&self, region: &Arc<Location>, size: u64, ranges: &KeyRanges, share_bytes: Option<u64>) -> Vec<Split> {
        let (ranges, mut ruler) = (ranges.within(&region.range), Ruler::new(&region.range));
        let needs_real_keys = ranges[0] != region.range || share_bytes.is_some();
        if needs_real_keys
            && size >= 2 * MIN_SHARE_BYTES
            && let Ok(Ok(Some(occupied))) = clock::timeout(PATIENCE, self.occupied_keys(region)).await
        {
            ruler = Ruler::new(&occupied);
        }
        let shares = share_bytes.map_or(1, |bytes| (ruler.bytes(&ranges, size) / bytes).clamp(1, MAX_SHARES));
        let shares = KeyRange::between_splits(&ruler.cuts(&ranges, shares));
        let shares = shares.iter().map(|share| ranges.within(share)).filter(|ranges| !ranges.is_empty());
        shares.map(|ranges| Split { bytes: ruler.bytes(&ranges, size), ranges }).collect()
    }

    /// From the region's first row to its last, which may be far inside its bounds.
    async fn occupied_keys(&self, region: &Arc<Location>) -> Attempt<Option<KeyRange>> {
        let outermost = |reversed| async move {
            let filter = filter::all_of(vec![filter::first_key_only(), filter::key_only()]);
            let scan = data::Scan {
                reversed,
                filter,
                include_start_row: true,
                read_type: READ_BY_POSITION,
                ..Default::default()
            };
            let reply = self.call_region(region, &SCAN, &single_call(region.specifier(), scan, 1)).await?;
            let batch = whole_rows(region.server()?, reply)?;
            Attempt::Ok(batch.rows().next().map(|row| Bytes::copy_from_slice(row.key())))
        };
        let (first, last) = tokio::try_join!(outermost(false), outermost(true))?;
        Ok(first.zip(last).map(|(start, last)| KeyRange { start, end: Some(KeyRange::successor(&last)) }))
    }
}

/// Measures keys as if a range were evenly filled, by the eight bytes after those that all its keys share.
struct Ruler {
    prefix: Bytes,
    low: u64,
    high: u64,
}

impl Ruler {
    fn new(range: &KeyRange) -> Self {
        let whole = Self { prefix: range.start.slice(..shared_length(range)), low: 0, high: u64::MAX };
        let (low, high) = whole.extent(range);
        Self { low, high: high.max(low), ..whole }
    }

    fn mark(&self, key: &[u8]) -> u64 {
        let Some(rest) = key.strip_prefix(&self.prefix[..]) else {
            return if *key < *self.prefix { self.low } else { self.high };
        };
        u64::from_be_bytes(std::array::from_fn(|at| rest.get(at).copied().unwrap_or(0))).clamp(self.low, self.high)
    }

    fn extent(&self, range: &KeyRange) -> (u64, u64) {
        (self.mark(&range.start), range.end.as_ref().map_or(self.high, |end| self.mark(end)))
    }

    /// The part of `size` that falls in `ranges`.
    fn bytes(&self, ranges: &KeyRanges, size: u64) -> u64 {
        let bytes = |range: &KeyRange| {
            let (low, high) = self.extent(range);
            let share = (u128::from(size) * u128::from(high - low)).checked_div(u128::from(self.high - self.low));
            if range.as_point().is_some() { ROW_BYTES } else { share.map_or(size, |bytes| bytes as u64).max(ROW_BYTES) }
        };
        ranges.iter().map(bytes).fold(0, u64::saturating_add).min(size)
    }

    /// Ascending keys that cut the span of `ranges` into even shares.
    fn cuts(&self, ranges: &KeyRanges, shares: u64) -> Vec<Bytes> {
        let (low, high) = (self.extent(&ranges[0]).0, self.extent(&ranges[ranges.len() - 1]).1);
        let step = (high - low) / shares;
        let cut = |share| [&self.prefix[..], &u64::to_be_bytes(low + step * share)].concat().into();
        if step == 0 { Vec::new() } else { (1..shares).map(cut).collect() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ruler_measures_after_the_common_prefix() {
        let ruler = Ruler::new(&KeyRange::from_hbase("long-prefix-0", "long-prefix-8"));
        let bytes = |start, end| ruler.bytes(&KeyRange::from_hbase(start, end).into(), 8000);
        assert_eq!([bytes("", ""), bytes("long-prefix-6", "z"), bytes("a", "b")], [8000, 2000, ROW_BYTES]);
        let cuts = ruler.cuts(&KeyRanges::all(), 4);
        assert_eq!(cuts.iter().map(|cut| cut[12]).collect::<Vec<_>>(), b"246");
    }

    #[test]
    fn one_key_cannot_be_cut() {
        let ruler = Ruler::new(&KeyRange::point(b"k"));
        assert_eq!((ruler.cuts(&KeyRanges::all(), 4).len(), ruler.bytes(&KeyRanges::all(), 999)), (0, 999));
    }
}

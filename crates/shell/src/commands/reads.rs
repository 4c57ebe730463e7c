//! `get`, `scan` and `count`.

use std::num::NonZero;

use futures::stream::{self, BoxStream, StreamExt, TryStreamExt};
use indicatif::HumanBytes;
use skep_model::{CellBatch, Error, Escaped, Filter, KeyRange, Result, Scan, Selector, Split, TableName, in_order};

use crate::arguments::{Arguments, Options};
use crate::cells::CellFormat;
use crate::query::Query;
use crate::ruby::Value;
use crate::{Shell, invalid};

/// Of stored bytes. A share's lines wait in memory until those before them are printed.
const SHARE_BYTES: u64 = 1 << 20;
const BATCHES_OF_LINES_AHEAD: usize = 16;
const BATCHES_OF_KEYS_AHEAD: usize = 128;

type Batches = BoxStream<'static, Result<CellBatch>>;

impl Shell {
    fn query(&self, options: Options, columns: Vec<Value>) -> Result<Query> {
        let zone = (!self.settings.epoch_timestamps).then(|| self.settings.zone.clone());
        Query::parse(options, columns, CellFormat { zone, layout: self.output.layout, ..CellFormat::default() })
    }

    pub(super) async fn get(&mut self, mut arguments: Arguments) -> Result<Value> {
        let (table, row) = (arguments.table()?, arguments.row()?);
        let columns = std::iter::from_fn(|| arguments.optional()).flat_map(Value::flatten).collect();
        let query = self.query(arguments.options()?, columns)?;
        let selector = self.admin.selector(&table, query.selection.clone()).await?;
        let mut scan = query.scan_of(selector.source().schema())?;
        scan.tuning.cache_blocks = true;
        let split = Split { ranges: KeyRange::point(&row).into(), bytes: 0 };
        let batches: Vec<_> = selector.select(&scan, split).try_collect().await?;
        self.output.header("COLUMN", "CELL")?;
        batches.iter().try_for_each(|batch| self.output.show(&query.format.show(batch, false)?))?;
        self.output.footer(batches.iter().map(CellBatch::row_count).sum::<usize>()).map(|()| Value::Nil)
    }

    pub(super) async fn scan(&mut self, mut arguments: Arguments) -> Result<Value> {
        let (table, query) = (arguments.table()?, self.query(arguments.options()?, Vec::new())?);
        let shares = self.shares(&table, &query, true).await?;
        let show = |batches: Batches| {
            let (format, cells) = (query.format.clone(), query.batch.unwrap_or(u32::MAX) as usize);
            let show = move |batch: CellBatch| {
                let rows: usize = batch.rows().map(|row| row.cells().len().div_ceil(cells)).sum();
                Ok((format.show(&batch, true)?, rows))
            };
            batches.map(move |batch| show(batch?)).boxed()
        };
        let mut texts = in_order(shares.into_iter().map(show).collect(), shares_at_once(), BATCHES_OF_LINES_AHEAD);
        self.output.header("ROW", "COLUMN+CELL")?;
        let mut count = 0;
        while let Some((text, rows)) = texts.try_next().await? {
            self.output.show(&text)?;
            count += rows;
        }
        self.output.footer(count).map(|()| Value::Nil)
    }

    pub(super) async fn count(&mut self, mut arguments: Arguments) -> Result<Value> {
        let (table, interval, mut options) = (arguments.table()?, arguments.optional(), arguments.options()?);
        options.0.extend(interval.map(|rows| ("INTERVAL".into(), rows)));
        let interval = options.count("INTERVAL")?.unwrap_or(1000) as usize;
        // It only asks for more rows a call than Java's ten, and would mean fewer here.
        options.take("CACHE");
        let mut keys = self.keys(&table, options).await?;
        let mut count = 0;
        while let Some(keys) = keys.try_next().await? {
            for index in (interval - 1 - count % interval..keys.ends.len()).step_by(interval) {
                let (count, row) = (count + index + 1, Escaped(keys.get(index)));
                self.output.line(format_args!("Current count: {count}, row: {row}"))?;
            }
            self.output.flush()?;
            count += keys.ends.len();
        }
        self.output.footer(count).map(|()| Value::Integer(count as i64))
    }

    /// The keys of the rows that a scan with these options would give. No value leaves a server.
    pub(super) async fn keys(&self, table: &TableName, options: Options) -> Result<BoxStream<'static, Result<Keys>>> {
        let mut query = self.query(options, Vec::new())?;
        let blanked = |filter| Filter::All(vec![filter, Filter::KeyOnly { length_as_value: false }]);
        query.selection.filter = query.selection.filter.map(blanked);
        let shares = self.shares(table, &query, query.selection.filter.is_some()).await?;
        let shares = shares.into_iter().map(|batches| batches.map_ok(Keys::of).boxed());
        Ok(in_order(shares.collect(), shares_at_once(), BATCHES_OF_KEYS_AHEAD))
    }

    /// The parts of a scan that can be read side by side, in its order.
    async fn shares(&self, table: &TableName, query: &Query, needs_cells: bool) -> Result<Vec<Batches>> {
        let selector = self.admin.selector(table, query.selection.clone()).await?;
        let mut scan = query.scan_of(selector.source().schema())?;
        scan.tuning.bytes_per_second = self.settings.scan_bytes_per_second;
        if !needs_cells {
            scan.decoded.clear();
        }
        let whole = Split { ranges: scan.ranges.clone(), bytes: 0 };
        let filter = query.selection.filter.as_ref();
        let is_serial = scan.limit.is_some() || filter.is_some_and(Filter::spans_rows);
        if !is_serial || !filter.is_none_or(Filter::keeps_every_row) {
            let splits = self.plan(&*selector, &scan).await?;
            if !is_serial {
                return Ok(splits.into_iter().map(|split| selector.select(&scan, split)).collect());
            }
        }
        Ok(vec![limited(selector.select(&scan, whole), scan.limit)])
    }

    async fn plan(&self, selector: &dyn Selector, scan: &Scan) -> Result<Vec<Split>> {
        let splits = selector.source().splits(scan, SHARE_BYTES).await?;
        let bytes = splits.iter().map(|split| split.bytes).sum();
        match self.settings.scan_limit_bytes.filter(|&limit| bytes > limit) {
            None => Ok(splits),
            Some(limit) => Err(invalid(format!(
                "this would read about {} of {} through the RegionServers, and skep.scan.limit is {}. \
                 Give STARTROW and STOPROW or a prefix, or raise the limit with --hiveconf",
                HumanBytes(bytes),
                selector.source().schema().name,
                HumanBytes(limit),
            ))),
        }
    }
}

/// A cluster's client has its own caps on the calls in flight.
fn shares_at_once() -> usize {
    std::thread::available_parallelism().map_or(1, NonZero::get).clamp(4, 8)
}

fn limited(batches: Batches, limit: Option<u64>) -> Batches {
    let step = |(mut batches, left): (Batches, usize)| async move {
        let Some(mut batch) = (if left > 0 { batches.try_next().await? } else { None }) else { return Ok(None) };
        batch.truncate(left);
        let left = left - batch.row_count();
        Ok::<_, Error>(Some((batch, (batches, left))))
    };
    stream::try_unfold((batches, limit.map_or(usize::MAX, |rows| rows as usize)), step).boxed()
}

/// Row keys alone, which take far less memory than their batch.
#[derive(Default)]
pub(super) struct Keys {
    bytes: Vec<u8>,
    ends: Vec<usize>,
}

impl Keys {
    fn of(batch: CellBatch) -> Self {
        let mut keys = Self::default();
        for row in batch.rows() {
            keys.bytes.extend_from_slice(row.key());
            keys.ends.push(keys.bytes.len());
        }
        keys
    }

    fn get(&self, index: usize) -> &[u8] {
        &self.bytes[index.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[index]]
    }

    pub fn iter(&self) -> impl Iterator<Item = &[u8]> {
        (0..self.ends.len()).map(|index| self.get(index))
    }
}

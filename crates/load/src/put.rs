//! Sends sorted rows as Puts.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use futures::future::join_all;
use parking_lot::Mutex;
use skep_model::{CellBatch, CellBatchBuilder, Durability, Error, KeyRange, Progress, Result, SERVER_TIME, Writer};

use crate::parallel::blocking;
use crate::report::with_outcome;
use crate::sort::{Piece, Sorted};
use crate::{Counts, Skipped};

/// Enough calls to keep a server busy while the next rows are merged. The writer applies its own limits.
const LANES_PER_SERVER: usize = 4;
/// A batch addresses its cells with 32 bits.
const MAX_ATOMIC_BYTES: usize = 2 << 30;

#[derive(Clone, Copy, Debug, Default)]
pub struct PutOptions {
    /// For rows that have none of their own. `None` leaves it to the server.
    pub timestamp: Option<i64>,
    pub durability: Durability,
}

/// Writes the rows, several key ranges at a time. A failure says how many are written and how many are in doubt.
///
/// A writer with a [`stamp`](Writer::stamp) gets all rows in one atomic call, which holds
/// [`Sorted::cell_bytes`] in memory.
pub async fn put(sorted: &Sorted, writer: &dyn Writer, options: PutOptions, progress: &Progress) -> Result<Counts> {
    let timestamp = options.timestamp.map(check_timestamp).transpose()?.unwrap_or(SERVER_TIME);
    sorted.check_cell_sizes()?;
    for family in sorted.families() {
        writer.schema().family(family)?;
    }
    let sender = Sender { sorted, writer, timestamp, durability: options.durability, progress, skipped: None };
    Ok(sender.run().await?.out_of(sorted.input_rows()))
}

pub(crate) fn check_timestamp(timestamp: i64) -> Result<i64> {
    if !(0..SERVER_TIME).contains(&timestamp) {
        return Err(Error::Invalid(format!("the timestamp {timestamp} is not between 0 and {}", SERVER_TIME - 1)));
    }
    Ok(timestamp)
}

pub(crate) struct Sender<'a> {
    pub sorted: &'a Sorted,
    pub writer: &'a dyn Writer,
    pub timestamp: i64,
    pub durability: Durability,
    pub progress: &'a Progress,
    /// Set if the cells carry changes.
    pub skipped: Option<&'a Mutex<Skipped>>,
}

/// What the lanes share.
#[derive(Default)]
struct Ledger {
    acknowledged: AtomicU64,
    in_doubt: AtomicU64,
    failed: AtomicBool,
}

impl Sender<'_> {
    pub async fn run(&self) -> Result<Counts> {
        self.progress.begin("writing rows");
        self.progress.expect(self.sorted.cell_bytes());
        if self.writer.stamp().is_some() { self.send_at_once().await } else { self.send_in_lanes().await }
    }

    async fn send_at_once(&self) -> Result<Counts> {
        let (pieces, timestamp) = (self.sorted.pieces(KeyRange::ALL), self.timestamp);
        let (cells, counts) = blocking(move || {
            let (mut builder, mut counts) = (CellBatchBuilder::default(), Counts::default());
            for piece in pieces {
                counts += build_rows(&piece?, timestamp, &mut builder, |builder| match builder.byte_count() {
                    ..MAX_ATOMIC_BYTES => Ok(()),
                    _ => Err(Error::Limit("over 2 GiB cannot be one atomic Put: use skep.write.mode=bulk".into())),
                })?;
            }
            Ok((builder.finish(), counts))
        })
        .await?;
        if !cells.is_empty() {
            self.send(cells).await?;
        }
        Ok(counts)
    }

    /// Each lane owns a key range, so no two calls share a key and a retry cannot reorder writes.
    async fn send_in_lanes(&self) -> Result<Counts> {
        let mut lanes = self.sorted.max_readers();
        if lanes > LANES_PER_SERVER {
            let regions = self.writer.regions().await?;
            let servers: std::collections::HashSet<_> = regions.iter().map(|region| &region.server).collect();
            lanes = lanes.min(servers.len() * LANES_PER_SERVER);
        }
        let ranges = KeyRange::between_splits(&self.sorted.split_keys(lanes)?);
        let ledger = Ledger::default();
        // After a failure the other lanes finish the calls that they have made, so that those are not in doubt.
        let lane =
            async |range| self.send_range(range, &ledger).await.inspect_err(|_| ledger.failed.store(true, Relaxed));
        let mut counts = Counts::default();
        for result in join_all(ranges.into_iter().map(lane)).await {
            counts += result.map_err(|error| {
                let (written, doubtful) = (ledger.acknowledged.load(Relaxed), ledger.in_doubt.load(Relaxed));
                let table = &self.writer.schema().name;
                let outcome =
                    format!("in all, {written} rows of {table} were acknowledged and {doubtful} are in doubt");
                with_outcome(error, &outcome)
            })?;
        }
        Ok(counts)
    }

    async fn send_range(&self, range: KeyRange, ledger: &Ledger) -> Result<Counts> {
        let mut counts = Counts::default();
        for piece in self.sorted.pieces(range) {
            let timestamp = self.timestamp;
            let (batches, piece_counts) = blocking(move || build_batches(&piece?, timestamp)).await?;
            counts += piece_counts;
            for batch in batches {
                if ledger.failed.load(Relaxed) {
                    return Ok(counts);
                }
                let rows = batch.row_count() as u64;
                self.send(batch).await.inspect_err(|_| _ = ledger.in_doubt.fetch_add(rows, Relaxed))?;
                ledger.acknowledged.fetch_add(rows, Relaxed);
            }
        }
        Ok(counts)
    }

    async fn send(&self, cells: CellBatch) -> Result<()> {
        let (rows, bytes) = (cells.row_count(), cells.buffer_bytes());
        match self.skipped {
            Some(skipped) => self.writer.change(cells, self.durability).await.map(|keys| skipped.lock().add(keys))?,
            None => self.writer.mutate(cells, self.durability).await?,
        }
        self.progress.advance(rows as u64, bytes as u64);
        Ok(())
    }
}

fn build_batches(piece: &Piece, timestamp: i64) -> Result<(Vec<CellBatch>, Counts)> {
    let (mut batches, mut builder) = (Vec::new(), CellBatchBuilder::default());
    let counts = build_rows(piece, timestamp, &mut builder, |builder| {
        if builder.is_full() {
            batches.push(builder.finish());
        }
        Ok(())
    })?;
    batches.extend(Some(builder.finish()).filter(|batch| !batch.is_empty()));
    Ok((batches, counts))
}

fn build_rows(
    piece: &Piece,
    timestamp: i64,
    builder: &mut CellBatchBuilder,
    mut after_row: impl FnMut(&mut CellBatchBuilder) -> Result<()>,
) -> Result<Counts> {
    let mut counts = Counts::default();
    piece.for_each_key(Some(timestamp), |row| {
        counts.add_key(row.for_each_cell(|_, cell| {
            builder.push(cell);
            Ok(())
        })?);
        builder.end_row();
        after_row(builder)
    })?;
    Ok(counts)
}

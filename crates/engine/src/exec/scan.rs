//! The leaf of every plan. It holds a serializable spec and finds connections through the running statement.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use datafusion::common::Statistics;
use datafusion::common::stats::Precision;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_plan::metrics::{Count, ExecutionPlanMetricsSet, MetricBuilder, MetricType, MetricsSet};
use datafusion::physical_plan::statistics::StatisticsArgs;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, PlanProperties};
use futures::{StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};

use super::plain_properties;
use crate::context::StatementContext;
use crate::files::FileScan;
use crate::hbase::HBaseScan;
use skep_planner::to_datafusion;

/// Less than this is not worth a core of its own.
const MIN_PARTITION_BYTES: u64 = 512 << 10;

/// What a row is guessed to take in storage, and how much larger it is guessed to be in memory.
const STORED_ROW_BYTES: u64 = 32;
const EXPANSION: u64 = 6;

const ROWS_READ: &str = "rows_read";
const BYTES_READ: &str = "bytes_read";

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum ScanSpec {
    HBase(Box<HBaseScan>),
    Files(Box<FileScan>),
}

impl ScanSpec {
    /// The stored bytes of each split, in row order.
    fn split_bytes(&self) -> Vec<u64> {
        match self {
            Self::HBase(scan) => scan.splits.iter().map(|split| split.bytes).collect(),
            Self::Files(scan) => scan.split_bytes(),
        }
    }

    /// Whether the time goes to waiting for servers, so that more splits than cores should be in flight.
    pub fn waits_on_servers(&self) -> bool {
        matches!(self, Self::HBase(scan) if scan.is_live())
    }
}

#[derive(Debug)]
pub(crate) struct ScanExec {
    spec: Arc<ScanSpec>,
    /// Each is a run of neighbouring splits.
    partitions: Vec<Range<usize>>,
    stored_bytes: u64,
    properties: Arc<PlanProperties>,
    metrics: ExecutionPlanMetricsSet,
}

impl ScanExec {
    /// Deals the splits into at most `partitions` runs of about equal size.
    pub fn new(spec: Arc<ScanSpec>, schema: SchemaRef, partitions: usize) -> Self {
        let sizes = spec.split_bytes();
        // A server's sizes are whole megabytes and lag, so each region counts for something.
        let floor = if spec.waits_on_servers() { MIN_PARTITION_BYTES } else { 0 };
        let partitions = runs(&sizes.iter().map(|&size| size.max(floor)).collect::<Vec<_>>(), partitions);
        let properties = plain_properties(schema, partitions.len());
        Self { spec, partitions, stored_bytes: sizes.iter().sum(), properties, metrics: Default::default() }
    }

    pub fn spec(&self) -> &Arc<ScanSpec> {
        &self.spec
    }

    pub fn stored_bytes(&self) -> u64 {
        self.stored_bytes
    }

    /// A guess, on the high side, at the size of the output.
    pub fn memory_bytes(&self) -> u64 {
        self.stored_bytes * EXPANSION
    }

    /// A guess at the rows in an output of so many [`Self::memory_bytes`].
    pub fn rows_in(memory_bytes: u64) -> u64 {
        memory_bytes / EXPANSION / STORED_ROW_BYTES
    }

    /// The rows and bytes that have been read so far.
    pub fn read_so_far(&self) -> [usize; 2] {
        let metrics = self.metrics.clone_inner();
        [ROWS_READ, BYTES_READ].map(|name| metrics.sum_by_name(name).map_or(0, |count| count.as_usize()))
    }
}

/// Cuts `sizes` into at least one and at most `most` runs.
fn runs(sizes: &[u64], most: usize) -> Vec<Range<usize>> {
    let total: u64 = sizes.iter().sum();
    let count = (total / MIN_PARTITION_BYTES).clamp(1, most as u64);
    let (mut runs, mut before) = (Vec::<Range<usize>>::new(), 0);
    let mut last_share = None;
    for (index, size) in sizes.iter().enumerate() {
        // A split goes to the share that its middle falls in.
        let share = u128::from(before + size / 2) * u128::from(count) / u128::from(total + 1);
        match runs.last_mut() {
            Some(run) if last_share == Some(share) => run.end += 1,
            _ => runs.push(index..index + 1),
        }
        last_share = Some(share);
        before += size;
    }
    if runs.is_empty() {
        runs.push(0..0);
    }
    runs
}

/// Counts what a split reads, for EXPLAIN ANALYZE and the progress bar.
#[derive(Clone)]
pub(crate) struct Meter {
    statement: Arc<StatementContext>,
    rows: Count,
    bytes: Count,
}

impl Meter {
    pub fn add_rows(&self, rows: usize) {
        self.rows.add(rows);
        self.statement.progress().advance(rows as u64, 0);
    }

    /// Of stored bytes.
    pub fn add_bytes(&self, bytes: u64) {
        self.bytes.add(bytes as usize);
        self.statement.progress().advance(0, bytes);
    }

    /// Of cells, which are larger than what is stored, and which the progress bar therefore leaves out.
    pub fn add_cell_bytes(&self, bytes: usize) {
        self.bytes.add(bytes);
    }

    pub fn finish_split(&self, estimated_bytes: u64) {
        self.statement.progress().advance(0, estimated_bytes);
    }
}

impl DisplayAs for ScanExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &*self.spec {
            ScanSpec::HBase(scan) => write!(f, "HBaseScanExec: {}", scan.heading()),
            ScanSpec::Files(scan) => write!(f, "FileScanExec: {scan}, estimated_bytes={}", self.stored_bytes),
        }
    }
}

impl ExecutionPlan for ScanExec {
    fn name(&self) -> &str {
        "ScanExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        Vec::new()
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(self: Arc<Self>, _: Vec<Arc<dyn ExecutionPlan>>) -> Result<Arc<dyn ExecutionPlan>> {
        Ok(self)
    }

    fn execute(&self, partition: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let statement = StatementContext::of(context.session_config());
        let counter = |name| MetricBuilder::new(&self.metrics).with_type(MetricType::Summary).counter(name, partition);
        let meter = Meter { statement: statement.clone(), rows: counter(ROWS_READ), bytes: counter(BYTES_READ) };
        let (spec, splits) = (self.spec.clone(), self.partitions[partition].clone());
        let open = async move {
            match &*spec {
                ScanSpec::HBase(scan) => scan.read(splits, &statement, meter).await,
                ScanSpec::Files(scan) => scan.read(splits, &statement, meter),
            }
        };
        let batches = stream::once(open).try_flatten().map_err(to_datafusion).then(|batch| async {
            // Local reads never wait, and a task that never yields cannot be cancelled.
            tokio::task::yield_now().await;
            batch
        });
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), batches)))
    }

    fn metrics(&self) -> Option<MetricsSet> {
        Some(self.metrics.clone_inner())
    }

    fn statistics_from_inputs(&self, _: &[Arc<Statistics>], args: &StatisticsArgs) -> Result<Arc<Statistics>> {
        let shares = if args.partition().is_some() { self.partitions.len() as u64 } else { 1 };
        let guess = |amount: u64| Precision::Inexact((amount / shares) as usize + 1);
        let statistics = Statistics::new_unknown(&self.schema())
            .with_num_rows(guess(Self::rows_in(self.memory_bytes())))
            .with_total_byte_size(guess(self.memory_bytes()));
        Ok(Arc::new(statistics))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_are_balanced_and_small_inputs_stay_whole() {
        const MB: u64 = 1 << 20;
        assert_eq!(runs(&[MB, MB, MB, 3 * MB], 2), [0..3, 3..4]);
        assert_eq!(runs(&[MB, MB, MB], usize::MAX), [0..1, 1..2, 2..3]);
        assert_eq!(runs(&[10, 0, 10], 8).len(), 1);
        assert_eq!(runs(&[], 8).len(), 1);
    }
}

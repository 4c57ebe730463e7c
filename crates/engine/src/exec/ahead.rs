//! Rows that were read during planning, because the rest of the plan depends on them.

use std::fmt;
use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use arrow::record_batch::RecordBatch;
use datafusion::common::Statistics;
use datafusion::common::stats::Precision;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_plan::statistics::StatisticsArgs;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, PlanProperties};
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use parking_lot::Mutex;
use skep_model::{Error, Result};
use skep_planner::to_datafusion;

use super::{Runnable, ScanExec, concat, plain_properties, scanned_bytes};

type Plan = Arc<dyn ExecutionPlan>;

/// A leaf to DataFusion, whose optimizer must leave alone a plan that has begun to run.
pub(crate) struct ReadAheadExec {
    /// What the rows came from, for EXPLAIN.
    origin: Option<Plan>,
    head: Vec<RecordBatch>,
    /// Set if the origin was stopped short. It goes on from there, so that no row is read twice.
    tail: Option<Mutex<Option<BoxStream<'static, Result<RecordBatch>>>>>,
    properties: Arc<PlanProperties>,
}

impl ReadAheadExec {
    pub fn holding(schema: SchemaRef, head: Vec<RecordBatch>) -> Self {
        Self { origin: None, head, tail: None, properties: plain_properties(schema, 1) }
    }

    /// For a plan that is only shown.
    pub fn unread(origin: Runnable) -> Self {
        let empty = Self::holding(origin.plan.schema(), Vec::new());
        Self { origin: Some(origin.plan), ..empty }
    }

    /// Runs `origin` to its end, or until it has given more than so many rows or bytes.
    pub async fn read(origin: Runnable, max_rows: usize, max_bytes: usize) -> Result<Self> {
        let mut batches = concat(origin.partitions(), origin.lookahead, RecordBatch::get_array_memory_size);
        let (mut this, mut rows, mut bytes) = (Self::unread(origin), 0, 0);
        while let Some(batch) = batches.try_next().await? {
            rows += batch.num_rows();
            bytes += batch.get_array_memory_size();
            this.head.push(batch);
            if rows > max_rows || bytes > max_bytes {
                this.tail = Some(Mutex::new(Some(batches)));
                break;
            }
        }
        Ok(this)
    }

    pub fn origin(&self) -> Option<&Plan> {
        self.origin.as_ref()
    }

    /// `None` if there are more than were read.
    pub fn all_rows(&self) -> Option<&[RecordBatch]> {
        self.tail.is_none().then_some(&self.head)
    }

    /// A guess, on the high side, at the size of the output.
    pub fn memory_bytes(&self) -> u64 {
        self.held(RecordBatch::get_array_memory_size) as u64 + self.unread_bytes()
    }

    fn unread_bytes(&self) -> u64 {
        let stopped = self.origin.as_ref().filter(|_| self.tail.is_some());
        stopped.map_or(0, |origin| scanned_bytes(origin, ScanExec::memory_bytes))
    }

    fn held(&self, measure: fn(&RecordBatch) -> usize) -> usize {
        self.head.iter().map(measure).sum()
    }
}

impl fmt::Debug for ReadAheadExec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.fmt_as(DisplayFormatType::Default, f)
    }
}

impl DisplayAs for ReadAheadExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.held(RecordBatch::num_rows) {
            0 => f.write_str(self.name()),
            rows => write!(f, "{}: rows_held={rows}", self.name()),
        }
    }
}

impl ExecutionPlan for ReadAheadExec {
    fn name(&self) -> &str {
        "ReadAheadExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Plan> {
        Vec::new()
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> datafusion::error::Result<TreeNodeRecursion>,
    ) -> datafusion::error::Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(self: Arc<Self>, _: Vec<Plan>) -> datafusion::error::Result<Plan> {
        Ok(self)
    }

    fn execute(&self, _: usize, _: Arc<TaskContext>) -> datafusion::error::Result<SendableRecordBatchStream> {
        let twice = || to_datafusion(Error::internal("a plan that was read ahead ran twice"));
        let tail = self.tail.as_ref().map(|tail| tail.lock().take().ok_or_else(twice)).transpose()?;
        let batches = stream::iter(self.head.clone()).map(Ok).chain(stream::iter(tail).flatten());
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), batches.map_err(to_datafusion))))
    }

    /// What is held costs nothing more, so a join builds on it and streams the rows that were looked up for it.
    fn statistics_from_inputs(
        &self,
        _: &[Arc<Statistics>],
        _: &StatisticsArgs,
    ) -> datafusion::error::Result<Arc<Statistics>> {
        let bytes = self.unread_bytes();
        let statistics = Statistics::new_unknown(&self.schema())
            .with_num_rows(Precision::Inexact(self.held(RecordBatch::num_rows) + ScanExec::rows_in(bytes) as usize))
            .with_total_byte_size(Precision::Inexact(bytes as usize));
        Ok(Arc::new(statistics))
    }
}

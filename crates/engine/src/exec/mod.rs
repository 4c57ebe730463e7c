//! Physical plans: our nodes, and how a plan is shaped and run.

mod ahead;
mod concat;
mod explain;
mod planner;
mod scan;
mod shape;

use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use arrow::record_batch::RecordBatch;
use datafusion::execution::TaskContext;
use datafusion::physical_expr::EquivalenceProperties;
use datafusion::physical_plan::execution_plan::{Boundedness, EmissionType};
use datafusion::physical_plan::{ExecutionPlan, Partitioning, PlanProperties};
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use skep_model::Result;

pub(crate) use ahead::ReadAheadExec;
pub(crate) use concat::{Lookahead, concat, concat_on_tasks};
pub(crate) use explain::explain;
pub(crate) use planner::Planner;
pub(crate) use scan::{Meter, ScanExec, ScanSpec};
pub(crate) use shape::Grain;
use shape::scanned_bytes;

use crate::context::StatementContext;

/// A plan that is ready to run. Its rows are those of its partitions, one after the other.
pub(crate) struct Runnable {
    pub plan: Arc<dyn ExecutionPlan>,
    pub context: Arc<TaskContext>,
    pub lookahead: Lookahead,
}

impl Runnable {
    /// Sets the progress bar to the size of the plan's scans.
    pub fn started(self, statement: &StatementContext) -> Self {
        statement.progress().begin("reading");
        statement.progress().expect(scanned_bytes(&self.plan, ScanExec::stored_bytes));
        self
    }

    pub fn partition_count(&self) -> usize {
        self.plan.properties().partitioning.partition_count()
    }

    pub fn partitions(&self) -> impl ExactSizeIterator<Item = BoxStream<'static, Result<RecordBatch>>> + use<> {
        let (plan, context) = (self.plan.clone(), self.context.clone());
        (0..self.partition_count()).map(move |partition| concat::lazy_partition(&plan, partition, &context))
    }

    /// Consumes each partition in a task of its own, several at a time and in no order.
    pub async fn for_each_partition<T, F>(
        &self,
        mut consume: impl FnMut(usize, BoxStream<'static, Result<RecordBatch>>) -> F,
    ) -> Result<Vec<T>>
    where
        T: Send + 'static,
        F: Future<Output = Result<T>> + Send + 'static,
    {
        let tasks = self.partitions().enumerate().map(|(number, batches)| {
            let task = tokio_util::task::AbortOnDropHandle::new(tokio::spawn(consume(number, batches)));
            async move { task.await? }
        });
        stream::iter(tasks).buffer_unordered(self.lookahead.partitions).try_collect().await
    }
}

/// The properties of a node that promises no order and no distribution.
fn plain_properties(schema: SchemaRef, partitions: usize) -> Arc<PlanProperties> {
    let partitioning = Partitioning::UnknownPartitioning(partitions);
    let equivalences = EquivalenceProperties::new(schema);
    Arc::new(PlanProperties::new(equivalences, partitioning, EmissionType::Incremental, Boundedness::Bounded))
}

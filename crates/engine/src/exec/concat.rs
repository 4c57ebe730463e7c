//! Runs partitions side by side and yields their output in partition order, so that row order never depends on
//! which core was faster.

use std::collections::VecDeque;
use std::fmt;
use std::sync::Arc;

use arrow::record_batch::RecordBatch;
use datafusion::common::Statistics;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_plan::statistics::{ChildStats, StatisticsArgs};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, PlanProperties};
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio_util::task::AbortOnDropHandle;

use super::plain_properties;
use skep_planner::{from_datafusion, to_datafusion};

/// How far ahead of the consumer the partitions may run.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Lookahead {
    pub partitions: usize,
    /// For each partition.
    pub bytes: u32,
    /// Begin with one partition and widen as they run out, since a LIMIT is likely to stop in the first.
    pub slow_start: bool,
}

struct Running<T> {
    output: mpsc::UnboundedReceiver<(T, OwnedSemaphorePermit)>,
    task: AbortOnDropHandle<skep_model::Result<()>>,
}

/// The items of each stream in turn. `size` weighs an item against the lookahead.
pub(crate) fn concat<T: Send + 'static>(
    mut partitions: impl ExactSizeIterator<Item = BoxStream<'static, skep_model::Result<T>>> + Send + 'static,
    lookahead: Lookahead,
    size: fn(&T) -> usize,
) -> BoxStream<'static, skep_model::Result<T>> {
    if partitions.len() == 1 {
        return partitions.next().expect("one is left");
    }
    concat_on_tasks(partitions, lookahead, size)
}

/// As [`concat`], but even a lone stream runs on a task, so that its consumer can give it up while it computes.
pub(crate) fn concat_on_tasks<T: Send + 'static>(
    partitions: impl Iterator<Item = BoxStream<'static, skep_model::Result<T>>> + Send + 'static,
    lookahead: Lookahead,
    size: fn(&T) -> usize,
) -> BoxStream<'static, skep_model::Result<T>> {
    let start = move |mut partition: BoxStream<'static, skep_model::Result<T>>| {
        let (sender, output) = mpsc::unbounded_channel();
        let room = Arc::new(Semaphore::new(lookahead.bytes as usize));
        let task = tokio::spawn(async move {
            while let Some(item) = partition.try_next().await? {
                let bytes = size(&item).min(lookahead.bytes as usize) as u32;
                let permit = room.clone().acquire_many_owned(bytes).await.expect("the semaphore is never closed");
                if sender.send((item, permit)).is_err() {
                    break;
                }
            }
            Ok(())
        });
        Running { output, task: AbortOnDropHandle::new(task) }
    };
    let width = if lookahead.slow_start { 1 } else { lookahead.partitions };
    let state = (partitions.map(start), VecDeque::<Running<T>>::new(), width);
    stream::try_unfold(state, move |(mut waiting, mut running, mut width)| async move {
        loop {
            running.extend(waiting.by_ref().take(width - running.len()));
            let Some(first) = running.front_mut() else { return Ok(None) };
            if let Some((item, _permit)) = first.output.recv().await {
                return Ok(Some((item, (waiting, running, width))));
            }
            (&mut first.task).await??;
            running.pop_front();
            width = lookahead.partitions.min(width * 2);
        }
    })
    .boxed()
}

/// One partition of a plan, which is not touched before its first poll.
pub(crate) fn lazy_partition(
    plan: &Arc<dyn ExecutionPlan>,
    partition: usize,
    context: &Arc<TaskContext>,
) -> BoxStream<'static, skep_model::Result<RecordBatch>> {
    let (plan, context) = (plan.clone(), context.clone());
    stream::once(async move { plan.execute(partition, context) }).try_flatten().map_err(from_datafusion).boxed()
}

/// Stands in for DataFusion's `CoalescePartitionsExec`, which interleaves.
#[derive(Debug)]
pub(crate) struct ConcatExec {
    input: Arc<dyn ExecutionPlan>,
    lookahead: Lookahead,
    properties: Arc<PlanProperties>,
}

impl ConcatExec {
    pub fn new(input: Arc<dyn ExecutionPlan>, lookahead: Lookahead) -> Self {
        Self { properties: plain_properties(input.schema(), 1), input, lookahead }
    }
}

impl DisplayAs for ConcatExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl ExecutionPlan for ConcatExec {
    fn name(&self) -> &str {
        "ConcatExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        vec![&self.input]
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(self: Arc<Self>, children: Vec<Arc<dyn ExecutionPlan>>) -> Result<Arc<dyn ExecutionPlan>> {
        Ok(Arc::new(Self::new(children[0].clone(), self.lookahead)))
    }

    fn execute(&self, _: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let input = self.input.clone();
        let count = input.properties().partitioning.partition_count();
        let partitions = (0..count).map(move |partition| lazy_partition(&input, partition, &context));
        let batches = concat(partitions, self.lookahead, RecordBatch::get_array_memory_size).map_err(to_datafusion);
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), batches)))
    }

    fn child_stats_requests(&self, _: Option<usize>) -> Vec<ChildStats> {
        vec![ChildStats::At(None)]
    }

    fn statistics_from_inputs(&self, inputs: &[Arc<Statistics>], _: &StatisticsArgs) -> Result<Arc<Statistics>> {
        Ok(inputs[0].clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(flavor = "multi_thread")]
    async fn slow_partitions_keep_their_place_and_errors_arrive() {
        let partition = |number: usize| {
            let items = stream::iter(0..50).then(move |item| async move {
                for _ in 0..(7 - number) * 3 {
                    tokio::task::yield_now().await;
                }
                if number == 6 { Err(skep_model::Error::Cancelled) } else { Ok(number * 50 + item) }
            });
            items.boxed()
        };
        let lookahead = Lookahead { partitions: 3, bytes: 10, slow_start: false };
        let items: Vec<_> = concat((0..7).map(partition), lookahead, |_| 1).collect().await;
        assert!(items[..300].iter().map(|item| *item.as_ref().unwrap()).eq(0..300));
        assert!(items[300].is_err());
    }
}

//! The last step of planning. Where rows only stream from the scans, each split becomes a partition and the
//! partitions are joined in order: the cores stay evenly busy, and the same query gives the same rows each time.

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::error::Result;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::aggregates::{AggregateExec, AggregateMode};
use datafusion::physical_plan::coalesce_partitions::CoalescePartitionsExec;
use datafusion::physical_plan::coop::CooperativeExec;
use datafusion::physical_plan::filter::FilterExec;
use datafusion::physical_plan::joins::HashJoinExec;
use datafusion::physical_plan::limit::{GlobalLimitExec, LocalLimitExec};
use datafusion::physical_plan::projection::ProjectionExec;
use datafusion::physical_plan::repartition::RepartitionExec;
use datafusion::physical_plan::union::UnionExec;
use datafusion::physical_plan::unnest::UnnestExec;

use super::ahead::ReadAheadExec;
use super::concat::{ConcatExec, Lookahead};
use super::scan::ScanExec;
use crate::budget::Budget;

type Plan = Arc<dyn ExecutionPlan>;

/// How finely the consumer of a plan wants its output cut.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Grain {
    /// A partition for each split.
    Fine,
    /// A partition for each core, since each becomes a file.
    Coarse,
}

pub(super) fn shape(plan: Plan, grain: Grain, budget: &Budget) -> Result<(Plan, Lookahead)> {
    let plan = plan.transform_up(|node| {
        let Some(coalesce) = node.downcast_ref::<CoalescePartitionsExec>() else { return Ok(Transformed::no(node)) };
        if has_exchange(coalesce.input())? {
            return Ok(Transformed::no(node));
        }
        let input = refine(coalesce.input().clone())?;
        let lookahead =
            Lookahead { slow_start: is_limited(&input)? || coalesce.fetch().is_some(), ..lookahead(&input, budget)? };
        let concat: Plan = Arc::new(ConcatExec::new(input, lookahead));
        Ok(Transformed::yes(match coalesce.fetch() {
            Some(rows) => Arc::new(GlobalLimitExec::new(concat, 0, Some(rows))),
            None => concat,
        }))
    })?;
    let plan = match grain {
        Grain::Fine if !has_exchange(&plan.data)? => refine(plan.data)?,
        // An exchange buffers without bound for partitions that nobody reads, so all of them must be read at once.
        Grain::Fine if plan.data.properties().partitioning.partition_count() > 1 => {
            Arc::new(CoalescePartitionsExec::new(plan.data))
        }
        _ => plan.data,
    };
    let lookahead = lookahead(&plan, budget)?;
    Ok((plan, lookahead))
}

fn lookahead(plan: &Plan, budget: &Budget) -> Result<Lookahead> {
    let partitions = if has_exchange(plan)? {
        plan.properties().partitioning.partition_count()
    } else {
        budget.scan_width(plan.exists(|node| Ok(scan(node).is_some_and(|scan| scan.spec().waits_on_servers())))?)
    };
    Ok(Lookahead { partitions, bytes: budget.lookahead_bytes(partitions), slow_start: false })
}

/// Gives each split its own partition in the scans that stream into `plan`.
fn refine(plan: Plan) -> Result<Plan> {
    if let Some(scan) = scan(&plan) {
        return Ok(Arc::new(ScanExec::new(scan.spec().clone(), scan.schema(), usize::MAX)));
    }
    let streams = plan.is::<ProjectionExec>()
        || plan.is::<FilterExec>()
        || plan.is::<CooperativeExec>()
        || plan.is::<UnionExec>()
        || plan.is::<UnnestExec>()
        || plan.downcast_ref::<AggregateExec>().is_some_and(is_partial_total);
    // One partition with a limit is the query's own LIMIT, which more partitions would multiply.
    let is_last_limit = plan.fetch().is_some() && plan.properties().partitioning.partition_count() == 1;
    if (streams || plan.is::<LocalLimitExec>()) && !is_last_limit {
        return Ok(plan.map_children(|child| refine(child).map(Transformed::yes))?.data);
    }
    Ok(plan)
}

fn is_partial_total(aggregate: &AggregateExec) -> bool {
    *aggregate.mode() == AggregateMode::Partial && aggregate.group_expr().is_empty()
}

fn has_exchange(plan: &Plan) -> Result<bool> {
    plan.exists(|node| Ok(node.is::<RepartitionExec>()))
}

fn is_limited(plan: &Plan) -> Result<bool> {
    plan.exists(|node| Ok(node.fetch().is_some()))
}

fn scan(plan: &Plan) -> Option<&ScanExec> {
    plan.downcast_ref()
}

/// A guess at the memory that the plan's hash joins hold at once. They cannot spill.
pub(super) fn build_side_bytes(plan: &Plan) -> u64 {
    let own = plan.downcast_ref::<HashJoinExec>().map_or(0, |join| input_bytes(join.left()));
    own + plan.children().into_iter().map(build_side_bytes).sum::<u64>()
}

fn input_bytes(plan: &Plan) -> u64 {
    let ahead = plan.downcast_ref::<ReadAheadExec>().map(ReadAheadExec::memory_bytes);
    let own = ahead.or(scan(plan).map(ScanExec::memory_bytes)).unwrap_or(0);
    own + plan.children().into_iter().map(input_bytes).sum::<u64>()
}

pub(super) fn scanned_bytes(plan: &Plan, bytes: fn(&ScanExec) -> u64) -> u64 {
    scan(plan).map_or(0, bytes) + plan.children().into_iter().map(|child| scanned_bytes(child, bytes)).sum::<u64>()
}

//! Finds the scans of which a query wants only the rows with the least or the greatest keys: those under
//! `ORDER BY key LIMIT n`, `min(key)` and `max(key)`.

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::error::Result;
use datafusion::logical_expr::expr_rewriter::unnormalize_col;
use datafusion::logical_expr::{Aggregate, Expr, LogicalPlan, Sort};
use itertools::Itertools;
use skep_mapping::Operand;
use tokio::sync::OnceCell;

use super::first_rows::FirstRows;
use super::reach;

/// With a larger LIMIT, a scan on every core is as good.
const MAX_ROWS: usize = 100_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum End {
    Least,
    Greatest,
}

#[derive(Clone, Debug)]
pub(super) struct Wanted {
    pub ends: Vec<End>,
    /// At each end.
    pub rows: usize,
    /// Whether rows with a NULL key come before all others.
    pub nulls_first: bool,
}

#[derive(Debug)]
pub(super) struct Ends {
    pub wanted: Wanted,
    /// What the rows are ordered by.
    pub value: Expr,
    pub operand: Operand,
    /// Only the rows that pass this count.
    pub filter: Option<Expr>,
    /// A scan may be planned several times, and its first rows are read once.
    pub found: OnceCell<FirstRows>,
}

pub(crate) fn stop_scans_early(plan: LogicalPlan) -> Result<LogicalPlan> {
    let marked = plan.transform_up(|node| {
        let wanted = match &node {
            LogicalPlan::Sort(sort) => top_of(sort),
            LogicalPlan::Aggregate(aggregate) => extremes_of(aggregate),
            _ => None,
        };
        let Some((value, wanted)) = wanted else { return Ok(Transformed::no(node)) };
        node.map_children(|input| {
            Ok(mark(&input, &value, &wanted, None).map_or(Transformed::no(input), Transformed::yes))
        })
    })?;
    Ok(marked.data)
}

/// Later sort keys only break ties, and all the rows that tie are read.
fn top_of(sort: &Sort) -> Option<(Expr, Wanted)> {
    let (first, rows) = (sort.expr.first()?, sort.fetch.filter(|rows| (1..=MAX_ROWS).contains(rows))?);
    let end = if first.asc { End::Least } else { End::Greatest };
    Some((first.expr.clone(), Wanted { ends: vec![end], rows, nulls_first: first.nulls_first }))
}

fn extremes_of(aggregate: &Aggregate) -> Option<(Expr, Wanted)> {
    let extreme = |call: &Expr| {
        let Expr::AggregateFunction(call) = call.clone().unalias() else { return None };
        let end = match call.func.name() {
            "min" => End::Least,
            "max" => End::Greatest,
            _ => return None,
        };
        Some((call.params.args.first()?.clone(), end)).filter(|_| call.params.filter.is_none())
    };
    let (values, ends): (Vec<_>, Vec<_>) = aggregate.aggr_expr.iter().map(extreme).collect::<Option<_>>()?;
    let wanted = Wanted { ends: ends.into_iter().unique().collect(), rows: 1, nulls_first: false };
    Some((values.into_iter().all_equal_value().ok()?, wanted)).filter(|_| aggregate.group_expr.is_empty())
}

/// `plan`, with its scan told what is wanted. Rows may be dropped only by a filter right above the scan.
fn mark(plan: &LogicalPlan, value: &Expr, wanted: &Wanted, filter: Option<&Expr>) -> Option<LogicalPlan> {
    let marked = |input: &LogicalPlan, filter| {
        skep_hiveql::with_stack(|| mark(input, &reach::below(plan, 0, value)?, wanted, filter).map(Arc::new))
    };
    let mut plan = plan.clone();
    match (&mut plan, filter) {
        (LogicalPlan::TableScan(scan), _) => {
            let mut table = reach::amendable(scan)?;
            table.shortcuts.ends = Some(Arc::new(Ends {
                wanted: wanted.clone(),
                value: unnormalize_col(value.clone()),
                operand: table.key_operand(value)?,
                filter: filter.cloned().map(unnormalize_col),
                found: OnceCell::new(),
            }));
            reach::amend(scan, table);
        }
        (LogicalPlan::Filter(node), None) if !node.predicate.is_volatile() => {
            let predicate = node.predicate.clone();
            node.input = marked(&node.input, Some(&predicate))?;
        }
        (LogicalPlan::Projection(node), None) => node.input = marked(&node.input, None)?,
        (LogicalPlan::SubqueryAlias(node), None) => node.input = marked(&node.input, None)?,
        _ => return None,
    }
    Some(plan)
}

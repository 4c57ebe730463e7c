//! A row exists when it has any mapped cell, so a scan must ask for them all. But where rows with NULL in some
//! columns cannot reach the answer, as in `sum(a)` or `WHERE a > 0`, asking for those columns is enough.

use std::sync::Arc;

use datafusion::common::tree_node::Transformed;
use datafusion::error::Result;
use datafusion::logical_expr::utils::disjunction;
use datafusion::logical_expr::{Aggregate, BinaryExpr, Expr, LogicalPlan, Operator, ident};
use itertools::Itertools;
use skep_mapping::Mapping;
use skep_planner::{HiveFunction, Operation};

use super::reach;

/// Aggregates that pass over NULL. The planner builds `avg` from these.
const SKIP_NULLS: [&str; 4] = ["count", "sum", "min", "max"];

/// Columns of which a row that passes all `filters` has at least one that is not NULL. Empty if none are known.
pub(super) fn needed_columns<'a>(mut filters: impl Iterator<Item = &'a Expr>, mapping: &Mapping) -> Vec<usize> {
    let cell = |name| {
        mapping.columns().iter().position(|it| it.name == name).filter(|&column| mapping.cells_of(column).is_some())
    };
    filters.find_map(|filter| not_all_null(filter)?.into_iter().map(cell).collect()).unwrap_or_default()
}

fn not_all_null(filter: &Expr) -> Option<Vec<&str>> {
    match filter {
        Expr::IsNotNull(value) => Some(vec![passes_null_of(value)?]),
        Expr::BinaryExpr(BinaryExpr { left, op: Operator::And, right }) => {
            not_all_null(left).or_else(|| not_all_null(right))
        }
        Expr::BinaryExpr(BinaryExpr { left, op: Operator::Or, right }) => {
            Some([not_all_null(left)?, not_all_null(right)?].concat())
        }
        other => Some(vec![passes_null_of(other)?]),
    }
}

/// A column whose NULL makes the expression NULL.
fn passes_null_of(expr: &Expr) -> Option<&str> {
    use Operator::{Eq, Gt, GtEq, Lt, LtEq, NotEq};
    match expr {
        Expr::Column(column) => Some(&column.name),
        Expr::Alias(alias) => passes_null_of(&alias.expr),
        Expr::Cast(cast) => passes_null_of(&cast.expr),
        Expr::Not(inner) => passes_null_of(inner),
        Expr::Like(like) => passes_null_of(&like.expr),
        Expr::Between(between) => passes_null_of(&between.expr),
        Expr::InList(list) if !list.list.is_empty() => passes_null_of(&list.expr),
        Expr::BinaryExpr(BinaryExpr { left, op: Eq | NotEq | Lt | LtEq | Gt | GtEq, right }) => {
            passes_null_of(left).or_else(|| passes_null_of(right))
        }
        _ => match HiveFunction::of(expr)? {
            (function, [value]) if function.operation == Operation::Cast => passes_null_of(value),
            _ => None,
        },
    }
}

/// Under each total of aggregates that pass over NULL, tells the HBase scan which rows matter.
pub(crate) fn narrow_scans(plan: LogicalPlan) -> Result<LogicalPlan> {
    let narrowed = plan.transform_up_with_subqueries(|node| {
        let LogicalPlan::Aggregate(aggregate) = &node else { return Ok(Transformed::no(node)) };
        let input = total_arguments(aggregate).and_then(|arguments| with_hint(&aggregate.input, &arguments));
        Ok(match input {
            Some(input) => Transformed::yes(LogicalPlan::Aggregate(Aggregate::try_new_with_schema(
                Arc::new(input),
                Vec::new(),
                aggregate.aggr_expr.clone(),
                aggregate.schema.clone(),
            )?)),
            None => Transformed::no(node),
        })
    })?;
    Ok(narrowed.data)
}

fn total_arguments(aggregate: &Aggregate) -> Option<Vec<&Expr>> {
    fn argument(expr: &Expr) -> Option<&Expr> {
        match expr {
            Expr::Alias(alias) => argument(&alias.expr),
            Expr::AggregateFunction(call) if SKIP_NULLS.contains(&call.func.name()) => call.params.args.first(),
            _ => None,
        }
    }
    aggregate.aggr_expr.iter().map(argument).collect::<Option<_>>().filter(|_| aggregate.group_expr.is_empty())
}

/// `plan`, free to leave out the rows in which all of `values` are NULL. Between the total and the scan there may
/// only be nodes that treat each row alone.
fn with_hint(plan: &LogicalPlan, values: &[&Expr]) -> Option<LogicalPlan> {
    let position = |value: &&Expr| {
        let name = passes_null_of(value)?;
        plan.schema()
            .fields()
            .iter()
            .enumerate()
            .filter(|(_, field)| field.name() == name)
            .map(|(index, _)| index)
            .exactly_one()
            .ok()
    };
    let positions: Vec<usize> = values.iter().map(position).collect::<Option<_>>()?;
    let columns: Vec<_> = positions.iter().map(|&index| ident(plan.schema().field(index).name())).collect();
    let mut plan = plan.clone();
    match &mut plan {
        LogicalPlan::TableScan(scan) => {
            let mut table = reach::amendable(scan)?;
            table.shortcuts.not_all_null = disjunction(columns.into_iter().map(Expr::is_not_null));
            reach::amend(scan, table);
        }
        LogicalPlan::Filter(filter) => filter.input = Arc::new(with_hint(&filter.input, values)?),
        LogicalPlan::SubqueryAlias(alias) => {
            let inner: Vec<_> =
                positions.iter().map(|&index| ident(alias.input.schema().field(index).name())).collect();
            alias.input = Arc::new(with_hint(&alias.input, &Vec::from_iter(&inner))?);
        }
        LogicalPlan::Projection(projection) => {
            let inner: Vec<_> = positions.iter().map(|&index| &projection.expr[index]).collect();
            projection.input = Arc::new(with_hint(&projection.input, &inner)?);
        }
        _ => return None,
    }
    Some(plan)
}

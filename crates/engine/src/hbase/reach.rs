//! Follows values down an optimized plan to the HBase scans that they come from.

use std::sync::Arc;

use datafusion::common::{Column, JoinType};
use datafusion::datasource::{provider_as_source, source_as_provider};
use datafusion::logical_expr::{Expr, LogicalPlan, TableScan};

use super::HBaseTable;

/// A copy of the table behind a scan, if that may be told to leave rows out.
pub(super) fn amendable(scan: &TableScan) -> Option<HBaseTable> {
    let provider = source_as_provider(&scan.source).ok()?;
    provider.downcast_ref::<HBaseTable>().filter(|table| table.pushes_down() && scan.fetch.is_none()).cloned()
}

pub(super) fn amend(scan: &mut TableScan, table: HBaseTable) {
    scan.source = provider_as_source(Arc::new(table));
}

/// `value`, which reads the output of `plan`, in terms of one of its inputs. There is an answer only if leaving out
/// the input's rows that have some value takes away output rows with that value, and changes no others.
pub(super) fn below(plan: &LogicalPlan, input: usize, value: &Expr) -> Option<Expr> {
    let schema = plan.inputs()[input].schema().clone();
    replace_column(value, &|column| {
        let position = plan.schema().maybe_index_of_column(column)?;
        match plan {
            LogicalPlan::Filter(_) | LogicalPlan::SubqueryAlias(_) | LogicalPlan::Union(_) => {
                Some(Column::from(schema.qualified_field(position)).into())
            }
            LogicalPlan::Projection(projection) => Some(projection.expr[position].clone()),
            LogicalPlan::Aggregate(groups) if !matches!(groups.group_expr[..], [Expr::GroupingSet(_)]) => {
                groups.group_expr.get(position).cloned()
            }
            LogicalPlan::Join(join) if schema.has_column(column) && passes_rows_of(join.join_type, input) => {
                Some(column.clone().into())
            }
            _ => None,
        }
    })
}

/// Whether each output row stems from one row of this input.
fn passes_rows_of(join: JoinType, input: usize) -> bool {
    use JoinType::{Inner, Left, LeftAnti, LeftSemi, Right, RightAnti, RightSemi};
    matches!((join, input), (Inner, _) | (Left | LeftSemi | LeftAnti, 0) | (Right | RightSemi | RightAnti, 1))
}

/// Only a column under calls whose other arguments are constants can say anything of a key.
fn replace_column(value: &Expr, replacement: &dyn Fn(&Column) -> Option<Expr>) -> Option<Expr> {
    match value {
        Expr::Column(column) => replacement(column).map(Expr::unalias),
        Expr::ScalarFunction(call) if call.args.iter().skip(1).all(|argument| argument.as_literal().is_some()) => {
            let first = skep_hiveql::with_stack(|| replace_column(call.args.first()?, replacement))?;
            let mut call = call.clone();
            call.args[0] = first;
            Some(Expr::ScalarFunction(call))
        }
        _ => None,
    }
}

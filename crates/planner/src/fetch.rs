//! What Hive prints, where that follows from how it runs a query: as a plain fetch, or through a reducer.

use std::collections::HashMap;

use datafusion::common::ScalarValue;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::logical_expr::{Expr, LogicalPlan, lit};
use skep_hiveql::with_stack;
use skep_model::Result;
use skep_types::{HiveType, decimal};

use crate::error::Planning;
use crate::{Planned, plans, typed};

impl Planned {
    /// The rows as a SELECT prints them: groups are in order, and in a plain fetch a constant DECIMAL has no trailing zeros.
    pub fn for_printing(mut self) -> Result<Self> {
        self.plan = order_groups(self.plan, false).planned()?.data;
        let has_decimals = self.columns.iter().any(|column| matches!(column.ty, HiveType::Decimal { .. }));
        let Some(constants) = has_decimals.then(|| constants_of(&self.plan)).flatten() else { return Ok(self) };
        let mut outputs = Vec::new();
        for (output, column) in self.plan.schema().columns().into_iter().zip(&mut self.columns) {
            outputs.push(match (&mut column.ty, constants.get(&output.name)) {
                (HiveType::Decimal { precision, scale }, Some(&ScalarValue::Decimal128(Some(value), ..))) => {
                    let (value, places) = decimal::normalize(value, *scale);
                    *scale = places;
                    lit(ScalarValue::Decimal128(Some(value), *precision, places as i8)).alias(output.name)
                }
                _ => Expr::Column(output),
            });
        }
        Ok(Self { plan: plans::project(self.plan, outputs)?, ..self })
    }
}

/// Sorts the groups of a query that asks for no order, as Hive's one reducer does.
fn order_groups(plan: LogicalPlan, is_limited: bool) -> datafusion::error::Result<Transformed<LogicalPlan>> {
    with_stack(|| match &plan {
        LogicalPlan::Projection(_) | LogicalPlan::Filter(_) => {
            plan.map_children(|input| order_groups(input, is_limited))
        }
        LogicalPlan::Limit(_) => plan.map_children(|input| order_groups(input, true)),
        // DISTINCT with a LIMIT need not read all its input, and a sort would.
        LogicalPlan::Aggregate(groups) if !(is_limited && groups.aggr_expr.is_empty()) => {
            let count = groups.schema.fields().len() - groups.aggr_expr.len();
            let is_nested = groups.schema.fields()[..count].iter().any(|key| key.data_type().is_nested());
            let mut keys = groups.schema.columns();
            keys.truncate(if is_nested { 0 } else { count });
            // Hive's optimizer puts keys that are all plain columns in the order of their tables.
            if keys.iter().all(|key| key.relation.is_some()) {
                keys.sort_by_key(|key| groups.input.schema().maybe_index_of_column(key));
            }
            let keys = keys.into_iter().map(|key| Expr::Column(key).sort(true, true)).collect();
            Ok(Transformed::yes(plans::sort(plan, keys)))
        }
        _ => Ok(Transformed::no(plan)),
    })
}

/// The values of the columns that are constant, by name. `None` unless the plan is a plain fetch.
fn constants_of(plan: &LogicalPlan) -> Option<HashMap<String, ScalarValue>> {
    with_stack(|| match plan {
        LogicalPlan::TableScan(_) | LogicalPlan::EmptyRelation(_) => Some(HashMap::new()),
        LogicalPlan::Filter(filter) => constants_of(&filter.input),
        LogicalPlan::Limit(limit) => constants_of(&limit.input),
        LogicalPlan::Unnest(unnest) => {
            let mut known = constants_of(&unnest.input)?;
            known.retain(|name, _| unnest.exec_columns.iter().all(|column| column.name != *name));
            Some(known)
        }
        LogicalPlan::Projection(projection) => {
            let known = constants_of(&projection.input)?;
            let fields = projection.schema.fields().iter().zip(&projection.expr);
            Some(fields.filter_map(|(field, expr)| Some((field.name().clone(), fold(expr, &known)?))).collect())
        }
        _ => None,
    })
}

fn fold(expr: &Expr, known: &HashMap<String, ScalarValue>) -> Option<ScalarValue> {
    if expr.is_volatile() || expr.column_refs().iter().any(|column| !known.contains_key(&column.name)) {
        return None;
    }
    let mut expr = expr.clone().unalias();
    plans::replace(&mut expr, |part| part.try_as_col().map(|column| lit(known[&column.name].clone()))).ok()?;
    typed::evaluate(&expr).ok()
}

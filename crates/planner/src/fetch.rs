//! What Hive prints for a query that it runs as a plain fetch, with no job.

use std::collections::HashMap;

use datafusion::common::ScalarValue;
use datafusion::logical_expr::{Expr, LogicalPlan, lit};
use skep_hiveql::with_stack;
use skep_model::Result;
use skep_types::{HiveType, decimal};

use crate::{Planned, plans, typed};

impl Planned {
    /// The rows as a SELECT prints them: in a plain fetch, a constant DECIMAL has no trailing zeros.
    pub fn for_printing(mut self) -> Result<Self> {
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

/// The values of the columns that are constant, by name. `None` unless the plan is a plain fetch.
fn constants_of(plan: &LogicalPlan) -> Option<HashMap<String, ScalarValue>> {
    with_stack(|| match plan {
        LogicalPlan::TableScan(_) | LogicalPlan::EmptyRelation(_) => Some(HashMap::new()),
        LogicalPlan::Filter(filter) => constants_of(&filter.input),
        LogicalPlan::Limit(limit) => constants_of(&limit.input),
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

//! Building blocks for plans in which no two columns share a name, so that nothing needs requalifying.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::common::{Column, JoinConstraint, JoinType, NullEquality, TableReference};
use datafusion::logical_expr::expr::AggregateFunction;
use datafusion::logical_expr::{
    Aggregate, Expr, Filter, Join, LogicalPlan, Operator, Projection, Sort, SortExpr, binary_expr,
};
use itertools::Itertools;
use skep_model::Result;

use crate::error::Planning;

#[derive(Default)]
pub(crate) struct Names {
    columns: usize,
    tables: HashMap<String, usize>,
}

impl Names {
    pub fn column(&mut self, hint: &str) -> Column {
        self.columns += 1;
        Column::new_unqualified(format!("{hint}#{}", self.columns))
    }

    pub fn table(&mut self, name: &str) -> TableReference {
        let mentions = self.tables.entry(name.to_owned()).or_default();
        *mentions += 1;
        TableReference::bare(if *mentions == 1 { name.to_owned() } else { format!("{name}#{mentions}") })
    }
}

/// Values that are to become new columns of a plan.
#[derive(Default)]
pub(crate) struct NewColumns {
    definitions: Vec<(Expr, Column)>,
    known: HashMap<Expr, Column>,
}

impl NewColumns {
    pub fn define(&mut self, column: &Column, value: Expr) {
        self.definitions.push((value, column.clone()));
    }

    /// A column that holds the value: itself if it is one, and the same one for equal values.
    pub fn holding(&mut self, value: Expr, names: &mut Names) -> Column {
        match value {
            Expr::Column(column) => column,
            _ if let Some(column) = self.known.get(&value) => column.clone(),
            _ => {
                let column = names.column("");
                self.known.insert(value.clone(), column.clone());
                self.define(&column, value);
                column
            }
        }
    }

    /// Replaces each operand that is not a constant with its column.
    pub fn hold_operands(&mut self, call: Expr, names: &mut Names) -> Result<Expr> {
        let hold = |operand| match operand {
            Expr::Literal(..) => Ok(Transformed::no(operand)),
            _ => Ok(Transformed::yes(self.holding(operand, names).into())),
        };
        Ok(call.map_children(hold).planned()?.data)
    }

    pub fn add_to(self, plan: LogicalPlan) -> Result<LogicalPlan> {
        if self.definitions.is_empty() {
            return Ok(plan);
        }
        let old = plan.schema().columns().into_iter().map(Expr::from);
        project(plan, old.chain(self.definitions.into_iter().map(|(value, column)| value.alias(column.name))))
    }

    pub fn into_definitions(self) -> Vec<(Expr, Column)> {
        self.definitions
    }
}

pub(crate) fn project(plan: LogicalPlan, exprs: impl IntoIterator<Item = Expr>) -> Result<LogicalPlan> {
    Projection::try_new(exprs.into_iter().collect(), Arc::new(plan)).map(LogicalPlan::Projection).planned()
}

/// Drops the columns that none of the expressions reads.
pub(crate) fn keep<'e>(plan: LogicalPlan, exprs: impl Iterator<Item = &'e Expr>) -> Result<LogicalPlan> {
    let mut read = HashSet::new();
    exprs.for_each(|expr| expr.add_column_refs(&mut read));
    let kept = plan.schema().columns().into_iter().filter(|column| read.contains(column));
    project(plan, kept.map(Expr::from))
}

pub(crate) fn filter(plan: LogicalPlan, conditions: Vec<Expr>) -> Result<LogicalPlan> {
    match balanced(conditions, Operator::And) {
        Some(condition) => Filter::try_new(condition, Arc::new(plan)).map(LogicalPlan::Filter).planned(),
        None => Ok(plan),
    }
}

pub(crate) fn sort(plan: LogicalPlan, keys: Vec<SortExpr>) -> LogicalPlan {
    if keys.is_empty() { plan } else { LogicalPlan::Sort(Sort { expr: keys, input: Arc::new(plan), fetch: None }) }
}

/// The optimizer finds the keys among the conditions.
pub(crate) fn join(left: LogicalPlan, right: LogicalPlan, kind: JoinType, on: Vec<Expr>) -> Result<LogicalPlan> {
    let (left, right, on) = (Arc::new(left), Arc::new(right), balanced(on, Operator::And));
    Join::try_new(left, right, Vec::new(), on, kind, JoinConstraint::On, NullEquality::NullEqualsNothing, false)
        .map(LogicalPlan::Join)
        .planned()
}

/// Yields the keys, then the result of each call in the column paired with it. The calls are all different.
pub(crate) fn aggregate(
    plan: LogicalPlan,
    keys: Vec<Expr>,
    calls: Vec<(AggregateFunction, Column)>,
    names: &mut Names,
) -> Result<LogicalPlan> {
    // DataFusion names a call by its text and optimizes only calls without an alias. Over columns, texts are unique.
    let mut operands = NewColumns::default();
    let (calls, results): (Vec<_>, Vec<_>) = calls.into_iter().unzip();
    let calls =
        calls.into_iter().map(|call| operands.hold_operands(Expr::AggregateFunction(call), names)).try_collect()?;
    let grouped = Aggregate::try_new(Arc::new(operands.add_to(plan)?), keys, calls).planned()?;

    let mut columns: Vec<_> = grouped.schema.columns().into_iter().map(Expr::from).collect();
    let computed = columns.split_off(columns.len() - results.len());
    columns.extend(computed.into_iter().zip(results).map(|(value, column)| value.alias(column.name)));
    project(LogicalPlan::Aggregate(grouped), columns)
}

pub(crate) fn distinct(plan: LogicalPlan, columns: impl IntoIterator<Item = Expr>) -> Result<LogicalPlan> {
    let keys = columns.into_iter().unique().collect();
    Aggregate::try_new(Arc::new(plan), keys, Vec::new()).map(LogicalPlan::Aggregate).planned()
}

/// Joins terms in a tree of logarithmic depth, so that no length of chain overflows a stack.
pub(crate) fn balanced(terms: Vec<Expr>, operator: Operator) -> Option<Expr> {
    terms.into_iter().tree_reduce(|left, right| binary_expr(left, operator, right))
}

/// Replaces the largest parts of `expr` for which `replacement` has something.
pub(crate) fn replace(expr: &mut Expr, mut replacement: impl FnMut(&Expr) -> Option<Expr>) -> Result<()> {
    let replaced = std::mem::take(expr).transform_down(|part| match replacement(&part) {
        Some(new) => Ok(Transformed::new(new, true, TreeNodeRecursion::Jump)),
        None => Ok(Transformed::no(part)),
    });
    *expr = replaced.planned()?.data;
    Ok(())
}

pub(crate) fn contains(expr: &Expr, is_wanted: impl Fn(&Expr) -> bool) -> bool {
    expr.exists(|part| Ok(is_wanted(part))).unwrap_or(false)
}

/// Whether the expression reads any column of the plan.
pub(crate) fn reads(expr: &Expr, plan: &LogicalPlan) -> bool {
    contains(expr, |part| matches!(part, Expr::Column(column) if plan.schema().has_column(column)))
}

/// Whether the plan has every column that the expression reads.
pub(crate) fn reads_only(expr: &Expr, plan: &LogicalPlan) -> bool {
    !contains(expr, |part| matches!(part, Expr::Column(column) if !plan.schema().has_column(column)))
}

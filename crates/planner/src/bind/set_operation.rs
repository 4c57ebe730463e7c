use std::sync::Arc;

use datafusion::common::Column as PlanColumn;
use datafusion::functions_aggregate::min_max::{max_udaf, min_udaf};
use datafusion::functions_window::row_number::row_number_udwf;
use datafusion::logical_expr::expr::WindowFunction;
use datafusion::logical_expr::{Expr, LogicalPlan, Union, lit};
use itertools::Itertools;
use skep_functions::union_type;
use skep_hiveql::ast::{QueryBody, SetOperation, SetOperator};
use skep_hiveql::{At, SqlResult};
use skep_model::Result;
use skep_types::HiveType;

use super::{Binder, Column, Relation, check_depth};
use crate::error::Planning;
use crate::typed::{Typed, meeting_type};
use crate::{aggregates, plans};

impl Binder<'_> {
    pub(super) fn set_operations(&mut self, first: &QueryBody, operations: &[SetOperation]) -> SqlResult<Relation> {
        let mut left = self.body(first, None)?;
        // A run of like unions is one node, however long it is.
        let runs =
            operations.chunk_by(|a, b| a.operator == SetOperator::Union && (a.operator, a.all) == (b.operator, b.all));
        for (depth, run) in runs.enumerate() {
            let SetOperation { operator, all, span, .. } = run[0];
            check_depth(depth + 1, "set operations of different kinds in a row", span)?;
            let mut sides = vec![left];
            for operation in run {
                let right = self.body(&operation.right, None)?;
                let (before, after) = (sides[0].columns.len(), right.columns.len());
                if before != after {
                    return Err(operation.span.invalid(format!(
                        "the query before this has {before} columns, and the one after has {after}"
                    )));
                }
                sides.push(right);
            }
            left = match operator {
                SetOperator::Union if all => self.union_all(sides),
                SetOperator::Union => self.union_all(sides).and_then(|union| {
                    let columns = values(&union).collect_vec();
                    union.with_plan(|plan| plans::distinct(plan, columns))
                }),
                _ => self.intersect_or_except(sides, operator, all),
            }
            .at(span)?;
        }
        Ok(left)
    }

    fn union_all(&mut self, sides: Vec<Relation>) -> Result<Relation> {
        let mut columns = Vec::new();
        let mut outputs = Vec::new();
        for (index, column) in sides[0].columns.iter().enumerate() {
            let types = sides.iter().map(|side| &side.columns[index].value.ty);
            let ty = meeting_type(types, union_type, &format!("the sides' columns {} ({})", index + 1, column.name))?;
            let output = self.names.column(&column.name);
            columns.push(Column::new(&column.name, Typed::new(output.clone().into(), ty.clone())));
            outputs.push((output.name, ty));
        }
        let convert = |side: Relation| {
            let values = side.columns.into_iter().zip(&outputs);
            let values = values.map(|(column, (name, ty))| Ok(column.value.cast(ty, self.context)?.expr.alias(name)));
            plans::project(side.plan, values.collect::<Result<Vec<_>>>()?).map(Arc::new)
        };
        let union = Union::try_new(sides.into_iter().map(convert).try_collect()?).planned()?;
        Ok(Relation::new(LogicalPlan::Union(union), columns))
    }

    /// Groups the rows of both sides together, and keeps the groups by the sides that they came from. With ALL, each
    /// side's copies of a row are numbered first, so that copy meets copy.
    fn intersect_or_except(&mut self, mut sides: Vec<Relation>, operator: SetOperator, all: bool) -> Result<Relation> {
        for (side, is_right) in sides.iter_mut().zip([0, 1]) {
            side.columns.push(Column::new("side", Typed::new(lit(is_right), HiveType::Int)));
        }
        let mut both = self.union_all(sides)?;
        let mut keys = values(&both).collect_vec();
        let side = keys.remove(keys.len() - 1);
        both.columns.pop();
        if all {
            let mut number = WindowFunction::new(row_number_udwf(), Vec::new());
            number.params.partition_by = keys.iter().chain([&side]).cloned().collect();
            keys.push(number.into());
            both.plan = self.compute_windows(both.plan, keys.iter_mut())?;
        }
        let [first, last]: [PlanColumn; 2] = ["first_side", "last_side"].map(|hint| self.names.column(hint));
        let calls = [(min_udaf(), &first), (max_udaf(), &last)]
            .map(|(function, column)| (aggregates::primitive(function, vec![side.clone()]), column.clone()));
        let is_kept = match operator {
            SetOperator::Intersect => Expr::from(first).not_eq(last.into()),
            _ => Expr::from(last).eq(lit(0)),
        };
        both.with_plan(|plan| {
            plans::filter(plans::aggregate(plan, keys, calls.into(), &mut self.names)?, vec![is_kept])
        })
    }
}

fn values(relation: &Relation) -> impl Iterator<Item = Expr> {
    relation.columns.iter().map(|column| column.value.expr.clone())
}

//! GROUP BY, with its grouping sets.

use std::collections::HashMap;

use arrow::datatypes::DataType;
use datafusion::common::Column as PlanColumn;
use datafusion::logical_expr::{Aggregate, Expr, GroupingSet, LogicalPlan, cast, lit};
use itertools::Itertools;
use skep_hiveql::ast::{self, GroupingSets};
use skep_hiveql::{Span, SqlResult};
use skep_model::{Error, Result};
use skep_types::HiveType;

use super::scope::Clause;
use super::{Binder, Scope, position};
use crate::aggregates;
use crate::plans::{self, NewColumns};
use crate::typed::Typed;

const MAX_SETS: usize = 4096;

/// DataFusion packs a bit for each key into 64, and `GROUPING__ID` is signed.
const MAX_KEYS_IN_SETS: usize = 63;

#[derive(Default)]
pub(super) struct Grouping {
    keys: Vec<Key>,
    /// Indexes of keys. Absent for a plain GROUP BY.
    sets: Option<Vec<Vec<usize>>>,
}

struct Key {
    value: Typed,
    column: PlanColumn,
}

impl Grouping {
    pub fn is_global(&self) -> bool {
        self.keys.is_empty()
    }

    pub fn has_sets(&self) -> bool {
        self.sets.is_some()
    }

    /// `GROUPING__ID`
    pub fn id(&self) -> Result<Typed> {
        self.absence_bits(&self.keys.iter().map(|key| key.value.clone()).collect_vec())
    }

    /// A bit for each of the keys, the first highest, that is set when the row's grouping set lacks it.
    pub fn absence_bits(&self, keys: &[Typed]) -> Result<Typed> {
        let sets = self.sets.as_ref();
        let sets = sets.ok_or_else(|| Error::Invalid("this needs ROLLUP, CUBE or GROUPING SETS".into()))?;
        // DataFusion's own bits are for the keys in the order that the sets first name them.
        let numbered: Vec<usize> = sets.iter().flatten().copied().unique().collect();
        let id = cast(PlanColumn::new_unqualified(Aggregate::INTERNAL_GROUPING_ID).into(), DataType::Int64);
        let expr = keys.iter().try_fold(lit(0_i64), |bits, wanted| {
            let index = self.keys.iter().position(|key| key.value.expr == wanted.expr);
            let index = index.ok_or_else(|| Error::Invalid("grouping() takes only keys of the GROUP BY".into()))?;
            let bit = numbered.iter().rev().position(|&key| key == index);
            let bit = bit.map_or(lit(1_i64), |bit| (id.clone() >> lit(bit as i64)) & lit(1_i64));
            Ok::<_, Error>(bits * lit(2_i64) + bit)
        })?;
        Ok(Typed::new(expr, HiveType::BigInt))
    }

    /// What stands for an expression after grouping, if it is a key.
    fn replacement(&self, expr: &Expr) -> Option<Expr> {
        let index = self.keys.iter().position(|key| key.value.expr == *expr)?;
        let key = &self.keys[index];
        match &self.sets {
            Some(sets) if !sets.iter().any(|set| set.contains(&index)) => {
                Some(Typed::null(key.value.ty.clone()).ok()?.expr)
            }
            _ => Some(key.column.clone().into()),
        }
    }

    /// A column of `input` that the expression reads outside any key or aggregate.
    pub fn ungrouped(&self, expr: &Expr, input: &LogicalPlan) -> Result<Option<PlanColumn>> {
        let is_grouped = |part: &Expr| matches!(part, Expr::AggregateFunction(_)) || self.replacement(part).is_some();
        let mut rest = expr.clone();
        plans::replace(&mut rest, |part| is_grouped(part).then(Expr::default))?;
        Ok(rest.column_refs().into_iter().filter(|column| input.schema().has_column(column)).min().cloned())
    }
}

impl Binder<'_> {
    pub(super) fn grouping(&mut self, select: &ast::Select, scope: &mut Scope) -> SqlResult<Grouping> {
        let Some(group_by) = &select.group_by else { return Ok(Grouping::default()) };
        let mut keys = Vec::new();
        let mut index_of = |expr| self.group_key(expr, select, &mut keys, scope);
        let listed: Vec<usize> = group_by.keys.iter().map(&mut index_of).try_collect()?;
        let sets: Option<Vec<Vec<usize>>> = match &group_by.sets {
            GroupingSets::Plain => None,
            GroupingSets::Rollup => {
                Some((0..=listed.len()).rev().map(|length| listed[..length].to_vec()).take(MAX_SETS + 1).collect())
            }
            GroupingSets::Cube => Some(listed.into_iter().powerset().take(MAX_SETS + 1).collect()),
            GroupingSets::Listed(sets) => {
                Some(sets.iter().map(|set| set.iter().map(&mut index_of).collect()).try_collect()?)
            }
        };
        let Some(sets) = sets else { return Ok(Grouping { keys, sets: None }) };
        if sets.len() > MAX_SETS || keys.len() > MAX_KEYS_IN_SETS {
            let limit = format!("a query may have at most {MAX_SETS} grouping sets, over {MAX_KEYS_IN_SETS} keys");
            return Err(select.span.error(Error::Limit(limit)));
        }
        if sets.iter().all(Vec::is_empty) {
            return Err(select.span.invalid("at least one grouping set must have a key"));
        }
        // As in Hive, a set that is named twice gives its rows once.
        let sets = sets.into_iter().map(|set| set.into_iter().sorted().dedup().collect_vec()).unique().collect();
        Ok(Grouping { keys, sets: Some(sets) })
    }

    /// Adds the key if it is new, and gives its index.
    fn group_key(
        &mut self,
        expr: &ast::Expr,
        select: &ast::Select,
        keys: &mut Vec<Key>,
        scope: &mut Scope,
    ) -> SqlResult<usize> {
        let value = scope.within(Clause::plain("GROUP BY"), |scope| match self.selected_at(expr, select, scope) {
            Some(selected) => Ok(selected),
            None => self.expr(expr, scope),
        })?;
        Ok(keys.iter().position(|key| key.value.expr == value.expr).unwrap_or_else(|| {
            let column = value.expr.try_as_col().cloned().unwrap_or_else(|| self.names.column("key"));
            keys.push(Key { value, column });
            keys.len() - 1
        }))
    }

    /// What `GROUP BY 1` names. Hive takes the number for a constant unless told otherwise, and then fails on the item
    /// that it names. So a position that names an item without aggregates can only be meant as one.
    fn selected_at(&mut self, expr: &ast::Expr, select: &ast::Select, scope: &mut Scope) -> Option<Typed> {
        match &select.items[position(expr, select.items.len()).ok()??] {
            ast::SelectItem::Expr { expr, .. } => self.expr(expr, scope).ok(),
            ast::SelectItem::Wildcard { .. } => None,
        }
    }

    /// Groups the rows, by `extra_keys` too, and makes the expressions read the groups.
    pub(super) fn aggregate(
        &mut self,
        input: LogicalPlan,
        grouping: &Grouping,
        extra_keys: Vec<Expr>,
        exprs: Vec<(&mut Expr, Span)>,
    ) -> SqlResult<LogicalPlan> {
        let (mut calls, mut results) = (Vec::new(), HashMap::new());
        for (expr, span) in exprs {
            if let Some(column) = grouping.ungrouped(expr, &input)? {
                let name = column.name.rsplit_once('#').map_or(&*column.name, |(name, _)| name);
                return Err(span.invalid(format!("column {name} must be in the GROUP BY or inside an aggregate")));
            }
            // A constant key stands only for a whole item, never for the same constant inside another.
            let is_constant = expr.as_literal().is_some();
            plans::replace(expr, |part| match part {
                Expr::AggregateFunction(call) => {
                    let column = results.entry(call.clone()).or_insert_with(|| {
                        let column = self.names.column(call.func.name());
                        calls.push((call.clone(), column.clone()));
                        column
                    });
                    // A subquery's outer row may be joined to no group at all.
                    let may_be_missing = grouping.is_global() && !extra_keys.is_empty() && call.func.name() == "count";
                    Some(if may_be_missing {
                        aggregates::or_zero(column.clone().into())
                    } else {
                        column.clone().into()
                    })
                }
                Expr::Literal(..) if !is_constant => None,
                _ => grouping.replacement(part),
            })?;
        }

        let mut new_columns = NewColumns::default();
        for key in grouping.keys.iter().filter(|key| key.value.expr.try_as_col().is_none()) {
            new_columns.define(&key.column, key.value.expr.clone());
        }
        let key = |index: &usize| Expr::from(grouping.keys[*index].column.clone());
        let keys: Vec<_> = match &grouping.sets {
            Some(sets) => {
                vec![Expr::GroupingSet(GroupingSet::GroupingSets(
                    sets.iter().map(|set| set.iter().map(key).collect()).collect(),
                ))]
            }
            None => (0..grouping.keys.len()).map(|index| key(&index)).chain(extra_keys).collect(),
        };
        if keys.is_empty() && calls.is_empty() {
            calls.push((aggregates::count_rows(), self.names.column("count")));
        }
        Ok(plans::aggregate(new_columns.add_to(input)?, keys, calls, &mut self.names)?)
    }
}

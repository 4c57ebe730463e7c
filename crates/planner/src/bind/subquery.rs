//! Subqueries in expressions. Each becomes a join, so none runs once for each row.

use arrow::array::AsArray;
use arrow::datatypes::Int64Type;
use datafusion::common::{JoinType, ScalarValue};
use datafusion::functions_aggregate::count::count_udaf;
use datafusion::functions_aggregate::first_last::first_value_udaf;
use datafusion::logical_expr::expr::AggregateFunction;
use datafusion::logical_expr::{BinaryExpr, Expr, LogicalPlan, Operator, binary_expr, lit};
use itertools::Itertools;
use skep_hiveql::ast::{self, Comparison, ExprKind};
use skep_hiveql::{At, SqlResult};
use skep_model::{Error, Result};
use skep_types::HiveType;

use super::scope::Attachment;
use super::{Binder, Relation, Scope, check_depth, compare};
use crate::aggregates::{count_rows, or_zero, primitive};
use crate::plans::{self, NewColumns};
use crate::typed::{Typed, case};

/// A subquery's rows, related to the outer query's by equalities alone, so that they can be grouped by outer row.
pub(super) struct Keyed {
    pub plan: LogicalPlan,
    pub links: Vec<Link>,
}

pub(super) struct Link {
    /// A column that no other plan has.
    pub inner: Expr,
    operator: Operator,
    outer: Expr,
}

impl Link {
    pub fn condition(&self) -> Expr {
        binary_expr(self.inner.clone(), self.operator, self.outer.clone())
    }
}

impl Binder<'_> {
    /// The terms of a WHERE or HAVING. Those that only ask for a subquery's match become semi or anti joins.
    pub(super) fn conjuncts(&mut self, condition: &ast::Expr, scope: &mut Scope) -> SqlResult<Vec<Expr>> {
        let (rows, kind) = match &condition.kind {
            ExprKind::And(terms) => return terms.iter().map(|term| self.conjuncts(term, scope)).flatten_ok().collect(),
            ExprKind::Exists(query) => (self.existence(query, scope)?, JoinType::LeftSemi),
            ExprKind::Not(negated) if let ExprKind::Exists(query) = &negated.kind => {
                (self.existence(query, scope)?, JoinType::LeftAnti)
            }
            ExprKind::InQuery(value, query) => {
                let (value, mut rows) = (self.expr(value, scope)?, self.subquery(query, scope)?);
                let is_equal = compare::compare(value, Comparison::Eq, only_column(&rows, query)?, self.context);
                rows.correlation.push(is_equal.at(condition.span)?.expr);
                (rows, JoinType::LeftSemi)
            }
            _ => return Ok(vec![self.condition(condition, scope)?]),
        };
        scope.attachments.push(Attachment { plan: rows.plan, kind, on: rows.correlation });
        Ok(Vec::new())
    }

    pub(super) fn exists(&mut self, query: &ast::Query, scope: &mut Scope) -> SqlResult<Typed> {
        let rows = self.existence(query, scope)?;
        let [count] = self.per_outer_row(rows.plan, rows.correlation, [count_rows()], scope)?;
        Ok(Typed::boolean(or_zero(count).gt(lit(0_i64))))
    }

    /// NULL when there is no match but might be one, because the value or one of the rows is NULL.
    pub(super) fn in_subquery(&mut self, value: &ast::Expr, query: &ast::Query, scope: &mut Scope) -> SqlResult<Typed> {
        let (value, rows) = (self.expr(value, scope)?, self.subquery(query, scope)?);
        let candidate = only_column(&rows, query)?;
        let counts = [count_rows(), primitive(count_udaf(), vec![candidate.expr.clone()])];
        let [all, known] = self.per_outer_row(rows.plan.clone(), rows.correlation.clone(), counts, scope)?;

        let is_unknown = or_zero(all.clone()).gt(lit(0_i64)).and(value.expr.clone().is_null().or(known.lt(all)));
        let mut on = rows.correlation;
        on.push(compare::compare(value, Comparison::Eq, candidate, self.context)?.expr);
        let [matches] = self.per_outer_row(rows.plan, on, [count_rows()], scope)?;
        let branches = [(or_zero(matches).gt(lit(0_i64)), lit(true)), (is_unknown, lit(ScalarValue::Boolean(None)))];
        Ok(Typed::boolean(case(branches, Some(lit(false)))))
    }

    pub(super) fn scalar_subquery(&mut self, query: &ast::Query, scope: &mut Scope) -> SqlResult<Typed> {
        let rows = self.subquery(query, scope)?;
        let Typed { expr, ty } = only_column(&rows, query)?;
        let calls = [primitive(first_value_udaf(), vec![expr]), count_rows()];
        let [value, count] = self.per_outer_row(rows.plan, rows.correlation, calls, scope)?;
        let arguments = vec![Typed::new(value, ty.clone()), Typed::new(count, HiveType::BigInt)];
        Ok(Typed::internal("only_row", arguments, ty, |columns| {
            match arrow::compute::max(columns[1].as_primitive::<Int64Type>()) {
                Some(rows @ 2..) => {
                    Err(Error::Invalid(format!("a subquery that stands for one value gave {rows} rows")))
                }
                _ => Ok(columns[0].clone()),
            }
        }))
    }

    fn subquery(&mut self, query: &ast::Query, scope: &Scope) -> SqlResult<Relation> {
        if !scope.clause.subqueries {
            return Err(query.span.unsupported(format!("a subquery in {}", scope.clause.name)));
        }
        check_depth(scope.attachments.len(), "subqueries in one SELECT", query.span)?;
        self.query(query, scope.input)
    }

    /// The rows of EXISTS, of which one is enough.
    fn existence(&mut self, query: &ast::Query, scope: &Scope) -> SqlResult<Relation> {
        let limit = query.limit.filter(|limit| limit.offset > 0 || limit.count == 0);
        let rows = self.subquery(&ast::Query { limit, ..query.clone() }, scope)?;
        Ok(if rows.correlation.is_empty() { rows.limit(ast::Limit { offset: 0, count: 1 })? } else { rows })
    }

    /// Aggregates the rows that meet the conditions, for each outer row. The results are NULL where there are none.
    fn per_outer_row<const N: usize>(
        &mut self,
        rows: LogicalPlan,
        conditions: Vec<Expr>,
        calls: [AggregateFunction; N],
        scope: &mut Scope,
    ) -> Result<[Expr; N]> {
        let Keyed { plan, links } = self.keyed(rows, conditions, scope.input)?;
        let calls = calls.map(|call| {
            let column = self.names.column(call.func.name());
            (call, column)
        });
        let results = calls.each_ref().map(|(_, column)| column.clone().into());
        let keys = links.iter().map(|link| link.inner.clone()).collect();
        let plan = plans::aggregate(plan, keys, calls.into(), &mut self.names)?;
        let kind = if links.is_empty() { JoinType::Inner } else { JoinType::Left };
        scope.attachments.push(Attachment { plan, kind, on: links.iter().map(Link::condition).collect() });
        Ok(results)
    }

    /// Conditions that are not equalities are met by a join with the distinct outer values that they read.
    pub(super) fn keyed(
        &mut self,
        mut plan: LogicalPlan,
        conditions: Vec<Expr>,
        outer: Option<&Relation>,
    ) -> Result<Keyed> {
        let (mut links, mut others) = (Vec::new(), Vec::new());
        let mut new_columns = NewColumns::default();
        let is_inner = |expr: &Expr| plans::reads_only(expr, &plan) && !plans::contains(expr, is_computed_outside);
        for condition in conditions {
            let (inner, operator, outer) = match condition {
                Expr::BinaryExpr(BinaryExpr { left, op: op @ (Operator::Eq | Operator::IsNotDistinctFrom), right })
                    if is_inner(&left) && !plans::reads(&right, &plan)
                        || is_inner(&right) && !plans::reads(&left, &plan) =>
                {
                    if is_inner(&left) && !plans::reads(&right, &plan) { (left, op, right) } else { (right, op, left) }
                }
                other => {
                    others.push(other);
                    continue;
                }
            };
            let column = self.names.column("link");
            new_columns.define(&column, *inner);
            links.push(Link { inner: column.into(), operator, outer: *outer });
        }
        plan = new_columns.add_to(plan)?;

        if let Some(outer) = outer.filter(|_| !others.is_empty()) {
            let read = others.iter().flat_map(Expr::column_refs).filter(|column| !plan.schema().has_column(column));
            let values = self.outer_values(read.sorted().dedup().cloned().map(Expr::from).collect(), outer)?;
            for condition in &mut others {
                plans::replace(condition, |part| {
                    Some(values.links.iter().find(|link| link.outer == *part)?.inner.clone())
                })?;
            }
            plan = plans::join(plan, values.plan, JoinType::Inner, others)?;
            links.extend(values.links);
        }
        Ok(Keyed { plan, links })
    }

    /// An aggregate with no GROUP BY gives a row even for an outer row that nothing matches.
    pub(super) fn row_for_every_key(&mut self, groups: Keyed, outer: &Relation) -> Result<Keyed> {
        let keys = self.outer_values(groups.links.iter().map(|link| link.outer.clone()).collect(), outer)?;
        let on = groups
            .links
            .into_iter()
            .zip(&keys.links)
            .map(|(link, key)| Link { outer: key.inner.clone(), ..link }.condition());
        Ok(Keyed { plan: plans::join(keys.plan, groups.plan, JoinType::Left, on.collect())?, links: keys.links })
    }

    /// The distinct values that these expressions take in the outer query, which is read again for them.
    fn outer_values(&mut self, exprs: Vec<Expr>, outer: &Relation) -> Result<Keyed> {
        let columns = exprs.iter().map(|_| self.names.column("outer")).collect_vec();
        let plan = plans::project(
            outer.plan.clone(),
            exprs.iter().zip(&columns).map(|(expr, column)| expr.clone().alias(&column.name)),
        )?;
        let link = |(column, outer)| Link { inner: Expr::Column(column), operator: Operator::IsNotDistinctFrom, outer };
        let links = columns.into_iter().zip(exprs).map(link).collect_vec();
        Ok(Keyed { plan: plans::distinct(plan, links.iter().map(|link| link.inner.clone()))?, links })
    }
}

/// `count(*)` reads no column, yet belongs to the outer query.
fn is_computed_outside(expr: &Expr) -> bool {
    matches!(expr, Expr::AggregateFunction(_) | Expr::WindowFunction(_))
}

fn only_column(rows: &Relation, query: &ast::Query) -> SqlResult<Typed> {
    match &rows.columns[..] {
        [only] => Ok(only.value.clone()),
        columns => Err(query.span.invalid(format!("this subquery must select one column, not {}", columns.len()))),
    }
}

//! A query's outer clauses: WITH, the order and the limit.

use std::rc::Rc;

use datafusion::logical_expr::{LogicalPlanBuilder, SortExpr};
use itertools::chain;
use skep_hiveql::ast::{self, QueryBody};
use skep_hiveql::{At, Span, SqlResult, with_stack};
use skep_model::Result;

use super::{Binder, Relation, Scope, position};
use crate::error::Planning;
use crate::plans::{self, NewColumns};

impl Binder<'_> {
    /// `outer` is the input of the query around, if this is a subquery in an expression.
    pub(super) fn query(&mut self, query: &ast::Query, outer: Option<&Relation>) -> SqlResult<Relation> {
        let visible = self.ctes.len();
        self.ctes.extend(query.with.iter().cloned().map(Rc::new));
        let relation = with_stack(|| match &query.body {
            QueryBody::Select(select) => self.select(select, Some(query), outer),
            body => self.body(body, outer).and_then(|relation| self.sort_output(relation, query)),
        });
        self.ctes.truncate(visible);
        let relation = relation.at(query.span)?;
        match query.limit {
            None => Ok(relation),
            Some(_) if !relation.correlation.is_empty() => {
                Err(query.span.unsupported("LIMIT in a correlated subquery"))
            }
            Some(limit) => Ok(relation.limit(limit)?),
        }
    }

    pub(super) fn body(&mut self, body: &QueryBody, outer: Option<&Relation>) -> SqlResult<Relation> {
        match body {
            QueryBody::Select(select) => self.select(select, None, outer),
            QueryBody::Values(rows) => self.values(rows),
            QueryBody::Nested(query) => self.query(query, outer),
            QueryBody::SetOperations(first, operations) => self.set_operations(first, operations),
        }
    }

    /// The scope's aliases are the query's output.
    ///
    /// A total order is what SORT BY gives with one reducer, and then DISTRIBUTE BY has nothing to do.
    pub(super) fn sort_keys(&mut self, query: &ast::Query, scope: &mut Scope) -> SqlResult<Vec<(SortExpr, Span)>> {
        self.exprs(&query.distribute_by, scope)?;
        let has_positions = !self.setting_is("hive.orderby.position.alias", "false");
        let mut keys = Vec::new();
        for item in chain(&query.order_by, &query.sort_by) {
            let place = if has_positions { position(&item.expr, scope.aliases.len())? } else { None };
            let key = match place {
                Some(place) => scope.aliases[place].value.clone(),
                None => self.expr(&item.expr, scope)?,
            };
            if key.constant().is_none() {
                keys.push((key.expr.sort(!item.descending, item.nulls_first), item.expr.span));
            }
        }
        Ok(keys)
    }

    /// Sorts by keys that see only the output.
    pub(super) fn sort_output(&mut self, relation: Relation, query: &ast::Query) -> SqlResult<Relation> {
        let mut scope =
            Scope { aliases: relation.columns.clone(), ..Scope::over_columns(&relation.columns, "this ORDER BY") };
        let keys = self.sort_keys(query, &mut scope)?;
        Ok(self.sort(relation, keys.into_iter().map(|(key, _)| key))?)
    }

    /// Also drops the columns that nothing above can read.
    pub(super) fn sort(&mut self, mut relation: Relation, keys: impl Iterator<Item = SortExpr>) -> Result<Relation> {
        let mut new_columns = NewColumns::default();
        let keys: Vec<_> =
            keys.map(|key| SortExpr { expr: new_columns.holding(key.expr, &mut self.names).into(), ..key }).collect();
        let is_sorted = !keys.is_empty();
        if is_sorted {
            relation.order = keys;
        }
        let values = relation.columns.iter().map(|column| &column.value.expr);
        let needed = chain!(values, relation.order.iter().map(|key| &key.expr), &relation.correlation);
        relation.plan = plans::keep(new_columns.add_to(relation.plan)?, needed)?;
        if is_sorted && relation.correlation.is_empty() {
            relation.plan = plans::sort(relation.plan, relation.order.clone());
        }
        Ok(relation)
    }
}

impl Relation {
    pub(super) fn limit(self, limit: ast::Limit) -> Result<Self> {
        // DataFusion holds both as i64, and adds them.
        let [offset, count] = [limit.offset, limit.count].map(|rows| rows.min(i64::MAX as usize / 2));
        self.with_plan(|plan| {
            LogicalPlanBuilder::from(plan).limit(offset, Some(count)).and_then(LogicalPlanBuilder::build).planned()
        })
    }
}

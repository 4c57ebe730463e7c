//! One SELECT, in the order that it runs: FROM, WHERE, GROUP BY, HAVING, windows, the select list, DISTINCT, ORDER BY.

use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder, SortExpr};
use itertools::{Itertools, chain};
use skep_hiveql::{At, Span, SqlResult, ast};

use super::grouping::Grouping;
use super::items::{Item, table_function};
use super::scope::{Attachment, Clause, Column, attach};
use super::subquery::Keyed;
use super::{Binder, Relation, Scope};
use crate::error::Planning;
use crate::plans::{self, NewColumns};
use crate::transform::Script;
use crate::typed::Typed;

const SELECT_LIST: Clause = Clause {
    name: "the select list",
    aggregates: true,
    windows: true,
    subqueries: true,
    outer_columns: false,
    aliases: false,
};
const HAVING: Clause = Clause { name: "HAVING", windows: false, ..SELECT_LIST };
const WHERE: Clause = Clause { name: "WHERE", aggregates: false, outer_columns: true, ..HAVING };
const ORDER_BY: Clause = Clause { name: "ORDER BY", aliases: true, ..SELECT_LIST };

/// The clauses after GROUP BY. They are bound over the input, and rewritten as each step computes a part of them.
struct Clauses {
    items: Vec<Item>,
    /// The columns that will hold the items.
    outputs: Vec<Column>,
    having: Vec<(Expr, Span)>,
    order: Vec<(SortExpr, Span)>,
    attachments: Vec<Attachment>,
}

impl Clauses {
    /// `span` stands for the parts that have none of their own.
    fn exprs(&mut self, span: Span) -> Vec<(&mut Expr, Span)> {
        chain!(
            self.items.iter_mut().map(|item| (&mut item.column.value.expr, item.span)),
            self.having.iter_mut().map(|(condition, span)| (condition, *span)),
            self.order.iter_mut().map(|(key, span)| (&mut key.expr, *span)),
            self.attachments.iter_mut().flat_map(|attachment| &mut attachment.on).map(|condition| (condition, span)),
        )
        .collect()
    }
}

impl Binder<'_> {
    /// `query` supplies the order, if the SELECT is its whole body.
    pub(super) fn select(
        &mut self,
        select: &ast::Select,
        query: Option<&ast::Query>,
        outer: Option<&Relation>,
    ) -> SqlResult<Relation> {
        let mut input = match &select.from {
            Some(from) => self.joined_relations(from)?,
            None => Relation::new(LogicalPlanBuilder::empty(true).build().planned()?, Vec::new()),
        };
        if let Some(condition) = &select.filter {
            input = self.filter(input, condition, outer)?;
        }
        let makes_rows = select.transform.is_some() || table_function(select).is_some();
        let grouping = self.grouping(select, &mut Scope::over(&input, outer, SELECT_LIST))?;
        let scope =
            Scope { grouping: Some(&grouping), windows: &select.windows, ..Scope::over(&input, outer, SELECT_LIST) };
        let mut clauses = self.clauses(select, query.filter(|_| !makes_rows), scope)?;

        let mut has = |is_wanted: fn(&Expr) -> bool| {
            clauses.exprs(select.span).iter().any(|(expr, _)| plans::contains(expr, is_wanted))
        };
        let has_windows = has(|part| matches!(part, Expr::WindowFunction(_)));
        let is_grouped = has(|part| matches!(part, Expr::AggregateFunction(_))) || select.group_by.is_some();
        if !input.correlation.is_empty() && (has_windows || makes_rows || grouping.has_sets()) {
            return Err(select
                .span
                .unsupported("a correlated subquery with windows, grouping sets or a table function"));
        }
        if is_grouped {
            input = self.group(input, &grouping, clauses.exprs(select.span), outer)?;
        }

        let Relation { plan, order, correlation, .. } = input;
        let plan = attach(plan, std::mem::take(&mut clauses.attachments))?;
        let plan = plans::filter(plan, clauses.having.drain(..).map(|(condition, _)| condition).collect())?;
        let plan = self.compute_windows(plan, clauses.exprs(select.span).into_iter().map(|(expr, _)| expr))?;
        let plan = compute_items(plan, &mut clauses)?;
        let mut relation = Relation { plan, columns: clauses.outputs, order, correlation };

        if let Some((call, aliases)) = table_function(select) {
            let rows = relation.columns.remove(0).value;
            relation = self.explode(relation, rows, false, aliases).at(call.name.span)?;
        } else if let Some(transform) = &select.transform {
            relation = self.transform(relation, transform).at(transform.span)?;
        }
        if select.distinct {
            relation = self.distinct(relation, &clauses.order, outer)?;
        }
        relation.order.clear();
        match query {
            Some(query) if makes_rows => self.sort_output(relation, query),
            _ => Ok(self.sort(relation, clauses.order.into_iter().map(|(key, _)| key))?),
        }
    }

    fn filter(&mut self, input: Relation, condition: &ast::Expr, outer: Option<&Relation>) -> SqlResult<Relation> {
        let mut scope = Scope::over(&input, outer, WHERE);
        let conditions = self.conjuncts(condition, &mut scope)?;
        let attachments = scope.attachments;
        let mut nested = attachments.iter().flat_map(|attachment| &attachment.on);
        if outer.is_some_and(|outer| nested.any(|condition| plans::reads(condition, &outer.plan))) {
            return Err(condition.span.unsupported("a subquery that reads a query two levels above it"));
        }
        let (correlation, own) = conditions
            .into_iter()
            .partition(|condition| outer.is_some_and(|outer| plans::reads(condition, &outer.plan)));
        Ok(Relation { correlation, ..input }.with_plan(|plan| plans::filter(attach(plan, attachments)?, own))?)
    }

    fn clauses(&mut self, select: &ast::Select, query: Option<&ast::Query>, mut scope: Scope) -> SqlResult<Clauses> {
        let items = self.items(select, &mut scope)?;
        let mut having = Vec::new();
        if let Some(condition) = &select.having {
            scope.aliases = items.iter().map(|item| item.column.clone()).collect();
            having.extend(self.having(condition, select, &mut scope)?.into_iter().map(|term| (term, condition.span)));
        }
        let mut output = |Item { column, .. }: &Item| match column.value.expr {
            Expr::Column(_) => column.clone(),
            _ => Column {
                value: Typed::new(self.names.column(&column.name).into(), column.value.ty.clone()),
                ..column.clone()
            },
        };
        scope.aliases = items.iter().map(&mut output).collect();
        let order = match query {
            Some(query) => scope.within(ORDER_BY, |scope| self.sort_keys(query, scope))?,
            None => Vec::new(),
        };
        Ok(Clauses { items, outputs: scope.aliases, having, order, attachments: scope.attachments })
    }

    /// Names mean the input's columns if that reading is valid, and else the select list's.
    fn having(&mut self, condition: &ast::Expr, select: &ast::Select, scope: &mut Scope) -> SqlResult<Vec<Expr>> {
        let attached = scope.attachments.len();
        if let Ok(terms) = scope.within(HAVING, |scope| self.conjuncts(condition, scope))
            && let (Some(grouping), Some(input)) = (scope.grouping, scope.input)
        {
            let mut all =
                terms.iter().chain(scope.attachments[attached..].iter().flat_map(|attachment| &attachment.on));
            if all.all(|term| matches!(grouping.ungrouped(term, &input.plan), Ok(None))) {
                return Ok(terms);
            }
        }
        scope.attachments.truncate(attached);
        let terms = scope.within(Clause { aliases: true, ..HAVING }, |scope| self.conjuncts(condition, scope))?;
        if terms.iter().any(|term| plans::contains(term, |part| matches!(part, Expr::WindowFunction(_)))) {
            return Err(select.span.invalid("a window function cannot be in HAVING"));
        }
        Ok(terms)
    }

    /// A correlated subquery is grouped apart for each outer row.
    fn group(
        &mut self,
        input: Relation,
        grouping: &Grouping,
        exprs: Vec<(&mut Expr, Span)>,
        outer: Option<&Relation>,
    ) -> SqlResult<Relation> {
        let Keyed { plan, mut links } = self.keyed(input.plan, input.correlation, outer)?;
        let mut plan = self.aggregate(plan, grouping, links.iter().map(|link| link.inner.clone()).collect(), exprs)?;
        if let Some(outer) = outer.filter(|_| grouping.is_global() && !links.is_empty()) {
            Keyed { plan, links } = self.row_for_every_key(Keyed { plan, links }, outer)?;
        }
        Ok(Relation {
            correlation: links.iter().map(|link| link.condition()).collect(),
            ..Relation::new(plan, Vec::new())
        })
    }

    fn distinct(
        &mut self,
        relation: Relation,
        order: &[(SortExpr, Span)],
        outer: Option<&Relation>,
    ) -> SqlResult<Relation> {
        let Keyed { plan, links } = self.keyed(relation.plan, relation.correlation, outer)?;
        let values = relation.columns.iter().map(|column| &column.value.expr);
        let plan = plans::distinct(plan, values.chain(links.iter().map(|link| &link.inner)).cloned())?;
        if let Some((_, span)) = order.iter().find(|(key, _)| !plans::reads_only(&key.expr, &plan)) {
            return Err(span.invalid("with DISTINCT, ORDER BY can use only what is selected"));
        }
        Ok(Relation {
            correlation: links.iter().map(|link| link.condition()).collect(),
            ..Relation::new(plan, relation.columns)
        })
    }

    fn transform(&mut self, input: Relation, transform: &ast::Transform) -> SqlResult<Relation> {
        let rows = plans::sort(input.plan, input.order);
        let script = Script::new(transform, self.finish(rows, input.columns)?, self.catalog.script_files()?)?;
        Ok(self.scan("script", script.into_table())?)
    }
}

/// Adds the outputs to the plan, and lets the sort keys use them.
fn compute_items(plan: LogicalPlan, clauses: &mut Clauses) -> SqlResult<LogicalPlan> {
    let pairs =
        clauses.items.iter().zip(&clauses.outputs).map(|(item, output)| (&item.column.value.expr, &output.value.expr));
    let computed = pairs.filter(|(value, output)| value != output).collect_vec();
    let mut new_columns = NewColumns::default();
    for (value, output) in &computed {
        output.try_as_col().into_iter().for_each(|output| new_columns.define(output, (*value).clone()));
    }
    for (key, _) in &mut clauses.order {
        let output_of =
            |part: &Expr| computed.iter().find(|(value, _)| *value == part).map(|(_, output)| (*output).clone());
        plans::replace(&mut key.expr, |part| output_of(part).filter(|_| part.as_literal().is_none()))?;
    }
    Ok(new_columns.add_to(plan)?)
}

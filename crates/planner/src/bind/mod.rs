//! The walk over a query's syntax tree that resolves names, settles types and builds the plan.

mod call;
mod compare;
mod conditional;
mod expr;
mod from;
mod grouping;
mod insert;
mod items;
mod join;
mod query;
mod scope;
mod select;
mod set_operation;
mod subquery;
mod window;

use std::rc::Rc;

pub(crate) use call::SPECIAL_FORMS;
use datafusion::logical_expr::LogicalPlan;
use skep_functions::Context;
use skep_hiveql::{Span, SqlResult, ast};
use skep_model::Error;
use skep_types::Field;
pub(crate) use window::WINDOW_FUNCTIONS;

use self::scope::{Column, Relation, Scope};
use crate::plans::{self, Names};
use crate::typed::Typed;
use crate::{Catalog, Planned};

/// Bounds whatever deepens a plan: nested views and macros, and chains of joins or set operations.
const MAX_DEPTH: usize = 256;

/// Bounds the growth of a query whose views or macros each use the one before several times.
const MAX_EXPANSIONS: usize = 20_000;

pub(crate) struct Binder<'a> {
    catalog: &'a dyn Catalog,
    context: &'a Context,
    /// Where unqualified tables are. Within a view, that is the view's own.
    database: String,
    /// The WITH queries in reach, innermost last.
    ctes: Vec<Rc<ast::Cte>>,
    names: Names,
    depth: usize,
    expansions: usize,
}

impl<'a> Binder<'a> {
    pub fn new(catalog: &'a dyn Catalog, context: &'a Context) -> Self {
        let database = context.database.clone();
        Self { catalog, context, database, ctes: Vec::new(), names: Names::default(), depth: 0, expansions: 0 }
    }

    pub fn plan_query(&mut self, query: &ast::Query) -> SqlResult<Planned> {
        let relation = self.query(query, None)?;
        self.finish(relation.plan, relation.columns)
    }

    pub fn lone_expr(&mut self, expr: &ast::Expr, columns: &[Field]) -> SqlResult<Typed> {
        let columns: Vec<_> = columns.iter().map(|field| Column::of_field(None, field)).collect();
        self.expr(expr, &mut Scope::over_columns(&columns, "this expression"))
    }

    fn finish(&mut self, plan: LogicalPlan, columns: Vec<Column>) -> SqlResult<Planned> {
        let is_bare = self.setting_is("hive.resultset.use.unique.column.names", "false");
        let headers = columns.iter().map(|it| if is_bare { it.name.clone() } else { it.qualified_name() }).collect();
        let fields = columns.iter().map(|column| Field::new(&column.name, column.value.ty.clone())).collect();
        let values = columns.into_iter().map(|column| column.value.expr.alias(self.names.column(&column.name).name));
        Ok(Planned { plan: plans::project(plan, values)?, columns: fields, headers })
    }

    /// Binds the definition of a view, WITH query or macro in the place of its name.
    fn expand<T>(&mut self, span: Span, bind: impl FnOnce(&mut Self) -> SqlResult<T>) -> SqlResult<T> {
        self.expansions += 1;
        if self.expansions > MAX_EXPANSIONS {
            let limit = format!("the query uses views, WITH queries and macros more than {MAX_EXPANSIONS} times");
            return Err(span.error(Error::Limit(limit)));
        }
        check_depth(self.depth + 1, "levels of views, WITH queries and macros: does one use itself?", span)?;
        self.depth += 1;
        let bound = bind(self);
        self.depth -= 1;
        bound
    }

    fn setting_is(&self, name: &str, value: &str) -> bool {
        self.catalog.setting(name).is_some_and(|setting| setting.eq_ignore_ascii_case(value))
    }
}

fn check_depth(depth: usize, what: &str, span: Span) -> SqlResult<()> {
    if depth > MAX_DEPTH {
        return Err(span.error(Error::Limit(format!("the query has more than {MAX_DEPTH} {what}"))));
    }
    Ok(())
}

/// Moves an error from the stored text of a view or macro to the place that names it.
fn inside<T>(result: SqlResult<T>, what: &str, span: Span) -> SqlResult<T> {
    result.map_err(|error| match error.cause {
        cause @ (Error::Invalid(_) | Error::NotFound(_) | Error::Unsupported(_)) => {
            span.invalid(format!("in {what}: {cause}"))
        }
        cause => span.error(cause),
    })
}

/// The place in the select list that an item of GROUP BY or ORDER BY names, counted from 0.
fn position(expr: &ast::Expr, items: usize) -> SqlResult<Option<usize>> {
    match expr.kind {
        ast::ExprKind::Literal(ast::Literal::Int(number)) if (1..=items).contains(&(number as usize)) => {
            Ok(Some(number as usize - 1))
        }
        ast::ExprKind::Literal(ast::Literal::Int(number)) => {
            Err(expr.span.invalid(format!("position {number} is not in the select list, which ends at {items}")))
        }
        _ => Ok(None),
    }
}

impl Relation {
    fn rename(&mut self, names: &[ast::Ident]) -> SqlResult<()> {
        if let Some(first) = names.first().filter(|_| names.len() != self.columns.len()) {
            let counts = format!("{} names are given for {} columns", names.len(), self.columns.len());
            return Err(first.span.invalid(counts));
        }
        self.columns.iter_mut().zip(names).for_each(|(column, name)| column.name.clone_from(&name.name));
        Ok(())
    }
}

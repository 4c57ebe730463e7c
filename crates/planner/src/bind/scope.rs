//! What names mean at one place in a query.

use std::rc::Rc;

use datafusion::common::{Column as PlanColumn, JoinType, TableReference};
use datafusion::logical_expr::{Expr, LogicalPlan, SortExpr};
use itertools::Itertools;
use skep_hiveql::{Span, SqlError, SqlResult, ast};
use skep_model::Result;
use skep_types::Field;

use super::grouping::Grouping;
use crate::plans;
use crate::typed::Typed;

/// Rows, and the names by which a query sees their columns.
pub(super) struct Relation {
    pub plan: LogicalPlan,
    pub columns: Vec<Column>,
    /// The order that a subquery asked for, which `collect_list` and TRANSFORM follow.
    pub order: Vec<SortExpr>,
    /// Conditions of a subquery that read the outer query's row, and so are left for the join with it.
    pub correlation: Vec<Expr>,
}

impl Relation {
    pub fn new(plan: LogicalPlan, columns: Vec<Column>) -> Self {
        Self { plan, columns, order: Vec::new(), correlation: Vec::new() }
    }

    pub fn with_plan(self, change: impl FnOnce(LogicalPlan) -> Result<LogicalPlan>) -> Result<Self> {
        Ok(Self { plan: change(self.plan)?, ..self })
    }

    pub fn label(&mut self, database: Option<&str>, name: &str) {
        let label = Rc::new(TableLabel { database: database.map(str::to_owned), name: name.to_owned() });
        self.columns.iter_mut().for_each(|column| column.table = Some(label.clone()));
    }
}

pub(super) struct TableLabel {
    /// Absent for an alias.
    pub database: Option<String>,
    pub name: String,
}

#[derive(Clone)]
pub(super) struct Column {
    pub table: Option<Rc<TableLabel>>,
    pub name: String,
    pub value: Typed,
    pub reach: Reach,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reach {
    Everywhere,
    /// A virtual column, which no `*` includes.
    ByName,
    /// One side's column of a join with USING.
    ByTable,
}

/// The table that a name is qualified by, with its database if that is given.
pub(super) type Qualifier<'q> = (Option<&'q str>, &'q str);

impl Column {
    pub fn new(name: impl Into<String>, value: Typed) -> Self {
        Self { table: None, name: name.into(), value, reach: Reach::Everywhere }
    }

    pub fn of_field(table: Option<&TableReference>, field: &Field) -> Self {
        Self::new(&field.name, Typed::new(PlanColumn::new(table.cloned(), &field.name).into(), field.ty.clone()))
    }

    pub fn qualified_name(&self) -> String {
        self.table.as_ref().map_or_else(|| self.name.clone(), |table| format!("{}.{}", table.name, self.name))
    }

    pub fn belongs_to(&self, qualifier: Option<Qualifier>) -> bool {
        match (qualifier, &self.table) {
            (None, _) => self.reach != Reach::ByTable,
            (Some((database, name)), Some(table)) => {
                table.name == name && (database.is_none() || database == table.database.as_deref())
            }
            (Some(_), None) => false,
        }
    }
}

/// The one column of that name, if there is any.
pub(super) fn find<'c>(
    columns: &'c [Column],
    qualifier: Option<Qualifier>,
    name: &str,
    span: Span,
) -> SqlResult<Option<&'c Column>> {
    let mut found = columns.iter().filter(|column| column.name == name && column.belongs_to(qualifier));
    let Some(first) = found.next() else { return Ok(None) };
    match found.find(|other| other.value.expr != first.value.expr) {
        None => Ok(Some(first)),
        Some(other) => Err(span.invalid(match (first.qualified_name(), other.qualified_name()) {
            (first, other) if first == other => format!("column {name} is ambiguous: two columns have that name"),
            (first, other) => format!("column {name} is ambiguous: it may be {first} or {other}"),
        })),
    }
}

/// The rows of a subquery, to be joined to the query that uses it.
pub(super) struct Attachment {
    pub plan: LogicalPlan,
    pub kind: JoinType,
    pub on: Vec<Expr>,
}

pub(super) fn attach(plan: LogicalPlan, attachments: Vec<Attachment>) -> Result<LogicalPlan> {
    attachments.into_iter().try_fold(plan, |plan, next| plans::join(plan, next.plan, next.kind, next.on))
}

/// What an expression may hold, by the clause that it is in.
#[derive(Clone, Copy, Default)]
pub(super) struct Clause {
    /// Completes "… in".
    pub name: &'static str,
    pub aggregates: bool,
    pub windows: bool,
    pub subqueries: bool,
    pub outer_columns: bool,
    /// Whether the select list's names come before the input's.
    pub aliases: bool,
}

impl Clause {
    pub fn plain(name: &'static str) -> Self {
        Self { name, ..Self::default() }
    }
}

#[derive(Default)]
pub(super) struct Scope<'s> {
    pub columns: &'s [Column],
    /// Where `columns` are from, in a clause of a SELECT.
    pub input: Option<&'s Relation>,
    /// The input of the query around this subquery.
    pub outer: Option<&'s Relation>,
    pub aliases: Vec<Column>,
    pub grouping: Option<&'s Grouping>,
    pub windows: &'s [(ast::Ident, ast::Window)],
    pub clause: Clause,
    pub attachments: Vec<Attachment>,
    /// The argument of each `sum` so far, and whether it was DISTINCT.
    pub sums: Vec<(Expr, bool)>,
}

impl<'s> Scope<'s> {
    pub fn over_columns(columns: &'s [Column], clause: &'static str) -> Self {
        Self { columns, clause: Clause::plain(clause), ..Self::default() }
    }

    pub fn over(input: &'s Relation, outer: Option<&'s Relation>, clause: Clause) -> Self {
        Self { columns: &input.columns, input: Some(input), outer, clause, ..Self::default() }
    }

    pub fn within<T>(&mut self, clause: Clause, bind: impl FnOnce(&mut Self) -> T) -> T {
        let around = std::mem::replace(&mut self.clause, clause);
        let bound = bind(self);
        self.clause = around;
        bound
    }

    pub fn find(&self, qualifier: Option<Qualifier>, name: &str, span: Span) -> SqlResult<Option<Typed>> {
        let aliases = if self.clause.aliases { &self.aliases[..] } else { &[] };
        for columns in [aliases, self.columns] {
            if let Some(column) = find(columns, qualifier, name, span)? {
                return Ok(Some(column.value.clone()));
            }
        }
        match find(self.outer_columns(), qualifier, name, span)? {
            Some(_) if !self.clause.outer_columns => {
                Err(span.unsupported(format!("a column of the outer query in {}", self.clause.name)))
            }
            found => Ok(found.map(|column| column.value.clone())),
        }
    }

    pub fn has_table(&self, name: &str) -> bool {
        self.columns.iter().chain(self.outer_columns()).any(|column| column.belongs_to(Some((None, name))))
    }

    fn outer_columns(&self) -> &[Column] {
        self.outer.map_or(&[], |outer| &outer.columns)
    }

    pub fn unknown_column(&self, qualifier: Option<Qualifier>, name: &str, span: Span) -> SqlError {
        const SHOWN: usize = 20;
        let name = qualifier.map_or_else(|| name.to_owned(), |(_, table)| format!("{table}.{name}"));
        let offered =
            self.columns.iter().filter(|column| column.belongs_to(qualifier) && column.reach != Reach::ByName);
        let mut offered = offered.map(|column| &column.name).unique();
        span.invalid(match (offered.by_ref().take(SHOWN).join(", "), offered.next()) {
            (list, _) if list.is_empty() => format!("column {name} does not exist"),
            (list, None) => format!("column {name} does not exist; there are {list}"),
            (list, Some(_)) => format!("column {name} does not exist; there are {list}, …"),
        })
    }
}

//! The select list.

use fancy_regex::Regex;
use skep_hiveql::ast::{self, ExprKind, SelectItem};
use skep_hiveql::{At, Span, SqlResult};

use super::scope::{Column, Qualifier, Reach};
use super::{Binder, Scope};
use crate::typed::Typed;

/// A column of the select list. Only those from a `*`, or written as `table.column`, have a table.
pub(super) struct Item {
    pub column: Column,
    pub span: Span,
}

/// The table function that is the whole select list, with the names for its columns.
pub(super) fn table_function(select: &ast::Select) -> Option<(&ast::Call, &[ast::Ident])> {
    match &select.items[..] {
        [SelectItem::Expr { expr: ast::Expr { kind: ExprKind::Call(call), .. }, aliases }]
            if skep_functions::is_table_function(&call.name.name) && select.transform.is_none() =>
        {
            Some((call, aliases))
        }
        _ => None,
    }
}

impl Binder<'_> {
    /// A table function gives one item, the array of the rows that it makes.
    pub(super) fn items(&mut self, select: &ast::Select, scope: &mut Scope) -> SqlResult<Vec<Item>> {
        if let Some((call, _)) = table_function(select) {
            return Ok(vec![Item { column: Column::new("rows", self.table_call(call, scope)?), span: call.name.span }]);
        }
        let mut items = Vec::new();
        for (index, item) in select.items.iter().enumerate() {
            match item {
                SelectItem::Wildcard { table, span } => {
                    let qualifier = table.as_ref().map(|table| (table.database.as_deref(), table.name.as_str()));
                    items.extend(matching(scope, qualifier, |_| true, *span)?);
                }
                SelectItem::Expr { expr, .. } if let Some((table, pattern)) = self.column_pattern(expr) => {
                    let pattern = Regex::new(&format!("^(?:{pattern})$"));
                    let pattern =
                        pattern.map_err(|error| expr.span.invalid(format!("bad pattern of columns: {error}")))?;
                    let is_wanted = |name: &str| pattern.is_match(name).unwrap_or(false);
                    items.extend(matching(scope, table.map(|table| (None, table)), is_wanted, expr.span)?);
                }
                SelectItem::Expr { expr, aliases } => {
                    let value = self.expr(expr, scope)?;
                    let name = match (&aliases[..], &expr.kind) {
                        ([_, second, ..], _) => {
                            return Err(second.span.invalid("only a table function takes several names"));
                        }
                        ([name], _) | ([], ExprKind::Field(_, name)) => name.name.clone(),
                        ([], ExprKind::Column(name)) => name.clone(),
                        ([], _) => format!("_c{index}"),
                    };
                    let table = match &expr.kind {
                        ExprKind::Field(base, _)
                            if aliases.is_empty()
                                && let ExprKind::Column(table) = &base.kind =>
                        {
                            let named =
                                super::scope::find(scope.columns, Some((None, table.as_str())), &name, expr.span)?;
                            named.and_then(|column| column.table.clone())
                        }
                        _ => None,
                    };
                    items.push(Item { column: Column { table, ..Column::new(name, value) }, span: expr.span });
                }
            }
        }
        Ok(items)
    }

    pub(super) fn table_call(&mut self, call: &ast::Call, scope: &mut Scope) -> SqlResult<Typed> {
        let (name, span) = (&call.name.to_string(), call.name.span);
        if let Some(class) = self.catalog.java_class(name) {
            return Err(span.unsupported(format!("the Java function {name} ({class})")));
        }
        if !skep_functions::is_table_function(name) || call.distinct || call.star || call.over.is_some() {
            return Err(span.invalid(format!("this call of {name} is not one of a table function, such as explode")));
        }
        Typed::call(name, self.exprs(&call.args, scope)?, self.context).at(span)
    }

    /// Under `hive.support.quoted.identifiers=none`, a name in backticks is a regular expression over the columns.
    fn column_pattern<'e>(&self, expr: &'e ast::Expr) -> Option<(Option<&'e str>, &'e str)> {
        let (table, name) = match &expr.kind {
            ExprKind::Column(name) => (None, name),
            ExprKind::Field(base, field) if let ExprKind::Column(table) = &base.kind => {
                (Some(table.as_str()), &field.name)
            }
            _ => return None,
        };
        let is_pattern = name.contains(|c: char| !c.is_alphanumeric() && c != '_');
        (is_pattern && self.setting_is("hive.support.quoted.identifiers", "none")).then_some((table, name))
    }
}

fn matching(
    scope: &Scope,
    table: Option<Qualifier>,
    is_wanted: impl Fn(&str) -> bool,
    span: Span,
) -> SqlResult<Vec<Item>> {
    let columns = scope.columns.iter().filter(|column| column.reach != Reach::ByName && column.belongs_to(table));
    let item = |column: &Column| Item { column: Column { reach: Reach::Everywhere, ..column.clone() }, span };
    let items: Vec<_> = columns.filter(|column| is_wanted(&column.name)).map(item).collect();
    match table {
        _ if !items.is_empty() => Ok(items),
        Some((_, table)) if !scope.has_table(table) => Err(span.invalid(format!("no table here is named {table}"))),
        _ => Err(span.invalid("this selects no column")),
    }
}

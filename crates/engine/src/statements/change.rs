//! UPDATE and DELETE. Each is bound as a query of its table, so it has every shortcut that a query has.

use datafusion::logical_expr::LogicalPlan;
use skep_hiveql::ast::{
    ChangeRows, Expr, ExprKind, FromClause, Query, QueryBody, Relation, RelationKind, Select, SelectItem,
};
use skep_hiveql::{At, SqlResult};
use skep_mapping::Mapping;
use skep_planner::InsertInto;
use skep_types::{Field, HiveType};

use crate::catalog::Storage;
use crate::context::StatementContext;
use crate::hbase::RowChange;
use crate::query;

/// The plan is for [`RowChange::run`].
pub(super) fn bind(context: &StatementContext, statement: ChangeRows) -> SqlResult<(RowChange, LogicalPlan)> {
    let (table, span) = (context.table(&statement.table)?, statement.table.span);
    let Storage::Hbase(hbase) = table.storage.clone() else {
        let instead = if table.is_view() { "name the table under it" } else { "use INSERT OVERWRITE" };
        let name = &table.name;
        return Err(span.invalid(format!("UPDATE and DELETE need an HBase table, and {name} is not one: {instead}")));
    };
    let mut rows = RowChange::delete(context, table, hbase).at(span)?;
    for (column, _) in &statement.assignments {
        rows.assign(context, &column.name).at(column.span)?;
    }

    let assigned = rows.change.columns.iter().take(statement.assignments.len());
    let assigned = assigned.map(|&column| rows.table.columns[column].field.clone());
    let columns: Vec<_> = std::iter::once(Field::new(Mapping::WITNESS, HiveType::Binary)).chain(assigned).collect();
    let (table, filled) = (rows.table.name.to_string(), Vec::from_iter(0..columns.len()));
    let into = InsertInto { table: &table, columns: &columns, filled: &filled, bad_values: &context.bad_values };
    let plan = query::bind_change(context, &as_query(statement), &into, &rows)?.plan;
    Ok((rows, plan))
}

fn as_query(ChangeRows { table, alias, assignments, filter }: ChangeRows) -> Query {
    let span = table.span;
    let witness = Expr { kind: ExprKind::Column(Mapping::WITNESS.into()), span };
    let values = std::iter::once(witness).chain(assignments.into_iter().map(|(_, value)| value));
    let kind = RelationKind::Table { name: table, as_of: None, sample: None };
    let select = Select {
        items: values.map(|expr| SelectItem::Expr { expr, aliases: Vec::new() }).collect(),
        from: Some(FromClause { first: Relation { kind, alias, columns: Vec::new(), span }, steps: Vec::new() }),
        filter,
        span,
        ..Select::default()
    };
    Query {
        with: Vec::new(),
        body: QueryBody::Select(Box::new(select)),
        order_by: Vec::new(),
        distribute_by: Vec::new(),
        sort_by: Vec::new(),
        limit: None,
        span,
    }
}

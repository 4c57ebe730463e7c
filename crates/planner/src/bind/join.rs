//! Joins and lateral views.

use datafusion::common::{JoinType, NullHandling, UnnestOptions};
use datafusion::logical_expr::Expr;
use datafusion::logical_expr::builder::unnest_with_options;
use skep_hiveql::ast::{self, Comparison, FromStep, JoinKind};
use skep_hiveql::{At, SqlResult};
use skep_model::Error;
use skep_types::HiveType;

use super::scope::{Reach, find};
use super::{Binder, Column, Relation, Scope, check_depth, compare};
use crate::error::Planning;
use crate::plans::{self, NewColumns};
use crate::typed::Typed;

impl Binder<'_> {
    pub(super) fn joined_relations(&mut self, from: &ast::FromClause) -> SqlResult<Relation> {
        check_depth(from.steps.len(), "joins and lateral views in one FROM clause", from.first.span)?;
        from.steps.iter().try_fold(self.relation(&from.first)?, |left, step| match step {
            FromStep::Join(join) => self.join(left, join).at(join.span),
            FromStep::LateralView(view) => self.lateral_view(left, view).at(view.call.name.span),
        })
    }

    fn join(&mut self, left: Relation, join: &ast::Join) -> SqlResult<Relation> {
        let right = self.joined_relations(&join.right)?;
        let (left_width, mut columns) = (left.columns.len(), left.columns);
        columns.extend(right.columns);
        let mut on = Vec::new();
        if let Some(condition) = &join.on {
            on.push(self.condition(condition, &mut Scope::over_columns(&columns, "ON"))?);
        }
        let mut shared = Vec::new();
        for name in &join.using {
            let (left, right) = columns.split_at_mut(left_width);
            let (is_equal, value) = self.using(name, left, right, join.kind).at(name.span)?;
            on.push(is_equal);
            shared.push(Column::new(&name.name, value));
        }
        let kind = match join.kind {
            JoinKind::Inner => JoinType::Inner,
            JoinKind::Left => JoinType::Left,
            JoinKind::Right => JoinType::Right,
            JoinKind::Full => JoinType::Full,
            JoinKind::LeftSemi => JoinType::LeftSemi,
            JoinKind::LeftAnti => JoinType::LeftAnti,
        };
        if matches!(kind, JoinType::LeftSemi | JoinType::LeftAnti) {
            columns.truncate(left_width);
        }
        // A shared column is computed now, so that a later outer join can make it NULL.
        let mut new_columns = NewColumns::default();
        for column in &mut shared {
            column.value.expr = new_columns.holding(std::mem::take(&mut column.value.expr), &mut self.names).into();
        }
        shared.extend(columns);
        Ok(Relation::new(new_columns.add_to(plans::join(left.plan, right.plan, kind, on)?)?, shared))
    }

    /// The condition for one name of USING, and the value that the bare name has afterwards.
    fn using(
        &self,
        name: &ast::Ident,
        left: &mut [Column],
        right: &mut [Column],
        kind: JoinKind,
    ) -> SqlResult<(Expr, Typed)> {
        let take = |side: &mut [Column], which: &str| -> SqlResult<Typed> {
            let missing = || Error::Invalid(format!("the {which} side of the join has no column {}", name.name));
            let value = find(side, None, &name.name, name.span)?.ok_or_else(missing)?.value.clone();
            side.iter_mut().filter(|column| column.name == name.name).for_each(|column| column.reach = Reach::ByTable);
            Ok(value)
        };
        let (left, right) = (take(left, "left")?, take(right, "right")?);
        let is_equal = compare::compare(left.clone(), Comparison::Eq, right.clone(), self.context)?.expr;
        Ok(match kind {
            JoinKind::Right => (is_equal, right),
            JoinKind::Full => (is_equal, self.coalesce(vec![left, right])?),
            _ => (is_equal, left),
        })
    }

    fn lateral_view(&mut self, mut input: Relation, view: &ast::LateralView) -> SqlResult<Relation> {
        let mut columns = std::mem::take(&mut input.columns);
        let rows = self.table_call(&view.call, &mut Scope::over_columns(&columns, "a LATERAL VIEW"))?;
        let mut made = self.explode(input, rows, view.outer, &view.columns)?;
        made.label(None, &view.alias.name);
        columns.append(&mut made.columns);
        Ok(Relation { columns, ..made })
    }

    /// Repeats each row for the structs of an array. The result's columns are the structs' fields.
    pub(super) fn explode(
        &mut self,
        input: Relation,
        rows: Typed,
        outer: bool,
        names: &[ast::Ident],
    ) -> SqlResult<Relation> {
        let (row_type, fields) = match &rows.ty {
            HiveType::Array(row) if let HiveType::Struct(fields) = &**row => ((**row).clone(), fields),
            other => return Err(Error::internal(format!("a table function gave {other}")).into()),
        };
        let row = self.names.column("row");
        let mut array = NewColumns::default();
        array.define(&row, rows.expr);
        let options = UnnestOptions::new().with_null_handling(if outer {
            NullHandling::PreserveAndExpandEmpty
        } else {
            NullHandling::Drop
        });
        let plan = unnest_with_options(array.add_to(input.plan)?, vec![row.clone()], options).planned()?;

        let (mut new_columns, mut columns) = (NewColumns::default(), Vec::new());
        for field in fields {
            let column = self.names.column(&field.name);
            new_columns.define(
                &column,
                Typed::new(row.clone().into(), row_type.clone()).field(&field.name, self.context)?.expr,
            );
            columns.push(Column::new(&field.name, Typed::new(column.into(), field.ty.clone())));
        }
        let mut relation = Relation { plan: new_columns.add_to(plan)?, columns, ..input };
        relation.rename(names)?;
        Ok(relation)
    }
}

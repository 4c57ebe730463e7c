//! VALUES, and the conversion of a query's rows to a table's columns.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, RecordBatch};
use arrow::compute::interleave;
use datafusion::common::{DFSchema, ScalarValue};
use datafusion::datasource::{MemTable, provider_as_source};
use datafusion::logical_expr::LogicalPlan;
use itertools::Itertools;
use skep_functions::common_type;
use skep_hiveql::ast::{self, QueryBody};
use skep_hiveql::{At, Span, SqlResult};
use skep_model::Result;
use skep_types::{Field, HiveType, arrow_schema};

use super::{Binder, Column, Relation, Scope};
use crate::error::Planning;
use crate::typed::{Typed, compile, evaluate, meeting_type};
use crate::{InsertInto, Operation, Planned, Table, plans};

/// The cells of one column of VALUES, each with its own type.
type Cells = Vec<(ScalarValue, HiveType)>;

impl Binder<'_> {
    pub fn plan_insert(&mut self, query: &ast::Query, target: &InsertInto) -> SqlResult<Planned> {
        let fields = || target.filled.iter().map(|&index| &target.columns[index]);
        let (plan, values): (LogicalPlan, Vec<Typed>) = match &query.body {
            // Each cell goes straight to its column's type, and never through one common to all the rows.
            QueryBody::Values(rows) if query.order_by.is_empty() && query.limit.is_none() => {
                check_width(rows[0].len(), target, rows[0][0].span)?;
                let columns = self.cells(rows)?.into_iter().zip(fields()).zip(&rows[0]);
                let arrays = columns.map(|((cells, field), first)| {
                    convert(cells, |value| self.store(value, field, target)).at(first.span)
                });
                let arrays = arrays.try_collect()?;
                let relation = self.in_memory(fields().map(|field| field.ty.clone()).collect(), arrays)?;
                (relation.plan, relation.columns.into_iter().map(|column| column.value).collect())
            }
            _ => {
                let relation = self.query(query, None)?;
                check_width(relation.columns.len(), target, query.span)?;
                let values = relation
                    .columns
                    .into_iter()
                    .zip(fields())
                    .map(|(column, field)| self.store(column.value, field, target));
                (relation.plan, values.collect::<Result<_>>().at(query.span)?)
            }
        };
        let mut values: HashMap<_, _> = target.filled.iter().copied().zip(values).collect();
        let output = |(index, field): (usize, &Field)| {
            Ok(values.remove(&index).map_or_else(|| Typed::null(field.ty.clone()), Ok)?.expr.alias(&field.name))
        };
        let outputs = target.columns.iter().enumerate().map(output).collect::<Result<Vec<_>>>()?;
        let headers = target.columns.iter().map(|field| field.name.clone()).collect();
        Ok(Planned { plan: plans::project(plan, outputs)?, columns: target.columns.to_vec(), headers })
    }

    fn store(&self, value: Typed, field: &Field, target: &InsertInto) -> Result<Typed> {
        if value.ty == field.ty || value.ty == HiveType::Void {
            return value.cast(&field.ty, self.context);
        }
        let place = format!("column {} of {}", field.name, target.table);
        let bound = skep_functions::strict_cast(&value.ty, &field.ty, &place, target.bad_values)?;
        Ok(Typed::bound(Operation::Store(place), bound, vec![value]))
    }

    pub(super) fn values(&mut self, rows: &[Vec<ast::Expr>]) -> SqlResult<Relation> {
        let (mut types, mut arrays) = (Vec::new(), Vec::new());
        for (cells, first) in self.cells(rows)?.into_iter().zip(&rows[0]) {
            let ty =
                meeting_type(cells.iter().map(|(_, ty)| ty), common_type, "the values in this column").at(first.span)?;
            arrays.push(convert(cells, |value| value.cast(&ty, self.context))?);
            types.push(ty);
        }
        Ok(self.in_memory(types, arrays)?)
    }

    fn cells(&mut self, rows: &[Vec<ast::Expr>]) -> SqlResult<Vec<Cells>> {
        let mut columns = vec![Cells::with_capacity(rows.len()); rows[0].len()];
        let mut scope = Scope::over_columns(&[], "VALUES");
        for row in rows {
            if row.len() != columns.len() {
                return Err(row[0].span.invalid(format!(
                    "this row has {} values, and the first has {}",
                    row.len(),
                    columns.len()
                )));
            }
            for (cell, column) in row.iter().zip(&mut columns) {
                let value = self.expr(cell, &mut scope)?;
                column.push((evaluate(&value.expr).at(cell.span)?, value.ty));
            }
        }
        Ok(columns)
    }

    fn in_memory(&mut self, types: Vec<HiveType>, arrays: Vec<ArrayRef>) -> Result<Relation> {
        let columns =
            types.into_iter().zip(1..).map(|(ty, number)| Field::new(format!("col{number}"), ty)).collect_vec();
        let batch = RecordBatch::try_new(arrow_schema(&columns), arrays).planned()?;
        let source = provider_as_source(Arc::new(MemTable::try_new(batch.schema(), vec![vec![batch]]).planned()?));
        self.scan("values", Table { source, columns, virtual_columns: Vec::new(), bucket_columns: Vec::new() })
    }
}

fn check_width(given: usize, target: &InsertInto, span: Span) -> SqlResult<()> {
    if given == target.filled.len() {
        return Ok(());
    }
    let names = target.filled.iter().map(|&index| &target.columns[index].name).join(", ");
    let (table, wanted) = (target.table, target.filled.len());
    Err(span.invalid(format!("the insert into {table} needs {wanted} columns ({names}), but gets {given}")))
}

/// Makes one array of the cells, with one conversion for all those of a type.
fn convert(cells: Cells, conversion: impl Fn(Typed) -> Result<Typed>) -> Result<ArrayRef> {
    let mut groups: Vec<(HiveType, Vec<ScalarValue>)> = Vec::new();
    let mut places = Vec::with_capacity(cells.len());
    for (value, ty) in cells {
        let group = groups.iter().position(|(other, _)| *other == ty).unwrap_or_else(|| {
            groups.push((ty, Vec::new()));
            groups.len() - 1
        });
        places.push((group, groups[group].1.len()));
        groups[group].1.push(value);
    }
    let convert_group = |(ty, values): (HiveType, Vec<ScalarValue>)| {
        let field = Field::new("value", ty);
        let expr = conversion(Column::of_field(None, &field).value)?.expr;
        let batch = RecordBatch::try_new(arrow_schema(&[field]), vec![ScalarValue::iter_to_array(values).planned()?])
            .planned()?;
        let converted = compile(&expr, &DFSchema::try_from(batch.schema()).planned()?)?.evaluate(&batch);
        converted.and_then(|values| values.into_array(batch.num_rows())).planned()
    };
    let arrays = groups.into_iter().map(convert_group).collect::<Result<Vec<_>>>()?;
    interleave(&arrays.iter().map(AsRef::as_ref).collect::<Vec<&dyn Array>>(), &places).planned()
}

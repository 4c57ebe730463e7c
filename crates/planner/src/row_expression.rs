use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use datafusion::common::DFSchema;
use datafusion::physical_expr::PhysicalExpr;
use skep_functions::Context;
use skep_hiveql::{At, SqlResult, ast};
use skep_model::Result;
use skep_types::{Field, HiveType, arrow_schema};

use crate::bind::Binder;
use crate::catalog::NoTables;
use crate::error::Planning;
use crate::from_datafusion;
use crate::typed::{compile, one_row};

/// An expression over named columns, outside any query.
#[derive(Clone, Debug)]
pub struct RowExpression {
    pub ty: HiveType,
    /// The indexes of the columns that it reads, ascending.
    pub inputs: Vec<usize>,
    /// Whether the same row may give another value next time.
    pub volatile: bool,
    compiled: Arc<dyn PhysicalExpr>,
}

impl RowExpression {
    /// With `cast_to`, the value is converted as by CAST.
    pub fn bind(expr: &ast::Expr, columns: &[Field], cast_to: Option<&HiveType>, context: &Context) -> SqlResult<Self> {
        let mut value = Binder::new(&NoTables, context).lone_expr(expr, columns)?;
        if let Some(ty) = cast_to {
            value = value.cast(ty, context).at(expr.span)?;
        }
        let read = value.expr.column_refs();
        let inputs = (0..columns.len()).filter(|&at| read.iter().any(|it| it.name == columns[at].name)).collect();
        let compiled = compile(&value.expr, &DFSchema::try_from(arrow_schema(columns)).planned()?)?;
        Ok(Self { inputs, volatile: value.expr.is_volatile(), ty: value.ty, compiled })
    }

    /// The value of an expression that reads no column, such as a partition's, as an array of one element.
    pub fn constant(expr: &ast::Expr, cast_to: &HiveType, context: &Context) -> SqlResult<ArrayRef> {
        Self::bind(expr, &[], Some(cast_to), context)?.evaluate(&one_row()).at(expr.span)
    }

    /// The batch has the columns that were bound, in that order.
    pub fn evaluate(&self, batch: &RecordBatch) -> Result<ArrayRef> {
        self.compiled.evaluate(batch).and_then(|value| value.into_array(batch.num_rows())).map_err(from_datafusion)
    }
}

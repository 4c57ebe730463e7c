//! The `{=…}` parts of a key template, bound as SQL.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, StringArray};
use arrow::datatypes::SchemaRef;
use arrow::record_batch::{RecordBatch, RecordBatchOptions};
use skep_hiveql::SqlResult;
use skep_mapping::{KeyExpression, KeyExpressions, Mapping};
use skep_model::{Error, Result};
use skep_planner::RowExpression;
use skep_types::{HiveType, arrow_schema};

use crate::context::StatementContext;

/// These read the session, so they would give a row another key in another statement.
const UNSTABLE_FUNCTIONS: [&str; 5] =
    ["current_date", "current_timestamp", "current_user", "current_database", "unix_timestamp()"];

struct Bound {
    inputs: Vec<usize>,
    schema: SchemaRef,
    expression: RowExpression,
}

impl KeyExpression for Bound {
    fn inputs(&self) -> &[usize] {
        &self.inputs
    }

    fn evaluate(&self, inputs: &[ArrayRef], rows: usize) -> Result<StringArray> {
        let options = RecordBatchOptions::new().with_row_count(Some(rows));
        let batch = RecordBatch::try_new_with_options(self.schema.clone(), inputs.to_vec(), &options)
            .map_err(Error::internal)?;
        Ok(self.expression.evaluate(&batch)?.as_string().clone())
    }
}

pub(super) fn bind(context: &StatementContext, mapping: &Mapping) -> Result<KeyExpressions> {
    let bind_one = |text: &str| -> SqlResult<Arc<dyn KeyExpression>> {
        let (syntax, functions) = (skep_hiveql::parse_expr(text)?, context.function_context());
        let over_all = RowExpression::bind(&syntax, mapping.columns(), Some(&HiveType::String), &functions)?;
        let compact = text.to_lowercase().replace(char::is_whitespace, "");
        if over_all.volatile || UNSTABLE_FUNCTIONS.iter().any(|name| compact.contains(name)) {
            Err(Error::Invalid("it must give the same value each time".into()))?;
        }
        let fields: Vec<_> = over_all.inputs.iter().map(|&column| mapping.columns()[column].clone()).collect();
        let expression = RowExpression::bind(&syntax, &fields, Some(&HiveType::String), &functions)?;
        Ok(Arc::new(Bound { inputs: over_all.inputs, schema: arrow_schema(&fields), expression }))
    };
    let named = |text| bind_one(text).map_err(|cause| Error::Invalid(format!("{{={text}}} in skep.key: {cause}")));
    mapping.key_expressions().into_iter().map(named).collect()
}

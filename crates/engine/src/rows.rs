//! What a statement gives back.

use std::sync::Arc;

use arrow::array::{ArrayRef, StringArray};
use arrow::record_batch::RecordBatch;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use skep_model::{Error, Result};
use skep_types::{Field, HiveType, arrow_schema};

use crate::exec::{Runnable, concat_on_tasks};

/// The rows of a query, a SHOW or a DESCRIBE. A query runs as they are consumed.
pub struct Rows {
    pub fields: Vec<Field>,
    /// What Hive's command prints above the columns.
    pub headers: Vec<String>,
    body: Body,
}

enum Body {
    Ready(RecordBatch),
    Query(Runnable),
}

impl Rows {
    pub(crate) fn query(fields: Vec<Field>, headers: Vec<String>, plan: Runnable) -> Self {
        Self { fields, headers, body: Body::Query(plan) }
    }

    pub(crate) fn text<const N: usize>(names: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> Result<Self> {
        let fields = names.map(|name| Field::new(name, HiveType::String)).to_vec();
        let rows: Vec<_> = rows.into_iter().collect();
        let column =
            |index: usize| Arc::new(StringArray::from_iter_values(rows.iter().map(|row| &row[index]))) as ArrayRef;
        let batch =
            RecordBatch::try_new(arrow_schema(&fields), (0..N).map(column).collect()).map_err(Error::internal)?;
        Ok(Self { fields, headers: names.map(String::from).to_vec(), body: Body::Ready(batch) })
    }

    pub(crate) fn lines(name: &str, lines: impl IntoIterator<Item = impl Into<String>>) -> Result<Self> {
        Self::text([name], lines.into_iter().map(|line| [line.into()]))
    }

    /// Each batch as `convert` makes it, in row order. Converting uses every core that the query does, and `size`
    /// tells how much memory a result holds while it waits for its turn.
    pub fn map<T: Send + 'static>(
        self,
        convert: impl Fn(RecordBatch) -> Result<T> + Send + Sync + 'static,
        size: fn(&T) -> usize,
    ) -> BoxStream<'static, Result<T>> {
        match self.body {
            Body::Ready(batch) => stream::iter([convert(batch)]).boxed(),
            Body::Query(plan) => {
                let convert = Arc::new(convert);
                let partitions = plan.partitions().map(move |batches| {
                    let convert = convert.clone();
                    batches.and_then(move |batch| std::future::ready(convert(batch))).boxed()
                });
                concat_on_tasks(partitions, plan.lookahead, size)
            }
        }
    }
}

//! EXPLAIN and EXPLAIN ANALYZE.

use std::sync::Arc;

use futures::TryStreamExt;
use skep_hiveql::SqlResult;
use skep_hiveql::ast::{ExplainMode, Statement};
use skep_model::Error;

use super::{change, insert};
use crate::context::StatementContext;
use crate::exec;
use crate::query::{self, Purpose};
use crate::rows::Rows;

pub(super) async fn explain(
    context: &Arc<StatementContext>,
    mode: ExplainMode,
    statement: Statement,
) -> SqlResult<Rows> {
    context.sources.plan_only(mode != ExplainMode::Analyze);
    let plans = match statement {
        Statement::Query(query) => vec![(None, query::bind(context, &query)?.plan, Purpose::Print)],
        _ if mode == ExplainMode::Analyze => Err(Error::Unsupported("EXPLAIN ANALYZE of anything but a query".into()))?,
        Statement::Insert(inserts) => insert::explain(context, &inserts)?,
        Statement::Change(statement) => {
            let (rows, plan) = change::bind(context, *statement)?;
            vec![(Some(rows.heading()), plan, Purpose::WriteHBase)]
        }
        Statement::InferTable(_) => {
            return Ok(Rows::lines("explain", ["Read a few rows from each part of the table"])?);
        }
        Statement::CreateTable(create) if create.query.is_some() => {
            let plans = create.query.iter().map(|query| query::bind(context, query));
            let heading = format!("Create table {}", context.full_name(&create.name));
            plans
                .map(|planned| Ok((Some(heading.clone()), planned?.plan, Purpose::WriteFiles)))
                .collect::<SqlResult<_>>()?
        }
        _ => return Ok(Rows::lines("explain", ["The statement reads no rows"])?),
    };
    let mut lines = Vec::new();
    for (heading, logical, purpose) in plans {
        lines.extend(heading);
        if mode == ExplainMode::Extended {
            let text = format!("Logical plan:\n{}\nPhysical plan:", logical.display_indent());
            lines.extend(text.lines().map(String::from));
        }
        let runnable = query::prepare(context, &logical, purpose).await?.started(context);
        if mode == ExplainMode::Analyze {
            runnable.for_each_partition(|_, batches| batches.try_for_each(async |_| Ok(()))).await?;
        }
        lines.extend(exec::explain(context, &runnable.plan, mode == ExplainMode::Analyze).await?);
    }
    Ok(Rows::lines("explain", lines.iter().map(|line| skep_hiveql::hide_known_secrets(line)))?)
}

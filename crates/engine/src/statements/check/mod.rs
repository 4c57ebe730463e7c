//! The dry run of a statement. It changes only the scratch copy of the catalog, and asks no HBase.

mod reads;
mod writes;

use std::sync::Arc;

use skep_hiveql::ast::{Describe, Show, Statement};
use skep_hiveql::{At, SqlResult};
use skep_model::TableName;

use super::{change, create, dfs, insert, partitions};
use crate::catalog::Storage;
use crate::context::StatementContext;
use crate::query;

/// What a user should know about a statement that would run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Finding {
    /// Every row of an HBase table is read.
    FullScan(String),
    /// skep's answer may part from Hive's, on purpose.
    Difference(String),
}

pub(crate) async fn check(context: &Arc<StatementContext>, statement: Statement) -> SqlResult<Vec<Finding>> {
    let mut findings = Vec::from_iter(writes::differences(context, &statement)?.into_iter().map(Finding::Difference));
    let plans = match statement {
        Statement::Query(query) => vec![query::bind(context, &query)?.plan],
        Statement::Insert(inserts) => {
            insert::explain(context, &inserts)?.into_iter().map(|(_, plan, _)| plan).collect()
        }
        Statement::Change(statement) => vec![change::bind(context, *statement)?.1],
        Statement::CreateTable(create) => Vec::from_iter(create::in_catalog_only(context, *create).await?),
        Statement::Explain { statement, .. } => {
            if matches!(*statement, Statement::Query(_) | Statement::Insert(_) | Statement::Change(_)) {
                Box::pin(check(context, *statement)).await?;
            }
            Vec::new()
        }
        other => {
            rehearse(context, other).await?;
            Vec::new()
        }
    };
    for plan in &plans {
        for finding in reads::findings(context, plan)? {
            if !findings.contains(&finding) {
                findings.push(finding);
            }
        }
    }
    Ok(findings)
}

/// Statements are listed, so that a new kind is never run by mistake.
async fn rehearse(context: &Arc<StatementContext>, statement: Statement) -> SqlResult<()> {
    match statement {
        Statement::Dfs(words) => Ok(dfs::Command::parse(context, &words).map(drop)?),
        Statement::Load(load) => {
            let table = context.table(&load.table)?;
            if !matches!(table.storage, Storage::Files(_)) {
                return Err(load.table.span.invalid(format!("{} is not a table of files", table.name)));
            }
            partitions::named(&table, &load.partition).map(drop).at(load.table.span)
        }
        Statement::Truncate { table, partition } => super::drop::truncatable(context, &table, &partition).map(drop),
        // Their answers depend on rows or partitions that the script has not really written.
        Statement::Msck { table, .. } | Statement::Show(Show::Regions(table)) => context.table(&table).map(drop),
        Statement::Describe(Describe::Table { name, .. }) => context.table(&name).map(drop),
        Statement::Show(Show::TableExtended { .. }) => Ok(()),
        Statement::InferTable(name) => name.value.trim().parse::<TableName>().map(drop).at(name.span),
        // These leave the storage alone in a dry run.
        Statement::CreateDatabase(_)
        | Statement::AlterDatabase { .. }
        | Statement::DropDatabase { .. }
        | Statement::CreateView(_)
        | Statement::AlterTable(_)
        | Statement::DropTable { .. }
        | Statement::DropView { .. }
        | Statement::Analyze { .. }
        | Statement::Show(_)
        | Statement::ShowSettings(_)
        | Statement::Describe(_) => super::run(context, statement).await.map(drop),
        _ => Ok(()),
    }
}

//! A file for each kind of statement.

mod alter;
mod avro;
mod change;
mod check;
mod create;
mod databases;
mod definition;
mod describe;
mod dfs;
mod drop;
mod explain;
mod insert;
mod load_data;
mod msck;
mod partition_changes;
mod partitions;
mod show;
mod show_create;
mod table_status;

use std::sync::Arc;

use skep_hiveql::ast::Statement;
use skep_hiveql::{At, SqlResult};
use skep_model::{Error, Result};

pub use check::Finding;
pub(crate) use check::check;
pub(crate) use databases::DEFAULT_DATABASE;
pub(crate) use show_create::{identifier, literal};

use crate::context::StatementContext;
use crate::rows::Rows;
use crate::{hbase, query};

/// Runs any statement that leaves the session's own state alone.
pub(crate) async fn run(context: &Arc<StatementContext>, statement: Statement) -> SqlResult<Option<Rows>> {
    let unsupported = |what: &str| Err(Error::Unsupported(what.into()).into());
    match statement {
        Statement::Query(query) => return query::rows(context, &query).await.map(Some),
        Statement::Explain { mode, statement } => return explain::explain(context, mode, *statement).await.map(Some),
        Statement::Show(what) => return show::show(context, what).await.map(Some),
        Statement::ShowSettings(name) => return Ok(Some(show::settings(context, name)?)),
        Statement::Describe(what) => return describe::describe(context, what).map(Some),
        Statement::InferTable(name) => return hbase::infer(context, &name.value).await.map(Some).at(name.span),
        Statement::Dfs(words) => return Ok(dfs::Command::parse(context, &words)?.run(context).await?),
        Statement::Resource { kind, .. } => {
            return Ok(Some(Rows::lines("resource", context.session.added.list(kind))?));
        }
        Statement::Msck { table, repair, add, drop } => {
            return msck::reconcile(context, &context.table(&table)?, repair, add, drop).await.at(table.span);
        }

        Statement::Insert(inserts) => insert::insert(context, &inserts).await?,
        Statement::Change(statement) => {
            let (rows, plan) = change::bind(context, *statement)?;
            rows.run(context, &plan).await?
        }
        Statement::Load(load) => load_data::load(context, load).await?,
        Statement::Truncate { table, partition } => drop::truncate(context, &table, &partition).await?,
        Statement::CreateDatabase(create) => databases::create(context, create)?,
        Statement::AlterDatabase { name, action } => databases::alter(context, &name, action)?,
        Statement::DropDatabase { name, if_exists, cascade } => {
            databases::drop(context, &name, if_exists, cascade).await?
        }
        Statement::CreateTable(create) => create::table(context, *create).await?,
        Statement::CreateView(create) => create::view(context, *create)?,
        Statement::AlterTable(change) => alter::alter(context, *change).await?,
        Statement::DropTable { name, if_exists, .. } => drop::by_name(context, &name, false, if_exists).await?,
        Statement::DropView { name, if_exists } => drop::by_name(context, &name, true, if_exists).await?,

        // skep keeps no statistics and loads no Java, so these have nothing to do.
        Statement::Analyze { table, .. } => drop(context.table(&table)?),
        Statement::Reload => {}

        _ => return unsupported("this command, here,"),
    }
    Ok(None)
}

pub(crate) async fn drop_temporary_tables(context: &StatementContext) {
    for table in context.catalog().temporary_tables() {
        if let Err(cause) = drop::table(context, &table).await {
            context.notify(format!("temporary table {} could not be removed: {cause}", table.name));
        }
    }
}

/// Applies IF NOT EXISTS.
fn unless_exists(if_not_exists: bool, outcome: Result<()>) -> Result<()> {
    match outcome {
        Err(Error::AlreadyExists(_)) if if_not_exists => Ok(()),
        outcome => outcome,
    }
}

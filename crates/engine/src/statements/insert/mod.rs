//! INSERT, and the filling of a CREATE TABLE … AS SELECT.
//!
//! Every target is bound, then locked, then staged, and only then is any committed. So an error in the SQL or in a
//! row of any target changes nothing, and no query sees what the statement writes.

mod files;
mod target;

use std::sync::Arc;

use datafusion::logical_expr::LogicalPlan;
use skep_hiveql::SqlResult;
use skep_hiveql::ast::{Insert, Query};

use self::files::Transactions;
use self::target::{Bound, Target};
use super::create;
use crate::catalog::{Partition, Storage, Table};
use crate::context::StatementContext;
use crate::hbase::{self, Generated, HBaseTarget, Pending};
use crate::query::{self, Purpose};

pub(super) async fn insert(context: &Arc<StatementContext>, inserts: &[Insert]) -> SqlResult<()> {
    let bound = inserts.iter().filter_map(|insert| target::bind(context, insert).transpose());
    for (name, partitions) in run(context, bound.collect::<SqlResult<_>>()?).await? {
        context.catalog().change_partitions(&name, &partitions, &partitions)?;
    }
    Ok(())
}

/// Makes the table's storage and fills it. Returns the partitions that were written.
pub(super) async fn into_new_table(
    context: &Arc<StatementContext>,
    table: &mut Table,
    query: &Query,
) -> SqlResult<Vec<Partition>> {
    let plan = target::bind_new(context, table, query)?;
    if let Storage::Files(_) = table.storage {
        create::make_storage(context, table, None).await?;
        let written = run(context, vec![Bound { target: target::whole_table(context, table)?, plan }]).await?;
        return Ok(written.into_iter().flat_map(|(_, partitions)| partitions).collect());
    }
    let encoder = hbase::encoder(context, table)?;
    let runnable = query::prepare(context, &plan, Purpose::WriteHBase).await?;
    let sorted = hbase::sort(context, encoder.clone(), runnable, context.budget.write_bytes()).await?;
    create::make_storage(context, table, Some(&sorted)).await?;
    if let Storage::Hbase(stored) = &table.storage {
        let target = HBaseTarget::open(context, table, stored, encoder.write_columns(), &[]).await?;
        let load = target.begin(context).await?;
        target.stage(context, load, sorted).await?.commit(context).await?;
    }
    Ok(Vec::new())
}

pub(super) fn explain(
    context: &StatementContext,
    inserts: &[Insert],
) -> SqlResult<Vec<(Option<String>, LogicalPlan, Purpose)>> {
    let explained = |Bound { target, plan }| match target {
        Target::HBase { table, hbase } => (
            Some(format!("Sort by key and write {} (HBase table {})", table.name, hbase.table)),
            plan,
            Purpose::WriteHBase,
        ),
        Target::HFiles(target) => (Some(format!("Sort by key and write {target}")), plan, Purpose::WriteHBase),
        Target::Files(target) => (Some(format!("Write {target}")), plan, Purpose::WriteFiles),
    };
    inserts
        .iter()
        .filter_map(|insert| target::bind(context, insert).transpose())
        .map(|bound| bound.map(explained))
        .collect()
}

async fn run(context: &Arc<StatementContext>, bound: Vec<Bound>) -> SqlResult<files::WrittenPartitions> {
    let mut transactions = Transactions::default();
    let (mut to_files, mut to_hfiles) = (Vec::new(), Vec::new());
    let mut to_hbase: Vec<(HBaseTarget, _, _, _)> = Vec::new();
    for Bound { target, plan } in bound {
        match target {
            Target::Files(target) => to_files.push((transactions.open(context, &target).await?, target, plan)),
            Target::HFiles(target) => to_hfiles.push((target.open(context).await?, plan)),
            Target::HBase { table, hbase } => {
                let encoder = hbase::encoder(context, &table)?;
                let open: Vec<_> = to_hbase.iter().map(|(target, ..)| target).collect();
                let target = HBaseTarget::open(context, &table, &hbase, encoder.write_columns(), &open).await?;
                let load = target.begin(context).await?;
                to_hbase.push((target, load, encoder, plan));
            }
        }
    }

    for (transaction, target, plan) in to_files {
        let runnable = query::prepare(context, &plan, Purpose::WriteFiles).await?;
        transactions.stage(context, transaction, &target, runnable).await?;
    }
    let mut generated: Vec<Generated> = Vec::new();
    for (mut target, plan) in to_hfiles {
        target.stage(context, query::prepare(context, &plan, Purpose::WriteHBase).await?).await?;
        generated.push(target);
    }
    let sort_bytes = context.budget.write_bytes() / to_hbase.len().max(1) as u64;
    let mut pending: Vec<Pending> = Vec::new();
    for (target, load, encoder, plan) in to_hbase {
        let runnable = query::prepare(context, &plan, Purpose::WriteHBase).await?;
        let sorted = hbase::sort(context, encoder, runnable, sort_bytes).await?;
        pending.push(target.stage(context, load, sorted).await?);
    }

    // HBase goes first: it is the more likely to refuse, and the files can still be given up.
    for rows in pending {
        rows.commit(context).await?;
    }
    for files in generated {
        files.commit(context).await?;
    }
    Ok(transactions.commit(context).await?)
}

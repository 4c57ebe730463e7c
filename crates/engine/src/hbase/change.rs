//! Runs an UPDATE or a DELETE. Its rows take the way of an INSERT's: all are read and sorted before any is written.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use arrow::record_batch::RecordBatch;
use datafusion::logical_expr::LogicalPlan;
use skep_load::{Skipped, Sorted};
use skep_mapping::{Change, ChangeEncoder, Encoded, Mapping};
use skep_model::{Durability, Error, Excerpt, Result, Writer};

use super::{HBaseTarget, key_expressions, place, write};
use crate::catalog::{Binding, HBase, Table};
use crate::context::StatementContext;
use crate::query::{self, Purpose};
use crate::settings::known::LOAD_APPROVAL;

/// An HBase table, and what is done to the rows of it that a statement chooses.
pub(crate) struct RowChange {
    pub table: Table,
    pub change: Change,
    hbase: HBase,
    mapping: Arc<Mapping>,
    deletes: bool,
    is_bulk: bool,
}

impl RowChange {
    /// Removes every mapped cell, until [`Self::assign`] is called.
    pub fn delete(context: &StatementContext, table: Table, hbase: HBase) -> Result<Self> {
        if let Binding::Snapshots { .. } = hbase.binding {
            return Err(Error::Invalid(format!("{} is read from snapshots, which cannot be changed", table.name)));
        }
        let mapping = Arc::new(super::mapping(context, &table)?);
        let columns = (0..table.columns.len()).filter(|&column| mapping.cells_of(column).is_some()).collect();
        let is_bulk = write::asks_for_bulk(&place::config(context, &table, &hbase), hbase.binding == Binding::Embedded);
        Ok(Self { table, change: Change { columns, is_guarded: false }, hbase, mapping, deletes: true, is_bulk })
    }

    /// Adds a column to those that an UPDATE sets.
    pub fn assign(&mut self, context: &StatementContext, name: &str) -> Result<()> {
        if std::mem::take(&mut self.deletes) {
            // The embedded store's lock keeps other writers out.
            self.change =
                Change { columns: Vec::new(), is_guarded: !self.is_bulk && self.hbase.binding != Binding::Embedded };
        }
        let column = self.mapping.columns().iter().position(|column| column.name == name);
        let column = column.ok_or_else(|| Error::NotFound(format!("column {name} of {}", self.table.name)))?;
        let is_in_salt = key_expressions::bind(context, &self.mapping)?.iter().any(|it| it.inputs().contains(&column));
        let problem = if self.mapping.is_key(column) || is_in_salt {
            "is part of the row key, so it cannot be set: INSERT the new row and DELETE the old one"
        } else if self.mapping.is_timestamp(column) {
            "is the time of the row's cells, so it cannot be set"
        } else if self.change.columns.contains(&column) {
            "is set twice"
        } else {
            self.change.columns.push(column);
            return Ok(());
        };
        Err(Error::Invalid(format!("column {name} {problem}")))
    }

    /// For EXPLAIN.
    pub fn heading(&self) -> String {
        let how = match (self.is_bulk, self.change.is_guarded) {
            (true, _) => ", as a bulk load",
            (_, true) => ", each on the condition that it is unchanged",
            _ => "",
        };
        let verb = if self.deletes { "delete" } else { "update" };
        format!("Sort by key and {verb} rows of {} (HBase table {}){how}", self.table.name, self.hbase.table)
    }

    /// `plan` gives each chosen row's witness, and then its new values.
    pub async fn run(self, context: &Arc<StatementContext>, plan: &LogicalPlan) -> Result<()> {
        let columns = self.change.write_columns(&self.mapping);
        // The lock and the load's timestamp come before the read, so that no write falls between the two unseen.
        let target = HBaseTarget::open(context, &self.table, &self.hbase, &columns, &[]).await?.of_changes();
        let load = target.begin(context).await?;
        let now = load.as_ref().map(|load| load.timestamp()).or(target.writer().stamp()).unwrap_or(context.now_millis);
        let encoder = ChangeEncoder::new(self.mapping, self.change, target.writer().schema(), now)?;

        let chosen = Arc::new(AtomicU64::new(0));
        let counter = chosen.clone();
        let encode = move |batch: &RecordBatch| {
            counter.fetch_add(batch.num_rows() as u64, Relaxed);
            Ok(Encoded { rows: encoder.encode(batch)?, blank_rows: 0 })
        };
        let runnable = query::prepare(context, plan, Purpose::WriteHBase).await?;
        let sorted = write::sort_with(context, columns, encode, runnable, context.budget.write_bytes()).await?;
        let is_empty = sorted.input_rows() == 0;
        target.stage(context, load, sorted).await?.commit(context).await?;
        if is_empty || !LOAD_APPROVAL.is(&place::config(context, &self.table, &self.hbase), "required") {
            let verb = if self.deletes { "Deleted" } else { "Updated" };
            context.summarize(format!("{verb} {} row(s) of {}", chosen.load(Relaxed), self.table.name));
        }
        Ok(())
    }
}

pub(super) async fn send(
    context: &StatementContext,
    sorted: &Sorted,
    writer: &dyn Writer,
    durability: Durability,
) -> Result<()> {
    let Skipped { rows, least_key } = skep_load::change(sorted, writer, durability, context.progress()).await?;
    let Some(key) = least_key else { return Ok(()) };
    Err(Error::Unavailable(format!(
        "{rows} row(s) of HBase table {}, such as {}, were changed by another writer while the UPDATE ran, and keep \
         that writer's values; the other {} row(s) were updated",
        writer.schema().name,
        Excerpt(&key),
        sorted.input_rows() - rows,
    )))
}

//! What a plan's scans and conversions mean for the user.

use std::sync::Arc;

use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::datasource::source_as_provider;
use datafusion::logical_expr::{Expr, LogicalPlan, TableScan};
use datafusion::prelude::SessionConfig;
use itertools::Itertools;
use skep_model::Result;
use skep_planner::{HiveFunction, Operation, from_datafusion, to_datafusion};
use skep_types::HiveType;

use super::Finding::{self, Difference, FullScan};
use crate::catalog::{Storage, Table};
use crate::context::StatementContext;
use crate::files::FileTable;
use crate::hbase::{CellsTable, HBaseTable};
use crate::settings::known::READ_MODE;

const SNAPSHOT_NAME: &str = "hive.hbase.snapshot.name";

pub(super) fn findings(context: &Arc<StatementContext>, plan: &LogicalPlan) -> Result<Vec<Finding>> {
    let state = skep_planner::session_state(SessionConfig::new(), Arc::default(), Vec::new());
    let (mut findings, mut hbase_tables) = (Vec::new(), Vec::new());
    let mut visit = |node: &LogicalPlan| {
        if let LogicalPlan::TableScan(scan) = node {
            let provider = source_as_provider(&scan.source)?;
            let columns = scan.projection.clone().unwrap_or_else(|| (0..provider.schema().fields().len()).collect());
            if let Some(table) = provider.downcast_ref::<HBaseTable>() {
                findings.extend(of_hbase(context, table, scan, &columns).map_err(to_datafusion)?);
                hbase_tables.push(table.definition().name.clone());
            } else if let Some(CellsTable { name, .. }) = provider.downcast_ref() {
                let is_full =
                    scan.fetch.is_none() && CellsTable::row_keys(&scan.filters).map_err(to_datafusion)?.is_all();
                findings
                    .extend(is_full.then(|| FullScan(format!("HBase table {name}: no filter narrows its row key"))));
            } else if let Some(table) = provider.downcast_ref::<FileTable>() {
                findings.extend(of_files(context, table.definition(), &columns).map_err(to_datafusion)?);
            }
        }
        node.apply_expressions(|expr| {
            if !context.bad_values.is_lenient() && expr.exists(|part| Ok(is_strict_cast(part)))? {
                findings
                    .push(Difference("an inserted value that does not fit its column is an error, not NULL".into()));
            }
            Ok(TreeNodeRecursion::Continue)
        })
    };
    state.optimize(plan).and_then(|plan| plan.apply(&mut visit)).map_err(from_datafusion)?;
    if context.config.get(SNAPSHOT_NAME).is_some() && !hbase_tables.iter().all_equal() {
        findings.push(Difference(format!(
            "{SNAPSHOT_NAME} applies only to the table that the snapshot is of; Hive reads it for every HBase table"
        )));
    }
    Ok(findings)
}

fn is_strict_cast(expr: &Expr) -> bool {
    HiveFunction::of(expr).is_some_and(|(function, _)| matches!(function.operation, Operation::Store(_)))
}

fn of_hbase(context: &StatementContext, hbase: &HBaseTable, scan: &TableScan, read: &[usize]) -> Result<Vec<Finding>> {
    let (table, mapping) = (hbase.definition(), hbase.mapping());
    let (name, mut findings) = (&table.name, Vec::new());
    let config = context.session.settings.with_properties(&table.all_properties());
    let is_named_snapshot = config.get(SNAPSHOT_NAME).is_some();
    let is_full = hbase.reads_every_key(context, &scan.filters)?;
    if is_full && scan.fetch.is_none() {
        let source = if (is_named_snapshot || READ_MODE.is(&config, "snapshot")) && !context.changes_rows {
            ", from a snapshot"
        } else {
            ""
        };
        findings.push(FullScan(format!("{name}{source}: no filter narrows its row key")));
    }
    // Hive has no answer to compare with.
    if context.changes_rows {
        return Ok(findings);
    }
    let mut differs = |applies: bool, text: String| findings.extend(applies.then_some(Difference(text)));
    let skips_cells = (0..table.columns.len()).any(|it| mapping.cells_of(it).is_some() && !read.contains(&it));
    differs(
        skips_cells,
        format!("a row of {name} counts if it has any mapped cell; in Hive that depends on the columns in the query"),
    );
    let stamp = read.iter().find(|&&column| mapping.is_timestamp(column)).map(|&it| &table.columns[it].field.name);
    if let Some(stamp) = stamp {
        differs(skips_cells, format!("{name}.{stamp} is the time of the row's newest mapped cell, read or not"));
        let is_filtered = scan.filters.iter().flat_map(Expr::column_refs).any(|column| column.name == *stamp);
        differs(is_filtered, format!("the filter on {name}.{stamp} is applied; Hive can lose it"));
    }
    differs(is_named_snapshot && !is_full, format!("the key filter on {name} is applied; Hive loses it on a snapshot"));
    findings.extend(strict_columns(context, table, read.iter().copied().filter(|&it| !mapping.is_timestamp(it)))?);
    Ok(findings)
}

fn of_files(context: &StatementContext, table: &Table, read: &[usize]) -> Result<Vec<Finding>> {
    let Storage::Files(files) = &table.storage else { return Ok(Vec::new()) };
    if files.storage()?.name() != "TEXTFILE" {
        return Ok(Vec::new());
    }
    let blank_lines = (table.columns.len() > 1)
        .then(|| Difference(format!("a blank line in {} is skipped, not a row of NULLs", table.name)));
    Ok(strict_columns(context, table, read.iter().copied())?.into_iter().chain(blank_lines).collect())
}

/// Any bytes fit text and BINARY, so only other columns can hold a bad value.
fn strict_columns(
    context: &StatementContext,
    table: &Table,
    read: impl Iterator<Item = usize>,
) -> Result<Option<Finding>> {
    fn is_strict(ty: &HiveType) -> bool {
        match ty {
            HiveType::Array(element) => is_strict(element),
            HiveType::Map(key, value) => is_strict(key) || is_strict(value),
            HiveType::Struct(fields) => fields.iter().any(|field| is_strict(&field.ty)),
            ty => !ty.is_text() && *ty != HiveType::Binary,
        }
    }
    let fields = read.filter_map(|column| table.columns.get(column)).map(|column| &column.field);
    let names = fields.filter(|field| is_strict(&field.ty)).map(|field| &field.name).join(", ");
    Ok((!names.is_empty() && !context.bad_values_of(table)?.is_lenient()).then(|| {
        Difference(format!("a value of {} ({names}) that does not fit its type is an error, not NULL", table.name))
    }))
}

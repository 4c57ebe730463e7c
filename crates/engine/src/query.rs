//! From a query's syntax tree to a plan that is ready to run.

use std::sync::Arc;

use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::datasource::{provider_as_source, source_as_provider};
use datafusion::execution::SessionState;
use datafusion::execution::disk_manager::{DiskManagerBuilder, DiskManagerMode};
use datafusion::execution::memory_pool::FairSpillPool;
use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion::logical_expr::{LogicalPlan, TableSource};
use datafusion::prelude::SessionConfig;
use skep_hiveql::SqlResult;
use skep_hiveql::ast::{AsOf, CreateMacro, Query, Sample};
use skep_model::{Error, Result};
use skep_planner::{InsertInto, Planned, Resolved, from_datafusion};
use skep_types::Field;

use crate::catalog::{FullName, Storage};
use crate::context::StatementContext;
use crate::exec::{Grain, Planner, Runnable};
use crate::files::{self, FileTable};
use crate::hbase::{self, CellsTable, HBaseTable, RowChange};
use crate::rows::Rows;

/// The catalog as the planner sees it.
struct Tables<'a> {
    context: &'a StatementContext,
    /// The view that is being defined, which must not come to contain itself.
    defining: Option<&'a FullName>,
    changing: Option<&'a RowChange>,
}

impl<'a> Tables<'a> {
    fn of(context: &'a StatementContext) -> Self {
        Self { context, defining: None, changing: None }
    }
}

impl skep_planner::Catalog for Tables<'_> {
    fn relation(&self, database: &str, name: &str, as_of: Option<&AsOf>) -> Result<Resolved> {
        let name = FullName { database: database.into(), table: name.into() };
        self.context.resources.touched.table(&name);
        let table = self.context.catalog().table(&name)?;
        if let Some(view) = self.defining {
            if *view == table.name && table.is_view() {
                return Err(Error::Invalid(format!("view {view} would contain itself")));
            }
            if table.temporary {
                return Err(Error::Invalid(format!("view {view} cannot use the temporary table {}", table.name)));
            }
        }
        let columns: Vec<_> = table.all_columns().map(|column| column.field.clone()).collect();
        let bucket_columns = table.bucket_columns().to_vec();
        let (source, virtual_columns) = match (table.storage.clone(), as_of) {
            (Storage::Hbase(hbase), _) => {
                let changed = self.changing.filter(|rows| rows.table.name == table.name);
                let mut table = HBaseTable::new(self.context, table, hbase, as_of)?;
                if let Some(rows) = changed {
                    table = table.with_witness(rows.change.clone());
                }
                let witness = table.mapping().columns()[columns.len()..].to_vec();
                (provider_as_source(Arc::new(table)), witness)
            }
            (_, Some(_)) => {
                return Err(Error::Invalid(format!("{} is not an HBase table, so it has no versions", table.name)));
            }
            (Storage::Files(stored), None) => (
                provider_as_source(Arc::new(FileTable::new(self.context, table, stored)?)),
                vec![files::file_name_column()],
            ),
            (Storage::View(view), None) => {
                let columns = columns.into_iter().map(|field| field.name).collect();
                return Ok(Resolved::View(skep_planner::View { text: view.query, database: view.database, columns }));
            }
        };
        Ok(Resolved::Table(skep_planner::Table { source, columns, virtual_columns, bucket_columns }))
    }

    fn table_function(&self, name: &str, arguments: &[String], as_of: Option<&AsOf>) -> Result<skep_planner::Table> {
        if name != CellsTable::FUNCTION {
            return Err(Error::Unsupported(format!("the table function {name}")));
        }
        let source = provider_as_source(Arc::new(CellsTable::new(self.context, arguments, as_of)?));
        Ok(skep_planner::Table {
            source,
            columns: CellsTable::columns(),
            virtual_columns: Vec::new(),
            bucket_columns: Vec::new(),
        })
    }

    fn leading_part(&self, table: &Arc<dyn TableSource>, sample: &Sample) -> Option<Arc<dyn TableSource>> {
        let provider = source_as_provider(table).ok()?;
        Some(provider_as_source(Arc::new(provider.downcast_ref::<FileTable>()?.sampled(sample))))
    }

    fn find_macro(&self, name: &str) -> Option<CreateMacro> {
        self.context.session.macros.get(name).cloned()
    }

    fn java_class(&self, function: &str) -> Option<String> {
        self.context.session.java_functions.get(function).cloned()
    }

    fn script_files(&self) -> Result<Vec<std::path::PathBuf>> {
        Ok(self.context.session.added.script_files())
    }

    fn setting(&self, name: &str) -> Option<String> {
        self.context.config.get(name)
    }
}

pub(crate) fn bind(context: &StatementContext, query: &Query) -> SqlResult<Planned> {
    skep_planner::plan_query(query, &Tables::of(context), &context.function_context())
}

pub(crate) fn bind_insert(context: &StatementContext, query: &Query, target: &InsertInto) -> SqlResult<Planned> {
    skep_planner::plan_insert(query, target, &Tables::of(context), &context.function_context())
}

/// The table of `rows` has its witness as a virtual column.
pub(crate) fn bind_change(
    context: &StatementContext,
    query: &Query,
    target: &InsertInto,
    rows: &RowChange,
) -> SqlResult<Planned> {
    let tables = Tables { changing: Some(rows), ..Tables::of(context) };
    skep_planner::plan_insert(query, target, &tables, &context.function_context())
}

pub(crate) fn view_fields(context: &StatementContext, view: &FullName, query: &Query) -> SqlResult<Vec<Field>> {
    Ok(skep_planner::plan_query(
        query,
        &Tables { defining: Some(view), ..Tables::of(context) },
        &context.function_context(),
    )?
    .columns)
}

pub(crate) async fn rows(context: &Arc<StatementContext>, query: &Query) -> SqlResult<Rows> {
    let Planned { plan, columns, headers } = bind(context, query)?.for_printing()?;
    let runnable = prepare(context, &plan, Purpose::Print).await?;
    Ok(Rows::query(columns, headers, runnable.started(context)))
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    Print,
    WriteHBase,
    WriteFiles,
}

/// Optimizes the plan, opens its sources and fixes their splits. Rows that the splits depend on are read now.
pub(crate) async fn prepare(context: &Arc<StatementContext>, plan: &LogicalPlan, purpose: Purpose) -> Result<Runnable> {
    let memory = context.budget.query_bytes(purpose != Purpose::Print);
    let planner = Planner { context: context.clone(), state: session_state(context, plan, memory)?, memory };
    let optimized = planner.state.optimize(plan).and_then(hbase::narrow_scans).and_then(hbase::stop_scans_early);
    let optimized = hbase::look_up_joins(&planner, optimized.map_err(from_datafusion)?).await?;
    planner.runnable(&optimized, if purpose == Purpose::WriteFiles { Grain::Coarse } else { Grain::Fine }).await
}

fn session_state(context: &Arc<StatementContext>, plan: &LogicalPlan, memory: u64) -> Result<SessionState> {
    let mut config = SessionConfig::new().with_target_partitions(context.budget.cores).with_extension(context.clone());
    let execution = &mut config.options_mut().execution;
    execution.sort_spill_reservation_bytes = execution.sort_spill_reservation_bytes.min(memory as usize / 16);
    let runtime = RuntimeEnvBuilder::new().with_memory_pool(Arc::new(FairSpillPool::new(memory as usize)));
    let runtime = runtime.with_disk_manager_builder(spill_space(context, plan).map_err(from_datafusion)?);
    let runtime = runtime.with_max_spill_merge_fan_in(merge_fan_in(context, plan, memory).map_err(from_datafusion)?);
    Ok(skep_planner::session_state(config, runtime.build_arc().map_err(from_datafusion)?, Vec::new()))
}

/// How many spilled runs a sort merges at once; 0 is no bound. Its last merge takes all the memory that it can get and
/// keeps it, which would leave none for the sort of a join's other side.
fn merge_fan_in(context: &StatementContext, plan: &LogicalPlan, memory: u64) -> datafusion::error::Result<usize> {
    /// What a merge reserves for a run of rows of 256 bytes.
    const RUN_BYTES: u64 = 8 << 20;
    let mut sorts = 0;
    plan.apply(|node| {
        sorts += 2 * usize::from(matches!(node, LogicalPlan::Join(_)));
        Ok(TreeNodeRecursion::Continue)
    })?;
    // One more share is for the joins and what follows them.
    let runs = (memory / RUN_BYTES) as usize / ((sorts + 1) * context.budget.cores);
    Ok(if sorts == 0 { 0 } else { runs.max(2) })
}

/// Reading needs no free space and no right to write: without them a query runs for as long as it fits in memory.
fn spill_space(context: &StatementContext, plan: &LogicalPlan) -> datafusion::error::Result<DiskManagerBuilder> {
    const KEPT_FREE_BYTES: u64 = 256 << 20;
    let may_spill = plan.exists(|node| {
        Ok(!matches!(
            node,
            LogicalPlan::TableScan(_)
                | LogicalPlan::Filter(_)
                | LogicalPlan::Projection(_)
                | LogicalPlan::SubqueryAlias(_)
        ))
    })?;
    let space = may_spill.then(|| {
        let scratch = context.scratch().ok()?;
        let free = context.files.free_space(&skep_fs::local_url(scratch.dir()).ok()?).ok()??;
        Some((scratch.dir().to_owned(), free.checked_sub(KEPT_FREE_BYTES)?))
    });
    let builder = DiskManagerBuilder::default();
    Ok(match space.flatten() {
        Some((dir, room)) => {
            builder.with_mode(DiskManagerMode::Directories(vec![dir])).with_max_temp_directory_size(room)
        }
        None => builder.with_mode(DiskManagerMode::Disabled),
    })
}

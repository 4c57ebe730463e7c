//! Tables that HBase holds: in a cluster, in the embedded store, or only in snapshots.

mod access;
mod as_of;
mod cells;
mod change;
mod ends;
mod explain;
mod first_rows;
mod generate;
mod infer;
mod key_expressions;
mod lifecycle;
pub(crate) mod loads;
mod lookup;
mod narrow;
mod patterns;
mod place;
mod protect;
mod pushdown;
mod reach;
mod regions;
mod scan;
mod shape;
mod snapshots;
mod sources;
mod table;
mod unmapped;
mod write;

use std::sync::Arc;

use skep_mapping::{Encoder, Mapping};
use skep_model::{Result, TableName};

pub use access::HBaseAccess;
pub(crate) use cells::CellsTable;
pub(crate) use change::RowChange;
pub(crate) use ends::stop_scans_early;
pub(crate) use generate::{Generated, HFILE_FORMAT_CLASS, HFileTarget, OUTPUT_FORMAT};
pub(crate) use infer::infer;
pub(crate) use lifecycle::{create_or_adopt, drop_data, may_delete, rebind, truncate, undo_create};
pub(crate) use lookup::look_up_joins;
pub(crate) use narrow::narrow_scans;
use place::Place;
pub(crate) use protect::protect_clusters;
pub(crate) use regions::show_regions;
pub(crate) use scan::HBaseScan;
pub(crate) use sources::Sources;
pub(crate) use table::HBaseTable;
pub(crate) use write::{HBaseTarget, Pending, sort};

use crate::catalog::Table;
use crate::context::StatementContext;
use crate::statements::DEFAULT_DATABASE;

pub(crate) const HANDLER_CLASS: &str = "org.apache.hadoop.hive.hbase.HBaseStorageHandler";
pub(crate) const SERDE_CLASS: &str = "org.apache.hadoop.hive.hbase.HBaseSerDe";
pub(crate) const INPUT_FORMAT_CLASS: &str = "org.apache.hadoop.hive.hbase.HiveHBaseTableInputFormat";

/// Set by ALTER to bind a table to the cluster that the settings now name.
const CLUSTER_ID: &str = "skep.cluster.id";

/// A setting that the SerDe reads among the table's properties.
const EXTENDED_BOOLEANS: &str = "hive.lazysimple.extended_boolean_literal";

/// The first that is set names the HBase table.
const NAME_PROPERTIES: [&str; 2] = ["hbase.table.name", "hbase.mapreduce.hfileoutputformat.table.name"];

pub(crate) fn is_handler(class: &str) -> bool {
    class == HANDLER_CLASS || class.eq_ignore_ascii_case("hbase")
}

/// Whether this is one of skep's properties that only a table can have.
pub(crate) fn is_table_only_property(name: &str) -> bool {
    shape::is_shaping(name) || [CLUSTER_ID, "skep.key"].contains(&name)
}

/// As in Hive, the default is `database.table`, with a literal dot, in HBase's default namespace.
pub(crate) fn table_name(table: &Table) -> Result<TableName> {
    let properties = table.all_properties();
    match NAME_PROPERTIES.iter().find_map(|name| properties.get(*name)) {
        Some(name) => name.trim().parse(),
        None if table.name.database == DEFAULT_DATABASE => table.name.table.parse(),
        None => table.name.to_string().parse(),
    }
}

fn mapping(context: &StatementContext, table: &Table) -> Result<Mapping> {
    let mut properties = table.all_properties();
    properties.extend(context.config.get(EXTENDED_BOOLEANS).map(|value| (EXTENDED_BOOLEANS.into(), value)));
    Mapping::new(&table.name.to_string(), &table.fields(), &properties)
}

pub(crate) fn check(context: &StatementContext, table: &Table) -> Result<()> {
    key_expressions::bind(context, &mapping(context, table)?).map(drop)
}

pub(crate) fn encoder(context: &StatementContext, table: &Table) -> Result<Arc<Encoder>> {
    new_encoder(context, table).map(Arc::new)
}

fn new_encoder(context: &StatementContext, table: &Table) -> Result<Encoder> {
    let mapping = Arc::new(mapping(context, table)?);
    let expressions = key_expressions::bind(context, &mapping)?;
    Encoder::new(mapping, context.bad_values_of(table)?, expressions)
}

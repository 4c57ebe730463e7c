//! CREATE TABLE and CREATE VIEW.

use std::sync::Arc;

use datafusion::logical_expr::LogicalPlan;
use skep_fs::UrlExt;
use skep_hiveql::ast::{CreateTable, CreateView, Ident, Query, Text, ViewQuery};
use skep_hiveql::{At, SqlResult};
use skep_model::{Error, Result, now_millis};
use skep_types::Field;
use uuid::Uuid;

use super::definition::{self, Holder};
use super::{avro, insert};
use crate::catalog::{Binding, Column, Files, FullName, HBase, Properties, Storage, Table, View};
use crate::context::StatementContext;
use crate::{files, hbase, query};

pub(super) async fn table(context: &Arc<StatementContext>, create: CreateTable) -> SqlResult<()> {
    let span = create.name.span;
    let expects_files = create.external && create.location.is_some() && create.query.is_none();
    let _lock = context.lock_name(&context.full_name(&create.name)).await?;
    let Some((mut table, query)) = checked(context, create).await? else { return Ok(()) };

    // The catalog learns of the table last, so a failure at any step leaves nothing.
    let filled = match &query {
        Some(query) => insert::into_new_table(context, &mut table, query).await,
        None => make_storage(context, &mut table, None).await.map(|()| Vec::new()).at(span),
    };
    let created = filled.and_then(|partitions| {
        context.catalog().create_table(&table)?;
        Ok(context.catalog().change_partitions(&table.name, &[], &partitions)?)
    });
    if let Storage::Files(files) = &table.storage
        && expects_files
        && files.created_directory
        && created.is_ok()
    {
        context.notify(format!("{} did not exist, so {} starts empty", files.location.to_hadoop(), table.name));
    }
    if created.is_err()
        && let Err(cause) = remove_storage(context, &table).await
    {
        context.notify(format!("what the statement created could not be removed: {cause}"));
    }
    created
}

/// For a dry run. Returns the plan that would fill the table.
pub(super) async fn in_catalog_only(context: &StatementContext, create: CreateTable) -> SqlResult<Option<LogicalPlan>> {
    let is_in_warehouse = create.location.is_none();
    let Some((mut table, query)) = checked(context, create).await? else { return Ok(None) };
    match &mut table.storage {
        Storage::Hbase(hbase) => hbase.owner_token = Some(String::new()),
        Storage::Files(files) => files.created_directory = is_in_warehouse,
        Storage::View(_) => {}
    }
    context.catalog().create_table(&table)?;
    query.map(|query| Ok(query::bind(context, &query)?.plan)).transpose()
}

/// The table and its query. `None` if IF NOT EXISTS leaves nothing to do.
async fn checked(context: &StatementContext, mut create: CreateTable) -> SqlResult<Option<(Table, Option<Query>)>> {
    let (name, span) = (context.full_name(&create.name), create.name.span);
    let taken = context.catalog().find_table(&name)?.is_some_and(|other| other.temporary || !create.temporary);
    if taken {
        let exists = Err(Error::AlreadyExists(format!("table {name}")));
        return super::unless_exists(create.if_not_exists, exists).map(|()| None).at(span);
    }
    let query = create.query.take();
    let selected = query.as_ref().map(|query| query::bind(context, query)).transpose()?.map(|planned| planned.columns);
    let mut table = define(context, name, create, selected.as_deref()).at(span)?;
    avro::apply_schemas(context, &mut table, &Properties::new()).await.at(span)?;
    definition::check(context, &table).at(span)?;
    Ok(Some((table, query)))
}

/// Creates or adopts the HBase table or the directory. `sample` cuts a new HBase table into regions.
pub(super) async fn make_storage(
    context: &StatementContext,
    table: &mut Table,
    sample: Option<&skep_load::Sorted>,
) -> Result<()> {
    match table.storage.clone() {
        Storage::Hbase(hbase) => {
            table.storage = Storage::Hbase(hbase::create_or_adopt(context, table, hbase, sample).await?)
        }
        Storage::Files(mut files) => {
            files.created_directory = context.warehouse()?.create_directory(&files.location).await?;
            table.storage = Storage::Files(files);
        }
        Storage::View(_) => {}
    }
    Ok(())
}

async fn remove_storage(context: &StatementContext, table: &Table) -> Result<()> {
    match &table.storage {
        Storage::Hbase(hbase) => hbase::undo_create(context, table, hbase).await,
        Storage::Files(files) if files.created_directory => {
            context.warehouse()?.remove(&files::table_dir(files), &files.location, false).await.map(drop)
        }
        _ => Ok(()),
    }
}

fn define(
    context: &StatementContext,
    name: FullName,
    create: CreateTable,
    selected: Option<&[Field]>,
) -> SqlResult<Table> {
    definition::check_identifier(&name.table)?;
    let database = context.catalog().database(&name.database)?;
    create.constraints.iter().try_for_each(definition::check_constraint)?;
    if create.buckets.is_some() {
        context.notify("CLUSTERED BY serves only TABLESAMPLE: skep does not bucket files".into());
    }

    let states_holder = create.row_format.is_some() || create.storage.is_some();
    let (mut holder, mut serde_properties) = definition::holder(&context.config, create.row_format, create.storage)?;
    let mut columns: Vec<_> = create.columns.into_iter().map(definition::column).collect();
    let mut partition_columns: Vec<_> = create.partitioned_by.into_iter().map(definition::column).collect();
    let mut properties = Properties::new();
    let mut bucket_columns = Vec::new();
    if let Some(model) = &create.like {
        let model = context.table(model)?;
        partition_columns = model.partition_columns().to_vec();
        bucket_columns = model.bucket_columns().to_vec();
        if !states_holder && !model.is_view() {
            holder = match &model.storage {
                Storage::Files(files) => Holder::Files(files.storage()?),
                _ => Holder::HBase,
            };
            serde_properties = model.serde_properties;
            let is_storage = |name: &str| {
                ["hbase.", "mcfed.", "zookeeper.", "orc.", "avro.", "parquet.", "skep.key"]
                    .iter()
                    .any(|it| name.starts_with(it))
                    || name.contains(".avro.")
                    || name.ends_with(".serialization.type")
            };
            properties = model.properties.into_iter().filter(|(name, _)| is_storage(name)).collect();
        }
        columns = model.columns;
    }
    if let Some(selected) = selected {
        if columns.is_empty() {
            columns = selected.iter().map(|field| Column { field: field.clone(), comment: None }).collect();
        }
        for Ident { name, span } in create.partitioned_by_names {
            let missing = || span.invalid(format!("the query has no column {name}"));
            partition_columns
                .push(columns.remove(columns.iter().position(|it| it.field.name == name).ok_or_else(missing)?));
        }
    }
    bucket_columns.extend(definition::bucket_columns(create.buckets, &columns)?);
    properties.extend(create.comment.map(|comment| ("comment".into(), comment)));

    let mut table = Table {
        name,
        external: create.external,
        temporary: create.temporary,
        created_millis: now_millis(),
        columns,
        properties,
        serde_properties,
        storage: Storage::View(View::default()),
    };
    definition::add_properties(&mut table, create.properties)?;
    table.storage = match holder {
        _ if table.temporary && !partition_columns.is_empty() => {
            Err(Error::Unsupported("a partitioned temporary table".into()))?
        }
        Holder::HBase if !partition_columns.is_empty() => {
            Err(Error::Unsupported("PARTITIONED BY on an HBase table".into()))?
        }
        Holder::HBase => Storage::Hbase(HBase {
            table: hbase::table_name(&table)?,
            binding: Binding::Embedded,
            owner_token: None,
            quorum: create.location.map(quorum).transpose()?,
        }),
        Holder::Files(storage) => {
            let location = match create.location {
                Some(path) => context.files.parse(&path.value).at(path.span)?,
                None if table.temporary && !context.is_dry_run() => {
                    skep_fs::local_url(context.scratch()?.dir())?.child(&Uuid::new_v4().to_string())?
                }
                None => context.database_dir(&database)?.child(&table.name.table)?,
            };
            Storage::Files(Files { bucket_columns, ..Files::new(location, storage, partition_columns) })
        }
    };
    Ok(table)
}

pub(super) fn quorum(location: Text) -> SqlResult<String> {
    let hosts = location.value.strip_prefix("hbase://").map(|rest| rest.trim_end_matches('/'));
    let hosts = hosts.filter(|hosts| !hosts.is_empty() && !hosts.contains(['/', '@']));
    hosts
        .map(String::from)
        .ok_or_else(|| location.span.invalid("the LOCATION of an HBase table is 'hbase://host:port'"))
}

pub(super) fn view(context: &Arc<StatementContext>, create: CreateView) -> SqlResult<()> {
    let (name, span) = (context.full_name(&create.name), create.name.span);
    definition::check_identifier(&name.table).at(span)?;
    context.catalog().database(&name.database).at(span)?;
    let (mut columns, storage) = view_of(context, &name, create.query)?;
    if !create.columns.is_empty() {
        if create.columns.len() != columns.len() {
            return Err(span.invalid(format!(
                "{} columns are named, and the query has {}",
                create.columns.len(),
                columns.len()
            )));
        }
        for (column, (name, comment)) in columns.iter_mut().zip(create.columns) {
            (column.field.name, column.comment) = (name.name, comment);
        }
    }
    let mut properties = definition::properties(create.properties)?;
    properties.extend(create.comment.map(|comment| ("comment".into(), comment)));
    let view = Table {
        name,
        external: false,
        temporary: false,
        created_millis: now_millis(),
        columns,
        properties,
        serde_properties: Properties::new(),
        storage,
    };
    definition::check(context, &view).at(span)?;
    let catalog = context.catalog();
    if create.or_replace && catalog.find_table(&view.name)?.is_some_and(|old| old.is_view()) {
        return Ok(catalog.update_table(&view.name, &view)?);
    }
    super::unless_exists(create.if_not_exists, catalog.create_table(&view)).at(span)
}

/// The columns and the definition of the view `name`.
pub(super) fn view_of(
    context: &Arc<StatementContext>,
    name: &FullName,
    query: ViewQuery,
) -> SqlResult<(Vec<Column>, Storage)> {
    let fields = query::view_fields(context, name, &query.query)?;
    let columns = fields.into_iter().map(|field| Column { field, comment: None }).collect();
    Ok((columns, Storage::View(View { query: query.text, database: context.session.database.clone() })))
}
